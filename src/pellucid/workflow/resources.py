"""What a rule asks of a cluster: memory and time by the size of its input, and perhaps a GPU."""

import math
from collections.abc import Callable, Mapping
from typing import Any

# A job that was killed gets this many times the memory and the time of its last attempt.
GROWTH = 2
# Minutes, and minutes more for each GB of input.
MINUTES = (15, 10)
TRAINING_MINUTES = (30, 30)


def resources(
    config: Mapping[str, Any],
    base_mb: int,
    copies: float,
    *,
    trains: bool = False,
    input_mb: float | None = None,
) -> dict[str, Any]:
    """Return a rule's resources. Its memory is a base, and some `copies` of its input.

    `input_mb` stands in for the size of input files that the rule cannot declare.
    """
    own, on_gpu = config["resources"], trains and uses_gpu(config)

    def growing(base: float, per_mb: float, factor: float) -> Callable[..., int]:
        def amount(wildcards: Any, input: Any, attempt: int) -> int:
            size_mb = input.size_mb if input_mb is None else input_mb
            return math.ceil((base + per_mb * size_mb) * factor * GROWTH ** (attempt - 1))

        return amount

    minutes, per_gb = TRAINING_MINUTES if trains else MINUTES
    asked = {
        "mem_mb": growing(base_mb, copies, own["memory_factor"]),
        "runtime": growing(minutes, per_gb / 1000, own["time_factor"]),
        "slurm_account": own["account"],
        "slurm_partition": (on_gpu and own["gpu_partition"]) or own["partition"],
        "gpu": int(on_gpu),
        "gpu_model": on_gpu and own["gpu_model"],
    }
    return {name: value for name, value in asked.items() if value}


def uses_gpu(config: Mapping[str, Any]) -> bool:
    """Tell whether training must have a GPU. `device: auto` takes one only if it is there."""
    return config["device"].startswith("cuda")
