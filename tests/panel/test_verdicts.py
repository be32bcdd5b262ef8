"""Whole studies, through the code of the command's steps."""

import numpy as np
import pytest
from studies import annotated, concluded, donors_cells, scored
from support import SHARED, needs_shared

from pellucid import InputError
from pellucid.panel.scores import Scores
from pellucid.panel.shares import run_share
from pellucid.panel.validation import splits, validate

CLASSES = np.array(["control", "case"])
CELLS = {"label": "disease", "donor": "donor", "cell_type": "cell_type"}


def cohort(n_rows=60, n_features=200, shift=0.0, seed=0, **columns):
    x, is_case = (
        np.random.default_rng(seed).normal(size=(n_rows, n_features)),
        np.arange(n_rows) % 2,
    )
    x[:, :5] += shift * is_case[:, None]
    return annotated(x, disease=CLASSES[is_case], **columns)


def replicated(data, times, name="mouse"):
    rows = np.repeat(np.arange(data.n_obs), times)
    x = data.X[rows] + np.random.default_rng(1).normal(0, 0.1, (len(rows), data.n_vars))
    return annotated(x, disease=data.obs["disease"].to_numpy()[rows], **{name: rows})


def test_noise_is_no_signal():
    found = [scored(cohort(40, 300, seed=seed), label="disease", seed=seed) for seed in range(20)]
    assert sum(each.verdict == "signal" for each in found) <= 3
    assert np.mean([each.validation()["score"] for each in found]) <= 0.55


def test_without_a_signal_there_is_no_panel():
    found = concluded(cohort(), label="disease")
    assert (found.facts["verdict"], found.facts["panel"], found.frozen) == ("no signal", [], None)
    assert found.panel.empty and not found.var["in_panel"].any()


def test_planted_markers_are_a_signal_with_their_direction_and_stand_ins():
    data = cohort(shift=2)
    data.X[:, 100] = data.X[:, 0] + np.random.default_rng(5).normal(0, 0.3, 60)
    found = concluded(
        data,
        label="disease",
        positive="CONTROL",
        panel={"size": 4, "exclude": ["f1"], "include": ["F0"]},
    )
    validation, panel = found.facts["validation"], found.panel
    assert (found.facts["verdict"], validation["positive"]) == ("signal", "control")
    assert validation["p_value"] == 0.001 and 0.85 < validation["low"] < validation["score"]
    assert set(panel["feature"]) < {"F0", "F2", "F3", "F4", "F100"} and panel["forced"][0]
    assert (panel["direction"] == "down").all() and panel["effect_size"].between(-3, -1.2).all()
    assert "F100" in {*panel["feature"], *panel["stand_ins"][0].split()}


def test_replicates_and_copies_count_as_their_donor():
    for data, options in (
        (replicated(cohort(20), 10), {"donor": "mouse"}),
        (annotated(cohort(20).X.repeat(10, axis=0), disease=CLASSES[np.arange(200) // 10 % 2]), {}),
    ):
        found = scored(data, label="disease", **options)
        assert found.verdict == "no signal" and found.validation()["n_donors"] == 20


@pytest.mark.parametrize("name", ["mouse", "cage 7"])
def test_a_forgotten_donor_stops_the_run(name):
    data = replicated(cohort(20), 5, name)
    with pytest.raises(InputError, match=f"20 values of '{name}' repeat.*--donor none"):
        scored(data, label="disease")
    assert scored(data, label="disease", donor="none").validation()["n_donors"] == 100


def test_columns_that_restate_the_label_or_repeat_by_chance_do_not():
    codes = [f"control {row}" if row % 2 == 0 else "case" for row in range(60)]
    level = np.arange(60.0) % 2 * 100 + np.arange(60) // 2
    level[2] = level[0]
    assert scored(cohort(code=codes, level=level), label="disease").validation()["n_donors"] == 60


@pytest.mark.parametrize(("n_donors", "verdict"), [(4, None), (6, None), (8, "signal")])
def test_four_against_four_is_scored_and_fewer_are_not(n_donors, verdict):
    found = scored(replicated(cohort(n_donors, 60, shift=8), 4), label="disease", donor="mouse")
    if verdict:
        assert found.verdict == verdict and found.validation()["p_value"] == pytest.approx(2 / 70)
    else:
        assert found["verdict"] == "too few donors" and found["validation"]["score"] is None


def test_a_paired_design_is_tested_within_donors():
    data = cohort(24, 60, shift=3, patient=np.arange(24) // 2)
    data.X += np.random.default_rng(2).normal(size=(12, 60)).repeat(2, axis=0)
    # A column that is named like a donor's is taken as one.
    found = scored(data, label="disease")
    assert found.verdict == "signal" and found.validation()["split_by"] == "patient"
    assert (found.predictions().groupby("donor", observed=True)["fold"].nunique() == 1).all()
    five = replicated(data[:10], 2)
    five.obs["mouse"] //= 2
    assert scored(five, label="disease", donor="mouse")["verdict"] == "too few donors"


def in_batches(share, shift, seed=0):
    rng, plates = np.random.default_rng(seed), np.arange(80) % 4
    is_case = (plates % 2) ^ (rng.random(80) > share)
    x = rng.normal(size=(80, 100)) + 2 * rng.normal(size=(4, 100))[plates]
    x[:, :5] += shift * is_case[:, None]
    return annotated(x, disease=CLASSES[is_case], plate=plates)


@pytest.mark.parametrize("share", [1, 0.85])
def test_a_label_that_follows_the_batch_is_confounded(share):
    found = concluded(in_batches(share, 0), label="disease", batch="plate")
    assert (found.facts["verdict"], found.facts["panel"]) == ("confounded", [])
    assert not (found.differential["q_value"] <= 0.05).any()


def test_a_signal_within_uneven_batches_is_kept_whole():
    found = scored(in_batches(0.85, 2), label="disease", batch="plate")
    validation = found.validation()
    assert found.verdict == "signal" and validation["score"] > 0.97
    assert [each["batch"] for each in validation["batches"]] == ["0", "1", "2", "3"]
    assert next(each for each in validation["baselines"] if each["model"] == "batch")["score"] > 0.7


def test_a_batch_of_one_donor_is_that_donor():
    data = replicated(cohort(16, shift=3), 3)
    data.obs["lane"] = data.obs["mouse"]
    found = scored(data, label="disease", donor="mouse", batch="lane")
    assert found.verdict == "signal" and list(found.p_values) == ["features"]


def test_a_panel_that_only_measures_a_covariate_does_not_add_to_it():
    rng, data = np.random.default_rng(0), cohort(120)
    data.obs["age"] = 2.0 * (np.arange(120) % 2) + rng.normal(size=120)
    data.obs["sex"] = rng.choice(["f", "m"], 120)
    data.X[:, :5] += data.obs[["age"]].to_numpy()
    found = concluded(data, label="disease", covariates=["age", "sex"])
    assert (
        found.facts["verdict"] == "signal" and not found.facts["validation"]["adds_to_covariates"]
    )
    assert found.facts["differential"]["n_found"] == 0
    assert scored(data, label="disease", covariates=["sex"]).validation()["adds_to_covariates"]


def test_a_shift_is_found_in_its_cell_type():
    found = concluded(donors_cells(0, shift=0.7, n_genes=200), **CELLS)
    assert found.facts["verdict"] == "signal" and found.facts["validation"]["n_samples"] == 24
    assert set(found.panel["cell_type"]) == {"type 1"}
    assert found.panel["feature"].str.fullmatch(r"F\d").all()
    assert found.facts["differential"]["expression"]["type 1"] >= 8


def test_a_change_in_proportions_is_composition_and_not_genes():
    found = concluded(donors_cells(0, proportion=0.9, n_genes=200), **CELLS)
    assert found.facts["panel"][0] == "proportion of type 2"
    assert set(found.panel["kind"]) == {"composition"}
    assert found.facts["differential"]["expression"] == {}


@pytest.mark.parametrize("kind", ["intensities", "cells"])
def test_held_out_samples_teach_a_fold_nothing(kind):
    """Other held-out samples' values and labels do not change what one of them is given."""
    if kind == "cells":
        study = scored(donors_cells(0, shift=0.5, n_donors=12, n_genes=80), **CELLS).study
    else:
        data = in_batches(0.7, 1)
        data.X = np.where(data.X < -3, np.nan, 2 ** (data.X + 20))
        study = scored(data, label="disease", batch="plate").study
    split = splits(study, 5)[0]
    before, others = validate(study, split, None), np.flatnonzero(split.is_out)[1:]
    rows = np.flatnonzero(np.isin(study.rows.sample, others))
    study.rows.x[rows] = study.rows.x[rows][:, ::-1] * 7
    study.samples.target.values.flags.writeable = True
    study.samples.target.values[others] = 1
    after = validate(study, split, None)
    assert not np.allclose(before["responses"][1:], after["responses"][1:])
    for name in before:
        np.testing.assert_allclose(before[name][0], after[name][0], rtol=1e-5, err_msg=name)


def test_any_number_of_jobs_gives_the_same_result():
    whole = scored(in_batches(0.6, 0.5), label="disease", batch="plate")
    options = {"size": None, "n_folds": 5, "permutations": None}
    shares = [run_share(whole.study, share, 11, **options) for share in range(11)]
    assert Scores.of(whole.study, shares).validation() == whole.validation()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"positive": "cases"}, "did you mean 'case'"),
        ({"covariates": ["aeg"]}, "--covariates names 'aeg'"),
        ({"covariates": ["disease"]}, "names the label"),
        ({"cell_type": "type"}, "--cell-type names 'type'"),
        ({"panel": {"include": ["G1"]}}, "--panel-include names 'G1'"),
        ({"panel": {"include": ["F1"], "exclude": ["f1"]}}, "both included and excluded"),
        ({"panel": {"include": ["F1", "F2"], "size": 1}}, "2 features are forced in"),
        ({"panel": {"permutations": 50}}, "from 199"),
        ({"label": None, "positive": "case"}, "needs --label"),
    ],
)
def test_a_wrong_option_is_named(settings, said):
    with pytest.raises(InputError, match=said):
        scored(cohort(), **{"label": "disease"} | settings)


@needs_shared
def test_the_mice_need_their_donor_and_the_liver_does_not():
    with pytest.raises(InputError, match="72 values of 'mouse'"):
        scored(SHARED / "data/prot_mice_cortex.csv", label="Genotype")
    sheet = str(SHARED / "data/prot_liver_samples.xlsx")
    liver = scored(SHARED / "data/prot_liver_proteinGroups.txt.gz", samples=sheet, label="disease")
    assert liver.validation()["metric"] == "balanced_accuracy"
