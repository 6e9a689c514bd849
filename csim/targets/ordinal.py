"""Ordered labels, and the way from a score to one of them."""

from typing import Any

import numpy as np
from scipy.special import expit

from csim.blocks import Array
from csim.targets.labels import read_column

_MOST_LEVELS = 256


def declared_levels(y: Any, order: Any) -> Array | None:
    """The levels from lowest to highest, if `order` or y's type tells them."""
    dtype = getattr(y, "dtype", None)
    if order is None:
        return (
            np.asarray(dtype.categories)
            if dtype is not None and getattr(dtype, "ordered", False)
            else None
        )
    levels = (
        [] if isinstance(order, str | set | frozenset) or not np.iterable(order) else list(order)
    )
    if len(levels) < 2 or len(set(levels)) < len(levels):
        raise ValueError(
            f"order must list two or more different labels, lowest first; got {order!r}."
        )
    return np.array(levels, None if len(set(map(type, levels))) == 1 else object)


def natural_levels(labels: Array) -> Array:
    if labels.dtype.kind == "O" and not any(isinstance(label, str | bytes) for label in labels):
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biuf":
        raise ValueError(
            f"The labels, such as {labels.tolist()[0]!r}, have no order of their own. Pass "
            "order=[lowest, ..., highest], or make y an ordered categorical."
        )
    levels: Array = np.unique(labels)
    return levels


def read_ranks(y: Any, order: Any, n_samples: int) -> tuple[Array, Array, bool]:
    """The levels, each label's position among them, and whether the levels were declared."""
    declared, labels = declared_levels(y, order), read_column(y, n_samples)
    levels = natural_levels(labels) if declared is None else declared
    if len(levels) > _MOST_LEVELS:
        raise ValueError(
            f"y has {len(levels)} levels, and at most {_MOST_LEVELS} are supported. Put them in "
            "bins, or use LandmarkRegressor."
        )
    return levels, ranks_among(labels, levels), declared is not None


def ranks_among(labels: Array, levels: Array) -> Array:
    positions = {level: rank for rank, level in enumerate(levels.tolist())}
    try:
        return np.array([positions[label] for label in labels.tolist()], np.int64)
    except KeyError as error:
        raise ValueError(
            f"y has the label {error}, which is not among {levels.tolist()}."
        ) from None


def evenly_spaced(n_levels: int) -> Array:
    """Thresholds with room for a margin of 1 on either side of each level's middle."""
    return 2.0 * np.arange(n_levels - 1) - (n_levels - 2)


def ranks_of(scores: Array, thresholds: Array) -> Array:
    return np.searchsorted(thresholds, scores)


def level_probabilities(scores: Array, thresholds: Array) -> Array:
    at_most = expit(thresholds - scores[:, None].astype(np.float64))
    probabilities: Array = np.diff(at_most, axis=1, prepend=0, append=1)
    return probabilities
