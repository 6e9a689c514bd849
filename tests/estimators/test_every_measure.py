"""The contract: every measure serves every estimator as its matrix would, in any container.

scikit-learn's common checks skip samples that are not rows of numbers.
"""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

import csim
from csim import Measure
from tests.estimators.measures import CASES

_FIXED = {"n_landmarks": 9, "transfer": "log", "random_state": 0}
MODELS = [
    (csim.LandmarkEmbedding(**_FIXED), "transform"),
    (csim.PairEmbedding(n_pairs=4, random_state=0), "transform"),
    (csim.LandmarkClassifier(**_FIXED, alpha=[1, 0.1]), "decision_function"),
    (
        csim.PairClassifier(n_pairs=4, transfer=csim.Ramp(2), alpha=1, random_state=0),
        "decision_function",
    ),
    (csim.LandmarkRegressor(**_FIXED, n_nonzero=4), "predict"),
    (csim.LandmarkOrdinalRegressor(**_FIXED, alpha=1), "decision_function"),
    (csim.LandmarkRanker(**_FIXED, alpha=1), "predict"),
    (csim.DBoostClassifier(n_pairs=4, random_state=0), "decision_function"),
    (csim.KernelRegressor(), "predict"),
    (csim.NeighborsClassifier(n_neighbors=3), "predict_proba"),
]


@pytest.fixture(params=CASES, scope="module")
def case(request, digits):
    measure, convert = CASES[request.param]
    rows = np.flatnonzero(digits[2] < 3)[:45]
    X = convert(digits[0][rows].reshape(-1, 8, 8))
    return measure, X, digits[2][rows], csim.pairwise(X, None, measure)


def containers(X):
    if not isinstance(X, list):
        return [X]
    objects = np.fromiter(X, object, len(X))
    return [X, objects, pd.Series(objects, index=np.arange(len(X))[::-1])]


def fit(model, measure, X, y):
    extra = {"qid": np.arange(len(y)) // 9} if isinstance(model, csim.LandmarkRanker) else {}
    return clone(clone(model).set_params(similarity=measure)).fit(X, y, **extra)


def test_nothing_is_left_out():
    classes = {each for each in vars(csim).values() if isinstance(each, type)}
    measures = {each for each in classes if issubclass(each, Measure)} - {csim.Precomputed, Measure}
    assert measures == {type(measure) for measure, _ in CASES.values()}
    models = {each for each in classes if "similarity" in getattr(each, "_get_param_names", list)()}
    assert models == {type(model) for model, _ in MODELS}


@pytest.mark.parametrize(("model", "method"), MODELS, ids=lambda value: type(value).__name__)
def test_a_model_equals_that_on_the_matrix(case, model, method, tmp_path):
    measure, X, y, values = case
    expected = getattr(fit(model, csim.Precomputed(measure.kind), values, y), method)(values)
    for given in containers(X):
        fitted = pickle.loads(pickle.dumps(fit(model, measure, given, y)))
        assert_allclose(getattr(fitted, method)(given), expected, atol=1e-6)
    assert_allclose(getattr(fitted, method)(X[:1]), expected[:1], atol=1e-6)
    assert len(getattr(fitted, method)(X[:0])) == 0
    csim.save(fitted, tmp_path / "model")
    loaded = csim.load(tmp_path / "model", measure if hasattr(measure, "f") else None)
    assert_array_equal(getattr(loaded, method)(X), getattr(fitted, method)(X))


def test_pipelines_cross_validate_in_workers(case):
    measure, X, y, _ = case
    pipeline = make_pipeline(
        csim.LandmarkEmbedding(
            measure, n_landmarks=12, landmarks="dselect", whiten=True, random_state=0
        ),
        csim.PegasosClassifier(alpha=0.1, max_iter=50, tol=None, random_state=0),
    )
    expected = cross_val_predict(pipeline, X, y, cv=3)
    assert np.mean(expected == y) > 0.6
    assert_array_equal(cross_val_predict(pipeline, containers(X)[-1], y, cv=3, n_jobs=2), expected)


def test_dselect_and_nearest(case):
    measure, X, _, values = case
    matrix = csim.Precomputed(measure.kind)
    chosen = csim.dselect(X, 8, measure, random_state=0)
    assert_array_equal(chosen, csim.dselect(values, 8, matrix, random_state=0))
    assert_allclose(csim.nearest(X, X, measure, 3)[0], csim.nearest(values, None, matrix, 3)[0])


def test_own_landmarks_and_pairs(case):
    measure, X, _, values = case
    similarities = values[:, :4] * (-1 if measure.kind == "distance" else 1)
    singles = csim.LandmarkEmbedding(measure, landmarks=X[:4])
    assert_allclose(singles.fit_transform(X), similarities / 2, atol=1e-9)
    assert_allclose(
        csim.pairwise(X, singles.landmarks_, singles.similarity_), values[:, :4], atol=1e-9
    )
    pairs = csim.PairEmbedding(measure, pairs=(X[:2], X[2:4])).fit_transform(X)
    assert_allclose(pairs, similarities[:, :2] - similarities[:, 2:], atol=1e-9)
