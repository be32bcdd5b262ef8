"""What a study comes to: its verdict and, if there is a signal, the panel of all its samples."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from pellucid.common.findings import counted
from pellucid.common.metrics import metric_name
from pellucid.panel import markers
from pellucid.panel.cohort import Cohort
from pellucid.panel.frozen import FrozenPanel
from pellucid.panel.scores import Scores
from pellucid.panel.stability import Stability
from pellucid.panel.testing import ALPHA
from pellucid.panel.tuning import fit_panel
from pellucid.panel.wording import explained
from pellucid.study.columns import is_classes

LEADING = 100
SELECTOR_TITLES = {
    "plain_only": "each proportion's own link to the label",
    "elastic_net": "an elastic net",
    "one_by_one": "each feature's own link to the label",
    "backward": "backward elimination",
    "forward": "forward selection",
    "gate": "EVNet's gate under a label head",
}


@dataclass(frozen=True)
class Conclusion:
    """The `facts` for the summary, the tables, the columns for `var`, and any `frozen` panel."""

    facts: dict[str, Any]
    panel: pd.DataFrame
    differential: pd.DataFrame
    var: pd.DataFrame
    frozen: FrozenPanel | None

    @classmethod
    def of(cls, scores: Scores, size: int | None) -> Self:
        study, found = scores.study, scores.validation()
        cohort, tested = study.cohort, markers.effects(study)
        facts: dict[str, Any] = {
            "verdict": scores.verdict,
            "explanation": explained(scores.verdict, found, cohort.noun),
            "panel": [],
            "validation": found,
            "differential": _discoveries(tested),
            "notes": [
                f"Scored the panel by nested cross-validation in {len(scores.folds)} folds of "
                f"{cohort.noun}s, and tested it against {found['n_permutations']:,} permutations."
            ],
        }
        if scores.verdict != "signal":
            empty = pd.DataFrame(columns=markers.PANEL_COLUMNS)
            return cls(facts, empty, tested, markers.by_feature(study, None, None), None)
        (features, x), target = study.whole, study.samples.target
        fit = fit_panel(x, target, size, features.wishes, cohort.seed, study.batches)
        stability = Stability.of(x, target, fit, features.wishes, cohort.seed)
        table = markers.markers(study, fit.head, stability, tested)
        by_model = {each["model"]: each["score"] for each in found["baselines"]}
        record = {
            "classes": study.samples.classes,
            "titles": list(markers.titles(table)),
            "categories": cohort.categories,
            "names": cohort.names,
            "pooling": cohort.pooling,
            "is_paired": study.samples.is_paired,
            "scores": {
                "whole": found["score"],
                **{name: by_model.get(name) for name in ("references", "alone")},
            },
        }
        frozen = FrozenPanel.of(features, fit.head, x, record)
        facts |= {
            "panel": list(dict.fromkeys(table["feature"])),
            "panel_markers": table.assign(title=record["titles"]),
            "panel_references": frozen.references,
            "panel_expected_false": stability.expected_false(
                fit.head.features[features.n_forced :]
            ),
        }
        if target.n_classes == 2:
            found["threshold"] = fit.head.threshold
        facts["notes"].append(
            f"Chose {counted(len(table), 'marker')} from {len(features.columns):,} candidates, by "
            f"{SELECTOR_TITLES[fit.method.selector]}."
        )
        if len(table) < (size or 0):
            facts["warnings"] = [
                f"Only {counted(len(table), 'feature')} can be in the panel, not {size}."
            ]
        return cls(facts, table, tested, markers.by_feature(study, fit.head, stability), frozen)


def unscored(cohort: Cohort, reason: str) -> dict[str, Any]:
    """Return the facts of a study with too few donors."""
    label = cohort.obs["label"]
    n_classes = label.nunique() if is_classes(label) else 0
    validation = {
        "metric": metric_name(n_classes),
        **dict.fromkeys(("score", "low", "high")),
        "chance": 1 / n_classes if n_classes else 0,
        "p_value": None,
        "split_by": cohort.names.get("donor", "row"),
    }
    return {
        "verdict": "too few donors",
        "explanation": reason,
        "panel": [],
        "validation": validation,
    }


def _discoveries(tested: pd.DataFrame) -> dict[str, Any]:
    """Count the features at q of 0.05 or less and, of cells, say where they are."""
    found = tested[tested["q_value"] <= ALPHA]
    found = found[~found.index.duplicated()]
    counts: dict[str, Any] = {
        "n_tested": tested["q_value"].dropna().index.nunique(),
        "n_found": len(found),
    }
    leading = found.nsmallest(LEADING, "p_value")
    shown = leading.filter(["class", "effect", "low", "high", "q_value"])
    counts["leading"] = shown.assign(title=markers.titles(leading))
    if "kind" in found:
        is_share = found["kind"] == "composition"
        counts["composition"] = list(found["cell_type"][is_share])
        counts["expression"] = found["cell_type"][~is_share].value_counts().to_dict()
    return counts
