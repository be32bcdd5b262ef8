"""Do the explanations find planted features, and do the features that they name move the rows?"""

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
import torch
from common import heading, load, row

from pellucid import EVNet
from pellucid.common.ranking import leading
from pellucid.common.regions import find_regions
from pellucid.evnet.evidence import Controls, after_reset
from pellucid.evnet.explain import membership_gradient

PLANTED, TOP, SEEDS = 20, 10, range(3)


def planted(seed):
    """Return 2,000 rows of 2,000 features, in which each of five clusters is raised in four."""
    rng = np.random.default_rng(seed)
    clusters = rng.integers(5, size=2000)
    x = rng.normal(size=(2000, 2000)) + 2 * (np.arange(2000) // 4 == clusters[:, None])
    return x.astype(np.float32)


def wilcoxon_scores(x, regions):
    data = ad.AnnData(x, pd.DataFrame({"region": pd.Categorical(regions.astype(str))}))
    sc.tl.rank_genes_groups(data, "region", method="wilcoxon")
    table = sc.get.rank_genes_groups_df(data, None).astype({"names": int, "group": int})
    return table.pivot(index="names", columns="group", values="scores")


def as_printed(groups, region):
    """Return the paper's Eq. 9: the mean absolute slope of membership at the region's own rows."""
    centres, contrast = torch.tensor(groups.centres).float(), torch.eye(groups.n_groups)[region]
    points = groups.points[groups.members(region)]
    slopes = membership_gradient(groups.mapping, points, centres, contrast)
    return groups.mapping.to_features(slopes).abs().mean(dim=0).numpy()


def distances_moved(x, seed):
    """Yield, for each region, how far its rows move when each choice of features is reset."""
    model = EVNet(device="cpu", random_state=seed).fit(x)
    regions = find_regions(model.embedding_, seed=seed)
    groups, scores = model.grouped(x, regions)[0], wilcoxon_scores(x, regions)
    for region in range(groups.n_groups):
        top = leading(groups.local[region], TOP)
        highest, either = (
            each.nlargest(TOP).index for each in (scores[region], scores[region].abs())
        )
        printed = leading(as_printed(groups, region), TOP)
        choices = (top, Controls(groups).like(top), highest, either, printed)
        yield [after_reset(groups, region, np.asarray(chosen))[0] for chosen in choices]


heading("gate", f"planted features in the top {PLANTED}, by seed")
for n_features in (None, PLANTED):
    models = (EVNet(n_features=n_features, random_state=s).fit(planted(s)) for s in range(5))
    found = [(np.argsort(-m.feature_importances_)[:PLANTED] < PLANTED).sum() for m in models]
    row(n_features, ", ".join(map(str, found)))

print("\nDistance moved with our top ten, over that with the others': overall (least region)\n")
heading("data", "regions", "like features", "Wilcoxon, up", "Wilcoxon, either way", "Eq. 9")
for name in ("planted", "zheng", "kang", "zeisel", "worm", "cbmc", "samusik"):
    matrices = [planted(s) for s in SEEDS] if name == "planted" else [load(name)[0]] * len(SEEDS)
    moved = np.array([d for s in SEEDS for d in distances_moved(matrices[s], s)])
    overall, least = moved[:, 0].sum() / moved.sum(axis=0), (moved[:, :1] / moved).min(axis=0)
    row(
        name,
        len(moved),
        *(f"{a:.2f} ({b:.2f})" for a, b in zip(overall[1:], least[1:], strict=True)),
    )
