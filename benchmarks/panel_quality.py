"""Panels against the usual ways to choose markers, on the same held-out rows."""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from itertools import zip_longest
from pathlib import Path

import anndata as ad
import numpy as np
import scanpy as sc
from common import DATA, FILES, PELLUCID, heading, row, splits
from scipy.stats import pearsonr
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LassoCV, LogisticRegression, lasso_path
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

import pellucid
from pellucid.common.matrix import to_dense
from pellucid.panel.validation import splits as outer_splits

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from studies import scored

SIZES = (10, 20, 40)
ALZHEIMER = DATA / "prot_alzheimer_csf.h5ad"
warnings.simplefilter("ignore")


def in_turn(rankings):
    return list(dict.fromkeys(each for rank in zip_longest(*rankings) for each in rank))


def wilcoxon(x, y):
    data = ad.AnnData(x, {"type": y.astype(str)})
    sc.tl.rank_genes_groups(data, "type", method="wilcoxon", n_genes=max(SIZES))
    names = data.uns["rank_genes_groups"]["names"]
    return in_turn(names[group].astype(int) for group in names.dtype.names)


def logistic(x, y):
    return in_turn(np.argsort(-LogisticRegression().fit(x, y).coef_, axis=1)[:, : max(SIZES)])


def forest(x, y):
    return np.argsort(-RandomForestClassifier(random_state=0).fit(x, y).feature_importances_)


def cell_types(count=3):
    """Macro-F1 of a logistic model on held-out cells, with 10, 20 and 40 genes."""
    heading("data", "Pellucid", "Wilcoxon", "logistic", "forest", "seconds for one panel")
    every = []
    for name in ("kang", "zheng", "worm", "zeisel", "cbmc"):
        data, found, seconds = pellucid.read(DATA / FILES[name]), [], []
        y = data.obs["cell_type"].cat.codes.to_numpy()
        for seed, (train, test) in enumerate(splits(len(y), count)):
            x = pellucid.Preparation(n_variable=data.n_vars).fit(data[train].copy()).transform(data)
            panels, times = [], [time.perf_counter()]
            for size in SIZES:
                selector = pellucid.PanelSelector(size, resample=False, random_state=seed)
                panels.append(selector.fit(x[train], y[train]).features_)
                times = [times[-1], time.perf_counter()]
            for rival in (wilcoxon, logistic, forest):
                ranking = rival(x[train], y[train])
                panels += [ranking[:size] for size in SIZES]
                times.append(time.perf_counter())
            own = [to_dense(x[:, panel]) for panel in panels]
            fits = [
                LogisticRegression(max_iter=300).fit(each[train], y[train]).predict(each[test])
                for each in own
            ]
            found.append([f1_score(y[test], each, average="macro") for each in fits])
            seconds.append(np.diff(times))
        every.append(np.mean(found, axis=0).reshape(-1, len(SIZES)))
        row(
            name,
            *(" / ".join(f"{s:.3f}" for s in each) for each in every[-1]),
            np.median(seconds, axis=0).round(1),
        )
    row("mean", *(" / ".join(f"{s:.3f}" for s in each) for each in np.mean(every, axis=0)), "")


def lasso_panel(x, y, size):
    """Return the first features to enter a lasso's path."""
    coefficients = lasso_path(x, y - y.mean(), eps=0.02, alphas=60)[1] != 0
    entered = np.where(coefficients.any(axis=1), coefficients.argmax(axis=1), np.inf)
    return np.argsort(entered, kind="stable")[:size]


def prepared_folds(study):
    """Yield the command's own folds, each prepared from its training samples."""
    for _, is_out, is_known in (each for each in outer_splits(study, 5) if each.kind == "fold"):
        features, rows = study.learned_from(is_known)
        x = features(rows, study.batches)
        yield StandardScaler().fit(x[is_known]).transform(x), is_known, is_out


def alzheimer(count=10):
    rivals = {
        "F-test": lambda x, y: np.argsort(-f_classif(x, y)[0])[:20],
        "lasso": lambda x, y: lasso_panel(x, y, 20),
        "forest": lambda x, y: forest(x, y)[:20],
        "all proteins": lambda x, y: np.arange(x.shape[1]),
    }
    heading("Pellucid", "its all-protein model", *(f"{name}: C = 1, 0.1" for name in rivals))
    found = []
    for seed in range(count):
        scores = scored(ALZHEIMER, label="diagnosis", panel={"size": 20}, seed=seed)
        y, own = scores.target.values, scores.validation()
        predicted = np.zeros((len(rivals), 2, len(y)))
        for x, train, test in prepared_folds(scores.study):
            for chances, choose in zip(predicted, rivals.values(), strict=True):
                panel = x[:, choose(x[train], y[train])]
                for each, c in zip(chances, (1, 0.1), strict=True):
                    each[test] = (
                        LogisticRegression(C=c)
                        .fit(panel[train], y[train])
                        .predict_proba(panel[test])[:, 1]
                    )
        everything = next(
            each["score"] for each in own["baselines"] if each["model"] == "all_features"
        )
        found.append(
            [own["score"], everything, *(roc_auc_score(y, each) for each in np.vstack(predicted))]
        )
    mean = np.mean(found, axis=0).round(3)
    row(*mean[:2], *mean[2:].reshape(-1, 2))
    by_site = scored(ALZHEIMER, label="diagnosis", batch="site", panel={"size": 20}).validation()
    print("With --batch site:", round(by_site["score"], 3), by_site["batches"])


def halves(count=20):
    """The proteins that 20-protein panels from disjoint halves of the donors share."""
    data = pellucid.read(ALZHEIMER)
    data = data[data.obs["diagnosis"].notna()]
    y, shared = data.obs["diagnosis"].cat.codes.to_numpy(), []
    for seed in range(count):
        panels = []
        for half in np.array_split(np.random.default_rng(seed).permutation(len(y)), 2):
            preparation = pellucid.Preparation()
            x, names = (
                preparation.fit_transform(data[half].copy()),
                np.array(preparation.names_out_),
            )
            own = pellucid.PanelSelector(20, resample=False, random_state=seed).fit(x, y[half])
            panels.append(
                [set(names[each]) for each in (own.features_, lasso_panel(x, y[half], 20))]
            )
        shared.append([len(first & second) for first, second in zip(*panels, strict=True)])
    heading("Pellucid", "lasso")
    row(*np.mean(shared, axis=0))


def labor(count=10):
    """Pearson's r and the number of proteins, on the training cohort split by patient."""
    options = {"label": "days_to_labor", "donor": "patient", "subset": {"cohort": "training"}}
    found = []
    for seed in range(count):
        scores = scored(DATA / "prot_labor_somascan.h5ad", seed=seed, **options)
        y, units, sizes = scores.target.values, scores.target.units, []
        predicted = np.zeros(len(y))
        for x, train, test in prepared_folds(scores.study):
            inner = GroupKFold(5).split(x[train], groups=units[train])
            lasso = LassoCV(cv=inner, eps=0.01, alphas=30, tol=1e-3).fit(x[train], y[train])
            predicted[test] = lasso.predict(x[test])
            sizes.append(np.count_nonzero(lasso.coef_))
        own = (
            pearsonr(scores.held_out("decisions"), y)[0],
            np.mean(scores.validation()["fold_sizes"]),
        )
        found.append([*own, pearsonr(predicted, y)[0], np.mean(sizes)])
    heading("Pellucid", "proteins", "lasso", "proteins")
    row(*np.mean(found, axis=0).round(3))


def labor_validation():
    """Train on the one cohort, and apply the frozen model to the other."""
    path = DATA / "prot_labor_somascan.h5ad"
    roles = ("--label", "days_to_labor", "--donor", "patient", "--covariates", "gestational_week")
    with tempfile.TemporaryDirectory() as folder:
        run, new = Path(folder) / "run", Path(folder) / "new"
        subprocess.run(
            [PELLUCID, "run", path, "-o", run, *roles, "--subset", "cohort=training"], check=True
        )
        subprocess.run(
            [PELLUCID, "apply", run, path, "-o", new, "--subset", "cohort=validation"], check=True
        )
        print(json.loads((run / "summary.json").read_text())["validation"])
        obs = ad.read_h5ad(new / "result.h5ad").obs
    error = (obs["predicted"] - obs["days_to_labor"]).mean()
    print("Pearson's r", obs["predicted"].corr(obs["days_to_labor"]), "mean error in days", error)


for part in (cell_types, alzheimer, halves, labor, labor_validation):
    if part.__name__ in (sys.argv[1:] or [part.__name__]):
        part()
