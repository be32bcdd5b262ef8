"""EVNet and its rivals. Each takes a matrix and a seed, and returns a map and its transform."""

import argparse
import os
import warnings

import numpy as np
from common import FILES

from pellucid import EVNet
from pellucid.common.matrix import to_dense
from pellucid.common.pca import PrincipalAxes

CORES = os.cpu_count()


def evnet(x, seed, effort="default"):
    model = EVNet(effort=effort, random_state=seed).fit(x)
    return model.embedding_, model.transform


def thorough(x, seed):
    return evnet(x, seed, "thorough")


def on_components(fit):
    """Give a rival the same 50 principal components, from the same fast PCA."""

    def method(x, seed):
        reduce = PrincipalAxes.fit(x, 50).transform if x.shape[1] > 50 else to_dense
        embedding, place = fit(reduce(x), seed)
        return np.asarray(embedding), lambda rows: np.asarray(place(reduce(rows)))

    return method


@on_components
def pacmap(points, seed):
    from pacmap import PaCMAP

    model = PaCMAP()
    return model.fit_transform(points), lambda rows: model.transform(rows, basis=points)


@on_components
def umap(points, seed):
    from umap import UMAP

    # A seed would confine UMAP to one core.
    model = UMAP(n_jobs=CORES).fit(points)
    return model.embedding_, model.transform


@on_components
def opentsne(points, seed):
    from openTSNE import TSNE

    embedding = TSNE(n_jobs=CORES, random_state=seed).fit(points)
    return embedding, embedding.transform


METHODS = {
    "evnet": evnet,
    "thorough": thorough,
    "pacmap": pacmap,
    "umap": umap,
    "opentsne": opentsne,
}


def chosen(description, methods):
    """Return the data sets and methods that the command line asks for."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sets", nargs="*", default=[*FILES, "mnist"])
    parser.add_argument("--methods", default=methods)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    return options.sets, {name: METHODS[name] for name in options.methods.split(",")}
