import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from pellucid import EVNet, InputError
from pellucid.common.labels import read_label

RNG = np.random.default_rng(0)
CLASSES = np.arange(600) % 2
# The classes differ along an axis that varies far less than ten others do.
X = RNG.normal(size=(600, 11)) * [0.3, *[1.5] * 10] + np.outer(CLASSES, [1.5, *[0] * 10])


def class_codes(y, n_rows):
    return read_label(y, n_rows).codes


def held_out_accuracy(y, classes=CLASSES, device="cpu"):
    model = EVNet(device=device, random_state=0).fit(X[:400], y)
    voter = KNeighborsClassifier(15).fit(model.embedding_, classes[:400])
    return voter.score(model.transform(X[400:]), classes[400:])


def test_labels_bring_out_a_weak_difference_in_new_rows(device):
    half = np.where(np.arange(400) < 200, CLASSES[:400], -1)
    plain, partly, fully = (
        held_out_accuracy(y, device=device) for y in (None, half, CLASSES[:400])
    )
    assert plain < 0.75 and plain + 0.1 < partly and fully > 0.9


def test_random_labels_do_not_separate_new_rows():
    shuffled = RNG.permutation(CLASSES)
    assert held_out_accuracy(shuffled[:400], shuffled) < 0.6


@pytest.mark.parametrize(
    "y",
    [
        [*"aaabbb", None, "c", "c"],
        [*"aaabbb", np.nan, np.nan, np.nan],
        pd.Categorical([*"aaabbb", None, None, None], categories=[*"zab"]),
        np.array([0, 0, 0, 1, 1, 1, -1, -1, -1]),
        np.array([[2.0], [2], [2], [5], [5], [5], [np.nan], [np.nan], [np.nan]]),
        pd.Series([False] * 3 + [True] * 3 + [pd.NA] * 3, dtype="boolean"),
        pd.Series([-1] * 3 + [1] * 3 + [pd.NA] * 3, dtype="Int64"),
    ],
)
def test_missing_labels_and_tiny_classes_are_unlabelled(y):
    assert class_codes(y, 9).tolist() == [0, 0, 0, 1, 1, 1, -1, -1, -1]


def test_an_outcome_is_binned_and_many_codes_stay_classes():
    assert class_codes(np.linspace(0, 1, 100), 100).tolist() == np.repeat(range(5), 20).tolist()
    assert class_codes(np.arange(20, 80), 60).max() == 4
    assert class_codes(np.arange(500) % 50, 500).max() == 49


def test_labels_that_form_no_class_give_a_warning():
    with pytest.warns(UserWarning, match="ignores it"):
        EVNet(steps=3).fit(X[:20], [f"row {at}" for at in range(20)])


def test_refuses_labels_that_do_not_fit():
    with pytest.raises(InputError, match="each of 600 rows"):
        EVNet().fit(X, CLASSES[:5])
    with pytest.raises(InputError, match="infinite"):
        EVNet().fit(X, np.where(CLASSES, np.inf, 0))
