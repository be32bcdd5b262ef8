"""Which features set groups of rows apart on the map (the paper's Eq. 9 to 12)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pellucid.common.matrix import Matrix, group_means, inside_and_outside, to_dense
from pellucid.common.ranking import shares
from pellucid.evnet.mapping import Mapping

LINES = 4096
ROWS_ON_PATH = 256


@dataclass(frozen=True)
class Groups:
    """Rows of features on a map. `codes` numbers each row's group, with -1 for none."""

    mapping: Mapping
    x: Matrix
    codes: NDArray
    seed: int

    @cached_property
    def n_groups(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def points(self) -> Tensor:
        return self.mapping.points(self.x)

    @cached_property
    def positions(self) -> NDArray:
        return self.mapping.network.place(self.points).cpu().numpy()

    @cached_property
    def centres(self) -> NDArray:
        return group_means(self.positions, self.codes, self.n_groups)

    @cached_property
    def means(self) -> tuple[NDArray, NDArray]:
        """Each group's mean of each feature, and the other groups' together."""
        return inside_and_outside(self.x, self.codes, self.n_groups)

    @cached_property
    def local(self) -> NDArray:
        """Each feature's signed share in placing each group, of shape (groups, features)."""
        return np.array([self._local(group) for group in range(self.n_groups)])

    def _local(self, group: int) -> NDArray:
        """Return each feature's share in placing a group, signed by its difference there.

        As in Eq. 9, the slope is that of a row's membership of the group. It is averaged along
        lines from other rows to members, since inside the group membership is nearly flat, and
        multiplied by how far the group's mean lies from the others'. So the result does not depend
        on units, and a feature that is the same inside and outside scores nothing.
        """
        others = (self.codes >= 0) & (self.codes != group)
        slopes = self._slopes(others, self.codes == group, np.arange(self.n_groups) == group)
        return _signed_shares(slopes, self.means[0][group] - self.means[1][group])

    def transition(self, source: int, target: int) -> NDArray:
        """Return each feature's share in moving rows between two groups, signed by its change.

        As in Eq. 12, the slope is that of the difference between the two memberships.
        """
        contrast = np.zeros(self.n_groups)
        contrast[[source, target]] = -1, 1
        slopes = self._slopes(self.codes == source, self.codes == target, contrast)
        return _signed_shares(slopes, self.means[0][target] - self.means[0][source])

    def path(self, source: int, target: int, features: NDArray) -> NDArray:
        """Return where the source's rows lie as they take the target's values of each feature.

        The first place is before any change, and the last is after that of all other features too.
        """
        rng = np.random.default_rng(self.seed)
        start, end = (
            to_dense(self.x[np.resize(rng.permutation(self.members(group)), ROWS_ON_PATH)])
            for group in (source, target)
        )
        return self.mapping.path(start, end, features)

    def members(self, group: int) -> NDArray:
        """Return a group's row numbers."""
        return np.flatnonzero(self.codes == group)

    def adjacent_pairs(self, n_nearest: int = 2) -> list[tuple[int, int]]:
        """Return each group with the few whose centres are nearest, each pair once."""
        gaps = np.linalg.norm(self.centres[:, None] - self.centres, axis=2)
        np.fill_diagonal(gaps, np.inf)
        nearest = gaps.argsort(axis=1)[:, : min(n_nearest, self.n_groups - 1)].tolist()
        return sorted({(min(a, b), max(a, b)) for a, row in enumerate(nearest) for b in row})

    def _slopes(self, origins: NDArray, ends: NDArray, contrast: NDArray) -> NDArray:
        """Return the mean gradient of a contrast of memberships, on lines between sets of rows."""
        rng, points = np.random.default_rng(self.seed), self.points
        start, end = (points[rng.choice(np.flatnonzero(rows), LINES)] for rows in (origins, ends))
        between = start.lerp(end, torch.linspace(0, 1, LINES, device=points.device)[:, None])
        centres, weights = points.new_tensor(self.centres), points.new_tensor(contrast)
        at_points = membership_gradient(self.mapping, between, centres, weights)
        return self.mapping.to_features(at_points.mean(dim=0)).cpu().numpy()


def membership_gradient(
    mapping: Mapping, points: Tensor, centres: Tensor, contrast: Tensor
) -> Tensor:
    """Return the gradient at `points` of their memberships times `contrast`.

    Membership is a softmax over a row's similarities to the `centres` (Eq. 10).
    """
    output, inputs = mapping.network.forward(points)
    gaps = output[:, None] - centres
    similarity = 1 / (1 + gaps.square().sum(dim=2))
    membership = similarity.softmax(dim=1)
    at_similarity = membership * (contrast - (membership @ contrast)[:, None])
    at_output = (-2 * (at_similarity * similarity.square())[..., None] * gaps).sum(dim=1)
    return mapping.network.input_gradient(inputs, at_output)


def _signed_shares(slopes: NDArray, differences: NDArray) -> NDArray:
    return np.sign(differences) * shares(np.maximum(slopes * differences, 0))
