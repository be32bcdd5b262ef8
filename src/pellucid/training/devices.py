"""Where torch computes, in what precision, and how data and steps reach the device."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from pellucid.errors import InputError


def choose_device(name: str) -> torch.device:
    """Return the device that "auto", "cpu", "cuda" or "cuda:N" stands for."""
    n_gpus = 0 if name == "cpu" else torch.cuda.device_count()
    if name in ("auto", "cpu"):
        return torch.device("cuda" if n_gpus else "cpu")
    kind, _, index = name.partition(":")
    if kind != "cuda" or not (index or "0").isdecimal():
        raise InputError(f"device is {name!r}; use 'auto', 'cpu', 'cuda' or 'cuda:N'")
    if int(index or 0) >= n_gpus:
        raise InputError(f"device is {name!r}, but torch finds {n_gpus} GPUs here; use 'cpu'")
    return torch.device(name)


def training_precision(device: torch.device) -> torch.dtype:
    """Return bfloat16 on a CPU that multiplies it natively, and float32 elsewhere.

    On a GPU, layers this small are bound by launch time, so fewer bits would gain nothing.
    """
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    return torch.bfloat16 if native else torch.float32


def recorded(step: Callable[..., object], device: torch.device) -> Callable[..., object]:
    """Return `step`, a function of tensors, in a form that costs a GPU one launch.

    There the first call runs it and records a CUDA graph, and later calls replay that. So `step`
    must work in place, on tensors of fixed shapes, and must not read their values into Python.
    """
    if device.type != "cuda":
        return step
    graph, slots = torch.cuda.CUDAGraph(), list[Tensor]()

    def record(arguments: tuple[Tensor, ...]) -> None:
        slots.extend(argument.clone() for argument in arguments)
        # Libraries set up on their first call in a stream, which must come before the recording.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            step(*slots)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream):
            step(*slots)

    def call(*arguments: Tensor) -> None:
        with torch.cuda.device(device):
            if not slots:
                return record(arguments)
            for slot, argument in zip(slots, arguments, strict=True):
                slot.copy_(argument)
            graph.replay()

    return call


def as_tensor(array: NDArray) -> Tensor:
    """Return an array as a tensor on the CPU, sharing its memory where torch can."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))


class SparseRows:
    """A CSR matrix on a device, to multiply dense ones by."""

    def __init__(self, x: sparse.csr_matrix, device: torch.device) -> None:
        self.columns, self.starts, self.values = (
            as_tensor(each).to(device) for each in (x.indices, x.indptr, x.data)
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        # A weighted bag of embeddings is a sparse row times a matrix, and far faster than scipy's.
        return embedding_bag(
            *(self.columns, dense.contiguous(), self.starts),
            mode="sum",
            per_sample_weights=self.values.to(dense.dtype),
            include_last_offset=True,
        )


def describe(device: torch.device) -> str:
    """Return the processor's name, for the record of a run."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    features = torch.cpu.get_capabilities()
    return f"{features.get('cpu_name', 'CPU')} ({torch.backends.cpu.get_cpu_capability()})"
