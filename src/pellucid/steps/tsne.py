"""Map the rows with t-SNE, if they are few or a mixed table."""

import warnings
from pathlib import Path
from typing import Any

from pellucid.steps.facts import leave_empty, read_facts, write_facts

MAX_ROWS = 5000


def run(
    *,
    prepared: Path,
    part: Path,
    model: Path,
    figures: list[Path],
    facts: Path,
    always: bool,
    **others: Any,
) -> None:
    """Write the map and its figures, or say how to ask for them."""
    known = read_facts([prepared, others.pop("read")])
    leave_empty(part, model, *figures)
    if always or known["is_mixed"] or known["n_obs"] <= MAX_ROWS:
        _map(part=part, model=model, figures=figures, facts=facts, **others)
    else:
        note = f"Left out t-SNE, for over {MAX_ROWS:,} rows; the setting tsne.run: always adds it."
        write_facts(facts, notes=[note])


def _map(
    *,
    data: Path,
    features: Path,
    roles: Path,
    regions: Path,
    part: Path,
    model: Path,
    figures: list[Path],
    facts: Path,
    titles: dict[str, str],
    tsne: dict[str, Any],
) -> None:
    # These take seconds to import, which a run without t-SNE must not wait for.
    import anndata as ad

    from pellucid.common.groups import REGIONS
    from pellucid.figures.maps import map_figure
    from pellucid.figures.sheets import variables_figure
    from pellucid.figures.style import house_style, save
    from pellucid.steps.files import read_slot, read_values, write_part
    from pellucid.study.decoding import variables_of
    from pellucid.tsne.estimator import CappedPerplexityWarning, SteppedTSNE

    mapped, known = ad.read_h5ad(features), read_slot(roles, "obs")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CappedPerplexityWarning)
        fitted = SteppedTSNE(**tsne).fit(mapped.X)
    fitted.feature_names_in_ = mapped.var_names.to_numpy(dtype=object)
    fitted.save(model)
    write_part(part, obs=known[[]], obsm={"X_tsne": fitted.embedding_})
    with house_style():
        drawn = {
            role: map_figure(fitted.embedding_, known[role].rename(title), title, method="t-SNE")
            for role, title in titles.items()
        }
        colour = read_slot(regions, "obs")[REGIONS]
        drawn["regions"] = map_figure(fitted.embedding_, colour, "EVNet's regions", method="t-SNE")
        if read_slot(data, "uns/pellucid")["kind"] == "table":
            table = read_values(data)
            drawn["variables"] = variables_figure(
                fitted.embedding_, variables_of(table.X, table.var, table.obs)
            )
        for name, figure in drawn.items():
            save(figure, [path for path in figures if path.stem == f"tsne_{name}"])
    steps = ", ".join(f"{perplexity:g}" for perplexity, _ in fitted.schedule_)
    write_facts(
        facts,
        notes=[f"Mapped {fitted.n_distinct_:,} distinct rows with t-SNE, at perplexity {steps}."],
        warnings=[str(each.message) for each in caught if each.category is CappedPerplexityWarning],
        tsne={"schedule": fitted.schedule_, "kl_divergence": fitted.kl_divergence_},
    )
