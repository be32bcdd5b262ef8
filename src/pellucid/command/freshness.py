"""Know when an output folder's work can be trusted, and when there is nothing to do."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pellucid.layout import PACKAGE, PIPELINE, RECEIPT, WORK
from pellucid.storage.atomic import replacing
from pellucid.workflow.wiring import stamps

LEDGER = Path(".snakemake") / "pellucid-ledger"
FINISHED = WORK / "finished"


def forget_unrecorded_work(out: Path, folders: Iterable[Path]) -> None:
    """Remove intermediate files that the records of the Snakemake in `out` do not describe.

    Without its records, as in a copy that left out hidden files, Snakemake would take half-written
    files for whole ones, and miss a change of settings.
    """
    if not (out / LEDGER).exists():
        (out / LEDGER).parent.mkdir(exist_ok=True)
        _write(out / LEDGER, secrets.token_hex(16))
    ledger = (out / LEDGER).read_text()
    for folder in folders:
        if _read(own := folder / WORK / LEDGER.name) != ledger:
            shutil.rmtree(folder / WORK)
            (folder / WORK).mkdir()
            _write(own, ledger)


def forget_broken_receipt(folder: Path) -> None:
    """Have the results published again, if one of them is gone."""
    if not all((folder / name).exists() for name in _read(folder / RECEIPT).split()):
        (folder / RECEIPT).unlink()


def fingerprint(settings: Mapping[str, Any], sources: Iterable[str]) -> str:
    """Return a digest of all that a run's results depend on."""
    code = [PACKAGE, *(PIPELINE / name for name in ("rules", "config", "workflow"))]
    files = sorted(path for folder in code for path in folder.rglob("*.*") if path.suffix != ".pyc")
    digest = hashlib.sha256(f"{json.dumps(settings)}{stamps(sources)}".encode())
    for path in filter(Path.is_file, [PIPELINE / "Snakefile", *files]):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def is_finished(out: Path, folders: Iterable[Path], digest: str) -> bool:
    """Tell whether the last thing to happen in these folders was a whole run with this digest."""
    return _read(out / FINISHED) == _state(folders, digest)


def note_finished(out: Path, folders: Iterable[Path], digest: str | None) -> None:
    """Record a whole run or, with no digest, that the folder is about to change."""
    _write(out / FINISHED, _state(folders, digest) if digest else "")


def _state(folders: Iterable[Path], digest: str) -> str:
    return digest + stamps(str(folder / RECEIPT) for folder in folders)


def _read(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text)
