"""Protein tables with one protein a row and one column a sample."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.common.findings import counted
from pellucid.common.names import bare_if_distinct
from pellucid.errors import InputError, listing
from pellucid.readers.cells import as_ids, as_text
from pellucid.readers.proteins import flag, intensity_kind, is_native, matching, reasons_from_ids
from pellucid.readers.sheet import Sheet
from pellucid.readers.source import FLAG, choose_part, described
from pellucid.readers.vendors import PEPTIDE_TABLES, WIDE, Wide


def read_wide(sheet: Sheet, part: str | None) -> AnnData | None:
    """Read a table whose header shows the program that wrote it. Return None for any other."""
    sheet = _with_block_titles(sheet)
    for name, columns in PEPTIDE_TABLES.items():
        if all(sheet.find([column]) is not None for column in columns):
            raise InputError(f"it appears to be a {name} table; give the protein table instead")
    for layout in WIDE:
        id_at = sheet.find(layout.ids)
        # MaxQuant's id column is also in DIA-NN's tables, and FragPipe's can be in anyone's.
        if id_at is None or not ((blocks := _blocks(sheet, layout)) or layout.distinctive):
            continue
        if (finer := sheet.find(layout.finer)) is not None:
            raise InputError(
                f"it appears to be a {layout.name} peptide or precursor table (it has the column "
                f"{sheet.header[finer]!r}); give the protein table instead"
            )
        if not blocks:
            raise InputError(
                f"it appears to be a {layout.name} table without protein quantities; "
                f"export it with {listing(layout.quantities)}"
            )
        return _read(sheet, layout, id_at, blocks, part)
    return None


def _blocks(sheet: Sheet, layout: Wide) -> dict[str, dict[int, re.Match[str]]]:
    """Return the sample columns of each quantity that the header has."""
    blocks = {}
    taken: set[int] = set()
    if layout.samples_after:
        last = sheet.find([layout.samples_after])
        taken.update(range(len(sheet.header) if last is None else last + 1))
    for quantity, pattern in layout.quantities.items():
        matches = (re.fullmatch(pattern, name, re.IGNORECASE) for name in sheet.header)
        if block := {at: found for at, found in enumerate(matches) if found and at not in taken}:
            blocks[quantity] = block
            taken.update(block)
    return blocks


def _read(
    sheet: Sheet,
    layout: Wide,
    id_at: int,
    blocks: dict[str, dict[int, re.Match[str]]],
    part: str | None,
) -> AnnData:
    quantity, notes = choose_part(list(blocks), part, "quantity")
    block = blocks[quantity]
    symbol_at = sheet.find(layout.symbols)
    leading_at = sheet.find(["Majority protein IDs"])
    flag_ats = {name: at for name in layout.flags if (at := sheet.find([name])) is not None}
    optional = [at for at in (symbol_at, leading_at) if at is not None]
    # Editors strip the tabs at a line's end. No other cell goes missing from a program's table.
    sheet = replace(sheet, load=sheet.load_padded or sheet.load)
    columns = sheet.columns([id_at, *block, *flag_ats.values(), *optional])
    ids = as_ids(columns[id_at])
    reasons = np.full(len(ids), "", dtype=object)
    flag(reasons, ids == "", "no id")
    groups = ids if leading_at is None else as_ids(columns[leading_at])
    # Only ids that mark the contaminant list's entries can show that a protein is also native.
    native = np.array(["CON__" in group and is_native(group) for group in ids], dtype=bool)
    native &= np.array([is_native(group) for group in groups], dtype=bool)
    spared = np.zeros(len(ids), dtype=bool)
    for name, at in flag_ats.items():
        pattern, reason = layout.flags[name]
        rows = matching(as_ids(columns[at]), pattern)
        if reason == "contaminant":
            spared |= rows & native & (reasons == "")
        flag(reasons, rows & ~spared if reason == "contaminant" else rows, reason)
    kept = reasons == "" if layout.removes_flagged else np.ones(len(ids), dtype=bool)
    removed = dict(zip(ids[~kept], reasons[~kept], strict=True))
    var = pd.DataFrame({FLAG: np.where(reasons == "", reasons_from_ids(ids), reasons)}, index=ids)
    if symbol_at is not None:
        var["symbol"] = as_text(columns[symbol_at])
    if spared.any():
        notes.append(
            f"Kept {counted(spared.sum(), 'protein')} on {layout.name}'s contaminant list that the "
            "study's own sequence database also holds, as it holds albumin and keratins."
        )
    values = np.vstack([sheet.numbers(at, columns[at])[kept] for at in block])
    data = AnnData(values, obs=_samples(list(block.values())), var=var[kept])
    return described(
        data,
        f"{layout.name} table ({quantity})",
        kind=intensity_kind(values),
        notes=[*sheet.notes, *notes],
        removed=removed,
    )


def _samples(headers: list[re.Match[str]]) -> pd.DataFrame:
    """Name the samples, without folders and endings if that keeps them apart."""
    # A reporter channel is a number before the experiment, where R has put a dot for the space.
    names = [re.sub(r"^(\d+)\.(?=\D)", r"\1 ", found["sample"].strip()) for found in headers]
    obs = pd.DataFrame(index=bare_if_distinct(names))
    if any(factors := [found.groupdict().get("factors") or "" for found in headers]):
        obs["group"] = [re.sub(r"^\W*(Sample\W+)?", "", text) for text in factors]
    return obs


def _with_block_titles(sheet: Sheet) -> Sheet:
    """Join the rows that Progenesis puts over its sample names, quantity then group, to them."""
    above = [row for row in sheet.above if len(row) == len(sheet.header) and any(row)]
    if len(above) < 2 or not any(cell.endswith(" abundance") for cell in above[-2]):
        return sheet
    titles, groups = (pd.Series([cell or None for cell in row]).ffill() for row in above[-2:])
    header = [
        f"{title}: {name} | {group}" if pd.notna(title) else name
        for title, group, name in zip(titles, groups, sheet.header, strict=True)
    ]
    return replace(sheet, header=header)
