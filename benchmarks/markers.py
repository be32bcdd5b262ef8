"""On Zheng's sorted cells, do the regions of B cells, NK cells and monocytes name known markers?"""

import pandas as pd
from common import DATA, FILES

import pellucid
from pellucid.common.regions import find_regions

KNOWN = {
    "B cell": {"CD79A", "CD79B", "MS4A1", "CD19", "TCL1A", "CD37", "VPREB3"},
    "NK cell": {"GNLY", "NKG7", "GZMB", "GZMA", "PRF1", "KLRD1", "KLRF1", "FGFBP2"},
    "CD14+": {"CD14", "LYZ", "S100A8", "S100A9", "FCN1", "CST3", "S100A12"},
}

data = pellucid.read(DATA / FILES["zheng"])
preparation = pellucid.Preparation().fit(data)
x = preparation.transform(data)
for seed in range(5):
    model = pellucid.EVNet(random_state=seed).fit(x)
    regions = find_regions(model.embedding_, seed=seed)
    local = model.explain_local(x, regions).set_axis(preparation.names_out_)
    holding = pd.crosstab(regions, data.obs["cell_type_coarse"].to_numpy()).idxmax()
    for cell_type, markers in KNOWN.items():
        found = [name for name in local[holding[cell_type]].nlargest(10).index if name in markers]
        print(f"seed {seed}  {cell_type:<8} {len(found)} in the top ten: {', '.join(found)}")
