"""Read the input and check its quality."""

import hashlib
from pathlib import Path
from typing import Any

from pellucid.preparation.kinds import KINDS
from pellucid.readers.sniff import files_of
from pellucid.steps.facts import versions, write_facts
from pellucid.steps.files import write_h5ad, write_part, write_table
from pellucid.study.intake import take_in
from pellucid.study.screening import count_reasons


def run(
    *,
    data: Path,
    screened: Path,
    dropped: Path,
    dropped_features: Path,
    facts: Path,
    intake: dict[str, Any],
    **_triggers: object,
) -> None:
    """Write the rows and features that go on, and list the others."""
    taken = take_in(**intake)
    write_h5ad(data, taken.data)
    write_part(screened, obs=taken.screened)
    write_table(dropped, taken.dropped_rows.rename_axis("row").reset_index(name="reason"))
    write_table(
        dropped_features, taken.dropped_features.rename_axis("feature").reset_index(name="reason")
    )
    paths = [Path(name) for name in intake["input"]]
    write_facts(
        facts,
        name=paths[0].name + (f" and {len(paths) - 1} more" if paths[1:] else ""),
        format=taken.data.uns["pellucid"]["format"],
        kind=taken.data.uns["pellucid"]["kind"],
        kind_title=KINDS[taken.data.uns["pellucid"]["kind"]],
        n_obs=taken.data.n_obs,
        n_vars=taken.data.n_vars,
        n_dropped=len(taken.dropped_rows),
        quality=[
            {"what": what, "reason": reason, "count": count}
            for what, reasons in (
                ("Rows", taken.dropped_rows),
                ("Features", taken.dropped_features),
            )
            for reason, count in count_reasons(reasons).items()
        ],
        input_sha256=_checksum([file for path in paths for file in files_of(path)]),
        versions=versions("anndata", "numpy", "pandas", "scipy"),
        **vars(taken.findings),
    )


def _checksum(files: list[Path]) -> str:
    """Return the SHA-256 of the files' contents, one after another."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
