"""Tell whether a table has its samples in rows or in columns."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pellucid.common.names import id_key, loose

FEATURE_HEADER = re.compile(
    r"(majority|pg|ensembl|hgnc|hugo|entrez)?"
    r"(gene|protein|feature|probe|peptide|marker|analyte|assay|metabolite|transcript|mirna|symbol"
    r"|accession|uniprot|ensembl|seq)s?(group|symbol|name|id|accession)?s?"
)
ACCESSION = re.compile(
    r"(sp|tr)\||([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})\b|ENS[A-Z]*[GTP]\d{6}"
    r"|[a-z]{3}-(miR|let)|[NX][MP]_\d|OID\d{5}|seq\.\d|(?i:gene|prot(ein)?|feat(ure)?)[ _.-]?\d"
)
COMMON_SYMBOLS = {
    *("ACTB", "GAPDH", "B2M", "ALB", "APOA1", "APOE", "TP53", "MALAT1", "VIM", "FTL", "FTH1"),
    *("CD4", "CD14", "CD74", "IL6", "EEF1A1", "LYZ", "A2M", "A1BG", "TF", "HBB", "S100A8"),
    *("RPL13", "RPS27", "ENO1", "PKM", "TMSB4X", "CLU", "FN1"),
}
SAMPLE_HEADER = re.compile(r"(sample|cell|barcode|patient|subject|donor|run|mouse)s?(id|name)?")
BARCODE = re.compile(r"[ACGT]{12}")


def has_samples_in_columns(
    id_header: str,
    ids: Sequence[str],
    names: Sequence[str],
    values: NDArray,
    known: frozenset[str],
    *,
    labelled: bool,
) -> bool:
    """Decide from the strongest evidence at hand.

    `ids` names the rows of `values` and `names` its columns. `known` holds a sample sheet's cells,
    and `labelled` says that a column describes the samples.
    """
    in_rows, in_columns = (
        np.mean([id_key(name) in known for name in side[:1000]]) for side in (ids, names)
    )
    if max(in_rows, in_columns) > 0.5 and in_rows != in_columns:
        return bool(in_columns > in_rows)
    if SAMPLE_HEADER.fullmatch(loose(id_header)):
        return False
    if FEATURE_HEADER.fullmatch(loose(id_header)):
        return True
    if name_features(ids) != name_features(names):
        return name_features(ids)
    if labelled or _name_samples(ids):
        return False
    return len(ids) > len(names) and len(ids) >= 50 and _name_samples(names) and _alike(values)


def name_features(names: Sequence[str]) -> bool:
    """Tell whether names are accessions or gene symbols."""
    accessions = float(np.mean([bool(ACCESSION.match(name)) for name in names[:1000]]))
    return accessions > 0.5 or len(COMMON_SYMBOLS.intersection(map(str.upper, names))) >= 3


def _name_samples(names: Sequence[str]) -> bool:
    """Tell whether names are barcodes, or a few stems with numbers, as in ctrl_1 and case_2."""
    stems = Counter(re.sub(r"\d+", "", name) for name in names[:1000])
    return len(stems) <= min(len(names), 1000) / 2 or bool(BARCODE.search(names[0]))


def _alike(values: NDArray) -> bool:
    """Tell whether rows differ in level far more than columns do, as features do beside samples."""
    head = values[:2000, :200]
    ranks = np.nan_to_num(head, nan=-np.inf).ravel().argsort().argsort().reshape(head.shape)
    return bool(ranks.mean(axis=1).var() > 0.5 * ranks.var() > 2 * ranks.mean(axis=0).var())
