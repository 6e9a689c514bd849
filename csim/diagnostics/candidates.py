"""Ranks candidate measures by held-out score."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv, cross_validate
from sklearn.utils.metadata_routing import get_routing_for_object

from csim.blocks import Work
from csim.diagnostics.proposals import propose
from csim.estimators.base import model_of
from csim.estimators.classifiers import LandmarkClassifier
from csim.estimators.regressor import LandmarkRegressor
from csim.measures.registry import as_measure
from csim.model.landmarks import Landmarks
from csim.samples.frames import is_frame, is_series
from csim.samples.matrices import natural_dtype
from csim.support.parameters import invalid_parameter
from csim.support.printing import format_table
from csim.tasks.guess import guess_task

_TIMED_NANOSECONDS = 2e7


class Candidate(NamedTuple):
    name: str
    similarity: Any
    # The mean and the deviation over the folds.
    score: float
    score_std: float
    # Measured on one thread.
    seconds_per_pair: float
    fit_seconds: float


class Ranking(list[Candidate]):
    """A list, best first, that prints as a table."""

    def __repr__(self) -> str:
        rows = [
            [name, f"{score:.4g}", f"{deviation:.2g}", 1e9 * per_pair, per_fit]
            for name, _similarity, score, deviation, per_pair, per_fit in self
        ]
        return format_table(["measure", "score", "±", "ns a pair", "s a fit"], rows, 1)


def compare(
    X: Any,
    y: Any,
    similarities: Any = None,
    *,
    estimator: Any = None,
    cv: Any = None,
    scoring: Any = None,
    groups: Any = None,
    params: dict[str, Any] | None = None,
) -> Ranking:
    """Cross-validate a model under each of several measures, all on the same folds.

    Parameters
    ----------
    X : samples that all the measures take
    y : labels or values
    similarities : list of measures or names, a dict of them by name, or None
        None takes a few that suit the form of X.
    estimator : csim estimator or None
        Its `similarity` is replaced. None is `LandmarkClassifier` or `LandmarkRegressor`, as y
        suggests.
    cv, scoring, groups, params
        As in scikit-learn's `cross_validate`. Without `cv`, there are five shuffled folds.

    Returns
    -------
    list, best first, that prints as a table
        Each item has `name`, `similarity`, `score`, `score_std`, `seconds_per_pair` and
        `fit_seconds`. `pandas.DataFrame` takes it.

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ranking = csim.compare(X, y, ["euclidean", "chebyshev"], cv=2)
    >>> len(ranking)
    2
    """
    if similarities is None:
        similarities = propose(X)
    is_collection = isinstance(similarities, Mapping | Sequence) and len(similarities) > 0
    if not is_collection or isinstance(similarities, str):
        raise invalid_parameter(
            "similarities", similarities, "a list of measures", "a dict of them"
        )
    is_named = isinstance(similarities, Mapping)
    named = similarities.items() if is_named else [(each, each) for each in similarities]
    if estimator is None:
        has_classes = guess_task(y, len(y))[0].has_classes
        estimator = (LandmarkClassifier if has_classes else LandmarkRegressor)(random_state=0)
    params = dict(params or {})  # With routing, scikit-learn 1.6 fails on None.
    if get_config()["enable_metadata_routing"] and "groups" in params:
        groups = params["groups"]
        if not get_routing_for_object(estimator).consumes("fit", ["groups"]):
            del params["groups"]
    stratified = is_classifier(estimator)
    if groups is not None and (cv is None or isinstance(cv, int)):
        cv = GroupKFold(cv or 5)
    elif cv is None:
        cv = (StratifiedKFold if stratified else KFold)(5, shuffle=True, random_state=0)
    folds = list(check_cv(cv, y, classifier=stratified).split(np.zeros(len(y)), y, groups))
    ranking, options = Ranking(), {"cv": folds, "scoring": scoring, "params": params}
    for name, similarity in named:
        model = clone(estimator).set_params(similarity=similarity)
        rows = _as_rows(X, similarity)
        found = cross_validate(
            model, rows, y, **options, error_score="raise", return_estimator=True
        )
        scores, cost = found["test_score"], _time_a_pair(model_of(found["estimator"][0]).landmarks)
        figures = (scores.mean(), scores.std(), cost, found["fit_time"].mean())
        ranking.append(Candidate(" ".join(str(name).split()), similarity, *map(float, figures)))
    ranking.sort(key=lambda each: np.inf if np.isnan(each.score) else -each.score)
    return ranking


def _as_rows(X: Any, similarity: Any) -> Any:
    """Return X in a form that scikit-learn can split by position."""
    measure, work = as_measure(similarity, X), Work()
    if not measure.rearranges or not (is_frame(X) or is_series(X) or getattr(X, "ndim", 0) == 1):
        return X
    samples = measure.read(X, natural_dtype(X), "X", work)
    if samples.holds_values:
        measure.fitted_on(samples, work)  # It checks the labels, which the folds won't have.
    return samples.unwrap()


def _time_a_pair(landmarks: Landmarks) -> float:
    if landmarks.samples.column_numbers is not None:
        return 0.0
    measure, work = landmarks.measure, Work(1)
    side = int(np.sqrt(_TIMED_NANOSECONDS / measure.pair_cost(landmarks.samples)))
    some = landmarks.samples.take(np.arange(min(max(side, 4), len(landmarks))))
    start = time.perf_counter()
    measure.blocks(some, some, landmarks.dtype, work).store(work)
    return (time.perf_counter() - start) / len(some) ** 2
