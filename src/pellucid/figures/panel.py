"""Figures of a panel: its held-out predictions, the evidence for them, and its markers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray

from pellucid.common.metrics import METRIC_TITLES
from pellucid.figures.colours import colours_by_class
from pellucid.figures.maps import dots
from pellucid.figures.style import GREY, PALETTE, shortened

PANEL_INCHES = 3.0
NAMED_CLASSES, COUNTED_CLASSES = 50, 12
MAX_MARKERS = 60
UP, DOWN = "#cc3311", "#4477aa"


def predictions_figure(
    responses: NDArray,
    decisions: NDArray,
    truth: NDArray,
    classes: Sequence[Any],
    categories: Sequence[Any],
    label: str,
) -> Figure:
    """Draw ROC curves, calibration and confusion or, for an outcome, a scatter and calibration.

    `categories` are all of the label's classes, in the order that gives their colours.
    """
    by_class = colours_by_class(pd.Series(pd.Categorical([], categories)))
    colours = [by_class[name] for name in classes]
    side = PANEL_INCHES + 0.1 * min(len(classes), NAMED_CLASSES) * (len(classes) > 2)
    widths = [PANEL_INCHES, PANEL_INCHES, side + 0.6][: 3 if classes else 2]
    figure = Figure((sum(widths), side), layout="constrained")
    axes = figure.subplots(1, len(widths), width_ratios=widths)
    for each in axes[:2]:
        each.axline(
            (truth.mean() * (not classes),) * 2, slope=1, color=GREY, linewidth=0.8, zorder=0
        )
        each.set_box_aspect(1)
    if not classes:
        size = np.clip(2000 / len(truth), 1, 14)
        axes[0].scatter(
            decisions, truth, size, PALETTE[0], linewidths=0, rasterized=len(truth) > 2000
        )
        axes[0].set(title="Held-out samples", xlabel="Predicted", ylabel=shortened(label))
        _calibration(axes[1], decisions, truth, np.ones(len(truth)))
        axes[1].set(xlabel="Mean prediction", ylabel=shortened(f"Mean {label}"))
        return figure
    weights = 1 / np.bincount(truth)[truth]
    if len(classes) == 2:
        _roc(axes[0], responses[:, 0], truth == 1, PALETTE[0])
        rates = [decisions[truth == code].mean() for code in (0, 1) if code in truth]
        if len(rates) == 2:
            axes[0].plot(*rates, "o", color=UP, clip_on=False)
        _calibration(axes[1], responses[:, 0], truth, weights)
        axes[1].set(xlabel=f"Probability of {shortened(classes[1])}", ylabel="Share that is")
    else:
        for code, colour in enumerate(colours):
            _roc(axes[0], responses[:, code], truth == code, colour)
        _calibration(axes[1], responses.max(axis=1), decisions == truth, weights)
        axes[1].set(xlabel="Probability of the predicted class", ylabel="Share that is right")
    axes[0].set(
        title="ROC" + ", and the threshold" * (len(classes) == 2),
        xlabel="1 - specificity",
        ylabel="Sensitivity",
    )
    for each in axes[:2]:
        each.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    _confusion(axes[2], decisions, truth, classes, colours)
    return figure


def evidence_figure(
    found: Mapping[str, Any], curve: pd.DataFrame, statistics: NDArray, size: int | None
) -> Figure:
    """Draw the score by size, the permutations, and the panel beside other models."""
    figure = Figure((3 * PANEL_INCHES + 1.4, PANEL_INCHES - 0.4), layout="constrained")
    by_size, shuffled, models = figure.subplots(1, 3)
    title = METRIC_TITLES[found["metric"]]
    title = title[0].upper() + title[1:]
    by_size.plot(curve["size"], curve["score"], "o-", color=PALETTE[0], markersize=3)
    by_size.axhline(found["chance"], color=GREY, linewidth=0.8)
    if size:
        by_size.axvline(size, color=UP, linewidth=0.8)
    ticks = [each for each in (1, 2, 5, 10, 20, 50, 200, 1000) if each <= curve["size"].max()]
    by_size.set(
        xscale="log",
        title="Held-out score by size",
        xlabel="Markers" + f" (the panel has {size})" * bool(size),
        ylabel=title,
    )
    by_size.set_xticks(ticks, map(str, ticks))
    by_size.xaxis.set_minor_locator(NullLocator())
    if len(statistics) > 1:
        shuffled.hist(statistics[1:], 25, color=GREY, label="shuffled")
    shuffled.axvline(statistics[0], color=UP, label="observed")
    shuffled.set_ymargin(0.2)
    shuffled.legend(
        loc="upper left",
        ncols=2,
        columnspacing=1,
        handlelength=1,
        borderpad=0,
        frameon=True,
        edgecolor="white",
    )
    shuffled.set(
        title=f"Permutation test: p = {found['p_value']:.2g}",
        xlabel="Held-out correlation with the label",
        ylabel="Permutations",
    )
    rows = pd.DataFrame([{**found, "title": "the panel"}, *found["baselines"]])[::-1]
    names = rows["title"]
    colours = np.where(rows["title"].str.startswith("the panel"), PALETTE[0], "#555555")
    models.hlines(names, rows["low"], rows["high"], colours, linewidth=1)
    models.scatter(rows["score"], names, 14, colours)
    models.axvline(found["chance"], color=GREY, linewidth=0.8)
    models.set(title="With 95% intervals", xlabel=title, ylim=(-0.6, len(rows) - 0.4))
    return figure


def markers_figure(table: pd.DataFrame, titles: Sequence[str]) -> Figure:
    """Draw how often each marker is chosen, and its effect."""
    table = table.assign(title=titles)[:MAX_MARKERS]
    figure = Figure((7, 1.1 + 0.16 * len(table)), layout="constrained")
    chosen, effect = figure.subplots(1, 2, sharey=True)
    places, key = np.arange(len(table)), [("reliable", PALETTE[2]), ("not shown reliable", GREY)]
    chosen.barh(
        places, table["selection_frequency"], color=np.where(table["reliable"], PALETTE[2], GREY)
    )
    chosen.set_yticks(places, [shortened(title, 40) for title in table["title"]])
    chosen.set(
        xlim=(0, 1), ylim=(len(table) - 0.4, -0.6), xlabel="Share of resamples that choose it"
    )
    figure.legend(dots(key), [text for text, _ in key], loc="outside upper left", ncols=2)
    effect.barh(places, table["effect_size"], color=np.where(table["effect_size"] < 0, DOWN, UP))
    effect.axvline(0, color="black", linewidth=0.6)
    if "class" not in table:
        effect.set_xlabel("Correlation with the outcome")
    elif table["class"].nunique() == 1:
        effect.set_xlabel(f"Cohen's d in {shortened(table['class'].iloc[0])}")
    else:
        effect.set_xlabel("Cohen's d in its class")
        effect.secondary_yaxis("right").set_yticks(places, map(shortened, table["class"]))
    return figure


def _roc(axes: Axes, scores: NDArray, is_case: NDArray, colour: str) -> None:
    if is_case.any() and not is_case.all():
        cuts = np.append(
            np.inf, np.unique(np.quantile(scores, np.linspace(0, 1, 500), method="nearest"))[::-1]
        )
        rates = (
            1 - np.sort(scores[own]).searchsorted(cuts) / own.sum() for own in (~is_case, is_case)
        )
        axes.plot(*rates, color=colour, linewidth=1.1)


def _calibration(axes: Axes, predicted: NDArray, observed: NDArray, weights: NDArray) -> None:
    bins = np.array_split(np.argsort(predicted), int(np.clip(len(predicted) // 20, 2, 10)))
    means = (
        [np.average(each[own], weights=weights[own]) for own in bins]
        for each in (predicted, observed)
    )
    axes.plot(*means, "o-", color=PALETTE[0], markersize=4, linewidth=1)
    axes.set_title("Calibration")


def _confusion(
    axes: Axes, decisions: NDArray, truth: NDArray, classes: Sequence[Any], colours: list[str]
) -> None:
    n = len(classes)
    counts = np.bincount(truth * n + decisions, minlength=n * n).reshape(n, n)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(counts * (n <= COUNTED_CLASSES)), strict=True):
        colour = "white" if shares[row, column] > 0.6 else "black"
        text = f"{counts[row, column]:,}"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=8 if n < 6 else 6)
    names = [shortened(name, 20) for name in classes] if n <= NAMED_CLASSES else []
    axes.set_xticks(range(len(names)), names, rotation=90 * (n > 2), size=7)
    axes.set_yticks(range(len(names)), names, size=7)
    if n > 2:
        # The names' colours are the key to the ROC curves.
        for name, colour in zip(axes.get_yticklabels(), colours, strict=False):
            name.set_bbox({"facecolor": colour, "alpha": 0.35, "linewidth": 0, "pad": 1})
    axes.set(title="Confusion", xlabel="Predicted", ylabel="Label")
