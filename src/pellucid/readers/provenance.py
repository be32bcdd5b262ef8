"""Checksums of a run's inputs, by which its settings notice that an input has changed."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from pellucid.errors import InputError
from pellucid.readers.sniff import files_of

# A file's name, not its path, so that the data may move. Several inputs may share a name.
Checksums = Mapping[str, list[str]]


@cache
def content_digest(*paths: str) -> str:
    """Return the SHA-256 of the contents of the inputs' files, one after another."""
    digest = hashlib.sha256()
    for file in (file for path in paths for file in files_of(Path(path))):
        with file.open("rb") as content:
            hashlib.file_digest(content, lambda: digest)
    return digest.hexdigest()


def checksums_of(paths: Iterable[str]) -> Checksums:
    """Return the setting `checksums` for these inputs."""
    return joined({Path(path).name: [content_digest(path)]} for path in paths)


def joined(several: Iterable[Checksums]) -> Checksums:
    """Return all the checksums as one setting."""
    found: dict[str, list[str]] = {}
    for name, digests in (entry for each in several for entry in each.items()):
        found[name] = sorted({*found.get(name, []), *digests})
    return found


def check_unchanged(paths: Iterable[str], recorded: Checksums) -> None:
    """Refuse an input that has a recorded name, and other contents."""
    for path in filter(os.path.exists, paths):
        if (name := Path(path).name) in recorded and content_digest(path) not in recorded[name]:
            raise InputError(
                f"{path} has changed since these settings were recorded, so they would not "
                "reproduce their run; restore it, or remove its entry under `checksums`"
            )
