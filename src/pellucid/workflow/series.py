"""A series: one settings file that stands for many runs, through `datasets` and `grid`."""

import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from operator import getitem
from pathlib import Path
from typing import Any

from pellucid.errors import InputError, listing
from pellucid.layout import SERIES_FOLDER
from pellucid.workflow.settings import (
    SERIES,
    check_settings_size,
    defaults,
    merged,
    plain,
    resolve,
    with_absolute_paths,
)

MAX_RUNS = 200
MAX_TAG, MAX_NAME = 40, 250
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}")
# These are the same for all of a data set's runs, or for all runs.
NOT_VARIED = ("input", "samples", "checksums", *SERIES)


@dataclass(frozen=True)
class Member:
    """One run of a series. `varied` holds its values of the grid's settings, by dotted name."""

    name: str
    dataset: str
    varied: dict[str, Any]
    given: dict[str, Any]

    @property
    def folder(self) -> str:
        return f"{SERIES_FOLDER}/{self.name}"

    def described(self) -> dict[str, Any]:
        """Return the run's first columns in the comparison, with values as they were understood."""
        values = {name: reduce(getitem, name.split(".", 1), self.config) for name in self.varied}
        return {"run": self.name, **({"dataset": self.dataset} if self.dataset else {}), **values}

    @cached_property
    def config(self) -> dict[str, Any]:
        """The run's complete, valid settings."""
        try:
            return resolve(self.given)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error


def is_series(given: Mapping[str, Any]) -> bool:
    """Tell whether settings stand for several runs."""
    return any(given.get(name) for name in SERIES)


def resolve_any(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return complete, valid settings, of one run or of a series."""
    if not is_series(given):
        return resolve(given)
    settings = normalised(given)
    check_settings_size(settings)
    shared_settings(settings)
    configs = [member.config for member in members_of(settings)]
    return settings | {"checksums": configs[0]["checksums"]}


def normalised(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a series with every default, absolute paths, and a grid of dotted names."""
    given = with_absolute_paths(plain(given), Path.cwd())
    datasets, grid = (given.get(name) or {} for name in SERIES)
    if not isinstance(datasets, dict) or not all(isinstance(d, dict) for d in datasets.values()):
        raise InputError("the setting datasets must be a section of `name: {input: ...}` entries")
    if not isinstance(grid, dict):
        raise InputError("the setting grid must be a section of `setting: [value, ...]` lines")
    for name, own in datasets.items():
        if not NAME.fullmatch(name):
            raise InputError(
                f"the data set {name!r} names a folder; use up to 60 letters, digits, _, . and -"
            )
        if misplaced := own.keys() & {*SERIES, "checksums"}:
            raise InputError(
                f"{listing(misplaced)} belongs at the top, not in the data set {name!r}"
            )
    return merged(defaults(), given) | {"datasets": datasets, "grid": dict(_axes(grid))}


def shared_settings(series: Mapping[str, Any]) -> dict[str, Any]:
    """Return valid settings for the jobs that belong to no one run."""
    return resolve({"input": ".", "resources": series["resources"]})


def members_of(settings: Mapping[str, Any]) -> list[Member]:
    """Return the runs of a normalised series: each data set at each point of the grid."""
    datasets, grid = settings["datasets"] or {"": {}}, settings["grid"]
    if (n_runs := len(datasets) * math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"the settings ask for {n_runs:,} runs; the limit is {MAX_RUNS}")
    members: dict[str, Member] = {}
    for dataset, *values in product(datasets, *grid.values()):
        varied = dict(zip(grid, values, strict=True))
        given = _with_values(merged(_shared(settings), datasets[dataset]), varied)
        tags = [dataset, *(_tag(*each) for each in varied.items())]
        name = "_".join(filter(None, tags))[:MAX_NAME]
        if not given["input"]:
            raise InputError(f"the run {name!r} has no input; name a file")
        if name.casefold() in members:
            raise InputError(f"two runs would be named {name!r}; remove or rename a repeated entry")
        members[name.casefold()] = Member(name, dataset, varied, given)
    return list(members.values())


def overridden(given: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the command's options, by dotted name, over settings and over any series in them."""
    given = normalised(given) if is_series(given) else dict(given)
    if given.get("datasets") and "input" in options:
        raise InputError("the settings name their data sets, so give no other data")
    if options.keys() & {"input", "samples"}:
        # The checksums are those of the file's own data.
        given["checksums"] = {}
    if is_series(given):
        given["datasets"] = {n: _with_values(own, options) for n, own in given["datasets"].items()}
        given["grid"] = {n: values for n, values in given["grid"].items() if n not in options}
    return _with_values(given, options)


def _with_values(given: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    for setting, value in values.items():
        section, _, key = setting.partition(".")
        given = merged(given, {section: {key: value}}) if key else given | {section: value}
    return given


def _shared(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in SERIES}


def _axes(grid: Mapping[str, Any], section: str = "") -> Iterator[tuple[str, list[Any]]]:
    for name, values in grid.items():
        if name.partition(".")[0] in NOT_VARIED:
            raise InputError(f"the grid cannot vary {name}; list the files under datasets")
        if isinstance(values, dict) and not section:
            yield from _axes(values, f"{name}.")
        elif values == []:
            raise InputError(f"the grid lists no values for {section}{name}")
        elif not isinstance(values, list):
            yield section + name, [values]
        elif len(set(map(str, values))) < len(values):
            raise InputError(f"the grid lists a value of {section}{name} twice")
        else:
            yield section + name, values


def _tag(setting: str, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    words = [setting.rpartition(".")[2], *(re.findall(r"[\w.-]+", text) or ["none"])]
    tag = re.sub(r"[^\w.-]", "", whole := "-".join(words), flags=re.ASCII)[:MAX_TAG]
    # What was cut off may be all that tells two values apart.
    return tag if tag == whole else f"{tag}-{zlib.crc32(text.encode()):08x}"
