"""Tell a plain table's id column and measurements from its annotations."""

import re
from itertools import groupby

import numpy as np

from pellucid.common.names import loose
from pellucid.readers.cells import Numbers, as_ids
from pellucid.readers.orientation import ACCESSION, FEATURE_HEADER

# With this many columns of numbers a table is an assay, and its other columns describe samples.
ASSAY_COLUMNS = 50
ID_HEADER = re.compile(
    r"(?i:|unnamed.*|idx?|index|row([ ._]?names?)?|__index_level_0__|barcode|sample([ ._]?name)?"
    r"|(sample|patient|subject|donor|mouse|cell|participant|record)[ ._]?(id|no|number)"
    r"|patient|subject|donor|.*[ ._]id)|.*[a-z]I[Dd]"
)
ANNOTATION_HEADER = re.compile(
    r"(?i:age|sex|gender|bmi|weight|height|batch|plate|site|visit|class|label|target|outcome|group"
    r"|status|condition|diagnosis|replicate|time|day|length|start|end|chr(om(osome)?)?|score"
    r"|total|sum|mean|average|median"
    r"|(unique.)?peptides|.*(coverage|[pq].?val(ue)?s?(?![a-z])|fold.?change|mol..?weight).*)|_.*|#.*"
)


def id_column(names: list[str], columns: list[Numbers]) -> int | None:
    """Return the column that names the rows: one of text if there is one, else one of numbers."""
    numbered = []
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        names_features = FEATURE_HEADER.fullmatch(loose(name))
        if at > 1 and not ID_HEADER.fullmatch(name):
            continue
        ids = as_ids(column.cells)
        # Gene symbols may repeat or be missing; a sample's name may not.
        share = len(set(ids) - {""}) / len(ids)
        if share < (0.5 if names_features or (at == 0 and not name) else 1):
            continue
        if not column.is_numeric():
            return at
        if (names_features or ID_HEADER.fullmatch(name)) and _whole(column):
            numbered.append(at)
    return next((at for at in numbered if names[at]), next(iter(numbered), None))


def measurements(names: list[str], columns: list[Numbers], numeric: list[int]) -> list[int]:
    """Return the numeric columns that are not ids or, in an assay, annotations."""
    measured = [
        at for at in numeric if not (ID_HEADER.fullmatch(names[at]) and _whole(columns[at]))
    ]
    return measured if len(measured) < ASSAY_COLUMNS else without_annotations(names, measured)


def without_annotations(names: list[str], measured: list[int]) -> list[int]:
    """Return the columns of an assay's own values, be they its features or its samples."""
    # An assay's columns stand together, and are named alike. A few at either end may not.
    runs = [[at for _, at in run] for _, run in groupby(enumerate(measured), lambda p: p[1] - p[0])]
    together = max(map(set, runs), key=len)
    accessions = {at for at in measured if ACCESSION.match(names[at])}
    odd = {at for at in measured if ANNOTATION_HEADER.fullmatch(names[at])}
    if len(odd) > 0.5 * len(measured):
        odd = set()
    for usual in (together, accessions):
        if len(usual) >= 0.8 * len(measured):
            odd |= set(measured).difference(range(min(usual), max(usual) + 1))
    return [at for at in measured if at not in odd]


def _whole(column: Numbers) -> bool:
    return not np.nansum(column.values % 1)
