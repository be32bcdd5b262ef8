"""Score the maps, and each row's place on them."""

from dataclasses import replace
from pathlib import Path

from pellucid.common.names import free_name
from pellucid.figures.sheets import trust_figure
from pellucid.figures.style import house_style, save
from pellucid.scoreboard.board import Map, Scoreboard, maps_in
from pellucid.steps.facts import write_facts
from pellucid.steps.files import read_slot, write_part, write_table


def run(
    *,
    data: Path,
    prepared: Path,
    design: Path,
    roles: Path,
    parts: list[Path],
    part: Path,
    table: Path,
    figures: list[Path],
    facts: Path,
    held_out_rfphate: list[Path],
) -> None:
    """Compare the run's maps, and those that came with the input, with the principal components."""
    maps: dict[str, Map] = {}
    for path in filter(_has_content, parts):
        maps |= {
            name: replace(each, saw_label=bool(each.saw_label))
            for name, each in _maps(path).items()
        }
    for path in filter(_has_content, held_out_rfphate):
        second = _maps(path)["rfphate"]
        maps["rfphate"] = replace(
            maps["rfphate"], held_out=second.held_out, stand_in=second.coordinates
        )
    for name, each in _maps(data).items():
        maps[free_name(name, maps)] = each
    known = read_slot(roles, "obs").assign(fold=read_slot(design, "obs")["pellucid_fold"].array)
    scores, trust = Scoreboard(read_slot(prepared, "obsm/X_pca"), known)(maps)
    write_table(table, scores)
    write_part(part, obs=trust)
    with house_style():
        save(trust_figure({name: maps[name].coordinates for name in scores["map"]}, trust), figures)
    write_facts(facts, map_quality=scores)


def _maps(path: Path) -> dict[str, Map]:
    return dict(maps_in(read_slot(path, "obsm"), read_slot(path, "obs")))


def _has_content(path: Path) -> bool:
    return path.stat().st_size > 0
