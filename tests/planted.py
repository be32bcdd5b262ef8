"""Tables with planted patterns. The benchmarks use them too."""

import numpy as np
import pandas as pd

VALUES = list("PQRST")
# Each source shares two attributes with the next, and in one of them the value too.
SOURCES = {
    "first": {"A1": "P", "A2": "Q", "A3": "R", "A4": "S"},
    "second": {"A3": "R", "A4": "T", "A5": "P", "A6": "Q"},
    "third": {"A5": "P", "A6": "S", "A7": "R", "A8": "T"},
    "rare": {"A17": "T", "A18": "T", "A19": "T", "A20": "T"},
}
FAMILY = {"Mammal": 32, "Plant": 28, "Fungus": 22, "Insect": 7}
RARE_SITES = {"S31": "W", "S32": "Y", "S33": "F"}


def sources(noise=0.0, seed=0, rows_each=400, rare_values=True):
    """Return 2,000 rows of 20 attributes of 5 values, and each row's source.

    `noise` is the chance that a cell is drawn anew from all 5 values. With `rare_values`, the rare
    group's values occur elsewhere only as noise.
    """
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.choice(VALUES, (2000, 20)), columns=[f"A{at + 1}" for at in range(20)])
    if rare_values:
        frame[list(SOURCES["rare"])] = rng.choice(VALUES[:-1], (2000, 4))
    sizes = [rows_each] * 3 + [20, 1980 - 3 * rows_each]
    origin = rng.permutation(np.repeat([*SOURCES, "none"], sizes))
    for name, pattern in SOURCES.items():
        frame.loc[origin == name, list(pattern)] = list(pattern.values())
    return frame.mask(rng.random(frame.shape) < noise, rng.choice(VALUES, frame.shape)), origin


def protein_family(seed=0):
    """Return aligned sequences, their classes, each class's pattern, and a rare group's rows.

    A class has four residues of its own, and shares two more with the next class. Three rows of
    different classes carry the rare pattern.
    """
    rng = np.random.default_rng(seed)
    classes = np.repeat(list(FAMILY), list(FAMILY.values()))
    sites = [f"S{at + 1}" for at in range(36)]
    residues = rng.choice(list("AGLV"), (len(classes), len(sites)), p=[0.55, 0.15, 0.15, 0.15])
    frame, patterns = pd.DataFrame(residues, columns=sites), {}
    for at, name in enumerate(FAMILY):
        patterns[name] = dict.fromkeys(sites[3 * at : 3 * at + 4], "DEKR"[at])
        frame.loc[classes == name, list(patterns[name])] = "DEKR"[at]
        frame.loc[np.isin(classes, list(FAMILY)[at : at + 2]), sites[20 + 2 * at : 22 + 2 * at]] = (
            "N"
        )
    frame = frame.mask(rng.random(frame.shape) < 0.03, rng.choice(list("AGLV"), frame.shape))
    rare = [int(rng.choice(np.flatnonzero(classes == name))) for name in list(FAMILY)[:3]]
    frame.loc[rare, list(RARE_SITES)] = list(RARE_SITES.values())
    return frame, classes, patterns, rare


def has_own_unit(model, pattern, others):
    """Tell whether a confirmed unit has all of a planted pattern's values, and none of another."""
    own = set(pattern.items())
    foreign = {item for other in others for item in other.items()} - own
    confirmed = model.all_patterns_[model.all_patterns_["confirmed"]]
    unions = model.units_.set_index("dsu")["items"]
    return any(
        own <= set(unions[dsu]) and not foreign & set(unions[dsu]) for dsu in confirmed["dsu"]
    )
