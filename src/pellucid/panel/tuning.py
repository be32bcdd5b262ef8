"""Choose a selector and a size by an inner cross-validation, and fit the panel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix
from pellucid.errors import InputError
from pellucid.panel import calibration
from pellucid.panel.composition import label_mix, label_slopes, mix_shifts
from pellucid.panel.heads import fit_heads, with_intercept
from pellucid.panel.predictor import Head
from pellucid.panel.selectors import SELECTORS
from pellucid.panel.shortlist import Scale, Shortlist, Wishes
from pellucid.panel.target import Target

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50)
MAX_SIZE = 1000
# A softmax is slow on many samples, and a few thousand settle a panel's weights.
SOFTMAX_SAMPLES = 4000
GATE_SAMPLES = 1000
INNER_FOLDS, MAX_INNER_FITS, ENOUGH_HELD_OUT = 5, 15, 1000
# A size whose loss is this near the best, where knowing nothing is 1, is about as good. With few
# samples, so is one within half of what a sample weighs.
TOLERANCE = 0.005
# In a small study, a later selector must gain this many standard errors.
SELECTOR_ERRORS = 1.5
# The plain features must come this near, however unsure the gap.
PLAIN_TOLERANCE = 0.1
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


def fit_panel(
    x: Matrix,
    target: Target,
    size: int | None,
    wishes: Wishes,
    seed: int,
    batches: NDArray | None = None,
) -> Fit:
    """Fit a panel of the given size or, without one, the smallest that is about the best.

    If `x` was corrected for batch, `batches` names each sample's.
    """
    mix, samples = label_mix(target, batches), np.arange(len(target))
    if target.n_classes > 2 and len(target) > SOFTMAX_SAMPLES:
        samples = target.sample(SOFTMAX_SAMPLES, np.random.default_rng(seed))
        x, target = x[samples], target[samples]
    sizes = panel_sizes(size, len(wishes.forced), x.shape[1])
    methods = [method for method in METHODS if _suits(method, target, size, wishes)]
    rows, scores = _inner_scores(x, target, methods, sizes, wishes, seed)
    held_out, n_held_out = target[rows], len(np.unique(rows))
    own_batches = None if batches is None else batches[samples[rows]]
    restoring = label_slopes(scores, held_out, own_batches, n_held_out)
    scores += np.tensordot(mix_shifts(mix, own_batches, held_out.columns.shape), restoring, 1)
    slopes = calibration.best_slopes(scores, held_out, n_held_out)
    scores *= slopes[:, None]
    wanted = None if size is None else int(sizes.searchsorted(min(size, sizes[-1])))
    losses = calibration.losses(scores, held_out).reshape(len(rows), len(methods), -1)
    best, chosen = _choose(losses, rows, target, methods, wanted)
    ladder = _ladder(Shortlist.of(x, target, wishes, sizes[-1]), methods[best], sizes, seed)
    centre, spread = (0, 1) if target.n_classes else (target.values.mean(), target.values.std())
    inner = scores[:, best * len(sizes) + chosen] * spread + centre
    threshold = calibration.best_threshold(inner[:, 0], held_out) if target.n_classes == 2 else 0.5
    heads = []
    for at, length in enumerate(sizes):
        model, scale = best * len(sizes) + at, ladder.scale[:length]
        weights = ladder.weights[: length + 1, at] * slopes[model] * spread
        heads.append(
            Head(
                *(ladder.features[:length], scale.mean, weights[1:] * scale.factor[:, None]),
                *(weights[0] + centre, restoring[:, model] * slopes[model] * spread, mix),
                *(target.n_classes, threshold),
            )
        )
    responses = calibration.responses(inner, target.n_classes)
    return Fit(methods[best], sizes, heads, chosen, samples[rows], responses)


def _inner_scores(
    x: Matrix, target: Target, methods: list[Method], sizes: NDArray, wishes: Wishes, seed: int
) -> tuple[NDArray, NDArray]:
    """Return the held-out samples, and their scores under each method at each size."""
    held_out, parts = [], []
    for is_out in inner_splits(target, seed):
        shortlist = Shortlist.of(x[~is_out], target[~is_out], wishes, sizes[-1])
        ladders = [_ladder(shortlist, method, sizes, seed) for method in methods]
        parts.append(np.hstack([ladder.scores(x[is_out]) for ladder in ladders]))
        held_out.append(np.flatnonzero(is_out))
    return np.concatenate(held_out), np.concatenate(parts)


def _suits(method: Method, target: Target, size: int | None, wishes: Wishes) -> bool:
    if method.selector == "plain_only":
        return len(wishes.plain) >= (size or 1)
    # The gate needs many samples, and with so many the cautious selectors have nothing to offer.
    unsuited = ("one_by_one", "backward") if len(target) >= GATE_SAMPLES else ("gate",)
    return method.selector not in unsuited


def inner_splits(target: Target, seed: int) -> Iterator[NDArray]:
    """Mark held-out samples: rounds of folds for a small study, and one fold for a large one."""
    n_held_out = 0
    enough = ENOUGH_HELD_OUT if len(target) < GATE_SAMPLES else ENOUGH_HELD_OUT // 2
    if target.n_units == 1:
        # One donor of a paired design is left, whose cells can only vouch for each other.
        target = Target(target.values, target.n_classes, np.arange(len(target)))
    for round in range(MAX_INNER_FITS // INNER_FOLDS):
        folds = target.folds(INNER_FOLDS, seed + round)
        for fold in range(folds.max() + 1):
            yield folds == fold
            if (n_held_out := n_held_out + int((folds == fold).sum())) >= enough:
                return


def _ladder(shortlist: Shortlist, method: Method, sizes: NDArray, seed: int) -> Ladder:
    is_empty = not len(shortlist.features)
    order = np.zeros(0, int) if is_empty else method.rank(shortlist, sizes[-1], seed)
    weights = fit_heads(shortlist, order, sizes, HEAD_PENALTY / len(shortlist.target))
    return Ladder(shortlist.features[order], shortlist.scale[order], weights)


def _choose(
    losses: NDArray, rows: NDArray, target: Target, methods: list[Method], size: int | None
) -> tuple[int, int]:
    """Return the first method, and then the first size, that is about as good as the best."""
    samples, of_row, repeats = np.unique(rows, return_inverse=True, return_counts=True)
    by_sample = np.zeros((len(samples), *losses.shape[1:]))
    np.add.at(by_sample, of_row, losses / repeats[of_row, None, None])
    weights = target[samples].weights

    mean = np.tensordot(weights, by_sample, 1)
    at = mean.argmin(axis=1) if size is None else np.full(len(mean), size)
    options = by_sample[:, np.arange(len(mean)), at]
    gaps = options - options[:, [(weights @ options).argmin()]]
    errors = np.sqrt(weights**2 @ np.square(gaps - weights @ gaps))
    allowed = SELECTOR_ERRORS * errors * (len(target) < GATE_SAMPLES)
    allowed[[method.selector == "plain_only" for method in methods]] = PLAIN_TOLERANCE
    method = int(np.argmax(weights @ gaps <= allowed + 1e-9))
    tolerance = max(TOLERANCE, 0.5 / len(target))
    smallest = int(np.argmax(mean[method] <= mean[method].min() + tolerance))
    return method, smallest if size is None else size
