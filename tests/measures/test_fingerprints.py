"""Tanimoto and MinMax on every route, against their definitions."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import csim
from tests.reference.dense import matrix, minmax, tanimoto

pytestmark = pytest.mark.native
both = pytest.mark.parametrize(("name", "formula"), [("tanimoto", tanimoto), ("minmax", minmax)])


def counts(random, n_rows, width, share, highest=1):
    """Some columns are far commoner than others, and the first row is empty."""
    is_set = random.random((n_rows, width)) < share * random.exponential(size=width) ** 2
    is_set[0] = False
    return is_set * random.integers(1, highest + 1, is_set.shape)


def jaccard(X, Y, dtype):
    shared = (X.astype(float) @ Y.T).astype(dtype)
    return shared / np.maximum(X.sum(1)[:, None] + Y.sum(1) - shared, 1).astype(dtype)


@pytest.mark.parametrize(("width", "share"), [(1, 0.5), (167, 0.3), (1537, 2), (4096, 0.001)])
def test_bits_in_any_form_give_the_same_numbers(level, dtype, random, width, share):
    X, Y = np.split(counts(random, 161, width, share), [23])
    Y[-1], X[-1], Y[0] = 1, 1, 0
    expected = jaccard(X, Y, dtype)
    forms = [(X > 0, Y > 0), (X, Y.astype(dtype)), (X.astype(dtype), csr_array(Y))]
    forms += [(csr_array(X), np.asfortranarray(Y, np.uint8)), (X.astype(np.int8), Y)]
    for number, given in enumerate(forms):
        name = ("tanimoto", "minmax")[number % 2]
        assert_array_equal(csim.pairwise(*given, name, dtype=dtype), expected, strict=True)


@both
def test_other_values_among_bits(level, dtype, random, name, formula):
    X, Y = np.split(counts(random, 440, 520, 0.1).astype(dtype), [400])
    bits = csim.pairwise(X, Y, name, n_jobs=1)
    odd, X[[7, 250, 399], [0, 511, 519]] = [7, 250, 399], [2, 0.5, 255]
    for given in (X, csr_array(X)):
        found = csim.pairwise(given, Y, name, n_jobs=2)
        assert_array_equal(np.delete(found, odd, 0), np.delete(bits, odd, 0))
        assert_allclose(found[odd], matrix(formula, X[odd], Y), rtol=1e-6)
    assert_allclose(csim.pairwise(Y, X[odd], name), found[odd].T, rtol=1e-6)
    assert_array_equal(csim.pairwise(X[399:].astype(np.uint8), Y, name, dtype=dtype), found[399:])


@both
@pytest.mark.parametrize("highest", [9, 300])
def test_counts(level, dtype, random, name, formula, highest):
    X = counts(random, 150, 70, 0.03, highest)
    expected = matrix(formula, X[:20], X)
    for given in (X, X.astype(dtype), csr_array(X)):
        assert_allclose(csim.pairwise(given[:20], given, name, dtype=dtype), expected, rtol=1e-6)


def test_minmax_of_fractions_is_the_same_in_any_form(level, dtype, random):
    X = (counts(random, 300, 90, 0.1) * random.random((300, 90))).astype(dtype)
    found = csim.pairwise(X, None, "minmax")
    assert_array_equal(csim.pairwise(csr_array(X), None, "minmax", n_jobs=1), found)
    assert_array_equal(found, found.T)
    assert_array_equal(found.diagonal(), X.any(axis=1))


@pytest.mark.parametrize("highest", [1, 3])
def test_more_landmarks_than_a_block_has(level, random, highest):
    Y = counts(random, 8300, 30, 0.05, highest)
    smaller, larger = (f(Y[:15, None], Y).sum(-1) for f in (np.minimum, np.maximum))
    found = csim.pairwise(Y[:15], Y, "minmax")
    assert_array_equal(found, smaller / np.maximum(larger, 1))


def test_minmax_of_sums_beyond_the_range(dtype):
    for unit in (np.finfo(dtype).max / 4, np.finfo(dtype).smallest_subnormal):
        X = np.array([[3, 4], [4, 3]], dtype) * unit
        assert_allclose(csim.pairwise(X, None, "minmax"), [[1, 0.75], [0.75, 1]])


@pytest.mark.parametrize("form", [np.array, np.int8, np.float32, csr_array])
def test_minmax_refuses_negative_values(form):
    with pytest.raises(ValueError, match=r"MinMax: Y has -1\.0 in row 1, column 0"):
        csim.pairwise([[1, 1]], form([[1, 1], [-1, 0]]), csim.MinMax())


def test_bytes_are_not_copied(random):
    X = random.integers(2, size=(2000, 1024), dtype=np.uint8)
    tracemalloc.start()
    csim.pairwise(X, X[:10], "tanimoto")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("landmarks", ["random", "dselect"])
def test_a_fit_on_bytes_is_the_fit_on_floats(random, landmarks):
    X = counts(random, 600, 2048, 0.01, 3).astype(np.uint8)
    y = X[:, :200].sum(axis=1, dtype=float)
    model = csim.LandmarkRegressor("minmax", n_landmarks=20, landmarks=landmarks, random_state=0)
    expected = model.fit(X.astype(float), y).predict(X[:50].astype(float))
    assert_array_equal(model.fit(X, y).predict(X[:50]), expected)
    assert model.landmarks_.dtype == np.float64
