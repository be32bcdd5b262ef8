"""Does RF-PHATE invent classes? Balanced 5-neighbour accuracy on its map, with shuffled labels."""

import numpy as np
import pandas as pd
from common import DATA, heading, row
from scipy.spatial.distance import cdist
from sklearn.metrics import balanced_accuracy_score

import pellucid

SHUFFLES = 20


def accuracy(x, classes, donors, seed):
    """Return the accuracy with each row's neighbours taken from other donors."""
    places = pellucid.RFPHATE(random_state=seed).fit_transform(x, classes, donors)
    distances = np.where(donors[:, None] == donors, np.inf, cdist(places, places))
    votes = pd.DataFrame(classes[distances.argsort(axis=1)[:, :5]])
    return balanced_accuracy_score(classes, votes.mode(axis=1)[0])


def report(name, x, label, donors):
    classes, donors = pd.factorize(label)[0], pd.factorize(donors)[0]
    of_donor = pd.Series(classes).groupby(donors).first().to_numpy()
    shuffled = [
        accuracy(x, np.random.default_rng(seed).permutation(of_donor)[donors], donors, seed)
        for seed in range(SHUFFLES)
    ]
    scores = (1 / (classes.max() + 1), np.mean(shuffled), accuracy(x, classes, donors, 0))
    row(name, *(f"{score:.3f}" for score in scores))


heading("data", "chance", "shuffled labels", "true labels")
cohort = pellucid.read(DATA / "prot_alzheimer_csf.h5ad")
cohort = cohort[cohort.obs["diagnosis"].astype(str).str.startswith("biochemical")]
report(
    "Alzheimer",
    pellucid.Preparation().fit_transform(cohort),
    cohort.obs["diagnosis"],
    cohort.obs_names,
)
mice = pd.read_csv(DATA / "prot_mice_cortex.csv")
proteins = mice.select_dtypes("number")
for column in ("Genotype", "class"):
    x = proteins.fillna(proteins.median()).to_numpy()
    report(f"mice, {column.lower()}", x, mice[column], mice["mouse"])
