"""`pellucid run` and `pellucid demo`: guard the output folders, then let Snakemake do the work."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pellucid.command import freshness, slurm
from pellucid.command.display import show_outcome, show_series
from pellucid.command.engine import SETTINGS, Engine
from pellucid.command.folder import after_earlier_steps, check_inputs, claimed
from pellucid.errors import InputError
from pellucid.layout import RECEIPT, SERIES_RESULTS, result_files, source_paths
from pellucid.readers.provenance import check_unchanged
from pellucid.storage import ownership
from pellucid.workflow.series import is_series, members_of


def run(
    settings: dict[str, Any],
    out: Path,
    *,
    cores: int | None,
    profile: str | None,
    source: Path | None,
    passed: list[str],
) -> None:
    """Run the pipeline. `source` is the settings file, and `passed` holds options for Snakemake."""
    out = out.absolute()
    configs = _configs(settings, out)
    results = {out: [*SERIES_RESULTS]} | {at: result_files(each) for at, each in configs.items()}
    sources = list(dict.fromkeys(path for each in configs.values() for path in source_paths(each)))
    if profile:
        slurm.check_paths(out, (each["device"] for each in configs.values()))
    options = [*_options(cores, profile), *["--keep-going"] * is_series(settings), *passed]
    for folder, names in results.items():
        check_inputs(sources, folder, names)
    check_unchanged(sources, settings["checksums"])
    settings = settings | {"checksums": {}}
    with ExitStack() as held:
        lock, *_ = [_take(held, folder, names, source) for folder, names in results.items()]
        freshness.forget_unrecorded_work(out, results)
        digest = None if profile or passed else freshness.fingerprint(settings, sources)
        engine = Engine(out, list(results), lock)
        if not (digest and freshness.is_finished(out, results, digest)):
            freshness.note_finished(out, results, None)
            (out / SETTINGS).write_text(json.dumps(settings))
            engine.run(options, has_profile=bool(profile), is_plain=bool(digest))
            freshness.note_finished(out, results, digest)
        is_new = (out / RECEIPT).exists() and (out / RECEIPT).stat().st_mtime >= engine.started
        # After a dry run or the like, any results in the folder are not those of these settings.
        if is_new or (not passed and (out / RECEIPT).exists()):
            show = show_series if is_series(settings) else show_outcome
            show(json.loads((out / "summary.json").read_bytes()), out, is_new=is_new)


def _configs(settings: dict[str, Any], out: Path) -> dict[Path, dict[str, Any]]:
    if not is_series(settings):
        return {out: settings}
    return {out / member.folder: member.config for member in members_of(settings)}


def _options(cores: int | None, profile: str | None) -> list[str]:
    if cores is not None and cores < 1:
        raise InputError(f"--cores is {cores}; use 1 or more")
    if profile == slurm.NAME:
        return slurm.options(cores)
    if profile is None:
        return ["--cores", str(cores or "all")]
    folder = str(Path(profile).absolute()) if Path(profile).exists() else profile
    return ["--profile", folder, *(["--cores", str(cores)] if cores else [])]


def _take(held: ExitStack, folder: Path, results: list[str], source: Path | None) -> int:
    """Make a folder ready for its results, and return the lock that its steps hold."""
    held.enter_context(claimed(folder))
    slurm.cancel_leftovers(folder)
    lock = held.enter_context(after_earlier_steps(folder))
    if source is not None and source.resolve() == (folder / "config.yaml").resolve():
        ownership.adopt(folder, "config.yaml")
    ownership.check_replaceable(folder, results)
    freshness.forget_broken_receipt(folder)
    return lock
