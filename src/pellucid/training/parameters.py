"""Refuse an estimator's wrong parameters by name."""

from collections.abc import Collection, Mapping
from math import inf
from numbers import Integral, Real

from sklearn.base import BaseEstimator

from pellucid.errors import InputError, suggestion


def check_parameters(
    estimator: BaseEstimator,
    choices: Mapping[str, Collection[str]],
    least: Mapping[str, int],
    ranges: Mapping[str, tuple[float, float]],
) -> None:
    """Check words, whole numbers and numbers. None passes where it is the default."""
    defaults = type(estimator)().get_params()
    for name, value in estimator.get_params().items():
        if value is None and defaults[name] is None:
            continue
        if name in choices and value not in choices[name]:
            raise InputError(f"{name} is {value!r}; {suggestion(value, choices[name])}")
        low, high = ranges.get(name, (least.get(name, -inf), inf))
        kind, noun = (Integral, "whole number") if name in least else (Real, "number")
        is_number = isinstance(value, kind) and not (name in least and isinstance(value, bool))
        if name in (*least, *ranges) and not (is_number and low <= value <= high):
            span = f"from {low:g} to {high:g}" if high < inf else f"of at least {low:g}"
            raise InputError(f"{name} is {value!r}; use a {noun} {span}")
