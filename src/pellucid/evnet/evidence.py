"""Tests of whether an explanation is right."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import vq

from pellucid.common.matrix import Matrix, column_means, column_spreads, sample_rows, to_dense
from pellucid.common.ranking import leading
from pellucid.evnet.explain import Groups

TESTED_ROWS = 512
ROWS_FOR_MATCHING = 4096
MIN_SIDE_ROWS = 2
SHRINKAGE = 0.1


class Controls:
    """Finds, for some features, as many others of like mean and spread."""

    def __init__(self, groups: Groups) -> None:
        rng = np.random.default_rng(groups.seed)
        x = groups.x[sample_rows(groups.x.shape[0], ROWS_FOR_MATCHING, rng)]
        self.moments = np.column_stack([column_means(x), column_spreads(x)])
        self.rng = rng

    def like(self, features: NDArray) -> NDArray:
        """Return each feature's nearest other, without repeats, while there are any."""
        # Standardised features are all alike, and then any one of them should have its chance.
        moments = self.moments + 1e-4 * self.moments[:, 1].mean() * self.rng.normal(
            size=self.moments.shape
        )
        taken = list(features)
        for feature in features[: len(moments) - len(features)]:
            gaps = np.square(moments - moments[feature]).sum(axis=1)
            gaps[taken] = np.inf
            taken.append(gaps.argmin())
        return np.array(taken[len(features) :], dtype=np.intp)


def after_reset(groups: Groups, group: int, features: NDArray) -> tuple[float, float]:
    """Reset features to their training mean in a group's rows.

    Return how far the rows move, and the share of those nearest to the group's centre that end
    nearer to another's.
    """
    members = groups.members(group)
    rows = members[sample_rows(len(members), TESTED_ROWS, np.random.default_rng(groups.seed))]
    x = to_dense(groups.x[rows])
    x[:, features] = groups.mapping.pca.mean[features]
    before, after = groups.positions[rows], groups.mapping.place(x)
    was_in, is_in = (vq(places, groups.centres)[0] == group for places in (before, after))
    left = (was_in & ~is_in).sum() / was_in.sum() if was_in.any() else np.nan
    return float(np.linalg.norm(after - before, axis=1).mean()), float(left)


def deletion_tests(groups: Groups, n_top: int) -> Iterator[dict[str, float]]:
    """Yield, for each group, the effect of resetting its top features, and that of others."""
    controls = Controls(groups)
    for group in range(groups.n_groups):
        top = leading(groups.local[group], _at_most_half(n_top, groups))
        moved, left = after_reset(groups, group, top)
        moved_control, left_control = after_reset(groups, group, controls.like(top))
        yield {
            "n_reset": len(top),
            "moved": moved,
            "moved_control": moved_control,
            "left": left,
            "left_control": left_control,
        }


def held_out_tests(
    training: Groups, x: Matrix, codes: NDArray, n_top: int
) -> Iterator[tuple[int, int | None, dict[str, float]]]:
    """Yield how well top features tell held-out rows `x` apart (the paper's Tables VII and VIII).

    Each group is set against the rest, given as None, and then against the groups next to it.
    """
    controls, n_top = Controls(training), _at_most_half(n_top, training)
    every = [points.cpu().numpy() for points in (training.points, training.mapping.points(x))]
    singles = [(group, None) for group in range(training.n_groups)]
    for group, other in [*singles, *training.adjacent_pairs()]:
        found = training.local[group] if other is None else training.transition(other, group)
        top = leading(found, n_top)
        learned, tested = (_sides(each, group, other) for each in (training.codes, codes))
        scores: dict[str, float] = {"n_held_out": int((codes == group).sum()), "n_top": len(top)}
        for name, columns in {"accuracy": top, "accuracy_control": controls.like(top)}.items():
            chosen = (to_dense(rows[:, columns]) for rows in (training.x, x))
            scores[name] = discriminant_accuracy(*chosen, learned=learned, tested=tested)
        scores["accuracy_all"] = discriminant_accuracy(*every, learned=learned, tested=tested)
        yield group, other, scores


def discriminant_accuracy(
    training: NDArray, held_out: NDArray, *, learned: list[NDArray], tested: list[NDArray]
) -> float:
    """Return a linear discriminant's balanced accuracy. The lists mark each side's rows."""
    if min(side.sum() for side in (*learned, *tested)) < MIN_SIDE_ROWS or not training.shape[1]:
        return np.nan
    first, second = (training[side].astype(np.float64) for side in learned)
    covariance = np.atleast_2d(np.cov(first.T) + np.cov(second.T))
    variance = training.var(axis=0, dtype=np.float64)
    covariance += np.diag(SHRINKAGE * np.where(variance > 0, variance, 1))
    weights = np.linalg.solve(covariance, first.mean(axis=0) - second.mean(axis=0))
    is_first = (held_out - (first.mean(axis=0) + second.mean(axis=0)) / 2) @ weights > 0
    return float(is_first[tested[0]].mean() + 1 - is_first[tested[1]].mean()) / 2


def _sides(codes: NDArray, group: int, other: int | None) -> list[NDArray]:
    return [codes == group, (codes >= 0) & (codes != group) if other is None else codes == other]


def _at_most_half(n_top: int, groups: Groups) -> int:
    """Leave enough of a narrow table's features to serve as controls."""
    return max(1, min(n_top, groups.x.shape[1] // 2))
