import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import csim
from csim.solvers.kernel_hinge import KernelHinge, TooManyInMargin


@pytest.fixture(scope="module")
def moons():
    X, y = make_moons(700, noise=0.2, random_state=0)
    return X, y, rbf_kernel(X, gamma=2), 2.0 * y[:, None] - 1


@pytest.mark.parametrize("is_weighted", [False, True])
def test_it_equals_a_hard_margin_on_a_heavier_diagonal(moons, is_weighted):
    _, y, kernel, signs = moons
    weights, alpha = 1.0 + is_weighted * (np.arange(700) % 3), 1e-3
    dual, intercept = KernelHinge(kernel, signs, weights, True, np.inf).solve(alpha)
    heavier = kernel + np.diag(alpha * weights.sum() / (2 * weights))
    peer = SVC(C=1e9, kernel="precomputed", tol=1e-8).fit(heavier, y)
    assert_allclose((kernel @ dual + intercept)[:, 0], peer.decision_function(kernel), atol=5e-3)


def test_held_out_scores_are_close_to_refits(moons):
    *_, kernel, signs = moons
    found = KernelHinge(kernel, signs, None, True, np.inf).held_out(1e-3, None)
    for row in np.argsort((found * signs)[:, 0])[[20, 40, 60, 600]]:
        rest = np.arange(700) != row
        solver = KernelHinge(kernel[rest][:, rest], signs[rest], None, True, np.inf)
        dual, intercept = solver.solve(1e-3)
        assert_allclose(found[row], kernel[row, rest] @ dual + intercept, atol=0.08)
    with pytest.raises(TooManyInMargin):
        KernelHinge(kernel, signs, None, True, 30).solve(1e-3)


def test_auto_takes_it_for_separable_classes_and_a_refit_agrees():
    X, y = make_moons(1200, noise=0.15, random_state=0)
    model = csim.LandmarkClassifier(csim.Gaussian(), random_state=0).fit(X, y)
    assert model.loss_ == "squared_hinge"
    assert np.count_nonzero(model.coef_) < 400
    chosen = {name: getattr(model, f"{name}_") for name in ("loss", "alpha", "whiten", "transfer")}
    again = csim.LandmarkClassifier(csim.Gaussian(), n_landmarks="all", solver="exact", **chosen)
    assert (
        np.corrcoef(again.fit(X, y).decision_function(X), model.decision_function(X))[0, 1] > 0.99
    )
