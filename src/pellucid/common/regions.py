"""Divide a map into regions with scipy's k-means, which loads faster than scikit-learn's."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq
from scipy.spatial.distance import cdist

from pellucid.common.matrix import group_means
from pellucid.errors import InputError

MAX_CHOSEN_K = 16
ROWS_PER_REGION = 8
ROWS_FOR_CHOICE = 1500
ROWS_FOR_CENTRES = 50_000
STARTS = 8
# What k-means scores on an even disc; with few rows a region it scores more. Only the silhouette
# above that shows structure.
BASELINE_SILHOUETTE = 0.4
# The plain silhouette favours two or three vast regions, which leave little to explain. Halving a
# round cluster costs more than this power of k gives, so clean clusters stay whole.
PREFERENCE_FOR_DETAIL = 0.6


def find_regions(coordinates: NDArray, k: int | None = None, *, seed: int = 0) -> NDArray:
    """Return each row's region, numbered from 0 by falling size. None chooses `k` by silhouette."""
    rng = np.random.default_rng(seed)
    points = coordinates.astype(np.float64)
    sample = rng.permutation(points)[:ROWS_FOR_CENTRES]
    n_places = len(np.unique(sample, axis=0))
    if n_places < (k or 2):
        raise InputError(f"the map has too few different points ({n_places}) for {k or 2} regions")
    few = sample[:ROWS_FOR_CHOICE]
    if len(np.unique(few, axis=0)) < (k or 2):
        few = np.unique(sample, axis=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        start = _centres(few, k, rng) if k else _best_centres(few, rng)
        regions = vq(points, kmeans2(sample, start, 30, minit="matrix")[0])[0]
    by_size = np.argsort(-np.bincount(regions), kind="stable")
    return np.argsort(by_size)[regions]


def named_regions(coordinates: NDArray, k: int | None = None, *, seed: int = 0) -> pd.Categorical:
    """Return the regions of `find_regions` as categories of text, which scanpy expects."""
    codes = find_regions(coordinates, k, seed=seed)
    return pd.Categorical.from_codes(codes, [str(code) for code in range(codes.max() + 1)])


def centres_of(coordinates: NDArray, regions: pd.Categorical) -> NDArray:
    """Return the mean of each region's rows."""
    return group_means(coordinates, regions.codes, len(regions.categories))


def nearest_regions(coordinates: NDArray, centres: NDArray) -> pd.Categorical:
    """Return the region whose centre is nearest to each row."""
    names = [str(code) for code in range(len(centres))]
    return pd.Categorical.from_codes(vq(coordinates.astype(np.float64), centres)[0], names)


def silhouette(distances: NDArray, regions: NDArray) -> float:
    """Return the mean silhouette of a division, given the distances among its rows."""
    members = regions[:, None] == np.unique(regions)
    sums, sizes = distances @ members.astype(distances.dtype), members.sum(axis=0)
    others = members @ sizes - 1
    own = sums[members] / np.maximum(others, 1)
    nearest = np.where(members, np.inf, sums / sizes).min(axis=1)
    return float(np.where(others > 0, (nearest - own) / np.maximum(nearest, own), 0).mean())


def _centres(points: NDArray, k: int, rng: np.random.Generator) -> NDArray:
    trials = (kmeans2(points, k, 15, minit="++", rng=rng)[0] for _ in range(STARTS))
    return min(trials, key=lambda centres: np.square(vq(points, centres)[1]).sum())


def _best_centres(points: NDArray, rng: np.random.Generator) -> NDArray:
    largest = min(MAX_CHOSEN_K, len(points) // ROWS_PER_REGION, len(np.unique(points, axis=0)))
    distances = cdist(points, points).astype(np.float32)

    def merit(centres: NDArray) -> float:
        baseline = BASELINE_SILHOUETTE + len(centres) / len(points)
        excess = silhouette(distances, vq(points, centres)[0]) - baseline
        return excess * len(centres) ** PREFERENCE_FOR_DETAIL

    return max((_centres(points, k, rng) for k in range(2, max(2, largest) + 1)), key=merit)
