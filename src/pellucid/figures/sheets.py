"""Many small maps on one sheet."""

from collections.abc import Mapping
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pellucid.common.matrix import sample_rows
from pellucid.figures.maps import class_colours, dots, number_colours
from pellucid.figures.style import shortened

MAX_PANELS, MAX_COLUMNS, MAX_KEY = 24, 4, 10
MAX_DRAWN_ROWS = 20_000
PANEL_INCHES, KEY_INCHES, TITLE_INCHES = 2.0, 0.85, 0.3


def variables_figure(coordinates: NDArray, variables: pd.DataFrame) -> Figure:
    """Draw a map's first two axes once for each of the first variables."""
    rows, shown = _drawn_rows(len(variables)), variables.iloc[:, :MAX_PANELS]
    figure, panels = _sheet(shown.shape[1], KEY_INCHES)
    for axes, (name, column) in zip(panels, shown.items(), strict=True):
        if isinstance(column.dtype, pd.CategoricalDtype):
            colours, key = class_colours(column, MAX_KEY)
            names = [shortened(text.rpartition(" (")[0], 14) for text, _ in key]
            axes.legend(
                dots(key),
                names,
                loc="center left",
                bbox_to_anchor=(0.97, 0.5),
                fontsize=6,
                handletextpad=0,
            )
        else:
            colours, scale = number_colours(column)
            _bar(figure, axes, scale)
        _scatter(axes, coordinates[rows], colours[rows], name)
    return figure


def trust_figure(maps: Mapping[str, NDArray], trust: pd.DataFrame) -> Figure:
    """Draw each map's first two axes, coloured by the rows' trust in it."""
    rows, names = _drawn_rows(len(trust)), list(maps)[:MAX_PANELS]
    figure, panels = _sheet(len(names), KEY_INCHES / 2)
    scale = ScalarMappable(Normalize(0, 1), "RdYlBu")
    for axes, name in zip(panels, names, strict=True):
        own = trust[f"{name}_trust"].to_numpy()
        # The least trusted rows are drawn last, so that none is hidden.
        order = rows[np.argsort(-own[rows])]
        _scatter(axes, maps[name][order], scale.to_rgba(own[order]), f"Trust in {name}")
    _bar(figure, panels[min(len(panels), MAX_COLUMNS) - 1], scale)
    return figure


def _sheet(n_panels: int, key_inches: float) -> tuple[Figure, list[Axes]]:
    n_columns, n_lines = min(n_panels, MAX_COLUMNS), ceil(n_panels / MAX_COLUMNS)
    cell = np.array([PANEL_INCHES + key_inches, PANEL_INCHES + TITLE_INCHES])
    figure = Figure(tuple(size := cell * (n_columns, n_lines) + 0.1))
    corners = (
        0.05 + cell * (at % n_columns, n_lines - 1 - at // n_columns) for at in range(n_panels)
    )
    return figure, [
        figure.add_axes((*(corner / size), *(PANEL_INCHES / size))) for corner in corners
    ]


def _scatter(axes: Axes, points: NDArray, colours: NDArray, title: object) -> None:
    size = np.clip(7000 / len(points), 0.4, 12)
    axes.scatter(
        points[:, 0], points[:, 1], c=colours, s=size, linewidths=0, rasterized=len(points) > 2000
    )
    axes.set_title(shortened(title, 34))
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def _bar(figure: Figure, axes: Axes, scale: ScalarMappable) -> None:
    figure.colorbar(scale, cax=axes.inset_axes((1.02, 0.2, 0.035, 0.6))).ax.tick_params(labelsize=6)


def _drawn_rows(n_rows: int) -> NDArray:
    rng = np.random.default_rng(0)
    return rng.permutation(sample_rows(n_rows, MAX_DRAWN_ROWS, rng))
