"""The wide layout of Olink's NPX Manager and NPX Signature, recast as their long one."""

import numpy as np
import pyarrow as pa

from pellucid.common.names import loose
from pellucid.errors import InputError
from pellucid.readers.cells import as_ids
from pellucid.readers.sheet import Sheet

# Rows over the samples, and columns beside each panel's assays, with their names in a long report.
ASSAY_ROWS = {"panel": "Panel", "assay": "Assay", "uniprotid": "UniProt", "olinkid": "OlinkID"}
PANEL_COLUMNS = {"plateid": "PlateID", "qcwarning": "QC_Warning"}
OTHER_ROWS = {"", "lod", "maxlod", "platelod", "missingdatafreq", "normalization", "assaywarning"}


def as_long(sheet: Sheet) -> Sheet:
    """Return a wide Olink export with one row for each sample and assay, and any other as it is."""
    head = [*sheet.above, sheet.header, *sheet.sample[:10]]
    titles = {loose(row[0]) for row in head if row}
    if not titles >= {"assay", "olinkid"}:
        return sheet
    if "quantifieddata" in titles:
        raise InputError("it appears to be Olink's concentrations; export NPX values instead")
    body = np.column_stack([as_ids(c) for c in sheet.columns(range(len(sheet.header))).values()])
    grid = np.vstack([np.array(sheet.header, dtype=object), body])
    keys = [loose(name) for name in grid[:, 0]]
    top = {name: grid[keys.index(key)] for key, name in ASSAY_ROWS.items() if key in keys}
    samples = grid[[key not in ASSAY_ROWS and key not in OTHER_ROWS for key in keys]]
    panels = top.get("Panel", np.zeros(grid.shape[1]))
    assays = [at for at, name in enumerate(top["OlinkID"]) if name.startswith("OID")]
    assays += [at for at, name in enumerate(top["Assay"]) if " Ctrl" in name and at not in assays]
    long = {name: np.tile(row[assays], len(samples)) for name, row in top.items()}
    long |= {"SampleID": samples[:, 0].repeat(len(assays)), "NPX": samples[:, assays].ravel()}
    for key, name in PANEL_COLUMNS.items():
        beside = {panels[at]: at for at, title in enumerate(top["Assay"]) if loose(title) == key}
        if beside.keys() >= set(panels[assays]):
            long[name] = samples[:, [beside[panel] for panel in panels[assays]]].ravel()
    columns = [pa.chunked_array([column], pa.string()) for column in long.values()]
    return Sheet(
        sheet.format,
        list(long),
        lambda positions: [columns[at] for at in positions],
        sample=sheet.sample,
        notes=sheet.notes,
    )
