"""The measures on images and piles of mass serve every model, as their matrices would."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import csim
from tests.reference.transport import grid_costs

DISTANCES = csim.Precomputed("distance")


def as_points(images):
    return [(np.argwhere(image > 0), image[image > 0]) for image in images]


CASES = {
    "two-sided": (csim.TangentDistance(), np.asarray),
    "one-sided": (csim.TangentDistance((8, 8), 0.5, 1, ["rotate"]), lambda X: X.reshape(-1, 64)),
    "grid": (csim.EMD(grid=(8, 8), ground="manhattan"), np.asarray),
    "cost": (csim.EMD(grid_costs((8, 8), "euclidean") + np.tri(64)), lambda X: X.reshape(-1, 64)),
    "points": (csim.EMD(normalize=False), as_points),
}


@pytest.fixture(params=CASES)
def case(request, digits):
    measure, convert = CASES[request.param]
    rows = np.flatnonzero(digits[2] < 3)[:45]
    return measure, convert(digits[0][rows].reshape(-1, 8, 8)), digits[2][rows]


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (csim.LandmarkEmbedding(n_landmarks=9, transfer="log", random_state=0), "transform"),
        (csim.PairEmbedding(n_pairs=4, random_state=0), "transform"),
        (csim.LandmarkClassifier(n_landmarks=9, random_state=0), "decision_function"),
        (csim.PairClassifier(n_pairs=4, alpha=0.1, random_state=0), "decision_function"),
        (csim.LandmarkRegressor(n_landmarks=9, n_nonzero=4, random_state=0), "predict"),
        (
            csim.LandmarkOrdinalRegressor(n_landmarks=9, alpha=1, random_state=0),
            "decision_function",
        ),
        (csim.DBoostClassifier(n_pairs=4, random_state=0), "decision_function"),
        (csim.KernelRegressor(), "predict"),
        (csim.NeighborsClassifier(n_neighbors=3), "predict_proba"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_model_equals_that_on_the_matrix(case, model, method):
    measure, X, y = case
    values = csim.pairwise(X, None, measure)
    fitted = clone(clone(model).set_params(similarity=measure)).fit(X, y)
    expected = getattr(clone(model).set_params(similarity=DISTANCES).fit(values, y), method)(values)
    assert_allclose(getattr(pickle.loads(pickle.dumps(fitted)), method)(X), expected, atol=1e-6)


def test_dselect(case):
    measure, X, y = case
    values = csim.pairwise(X, None, measure)
    chosen = csim.dselect(X, 8, measure, random_state=0)
    assert_array_equal(chosen, csim.dselect(values, 8, DISTANCES, random_state=0))
    model = csim.LandmarkClassifier(measure, n_landmarks=12, landmarks="dselect", random_state=0)
    assert cross_val_score(model, X, y, cv=3, error_score="raise").mean() > 0.75


def test_own_landmarks_and_pairs(case):
    measure, X, _ = case
    values = csim.pairwise(X, X[:4], measure)
    singles = csim.LandmarkEmbedding(measure, landmarks=X[:4])
    assert_allclose(singles.fit_transform(X), -values / 2)
    assert_allclose(csim.pairwise(X, singles.landmarks_, measure), values)
    pairs = csim.PairEmbedding(measure, pairs=(X[:2], X[2:4])).fit_transform(X)
    assert_allclose(pairs, values[:, 2:] - values[:, :2])
