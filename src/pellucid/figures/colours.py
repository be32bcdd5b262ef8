"""One colour for each class: in the figures, the report, the explorer and scanpy."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb

from pellucid.figures.style import PALETTE

# Past the palette come its darker and then its lighter shades.
SHADES = (
    *PALETTE,
    *(to_hex(tuple(0.6 * np.array(to_rgb(each)))) for each in PALETTE),
    *(to_hex(tuple(0.45 + 0.55 * np.array(to_rgb(each)))) for each in PALETTE),
)


def colours_by_class(classes: pd.Series) -> dict[object, str]:
    """Return each category's colour, which follows from its place among all of them."""
    names = classes.cat.categories
    if classes.cat.ordered:
        return dict(zip(names, ramp(len(names)), strict=True))
    return {name: SHADES[at % len(SHADES)] for at, name in enumerate(names)}


def ramp(n_steps: int) -> list[str]:
    """Return colours from low to high."""
    return [to_hex(colormaps["viridis"](step)) for step in np.linspace(0, 1, n_steps)]
