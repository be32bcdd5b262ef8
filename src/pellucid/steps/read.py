"""Read the input and check its quality."""

from pathlib import Path
from typing import Any

from pellucid.layout import source_paths
from pellucid.preparation.kinds import KINDS
from pellucid.readers.provenance import checksums_of, content_digest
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
        input_sha256=content_digest(*intake["input"]),
        checksums=checksums_of(source_paths(intake)),
        versions=versions("anndata", "numpy", "pandas", "scipy"),
        **vars(taken.findings),
    )
