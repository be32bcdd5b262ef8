"""On Mixology, does `--batch` mix the batches and keep the cell lines apart on the map?"""

import numpy as np
from common import DATA, FILES, correct, splits

import pellucid
from pellucid.common.mixing import batch_mixing

data = pellucid.read(DATA / FILES["mixology"])
singlets = (data.obs["demuxlet_call"] == "singlet").to_numpy()
lines, batches = (data.obs[name].cat.codes.to_numpy()[singlets] for name in ("cell_type", "batch"))
for batch in (None, "batch"):
    x = pellucid.Preparation(batch=batch).fit_transform(data)
    results = []
    for seed in range(5):
        points = pellucid.EVNet(random_state=seed).fit_transform(x)[singlets]
        scores = [
            correct(points[a], lines[a], points[b], lines[b]).mean() for a, b in splits(len(lines))
        ]
        # Two lines are absent from two batches, so mixing is measured within each line.
        mixing = [batch_mixing(points[lines == at], batches[lines == at]) for at in set(lines)]
        results.append((np.mean(scores), np.mean(mixing)))
    score, mixing = np.mean(results, axis=0)
    print(f"batch={batch}: 15-NN accuracy {score:.3f}, mixing within a cell line {mixing:.2f}")
