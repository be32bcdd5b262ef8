"""A random forest, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pellucid.common.matrix import Matrix, row_blocks, sample_rows, to_dense
from pellucid.common.ranking import shares
from pellucid.training.devices import as_tensor
from pellucid.training.threads import in_threads

MAX_DENSE_VALUES = 2**27
MIN_OUTCOME_LEAF = 5
MAX_UNBINNED_ROWS, MIN_BINNED_FEATURES = 2000, 10
N_EDGES, ROWS_FOR_EDGES = 80, 8192
STEPS_BETWEEN_CHECKS = 4
ROWS_PER_WALK = 512


@dataclass(frozen=True)
class Forest:
    """All trees' nodes in one numbering. A node's two `children` are itself if it is a leaf.

    `leaf` numbers the leaves from 0, and is -1 for other nodes.
    """

    roots: NDArray
    feature: NDArray
    threshold: NDArray
    children: NDArray
    leaf: NDArray

    @cached_property
    def n_leaves(self) -> int:
        return int(self.leaf.max()) + 1

    def apply(self, x: Matrix) -> NDArray:
        """Return the leaf in which each row ends in each tree, of shape (rows, trees)."""
        blocks = row_blocks(x.shape[0], max(x.shape[1], 2**22 // ROWS_PER_WALK))
        return np.concatenate(in_threads(lambda block: self._walk(to_dense(x[block])), blocks))

    def _walk(self, x: NDArray) -> NDArray:
        values, children = x.ravel(), self.children.ravel()
        nodes = np.repeat(self.roots.astype(np.intp), len(x))
        starts = np.tile(np.arange(len(x)) * x.shape[1], len(self.roots))
        leaves, walking = np.empty(len(nodes), dtype=np.int32), np.arange(len(nodes))
        while len(walking):
            for _ in range(STEPS_BETWEEN_CHECKS):
                goes_right = values.take(starts + self.feature.take(nodes)) > self.threshold.take(
                    nodes
                )
                nodes = children.take(2 * nodes + goes_right).astype(np.intp)
            leaves[walking] = reached = self.leaf.take(nodes)
            going_on = np.flatnonzero(reached < 0)
            nodes, starts, walking = (each.take(going_on) for each in (nodes, starts, walking))
        return leaves.reshape(-1, len(x)).T


def grow(
    x: Matrix, label: NDArray, counts: NDArray, seed: int, *, numeric: bool
) -> tuple[Forest, NDArray, NDArray]:
    """Grow one tree on each column of `counts`, which says how often it draws each row.

    Return the forest, each row's leaves, and each feature's share in the fall of impurity.
    """
    edges = None
    if x.shape[0] * x.shape[1] <= MAX_DENSE_VALUES or not sparse.issparse(x):
        x = to_dense(x)
        if x.shape[0] > MAX_UNBINNED_ROWS and x.shape[1] >= MIN_BINNED_FEATURES:
            x, edges = _binned(x, np.random.default_rng(seed))
        by_column: Any = np.asfortranarray(x)
    else:
        by_column = sparse.csc_matrix(x)
    seeds = np.random.SeedSequence(seed).generate_state(counts.shape[1])

    def one(at: int) -> tuple[Any, NDArray]:
        tree = _new_tree(x.shape[1], int(seeds[at]), numeric=numeric)
        tree.fit(by_column, label, counts[:, at].astype(float), check_input=False)
        return tree.tree_, tree.tree_.apply(x)

    trees, ends = zip(*in_threads(one, range(counts.shape[1])), strict=True)
    forest = _joined(trees, edges)
    importance = np.sum([tree.compute_feature_importances(normalize=False) for tree in trees], 0)
    leaves = forest.leaf[np.column_stack(ends) + forest.roots]
    return forest, leaves, shares(importance)


def _binned(x: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Return each value's bin, and each feature's edges. Trees sort ties twice as fast.

    The bins are finer in the tails, where a rare class lies.
    """
    sample = np.sort(x[sample_rows(len(x), ROWS_FOR_EDGES, rng)].T, axis=1)
    at = (ndtr(np.linspace(-3.3, 3.3, N_EDGES)) * (sample.shape[1] - 1)).astype(int)
    edges = np.ascontiguousarray(sample[:, at] / 2 + sample[:, at + 1] / 2)
    bins = torch.searchsorted(as_tensor(edges), as_tensor(x.T), out_int32=True)
    return bins.float().numpy().T, edges


def _new_tree(n_features: int, seed: int, *, numeric: bool) -> Any:
    if not numeric:
        return DecisionTreeClassifier(max_features="sqrt", random_state=seed)
    # Breiman's third of the features, capped so that wide data stays affordable.
    tried = max(1, min(n_features // 3, round(3 * n_features**0.5)))
    return DecisionTreeRegressor(
        max_features=tried, min_samples_leaf=MIN_OUTCOME_LEAF, random_state=seed
    )


def _joined(trees: tuple[Any, ...], edges: NDArray | None) -> Forest:
    sizes = np.array([tree.node_count for tree in trees])
    roots = sizes.cumsum() - sizes
    feature, threshold, left, right = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("feature", "threshold", "children_left", "children_right")
    )
    is_leaf, feature = left < 0, feature.clip(0)
    if edges is not None:
        threshold = edges[feature, threshold.clip(0).astype(int)]
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    # Rounded down, a threshold divides single-precision values just as it did.
    single = threshold.astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
    leaf = np.where(is_leaf, is_leaf.cumsum() - 1, -1)
    roots, feature, children, leaf = (
        each.astype(np.int32) for each in (roots, feature, children, leaf)
    )
    return Forest(roots, feature, single, children, leaf)
