"""Rows of 8-bit integers, against sums in Python's own integers."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim


def sums(X, Y, power):
    return (np.abs(X[:, None].astype(np.int64) - Y.astype(np.int64)) ** power).sum(axis=2)


@pytest.mark.native
@pytest.mark.parametrize("kind", [np.uint8, np.int8])
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 70, 9), (13, 33, 257), (200, 5, 64)])
def test_the_sums_are_exact(level, dtype, kind, shape, random):
    X, Y = (random.integers(256, size=(n, shape[2])).astype(kind) for n in shape[:2])
    X[:, : shape[2] // 2] = 0
    squares, sizes = sums(X, Y, 2).astype(dtype), sums(X, Y, 1).astype(dtype)
    exact = {"squared_euclidean": squares, "manhattan": sizes, "euclidean": np.sqrt(squares)}
    for name, expected in exact.items():
        assert_array_equal(csim.pairwise(X, Y, name, dtype=dtype), expected)
        assert_array_equal(csim.pairwise(X[::-1], 1.0 * Y, name, dtype=dtype), expected[::-1])
    for measure, total in ((csim.Gaussian(1e-6), squares), (csim.Laplacian(1e-4), sizes)):
        found = csim.pairwise(X, Y, measure, dtype=dtype)
        assert_allclose(found, np.exp(-measure.gamma * total), rtol=100 * np.finfo(dtype).eps)


@pytest.mark.native
@pytest.mark.parametrize("width", [2**15, 2**15 + 1, 70_000])
def test_the_largest_sums_do_not_wrap(level, width):
    X = np.repeat(np.array([[0], [255]], np.uint8), width, axis=1)
    assert_array_equal(csim.pairwise(X, X, "squared_euclidean"), width * 255**2 * (1 - np.eye(2)))


@pytest.mark.parametrize("other", [[[0.5, 3]], [[-1, 3]], [[256, 3]], np.int8([[-5, 3]])])
def test_other_landmarks_take_the_usual_kernel(other):
    X = np.array([[200, 7]], np.uint8)
    assert csim.pairwise(X, other, "manhattan") == np.abs(1.0 * X - other).sum()
    assert csim.pairwise(other, X, "manhattan") == np.abs(1.0 * X - other).sum()
    assert csim.pairwise(X, X[:, ::-1], csim.Manhattan([2, 1])) == 3 * 193


def test_a_model_is_that_on_floats(digits):
    X, new, y, _ = digits
    model = csim.LandmarkClassifier("gaussian", n_landmarks=50, random_state=0)
    expected = model.fit(X, y).decision_function(new)
    found = model.fit(X.astype(np.uint8), y).decision_function(new.astype(np.uint8))
    assert_allclose(found, expected, atol=1e-6)
    assert model.landmarks_.dtype == np.float64


def test_no_copy_in_floats_is_made(random):
    X = random.integers(256, size=(20_000, 200), dtype=np.uint8)
    tracemalloc.start()
    for samples, landmarks in ((X, X[:3]), (X[:3], X)):
        csim.nearest(samples, landmarks, "euclidean")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
