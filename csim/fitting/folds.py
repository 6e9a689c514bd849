"""Splits the training samples for validation."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GroupKFold, check_cv

from csim import defaults
from csim.blocks import Array
from csim.fitting.dataset import Dataset
from csim.support.parameters import invalid_parameter, is_word

# The rows to train on, and the rows held out.
Fold: TypeAlias = tuple[Array, Array]


def check_cv_parameter(cv: Any) -> Any:
    is_count = isinstance(cv, Integral) and int(cv) >= 2
    is_splits = not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))
    if not (is_count or is_splits or cv is None or is_word(cv, "auto")):
        accepted = "'auto'", "a number of folds above 1", "a splitter", "a list of splits"
        raise invalid_parameter("cv", cv, *accepted)
    return cv


def make_folds(cv: Any, data: Dataset, random: np.random.Generator) -> list[Fold]:
    """Split the samples. There may be too few for any fold."""
    if is_word(cv, "auto"):
        folds = _automatic_folds(data, random, defaults.VALIDATION_ROWS)
    elif cv is None or isinstance(cv, Integral):
        folds = _counted_folds(int(cv or defaults.FOLDS), data, random)
    else:  # A splitter numbers the rows as they were given.
        given = data.given or data
        rows = data.positions(np.arange(len(given.samples)))
        splits = check_cv(cv).split(given.X, _classes(given), _given_groups(given))
        parts = [(rows[train], rows[test]) for train, test in splits]
        folds = [(train[train >= 0], test[test >= 0]) for train, test in parts]
    queries = data.supervision[1].queries
    for train, test in folds:
        if queries is not None and np.isin(queries[test], queries[train]).any():
            raise ValueError(
                "cv or groups splits a query. Use a splitter of groups, such as GroupKFold."
            )
    return [(train, test) for train, test in folds if len(train) and len(test)]


def first_fold(cv: Any, data: Dataset, random: np.random.Generator) -> list[Fold]:
    """Return the first fold, if there is one, with every sample on one of its sides."""
    is_automatic = is_word(cv, "auto")
    return (
        _automatic_folds(data, random, math.inf) if is_automatic else make_folds(cv, data, random)
    )[:1]


def dealt_folds(data: Dataset, random: np.random.Generator) -> list[Fold]:
    """Return folds however few the samples are. They are too few to choose by."""
    rows, groups = np.arange(len(data.samples)), _joined_groups(data)
    tests = _deal(data, defaults.FOLDS, random)
    if groups is not None:
        tests = [np.flatnonzero(groups % defaults.FOLDS == k) for k in range(defaults.FOLDS)]
    return [(np.setdiff1d(rows, test), test) for test in tests if 0 < len(test) < len(rows)]


def keep_rows(folds: Sequence[Fold], rows: Array, n_rows: int) -> list[Fold]:
    """Return the folds of these rows alone, as positions among them."""
    places = np.full(n_rows, -1)
    places[rows] = np.arange(len(rows))
    kept = [[np.sort(places[part][places[part] >= 0]) for part in fold] for fold in folds]
    return [(train, test) for train, test in kept if len(train) and len(test)]


def left_out_together(data: Dataset) -> Array | None:
    """Return a number for each sample, shared within a group and by equal samples."""
    groups = _joined_groups(data)
    return data.copies if groups is None else groups


def count_independent(data: Dataset) -> int:
    """Return the number of samples, with a group of the user's counted once."""
    return len(data.samples) if data.groups is None else len(np.unique(data.groups))


def minority_of(data: Dataset) -> Array:
    """Return a mask of the rows outside the commonest class. Without classes, that is all."""
    counts = np.bincount(classes := _classes(data))
    is_minority: Array = counts[classes] < counts.max()
    return is_minority if is_minority.any() else ~is_minority


def _classes(data: Dataset) -> Array:
    task, labels = data.supervision
    return (
        labels.y if task.has_classes and labels.y.ndim == 1 else np.zeros(len(labels.y), np.int64)
    )


def _given_groups(data: Dataset) -> Array | None:
    return data.supervision[1].queries if data.groups is None else data.groups


def _joined_groups(data: Dataset) -> Array | None:
    """Number the user's groups, with those joined that share a sample, if enough are left."""
    if (given := _given_groups(data)) is None:
        return None
    groups: Array = np.unique(given, return_inverse=True)[1]
    if data.copies is None or data.supervision[1].queries is not None:
        return groups
    size = 2 * len(groups)
    links = coo_array((np.ones(len(groups)), (groups, len(groups) + data.copies)), (size, size))
    joined: Array = connected_components(links, directed=False)[1][groups]
    return joined if np.bincount(joined).max() * defaults.FOLDS <= 2 * len(groups) else groups


def _deal(data: Dataset, count: int, random: np.random.Generator) -> list[Array]:
    """Deal out the samples class by class, which stratifies them, with equal ones together."""
    copies = np.arange(len(data.samples)) if data.copies is None else data.copies
    shuffled = random.permutation(np.unique(copies, return_index=True)[1])
    strata = np.zeros(len(shuffled)) if data.strata is None else data.strata[shuffled]
    # The classes go by first appearance, so that their names don't matter.
    _, firsts, numbers = np.unique(strata, return_index=True, return_inverse=True)
    folds = np.empty(len(shuffled), np.int64)
    folds[copies[shuffled[np.argsort(firsts[numbers], kind="stable")]]] = (
        np.arange(len(folds)) % count
    )
    return [np.flatnonzero(folds[copies] == fold) for fold in range(count)]


def _counted_folds(count: int, data: Dataset, random: np.random.Generator) -> list[Fold]:
    rows, groups = np.arange(len(data.samples)), _joined_groups(data)
    if groups is not None:
        enough = len(np.unique(groups)) >= count
        return list(GroupKFold(count).split(rows, groups=groups if enough else _given_groups(data)))
    if data.copies is not None:
        return [(np.setdiff1d(rows, test), test) for test in _deal(data, count, random)]
    splitter = check_cv(count, _classes(data), classifier=data.supervision[0].has_classes)
    return list(splitter.split(rows, _classes(data)))


def _automatic_folds(data: Dataset, random: np.random.Generator, most_rows: float) -> list[Fold]:
    rows, groups = np.arange(len(data.samples)), _joined_groups(data)
    n_groups = len(rows) if groups is None else len(np.unique(groups))
    if len(rows) < defaults.FEWEST_SAMPLES or n_groups < 2:
        return []
    if groups is None:
        held_out = _deal(data, defaults.FOLDS, random)
    else:
        splitter = GroupKFold(min(defaults.FOLDS, n_groups))
        held_out = [test for _train, test in splitter.split(rows, groups=groups)]
    is_minority = minority_of(data)
    counts = np.cumsum([(len(test), is_minority[test].sum()) for test in held_out], axis=0)
    n_short = (counts < (defaults.HELD_OUT_ROWS, defaults.MINORITY_ROWS)).any(axis=1).sum()
    folds = [
        (np.setdiff1d(rows, test, assume_unique=True), test) for test in held_out[: n_short + 1]
    ]
    share = max(most_rows / len(rows), defaults.MINORITY_ROWS / counts[len(folds) - 1, 1])
    if share >= 1:
        return folds
    # Whole groups stay or go, so that a query keeps its items.
    owners = rows if groups is None else groups
    stays = (random.random(owners.max() + 1) < share)[owners]
    smaller = [(train[stays[train]], test[stays[test]]) for train, test in folds]
    return smaller if all(len(part) > 1000 for fold in smaller for part in fold) else folds
