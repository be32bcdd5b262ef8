"""The permutation tests, and the verdict that they give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pellucid.common.folds import assign_folds
from pellucid.common.matrix import to_dense
from pellucid.panel.samples import Samples, averaged, commonest
from pellucid.panel.shortlist import Scale
from pellucid.panel.shuffling import Shuffles
from pellucid.panel.statistic import count_as_high, held_out_links
from pellucid.panel.study import Study
from pellucid.panel.target import Target

ALPHA = 0.05
LEAST_PERMUTATIONS, MOST_PERMUTATIONS = 199, 999
# A test takes as many blocks as this many products allow, within these bounds.
PRODUCTS, FEWEST_BLOCKS, MOST_BLOCKS = 2e9, 1000, 20_000
MOST_FEATURES_OF_MANY_BLOCKS = 2000
# Up to this many units, each is a fold of its own.
SINGLY = 12


@dataclass(frozen=True)
class Tests:
    """Up to three tests: of the features, of the features within batches, and of the batch itself.

    The preparation never sees the label, so one for all samples leaves each test exact.
    """

    study: Study
    permutations: int | None

    def statistics(self, share: int = 0, n_shares: int = 1) -> dict[str, NDArray]:
        """Return for each test the observed statistic, and then a share of the shuffled ones."""
        (target, _, strata), (x, plain) = self._blocks, self._values
        rng = np.random.default_rng(self.study.cohort.seed)
        n_folds = target.n_units if target.n_units <= SINGLY else 5
        folds = assign_folds(target.units, None, n_folds, int(rng.integers(2**31)))
        inputs = {"features": (x, strata, plain), "within_batches": (x, strata, plain)}
        is_in = self.study.in_batches(strata)
        inputs["batch"] = _standardised(is_in), np.zeros_like(strata), plain[:0]
        found = {}
        for name, shuffles in self.shuffles.items():
            values, within, own_plain = inputs[name]
            labellings = np.vstack([shuffles.values[:1], shuffles.values[1 + share :: n_shares]])
            found[name] = held_out_links(
                values, labellings, target.n_classes, folds=folds, strata=within, plain=own_plain
            )
        return found

    @cached_property
    def shuffles(self) -> dict[str, Shuffles]:
        target, donors, strata = self._blocks
        count, seed = self._count, self.study.cohort.seed
        free = Shuffles.of(target, donors, np.zeros_like(strata), count, seed)
        if not self.study.has_batches:
            return {"features": free}
        within = Shuffles.of(target, donors, strata, count, seed)
        return {"features": free, "within_batches": within, "batch": free}

    @cached_property
    def _count(self) -> int:
        target = self.study.samples.in_blocks()[0]
        is_cheap = len(target) * target.columns.shape[1] <= FEWEST_BLOCKS
        return self.permutations or (MOST_PERMUTATIONS if is_cheap else LEAST_PERMUTATIONS)

    @cached_property
    def _tested(self) -> NDArray:
        """The numbers of the blocks that are tested."""
        target = self.study.samples.in_blocks()[0]
        each = len(self.study.var) * target.columns.shape[1] * self._count
        limit = int(np.clip(PRODUCTS // each, FEWEST_BLOCKS, MOST_BLOCKS))
        return target.sample(limit, np.random.default_rng(self.study.cohort.seed))

    @cached_property
    def _blocks(self) -> tuple[Target, NDArray, NDArray]:
        samples, tested = self.study.samples, self._tested
        target, first = samples.in_blocks()
        strata = commonest(self.study.strata, samples.blocks)
        return target[tested], samples.donors[first][tested], strata[tested]

    @cached_property
    def _values(self) -> tuple[NDArray, NDArray]:
        features, x = self.study.whole
        x = averaged(x, self.study.samples.blocks)[self._tested]
        plain = np.array(features.wishes.plain, dtype=int)
        if not isinstance(x, np.ndarray) and x.shape[1] > MOST_FEATURES_OF_MANY_BLOCKS:
            factor = Scale.fit(x, np.full(x.shape[0], 1 / x.shape[0])).factor
            widest = np.argsort(np.where(factor > 0, factor, np.inf), kind="stable")
            x = x[:, widest[:MOST_FEATURES_OF_MANY_BLOCKS]]
        return _standardised(to_dense(x)), plain


def too_few(samples: Samples, noun: str) -> str:
    """Say why these samples cannot be scored, or return ""."""
    if not samples.can_be_split:
        return f"An honest split needs two classes of three {noun}s each, or an outcome for six."
    target, first = samples.in_blocks()
    if len(target) > FEWEST_BLOCKS:
        return ""
    shuffles = Shuffles.of(target, samples.donors[first], 0 * first, LEAST_PERMUTATIONS, 0)
    if shuffles.least_p <= ALPHA:
        return ""
    return (
        f"With {samples.n_donors} {noun}s, even a perfect marker would get p = "
        f"{shuffles.least_p:.2g}, and a signal needs {ALPHA:g} or less."
    )


def p_value(shares: list[NDArray]) -> float:
    """Return a test's p-value from its shares, each of which has the observed statistic first."""
    others = np.concatenate([share[1:] for share in shares])
    return (1 + count_as_high(shares[0][0], others)) / (1 + len(others))


def batch_predicts(p: dict[str, float]) -> bool:
    """Tell from the tests' p-values whether the batch alone predicts the label."""
    return p.get("batch", 1) <= ALPHA


def verdict(p: dict[str, float]) -> tuple[str, str]:
    """Return the verdict, and the name of the test that decided it."""
    if batch_predicts(p):
        return "signal" if p["within_batches"] <= ALPHA else "confounded", "within_batches"
    return "signal" if p["features"] <= ALPHA else "no signal", "features"


def _standardised(x: NDArray) -> NDArray:
    return Scale.fit(x, np.full(len(x), 1 / len(x)))(x).astype(np.float32)
