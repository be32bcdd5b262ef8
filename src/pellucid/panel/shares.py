"""Divide the validation and the tests among jobs."""

from functools import partial

from numpy.typing import NDArray

from pellucid.panel.study import Study
from pellucid.panel.testing import Tests
from pellucid.panel.validation import Split, splits, validate
from pellucid.storage.resuming import gathered
from pellucid.storage.store import named


def run_share(
    study: Study,
    share: int,
    n_shares: int,
    *,
    size: int | None,
    n_folds: int,
    permutations: int | None,
) -> dict[str, NDArray]:
    """Do every `n_shares`-th split and permutation. The shares together are the same for any."""

    def tested() -> dict[str, NDArray]:
        return named("test", Tests(study, permutations).statistics(share, n_shares))

    def validated(at: int, split: Split) -> dict[str, NDArray]:
        return named(f"{split.kind}.{at}", validate(study, split, size))

    own = list(enumerate(splits(study, n_folds)))[share::n_shares]
    return gathered([tested, *(partial(validated, *each) for each in own)])
