"""Lay a user's settings over the defaults, and refuse wrong ones by name."""

import json
import math
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import yaml
from jsonschema import Draft202012Validator, ValidationError

from pellucid.errors import InputError, suggestion
from pellucid.layout import PIPELINE, roles

# Settings reach a step as one argument, which Linux limits to 128 kB.
MAX_SETTINGS_BYTES = 60_000
MAX_NESTING = 6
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
            content = file.read(MAX_SETTINGS_BYTES + 1)
        _check_size(len(content))
        config = yaml.load(content, _TextLoader) or {}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(config, dict):
        raise InputError(f"{path} must hold settings as `name: value` lines")
    return _with_absolute_paths(_plain(config, [MAX_SETTINGS_BYTES]), path.parent)


def demo_settings() -> dict[str, Any]:
    """Return the settings of the demo, whose 700 blood cells ship with scanpy."""
    spec = find_spec("scanpy")
    # It is an h5ad file in some versions, and a zarr store in others.
    found = Path(spec.origin).parent.glob("datasets/*pbmc68k*") if spec and spec.origin else []
    for data in found:
        return {"input": str(data), "label": "bulk_labels"}
    raise InputError("the demo's data comes with scanpy, but is not there; reinstall scanpy")


def resolve(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return complete, valid settings. Without an input they are those of the demo."""
    defaults = yaml.safe_load((PIPELINE / "config/config.yaml").read_bytes())
    schema = yaml.safe_load((PIPELINE / "workflow/schemas/config.schema.yaml").read_bytes())
    if given.get("input") is None:
        given = {**demo_settings(), **{name: v for name, v in given.items() if v is not None}}
    config = _typed(_merged(defaults, _plain(given, [MAX_SETTINGS_BYTES])), schema)
    for error in Draft202012Validator(schema).iter_errors(config):
        raise InputError(_explained(error, schema))
    _check_size(len(json.dumps(config)))
    if (most := config["tsne"]["max_iter"]) != "auto" and config["tsne"]["step_iter"] >= most:
        raise InputError(
            "the setting tsne.step_iter must be below tsne.max_iter, which includes it"
        )
    if config["label"] is None and (given_alone := _needing_a_label(config)):
        raise InputError(f"{given_alone} is for the panel, which needs --label")
    return _with_absolute_paths(config, Path.cwd())


def intake_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `take_in`."""
    named = roles(config)
    described = [name for name in (config["cell_type"], *config["covariates"]) if name]
    # An h5ad file keeps its label apart from its features, so a new label need not redo the map.
    if all(path.endswith(".h5ad") for path in config["input"]) and not config["keep"]:
        named.pop("label", None)
        described = []
    names = ("input", "samples", "subset", "exclude", "drop", "keep", "read", "table", "quality")
    return {"roles": named, "described": described, **{name: config[name] for name in names}}


def design_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `examine`."""
    named = roles(config)
    independent = config["donor"] is not None and "donor" not in named
    return {
        "roles": named,
        "independent": independent,
        "seed": config["seed"],
        "design": config["design"],
        "explain": {name: config["explain"][name] for name in ("groups", "transitions", "rows")},
    }


def cohort_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Cohort.read`."""
    return {
        "names": roles(config),
        "independent": design_settings(config)["independent"],
        "n_folds": config["design"]["n_folds"],
        **{name: config[name] for name in ("cell_type", "covariates", "positive", "seed")},
        **{name: config["panel"][name] for name in ("include", "exclude")},
        "size": validation_settings(config)["size"],
    }


def validation_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `run_share`."""
    own = {name: config["panel"][name] for name in ("size", "permutations")}
    own = {name: None if value == "auto" else value for name, value in own.items()}
    return own | {"n_folds": config["design"]["n_folds"]}


def map_settings(config: Mapping[str, Any], section: str) -> dict[str, Any]:
    """Return the arguments of the estimator that a section of the settings is named for."""
    own = {
        name: None if value == "auto" and name != "extension" else value
        for name, value in config[section].items()
    }
    shared = {"random_state": config["seed"], "device": config["device"]}
    return own | shared | ({"n_pcs": config["prepare"]["n_pcs"]} if section != "rfphate" else {})


def tsne_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return whether t-SNE runs on any input, and the arguments of `SteppedTSNE`."""
    own = map_settings(config, "tsne")
    return {"always": own.pop("run") == "always", "tsne": own}


def _needing_a_label(config: Mapping[str, Any]) -> str:
    """Return the first option that was given for the panel, or ""."""
    options = {
        "--cell-type": config["cell_type"],
        "--covariates": config["covariates"],
        "--positive": config["positive"],
        "--panel-size": validation_settings(config)["size"],
        "--panel-include": config["panel"]["include"],
        "--panel-exclude": config["panel"]["exclude"],
    }
    return next((option for option, value in options.items() if value), "")


def _merged(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(defaults)
    for name, value in given.items():
        if isinstance(defaults.get(name), dict) and isinstance(value, dict | None):
            value = _merged(defaults[name], value or {})
        merged[name] = value
    return merged


def _plain(value: Any, budget: list[int], depth: int = 0) -> Any:
    """Return what YAML made in JSON's types. `budget` bounds what aliases may expand to."""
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
        hint = suggestion(wrong, siblings if path else siblings + names)
        return f"unknown setting {wrong!r}; {hint}"
    if error.validator == "enum" and isinstance(error.instance, str):
        hint = suggestion(error.instance, expected["enum"])
    elif isinstance(error.instance, bool) and "string" in expected.get("type", ""):
        hint = "YAML reads yes, no, on and off as true or false, so put the word in quotes"
    else:
        hint = f"it must be {expected.get('description', 'a section of `name: value` lines')}"
    return f"the setting {'.'.join(path)} is {error.instance!r}; {hint}"


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_SETTINGS_BYTES:
        raise InputError(f"the settings are past the limit of {MAX_SETTINGS_BYTES // 1000} kB")


def _with_absolute_paths(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return [absolute(item) for item in value]
        return (
            str((folder / Path(value).expanduser()).absolute()) if isinstance(value, str) else value
        )

    return config | {
        name: absolute(config[name]) for name in ("input", "samples") if name in config
    }
