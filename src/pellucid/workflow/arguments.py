"""Which settings each step is given, and under what names. A step reruns when they change."""

from collections.abc import Mapping
from typing import Any

from pellucid.layout import roles


def intake_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `take_in`."""
    named = roles(config)
    described = [name for name in (config["cell_type"], *config["covariates"]) if name]
    # An h5ad file keeps its label apart from its features, so a new label need not redo the map.
    if all(path.endswith(".h5ad") for path in config["input"]) and not config["keep"]:
        named.pop("label", None)
        described = []
    names = ("input", "samples", "subset", "exclude", "drop", "keep", "read", "table", "quality")
    return {"roles": named, "described": described, **{name: config[name] for name in names}}


def design_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `examine`."""
    named = roles(config)
    independent = config["donor"] is not None and "donor" not in named
    return {
        "roles": named,
        "independent": independent,
        "seed": config["seed"],
        "design": config["design"],
        "explain": {name: config["explain"][name] for name in ("groups", "transitions", "rows")},
    }


def cohort_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Cohort.read`."""
    return {
        "names": roles(config),
        "independent": design_settings(config)["independent"],
        "n_folds": config["design"]["n_folds"],
        **{name: config[name] for name in ("cell_type", "covariates", "positive", "seed")},
        **{name: config["panel"][name] for name in ("include", "exclude")},
        "size": validation_settings(config)["size"],
    }


def validation_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `run_share`."""
    own = {name: config["panel"][name] for name in ("size", "permutations")}
    own = {name: None if value == "auto" else value for name, value in own.items()}
    return own | {"n_folds": config["design"]["n_folds"]}


def map_settings(config: Mapping[str, Any], section: str) -> dict[str, Any]:
    """Return the arguments of the estimator that a section of the settings is named for."""
    own = {
        name: None if value == "auto" and name != "extension" else value
        for name, value in config[section].items()
    }
    shared = {"random_state": config["seed"], "device": config["device"]}
    return own | shared | ({"n_pcs": config["prepare"]["n_pcs"]} if section != "rfphate" else {})


def tsne_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return whether t-SNE runs on any input, and the arguments of `SteppedTSNE`."""
    own = map_settings(config, "tsne")
    return {"always": own.pop("run") == "always", "tsne": own}
