"""The verdict on studies whose truth is known, with seeds 0 to n - 1."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from common import DATA, FILES, heading, row

import pellucid
from pellucid.panel.markers import effects

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from studies import annotated, concluded, donors_cells, scored

CLASSES = np.array(["control", "case"])
CELLS = {"label": "disease", "donor": "donor", "cell_type": "cell_type"}


def noise(seed):
    x = np.random.default_rng(seed).normal(size=(60, 2000))
    return scored(annotated(x, disease=CLASSES[np.arange(60) % 2]), label="disease", seed=seed)


def by_donor(data, donor, labels, seed):
    codes = data.obs[donor].astype("category").cat.codes.to_numpy()
    data.obs = data.obs.filter([donor, "cell_type"])
    data.obs["disease"] = np.random.default_rng(seed).permutation(labels)[codes]
    del data.uns["pellucid"]
    return data


def mice(seed):
    data = pellucid.read(DATA / "prot_mice_cortex.csv")
    labels = data.obs.groupby("mouse", observed=True)["Genotype"].first().to_numpy(dtype=str)
    return scored(by_donor(data, "mouse", labels, seed), label="disease", donor="mouse", seed=seed)


def kang(seed):
    data = by_donor(pellucid.read(DATA / FILES["kang"]), "donor", np.repeat(CLASSES, 4), seed)
    return scored(data, seed=seed, **CELLS)


def follows_batch(seed, share):
    """Four batches shift every feature. A label is its batch's with the chance `share`."""
    rng, batches = np.random.default_rng(seed), np.arange(60) % 4
    x = rng.normal(size=(60, 2000)) + rng.normal(size=(4, 2000))[batches]
    label = CLASSES[(batches % 2) ^ (rng.random(60) > share)]
    return scored(
        annotated(x, disease=label, plate=batches), label="disease", batch="plate", seed=seed
    )


def rare_answers(seed):
    rng = np.random.default_rng(seed)
    x = 1.0 * (rng.random((100, 2000)) < rng.uniform(0.01, 0.3, 2000))
    return scored(
        annotated(x, disease=CLASSES[1 * (np.arange(100) < 15)]), label="disease", seed=seed
    )


NULLS = {
    "noise": (noise, 100),
    "mice": (mice, 40),
    "kang": (kang, 40),
    "yes or no": (rare_answers, 40),
    "the batch": (lambda seed: follows_batch(seed, 1), 20),
    "mostly the batch": (lambda seed: follows_batch(seed, 0.85), 40),
}


def nulls(names):
    heading(
        "null", "draws", "verdicts", "mean AUC", "interval holds 0.5", "draws with a q under 0.05"
    )
    for name in names:
        draw, count = NULLS[name]
        verdicts, found, any_q = Counter(), [], 0
        for seed in range(count):
            scores = draw(seed)
            verdicts[scores.verdict] += 1
            found.append(scores.validation())
            any_q += (effects(scores.study)["q_value"] <= 0.05).any()
        holds = sum(each["low"] <= 0.5 <= each["high"] for each in found)
        row(
            name,
            count,
            dict(verdicts),
            f"{np.mean([each['score'] for each in found]):.3f}",
            holds,
            any_q,
        )


def cells(count=20):
    heading(
        "planted",
        "signal",
        "first marker is planted",
        "reliable: planted, others",
        "q under 0.05: planted genes, other genes, proportions",
    )
    for name, options in {"shift": {"shift": 0.7}, "proportion": {"proportion": 0.9}}.items():
        tally = []
        for seed in range(count):
            found = concluded(donors_cells(seed, **options), seed=seed, **CELLS)
            panel, tested = found.panel, found.differential.query("q_value <= 0.05")
            genes = tested[tested["kind"] == "expression"]
            is_right = is_planted(panel, name) if len(panel) else np.zeros(0, bool)
            reliable = panel.get("reliable", is_right)
            n_planted = is_planted(genes, name).sum()
            tally.append(
                [
                    *(found.facts["verdict"] == "signal", is_right[:1].sum()),
                    *((is_right & reliable).sum(), (~is_right & reliable).sum()),
                    *(n_planted, len(genes) - n_planted, len(tested) - len(genes)),
                ]
            )
        total, mean = np.sum(tally, axis=0), np.mean(tally, axis=0).round(2)
        row(name, f"{total[0]} of {count}", total[1], mean[2:4], mean[4:])


def is_planted(table, name):
    if name == "proportion":
        return (table["kind"] == "composition").to_numpy()
    return (table["feature"].str.fullmatch(r"F\d") & (table["cell_type"] == "type 1")).to_numpy()


def markers(count=40):
    heading(
        "size",
        "mean size",
        "found: mean, least",
        "false among the reliable",
        "false: estimated, true",
    )
    for size in ("auto", 20):
        tally = []
        for seed in range(count):
            x, is_case = np.random.default_rng(seed).normal(size=(100, 2000)), np.arange(100) % 2
            x[:, :10] += is_case[:, None]
            options = {"panel": {"size": size}} if size != "auto" else {}
            found = concluded(
                annotated(x, disease=CLASSES[is_case]), label="disease", seed=seed, **options
            )
            is_true, reliable = (
                found.panel["feature"].str.fullmatch(r"F\d"),
                found.panel["reliable"],
            )
            false_share = (reliable & ~is_true).sum() / max(1, reliable.sum())
            tally.append(
                [len(is_true), is_true.sum(), false_share, found.facts["panel_expected_false"]]
            )
        mean = np.mean(tally, axis=0)
        least = np.min(tally, axis=0)[1]
        row(
            size,
            f"{mean[0]:.1f}",
            f"{mean[1]:.2f}, {least:.0f}",
            f"{mean[2]:.1%}",
            f"{mean[3]:.1f}, {mean[0] - mean[1]:.1f}",
        )


asked = sys.argv[1:] or [*NULLS, "cells", "markers"]
nulls([name for name in asked if name in NULLS])
for part in (cells, markers):
    if part.__name__ in asked:
        part()
