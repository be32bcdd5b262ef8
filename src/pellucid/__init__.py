"""Explainable maps of single-cell and proteomics data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pellucid.errors import InputError

if TYPE_CHECKING:
    from pellucid import pl, tl
    from pellucid.evnet.estimator import EVNet
    from pellucid.panel.estimator import PanelSelector
    from pellucid.pdd.estimator import PDD
    from pellucid.preparation.fitted import Preparation
    from pellucid.readers.dispatch import read
    from pellucid.rfphate.estimator import RFPHATE
    from pellucid.tsne.estimator import SteppedTSNE

__version__ = "0.5.0"
__all__ = [
    "PDD",
    "RFPHATE",
    "EVNet",
    "InputError",
    "PanelSelector",
    "Preparation",
    "SteppedTSNE",
    "pl",
    "read",
    "tl",
]

# Loaded on first use: torch and anndata take seconds to import, and most callers need one at most.
_MODULES = {
    "EVNet": "pellucid.evnet.estimator",
    "PDD": "pellucid.pdd.estimator",
    "PanelSelector": "pellucid.panel.estimator",
    "Preparation": "pellucid.preparation.fitted",
    "RFPHATE": "pellucid.rfphate.estimator",
    "SteppedTSNE": "pellucid.tsne.estimator",
    "read": "pellucid.readers.dispatch",
}


def __getattr__(name: str) -> Any:
    if name in ("pl", "tl"):
        return import_module(f"pellucid.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'pellucid' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
