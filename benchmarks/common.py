"""Data sets, scores and timing that the benchmarks share."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import anndata as ad
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import pellucid
from pellucid.common.matrix import to_dense
from pellucid.common.pca import PrincipalAxes

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FILES = {
    "mixology": "sc_mixology_cell_lines.h5ad",
    "kang_ifnb": "sc_kang_ifnb_ctrl_stim.h5ad",
    "samusik": "cyto_samusik01_2000.h5ad",
    "zeisel": "sc_zeisel_brain.h5ad",
    "zheng": "sc_zheng_sorted_pbmc.h5ad",
    "worm": "sc_worm_neuron.h5ad",
    "cbmc": "sc_cbmc_citeseq_500genes.h5ad",
    "kang": "sc_kang_pbmc_8donors.h5ad",
    "bodenmiller": "cyto_bodenmiller_pbmc.h5ad",
}
PELLUCID = str(Path(sys.executable).with_name("pellucid"))
NEIGHBORS = 15
SECONDS_BETWEEN_LOOKS = 0.5


def load(name):
    """Return the matrix that the command would map, and its rows' classes."""
    if name == "mnist":
        images = np.load(DATA / "img_mnist.npz")
        return images["X"][:60_000].astype(np.float32) / 255, images["y"][:60_000]
    data = pellucid.read(DATA / FILES[name])
    return pellucid.Preparation().fit_transform(data), data.obs["cell_type"].cat.codes.to_numpy()


def splits(n_rows, count=5):
    """Yield the same training and held-out rows, 80 to 20, for every method."""
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(n_rows)
        yield np.sort(order[n_rows // 5 :]), np.sort(order[: n_rows // 5])


def correct(train, train_classes, test, test_classes):
    """Tell for each held-out row whether its 15 nearest training rows vote for its class."""
    return KNeighborsClassifier(NEIGHBORS).fit(train, train_classes).predict(test) == test_classes


def recall(x, embedding, n_rows=2000):
    """Return the share of a row's 15 neighbours among 50 principal components that a map keeps."""
    rows = np.random.default_rng(0).permutation(len(embedding))[:n_rows]
    points = PrincipalAxes.fit(x, 50).transform(x) if x.shape[1] > 50 else to_dense(x)
    before, after = (
        NearestNeighbors(n_neighbors=NEIGHBORS + 1).fit(space).kneighbors(space[rows])[1][:, 1:]
        for space in (points, embedding)
    )
    return np.mean([len(set(a) & set(b)) for a, b in zip(before, after, strict=True)]) / NEIGHBORS


def mantel(first, second, n_rows=1500):
    """Return the rank correlation of the distances among the same rows on two maps."""
    rows = np.random.default_rng(0).permutation(len(first))[:n_rows]
    return spearmanr(pdist(first[rows]), pdist(second[rows])).statistic


def heading(*names):
    """Start a Markdown table."""
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def seconds_of(command):
    """Run a command, with nothing beside it to take a core."""
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def timed(command):
    """Run a command. Return its seconds, and the peak memory of all its processes, in GB."""
    import psutil

    started, peak = time.perf_counter(), 0
    process = subprocess.Popen([os.fspath(part) for part in command], stdout=subprocess.DEVNULL)

    def watch():
        nonlocal peak
        while process.returncode is None:
            # A page that forked steps share counts once.
            with suppress(psutil.Error):
                family = [root := psutil.Process(process.pid), *root.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            time.sleep(SECONDS_BETWEEN_LOOKS)

    Thread(target=watch, daemon=True).start()
    if process.wait():
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, peak / 1e9


def write_tenfold(path):
    """Write ten copies of Kang's cells, each with new Poisson noise."""
    real = ad.read_h5ad(DATA / FILES["kang"])
    x = sparse.vstack([real.X] * 10, "csr")
    x.data = np.random.default_rng(0).poisson(x.data).astype(np.float32)
    x.eliminate_zeros()
    obs = pd.concat([real.obs] * 10, ignore_index=True).rename(index=str)
    ad.AnnData(x, obs, real.var).write_h5ad(path)
    return path
