import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csim.blocks import Work
from csim.solvers.cholesky import Cholesky, symmetric_product

pytestmark = pytest.mark.native


def definite(size):
    rows = np.random.default_rng(size).normal(size=(size, size + 3))
    return rows @ rows.T / size


# Around the widths of panels, and past a band of them.
@pytest.mark.parametrize("size", [1, 5, 24, 49, 205])
def test_a_factor_agrees_with_lapack(level, dtype, size):
    matrix, close = definite(size), {"atol": 300 * np.finfo(dtype).eps}
    inverse = np.linalg.inv(matrix + 0.5 * np.eye(size))
    columns, rows = np.random.default_rng(0).normal(size=(size, 19)), np.arange(size // 3, size, 2)
    for given in (matrix, matrix.astype(dtype)):
        factor = Cholesky.of(given, 0.5, np.dtype(dtype))
        assert_allclose(factor.solve(columns), inverse @ columns, **close)
        assert_allclose(factor.inverse(), inverse, **close)
        assert_allclose(factor.inverse_diagonal(rows), inverse.diagonal()[rows], **close)
        root = factor.inverse_root(rows).astype(float)
        assert_allclose(root @ root.T, inverse[np.ix_(rows, rows)], **close)


@pytest.mark.parametrize("value", [-1e-3, np.nan, np.inf])
@pytest.mark.parametrize("place", [0, 60, 199])
def test_a_matrix_that_is_not_definite_has_no_factor(level, dtype, value, place):
    matrix = np.eye(200)
    matrix[place, place] = value
    assert Cholesky.of(matrix, 0, np.dtype(dtype)) is None


@pytest.mark.threads
def test_threads_leave_a_factor_as_it_is():
    matrix = definite(500)
    one, two = (Cholesky.of(matrix, 0.1, np.dtype(np.float32), Work(n)) for n in (1, 2))
    assert_array_equal(one.inverse(), two.inverse())


def test_a_symmetric_product_agrees_with_the_whole_one(level, dtype):
    random = np.random.default_rng(0)
    right = random.normal(size=(130, 53)).astype(dtype)
    left = right * random.normal(size=(130, 1)).astype(dtype)
    found = symmetric_product(left, right)
    assert_allclose(found, left.T @ right, atol=1e3 * np.finfo(dtype).eps)
    assert_array_equal(found, found.T)
