"""Scatter plots of a map."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from pellucid.figures.colours import colours_by_class
from pellucid.figures.style import GREY, shortened
from pellucid.layout import MAP_TITLES

MAX_DRAWN_ROWS = 200_000
PANEL_INCHES = 3.8
KEY_INCHES = 1.7
MAX_KEY, KEYS_A_COLUMN = 60, 22
MAX_STRETCH = 10


def map_figure(
    coordinates: NDArray,
    colour: pd.Series,
    title: str,
    *,
    on_map: bool = False,
    method: str = "EVNet",
    stretch: bool = False,
) -> Figure:
    """Draw a map coloured by classes or by a number. A 3-D map is shown from three sides.

    `on_map` writes each class's name at its centre, in place of a key. `stretch` widens an axis
    that is much shorter than the longest, and says so.
    """
    names = [f"{method} {axis + 1}" for axis in range(coordinates.shape[1])]
    if stretch:
        extents = np.ptp(coordinates, axis=0)
        factors = np.floor(extents.max() / np.maximum(extents, extents.max() / MAX_STRETCH + 1e-30))
        names = [
            f"{n}, stretched {f:.0f} times" if f > 1 else n
            for n, f in zip(names, factors, strict=True)
        ]
        coordinates = coordinates * factors.clip(1)
    views = combinations(range(coordinates.shape[1]), 2)
    panels = [(coordinates[:, view], [names[axis] for axis in view], "") for view in views]
    panels[0] = (*panels[0][:2], title)
    return panel_figure(panels, colour, on_map=on_map)


def placed_figure(
    name: str, training: NDArray, placed: NDArray, predicted: pd.Series, unfamiliar: pd.Series
) -> Figure:
    """Draw new rows over the training rows of a map, coloured by any prediction."""
    colour = predicted
    if isinstance(predicted.dtype, pd.CategoricalDtype):
        names = predicted.astype(object).fillna("new rows").mask(unfamiliar, "unfamiliar")
        order = dict.fromkeys([*predicted.cat.categories, "new rows", "unfamiliar"])
        colour = names.astype(
            pd.CategoricalDtype(
                [n for n in order if n in predicted.cat.categories or n in set(names)]
            )
        )
    figure = map_figure(
        placed[:, :2], colour, "New rows over the training rows", method=MAP_TITLES[name]
    )
    x, y = training[:: 1 + len(training) // 20_000, :2].T
    size = np.clip(25_000 / len(x), 0.3, 22)
    figure.axes[0].scatter(x, y, s=size, c="#e2e2e2", linewidths=0, rasterized=True, zorder=0)
    return figure


def panel_figure(
    panels: list[tuple[NDArray, list[str], str]], colour: pd.Series, *, on_map: bool = False
) -> Figure:
    """Draw the same rows in each panel: its coordinates, its axes' names and its title."""
    n_keys = len(colour.cat.categories) if isinstance(colour.dtype, pd.CategoricalDtype) else 1
    n_columns = 1 + min(n_keys, MAX_KEY) // KEYS_A_COLUMN
    width = PANEL_INCHES * len(panels) + KEY_INCHES * n_columns * (not on_map)
    figure = Figure((width, PANEL_INCHES), layout="constrained")
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    if isinstance(colour.dtype, pd.CategoricalDtype):
        colours, key = class_colours(colour, len(colour) if on_map else MAX_KEY)
        if not on_map:
            texts = [text for text, _ in key]
            figure.legend(
                dots(key),
                texts,
                loc="outside right center",
                fontsize=7,
                handletextpad=0,
                ncols=n_columns,
                columnspacing=0.5,
            )
    else:
        colours, scale = number_colours(colour)
        figure.colorbar(scale, ax=all_axes[-1], shrink=0.6, label=shortened(colour.name))
    # A shuffled order keeps the last class in the file from hiding the others.
    rows = np.random.default_rng(0).permutation(len(colour))[:MAX_DRAWN_ROWS]
    size = np.clip(25_000 / len(rows), 0.3, 22)
    for axes, (points, names, title) in zip(all_axes, panels, strict=True):
        axes.scatter(
            *points[rows].T, c=colours[rows], s=size, linewidths=0, rasterized=len(rows) > 2000
        )
        axes.set(xticks=[], yticks=[], xlabel=names[0], ylabel=names[1], title=shortened(title, 60))
        axes.set_aspect("equal", adjustable="datalim")
        if on_map:
            _name_classes(axes, points, colour)
    return figure


def class_colours(classes: pd.Series, limit: int) -> tuple[NDArray, list[tuple[str, Any]]]:
    """Return each row's colour, and the key. Past `limit` classes, the rarest are grey."""
    counts = classes.value_counts(sort=False)
    shown = counts.index[counts.index.isin(counts.nlargest(limit).index)]
    every = colours_by_class(classes)
    by_name = {name: every[name] for name in shown}
    key = [
        (f"{shortened(name, 24)} ({counts[name]:,})", colour) for name, colour in by_name.items()
    ]
    if rest := len(classes) - counts[shown].sum():
        key.append((f"{'empty' if len(shown) == len(counts) else 'others'} ({rest:,})", GREY))
    table = to_rgba_array([*(by_name.get(name, GREY) for name in classes.cat.categories), GREY])
    return table[classes.cat.codes], key


def number_colours(numbers: pd.Series) -> tuple[NDArray, ScalarMappable]:
    """Return each row's colour, which is grey for a missing number, and the scale."""
    scale = ScalarMappable(Normalize(*numbers.quantile([0.01, 0.99]).fillna(0)), "viridis")
    colours = scale.to_rgba(numbers.to_numpy())
    return np.where(numbers.isna().to_numpy()[:, None], to_rgba(GREY), colours), scale


def dots(key: list[tuple[str, Any]]) -> list[Line2D]:
    """Return the marks of a key."""
    return [Line2D([], [], marker="o", linestyle="", markersize=4, color=c) for _, c in key]


def _name_classes(axes: Axes, points: NDArray, classes: pd.Series) -> None:
    outline = [withStroke(linewidth=2.5, foreground="white")]
    for name, (x, y) in (
        pd.DataFrame(points).groupby(classes.array, observed=True).median().iterrows()
    ):
        axes.text(
            x, y, str(name), ha="center", va="center", size=10, weight="bold", path_effects=outline
        )
