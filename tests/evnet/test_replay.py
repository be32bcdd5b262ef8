"""A step must do the same when its operations are recorded once and replayed, as on a GPU."""

import numpy as np
import pytest
from arrays import clusters
from tape import Tape

from pellucid import EVNet

X = clusters(60, 12)[0]


@pytest.mark.parametrize("n_features", [None, 4])
def test_a_recorded_step_trains_the_same_map(n_features, monkeypatch):
    monkeypatch.setattr("pellucid.evnet.gating.MIN_STEPS", 30)
    model = EVNet(n_features=n_features, steps=50, device="cpu", random_state=0)
    plain = model.fit_transform(X)
    monkeypatch.setattr("pellucid.evnet.training.recorded", Tape)
    np.testing.assert_array_equal(model.fit_transform(X), plain)


@pytest.mark.cuda
@pytest.mark.parametrize("n_features", [None, 4])
def test_a_cuda_graph_trains_the_map_that_separate_launches_do(n_features, monkeypatch):
    monkeypatch.setattr("pellucid.evnet.gating.MIN_STEPS", 30)
    model = EVNet(n_features=n_features, steps=30, device="cuda", random_state=0)
    replayed = model.fit_transform(X)
    monkeypatch.setattr("pellucid.evnet.training.recorded", lambda step, device: step)
    np.testing.assert_allclose(model.fit_transform(X), replayed, atol=0.01)
