import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from arrays import DEVICES, clusters
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from tape import Tape

from pellucid import RFPHATE, InputError
from pellucid.rfphate.extension import EXTENSIONS
from pellucid.rfphate.training_set import LeftOutWarning

X, CODES = clusters(150, 20)
Y = np.array([*"abc"])[CODES]
NEW, NEW_CODES = clusters(60, 20, seed=1)


def quick(**options):
    return RFPHATE(**{"n_estimators": 60, "random_state": 0} | options)


def accuracy_from_other_donors(places, classes, donors):
    distances = np.where(donors[:, None] == donors, np.inf, cdist(places, places))
    return ((classes[distances.argsort(axis=1)[:, :5]].mean(axis=1) > 0.5) == classes).mean()


@pytest.fixture(scope="module", params=EXTENSIONS)
def model(request, device):
    return quick(extension=request.param, device=device).fit(X, Y)


def test_new_rows_land_among_their_class(model):
    voter = KNeighborsClassifier(5).fit(model.embedding_, CODES)
    assert voter.score(model.transform(NEW), NEW_CODES) == 1
    assert set(np.argsort(-model.feature_importances_)[:9]) == set(range(9))
    assert (model.oob_metric_, model.oob_score_) == ("balanced_accuracy", 1)


def test_a_training_row_gets_its_out_of_bag_place_in_any_company_or_form(model):
    mixed = np.vstack([NEW[:3], np.nextafter(X[::-7], np.float32(99))])
    for form in (np.asarray, sparse.csr_matrix):
        np.testing.assert_array_equal(model.transform(form(mixed))[3:], model.embedding_[::-7])
    np.testing.assert_allclose(model.transform(mixed)[:3], model.transform(NEW)[:3], atol=1e-5)


@pytest.mark.parametrize("other", DEVICES)
def test_a_saved_map_loads_on_any_device(model, other, tmp_path):
    model.save(tmp_path / "map")
    loaded = RFPHATE.load(tmp_path / "map", device=other)
    both = np.vstack([X, NEW])
    np.testing.assert_allclose(loaded.transform(both), model.transform(both), atol=1e-4)
    assert list(loaded.classes_) == [*"abc"] and loaded.oob_score_ == model.oob_score_


@pytest.mark.parametrize("extension", ["prn", "grae"])
def test_lambda_holds_the_bottleneck_to_the_map(extension):
    model = quick().fit(X, Y)
    linear = model.transform(NEW)
    gaps = [
        np.abs(
            model.set_params(extension=extension, lam=lam).fit_extension(X).transform(NEW) - linear
        ).mean()
        for lam in (10, 0)
    ]
    assert gaps[0] < 0.1 < 0.5 < gaps[1]


def test_a_recorded_step_trains_the_same_autoencoder(monkeypatch):
    monkeypatch.setattr("pellucid.rfphate.autoencoder.MIN_STEPS", 20)
    model = quick(extension="prox-reg", device="cpu").fit(X, Y)
    plain = model.transform(NEW)
    monkeypatch.setattr("pellucid.rfphate.autoencoder.recorded", Tape)
    np.testing.assert_array_equal(model.fit_extension(X).transform(NEW), plain)


def test_an_autoencoder_trains_as_well_from_small_blocks(monkeypatch):
    monkeypatch.setattr("pellucid.rfphate.autoencoder.BLOCK_VALUES", 1000)
    x, codes = clusters(400, 20, seed=2)
    model = quick(extension="prn").fit(x, codes)
    assert (
        KNeighborsClassifier().fit(model.embedding_, codes).score(model.transform(NEW), NEW_CODES)
        == 1
    )


def test_the_seed_fixes_the_map_in_three_dimensions_and_with_landmarks(device):
    first, again = (
        quick(n_components=3, n_landmarks=30, device=device).fit_transform(X, Y) for _ in "12"
    )
    np.testing.assert_array_equal(first, again)
    assert first.shape == (150, 3) and KNeighborsClassifier().fit(first, Y).score(first, Y) == 1


def test_a_numeric_outcome_orders_the_map():
    x = np.random.default_rng(0).normal(size=(200, 8))
    model = quick().fit(x, 3 * x[:, 2])
    assert model.oob_metric_ == "spearman" and model.oob_score_ > 0.9 and model.classes_ is None
    assert np.corrcoef(pdist(model.embedding_), pdist(x[:, [2]]))[0, 1] > 0.6


def test_the_score_for_two_classes_is_the_area_under_the_curve():
    x = np.random.default_rng(0).normal(size=(80, 5))
    y = x[:, 0] + x[::-1, 1] > 0.5
    model = quick().fit(x, y)
    assert model.oob_score_ == pytest.approx(roc_auc_score(y, model.oob_prediction_[:, 1].round(5)))


def test_unlabelled_rows_are_placed_as_new_rows():
    partly = quick().fit(np.vstack([X, NEW]), [*Y, *[None] * 60])
    np.testing.assert_allclose(partly.embedding_[150:], quick().fit(X, Y).transform(NEW), atol=1e-5)


def test_a_sample_keeps_a_rare_class_and_places_the_rest():
    x, codes = clusters(1500, 20)
    rows = np.flatnonzero((codes < 2) | (np.arange(1500) < 24))
    model = quick(max_rows=150).fit(x[rows], codes[rows])
    assert len(model.training_rows_) == 150 and (codes[rows][model.training_rows_] == 2).sum() == 8
    assert KNeighborsClassifier().fit(model.embedding_, codes[rows]).score(None, codes[rows]) == 1


@pytest.mark.parametrize("copies", [1, 4])
def test_random_labels_do_not_separate_even_among_copies(copies):
    rng, scores = np.random.default_rng(0), []
    x, rows = np.repeat(rng.normal(size=(80, 50)), copies, axis=0), np.repeat(range(80), copies)
    for _ in range(8):
        classes = rng.permutation(np.arange(80) % 2)[rows]
        scores.append(accuracy_from_other_donors(quick().fit_transform(x, classes), classes, rows))
    assert np.mean(scores) < 0.56


@pytest.mark.parametrize("max_rows", [None, 120])
def test_replicates_cannot_vouch_for_each_other_even_if_they_do_not_train(max_rows):
    rng, donors = np.random.default_rng(0), np.repeat(range(40), 6)
    x = rng.normal(size=(40, 30))[donors] + 0.2 * rng.normal(size=(240, 30))
    scores = []
    for _ in range(6):
        classes = rng.permutation(np.arange(40) % 2)[donors]
        maps = (quick(max_rows=max_rows).fit_transform(x, classes, g) for g in (donors, None))
        scores.append([accuracy_from_other_donors(each, classes, donors) for each in maps])
    honest, leaky = np.mean(scores, axis=0)
    assert honest < 0.58 and leaky > 0.9


def test_leaving_out_one_of_few_donors_does_not_push_it_to_the_other_class():
    x, donors = np.random.default_rng(0).normal(size=(600, 10)), np.repeat(range(6), 100)
    assert quick(n_estimators=150).fit(x, donors % 2, donors).oob_score_ == pytest.approx(
        0.5, abs=0.08
    )


def test_a_new_row_of_a_known_donor_is_placed_without_that_donor(tmp_path):
    rng, donors = np.random.default_rng(0), np.repeat(range(20), 5)
    x = rng.normal(size=(20, 30))[donors] + 0.05 * rng.normal(size=(100, 30))
    quick().fit(x, donors % 2, donors).save(tmp_path / "map")
    model = RFPHATE.load(tmp_path / "map")
    gaps = [np.abs(model.transform(x + 0.01, g) - model.embedding_).mean() for g in (donors, None)]
    assert gaps[0] < gaps[1] / 5


def test_long_tails_do_not_make_new_rows_pass_for_training_rows():
    x = np.random.default_rng(0).lognormal(0, 4, (600, 3))
    model = quick().fit(x[:300], x[:300, 0] > 1)
    placed = model.transform(x[300:])
    assert ((placed[:, 0] - model.embedding_[:, 0].mean() > 0) == (x[300:, 0] > 1)).mean() in (
        pytest.approx(0, abs=0.02),
        pytest.approx(1, abs=0.02),
    )
    with pytest.raises(InputError, match="same order"):
        model.fit_extension(x[299::-1])


def test_a_class_of_one_is_named_and_placed():
    with pytest.warns(LeftOutWarning, match="'lone'"):
        model = quick().fit(pd.DataFrame(X), ["lone", *Y[1:]])
    assert list(model.classes_) == [*"abc"] and np.isfinite(model.embedding_).all()


@pytest.mark.parametrize(
    ("options", "y", "groups", "message"),
    [
        ({}, ["a"] * 150, None, "two classes.*only 'a' has"),
        ({}, [None] * 150, None, "two classes.*none has"),
        ({}, None, None, "requires y"),
        ({}, Y, np.arange(150) % 2, "2 donors, too few"),
        ({}, Y, CODES, "at least 2 donors, but none"),
        ({}, Y, CODES[:5], "5 values for 150 rows"),
        ({}, [0.1, 0.7, 2.2, 3.1, *[np.nan] * 146], None, "too few or too alike"),
        ({"extension": "pnr-pro"}, Y, None, "did you mean 'prn-pro'"),
        ({"prototypes": 10}, Y, None, "prototypes is 10"),
        ({"n_estimators": 2}, Y, None, "at least 3"),
        ({"device": "cuda:99"}, Y, None, "GPUs"),
    ],
)
def test_refuses_what_it_cannot_map(options, y, groups, message):
    with pytest.raises(InputError, match=message):
        quick(**options).fit(X, y, groups)


def test_imports_without_anndata_scanpy_or_snakemake():
    code = "import sys; from pellucid import RFPHATE; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"anndata", "scanpy", "snakemake"}.isdisjoint(loaded)
