import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from pellucid import InputError, SteppedTSNE
from pellucid.scoreboard.ranks import distance_correlation
from pellucid.tsne import estimator, schedule
from pellucid.tsne.estimator import CappedPerplexityWarning

IRIS = load_iris().data


def quick(**options):
    return SteppedTSNE(**{"step_iter": 30, "max_iter": 100, "random_state": 0, **options})


@pytest.fixture(scope="module")
def digits(device):
    x, y = load_digits(return_X_y=True)
    return SteppedTSNE(random_state=0, device=device).fit(x[:700]), x, y


def test_the_documented_schedule_for_iris():
    model = SteppedTSNE(perplexity=40, max_iter=1000, tol=0).fit(IRIS)
    assert model.schedule_ == [(64, 250), (40, 750)] and model.n_iter_ == 1000


def test_no_steps_and_no_larger_perplexity_are_a_plain_run():
    x = IRIS[:100]
    plain = quick(perplexity=32, step_iter=0).fit(x)
    assert plain.schedule_ == [(32, 100)]
    assert (quick(perplexity=32, step_iter=500).fit_transform(x) == plain.embedding_).all()
    with pytest.raises(InputError, match="leaves none of max_iter"):
        quick(perplexity=31, step_iter=100).fit(x)


def test_only_the_final_run_is_exaggerated_or_stops_early(monkeypatch):
    from pellucid.tsne.optimising import Run

    runs, descend = [], Run.descend
    monkeypatch.setattr(Run, "descend", lambda run, y: runs.append(run) or descend(run, y))
    model = quick(perplexity=20, max_iter=1030, early_exaggeration=4, tol=0.01).fit(IRIS)
    settings = [(run.n_iter, run.exaggeration, run.tol) for run in runs]
    assert settings == [(15, 1, 0), (15, 1, 0), (100, 4, 0), (900, 1.1, 0.01)]
    assert model.n_iter_ < 1030


def test_digits_keep_their_neighbors_and_new_rows_join_their_class(digits):
    model, x, y = digits
    assert trustworthiness(x[:700], model.embedding_) > 0.985
    assert (
        KNeighborsClassifier()
        .fit(model.embedding_, y[:700])
        .score(model.transform(x[700:]), y[700:])
        > 0.9
    )


def test_a_row_lands_in_one_place_among_any_others(digits, tmp_path):
    model, x, _ = digits
    model.save(tmp_path / "model")
    loaded = SteppedTSNE.load(tmp_path / "model", device="cpu")
    assert loaded.schedule_ == model.schedule_
    assert loaded.transform(x[[900, 800]]) == pytest.approx(
        model.transform(x[700:])[[200, 100]], abs=0.01
    )
    assert (loaded.transform(sparse.csr_matrix(x[:700])) == model.embedding_).all()


@pytest.mark.parametrize("optimizer", ["gd", "l-bfgs"])
@pytest.mark.parametrize("n_components", [2, 3])
def test_each_optimizer_maps_in_two_and_three_dimensions(device, optimizer, n_components):
    model = quick(optimizer=optimizer, n_components=n_components, max_iter=300, device=device).fit(
        IRIS
    )
    assert model.embedding_.shape == (150, n_components) and model.kl_divergence_ < 0.2
    assert trustworthiness(IRIS, model.embedding_) > 0.97


def test_steps_on_samples_keep_the_shape_that_a_plain_run_loses(device, monkeypatch):
    monkeypatch.setattr(schedule, "LITERAL_ROWS", 100)
    monkeypatch.setattr(schedule, "LEAST_SAMPLE", 100)
    centres = np.column_stack([20 * np.arange(12), np.zeros((12, 5))])
    x, _ = make_blobs(900, centers=centres, random_state=0)
    stepped, plain = (
        distance_correlation(
            x, quick(step_iter=n, max_iter=400, init="random", device=device).fit_transform(x)
        )
        for n in (200, 0)
    )
    assert stepped > plain + 0.2


def test_given_neighbors_make_the_map_whatever_the_features_say():
    x, classes = make_blobs(120, centers=3, random_state=1)
    search = NearestNeighbors(n_neighbors=31).fit(x)
    distances, indices = search.kneighbors(x)
    noise = np.random.default_rng(0).normal(size=(120, 4))
    first, second = (
        quick(perplexity=10, step_iter=0, max_iter=300).fit_transform(noise, neighbors=given)
        for given in ((indices, distances), search.kneighbors_graph(x, mode="distance"))
    )
    assert (first == second).all()
    assert KNeighborsClassifier().fit(first, classes).score(first, classes) > 0.97


def test_too_few_neighbors_for_the_schedule_are_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(estimator, "PrincipalAxes", None)
    graph = NearestNeighbors(n_neighbors=100).fit(IRIS).kneighbors_graph(mode="distance")
    with pytest.raises(InputError, match=r"perplexity of 64 needs 149 neighbours.* has 100"):
        SteppedTSNE().fit(IRIS, neighbors=graph)


def test_copies_share_a_place_and_do_not_move_the_others():
    once = np.unique(IRIS, axis=0)
    model = quick().fit(np.vstack([once, once[:40]]))
    assert (model.embedding_[149:] == model.embedding_[:40]).all()
    assert (model.embedding_[:149] == quick().fit_transform(once)).all()


@pytest.mark.parametrize("n_distinct", [1, 2, 3, 4, 12])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_identical_rows_and_constant_columns_give_finite_places(n_distinct, scale):
    x = scale * np.column_stack([np.arange(24) % n_distinct, np.full((24, 60), 5)])
    with pytest.warns(CappedPerplexityWarning, match=f"only {n_distinct} distinct"):
        model = quick().fit(x)
    assert np.isfinite(model.embedding_).all() and np.isfinite(model.transform(1.1 * x)).all()
    assert len(np.unique(model.embedding_, axis=0)) == n_distinct
    assert model.perplexity_ == max(1, (n_distinct - 1) // 3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"optimizer": "lbfgs"}, "did you mean 'l-bfgs'"),
        ({"perplexity": 0}, "perplexity is 0"),
        ({"step_iter": -1}, "at least 0"),
    ],
)
def test_wrong_settings_are_named(options, words):
    with pytest.raises(InputError, match=words):
        SteppedTSNE(**options).fit(IRIS)


def test_imports_without_anndata():
    code = "import sys; from pellucid import SteppedTSNE; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"anndata", "scanpy", "snakemake"}.isdisjoint(loaded)
