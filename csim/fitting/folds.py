"""Splitting the training samples for validation."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from csim.blocks import Array
from csim.defaults import FEWEST_SAMPLES, FOLDS, HELD_OUT_ROWS, VALIDATION_ROWS
from csim.fitting.dataset import Dataset
from csim.support.parameters import invalid_parameter, is_word
from csim.tasks.labels import check_length

# The rows to train on, and the rows held out.
Fold: TypeAlias = tuple[Array, Array]


def check_cv_parameter(cv: Any) -> Any:
    is_count = isinstance(cv, Integral) and int(cv) >= 2
    is_splits = not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))
    if not (is_count or is_splits or cv is None or is_word(cv, "auto")):
        raise invalid_parameter(
            "cv", cv, "'auto'", "a number of folds above 1", "a splitter", "a list of splits"
        )
    return cv


def make_folds(cv: Any, data: Dataset, random: np.random.Generator) -> list[Fold]:
    """Split the rows that have weight. There may be too few for any fold."""
    (task, known), usable = data.supervision, data.usable
    strata = data.strata if task.has_classes or is_word(cv, "auto") else None
    labels, queries = np.zeros(len(usable), np.int64) if strata is None else strata, known.queries
    groups = queries if data.groups is None else data.groups
    if groups is not None:
        groups = np.asarray(groups)
        check_length("groups", groups, len(labels))
    if is_word(cv, "auto"):
        folds = _automatic_folds(labels, groups, np.flatnonzero(usable), random)
    else:
        if groups is not None and (cv is None or isinstance(cv, Integral)):
            cv = GroupKFold(FOLDS if cv is None else cv)
        rows = np.arange(len(labels))
        splits = check_cv(cv, labels, classifier=strata is not None).split(data.X, labels, groups)
        folds = [(rows[train][usable[train]], rows[test][usable[test]]) for train, test in splits]
    if queries is not None and any(
        np.isin(queries[test], queries[train]).any() for train, test in folds
    ):
        raise ValueError(
            "cv or groups splits a query. Use a splitter of groups, such as GroupKFold."
        )
    return [(train, test) for train, test in folds if len(train) and len(test)]


def _automatic_folds(
    labels: Array, groups: Array | None, rows: Array, random: np.random.Generator
) -> list[Fold]:
    if len(rows) < FEWEST_SAMPLES:
        return []
    if groups is None:
        # Dealing out the rows class by class stratifies them, however small a class is.
        shuffled = random.permutation(rows)
        dealt = shuffled[np.argsort(labels[shuffled], kind="stable")]
        held_out = [np.sort(dealt[fold::FOLDS]) for fold in range(FOLDS)]
    else:
        n_groups = len(np.unique(groups[rows]))
        if n_groups < 2:
            return []
        splits = GroupKFold(min(FOLDS, n_groups)).split(rows, groups=groups[rows])
        held_out = [rows[test] for _train, test in splits]
    enough = np.searchsorted(np.cumsum([len(test) for test in held_out]), HELD_OUT_ROWS) + 1
    folds = [(np.setdiff1d(rows, test, assume_unique=True), test) for test in held_out[:enough]]
    if len(rows) <= VALIDATION_ROWS:
        return folds
    # Whole groups stay or go, so that a query keeps its items.
    owners = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    stays = (random.random(owners.max() + 1) * len(rows) < VALIDATION_ROWS)[owners]
    smaller = [(train[stays[train]], test[stays[test]]) for train, test in folds]
    return smaller if all(len(part) > 1000 for fold in smaller for part in fold) else folds
