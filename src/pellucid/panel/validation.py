"""The outer cross-validation: everything is learned again without each fold, and each batch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix, to_dense
from pellucid.panel.baselines import baseline, tuned_baseline
from pellucid.panel.composition import label_mix, label_slopes, mix_shifts
from pellucid.panel.study import Study
from pellucid.panel.target import Target
from pellucid.panel.tuning import SIZES, SOFTMAX_SAMPLES, Fit, fit_panel
from pellucid.preparation.recipes import median_fill
from pellucid.storage.store import named

MOST_BATCH_SPLITS = 10
MIN_TRAINING_SAMPLES = 4
Outcome = dict[str, NDArray]


class Split(NamedTuple):
    """The samples to score and to learn from, for a "fold" or a "batch"."""

    kind: str
    is_out: NDArray
    is_known: NDArray


def splits(study: Study, n_folds: int) -> list[Split]:
    """Return the folds, and then the batches. Many batches are left out several at a time."""
    target = study.samples.target
    folds = target.folds(n_folds, study.cohort.seed)
    found = [Split("fold", folds == fold, folds != fold) for fold in range(folds.max() + 1)]
    for turn in range(MOST_BATCH_SPLITS * study.has_batches):
        is_out = (study.strata % MOST_BATCH_SPLITS == turn) & (study.batches != "")
        is_known = ~np.isin(target.units, target.units[is_out])
        can_learn = len(np.unique(target.values[is_known])) > 1
        if is_out.any() and can_learn and is_known.sum() >= MIN_TRAINING_SAMPLES:
            found.append(Split("batch", is_out, is_known))
    return found


def validate(study: Study, split: Split, size: int | None) -> Outcome:
    """Return the held-out samples' numbers, the panel's responses, and other models' scores."""
    _, is_out, is_known = split
    target, seed = study.samples.target[is_known], study.cohort.seed
    features, rows = study.learned_from(is_known)
    x = features(rows, study.batches)
    known, new = x[is_known], x[is_out]
    known_batches, batches = study.batches[is_known], study.batches[is_out]
    fit = fit_panel(known, target, size, features.wishes, seed, known_batches)
    responses = fit.head(to_dense(new[:, fit.head.features]), batches)
    outcome = {"samples": np.flatnonzero(is_out), "responses": responses}
    if split.kind == "batch":
        return outcome
    steps = fit.sizes.searchsorted(curve_sizes(size)).clip(max=len(fit.heads) - 1)
    by_size = [_one_column(head(to_dense(new[:, head.features]), batches)) for head in fit.heads]
    outcome |= {
        "decisions": fit.head.decide(responses),
        "by_size": np.hstack(by_size)[:, steps],
        "size": np.array([len(fit.head.features)]),
    }
    scores = {"all_features": _all_features(known, target, new, seed, known_batches, batches)}
    panel = features[fit.head.features]
    for name, masks in panel.assays().items():
        partial = panel(rows.of_samples(is_out), batches, *masks)
        scores[name] = fit.head(to_dense(partial), batches)
    if study.has_batches:
        is_in = study.in_batches(study.strata)
        scores["batch"] = baseline(is_in[is_known], target, is_in[is_out], seed)
    if study.covariates.shape[1]:
        scores |= _with_covariates(study, split, fit, responses)
    return outcome | named("model", {name: _one_column(each) for name, each in scores.items()})


def curve_sizes(size: int | None) -> NDArray:
    """Return the sizes at which the curve is drawn."""
    return np.unique([*SIZES, size or 1])


def _all_features(
    known: Matrix, target: Target, new: Matrix, seed: int, known_batches: NDArray, batches: NDArray
) -> NDArray:
    limit = SOFTMAX_SAMPLES if target.n_classes > 2 else len(target)
    some = target.sample(limit, np.random.default_rng(seed))
    scores, rows, held_out = tuned_baseline(known[some], target[some], new, seed)
    slopes = label_slopes(held_out, target[some[rows]], known_batches[some[rows]], len(rows))
    return scores + mix_shifts(label_mix(target, known_batches), batches, scores.shape) @ slopes


def _with_covariates(study: Study, split: Split, fit: Fit, responses: NDArray) -> Outcome:
    """Score the covariates alone, and with the panel as it does on samples that it has not seen."""
    target, seed = study.samples.target[split.is_known], study.cohort.seed
    fill = median_fill(study.covariates[split.is_known])
    known, new = (fill(study.covariates[part]) for part in (split.is_known, split.is_out))
    stacked = np.hstack([fit.inner_responses, known[fit.inner_samples]])
    both = baseline(stacked, target[fit.inner_samples], np.hstack([responses, new]), seed)
    return {"covariates": baseline(known, target, new, seed), "panel_and_covariates": both}


def _one_column(scores: NDArray) -> NDArray:
    """Keep what the metric needs: of several classes, only the number of the likeliest."""
    return (scores.argmax(axis=1)[:, None] if scores.shape[1] > 1 else scores).astype(np.float32)
