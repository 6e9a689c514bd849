"""The dense measures against their definitions and against peers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

import csim
from tests.reference.dense import FORMULAS, matrix

pytestmark = [pytest.mark.native, pytest.mark.usefixtures("level")]
every_formula = pytest.mark.parametrize(
    ("measure", "formula"), FORMULAS, ids=[repr(measure) for measure, _ in FORMULAS]
)


def rows(random, measure, shape, dtype):
    values = random.normal(size=shape) * (random.random(shape) < 0.8)
    return (
        np.abs(values) if isinstance(measure, csim.ChiSquared | csim.MinMax) else values
    ).astype(dtype)


@every_formula
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 17, 3), (13, 70, 16), (200, 9, 37), (3, 33, 130)])
def test_definition(measure, formula, shape, dtype, random):
    X, Y = (rows(random, measure, (count, shape[2]), dtype) for count in shape[:2])
    found, expected = csim.pairwise(X, Y, measure), matrix(formula, X, Y)
    assert found.dtype == dtype
    assert_allclose(found, expected, atol=50 * np.finfo(dtype).eps * np.abs(expected).max(), rtol=0)


@every_formula
def test_a_value_depends_on_neither_batch_nor_threads(measure, formula, dtype, random):
    X, Y = rows(random, measure, (700, 20), dtype), rows(random, measure, (150, 20), dtype)
    whole = csim.pairwise(X, Y, measure, n_jobs=2)
    assert_array_equal(csim.pairwise(X, Y, measure, n_jobs=1), whole)
    assert_array_equal(csim.pairwise(X[5:6], Y, measure), whole[5:6])


def test_many_landmarks(dtype, random):
    X, Y = random.random((300, 17)).astype(dtype), random.random((2500, 17)).astype(dtype)
    assert_allclose(csim.pairwise(X, Y), cdist(X, Y), rtol=1e-5)


@pytest.mark.parametrize(
    ("measure", "name"),
    [
        (csim.Polynomial(), "polynomial"),
        (csim.Sigmoid(), "sigmoid"),
        (csim.Gaussian(None), "rbf"),
        (csim.Laplacian(None), "laplacian"),
        (csim.Cosine(), "cosine"),
    ],
)
def test_parameters_mean_what_they_do_in_scikit_learn(measure, name, random):
    X = random.normal(size=(20, 5))
    assert_allclose(csim.pairwise(X, None, measure), pairwise_kernels(X, metric=name), atol=1e-12)


def test_automatic_width_comes_from_the_landmarks(random):
    X, Y = random.normal(size=(9, 3)), 1000 + 5 * random.normal(size=(30, 3))
    X += Y[:9]
    gaussian = np.exp(-cdist(X, Y, "sqeuclidean") / Y.var(axis=0).sum())
    assert_allclose(csim.pairwise(X, Y, "gaussian"), gaussian)
    laplacian = np.exp(-cdist(X, Y, "cityblock") / Y.std(axis=0).sum())
    assert_allclose(csim.pairwise(X, Y, "laplacian"), laplacian)


@pytest.mark.parametrize("n_features", [3, 40])
@pytest.mark.parametrize(
    ("kind", "metric"), [(csim.Euclidean, "euclidean"), (csim.Manhattan, "cityblock")]
)
def test_feature_scale(kind, metric, n_features, dtype, random):
    X, Y = random.normal(size=(2, 25, n_features)).astype(dtype)
    scale = random.random(n_features)
    assert_allclose(csim.pairwise(X, Y, kind(scale)), cdist(X * scale, Y * scale, metric), 1e-5)
    Y[:, 0] = 0.1
    deviations = np.r_[1, Y.std(axis=0)[1:]]
    expected = cdist(X / deviations, Y / deviations, metric)
    assert_allclose(csim.pairwise(X, Y, kind("standardize")), expected, 1e-5)


def test_exp_and_tanh_over_their_whole_range(dtype):
    eps, tiny = np.finfo(dtype).eps, np.finfo(dtype).tiny
    x = np.geomspace(1e-20, 1e20, 4000, dtype=dtype)[:, None]
    exact = x.astype(np.longdouble)
    decay = csim.pairwise(x, np.zeros((1, 1), dtype), csim.Laplacian(1))
    assert (np.abs(decay - np.exp(-exact)) <= eps * (3 + exact) * np.exp(-exact) + 2 * tiny).all()
    tanh = csim.pairwise(x, np.array([[1], [-1]], dtype), csim.Sigmoid(1, 0))
    assert_allclose(tanh, (np.tanh(exact) * [1, -1]).astype(dtype), rtol=4 * eps)


@pytest.mark.parametrize("padding", [0, 30])
@pytest.mark.parametrize(("offset", "precision"), [(1e9, np.float64), (30000, np.float32)])
def test_close_points_far_from_the_origin(offset, precision, padding):
    X = np.pad(np.array([[offset, 0], [offset + 3, 4], [0, 0]], precision), ((0, 0), (0, padding)))
    assert_array_equal(csim.pairwise(X, X.copy())[:2, :2], [[0, 5], [5, 0]])


def test_tight_clusters_far_apart(random):
    X = (random.normal(size=(60, 32)) + 1000 * (np.arange(60) % 3)[:, None]).astype(np.float32)
    assert_allclose(csim.pairwise(X), cdist(X, X), rtol=1e-5)
    assert_array_equal(csim.pairwise(X, None, "gaussian").diagonal(), 1)


@pytest.mark.parametrize("padding", [0, 30])
@pytest.mark.parametrize(
    ("precision", "unit"),
    [(np.float32, 1e19), (np.float32, 1e-30), (np.float64, 1e200), (np.float64, 1e-200)],
)
def test_squares_beyond_the_range(precision, unit, padding):
    X = np.pad(unit * np.array([[0, 0], [3, 4], [4, 3]]), ((0, 0), (0, padding))).astype(precision)
    assert csim.pairwise(X)[0, 1] == pytest.approx(5 * unit, rel=1e-6, abs=0)
    assert csim.pairwise(X, None, csim.Cosine())[1, 2] == pytest.approx(24 / 25)
    assert csim.pairwise(X, None, csim.Tanimoto())[1, 2] == pytest.approx(24 / 26)


def test_high_powers(dtype):
    X = np.array([[0, 0], [3, 4], [0.003, 0.004]], dtype)
    assert_allclose(csim.pairwise(X, None, csim.Minkowski(1000))[0], [0, 4, 0.004], rtol=1e-6)
    odd = csim.pairwise(-np.ones((1, 1), dtype), np.ones((1, 1), dtype), csim.Polynomial(101, 1, 0))
    assert odd == -1


def test_zero_vectors():
    X = [[0, 0], [1, 2]]
    for measure in (csim.Cosine(), csim.Tanimoto()):
        assert_allclose(csim.pairwise(X, None, measure), [[0, 0], [0, 1]])
    assert_allclose(csim.pairwise(X, None, csim.ChiSquared()), [[0, 3], [3, 0]])


def test_a_value_that_overflows_or_is_undefined_names_its_pair():
    X = np.ones((400, 2), np.float32)
    X[333] = 1e30
    with pytest.raises(ValueError, match=r"sample 333 and landmark 3 .* overflows float32"):
        csim.pairwise(X, X[330:], "linear")
    with pytest.raises(ValueError, match="sample 0 and landmark 1 is undefined"):
        csim.pairwise([[1], [-5]], None, csim.Polynomial(0.5))


def test_chi_squared_refuses_negative_values():
    with pytest.raises(ValueError, match=r"Y has -1\.0 in row 0, column 1"):
        csim.pairwise([[1, 1]], [[1, -1]], csim.ChiSquared())
