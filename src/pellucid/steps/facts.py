"""Facts: the JSON in which a step reports to `summary.json`, the report and the terminal."""

import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml


def write_facts(path: Path, **facts: Any) -> None:
    """Write a step's facts."""
    text = json.dumps(facts, indent=2, ensure_ascii=False, default=_plain)
    path.write_text(text + "\n", encoding="utf-8")


def write_settings(path: Path, settings: dict[str, Any]) -> None:
    """Write settings as a file that the command takes."""
    path.write_text(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), encoding="utf-8")


def leave_empty(*paths: Path) -> None:
    """Stand in for results that this data cannot give. An empty file is not published."""
    for path in paths:
        path.write_bytes(b"")


def read_facts(paths: Iterable[Path]) -> dict[str, Any]:
    """Merge several steps' facts. Lists of one name are joined, and so are mappings."""
    merged: dict[str, Any] = {}
    for path in paths:
        for name, value in json.loads(path.read_text(encoding="utf-8")).items():
            if name in merged and isinstance(value, list | dict):
                value = merged[name] + value if isinstance(value, list) else merged[name] | value
            merged[name] = value
    return merged


def versions(*libraries: str) -> dict[str, str]:
    """Return the versions in this step's own environment."""
    return {library: version(library) for library in libraries}


def _plain(value: Any) -> Any:
    """Return an array as a list, and a frame as records with null for what is missing."""
    is_frame = hasattr(value, "columns")
    return (
        json.loads(value.to_json(orient="records", double_precision=15))
        if is_frame
        else value.tolist()
    )
