import numpy as np
import pytest
from numpy.testing import assert_array_equal

import csim

pytestmark = pytest.mark.native


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("cityblock", csim.Manhattan()),
        ("rbf", csim.Gaussian()),
        ("squaredeuclidean", csim.SquaredEuclidean()),
        ("histogram_intersection", csim.HistogramIntersection()),
    ],
)
def test_a_name_stands_for_the_defaults(name, measure, random):
    X = random.random((5, 3))
    assert_array_equal(csim.pairwise(X, X, name), csim.pairwise(X, X, measure))


@pytest.mark.parametrize(
    ("similarity", "message"),
    [
        ("cosine", r"csim\.Cosine"),
        ("chi2", r"csim\.ChiSquared"),
        ("precomputed", r"csim\.Precomputed"),
        ("manhatan", "'manhattan'"),
        (np.dot, r"csim\.Function\(f, kind="),
        (csim.Gaussian, "needs an instance"),
        (csim.Gaussian(-1), "gamma must be"),
        (csim.Gaussian("scale"), "gamma must be"),
        (csim.Minkowski(0), "p must be"),
        (csim.Polynomial(coef0=np.nan), "coef0 must be"),
        (csim.Euclidean("whiten"), "feature_scale must be"),
        (csim.Euclidean([1, 2, 3]), "feature_scale has 3 values"),
        (csim.Function(np.dot, "kernel"), "kind must be"),
        (csim.Function("dot", "similarity"), "f must be callable"),
    ],
)
def test_a_wrong_measure_says_what_to_do(similarity, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise(np.eye(2), None, similarity)
