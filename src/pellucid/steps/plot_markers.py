"""Draw the explanations."""

from pathlib import Path

from pellucid.figures.markers import gate_figure, ranking_figure, routes_figure
from pellucid.figures.style import house_style, save
from pellucid.steps.facts import leave_empty, read_facts


def run(*, pictures: Path, figures: list[Path]) -> None:
    """Write each figure that is named."""
    found = read_facts([pictures])
    with house_style():
        for name in dict.fromkeys(path.stem for path in figures):
            paths = [path for path in figures if path.stem == name]
            if name in found["rankings"]:
                save(ranking_figure(**found["rankings"][name]), paths)
            elif name in found["routes"]:
                save(routes_figure(found["routes"][name]), paths)
            elif name == "evnet_gate":
                save(gate_figure(found["gate"]), paths)
            else:
                leave_empty(*paths)
