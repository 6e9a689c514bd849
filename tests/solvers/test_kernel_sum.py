import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold

from csim.blocks import Work
from csim.blocks.pool import Threads
from csim.solvers.kernel_sum import Kernel, KernelSum, Point
from csim.solvers.source import centred_within_queries


@pytest.mark.parametrize("is_exponential", [False, True])
@pytest.mark.parametrize("has_margin", [False, True])
def test_the_gradient_matches_finite_differences(is_exponential, has_margin):
    random = np.random.default_rng(0)
    X, queries = random.normal(size=(40, 4)), np.arange(40) // 4
    kernels = [
        Kernel(-cdist(X[:, :2], X[:, :2]) / 2, True, 5.0),
        Kernel(-cdist(X[:, 2:], X[:, 2:], "cosine"), False, 1.0),
    ]

    def centred(scores, rows):
        return scores if has_margin else centred_within_queries(scores.copy(), queries[rows])

    y, importance = np.sign(X[:, ::3]), random.uniform(0.5, 1.5, 40)
    folds, threads = [*KFold(3).split(X)], Threads(2, Work())
    problem = KernelSum(kernels, folds, y, importance, has_margin, is_exponential, centred, threads)

    def point(logarithms):
        values = np.exp(logarithms)
        return Point(values[:2] / values[:2].sum(), values[2:4], *values[4:])

    at = random.normal(0, 0.5, 6) - [0, 0, 0, 0, 0, 2]
    expected = approx_fprime(at, lambda x: problem.losses(point(x)).sum(), 1e-7)
    assert_allclose(np.hstack(problem.loss_and_gradient(point(at))[1]), expected, atol=1e-5)
