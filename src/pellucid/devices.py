"""Choose where torch computes, in what precision, and how a step is launched."""

from collections.abc import Callable

import torch
from torch import Tensor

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


def describe(device: torch.device) -> str:
    """Return the processor's name, for the record of a run."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    features = torch.cpu.get_capabilities()
    return f"{features.get('cpu_name', 'CPU')} ({torch.backends.cpu.get_cpu_capability()})"
