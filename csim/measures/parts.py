"""Checks the `parts` and `weights` of a `Combined`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from csim.blocks import Array
from csim.measures.base import Measure
from csim.support.parameters import check_not_negative, invalid_parameter, is_word

RESERVED_NAMES = ("parts", "weights")


class Part(NamedTuple):
    """A part as the user gives it."""

    name: str
    measure: Any
    columns: Any = None


def as_measure(similarity: Any, X: Any = None) -> Measure:
    from csim.measures import registry  # Here, since it imports `Combined`.

    return registry.as_measure(similarity, X)


def is_part(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) in (2, 3) and isinstance(given[0], str)


def check_parts(parts: Any) -> list[Part]:
    if not (isinstance(parts, tuple | list) and parts and all(map(is_part, parts))):
        raise invalid_parameter(
            "parts", parts, "a list of (name, measure, columns) or (name, measure)"
        )
    names = [part[0] for part in parts]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"Two parts are named {name!r}.")
        if not name or "__" in name or name in RESERVED_NAMES:
            raise ValueError(
                f"A part can't be named {name!r}: set_params needs a name without '__' that is "
                "not 'parts' or 'weights'."
            )
    return [Part(*part) for part in parts]


def check_weights(weights: Any, names: list[str]) -> Array:
    """Return a share for each part. Those that are to be learned start equal."""
    if is_word(weights, "learn", "equal"):
        return np.full(len(names), 1 / len(names))
    if not isinstance(weights, Mapping) or weights.keys() != {*names}:
        accepted = "'learn'", "'equal'", f"a mapping with a number for each of {names}"
        raise invalid_parameter("weights", weights, *accepted)
    given = np.array([check_not_negative(f"weights[{n!r}]", weights[n]) for n in names])
    if not given.any():
        raise ValueError("All the weights are 0. At least one part needs a weight.")
    shares: Array = given / given.max()
    return shares / float(shares.sum())
