"""Figures of the features behind a map. Each shows their importance beside the input's values."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from pellucid.figures.style import GREY, shortened

INCHES_PER_ROW = 0.15
HIGHER, LOWER, NEUTRAL = "#c94741", "#3783bb", "#777777"
SIDE_COLOURS = ("#ccbb44", "#aa4499")
LARGEST_SCORE = 2.5


def ranking_figure(
    *,
    title: str,
    names: Sequence[str],
    bars: ArrayLike,
    bar_label: str,
    scores: ArrayLike,
    columns: Sequence[str],
    column_label: str,
    marked: Sequence[int] | None = None,
    arrows: ArrayLike | None = None,
) -> Figure:
    """Draw features' importance, and their standardised means in each group.

    `marked` gives the column that each bar belongs to, and `arrows` the way that more of each
    feature moves a row.
    """
    columns = [shortened(column, 24) for column in columns]
    longest = max(map(len, columns))
    heatmap_inches = max(1.2, (0.22 if len(columns) <= 24 else 0.13) * len(columns))
    height = 1 + INCHES_PER_ROW * max(len(names), 8) + 0.055 * longest * (longest > 2)
    figure = Figure((3.6 + heatmap_inches, height), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1.5, heatmap_inches))
    _bars(left, names, bars, bar_label, signed=marked is not None)
    left.set_title(title)
    values = np.reshape(scores, (len(names), len(columns)))
    mesh = _heatmap(
        right, values, float(np.clip(np.abs(values).max(initial=0), 0.5, LARGEST_SCORE))
    )
    right.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90 * (longest > 2), size=7)
    right.set_xlabel(shortened(column_label))
    if marked is not None:
        right.scatter(
            np.add(marked, 0.5), np.arange(len(names)) + 0.5, 5, "white", edgecolors="k", lw=0.4
        )
    if arrows is not None:
        left.margins(x=0.18)
        ends = np.asarray(bars) + 0.09 * np.max(bars, initial=0)
        x, y = np.reshape(arrows, (len(names), -1)).T[:2]
        style: dict[str, Any] = {"pivot": "middle", "units": "inches", "width": 0.012}
        left.quiver(ends, np.arange(len(names)) + 0.5, x, y, scale=8, scale_units="inches", **style)
    label = "Mean, in standard deviations"
    figure.colorbar(mesh, ax=right, shrink=min(1, 1.8 / height), aspect=14, label=label)
    return figure


def routes_figure(routes: Sequence[Mapping[str, Any]]) -> Figure:
    """Draw, one above another, paths on the map on which each step changes one feature."""
    figure = Figure((8.6, 2.8 * len(routes)), layout="constrained")
    grid = figure.subplots(len(routes), 4, width_ratios=(2.6, 1.4, 1.2, 1.2), squeeze=False)
    for (on_map, for_bars, *for_sides), route in zip(grid, routes, strict=True):
        _path(on_map, route)
        numbered = [f"{at}  {shortened(name, 22)}" for at, name in enumerate(route["names"], 1)]
        _bars(for_bars, numbered, route["bars"], route["bar_label"], signed=True)
        sides = zip(for_sides, route["side_scores"], route["side_names"], SIDE_COLOURS, strict=True)
        for axes, scores, name, colour in sides:
            mesh = _heatmap(axes, np.array(scores, ndmin=2)[: len(numbered)], LARGEST_SCORE)
            axes.set_xticks([])
            axes.set_xlabel(
                shortened(name, 18), size=7, bbox={"fc": colour + "55", "lw": 0, "pad": 1.5}
            )
        figure.colorbar(mesh, ax=axes, shrink=0.7, aspect=14, label="Standard deviations")
    return figure


def gate_figure(curve: ArrayLike) -> Figure:
    """Draw how many features were open after each of the gate's steps."""
    counts = np.asarray(curve)
    figure = Figure((3.6, 2.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(counts, color=LOWER)
    title = f"The gate: {counts[0]:,} features to {counts[-1]:,}"
    axes.set(xlabel="Step", ylabel="Open features", yscale="log", title=title)
    # The default labels are formulas, which the house style would print as typed.
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set_yticks(np.unique(np.geomspace(counts[-1], counts[0], 5).round()))
    axes.minorticks_off()
    return figure


def _bars(axes: Axes, names: Sequence[str], bars: ArrayLike, label: str, *, signed: bool) -> None:
    """Draw bars from the top down. Signed ones run right if the feature is higher, else left."""
    places, lengths = np.arange(len(names)) + 0.5, np.asarray(bars, dtype=float)
    axes.barh(places, lengths, color=np.where(lengths >= 0, HIGHER, LOWER) if signed else NEUTRAL)
    axes.set_yticks(places, [shortened(name) for name in names], size=7)
    direction = "\n\N{LEFTWARDS ARROW} lower    higher \N{RIGHTWARDS ARROW}" if signed else ""
    axes.set(xlabel=label + direction, ylim=(max(len(names), 1), 0))
    axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):.3g}")
    axes.tick_params(axis="y", length=0)
    if signed:
        axes.spines["left"].set_visible(False)
        axes.axvline(0, color="black", linewidth=0.6)


def _heatmap(axes: Axes, scores: np.ndarray, limit: float) -> QuadMesh:
    scores = scores if scores.size else np.zeros((1, max(1, scores.shape[1])))
    mesh = axes.pcolormesh(scores, cmap="RdBu_r", vmin=-limit, vmax=limit)
    axes.set(yticks=[], ylim=(len(scores), 0), frame_on=False)
    axes.tick_params(length=0)
    return mesh


def _path(axes: Axes, route: Mapping[str, Any]) -> None:
    background, path = np.asarray(route["background"]), np.asarray(route["path"])[:, :2]
    size = np.clip(5000 / len(background), 2, 12)
    layers = zip([background, *route["side_places"]], [GREY, *SIDE_COLOURS], strict=True)
    for places, colour in layers:
        area = size if len(places) > 1 else 40
        x, y = np.transpose(places)
        axes.scatter(x, y, s=area, c=colour, linewidths=0, rasterized=True)
    axes.plot(*path[:-1].T, color="black", linewidth=0.9, marker="o", markersize=2)
    dashed = {"arrowstyle": "->", "linestyle": ":", "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", path[-1], path[-2], arrowprops=dashed)
    sides = np.quantile(np.vstack(route["side_places"]), [0.01, 0.99], axis=0)
    corners = np.vstack([sides, path])
    centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
    radius = 0.6 * max(np.ptp(corners, axis=0).max(), 1e-3)
    outline = [withStroke(linewidth=2, foreground="white")]
    # A step too short to carry its number goes without.
    for step, (start, end) in enumerate(pairwise(path[:-1]), 1):
        if np.linalg.norm(end - start) > 0.08 * radius:
            x, y = (start + end) / 2
            axes.annotate(
                str(step), (x, y), (3, 1), textcoords="offset points", size=7, path_effects=outline
            )
    axes.set(xticks=[], yticks=[], title=shortened(route["title"], 50))
    xlim, ylim = centre[:, None] + [-radius, radius]
    axes.set(xlim=xlim, ylim=ylim, aspect="equal")
