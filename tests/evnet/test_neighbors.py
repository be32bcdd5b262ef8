import numpy as np
import pytest
import torch
from arrays import clusters
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from pellucid.evnet.batches import REACH, interpolated_batches, rows_of
from pellucid.evnet.neighbors import training_neighbors
from pellucid.training.neighbor_search import nearest_neighbors


@pytest.mark.parametrize(("n_rows", "least_recall"), [(500, 1.0), (8000, 0.9)])
def test_finds_the_true_neighbours(n_rows, least_recall):
    x = clusters(n_rows, 15, 5)[0]
    squared, found = map(np.asarray, nearest_neighbors(torch.tensor(x), 5, torch.Generator()))
    np.testing.assert_allclose(squared, np.square(x[found] - x[:, None]).sum(axis=2), atol=1e-3)
    true = NearestNeighbors(n_neighbors=5).fit(x).kneighbors()[1]
    assert (found[:, :, None] == true[:, None]).any(axis=2).mean() >= least_recall


def test_a_row_among_its_copies_is_not_its_own_neighbour():
    points = torch.arange(4.0).repeat_interleave(10)[:, None]
    found = training_neighbors(points, 5, None, torch.Generator())
    assert (found != torch.arange(40)[:, None]).all()
    assert (points[found] == points[:, None]).all()


def test_copies_lie_on_the_line_through_a_neighbour():
    points = torch.arange(100.0)[:, None]
    next_row = torch.arange(1, 101).clamp_max(99)[:, None]
    batches = interpolated_batches(rows_of(points), next_row, 50, torch.Generator().manual_seed(0))
    epoch = np.array([next(batches)[:, 0].numpy().reshape(2, 50) for _ in range(2)])
    reach = epoch[:, 1] - epoch[:, 0]
    assert sorted(epoch[:, 0].ravel()) == list(range(100))
    moved = reach[epoch[:, 0] < 99]
    assert REACH[0] <= moved.min() < 0.6 and 1.8 < moved.max() <= REACH[1]


def test_scaling_by_crowding_leaves_fewer_hubs():
    points = torch.randn(1000, 50, generator=torch.Generator().manual_seed(0))
    plain = nearest_neighbors(points, 5, torch.Generator())[1]
    scaled = training_neighbors(points, 5, None, torch.Generator())
    assert scaled.flatten().bincount().max() < plain.flatten().bincount().max()


@given(sizes=st.lists(st.integers(3, 30), min_size=1, max_size=4), n_unlabelled=st.integers(0, 30))
def test_a_labelled_rows_neighbours_share_its_class(sizes, n_unlabelled):
    classes = torch.arange(-1, len(sizes)).repeat_interleave(torch.tensor([n_unlabelled, *sizes]))
    points = torch.randn(len(classes), 4, generator=torch.Generator().manual_seed(0))
    found = training_neighbors(points, 5, classes, torch.Generator())
    plain = training_neighbors(points, 5, None, torch.Generator())
    assert (classes[found] == classes[:, None])[classes >= 0].all()
    assert (found == plain)[classes < 0].all()
    assert (found != torch.arange(len(classes))[:, None]).all()
