"""The held-out score behind the verdict of `goodness`."""

import warnings

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.estimators.classifiers import LandmarkClassifier
from csim.estimators.regressor import LandmarkRegressor
from csim.measures.precomputed import Precomputed
from csim.samples.duplicates import number_copies
from csim.samples.rows import Rows


def held_out_score(
    values: Array,
    kind: str,
    y: Array,
    has_classes: bool,
    random: np.random.Generator,
    n_jobs: int | None,
) -> tuple[float, float, float]:
    """Return a default model's accuracy or R², a constant's, and their difference's error."""
    order, copies = random.permutation(len(y)), number_copies(Rows(values))
    order = order[np.argsort(y[order], kind="stable")] if has_classes else order
    folds = np.argsort(order) % defaults.VERDICT_FOLDS
    if copies is not None:  # A sample's twin would give it away.
        folds = folds[np.unique(copies, return_index=True)[1]][copies]
    estimator = LandmarkClassifier if has_classes else LandmarkRegressor
    model = estimator(Precomputed(kind), n_jobs=n_jobs, random_state=int(random.integers(2**31)))
    predicted = np.empty_like(y)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(np.unique(y[train])) < 2:
            return np.nan, np.nan, np.nan
        # They would speak of a matrix and a model that the user has never seen.
        with warnings.catch_warnings(action="ignore"):
            model.fit(values[np.ix_(train, train)], y[train])
            predicted[test] = model.predict(values[np.ix_(test, train)])
    if has_classes:
        errors, blind = 1.0 * (predicted != y), 1.0 * (y != np.bincount(y).argmax())
    else:
        errors, blind = (np.square((each - y) / y.std()) for each in (predicted, y.mean()))
    spread = float(np.std(blind - errors) / np.sqrt(len(y)))
    return 1 - float(errors.mean()), max(0.0, round(1 - float(blind.mean()), 12)), spread
