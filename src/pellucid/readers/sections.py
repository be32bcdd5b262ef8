"""Text formats made of several sections: SomaScan ADAT, mzTab and aligned FASTA."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData

from pellucid.common.names import bare
from pellucid.errors import InputError
from pellucid.readers.cells import as_annotation, as_numbers, as_text
from pellucid.readers.limits import check_memory, open_text
from pellucid.readers.proteins import intensity_kind, matching, reasons_from_ids, reasons_from_rules
from pellucid.readers.source import FLAG, described

MAX_ALIGNMENT_POSITIONS = 20_000
GAPS = set("-.?~")
# An aptamer of Type "Protein" can still be a control: it then targets the mouse Fc fragment.
ADAT_FEATURE_FLAGS = {
    "Type": (r"(?!protein$).+", "control probe"),
    "Target": ("Fc_MOUSE", "control probe"),
}
ADAT_SAMPLE_FLAGS = {
    "SampleType": (r"(?!sample$).+", "control sample"),
    "RowCheck": ("flag|fail", "failed SomaScan's RowCheck"),
}


def read_adat(path: Path) -> AnnData:
    """Read an ADAT file: feature annotations across the top, sample annotations down the side."""
    rows = _tab_rows(path)
    start = next((at for at, row in enumerate(rows) if row[0] == "^TABLE_BEGIN"), len(rows))
    top = [row for row in rows[start + 1 :] if not row[0]]
    side = [row for row in rows[start + 1 :] if row[0]]
    if not top or len(side) < 2:
        raise InputError("it appears to be a truncated ADAT file: it has no table of samples")
    edge = next(at for at, cell in enumerate(top[0]) if cell)
    width = edge + 1 + len([cell for cell in top[0][edge + 1 :] if cell])
    if any(len(row) < width for row in side[1:]):
        raise InputError("it appears to be a truncated ADAT file: a sample's row is too short")
    var = pd.DataFrame(
        {row[edge]: _annotation((row + [""] * width)[edge + 1 : width]) for row in top}
    )
    obs = pd.DataFrame(
        {name: _annotation([row[at] for row in side[1:]]) for at, name in enumerate(side[0][:edge])}
    ).dropna(axis=1, how="all")
    var.index = pd.Index(top[0][edge + 1 : width])
    obs.index = pd.Index([row[side[0].index("SampleId")] for row in side[1:]])
    var["symbol"] = var.get("EntrezGeneSymbol", var.get("Target"))
    obs[FLAG] = reasons_from_rules(obs, ADAT_SAMPLE_FLAGS)
    var[FLAG] = reasons_from_rules(var, ADAT_FEATURE_FLAGS)
    values = [_numbers(row[edge + 1 : width], row[0]) for row in side[1:]]
    flagged = matching(var.get("ColCheck", []), "flag").sum()
    note = f"ColCheck flags {flagged:,} aptamers. They are kept, as SomaLogic advises, and marked."
    data = AnnData(np.vstack(values), obs=obs, var=var.drop(columns="SeqId"))
    return described(data, "SomaScan ADAT", kind="intensities", notes=[note] if flagged else [])


def read_mztab(path: Path) -> AnnData:
    """Read an mzTab file's protein abundances: per assay, or else per study variable."""
    rows = _tab_rows(path)
    metadata = {row[1]: row[2] for row in rows if row[0] == "MTD" and len(row) > 2}
    header = next((row for row in rows if row[0] == "PRH"), [])
    proteins = [row for row in rows if row[0] == "PRT"]
    for unit in ("assay", "study_variable"):
        matches = (re.fullmatch(rf"protein_abundance_({unit}\[\d+\])", name) for name in header)
        if samples := {at: found[1] for at, found in enumerate(matches) if found}:
            break
    if not samples or not proteins:
        raise InputError(
            "it appears to be an mzTab file of identifications only, with no protein abundances; "
            "give the search program's own protein table instead"
        )
    if any(len(row) <= max(samples) for row in proteins):
        raise InputError("it appears to be a truncated mzTab file: a protein's row is too short")
    obs = pd.DataFrame(index=pd.Index(samples.values()))
    groups = {name: metadata.get(f"{name}-description") for name in obs.index}
    for key, assays in metadata.items():
        if key.endswith("-assay_refs"):
            description = metadata.get(key.replace("assay_refs", "description"))
            groups |= dict.fromkeys(re.findall(r"assay\[\d+\]", assays), description)
    runs = [metadata.get(f"{metadata.get(f'{name}-ms_run_ref')}-location") for name in obs.index]
    obs["group"] = [groups[name] for name in obs.index]
    obs["run"] = [bare(run) if run else None for run in runs]
    ids = [row[header.index("accession")] for row in proteins]
    values = [_numbers([row[at] for row in proteins], header[at]) for at in samples]
    var = pd.DataFrame({FLAG: reasons_from_ids(ids)}, index=pd.Index(ids))
    data = AnnData(np.vstack(values), obs=obs.dropna(axis=1, how="all"), var=var)
    notes = [] if unit == "assay" else ["The file has group means only, so each row is a group."]
    kind = intensity_kind(data.X) if np.nanmin(data.X, initial=0) >= 0 else "log_intensities"
    return described(data, "mzTab", kind=kind, notes=notes)


def read_fasta(path: Path) -> AnnData:
    """Read aligned sequences as categories, one column a position. A gap is a missing value."""
    with open_text(path) as file:
        records = [record.partition("\n") for record in re.split(r"(?m)^\s*>", file.read())[1:]]
    sequences = ["".join(body.split()).upper() for _, _, body in records]
    lengths = sorted({len(sequence) for sequence in sequences})
    if len(lengths) > 1 or not lengths[0]:
        raise InputError(
            f"it appears to be FASTA that is truncated or not aligned: its sequences have "
            f"{lengths[0]:,} to {lengths[-1]:,} letters; align them first"
        )
    if lengths[0] > MAX_ALIGNMENT_POSITIONS:
        raise InputError(
            f"its alignment is past the limit of {MAX_ALIGNMENT_POSITIONS:,} positions"
        )
    check_memory(8 * len(sequences) * lengths[0])
    letters = np.array(sequences).view("U1").reshape(len(sequences), -1)
    positions = {
        f"position_{at + 1}": pd.Categorical(column).set_categories(sorted(set(column) - GAPS))
        for at, column in enumerate(letters.T.tolist())
    }
    titles = [title.strip().partition(" ") for title, _, _ in records]
    obs = pd.DataFrame(positions, index=pd.Index([name for name, _, _ in titles]))
    if any(descriptions := [rest.strip() or None for _, _, rest in titles]):
        obs["description"] = descriptions
    data = AnnData(np.empty((len(obs), 0)), obs=obs)
    return described(
        data, "aligned FASTA", kind="table", variables=list(positions), all_measured=True
    )


def _tab_rows(path: Path) -> list[list[str]]:
    with open_text(path) as file:
        return [[cell.strip() for cell in line.split("\t")] for line in file if line.strip()]


def _annotation(cells: list[str]) -> np.ndarray | pd.Categorical:
    column = pa.chunked_array([cells], pa.string())
    return as_annotation(as_numbers(column)) if any(cells) else as_text(column)


def _numbers(cells: list[str], name: str) -> np.ndarray:
    return as_numbers(pa.chunked_array([cells], pa.string())).checked(name)
