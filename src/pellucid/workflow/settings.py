"""Lay a user's settings over the defaults, and refuse wrong ones by name."""

import json
import math
import re
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import yaml
from jsonschema import Draft202012Validator, ValidationError

from pellucid.errors import InputError, suggestion
from pellucid.layout import PIPELINE

# Settings reach a step as one argument, which Linux limits to 128 kB.
MAX_SETTINGS_BYTES = 60_000
# A file may hold checksums besides, which no step is given.
MAX_FILE_BYTES = 250_000
MAX_NESTING = 8
SERIES = ("datasets", "grid")
NUMBER = re.compile(r"-?\d{1,20}(\.\d*)?(e[-+]?\d\d?)?")


class _TextLoader(yaml.SafeLoader):
    """Leaves values as typed, for the schema to read. YAML would make 007 a 7, and `no` false."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        start: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read_config(path: Path) -> dict[str, Any]:
    """Read a settings file. Its paths are relative to its own folder."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        _check_size(len(content), MAX_FILE_BYTES)
        config = yaml.load(content, _TextLoader) or {}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(config, dict):
        raise InputError(f"{path} must hold settings as `name: value` lines")
    return with_absolute_paths(plain(config), path.parent)


def demo_settings() -> dict[str, Any]:
    """Return the settings of the demo, whose 700 blood cells ship with scanpy."""
    spec = find_spec("scanpy")
    # It is an h5ad file in some versions, and a zarr store in others.
    found = Path(spec.origin).parent.glob("datasets/*pbmc68k*") if spec and spec.origin else []
    for data in found:
        return {"input": str(data), "label": "bulk_labels"}
    raise InputError("the demo's data comes with scanpy, but is not there; reinstall scanpy")


def defaults() -> dict[str, Any]:
    """Return every setting's default."""
    return plain(_shipped("config/config.yaml"))


def resolve(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return complete, valid settings. Without an input they are those of the demo."""
    schema = _shipped("workflow/schemas/config.schema.yaml")
    # A series is taken apart before this, so these two can only be empty.
    given = {name: value for name, value in given.items() if value or name not in SERIES}
    if given.get("input") is None:
        given = {**demo_settings(), **{name: v for name, v in given.items() if v is not None}}
    config = _typed(merged(defaults(), plain(given)), schema)
    for error in Draft202012Validator(schema).iter_errors(config):
        raise InputError(_explained(error, schema))
    check_settings_size(config)
    if (most := config["tsne"]["max_iter"]) != "auto" and config["tsne"]["step_iter"] >= most:
        raise InputError(
            "the setting tsne.step_iter must be below tsne.max_iter, which includes it"
        )
    if config["label"] is None and (given_alone := _needing_a_label(config)):
        raise InputError(f"{given_alone} is for the panel, which needs --label")
    return with_absolute_paths(config, Path.cwd())


def _needing_a_label(config: Mapping[str, Any]) -> str:
    """Return the first option that was given for the panel, or ""."""
    options = {
        "--cell-type": config["cell_type"],
        "--covariates": config["covariates"],
        "--positive": config["positive"],
        "--panel-size": config["panel"]["size"] != "auto",
        "--panel-include": config["panel"]["include"],
        "--panel-exclude": config["panel"]["exclude"],
    }
    return next((option for option, value in options.items() if value), "")


def merged(base: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Lay settings over others, section by section."""
    found = dict(base)
    for name, value in given.items():
        if isinstance(base.get(name), dict) and isinstance(value, dict | None):
            value = merged(base[name], value or {})
        found[name] = value
    return found


def plain(value: Any) -> Any:
    """Return a copy of what YAML made, in JSON's types."""
    return _plain(value, [MAX_SETTINGS_BYTES])


def check_settings_size(config: Mapping[str, Any]) -> None:
    """Refuse settings that are too long to hand to a step."""
    _check_size(len(json.dumps({**config, "checksums": None})), MAX_SETTINGS_BYTES)


@cache
def _shipped(name: str) -> dict[str, Any]:
    return yaml.safe_load((PIPELINE / name).read_bytes())


def _plain(value: Any, budget: list[int], depth: int = 0) -> Any:
    """`budget` bounds what aliases may expand to."""
    budget[0] -= 1
    if depth > MAX_NESTING or budget[0] < 0:
        raise InputError("the settings nest or repeat past any real use; simplify them")
    if isinstance(value, Mapping):
        return {str(name): _plain(item, budget, depth + 1) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, budget, depth + 1) for item in value]
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number or value is None else str(value)


def _typed(value: Any, schema: Any) -> Any:
    """Read values as they were meant: one item as a list, text as a number, or the reverse."""
    if not isinstance(schema, dict):
        return value
    types = schema.get("type", [])
    types = [types] if isinstance(types, str) else types
    if isinstance(value, dict):
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        return {name: _typed(item, known.get(name, other)) for name, item in value.items()}
    if types == ["array"] or isinstance(value, list):
        return [
            _typed(item, schema.get("items"))
            for item in (value if isinstance(value, list) else [value])
        ]
    is_numeric = "integer" in types or "number" in types
    if is_numeric and isinstance(value, str) and NUMBER.fullmatch(value.strip()):
        value = float(value)
    if is_numeric and isinstance(value, float) and value.is_integer():
        return int(value)
    is_name = "string" in types and not is_numeric
    return str(value) if is_name and type(value) in (int, float) else value


def _explained(error: ValidationError, schema: Mapping[str, Any]) -> str:
    path = [str(part) for part in error.absolute_path if not isinstance(part, int)]
    expected: Any = error.schema
    if error.validator == "additionalProperties":
        given: Any = error.instance
        unknown = next(name for name in given if name not in expected["properties"])
        names = [
            f"{section}.{name}"
            for section, inner in schema["properties"].items()
            for name in inner.get("properties", [])
        ]
        wrong = ".".join([*path, unknown])
        if elsewhere := [
            name for name in (*schema["properties"], *names) if name.split(".")[-1] == unknown
        ]:
            return f"unknown setting {wrong!r}; did you mean {elsewhere[0]!r}?"
        siblings = [".".join([*path, name]) for name in expected["properties"]]
        hint = suggestion(wrong, siblings if path else [*siblings, *names, *SERIES])
        return f"unknown setting {wrong!r}; {hint}"
    if error.validator == "enum" and isinstance(error.instance, str):
        hint = suggestion(error.instance, expected["enum"])
    elif isinstance(error.instance, bool) and "string" in expected.get("type", ""):
        hint = "YAML reads yes, no, on and off as true or false, so put the word in quotes"
    else:
        hint = f"it must be {expected.get('description', 'a section of `name: value` lines')}"
    return f"the setting {'.'.join(path)} is {error.instance!r}; {hint}"


def _check_size(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise InputError(f"the settings are past the limit of {limit // 1000} kB")


def with_absolute_paths(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Take the paths in settings, and in their data sets, as relative to a folder."""

    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return [absolute(item) for item in value]
        return (
            str((folder / Path(value).expanduser()).absolute()) if isinstance(value, str) else value
        )

    if isinstance(datasets := config.get("datasets"), dict):
        config = config | {
            "datasets": {
                name: with_absolute_paths(own, folder) if isinstance(own, dict) else own
                for name, own in datasets.items()
            }
        }
    return config | {
        name: absolute(config[name]) for name in ("input", "samples") if name in config
    }
