"""Check the groups of rows that an explanation is asked for."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pellucid.common.names import safe_key
from pellucid.errors import InputError, listing, suggestion

MAX_GROUPS = 1000
REGIONS = "evnet_region"
# The entry of `obsm` that marks the rows of each summary pattern.
PATTERNS = "pdd_patterns"


def local_key(column: str, key: str = "evnet") -> str:
    """Return the entry of `varm` that explains a column's groups on the map `key`."""
    return f"{key}_local" if column == f"{key}_region" else f"{key}_local_{safe_key(column)}"


def check_one_a_row(groups: Any, n_rows: int, what: str) -> None:
    """Refuse anything but one value for each row. `what` names the values."""
    if np.ndim(groups) != 1 or len(groups) != n_rows:
        raise InputError(f"{what} has {np.size(groups):,} values for {n_rows:,} rows")


def named_groups(groups: Any, n_rows: int, what: str = "groups") -> pd.Categorical:
    """Return one group a row, without unused ones. `what` names them in an error."""
    check_one_a_row(groups, n_rows, what)
    named = pd.Categorical(groups).remove_unused_categories()
    if len(named.categories) < 2:
        found = f"only {listing(named.categories)}" if len(named.categories) else "none"
        raise InputError(
            f"{what} needs at least two different values to compare, but has {found}; "
            "the other group is empty"
        )
    if len(named.categories) > MAX_GROUPS:
        raise InputError(
            f"{what} has {len(named.categories):,} different values, past the limit of "
            f"{MAX_GROUPS:,}; merge them into fewer groups"
        )
    return named


def transition_codes(names: pd.Index, source: Hashable, target: Hashable) -> tuple[int, int]:
    """Return the numbers of two different groups."""
    codes = _code(names, source), _code(names, target)
    if codes[0] == codes[1]:
        raise InputError(f"the source and the target are both {source!r}; choose two groups")
    return codes


def check_row_names(names: pd.Index, wanted: list[str], what: str) -> None:
    """Refuse names that no row has."""
    if absent := [name for name in wanted if name not in names]:
        raise InputError(
            f"{what} names {listing(absent)}, but no row that is mapped has such a name; "
            f"rows are named like {listing(names[:2])}"
        )


def row_numbers(names: pd.Index, wanted: list[str], what: str) -> list[int]:
    """Return where the rows with the wanted names are."""
    check_row_names(names, wanted, what)
    return [int(np.argmax(names == name)) for name in wanted]


def _code(names: pd.Index, wanted: Hashable) -> int:
    """Find a group by its name, or by its text, as 0 finds "0", or else in any letter case."""
    for key in (lambda name: name, str, lambda name: str(name).strip().casefold()):
        if len(found := [at for at, name in enumerate(names) if key(name) == key(wanted)]) == 1:
            return found[0]
    raise InputError(f"the group {wanted!r} is empty: no row has it; {suggestion(wanted, names)}")
