"""Read the input, and keep the rows and features that the analysis should see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pellucid.common.findings import Findings, counted
from pellucid.common.matrix import as_matrix, stored_values, to_dense
from pellucid.common.names import display_names, make_way, safe_key
from pellucid.errors import InputError, listing
from pellucid.preparation.kinds import KINDS, check_values, detect_kind
from pellucid.readers.dispatch import read as read_file
from pellucid.readers.source import CORRECTED, FLAG
from pellucid.readers.tidy import settled
from pellucid.study.columns import as_groups, find_column
from pellucid.study.quality import failures, is_measured
from pellucid.study.screening import FAILURE, SAMPLE, tally
from pellucid.study.selection import Choice, chosen_rows
from pellucid.study.variables import choose_variables

MIN_ROWS = 12
DEPENDABLE_ROWS = 30
LARGEST_VALUE = 1e30
MAX_SET_ASIDE = 500


@dataclass(frozen=True)
class Intake:
    """The rows and features that go on, in `data`, and what became of the others.

    `screened` has the annotations of every row that quality control looked at.
    """

    data: AnnData
    screened: pd.DataFrame
    dropped_rows: pd.Series
    dropped_features: pd.Series
    findings: Findings


def take_in(
    *,
    input: Sequence[str],
    samples: str | None,
    roles: Mapping[str, str],
    described: Sequence[str],
    subset: Choice,
    exclude: Choice,
    drop: Sequence[str],
    keep: Sequence[str],
    read: Mapping[str, Any],
    table: Mapping[str, Any],
    quality: Mapping[str, Any],
) -> Intake:
    """Apply the settings of the same names. `roles` maps an option to its column.

    The columns in `described` are about the rows too, and so are no features.
    """
    options = {key: read[key] for key in ("matrix", "part", "samples_in")}
    data = read_file(input, samples, annotations=[*roles.values(), *described, *drop], **options)
    source = data.uns["pellucid"]
    size = counted(data.n_obs, "row")
    if not source.get("variables"):
        size += f" and {counted(data.n_vars, 'feature')}"
    findings = Findings(
        [f"Read {size}: {source['format']}.", *source["notes"]], source.get("warnings", [])
    )
    columns = {option: find_column(name, data.obs, f"--{option}") for option, name in roles.items()}
    for axis in (data.obs, data.var):
        axis[FLAG] = axis[FLAG].astype(object).fillna("") if FLAG in axis else ""
    if not (chosen := chosen_rows(data, subset, exclude)).all():
        findings.notes.append(f"--subset and --exclude leave {counted(chosen.sum(), 'row')}.")
    controls = data.obs[FLAG][chosen & (data.obs[FLAG] != "")]
    data = _part(data, rows=chosen & (data.obs[FLAG] == "").to_numpy())
    _check_rows(data.n_obs, controls)
    check_finite(data)
    _settle_kind(data, read["kind"], findings)
    data = choose_variables(
        data,
        findings,
        roles=columns,
        described=described,
        drop=drop,
        keep=keep,
        types=table["types"],
    )
    data, flagged = _without_flagged_features(data)
    screened = data.obs.drop(columns=FLAG)
    screened[SAMPLE] = _samples(screened, columns)
    codes = pd.factorize(screened[SAMPLE])[0]
    kind = data.uns["pellucid"]["kind"]
    check_values(data.X, kind)
    screened[FAILURE] = failures(data.X, kind, display_names(data.var), codes, quality["n_mads"])
    passed = (screened[FAILURE] == "").to_numpy()
    dropped_rows = pd.concat([controls, screened[FAILURE][~passed]])
    _check_rows(passed.sum(), dropped_rows)
    if passed.sum() < DEPENDABLE_ROWS:
        findings.warnings.append(
            f"With only {passed.sum()} rows, the map and its regions may change with the seed."
        )
    dropped_features = pd.concat([source["removed"]["reason"], flagged])
    for dropped, noun, name in (
        (dropped_rows, "row", "dropped"),
        (dropped_features, "feature", "dropped_features"),
    ):
        if len(dropped):
            findings.notes.append(
                f"Left out {counted(len(dropped), noun)}: {tally(dropped)}. "
                f"tables/{name}.tsv lists them."
            )
    data = _part(data, rows=passed)
    data.obs, data.var = (axis.drop(columns=FLAG) for axis in (data.obs, data.var))
    for name in data.var:
        data.var[name] = settled(data.var[name])
    data.uns["pellucid"] = {
        "format": source["format"],
        "kind": kind,
        "cofactor": source.get("cofactor", 5.0),
    }
    findings.notes.append(f"The run needs about {memory_gb(data):.1f} GB of memory.")
    return Intake(data, screened, dropped_rows, dropped_features, findings)


def memory_gb(data: AnnData) -> float:
    """Estimate a run's peak memory: libraries, a few copies of the matrix, and the rows' own."""
    matrices = [data.X, *data.layers.values(), *([data.raw.X] if data.raw else [])]
    sizes = [stored_values(x).nbytes * (1 + sparse.issparse(x)) for x in map(as_matrix, matrices)]
    return 1 + (1.5 * sizes[0] + sum(sizes) + 1000 * data.n_obs) / 1e9


def _part(data: AnnData, *, rows: np.ndarray) -> AnnData:
    if rows.all():
        return data
    # Copying a view would hold the matrix three times.
    x, data.X = data.X, None
    part = data[rows].copy()
    part.X = x[rows]
    return part


def _check_rows(n_rows: int, dropped: pd.Series) -> None:
    if n_rows < MIN_ROWS:
        after = f" after leaving out {tally(dropped)}" if len(dropped) else ""
        raise InputError(
            f"too few rows: the data has {n_rows}{after}, and a map needs at least {MIN_ROWS}"
        )


def check_finite(data: AnnData) -> None:
    """Refuse infinite values, and name the first."""
    values = stored_values(data.X)
    extremes = (reduce.reduce(values, None, initial=0) for reduce in (np.fmin, np.fmax))
    if max(map(abs, extremes)) > LARGEST_VALUE:
        rows, columns = (abs(data.X) > LARGEST_VALUE).nonzero()
        raise InputError(
            f"the data has {counted(len(rows), 'infinite value')} (or beyond {LARGEST_VALUE:g}), "
            f"the first in row {data.obs_names[rows[0]]!r}, feature "
            f"{data.var_names[columns[0]]!r}; leave such values empty"
        )


def _settle_kind(data: AnnData, wanted: str, findings: Findings) -> None:
    source = data.uns["pellucid"]
    kind = source["kind"] if wanted == "auto" else wanted
    if kind == "auto":
        usable = (data.var[FLAG] == "").to_numpy()
        kind = (
            detect_kind(data.X if usable.all() else data.X[:, usable]) if usable.any() else "table"
        )
    source["kind"] = kind
    if kind.endswith("counts") and np.count_nonzero(stored_values(data.X)) < data.X.size / 4:
        data.X = sparse.csr_matrix(data.X, dtype=np.float32)
    override = (
        "; the setting read.kind overrides this" if wanted == "auto" else ", as read.kind says"
    )
    findings.notes.append(f"Took the values as {KINDS[kind]}{override}.")


def _without_flagged_features(data: AnnData) -> tuple[AnnData, pd.Series]:
    """Return the data with the values to prepare as X, and the reason for each feature removed."""
    source = data.uns["pellucid"]
    if source.get("corrected"):
        data.layers["input"], data.X = data.X, data.layers.pop(CORRECTED)
    else:
        make_way(data.layers, "input")
    reasons = data.var[FLAG].astype(object)
    set_aside = (reasons != "").to_numpy()
    if source["kind"] == "intensities":
        data.X = to_dense(data.X)
    if isinstance(data.X, np.ndarray):
        measured = is_measured(data.X, source["kind"])
        reasons = reasons.mask(~set_aside & ~measured.any(axis=0), "no values")
    if (reasons != "").all():
        others = listing(data.obs.columns.drop(FLAG))
        raise InputError(
            "the data has no features to map"
            + (f" after leaving out {tally(reasons)}" if len(reasons) else "")
            + (f"; it appears to be a sample sheet or a table of text ({others})" if others else "")
        )
    if 0 < set_aside.sum() <= MAX_SET_ASIDE:
        stored = to_dense(as_matrix(data.layers.get("input", data.X))[:, set_aside])
        names = pd.Index(map(safe_key, data.var_names[set_aside]))
        frame = pd.DataFrame(stored, data.obs_names, names)
        data.obsm["set_aside"] = frame.loc[:, ~names.duplicated()]
    kept = (reasons == "").to_numpy()
    return data if kept.all() else data[:, kept].copy(), reasons[~kept]


def _samples(obs: pd.DataFrame, roles: Mapping[str, str]) -> pd.Series:
    """Name each row's sample by its file or `sample` column, its donor and its batch."""
    names = [
        name for name in ("sample", "file", roles.get("donor"), roles.get("batch")) if name in obs
    ]
    parts = [as_groups(obs[name]).astype(str) for name in dict.fromkeys(names)]
    if not parts:
        return pd.Series("all rows", index=obs.index)
    return parts[0].str.cat(parts[1:], sep=", ") if parts[1:] else parts[0]
