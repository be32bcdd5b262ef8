"""PDD's recovery, nulls, accuracy and label doubt: `python benchmarks/patterns.py [PART...]`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, FILES, heading, row
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import pellucid
from pellucid import PDD
from pellucid.common.pca import PrincipalAxes

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import planted

TABLES = {
    "heart": "tab_heart_statlog.csv",
    "wisconsin": "tab_breast_wisconsin.csv",
    "thoracic": "tab_thoracic_surgery.csv",
}


def table(name):
    """Return what PDD reads, the classes, and numbers for the rivals."""
    if name == "kang":
        data = pellucid.read(DATA / FILES[name])
        x = pellucid.Preparation().fit(data).normalise(data)
        return x, data.obs["cell_type"].cat.codes.to_numpy(), PrincipalAxes.fit(x, 50).transform(x)
    frame = pd.read_csv(DATA / TABLES[name])
    x = frame.iloc[:, :-1]
    return x, pd.factorize(frame.iloc[:, -1])[0], pd.get_dummies(x, dtype=float).to_numpy()


def shows(model, pattern):
    """Tell whether a rare group or a unit has all of a pattern's values."""
    listed = [*model.rare_groups_["items"], *model.units_["items"]]
    return any(set(pattern.items()) <= set(items) for items in listed)


def recovery():
    heading("Rows a source", "Rare values", "Noise", *planted.SOURCES, "rare, also if unconfirmed")
    for rows, rare in ((400, True), (200, True), (400, False)):
        for noise in (0, 0.1, 0.2):
            found = np.zeros(5, dtype=int)
            for seed in range(20):
                model = PDD(random_state=seed).fit(planted.sources(noise, seed, rows, rare)[0])
                patterns = planted.SOURCES.values()
                own = [planted.has_own_unit(model, each, patterns) for each in patterns]
                found += [*own, own[-1] or shows(model, planted.SOURCES["rare"])]
            row(rows, rare, noise, *found)
    heading(*planted.FAMILY, "Rare group of three")
    found = np.zeros(5, dtype=int)
    for seed in range(20):
        frame, classes, patterns, _ = planted.protein_family(seed)
        model = PDD(random_state=seed).fit(frame, classes)
        own = [planted.has_own_unit(model, each, patterns.values()) for each in patterns.values()]
        found += [*own, shows(model, planted.RARE_SITES)]
    row(*found)


def nulls():
    heading("Null", "Draws", "With a confirmed pattern or link", "With a rare group")
    for labelled in (False, True):
        found = np.zeros(2, dtype=int)
        for seed in range(100):
            rng = np.random.default_rng(seed)
            n_rows = (100, 500, 2000)[seed % 3]
            frame = pd.DataFrame(rng.normal(size=(n_rows, 10))).add_prefix("number")
            for at in range(10):
                frame[f"word{at}"] = rng.choice(planted.VALUES, n_rows, p=rng.dirichlet([2] * 5))
            model = PDD(random_state=seed).fit(
                frame, rng.integers(2, size=n_rows) if labelled else None
            )
            found += [model.all_patterns_["confirmed"].any(), len(model.rare_groups_) > 0]
        row("independent columns" + ", random label" * labelled, 100, *found)
    mice = pd.read_csv(DATA / "prot_mice_cortex.csv")
    kang = pellucid.read(DATA / FILES["kang"]).obs["donor"]
    studies = {
        "mice, shuffled by mouse": (mice.filter(regex="_N$"), mice["mouse"], mice["Genotype"]),
        "Kang, drawn per donor": (table("kang")[0], kang, kang.cat.codes % 2),
    }
    for name, (x, donors, label) in studies.items():
        own = label.groupby(donors.to_numpy()).first()
        for groups in (donors, None):
            found = 0
            for seed in range(40 if groups is not None else 5):
                shuffled = pd.Series(np.random.default_rng(seed).permutation(own), own.index)
                model = PDD(random_state=seed).fit(x, shuffled[donors].to_numpy(), groups)
                found += model.all_patterns_["label_confirmed"].any()
            row(name + ", donors not given" * (groups is None), seed + 1, found, "")
    for column in ("Behavior", "Treatment", "Genotype"):
        models = (
            PDD(random_state=s).fit(mice.filter(regex="_N$"), mice[column], mice["mouse"])
            for s in range(10)
        )
        row(
            f"mice, real {column}",
            10,
            sum(m.all_patterns_["label_confirmed"].any() for m in models),
            "",
        )


def in_sample():
    heading("Table", "Cor", "Cor and Cra", "Balanced", "Clustering", "Summary rows")
    for name in (*TABLES, "kang"):
        x, y, _ = table(name)
        model = PDD().fit(x, y, held_out=False)
        right = model.status_ == "Cor"
        purity = pd.crosstab(model.labels_, y).max(axis=1).sum() / len(y)
        scores = right.mean(), (right | (model.status_ == "Cra")).mean()
        scores += pd.Series(right).groupby(y).mean().mean(), purity
        row(name, *(f"{score:.2%}" for score in scores), len(PDD().fit(x, y).patterns_))


def accuracy():
    heading("Table", "PDD", "Depth-3 tree")
    for name in TABLES:
        x, y, numbers = table(name)
        scores = []
        for seed in range(10):
            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            tree = DecisionTreeClassifier(max_depth=3, random_state=seed)
            guesses = [
                cross_val_predict(m, z, y, cv=folds) for m, z in ((PDD(), x), (tree, numbers))
            ]
            scores.append([balanced_accuracy_score(y, each) for each in guesses])
        row(name, *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def doubt():
    from cleanlab.rank import get_label_quality_scores

    heading("Table", "Draws", "PDD", "cleanlab")
    for name in (*TABLES, "kang"):
        x, truth, numbers = table(name)
        scores, n_classes = [], truth.max() + 1
        for seed in range(5 if name == "kang" else 40):
            rng, y = np.random.default_rng(seed), truth.astype(int)
            flipped = rng.permutation(len(y)) < round(0.05 * len(y))
            y[flipped] = (y[flipped] + rng.integers(1, n_classes, flipped.sum())) % n_classes
            logistic = make_pipeline(
                SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000)
            )
            folds = StratifiedKFold(5, shuffle=True, random_state=seed)
            chances = cross_val_predict(logistic, numbers, y, cv=folds, method="predict_proba")
            doubts = (
                PDD(random_state=seed).fit(x, y).label_doubt_,
                -get_label_quality_scores(y, chances),
            )
            scores.append([average_precision_score(flipped, each) for each in doubts])
        row(name, seed + 1, *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (recovery, nulls, in_sample, accuracy, doubt)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
