import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_predict

import csim

pytestmark = pytest.mark.native

MODELS = pytest.mark.parametrize("model", [csim.LandmarkClassifier, csim.PairClassifier])
DISTANCES = csim.Precomputed("distance")
POINTS, LABELS = np.array([0.0, 1, 2, 7, 8, 10]), np.array([0, 0, 0, 1, 1, 1])


def uphill(a, b):
    return np.abs(a - b) + np.maximum(a - b, 0)


UPHILL = csim.Function(uphill, "distance")
SQUARE = uphill(POINTS[:, None], POINTS)


@MODELS
@pytest.mark.parametrize("rule", ["random", "dselect", "farthest"])
def test_it_equals_the_callable_route(model, rule):
    settings = {"n_landmarks": 2, "landmarks": rule, "random_state": 0}
    new = np.array([0.5, 6, 9])
    expected = model(UPHILL, **settings).fit(POINTS, LABELS).decision_function(new)
    fitted, values = model(DISTANCES, **settings).fit(SQUARE, LABELS), uphill(new[:, None], POINTS)
    assert_allclose(fitted.decision_function(values), expected)
    assert_allclose(fitted.decision_function(values[:, fitted.landmark_indices_]), expected)
    with pytest.raises(ValueError, match=r"\(3, 6\), or \(3, 2\)"):
        fitted.predict(values[:, :5])


@MODELS
def test_cross_validation_slices_both_axes(model):
    found, expected = (
        cross_val_predict(
            model(measure, n_landmarks=2, random_state=0),
            X,
            LABELS,
            cv=3,
            method="decision_function",
        )
        for measure, X in ((DISTANCES, SQUARE), (UPHILL, POINTS))
    )
    assert_allclose(found, expected)


@MODELS
def test_negative_eigenvalues(model):
    values = [[0, 1], [1, 0]]
    fitted = model(csim.Precomputed("similarity"), random_state=0).fit(values, [0, 1])
    assert_array_equal(fitted.predict(values), [0, 1])


def test_columns_as_landmarks():
    values, columns = SQUARE[:, [5, 0, 2]], csim.Precomputed("distance", square=False)
    own = csim.LandmarkClassifier(UPHILL, landmarks=POINTS[[5, 0, 2]], random_state=0)
    fitted = csim.LandmarkClassifier(columns, random_state=0).fit(values, LABELS)
    assert_allclose(fitted.coef_, own.fit(POINTS, LABELS).coef_)
    with pytest.raises(ValueError, match="square=False"):
        csim.LandmarkClassifier(DISTANCES).fit(values, LABELS)
    with pytest.raises(ValueError, match="landmarks are columns"):
        csim.LandmarkClassifier(columns, landmarks="dselect").fit(values, LABELS)
    with pytest.raises(ValueError, match="have no labels"):
        csim.PairClassifier(columns).fit(values, LABELS)


def test_own_landmarks_and_pairs_are_column_numbers():
    singles = csim.LandmarkEmbedding(DISTANCES, landmarks=[4, 1]).fit_transform(SQUARE)
    assert_allclose(singles, -SQUARE[:, [1, 4]] / np.sqrt(2))
    pairs = csim.PairEmbedding(DISTANCES, pairs=([5, 3], [0, 0])).fit_transform(SQUARE)
    assert_allclose(pairs, SQUARE[:, [0, 0]] - SQUARE[:, [5, 3]])
    with pytest.raises(ValueError, match="column numbers below 6"):
        csim.LandmarkEmbedding(DISTANCES, landmarks=[6]).fit(SQUARE)


def test_named_columns_are_checked():
    frame = pd.DataFrame(SQUARE, columns=list("abcdef"))
    fitted = csim.LandmarkClassifier(DISTANCES, landmarks=[1, 4], random_state=0).fit(frame, LABELS)
    assert_array_equal(fitted.predict(frame[["b", "e"]]), LABELS)
    with pytest.raises(ValueError, match="Column 0 of X is 'e'"):
        fitted.predict(frame[["e", "b"]])
