"""The closed form, against normal equations and against fits that really leave samples out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from csim.solvers.kernel_ridge import KernelRidge, definite_shift
from tests.reference.linear import kernel_penalised

KINDS = {
    "definite": lambda X: np.exp(-cdist(X, X)),
    "indefinite": lambda X: np.tanh(X @ X.T - 1) - cdist(X, X, "chebyshev"),
    "asymmetric": lambda X: np.exp(-cdist(X, X + 0.3)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("unit", [1, 1e12])
def test_it_minimises_the_objective(kind, weighted, intercept, unit, random):
    X, y = random.normal(size=(40, 3)), random.normal(3, size=(40, 2))
    K, weights = KINDS[kind](X), random.uniform(0.1, 5, 40) if weighted else None
    coef, shift = KernelRidge(unit * K, y, weights, intercept, False).solve(0.01 * unit)
    expected = kernel_penalised(K, K, y, 0.01, weights, intercept)
    assert_allclose(unit * coef, expected[0], atol=1e-6)
    assert_allclose(shift, expected[1], atol=1e-6)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_held_out_scores_are_those_of_fits_without_the_samples(grouped, intercept, random):
    X, y, weights = random.normal(size=(30, 3)), random.normal(size=(30, 2)), random.random(30) + 1
    K, groups = KINDS["definite"](X), random.integers(0, 15, 30) if grouped else np.arange(30)
    found = KernelRidge(K.copy(), y, weights, intercept, True).held_out(0.02, groups)
    for group in np.unique(groups):
        kept = groups != group
        own, alpha = K[np.ix_(kept, kept)], 0.02 * weights.sum() / weights[kept].sum()
        coef, shift = kernel_penalised(own, own, y[kept], alpha, weights[kept], intercept)
        assert_allclose(found[~kept], K[np.ix_(~kept, kept)] @ coef + shift, atol=1e-8)


@pytest.mark.parametrize("ridge", [1, 1e-3, 1e-8])
def test_a_float32_factor_still_gives_a_float64_solution(ridge, random):
    X = random.normal(size=(300, 2))
    K, y = np.exp(-cdist(X, X, "sqeuclidean")), np.sin(X[:, :1])
    coef = KernelRidge(K.copy(), y, None, False, True).solve(ridge / 300)[0]
    assert_allclose(K @ coef + ridge * coef, y, atol=1e-7)


def test_the_shift_is_a_little_more_than_the_lowest_eigenvalue(random):
    K = KINDS["indefinite"](random.normal(size=(50, 3)))
    assert 1.2 < definite_shift(K) / -np.linalg.eigvalsh(K)[0] < 1.7
