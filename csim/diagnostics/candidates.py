"""Ranks candidate measures by held-out score."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv, cross_validate

from csim.estimators.classifiers import LandmarkClassifier
from csim.estimators.regressor import LandmarkRegressor
from csim.parameters import refuse
from csim.printing import format_table
from csim.runtime import Work
from csim.similarities.measure import Measure
from csim.similarities.precomputed import Precomputed
from csim.targets.labels import guess_targets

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
            [
                each.name,
                f"{each.score:.4g}",
                f"{each.score_std:.2g}",
                1e9 * each.seconds_per_pair,
                each.fit_seconds,
            ]
            for each in self
        ]
        return format_table(["measure", "score", "±", "ns a pair", "s a fit"], rows, 1)


def compare(
    X: Any,
    y: Any,
    similarities: Any,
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
    similarities : list of measures or names, or a dict of them by name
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
    """
    if (
        not isinstance(similarities, Mapping | Sequence)
        or isinstance(similarities, str)
        or not similarities
    ):
        raise refuse("similarities", similarities, "a list of measures", "a dict of them")
    named = (
        similarities.items()
        if isinstance(similarities, Mapping)
        else [(each, each) for each in similarities]
    )
    if estimator is None:
        has_classes = guess_targets(y, len(y))[0].classes
        estimator = (LandmarkClassifier if has_classes else LandmarkRegressor)(random_state=0)
    stratified = is_classifier(estimator)
    if groups is not None and (cv is None or isinstance(cv, int)):
        cv = GroupKFold(cv or 5)
    elif cv is None:
        cv = (StratifiedKFold if stratified else KFold)(5, shuffle=True, random_state=0)
    folds = list(check_cv(cv, y, classifier=stratified).split(np.zeros(len(y)), y, groups))
    ranking = Ranking()
    for name, similarity in named:
        model = clone(estimator).set_params(similarity=similarity)
        found = cross_validate(
            model,
            X,
            y,
            cv=folds,
            scoring=scoring,
            params=params,
            error_score="raise",
            return_estimator=True,
        )
        scores, cost = found["test_score"], _time_a_pair(found["estimator"][0])
        figures = (scores.mean(), scores.std(), cost, found["fit_time"].mean())
        ranking.append(Candidate(" ".join(str(name).split()), similarity, *map(float, figures)))
    ranking.sort(key=lambda each: np.inf if np.isnan(each.score) else -each.score)
    return ranking


def _time_a_pair(model: Any) -> float:
    measure: Measure = model.similarity_
    if isinstance(measure, Precomputed):
        return 0.0
    side = int(np.sqrt(_TIMED_NANOSECONDS / measure._pair_cost(model.landmarks_)))
    count = min(max(side, 4), measure._count(model.landmarks_))
    some, work = measure._take_landmarks(model.landmarks_, np.arange(count)), Work(1)
    start = time.perf_counter()
    measure._compare(some, some, model._dtype, work).store(work)
    return (time.perf_counter() - start) / count**2
