"""A step must do the same when its operations are recorded once and replayed, as on a GPU."""

import numpy as np
import pytest
import torch
from arrays import clusters
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from pellucid import EVNet

X = clusters(60, 12)[0]
READS_VALUES = ("_local_scalar_dense", "item", "nonzero", "is_nonzero", "lift_fresh", "eigh")


class Tape(TorchDispatchMode):
    """Stands in for a CUDA graph: it keeps the operations, and none of the Python around them."""

    def __init__(self, step, device):
        super().__init__()
        self.step, self.slots, self.operations = step, None, []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert not operation.__name__.split(".")[0].endswith(READS_VALUES)
        result = operation(*args, **kwargs or {})
        self.operations.append((operation, (args, kwargs or {}), result))
        return result

    def __call__(self, *arguments):
        if self.slots is None:
            self.slots = [argument.clone() for argument in arguments]
            with self:
                return self.step(*self.slots)
        fresh = {id(slot): new for slot, new in zip(self.slots, arguments, strict=True)}
        for operation, inputs, old in self.operations:
            args, kwargs = tree_map_only(torch.Tensor, lambda t: fresh.get(id(t), t), inputs)
            new = operation(*args, **kwargs)
            fresh.update(zip(map(id, tree_leaves(old)), tree_leaves(new), strict=True))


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
