"""`pellucid apply`: guard the output folder, and let a frozen model place and score a new file."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pellucid.command.display import show_applied
from pellucid.command.folder import check_inputs, claimed
from pellucid.errors import InputError
from pellucid.layout import WORK
from pellucid.placing.folder import ModelFolder
from pellucid.steps.apply import run
from pellucid.storage import ownership

RESULTS = ("result.h5ad", "summary.json", "report.html", "tables/predictions.tsv")


def apply(model: Path, out: Path, **options: Any) -> None:
    """Write the results into `out`. The options are those of `Application.of`."""
    folder, out = ModelFolder.open(model), out.absolute()
    if (out / "model").exists() or out.resolve().is_relative_to(
        folder.files["evnet"].resolve().parent
    ):
        raise InputError(f"{out} holds a run, whose results would be lost; choose another folder")
    check_inputs([*options["input"], *filter(None, [options.get("samples")])], out, RESULTS)
    with claimed(out), TemporaryDirectory(dir=out / WORK) as name:
        ownership.check_replaceable(out, RESULTS)
        run(folder, built := Path(name), **options)
        files = (path for path in built.rglob("*") if path.is_file())
        ownership.publish(out, {path.relative_to(built).as_posix(): path for path in files})
    show_applied(json.loads((out / "summary.json").read_bytes()), out)
