"""t-SNE with perplexity stepping, as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from pellucid.common.copies import copy_groups
from pellucid.common.matrix import Matrix, to_dense
from pellucid.common.pca import PrincipalAxes
from pellucid.errors import InputError
from pellucid.storage.store import named, under
from pellucid.training.devices import as_tensor, choose_device
from pellucid.training.estimating import MapEstimator
from pellucid.tsne.fitting import Fit
from pellucid.tsne.graph import read_graph
from pellucid.tsne.placing import placed
from pellucid.tsne.schedule import (
    NEIGHBORS_PER_PERPLEXITY,
    final_iterations,
    neighbors_for,
    rows_for,
    stepping,
)

USUAL_STEP_ITER = 250
PLAIN_EXAGGERATION = 12
START_SPREAD = 1e-4
LEAST_DISTINCT_ROWS = 4
MAX_EDGES = 500_000_000


class CappedPerplexityWarning(UserWarning):
    """The data has too few rows for the perplexity."""


class SteppedTSNE(MapEstimator):
    """t-SNE that comes down to its perplexity in steps, and so keeps more of the overall shape.

    Parameters
    ----------
    perplexity
        About how many neighbours a row keeps. It is capped at a third of the distinct rows.
    step_iter
        The iterations that the larger perplexities share. 0 gives a plain run.
    max_iter
        All iterations. None allows 400 to 600 after the steps, by the rows, or 250 more without.
    optimizer
        "gd" for gradient descent, or "l-bfgs".
    init
        "spca" for principal components with a deviation of 1e-4, or "random". Before steps, the
        best of 16 random starts is taken.
    n_pcs
        A wider input is first cut to this many principal components. None keeps all features.
    exaggeration
        How much harder neighbours attract in the final run. A little keeps clusters whole.
    early_exaggeration
        The same for that run's first tenth. None takes 12 in a plain run, and else no more.
    tol
        The final run ends when the divergence changes by less than this share.

    Attributes
    ----------
    embedding_
        The rows' places. Copies of a row share one.
    schedule_
        The (perplexity, iterations) of each run.
    perplexity_, kl_divergence_, n_iter_, n_distinct_
        The perplexity after the cap, the final divergence, the iterations run, and the rows mapped.
    """

    _kind = "tsne"
    _plain_attributes = (
        "schedule_",
        "perplexity_",
        "kl_divergence_",
        "n_iter_",
        "n_distinct_",
        "n_features_in_",
    )

    def __init__(
        self,
        perplexity: float = 30,
        step_iter: int = 250,
        max_iter: int | None = None,
        optimizer: str = "gd",
        *,
        n_components: int = 2,
        init: str = "spca",
        n_pcs: int | None = 50,
        exaggeration: float = 1.1,
        early_exaggeration: float | None = None,
        tol: float = 1e-7,
        random_state: int | np.random.RandomState | None = None,
        device: str = "auto",
    ) -> None:
        self.perplexity = perplexity
        self.step_iter = step_iter
        self.max_iter = max_iter
        self.optimizer = optimizer
        self.n_components = n_components
        self.init = init
        self.n_pcs = n_pcs
        self.exaggeration = exaggeration
        self.early_exaggeration = early_exaggeration
        self.tol = tol
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any = None, *, neighbors: Any = None) -> Self:
        """Map the rows. `y` is ignored.

        `neighbors` is a sparse matrix of distances, or a pair (indices, distances). It needs three
        for each unit of the largest perplexity that is run on all rows.
        """
        self._check_settings(
            {"optimizer": ("gd", "l-bfgs"), "init": ("spca", "random")},
            {"step_iter": 0, "max_iter": 1, "n_pcs": 1},
            {
                "perplexity": (1, 1e9),
                "early_exaggeration": (1, 1000),
                "tol": (0, 1),
                "exaggeration": (1, 1000),
            },
        )
        x, device = self._matrix(X, reset=True), choose_device(self.device)
        seed = int(check_random_state(self.random_state).randint(2**31))
        generator, copies = torch.Generator().manual_seed(seed), copy_groups(x)
        firsts = np.unique(copies, return_index=True)[1]
        # A user's graph is among all rows, so with one the copies are merged only afterwards.
        rows = firsts if neighbors is None else np.arange(len(copies))
        # Every seed steps through the same samples, so that their luck does not set maps apart.
        rows = np.random.default_rng(0).permutation(rows)
        position = np.zeros(len(copies), dtype=np.intp)
        position[rows] = np.arange(len(rows))
        largest, k = self._plan(len(rows))
        graph = None
        if neighbors is not None:
            squared, numbers = read_graph(neighbors, len(rows), k, largest)
            graph = (
                as_tensor(squared[rows]).float().to(device),
                as_tensor(position[numbers[rows]]).to(device),
            )
        self._points = self._fit_reduction(x[rows])
        start = self._start(generator)
        self._places, self.kl_divergence_, self.n_iter_ = start / START_SPREAD, 0.0, 0
        if len(rows) >= LEAST_DISTINCT_ROWS:
            usual = self.exaggeration if self.schedule_[1:] else PLAIN_EXAGGERATION
            fit = Fit(
                as_tensor(self._points).to(device),
                graph,
                self.n_components,
                self.optimizer,
                generator,
            )
            first = as_tensor(start).to(device)
            if self.init == "random" and self.schedule_[1:]:
                first = fit.best_of(self.schedule_[0][0], START_SPREAD)
            places, self.kl_divergence_, self.n_iter_ = fit(
                first,
                self.schedule_,
                self.early_exaggeration or usual,
                self.exaggeration,
                self.tol,
            )
            self._places = places.cpu().numpy()
        self.embedding_, self.n_distinct_ = self._places[position[firsts[copies]]], len(firsts)
        self._points, self._places = self._points[position[firsts]], self._places[position[firsts]]
        return self

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> NDArray:
        """Map the rows, and return their places."""
        return self.fit(X, **options).embedding_.copy()

    def transform(self, X: Any) -> NDArray:
        """Place new rows among their nearest mapped ones. The map does not move."""
        check_is_fitted(self)
        new, device = self._reduced(self._matrix(X, reset=False)), choose_device(self.device)
        tensors = (as_tensor(each).to(device) for each in (new, self._points, self._places))
        return placed(*tensors).cpu().numpy()

    def _plan(self, n_rows: int) -> tuple[float, int]:
        """Set the schedule. Return the largest perplexity on all rows, and its neighbours."""
        most = max(1, (n_rows - 1) // NEIGHBORS_PER_PERPLEXITY)
        self.perplexity_ = np.array(min(self.perplexity, most)).item()
        if self.perplexity > most:
            message = f"Capped t-SNE's perplexity at {most:,}, for only {n_rows:,} distinct rows."
            warnings.warn(message, CappedPerplexityWarning, stacklevel=3)
        step_iter = int(self.step_iter)
        total = int(self.max_iter or step_iter + final_iterations(n_rows))
        self.schedule_ = stepping(n_rows, self.perplexity_, step_iter, total)
        if self.max_iter is None and not self.schedule_[1:]:
            self.schedule_ = [(self.perplexity_, USUAL_STEP_ITER + final_iterations(n_rows))]
        largest = max(
            p for p, _ in self.schedule_ if rows_for(p, n_rows, self.perplexity_) == n_rows
        )
        if n_rows * (k := neighbors_for(largest, n_rows)) > MAX_EDGES:
            raise InputError(
                f"a perplexity of {largest:g} on {n_rows:,} rows is past the limit of "
                f"{MAX_EDGES:,} pairs of neighbours; lower it, or map a sample"
            )
        return largest, k

    def _fit_reduction(self, x: Matrix) -> NDArray:
        # Affinities ignore the scale, and squares in single precision need a moderate one.
        self._scale = np.array([max(x.max(), -x.min()) or 1], dtype=np.float32)
        self._pca, self._centre = None, np.zeros(1, np.float32)
        if self.n_pcs is not None and x.shape[1] > self.n_pcs and x.shape[0] >= LEAST_DISTINCT_ROWS:
            self._pca = PrincipalAxes.fit(x / self._scale[0], self.n_pcs)
        points = self._reduced(x)
        self._centre = np.median(points, axis=0)
        return points - self._centre

    def _reduced(self, x: Matrix) -> NDArray:
        x = x / self._scale[0]
        points = to_dense(x) if self._pca is None else self._pca.transform(x)
        return np.asarray(points - self._centre, dtype=np.float32)

    def _start(self, generator: torch.Generator) -> NDArray:
        """An axis that the data lacks starts at random."""
        start = torch.randn(len(self._points), self.n_components, generator=generator).numpy()
        if self.init == "spca" and len(start) > 1:
            scores = PrincipalAxes.fit(self._points, self.n_components).transform(self._points)
            real = np.flatnonzero(scores.std(axis=0) > 1e-5 * scores[:, 0].std())
            start[:, real] = scores[:, real]
        return (
            (start - start.mean(axis=0)) * np.float32(START_SPREAD) / start.std(axis=0).clip(1e-30)
        )

    def _arrays(self) -> dict[str, NDArray]:
        own = {name: getattr(self, f"_{name}") for name in ("points", "places", "centre", "scale")}
        return own | named("pca", vars(self._pca) if self._pca else {})

    def _restore(self, arrays: dict[str, NDArray]) -> None:
        self._points, self._places = arrays["points"], arrays["places"]
        self._centre, self._scale = arrays["centre"], arrays["scale"]
        self._pca = PrincipalAxes(**axes) if (axes := under("pca", arrays)) else None
        self.schedule_ = [(perplexity, n_iter) for perplexity, n_iter in self.schedule_]
