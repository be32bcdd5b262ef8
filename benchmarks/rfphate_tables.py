"""The RF-PHATE extension paper's Tables 1 and 2, on its own data sets.

Each repeat has its own 70/30 split and seed, and takes lambda = 10, 1 and 100 in turn. The score is
the Mantel correlation, among the test rows, with a map that was fitted on all rows.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from common import DATA, heading, mantel, row
from sklearn.model_selection import train_test_split

from pellucid import RFPHATE

LAMBDAS = (10, 1, 100)
MODELS = {
    "linear": {"extension": "linear"},
    "prn": {"extension": "prn"},
    **{f"prn-pro, {p:.0%}": {"extension": "prn-pro", "prototypes": p} for p in (0.1, 0.2, 0.5)},
    **{name: {"extension": name} for name in ("grae", "prox-reg", "prox-in")},
}
# The same table as `waveform`.
REPEATED = "artificial_tree"


def tables():
    """Yield each table's name, standardised features and classes, with its known faults mended."""
    for path in sorted((DATA / "tab_rfphate").iterdir()):
        if (name := path.name.split(".")[0]) != REPEATED:
            table = pd.read_csv(path, na_values="?", skiprows=[1] * (name == "segmentation"))
            if name == "zoo":
                table = table.iloc[:, :0:-1]
            x = pd.get_dummies(table.iloc[:, 1:], dtype=float)
            x = ((x.fillna(x.median()) - x.mean()) / x.std()).fillna(0)
            yield name, x.to_numpy(np.float32), table.iloc[:, 0].astype(str).to_numpy()


def one_repeat(x, y, seed, models):
    """Yield each model's name, score and training seconds."""
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed)
    full, other = (RFPHATE(random_state=seed + k).fit_transform(x, y)[test] for k in (100, 200))
    yield "two full maps", mantel(full, other), np.nan
    model = RFPHATE(lam=LAMBDAS[seed % 3], random_state=seed).fit(x[train], y[train])
    for name in models:
        started = time.perf_counter()
        model.set_params(**MODELS[name]).fit_extension(x[train])
        seconds = time.perf_counter() - started
        yield name, mantel(full, model.transform(x[test])), seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    found = pd.DataFrame(
        (
            (name, *result)
            for name, x, y in tables()
            for seed in range(options.repeats)
            for result in one_repeat(x, y, seed, MODELS)
        ),
        columns=["data", "model", "mantel", "seconds"],
    )
    heading("model", f"Mantel over {found['data'].nunique()} sets", "standard deviation", "seconds")
    for name, rows in found.groupby("model", sort=False):
        scores = rows["mantel"]
        row(
            name,
            f"{scores.mean():.3f}",
            f"{scores.std():.3f}",
            f"{rows['seconds'].mean():.2f}".replace("nan", ""),
        )
