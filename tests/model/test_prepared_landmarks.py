"""A model prepares its landmarks once, and never uses them when they are out of date."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import csim
from csim import _core
from tests.processes import run_python


@pytest.fixture
def embedding(blobs):
    model = csim.LandmarkEmbedding("gaussian", n_landmarks=9, random_state=0).fit(blobs[0])
    model.transform(blobs[0])
    return model


@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier(random_state=0),
        csim.PairClassifier("manhattan", n_pairs=9, random_state=0),
        csim.NeighborsClassifier("euclidean"),
        csim.KernelRegressor("gaussian"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_they_are_prepared_once(model, blobs, monkeypatch):
    X, y = blobs
    size = len(pickle.dumps(model.fit(X, y)))
    expected = model.predict(X)
    monkeypatch.delattr(_core, "prepare_dense")
    assert_array_equal([model.predict(row[None])[0] for row in X], expected)
    assert len(pickle.dumps(model)) < size + 100


def test_new_landmarks_and_constants_are_noticed(embedding, blobs):
    X = blobs[0]
    twin, before = copy.copy(embedding), embedding.transform(X)
    embedding.landmarks_ = embedding.landmarks_[::-1].copy()
    assert_allclose(embedding.transform(X), before[:, ::-1])
    assert_array_equal(twin.transform(X), before)
    embedding.similarity_.gamma_ *= 2
    assert_allclose(embedding.transform(X), 3 * before[:, ::-1] ** 2)


def test_a_change_in_place_is_refused(embedding):
    with pytest.raises(ValueError, match="read-only"):
        embedding.landmarks_[0] = 0


def test_a_function_may_still_write_to_its_landmarks(blobs):
    measure = csim.Function(lambda _sample, landmark: landmark.flags.writeable, "similarity")
    model = csim.LandmarkEmbedding(measure, n_landmarks=1).fit(blobs[0])
    assert [model.transform(blobs[0][:1]).item() for _ in range(2)] == [1, 1]


def test_sparse_rows_may_follow_dense_ones(embedding, blobs):
    X = blobs[0]
    assert_allclose(embedding.transform(csr_array(X)), embedding.transform(X))


def test_what_gower_first_sees_in_a_call_stays_in_that_call():
    def table(flat, kinds):
        return pd.DataFrame({"flat": flat, "kind": list(kinds)})

    own = table([1.0, 2.0], "az")
    model = csim.LandmarkEmbedding("gower", landmarks=own).fit(table([1.0, 1.0], "ab"))
    for samples, distances in (
        (table([2.0, 1.5], "zq"), [[1, 0], [1, 1]]),
        (table([np.nan, 1.0], "rz"), [[1, 1], [0.5, 0.5]]),
    ):
        assert_allclose(-np.sqrt(2) * model.transform(samples), distances, atol=1e-12)


def test_small_work_starts_no_thread():
    done = run_python(
        """
        import psutil, numpy as np, csim
        X = np.random.default_rng(0).normal(size=(600, 50))
        model = csim.LandmarkClassifier("gaussian", n_landmarks=512, alpha=1, n_jobs=1)
        model.fit(X, X[:, 0] > 0).set_params(n_jobs=2)
        before = psutil.Process().num_threads()
        model.predict(X[:1]), model.predict_proba(X[:10])
        print(psutil.Process().num_threads() - before)
        """
    )
    assert done.stdout.strip() == "0"
