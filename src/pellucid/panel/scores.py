"""Gather the held-out predictions and the tests into scores and tables."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.metrics import metric, metric_name
from pellucid.panel import testing
from pellucid.panel.intervals import CROSS_VALIDATION, gain, interval
from pellucid.panel.samples import Samples
from pellucid.panel.study import Study
from pellucid.panel.target import Target
from pellucid.panel.validation import Outcome, curve_sizes
from pellucid.storage.store import under

MODELS = {
    "references": "the panel, levelled by references",
    "alone": "the panel, measured alone",
    "all_features": "all features",
    "batch": "the batch alone",
    "covariates": "the covariates alone",
    "panel_and_covariates": "the panel with the covariates",
}


@dataclass(frozen=True)
class Scores:
    """The outcomes of the `folds` and of the left-out `batches`, and each test's shares."""

    study: Study
    folds: list[Outcome]
    batches: list[Outcome]
    tests: dict[str, list[NDArray]]

    @classmethod
    def of(cls, study: Study, shares: list[dict[str, NDArray]]) -> Self:
        merged = {name: array for share in shares for name, array in share.items()}

        def outcomes(kind: str) -> list[Outcome]:
            numbers = {int(name.partition(".")[0]) for name in under(kind, merged)}
            return [under(f"{kind}.{at}", merged) for at in sorted(numbers)]

        tests = {name: [s[f"test.{name}"] for s in shares] for name in under("test", merged)}
        return cls(study, outcomes("fold"), outcomes("batch"), tests)

    @property
    def target(self) -> Target:
        return self.study.samples.target

    @property
    def p_values(self) -> dict[str, float]:
        return {name: testing.p_value(shares) for name, shares in sorted(self.tests.items())}

    @property
    def verdict(self) -> str:
        return testing.verdict(self.p_values)[0]

    @property
    def statistics(self) -> NDArray:
        """The observed statistic of the test that decided, and then the shuffled ones."""
        shares = self.tests[testing.verdict(self.p_values)[1]]
        return np.concatenate([shares[0][:1], np.sort(np.concatenate([s[1:] for s in shares]))])

    def held_out(self, name: str) -> NDArray:
        """Return one of the folds' results for every sample, in order."""
        order = np.concatenate([fold["samples"] for fold in self.folds]).argsort()
        return np.concatenate([fold[name] for fold in self.folds])[order]

    def validation(self) -> dict[str, Any]:
        """Return the entry of `summary.json`."""
        target, cohort, responses = self.target, self.study.cohort, self.held_out("responses")
        decisions, split_by = self.held_out("decisions"), cohort.names.get("donor", "row")
        found = {
            **performance(
                self.study.samples, responses, decisions, split_by, widen=CROSS_VALIDATION
            ),
            "p_value": self.p_values[testing.verdict(self.p_values)[1]],
            "n_permutations": len(self.statistics) - 1,
            "p_values": self.p_values,
            "fold_sizes": [int(fold["size"][0]) for fold in self.folds],
            "baselines": self._baselines(),
            "batches": self._by_batch(),
        }
        if target.n_classes == 2:
            found["positive"] = self.study.samples.classes[1]
        if self.study.covariates.shape[1]:
            both, alone = (
                self.held_out(f"model.{name}") for name in ("panel_and_covariates", "covariates")
            )
            found["gain_over_covariates"] = (gained := gain(both, alone, target))
            found["adds_to_covariates"] = bool(gained["low"] > 0)
        return found

    def curve(self, size: int | None) -> pd.DataFrame:
        """Return the held-out score at each size, as far as there are features."""
        sizes, features = curve_sizes(size), self.study.whole[0]
        by_size = self.held_out("by_size").T[:, :, None]
        scores = [metric(each, self.target.values, self.target.n_classes) for each in by_size]
        sizes = sizes.clip(max(1, features.n_forced), len(features.columns))
        return pd.DataFrame({"size": sizes, "score": scores}).drop_duplicates("size")

    def predictions(self) -> pd.DataFrame:
        """Return each sample's label, and what was predicted without its donor."""
        cohort, samples = self.study.cohort, self.study.samples
        first = np.unique(samples.of_row[cohort.rows], return_index=True)[1]
        obs, sizes = cohort.obs.iloc[cohort.rows[first]], np.bincount(samples.of_row[cohort.rows])
        table = obs.filter(["donor", "label"]).rename_axis("row").reset_index().assign(n_rows=sizes)
        if "donor" in table and sizes.max() > 1:
            table = table.drop(columns="row")
        for number, fold in enumerate(self.folds):
            table.loc[fold["samples"], "fold"] = number
        decisions, responses = self.held_out("decisions"), self.held_out("responses")
        if not samples.classes:
            return table.assign(predicted=decisions)
        chances = pd.DataFrame(responses, columns=probability_columns(samples.classes))
        return table.assign(predicted=pd.Index(samples.classes)[decisions]).join(chances)

    def _baselines(self) -> list[dict[str, Any]]:
        return [
            {"model": name, "title": title}
            | interval(self.held_out(f"model.{name}"), self.target, widen=CROSS_VALIDATION)
            for name, title in MODELS.items()
            if all(f"model.{name}" in fold for fold in self.folds)
        ]

    def _by_batch(self) -> list[dict[str, Any]]:
        found = []
        for outcome in self.batches:
            names, truth = (
                each[outcome["samples"]] for each in (self.study.batches, self.target.values)
            )
            for name in np.unique(names):
                own = names == name
                score = metric(outcome["responses"][own], truth[own], self.target.n_classes)
                known = None if np.isnan(score) else score
                found.append({"batch": name, "n_samples": int(own.sum()), "score": known})
        return found


def probability_columns(classes: list[Any]) -> list[str]:
    """Name the responses' columns. Of two classes, only the case has one."""
    return ["probability"] if len(classes) == 2 else [f"probability {name}" for name in classes]


def performance(
    samples: Samples, responses: NDArray, decisions: NDArray, split_by: str, *, widen: float
) -> dict[str, Any]:
    """Return what a cross-validation and an external cohort both report."""
    target = samples.target
    found = {
        "metric": metric_name(target.n_classes),
        **interval(responses, target, widen=widen),
        "chance": target.chance,
        "split_by": split_by,
        "n_donors": samples.n_donors,
        "n_samples": len(target),
    }
    return found | (_error_rates(decisions, target.values) if target.n_classes == 2 else {})


def _error_rates(decisions: NDArray, truth: NDArray) -> dict[str, float | None]:
    """Return the shares of cases and of controls that are decided rightly."""
    rates = {"sensitivity": 1, "specificity": 0}
    return {
        name: float((decisions[truth == code] == code).mean()) if code in truth else None
        for name, code in rates.items()
    }
