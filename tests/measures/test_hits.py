"""Precomputed on a sparse matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import csim

SIMILARITIES = csim.Precomputed("similarity")


@pytest.fixture
def hits(random):
    y = np.arange(90) % 3
    found = (random.random((90, 90)) < np.where(y[:, None] == y, 0.5, 0.03)) | np.eye(
        90, dtype=bool
    )
    return sparse.csr_array(found * random.uniform(1, 5, found.shape)), y


@pytest.mark.filterwarnings("ignore:.*rows have no hit")
@pytest.mark.parametrize(("kind", "fill"), [("similarity", None), ("distance", 7.0)])
@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier(solver="exact", transfer=csim.Exponential(1)),
        csim.LandmarkClassifier(solver="exact", transfer=np.tanh, fit_intercept=False),
        csim.LandmarkClassifier(penalty="l1", transfer="log", loss="logistic"),
        csim.LandmarkRegressor(transfer="identity"),
        csim.LandmarkRegressor(transfer="identity", n_nonzero=9, loss="huber"),
        csim.LandmarkOrdinalRegressor(transfer="log", n_landmarks=40, landmarks="dselect"),
        csim.PairClassifier(transfer=csim.Ramp(2), n_pairs=9),
    ],
    ids=lambda model: type(model).__name__,
)
def test_models_equal_those_on_the_filled_matrix(hits, model, kind, fill):
    X, y = hits
    full = np.where(X.toarray() == 0, fill or 0, X.toarray())
    measure = csim.Precomputed(kind, fill_value=fill)
    model = clone(model).set_params(
        similarity=measure, alpha=3e-3, whiten=False, tol=1e-12, random_state=0
    )
    method = "decision_function" if hasattr(model, "decision_function") else "predict"
    expected = getattr(clone(model).fit(full, y), method)(full)
    assert_allclose(getattr(model.fit(X, y), method)(X), expected, atol=1e-3)
    assert_allclose(getattr(model, method)(X[:, model.landmark_indices_]), expected, atol=1e-3)


def test_it_cross_validates_with_the_defaults(hits):
    model = csim.LandmarkClassifier(SIMILARITIES, random_state=0)
    assert cross_val_score(model, *hits, error_score="raise").mean() > 0.95


def test_the_embedding_stays_sparse(hits):
    features = csim.LandmarkEmbedding(SIMILARITIES).fit_transform(hits[0])
    assert features.nnz == hits[0].nnz
    assert_allclose(features.toarray(), hits[0].toarray() / np.sqrt(90))


@pytest.mark.parametrize("model", [csim.LandmarkClassifier, csim.NeighborsClassifier])
def test_rows_without_a_hit_are_counted(hits, model):
    X, y = hits
    fitted = model(SIMILARITIES).fit(X, y)
    new = sparse.vstack([X[:3], sparse.csr_array((2, 90))])
    with pytest.warns(UserWarning, match="2 of 5 rows have no hit.*row 3"):
        assert_array_equal(fitted.predict(new)[:3], y[:3])


def test_distances_need_a_fill_value_and_keep_their_zeros():
    X = sparse.coo_array(([0.0, 2.0], ([0, 1], [0, 1])))
    with pytest.raises(ValueError, match="fill_value"):
        csim.pairwise(X, None, csim.Precomputed("distance"))
    found = csim.pairwise(X, None, csim.Precomputed("distance", fill_value=9))
    assert_array_equal(found, [[0, 9], [9, 2]])
