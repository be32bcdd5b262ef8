"""Know which files in an output folder are ours, and replace no others.

The manifest lists, for each published file, the contents that we gave it. A file that is not
listed, or has changed since, belongs to the user.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pellucid.errors import InputError, listing
from pellucid.layout import MANIFEST
from pellucid.storage.atomic import replacing

Records = dict[str, list[dict[str, Any]]]


def claim(folder: Path, scratch: Iterable[str]) -> None:
    """Mark a folder as an output folder, unless another's files match the `scratch` patterns."""
    if not (folder / MANIFEST).exists():
        _refuse(
            folder,
            [str(path.relative_to(folder)) for name in scratch for path in folder.glob(name)],
        )
        _write(folder, {})


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Refuse to go on if publishing these names would overwrite something of the user's."""
    records = _read(folder)
    names = list(names)
    parents = {str(Path(name).parent) for name in names}
    blocking = [
        name for name in parents if os.path.lexists(folder / name) and not (folder / name).is_dir()
    ]
    foreign = [n for n in names if os.path.lexists(folder / n) and not _is_ours(folder, n, records)]
    _refuse(folder, [*blocking, *foreign])


def adopt(folder: Path, name: str) -> None:
    """Accept the user's edits to a file of ours, so that it may be replaced."""
    if name in (records := _read(folder)):
        _write(folder, records | {name: [_fingerprint(folder / name)]})


def publish(folder: Path, files: Mapping[str, Path]) -> None:
    """Put copies of the files in place under their names, and remove our outdated ones."""
    check_replaceable(folder, files)
    old, new = _read(folder), {}
    with ExitStack() as renames:
        for name, source in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            draft = renames.enter_context(replacing(folder / name))
            shutil.copyfile(source, draft)
            new[name] = [_fingerprint(draft)]
        # Until every rename is done, either version of a file is ours.
        _write(folder, old | {name: old.get(name, []) + new[name] for name in new})
    for name in old.keys() - new.keys():
        if _is_ours(folder, name, old):
            (folder / name).unlink()
    _write(folder, new)


def checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_ours(folder: Path, name: str, records: Records) -> bool:
    path = folder / name
    if (
        path.is_symlink()
        or not path.is_file()
        or Path(name).is_absolute()
        or ".." in Path(name).parts
    ):
        return False
    status = path.stat()
    alike = [record for record in records.get(name, []) if record["size"] == status.st_size]
    if any(record["mtime_ns"] == status.st_mtime_ns for record in alike):
        return True
    # Copying a folder changes its times, but not whose files they are.
    return bool(alike) and _fingerprint(path)["sha256"] in [record["sha256"] for record in alike]


def _fingerprint(path: Path) -> dict[str, Any]:
    status = path.stat()
    return {"size": status.st_size, "mtime_ns": status.st_mtime_ns, "sha256": checksum(path)}


def _refuse(folder: Path, names: list[str]) -> None:
    if names:
        raise InputError(
            f"{folder.resolve()} holds {listing(names)}, which Pellucid did not write or which "
            "changed since, and would overwrite; move or rename that, or choose another folder"
        )


def _read(folder: Path) -> Records:
    path = folder / MANIFEST
    try:
        return json.loads(path.read_bytes())["files"] if path.exists() else {}
    except (ValueError, KeyError) as error:
        raise InputError(f"{path} is damaged; choose another output folder") from error


def _write(folder: Path, records: Records) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps({"files": records}, indent=1))
