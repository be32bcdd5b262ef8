"""Names of rows, columns and features: matching them, and making them safe to store and show."""

import re
from collections.abc import Container, Iterable
from typing import Any

import pandas as pd

# The columns in which different tools keep a feature's readable name.
SYMBOL_COLUMNS = ("symbol", "genesymbol", "genesymbols", "featurename", "genename", "gene")
FILE_ENDINGS = re.compile(
    r"(\.(raw|d|dia|mzml|mzxml|mgf|wiff2?|htrms|fcs|h5|h5ad|h5mu|loom|zarr|[ct]sv|txt|gz|zip))+$",
    re.IGNORECASE,
)


def loose(name: object) -> str:
    """Return a name without letter case or punctuation, both of which R and spreadsheets change."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def bare(name: str) -> str:
    """Return a run's or file's name without its folders and endings."""
    return FILE_ENDINGS.sub("", re.split(r"[/\\]", name.rstrip("/\\"))[-1])


def bare_if_distinct(names: list[str]) -> list[str]:
    """Return the names without folders and endings, if that keeps them apart."""
    short = [bare(name) for name in names]
    return short if len(set(short)) == len(set(names)) else names


def id_key(name: str) -> str:
    """Return a sample's id as a sheet is compared with it: bare, and without letter case."""
    return bare(name).casefold()


def free_name(name: str, taken: Container[str]) -> str:
    """Return a name under which to keep one of the input's entries."""
    return free_name(f"{name}_input", taken) if name in taken else name


def make_way(entries: Any, name: str) -> None:
    """Keep the input's entry of this name, if there is one, under a free name."""
    if name in entries:
        spare = free_name(name, entries)
        entries[spare] = entries.pop(name)


def safe_key(name: object) -> str:
    """Return a column name that an h5ad file can hold."""
    key = str(name).strip().replace("/", "_")
    return f"column{key}" if key in ("", ".", "_index") else key


def folded(name: object) -> str:
    """Return a column's name as options are compared with it."""
    return safe_key(name).casefold()


def made_unique(names: Iterable[object]) -> pd.Index:
    """Return the names with "-1", "-2" and so on after each repeat, as scanpy does."""
    index = pd.Index([str(name) for name in names], dtype=object)
    if index.is_unique:
        return index
    unique, taken, counts = list(index), set(index), dict.fromkeys(index, 0)
    for position in index.duplicated().nonzero()[0]:
        name = index[position]
        while unique[position] in taken:
            counts[name] += 1
            unique[position] = f"{name}-{counts[name]}"
        taken.add(unique[position])
    return pd.Index(unique, dtype=object)


def display_names(var: pd.DataFrame) -> pd.Series:
    """Return each feature's symbol, or its id where it has none."""
    ids = var.index.to_series()
    columns = {loose(column): column for column in var.columns}
    for key in SYMBOL_COLUMNS:
        if key in columns and not pd.api.types.is_numeric_dtype(var[columns[key]]):
            symbols = var[columns[key]].astype(object).str.split(";").str[0].str.strip()
            return symbols.where(symbols.notna() & (symbols != ""), ids)
    return ids
