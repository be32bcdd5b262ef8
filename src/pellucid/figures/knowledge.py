"""PDD's knowledge base: the units, their patterns, and the rows that hold them."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pellucid.common.matrix import sample_rows
from pellucid.figures.colours import colours_by_class
from pellucid.figures.style import GREY, shortened

MAX_DRAWN_ROWS = 1500
MAX_CLASSES = 12
STATUS_COLOURS = {
    "Cor": "#dfe8d8",
    "Inc": "#ee7733",
    "Und": "#ccbb44",
    "OL": "#555555",
    "Cra": "#cc3311",
}
ROW_INCHES, STRIP_INCHES, COLUMN_INCHES = 0.3, 0.13, 0.3
TEXT_INCHES, ENTITY_INCHES, LEFT_INCHES, GAP_INCHES, FOOT_INCHES, HEAD_INCHES = (
    3.7,
    3.4,
    0.7,
    0.15,
    1.3,
    0.3,
)
TEXT_WIDTH = 70


def knowledge_figure(
    patterns: pd.DataFrame, holdings: pd.DataFrame, obs: pd.DataFrame, label: pd.Series | None
) -> Figure:
    """Draw the three spaces, a unit a line. Rows are grouped by `label`, or else by cluster."""
    every = obs["pdd_cluster"] if label is None else label
    groups, by_class = _largest(every), colours_by_class(every)
    counts = holdings[list(patterns["dsu"])].to_numpy()
    widths = COLUMN_INCHES * max(4, len(groups.cat.categories)), TEXT_INCHES, ENTITY_INCHES
    lefts = LEFT_INCHES + np.cumsum([0, *widths]) + GAP_INCHES * np.arange(4)
    height = ROW_INCHES * len(patterns)
    figure = Figure((lefts[-1], height + FOOT_INCHES + HEAD_INCHES))

    def place(column: int, bottom: float, inches: float) -> Axes:
        box = np.array([lefts[column], bottom, widths[column], inches])
        axes = figure.add_axes(tuple(box / np.tile(figure.get_size_inches(), 2)))
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)
        return axes

    knowledge, texts, entities = (place(column, FOOT_INCHES, height) for column in range(3))
    _knowledge_space(knowledge, list(patterns["dsu"]), counts, groups)
    texts.set(title="Pattern space: each unit's union pattern", ylim=(len(patterns) - 0.5, -0.5))
    for at, union in enumerate(patterns["union"]):
        lines = textwrap.wrap(
            union.replace(" and ", ", "), TEXT_WIDTH, max_lines=2, placeholder=" …"
        )
        texts.text(0, at, "\n".join(lines), va="center", size=6.5)
        texts.axhline(at + 0.5, color="#e6eaef", linewidth=0.5)
    rows = sample_rows(len(obs), MAX_DRAWN_ROWS, np.random.default_rng(0))
    keys = (
        counts[rows].sum(axis=1),
        *(each.cat.codes.to_numpy()[rows] for each in (obs["pdd_cluster"], groups)),
    )
    rows = rows[np.lexsort(keys)]
    shares = (counts[rows] / counts.max(axis=0).clip(1)).T
    entities.imshow(shares**0.5, "Greys", aspect="auto", vmin=0, vmax=1, interpolation="nearest")
    entities.set(title="Entity space: the patterns that each row holds", xticks=[], yticks=[])
    strips = {
        "Cluster" if label is None else "Class": (
            groups,
            {name: by_class[name] for name in groups.cat.categories},
        )
    }
    if "pdd_status" in obs:
        strips["Status"] = obs["pdd_status"], STATUS_COLOURS
    for at, (title, (column, colours)) in enumerate(strips.items(), start=1):
        axes = place(2, FOOT_INCHES - at * (STRIP_INCHES + 0.03), STRIP_INCHES)
        table = to_rgba_array([*(colours[name] for name in column.cat.categories), GREY])
        axes.imshow(
            table[column.cat.codes.to_numpy()[rows]][None], aspect="auto", interpolation="nearest"
        )
        axes.set_ylabel(title, rotation=0, ha="right", va="center", size=7)
        _key(figure, title, colours, lefts[at])
    return figure


def _knowledge_space(axes: Axes, codes: list[str], counts: np.ndarray, groups: pd.Series) -> None:
    means = pd.DataFrame(counts).groupby(groups.array, observed=False).mean().T.to_numpy()
    shares = means / means.max(axis=1, keepdims=True).clip(1e-9)
    axes.imshow(shares, "Blues", aspect="auto", vmin=0, vmax=1)
    for (row, column), mean in np.ndenumerate(means):
        if mean >= 0.05:
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{mean:.1f}", ha="center", va="center", size=5.5, color=colour)
    names = [shortened(name, 22) for name in groups.cat.categories]
    axes.set_xticks(range(len(names)), names, rotation=90, size=6.5)
    axes.set_yticks(range(len(codes)), codes, size=7)
    axes.tick_params(length=0)
    axes.set_title("Knowledge space")


def _key(figure: Figure, title: str, colours: dict[str, str], left: float) -> None:
    figure.legend(
        [Patch(color=colour) for colour in colours.values()],
        [shortened(name, 20) for name in colours],
        loc="upper left",
        bbox_to_anchor=tuple(np.array([left, FOOT_INCHES - 0.35]) / figure.get_size_inches()),
        ncols=3,
        fontsize=6,
        title=title,
        title_fontsize=7,
        alignment="left",
        handlelength=1,
        columnspacing=1,
    )


def _largest(groups: pd.Series) -> pd.Series:
    sizes = groups.value_counts(sort=False).loc[lambda counts: counts > 0]
    return groups.cat.set_categories(
        sizes.index[sizes.index.isin(sizes.nlargest(MAX_CLASSES).index)].tolist()
    )
