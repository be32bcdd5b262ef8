"""What ties a Snakemake rule to its step: the command, and the settings."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pellucid.layout import PACKAGE
from pellucid.readers.sniff import files_of

IMPORT = re.compile(r"^\s*from pellucid\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
# Snakemake takes braces in a path for wildcards, and cluster executors pass paths to a shell.
PLAIN_PATH = re.compile(r"[\w./+-]+")


def settings(name: str, /, **values: Any) -> Callable[[Any], str]:
    """Return a rule's `settings` param. The rule reruns when a value or its step's code changes."""
    text = json.dumps({"code": _digest(f"steps.{name}"), "settings": values})
    return lambda wildcards: text


def step_command(python: str, name: str) -> Callable[..., list[str]]:
    """Return a rule's `step` param: the command that runs the step on the rule's named files."""

    def command(wildcards: Any, input: Any, output: Any) -> list[str]:
        files = [{key: _paths(value) for key, value in each.items()} for each in (input, output)]
        return [python, "-P", str(PACKAGE / "_launch.py"), name, json.dumps(files)]

    return command


def stamps(paths: Iterable[str]) -> str:
    """Return a digest of the sizes and times of files, which changes when they do."""
    seen = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in _existing(paths)]
    return hashlib.sha256(json.dumps(seen).encode()).hexdigest()


def size_mb(paths: Iterable[str]) -> float:
    """Return the size of the user's files."""
    return sum(file.stat().st_size for file in _existing(paths)) / 2**20


def declarable(paths: Iterable[str]) -> list[str]:
    """Return the paths that are safe to name as a rule's input. `stamps` watches all of them."""
    return [path for path in paths if PLAIN_PATH.fullmatch(path) and not Path(path).is_dir()]


def _existing(paths: Iterable[str]) -> list[Path]:
    return [file for path in paths for file in files_of(Path(path)) if file.exists()]


def _paths(value: Any) -> str | list[str]:
    return [str(path) for path in value] if isinstance(value, list) else str(value)


def _digest(module: str) -> str:
    """Hash a module, the modules of ours that it imports, and the files of any page among them."""
    pending, files = [_file(module)], set()
    while pending:
        if (path := pending.pop()) not in files and path.is_file():
            files.add(path)
            pending += _references(path)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


@cache
def _references(path: Path) -> list[Path]:
    found = (
        [*path.parent.glob("*.html"), *path.parent.glob("static/*")] if path.stem == "page" else []
    )
    for module, names in IMPORT.findall(path.read_text(encoding="utf-8")):
        found += [_file(module), *(_file(f"{module}.{name}") for name in re.findall(r"\w+", names))]
    return found


def _file(module: str) -> Path:
    return PACKAGE / f"{module.replace('.', '/')}.py"
