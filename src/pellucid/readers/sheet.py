"""A table of cells under a header, whatever file it came from."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pellucid.common.names import loose
from pellucid.errors import InputError
from pellucid.readers.cells import POINT_NUMBER, as_ids, as_numbers, has_decimal_comma, is_blank
from pellucid.readers.limits import check_shape

HEAD_ROWS = 100
FOOT_ROWS = 5
SUMMARY_ROW = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|sd|std|stde?v|stddev):?")


@dataclass(frozen=True)
class Sheet:
    """A header, and a way to load only the columns that a reader needs.

    `above` holds the rows over the header, and `sample` the first rows under it. `load_padded`,
    where there is one, also accepts rows whose empty last cells were cut off.
    """

    format: str
    header: list[str]
    load: Callable[[list[int]], list[pa.ChunkedArray]]
    load_padded: Callable[[list[int]], list[pa.ChunkedArray]] | None = None
    above: list[list[str]] = field(default_factory=list)
    sample: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def decimal_comma(self) -> bool:
        """Whether the first rows show that a comma in a number is its decimal mark."""
        cells = (cell.strip() for row in self.sample for cell in row[:200] if "," in cell)
        return any(has_decimal_comma(cell) for cell in cells)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {loose(name): at for at, name in reversed(list(enumerate(self.header)))}

    def find(self, names: Iterable[str]) -> int | None:
        """Return the position of the first of `names` that the header has, loosely spelled."""
        positions = (self._positions.get(loose(name)) for name in names)
        return next((at for at in positions if at is not None), None)

    def columns(self, positions: Iterable[int]) -> dict[int, pa.ChunkedArray]:
        """Load columns by position, without empty rows and totals. Put the ids first."""
        wanted = list(dict.fromkeys(positions))
        columns = self.load(wanted)
        empty = np.ones(len(columns[0]), dtype=bool)
        for column in columns:
            if empty.any():
                empty &= is_blank(column)
        empty |= self._totals(columns[0])
        if empty.all():
            raise InputError("it has a header, but no rows of values")
        if empty.any():
            columns = [column.filter(~empty) for column in columns]
        return dict(zip(wanted, columns, strict=True))

    def _totals(self, ids: pa.ChunkedArray) -> NDArray:
        """Mark the rows at a table's foot that sum up the others."""
        foot = as_ids(ids[-FOOT_ROWS:])
        totals = np.zeros(len(ids), dtype=bool)
        for at, name in enumerate(foot, len(ids) - len(foot)):
            if SUMMARY_ROW.fullmatch(name) and (as_ids(ids) == name).sum() == 1:
                totals[at] = True
                self.notes.append(f"Skipped the row {name!r}, which sums up the others.")
        return totals

    def numbers(self, position: int, cells: pa.ChunkedArray) -> NDArray:
        """Read a column that must hold numbers."""
        return as_numbers(cells, decimal_comma=self.decimal_comma).checked(self.header[position])


def find_header(rows: list[list[str]]) -> int:
    """Return the position of the header among a table's first rows, passing over titles."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if max(filled, default=0) < 2:
        raise InputError(
            "it appears to be empty, plain text or a single column, not a table of measurements"
        )
    check_shape(0, max(filled))
    # A header names nearly every column; only that of the row names may be blank.
    candidates = [at for at, count in enumerate(filled) if count >= max(2, 0.8 * max(filled) - 1)]
    position = candidates[0]
    # In a narrow table a title can be nearly as full, but the row under it has no numbers.
    if len(candidates) > 2 and rows[position][0] and filled[position] < filled[candidates[1]] <= 6:
        second, third = (bool(_numbers_in(rows[at])) for at in candidates[1:3])
        position = candidates[1] if third and not second else position
    if _looks_like_values(rows[position]):
        raise InputError("its first row holds values, not column names; add a header row")
    return position


def _numbers_in(row: list[str]) -> list[float]:
    cells = (cell.strip().replace(",", ".").lower() for cell in row)
    return [float(cell) for cell in cells if re.match(POINT_NUMBER, cell) and "inf" not in cell]


def _looks_like_values(row: list[str]) -> bool:
    """Tell values from names that are numbers, such as gene ids or rising wavelengths."""
    numbers = _numbers_in(row)
    if len(numbers) <= len(row) / 2:
        return False
    steps = {later > earlier for earlier, later in pairwise(numbers)}
    distinct = len(set(numbers)) == len(numbers)
    return not distinct or (
        any(number % 1 for number in numbers) and (len(steps) > 1 or len(numbers) < 10)
    )
