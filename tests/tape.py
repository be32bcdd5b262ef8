"""A stand-in for CUDA graphs, so that steps can be checked for them on a CPU."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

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
