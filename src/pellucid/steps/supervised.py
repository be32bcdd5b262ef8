"""Train a second map, which sees the label."""

from pathlib import Path
from typing import Any

import numpy as np

from pellucid.common.labels import read_label
from pellucid.errors import InputError
from pellucid.evnet.estimator import EVNet
from pellucid.figures.maps import map_figure
from pellucid.figures.style import house_style, save
from pellucid.preparation.fitted import Preparation
from pellucid.steps.facts import leave_empty, write_facts
from pellucid.steps.files import read_slot, read_values, write_part
from pellucid.study.holdout import hold_out


def run(
    *,
    data: Path,
    preparation: Path,
    design: Path,
    roles: Path,
    after: Path,
    part: Path,
    models: list[Path],
    figures: list[Path],
    facts: Path,
    title: str,
    evnet: dict[str, Any],
) -> None:
    """Fit the preparation and the map without one fold, place every row, and draw that fold.

    `after` is not read. It only orders the steps.
    """
    known, folds = read_slot(roles, "obs"), read_slot(design, "obs")["pellucid_fold"]
    label = known["label"].rename(title)
    refitted = Preparation.load(preparation)
    try:
        x, held_out = hold_out(read_values(data), folds, known, refitted)
        training = ~held_out
        if len(read_label(label[training], training.sum()).classes) < 2:
            raise InputError("the training rows have fewer than two classes of three rows")
        model = EVNet(**evnet).fit(x[training], label[training])
    except InputError as error:
        leave_empty(*models, *figures)
        write_part(part, obs=known[[]])
        write_facts(facts, warnings=[f"There is no supervised map: {error}."])
        return
    coordinates = model.transform(x)
    model.feature_names_in_ = np.asarray(refitted.names_out_, dtype=object)
    refitted.save(models[0])
    model.save(models[1])
    write_part(
        part,
        obs=known[[]].assign(evnet_supervised_held_out=held_out),
        obsm={"X_evnet_supervised": coordinates},
    )
    with house_style():
        heading = "Supervised map: held-out rows only"
        save(map_figure(coordinates[held_out], label[held_out], heading), figures)
    note = (
        f"Trained the supervised map on {training.sum():,} rows, {model.n_labelled_:,} of them "
        f"with their label, and placed the {held_out.sum():,} of the first fold unseen."
    )
    write_facts(facts, notes=[note])
