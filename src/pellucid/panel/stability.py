"""How often each feature is chosen among halves of the donors, and how often a decoy is."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.matrix import Matrix, stored_values
from pellucid.panel.shortlist import Shortlist, Wishes
from pellucid.panel.target import Target
from pellucid.panel.tuning import GATE_SAMPLES, SOFTMAX_SAMPLES, Fit

DECOY_SETS = 10
# Each set meets this many pairs of halves, or fewer where they would read more values than this.
MOST_PAIRS, VALUES_READ = 10, 4_000_000
RELIABLE_FALSE_SHARE = 0.1


@dataclass(frozen=True)
class Stability:
    """Each feature's `frequency` of being chosen, and those of the `decoys` that ever were.

    A decoy is a feature with its samples shuffled. It keeps the feature's distribution, bell-shaped
    or not, and its correlations with other decoys.
    """

    frequency: NDArray
    decoys: NDArray

    @classmethod
    def of(cls, x: Matrix, target: Target, fit: Fit, wishes: Wishes, seed: int) -> Self:
        """Repeat the choice that made `fit`, among the features and a decoy of each."""
        rng, (size, width) = np.random.default_rng(seed), (len(fit.head.features), x.shape[1])
        samples = target.sample(SOFTMAX_SAMPLES, rng)
        x, target = x[samples], target[samples]
        if target.n_units < 4:
            target = Target(target.values, target.n_classes, np.arange(len(target)))
        n_pairs = int(np.clip(VALUES_READ // max(1, stored_values(x).size), 3, MOST_PAIRS))
        n_pairs = 1 if len(target) >= GATE_SAMPLES else n_pairs
        wishes = Wishes(wishes.forced, (*wishes.plain, *(width + at for at in wishes.plain)))
        counts = np.zeros((DECOY_SETS, 2 * width))
        for own in counts:
            both = [x, x[rng.permutation(len(target))]]
            padded = sparse.hstack(both, "csr") if sparse.issparse(x) else np.hstack(both)
            for draw in rng.integers(2**31, size=n_pairs).tolist():
                halves = target.folds(2, draw)
                for half in (halves == 0, halves == 1):
                    shortlist = Shortlist.of(padded[half], target[half], wishes, size)
                    if len(shortlist.features):
                        own[shortlist.features[fit.method.rank(shortlist, size, draw)]] += 1
        real, decoys = np.hsplit(counts / (2 * n_pairs), 2)
        return cls(real.mean(axis=0), np.sort(decoys[decoys > 0]))

    def false_shares(self) -> NDArray:
        """Return for each feature the share of false ones among all that are chosen as often."""
        levels, of_feature, sizes = np.unique(
            self.frequency, return_inverse=True, return_counts=True
        )
        shares = (self._decoys_from(levels) + 1 / DECOY_SETS) / sizes[::-1].cumsum()[::-1]
        return np.minimum.accumulate(np.where(levels > 0, shares, 1).clip(max=1))[of_feature]

    def reliable(self) -> NDArray:
        """Mark the most frequent features, as far as the decoys say that few of them are false."""
        return self.false_shares() <= RELIABLE_FALSE_SHARE + 1e-9

    def expected_false(self, features: NDArray) -> float:
        """Return about how many of a panel's features, at most, owe their place to chance."""
        levels = np.sort(self.frequency[features])
        bounds = np.arange(len(levels)) + np.where(levels > 0, self._decoys_from(levels), np.inf)
        return float(bounds.min(initial=len(levels)))

    def _decoys_from(self, levels: NDArray) -> NDArray:
        return (len(self.decoys) - self.decoys.searchsorted(levels - 1e-9)) / DECOY_SETS
