"""Pack values for a page's script to unpack."""

import zlib
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray


def packed(values: NDArray, low: float, high: float, precision: type) -> dict[str, Any]:
    """Return values as whole steps from `low` to `high`. The highest number marks a missing one."""
    missing: int = np.iinfo(precision).max
    step = float(high - low) / (missing - 1) or 1.0
    steps: NDArray = np.where(np.isfinite(values), np.rint((values - low) / step), missing).astype(
        precision
    )
    return {"low": float(low), "step": step, "missing": missing, "data": deflated(steps.tobytes())}


def deflated(content: bytes) -> str:
    """Return bytes as the text that the page's `inflate` reads."""
    return b64encode(zlib.compress(content, 3)).decode()
