"""Fits whose similarities don't fit in `max_memory`."""

import os
import tempfile
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import csim

COSTLY = csim.Function(cdist, "distance", batched=True)


@pytest.fixture
def sorted_classes(random):
    y = np.arange(600) // 200
    return random.normal(size=(600, 4)) + 2 * np.eye(4)[y], y


def temporary_files():
    links = (os.path.join("/proc/self/fd", name) for name in os.listdir("/proc/self/fd"))
    return [
        link for link in links if os.path.exists(link) and os.stat(link).st_size == 600 * 20 * 8
    ]


@pytest.mark.parametrize("measure", ["euclidean", COSTLY], ids=["recomputed", "spilled"])
@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier(solver="exact", transfer="log", alpha=[0.1, 0.01], cv=2),
        csim.LandmarkClassifier(penalty="l1", transfer="log", alpha=1e-3),
        csim.PairClassifier(n_pairs=8, solver="exact", transfer=csim.Ramp(2), alpha=0.1),
        csim.LandmarkRegressor(cv=2),
        csim.LandmarkRegressor(whiten=True, transfer="log", alpha=0.1, fit_intercept=False),
        csim.LandmarkRanker(whiten=True, transfer="log", alpha=0.1),
        csim.LandmarkRegressor(loss="huber", n_nonzero=4, transfer="log", alpha=1e-3),
        csim.LandmarkOrdinalRegressor(transfer="log", alpha=1e-3),
        csim.LandmarkRanker(transfer="log", alpha=1e-3),
        csim.DBoostClassifier(n_pairs=8),
        csim.LandmarkEmbedding(transfer="log", landmarks="dselect"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_model_equals_that_fitted_in_memory(sorted_classes, model, measure):
    X, y = sorted_classes
    extra = {"qid": np.arange(600) % 70} if isinstance(model, csim.LandmarkRanker) else {}
    if hasattr(model, "predict"):
        extra["sample_weight"] = np.arange(600) % 4
    model = clone(model).set_params(similarity=measure, n_landmarks=20, random_state=0)
    method = next(
        name for name in ("transform", "decision_function", "predict") if hasattr(model, name)
    )
    held, streamed = (
        clone(model).set_params(max_memory=size).fit(X, y, **extra) for size in (None, "30kB")
    )
    assert_allclose(getattr(streamed, method)(X), getattr(held, method)(X), atol=2e-3)


def test_the_exact_solver_starts_from_the_rows_that_fit(random):
    X = random.normal(size=(9000, 3))
    y = np.digitize(X[:, 0] * X[:, 1] + random.normal(size=9000) / 4, [-0.3, 0.3])
    model = csim.LandmarkClassifier(
        "euclidean", n_landmarks=20, transfer="log", alpha=0.01, random_state=0
    )
    exact = clone(model.set_params(solver="exact")).fit(X, y)
    streamed = model.set_params(max_memory=3000 * 20 * 8).fit(X, y)
    assert np.abs(streamed.decision_function(X) - exact.decision_function(X)).mean() < 0.02
    assert streamed.n_iter_ < exact.n_iter_

    def error_after_four_steps(max_memory):
        with pytest.warns(ConvergenceWarning):
            model.set_params(max_iter=4, max_memory=max_memory).fit(X, y)
        return np.abs(model.decision_function(X) - exact.decision_function(X)).mean()

    assert error_after_four_steps(3000 * 20 * 8) < error_after_four_steps(None) / 2


def test_pegasos_streams_rows_that_are_sorted_by_class(sorted_classes):
    model = csim.LandmarkClassifier(
        "euclidean", n_landmarks=20, transfer="log", alpha=0.1, tol=1e-3, random_state=0
    )
    exact = clone(model).set_params(solver="exact").fit(*sorted_classes)
    streamed = model.set_params(max_memory=20_000).fit(*sorted_classes)
    X = sorted_classes[0]
    assert np.abs(streamed.decision_function(X) - exact.decision_function(X)).mean() < 0.03


def test_a_costly_pair_is_computed_once(sorted_classes):
    calls = Counter()
    measure = csim.Function(lambda a, b: calls.update([(a, b)]) or abs(a - b), "distance")
    csim.LandmarkClassifier(measure, n_landmarks=10, cv=2, max_memory="10kB").fit(
        range(600), sorted_classes[1]
    )
    assert (len(calls), calls.total()) == (6000, 6000)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="It lists open files as Linux does.")
@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_the_file_goes_when_a_fit_fails(sorted_classes, tmp_path, monkeypatch, failure):
    def transfer(_values):
        assert temporary_files()
        raise failure

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = csim.LandmarkClassifier(COSTLY, n_landmarks=20, transfer=transfer, max_memory="30kB")
    with pytest.raises(failure) as _traceback_is_still_held:
        model.fit(*sorted_classes)
    assert temporary_files() == os.listdir(tmp_path) == []
    assert not hasattr(model, "landmarks_")


@pytest.mark.parametrize(
    ("kind", "similarity"), [(np.float32, "manhattan"), (np.uint8, "gaussian"), (">f8", "auto")]
)
def test_a_memory_map_is_not_copied(tmp_path, random, kind, similarity):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", kind, (150_000, 128))
    y = np.arange(len(X)) % 2
    X[:] = np.resize(random.integers(9, size=(1002, 128)) + 9 * y[:1002, None], X.shape)
    model = csim.LandmarkClassifier(
        similarity, n_landmarks=100, transfer="identity", alpha=1, max_memory="8MB"
    )
    tracemalloc.start()
    try:
        assert_array_equal(model.fit(X, y).predict(X), y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.7 * X.size * model.landmarks_.itemsize


def test_a_gap_in_a_large_array_is_named():
    X = np.zeros((70_000, 64), np.float16)
    X[69_999, 3] = np.nan
    with pytest.raises(ValueError, match="row 69999, column 3"):
        csim.pairwise(X, X[:1])


@pytest.mark.parametrize("size", ["lots", "2 XB", 0, -1, True, np.nan])
def test_a_wrong_size(blobs, size):
    with pytest.raises(ValueError, match="max_memory must be"):
        csim.LandmarkClassifier(max_memory=size).fit(*blobs)


@pytest.mark.parametrize(
    "measure",
    ["auto", "chi_squared", "tangent", csim.Euclidean("learn"), csim.Precomputed("distance")],
    ids=str,
)
def test_a_map_of_another_type_equals_its_copy(tmp_path, random, measure):
    X, y = random.integers(99, size=(36, 36)).astype(np.uint8), np.arange(36) % 2
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = csim.LandmarkRegressor(measure, n_landmarks=5, landmarks="dselect", random_state=0)
    assert_allclose(model.fit(mapped, y).predict(mapped), clone(model).fit(X, y).predict(X))
    assert_array_equal(*(csim.pairwise(each, None, model.similarity_) for each in (mapped, X)))


def test_pegasos_streams_a_map_of_another_type(tmp_path, sorted_classes):
    X, y = sorted_classes[0].astype(np.float16), sorted_classes[1]
    np.save(tmp_path / "X.npy", X)
    model = csim.PegasosClassifier(alpha=0.1, random_state=0)
    streamed = clone(model).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    assert_allclose(streamed.coef_, model.fit(X, y).coef_, atol=0.05)
