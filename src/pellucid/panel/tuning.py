"""Choose a selector and a size by an inner cross-validation, and fit the panel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import InputError
from pellucid.matrix import Matrix
from pellucid.panel import calibration
from pellucid.panel.heads import fit_heads, with_intercept
from pellucid.panel.selectors import SELECTORS
from pellucid.panel.shortlist import Scale, Shortlist, Wishes
from pellucid.panel.target import Target

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50)
MAX_SIZE = 1000
# A softmax is slow on many samples, and a few thousand settle a panel's weights.
SOFTMAX_SAMPLES = 4000
GATE_SAMPLES = 1000
INNER_FOLDS, MAX_INNER_FITS, ENOUGH_HELD_OUT = 5, 15, 1000
# A size whose loss is this near the best, where knowing nothing is 1, is about as good.
TOLERANCE = 0.01
# In a small study, a later selector must gain this many standard errors.
SELECTOR_ERRORS = 1.5
HEAD_PENALTY = 30


class Method(NamedTuple):
    """A selector, and any ridge penalty that it has, times the number of samples."""

    selector: str
    penalty: float = 0

    def rank(self, shortlist: Shortlist, size: int, seed: int) -> NDArray:
        ridge = self.penalty / len(shortlist.target)
        return SELECTORS[self.selector](shortlist, size, ridge, seed)


# An earlier one wins a draw. The elastic net is steady, and never far from the best.
METHODS = (
    Method("plain_only"),
    Method("elastic_net", 100),
    Method("one_by_one"),
    Method("backward", 60),
    Method("gate"),
    Method("forward", 30),
)


@dataclass(frozen=True)
class Ladder:
    """Ranked `features`, and the `weights` of a head for each size. See `fit_heads`."""

    features: NDArray
    scale: Scale
    weights: NDArray

    def scores(self, x: Matrix) -> NDArray:
        """Return scores of shape (samples, sizes, columns)."""
        scaled = with_intercept(self.scale(x[:, self.features]))
        return np.tensordot(scaled, self.weights, 1).astype(np.float32)


@dataclass(frozen=True)
class Head:
    """A fitted panel: it turns the values of its `features` into calibrated responses."""

    features: NDArray
    mean: NDArray
    weights: NDArray
    intercept: NDArray
    n_classes: int
    threshold: float

    def __call__(self, values: NDArray) -> NDArray:
        """Return what `calibration.responses` does, given the panel's own columns."""
        scores = (values - self.mean) @ self.weights + self.intercept
        return calibration.responses(scores, self.n_classes)

    def decide(self, responses: NDArray) -> NDArray:
        """Return class numbers, or outcomes."""
        if self.n_classes == 2:
            return (responses[:, 0] >= self.threshold).astype(int)
        return responses.argmax(axis=1) if self.n_classes else responses[:, 0]


@dataclass(frozen=True)
class Fit:
    """The `heads` for each of `sizes`, of which number `chosen` is the panel.

    `inner_responses` are the panel's for the `inner_samples`, from fits that left them out.
    """

    method: Method
    sizes: NDArray
    heads: list[Head]
    chosen: int
    inner_samples: NDArray
    inner_responses: NDArray

    @property
    def head(self) -> Head:
        return self.heads[self.chosen]


def panel_sizes(size: int | None, n_forced: int, n_features: int) -> NDArray:
    """Return the sizes to try."""
    if size is not None and size < n_forced:
        raise InputError(
            f"a panel of {size} cannot hold the {n_forced} features that are forced in"
        )
    sizes = np.array([*SIZES, size or 1])
    return np.unique(sizes.clip(max(1, n_forced), n_features))


def fit_panel(x: Matrix, target: Target, size: int | None, wishes: Wishes, seed: int) -> Fit:
    """Fit a panel of the given size or, without one, the smallest that is about the best."""
    samples = np.arange(len(target))
    if target.n_classes > 2 and len(target) > SOFTMAX_SAMPLES:
        samples = target.sample(SOFTMAX_SAMPLES, np.random.default_rng(seed))
        x, target = x[samples], target[samples]
    sizes = panel_sizes(size, len(wishes.forced), x.shape[1])
    methods = [method for method in METHODS if _suits(method, target, size, wishes)]
    held_out, parts = [], []
    for is_out in _inner_splits(target, seed):
        shortlist = Shortlist.of(x[~is_out], target[~is_out], wishes, sizes[-1])
        ladders = [_ladder(shortlist, method, sizes, seed) for method in methods]
        parts.append(np.hstack([ladder.scores(x[is_out]) for ladder in ladders]))
        held_out.append(np.flatnonzero(is_out))
    rows, scores = np.concatenate(held_out), np.concatenate(parts)
    slopes = calibration.best_slopes(scores, target[rows], len(np.unique(rows)))
    scores *= slopes[:, None]
    grid = (len(methods), len(sizes))
    wanted = None if size is None else int(sizes.searchsorted(min(size, sizes[-1])))
    best, chosen = _choose(calibration.losses(scores, target[rows]), rows, target, grid, wanted)
    ladder = _ladder(Shortlist.of(x, target, wishes, sizes[-1]), methods[best], sizes, seed)
    if not len(ladder.features):
        raise InputError("no feature varies among the labelled samples")
    scores = scores.reshape(len(rows), *grid, -1)[:, best]
    threshold = 0.5
    if target.n_classes == 2:
        threshold = calibration.best_threshold(scores[:, chosen, 0], target[rows])
    heads = [
        _head(ladder, at, size, slope, target, threshold)
        for at, (size, slope) in enumerate(zip(sizes, slopes.reshape(grid)[best], strict=True))
    ]
    centre, spread = _units_of(target)
    inner = calibration.responses(scores[:, chosen] * spread + centre, target.n_classes)
    return Fit(methods[best], sizes, heads, chosen, samples[rows], inner)


def _suits(method: Method, target: Target, size: int | None, wishes: Wishes) -> bool:
    if method.selector == "plain_only":
        return len(wishes.plain) >= (size or 1)
    # The gate needs many samples, and with so many the cautious selectors have nothing to offer.
    unsuited = ("one_by_one", "backward") if len(target) >= GATE_SAMPLES else ("gate",)
    return method.selector not in unsuited


def _inner_splits(target: Target, seed: int) -> Iterator[NDArray]:
    """Mark held-out samples: several rounds of folds for a small study, one fold for a large one."""
    n_held_out = 0
    enough = ENOUGH_HELD_OUT if len(target) < GATE_SAMPLES else ENOUGH_HELD_OUT // 2
    if target.n_units == 1:
        # One donor of a paired design is left, whose cells can only vouch for each other.
        target = Target(target.values, target.n_classes, np.arange(len(target)))
    for round in range(MAX_INNER_FITS // INNER_FOLDS):
        folds = target.folds(INNER_FOLDS, seed + round)
        for fold in range(folds.max() + 1):
            yield folds == fold
            if (n_held_out := n_held_out + np.count_nonzero(folds == fold)) >= enough:
                return


def _ladder(shortlist: Shortlist, method: Method, sizes: NDArray, seed: int) -> Ladder:
    is_empty = not len(shortlist.features)
    order = np.zeros(0, int) if is_empty else method.rank(shortlist, sizes[-1], seed)
    weights = fit_heads(shortlist, order, sizes, HEAD_PENALTY / len(shortlist.target))
    return Ladder(shortlist.features[order], shortlist.scale[order], weights)


def _choose(
    losses: NDArray, rows: NDArray, target: Target, grid: tuple[int, int], size: int | None
) -> tuple[int, int]:
    """Return the first method, and then the first size, that is about as good as the best."""
    samples, of_row, repeats = np.unique(rows, return_inverse=True, return_counts=True)
    by_sample = np.zeros((len(samples), losses.shape[1]))
    np.add.at(by_sample, of_row, losses / repeats[of_row, None])
    by_sample, weights = by_sample.reshape(-1, *grid), target[samples].weights

    mean = np.tensordot(weights, by_sample, 1)
    at = mean.argmin(axis=1) if size is None else np.full(grid[0], size)
    options = by_sample[:, np.arange(grid[0]), at]
    gaps = options - options[:, [(weights @ options).argmin()]]
    errors = np.sqrt(weights**2 @ np.square(gaps - weights @ gaps))
    allowed = SELECTOR_ERRORS * errors * (len(target) < GATE_SAMPLES)
    method = int(np.argmax(weights @ gaps <= allowed + 1e-9))
    smallest = int(np.argmax(mean[method] <= mean[method].min() + TOLERANCE))
    return method, smallest if size is None else size


def _units_of(target: Target) -> tuple[float, float]:
    return (0.0, 1.0) if target.n_classes else (target.values.mean(), target.values.std())


def _head(
    ladder: Ladder, at: int, size: int, slope: float, target: Target, threshold: float
) -> Head:
    centre, spread = _units_of(target)
    weights, scale = ladder.weights[: size + 1, at] * slope * spread, ladder.scale[:size]
    return Head(
        *(ladder.features[:size], scale.mean, weights[1:] * scale.factor[:, None]),
        *(weights[0] + centre, target.n_classes, threshold),
    )
