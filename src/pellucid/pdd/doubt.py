"""Judge each row's label by patterns that were found and weighed without it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from pellucid.pdd.address import Address
from pellucid.pdd.study import Study
from pellucid.pdd.votes import Votes

N_FOLDS = 5
SUSPECT = 0.5


def votes_of(study: Study, marked: NDArray) -> Votes:
    """Choose columns, bin them and weigh their patterns, on the marked rows that have a class."""
    rows = study.sample(marked & (study.classes >= 0))
    binning = study.binning(rows, study.leading(rows, with_label=True))
    address = Address.of(binning, study.table, rows)
    return Votes.fit(binning, address, study.classes[rows], len(study.class_names), study.search)


def doubts(study: Study) -> pd.DataFrame:
    """Return each row's `doubt`, and for a suspect its `rival` class and the patterns `against` it.

    A label that belongs to the donor is judged once, on the mean evidence of the donor's rows.
    """
    classes, replication = study.classes, study.replication
    by_donor = replication.label_is_the_donors(classes)
    judged = replication.donors if by_donor else np.arange(len(classes))
    assert judged is not None
    folds, labelled = replication.folds(classes, N_FOLDS, study.seed), classes >= 0
    doubt, rivals = np.full(len(classes), np.nan), np.full(len(classes), -1)
    against = np.full(len(classes), None, dtype=object)
    for fold in np.unique(folds[labelled]):
        training = np.flatnonzero(labelled & (folds != fold))
        firsts = training[np.unique(judged[training], return_index=True)[1]]
        sizes = np.bincount(classes[firsts], minlength=len(study.class_names))
        # No pattern can speak for a class that the other folds lack.
        rows = np.flatnonzero(labelled & (folds == fold) & (sizes[classes] > 0))
        if np.count_nonzero(sizes) < 2 or not len(rows):
            continue
        votes = votes_of(study, folds != fold)
        address = Address.of(votes.binning, study.table, rows)
        evidence = pd.DataFrame(votes.evidence(address)).groupby(judged[rows]).transform("mean")
        chances = softmax(evidence.to_numpy() + np.log(sizes.clip(1e-300)), axis=1)
        chances[np.arange(len(rows)), classes[rows]] = 0
        doubt[rows] = chances.sum(axis=1)
        suspect = doubt[rows] > SUSPECT
        if len(rows := rows[suspect]):
            rivals[rows] = chances[suspect].argmax(axis=1)
            address = Address.of(votes.binning, study.table, rows)
            against[rows] = votes.reasons(
                address, rivals[rows], classes[rows], judged[rows] if by_donor else None
            )
    return pd.DataFrame({"doubt": doubt, "rival": rivals, "against": against})
