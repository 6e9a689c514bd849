"""`whiten="kernel"`, and the search by leaving one out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold

import csim
from tests.reference.linear import kernel_penalised

FIXED = {"transfer": "identity", "whiten": "kernel", "loss": "squared", "random_state": 0}


@pytest.fixture
def curve(random):
    X = random.normal(size=(80, 2))
    return X, np.sin(2 * X[:, 0]) + 0.1 * random.normal(size=80)


def test_it_is_kernel_ridge_regression(curve):
    X, y = curve
    model = csim.LandmarkRegressor(csim.Gaussian(0.5), alpha=1e-3, fit_intercept=False, **FIXED)
    peer = KernelRidge(alpha=80e-3, kernel="rbf", gamma=0.5).fit(X, y)
    assert_allclose(model.fit(X, y).predict(X + 0.1), peer.predict(X + 0.1), atol=1e-7)


@pytest.mark.parametrize("n_landmarks", ["all", 25])
@pytest.mark.parametrize("skew", [0, 0.3])
def test_any_measure_has_the_penalty(n_landmarks, skew, curve, random):
    (X, y), weights = curve, random.uniform(0.5, 2, 80)
    K = np.tanh(X @ (X + skew).T) - np.abs(X[:, :1] - X[:, 0])
    model = csim.LandmarkRegressor(
        csim.Precomputed("similarity"), alpha=1e-2, n_landmarks=n_landmarks, **FIXED
    )
    used = model.fit(K, y, weights).landmark_indices_
    coef, shift = kernel_penalised(K[:, used], K[np.ix_(used, used)], y, 1e-2, weights)
    assert_allclose(model.predict(K), K[:, used] @ coef + shift, atol=1e-5)


def test_own_landmarks_have_it_too(curve):
    (X, y), measure = curve, csim.Laplacian(0.5)
    model = csim.LandmarkRegressor(measure, alpha=1e-2, landmarks=X[:9] + 1, **FIXED).fit(X, y)
    C, W = (csim.pairwise(each, X[:9] + 1, measure) for each in (X, X[:9] + 1))
    coef, shift = kernel_penalised(C, W, y, 1e-2)
    assert_allclose(model.predict(X), C @ coef + shift, atol=1e-6)


@pytest.mark.parametrize("cv", ["auto", KFold(4)])
def test_the_reported_loss_is_that_of_real_fits(cv, curve):
    (X, y), measure, alphas = curve, csim.Laplacian(0.5), [1e-1, 1e-3]
    model = csim.LandmarkRegressor(measure, alpha=alphas, cv=cv, **FIXED).fit(X, y)
    K, losses = csim.pairwise(X, X, measure), np.zeros(2)
    for train, test in (KFold(80) if cv == "auto" else cv).split(X):
        for number, alpha in enumerate(alphas):
            own, factor = K[np.ix_(train, train)], 80 / 79 if cv == "auto" else 1
            coef, shift = kernel_penalised(own, own, y[train], alpha * factor)
            losses[number] += np.sum((K[np.ix_(test, train)] @ coef + shift - y[test]) ** 2) / 160
    assert_allclose(model.cv_results_["mean_test_loss"], losses, rtol=1e-6)
    assert model.alpha_ == alphas[losses.argmin()]


@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_copies_and_groups_are_left_out_together(jitter, random):
    groups = np.repeat(np.arange(40), 3)
    X = random.normal(size=(40, 8))[groups] + jitter * random.normal(size=(120, 8))
    y = random.integers(0, 2, 40)[groups]
    model = csim.LandmarkClassifier("euclidean", random_state=0)
    model.fit(X, y, groups=groups if jitter else None)
    assert model.n_iter_ == 1
    assert model.cv_results_["mean_test_score"].max() < 0.75


def test_the_choices_made_give_the_same_model_again(curve):
    (X, y), model = curve, csim.LandmarkRegressor("euclidean", random_state=0).fit(*curve)
    chosen = {"transfer": model.transfer_, "alpha": model.alpha_, "whiten": model.whiten_}
    assert model.whiten_ == "kernel"
    again = csim.LandmarkRegressor("euclidean", **chosen).fit(X, y)
    assert_allclose(again.predict(X), model.predict(X))


def test_a_given_alpha_keeps_the_usual_penalty(curve):
    X, y = curve
    models = [
        csim.LandmarkRegressor("gaussian", transfer="identity", alpha=0.01, whiten=whiten).fit(X, y)
        for whiten in ("auto", False, "kernel")
    ]
    assert_allclose(models[0].coef_, models[1].coef_)
    assert not np.allclose(models[0].coef_, models[2].coef_, atol=0.01)


@pytest.mark.parametrize("thresholds", ["learned", "fixed"])
def test_ranks_get_calibrated_thresholds(thresholds, random):
    X = random.uniform(-2, 2, (1400, 1))
    y = np.searchsorted([-2, 0, 2], 2 * X[:, 0] + random.logistic(size=1400))
    model = csim.LandmarkOrdinalRegressor("euclidean", thresholds=thresholds, random_state=0)
    found = model.fit(X[:400], y[:400]).predict_proba(X[400:]).cumsum(axis=1)[:, :-1]
    assert len(model.landmarks_) == 400
    assert np.abs(found - 1 / (1 + np.exp(2 * X[400:] - [-2, 0, 2]))).mean() < 0.04


def test_other_losses_take_the_penalty(blobs):
    model = csim.LandmarkClassifier("manhattan", whiten="kernel", loss="logistic", n_landmarks=30)
    assert model.set_params(random_state=0).fit(*blobs).score(*blobs) > 0.9


def test_what_has_no_values_among_its_landmarks_is_refused(blobs):
    with pytest.raises(ValueError, match="whiten must be"):
        csim.PairClassifier(whiten="kernel").fit(*blobs)
    with pytest.raises(ValueError, match="against each other"):
        csim.LandmarkClassifier(csim.Precomputed("distance", square=False), whiten="kernel").fit(
            *blobs
        )


def test_classes_trained_in_float32_predict_as_those_in_float64(monkeypatch):
    X, y = load_digits(return_X_y=True)
    models = [csim.LandmarkClassifier(csim.TableDistance(), random_state=0) for _ in range(2)]
    rough = models[0].fit(X[:1200], y[:1200]).predict_proba(X[1200:])
    monkeypatch.setattr("csim.defaults.SINGLE_PRECISION_ROWS", np.inf)
    fine = models[1].fit(X[:1200], y[:1200]).predict_proba(X[1200:])
    assert rough.dtype == np.float64
    assert 0 < np.abs(rough - fine).max() < 0.01
