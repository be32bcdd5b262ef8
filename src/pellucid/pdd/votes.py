"""Classify by patterns: each one that a row holds adds its weight of evidence to each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from pellucid.pdd.address import Address, class_sets, overlaps, sizes_of
from pellucid.pdd.binning import Binning
from pellucid.pdd.growth import Search
from pellucid.pdd.residuals import SIGNIFICANT, pair_residual

PRIOR_ROWS = 2.0
NEIGHBOUR_SHARE = 0.15
LEAST_SURPLUS = 3.0
MAX_CANDIDATES = 400
N_NAMED = 3


@dataclass(frozen=True)
class Votes:
    """`weights` has a row for each item, then for each `longer` pattern, and a column a class."""

    binning: Binning
    longer: list[tuple[int, ...]]
    weights: NDArray

    @classmethod
    def fit(
        cls, binning: Binning, address: Address, classes: NDArray, n_classes: int, search: Search
    ) -> Self:
        """Weigh each value, and the longer patterns that say more than their values do."""
        inside = class_sets(classes, n_classes)
        weights = _weights(address, inside, binning)
        scores = _sums(address, address.bits, weights) + np.log(sizes_of(inside).clip(1e-9))
        longer, surplus = [], []
        for class_, items in _candidates(address, inside, search):
            rows = np.flatnonzero(address.rows_in(address.covers([items])[0]))
            chances = softmax(scores[rows], axis=1)[:, class_]
            excess = np.count_nonzero(classes[rows] == class_) - chances.sum()
            variance = chances @ (1 - chances) + 1
            if excess > LEAST_SURPLUS * variance**0.5:
                longer.append(items)
                surplus.append(np.eye(n_classes)[class_] * np.log1p(excess / variance))
                scores[rows] += surplus[-1]
        return cls(binning, longer, np.vstack([weights, *surplus]))

    def texts(self) -> list[str]:
        """Return the patterns in words."""
        return [*self.binning.texts, *map(self.binning.phrase, self.longer)]

    def evidence(self, address: Address) -> NDArray:
        """Return each row's sum of weights for each class."""
        return _sums(address, self._sets(address), self.weights)

    def reasons(
        self, address: Address, favoured: NDArray, other: NDArray, donors: NDArray | None = None
    ) -> list[str]:
        """Name each row's patterns that do most for its `favoured` class against an `other`.

        With `donors`, name those that do most among all of the donor's rows.
        """
        sets = self._sets(address)
        if donors is None:
            blocks = address.blocks(sets)
            return [r for at, held in blocks for r in self._named(held, favoured[at], other[at])]
        _, firsts, codes = np.unique(donors, return_index=True, return_inverse=True)
        held = overlaps(sets, class_sets(codes, len(firsts))).T
        named = self._named(held, favoured[firsts], other[firsts])
        return [named[code] for code in codes]

    def _named(self, held: NDArray, favoured: NDArray, other: NDArray) -> list[str]:
        texts = self.texts()
        leads = held * (self.weights.T[favoured] - self.weights.T[other])
        return [
            "; ".join(texts[at] for at in best if lead[at] > 0)
            for lead, best in zip(leads, np.argsort(-leads, axis=1)[:, :N_NAMED], strict=True)
        ]

    def _sets(self, address: Address) -> NDArray:
        return np.vstack([address.bits, address.covers(self.longer)])


def _sums(address: Address, sets: NDArray, weights: NDArray) -> NDArray:
    return np.vstack([held @ weights for _, held in address.blocks(sets)])


def _candidates(
    address: Address, inside: NDArray, search: Search
) -> Iterator[tuple[int, tuple[int, ...]]]:
    hits, known = overlaps(address.bits, inside), overlaps(address.known, inside)
    residuals = pair_residual(hits, hits.sum(axis=1)[:, None], known, known.sum(axis=1)[:, None])
    everyone = np.bitwise_or.reduce(inside)
    for class_, strengths in enumerate(residuals.T):
        members = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > SIGNIFICANT)]
        if len(members) > 1:
            patterns = search.with_class(address, members.tolist(), inside[class_], everyone)
            longer = [(class_, pattern.items) for pattern in patterns if len(pattern.items) > 1]
            yield from longer[: MAX_CANDIDATES // len(inside)]


def _weights(address: Address, inside: NDArray, binning: Binning) -> NDArray:
    """Return each item's log likelihood ratios, shared among the attributes that say the same.

    Ten copies of a column each get a tenth of the weight, so evidence does not count twice.
    """
    _, starts, owners = np.unique(address.owners, return_index=True, return_inverse=True)
    hits, sizes = overlaps(address.bits, inside), sizes_of(inside)
    smoothed = hits + NEIGHBOUR_SHARE * binning.from_adjacent_bins(hits)
    known = np.add.reduceat(smoothed, starts)[owners]
    shares = (smoothed.sum(axis=1) / known.sum(axis=1).clip(1)).clip(1e-9)[:, None]
    prior = PRIOR_ROWS / np.sqrt(shares.clip(1e-3))
    weights = np.log((smoothed + prior * shares) / (known + prior) / shares)
    scatter = overlaps(address.bits) - (hits / sizes.clip(1)) @ hits.T
    centred = weights - (weights @ sizes / sizes.sum())[:, None]
    for class_, own in enumerate(centred.T):
        by_attribute = np.add.reduceat(scatter * own, starts, axis=1)
        covariance = np.add.reduceat(by_attribute * own[:, None], starts)
        variance = np.diag(covariance).clip(1e-12)
        weights[:, class_] /= (covariance.clip(0).sum(axis=1) / variance).clip(1)[owners]
    return weights
