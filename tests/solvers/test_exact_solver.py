"""Each loss's optimum, under each penalty, against SciPy, LIBLINEAR, libsvm and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.svm import LinearSVC

import csim
from tests.reference import linear

COLUMNS = csim.Precomputed("similarity", square=False)
PLAIN = {"transfer": "identity", "whiten": False, "solver": "exact", "random_state": 0}
PROBLEMS = [
    (csim.LandmarkClassifier, loss) for loss in ("hinge", "squared_hinge", "logistic", "squared")
]
PROBLEMS += [(csim.LandmarkRegressor, loss) for loss in ("squared", "epsilon_insensitive", "huber")]
CORNERS = ("hinge", "epsilon_insensitive")


def fitted(kind, loss, random, weights=None, **settings):
    """A model on collinear landmark features; those features, y, and the weight of each."""
    X = random.normal(size=(200, 3))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * random.normal(size=200) + 0.3
    if kind is csim.LandmarkClassifier:
        y = np.sign(y)
    else:
        settings["epsilon"] = linear.EPSILON
    values = csim.pairwise(X, X[:16], csim.Gaussian(0.2))
    model = kind(COLUMNS, loss=loss, **PLAIN | settings).fit(values, y, weights)
    coef = np.zeros(16)
    coef[model.landmark_indices_] = np.ravel(model.coef_) * 4 / np.sqrt(len(model.landmarks_))
    return model, values / 4, y, coef


@pytest.mark.parametrize(("kind", "loss"), PROBLEMS)
@pytest.mark.parametrize("alpha", [1e-2, 1e-5])
@pytest.mark.parametrize("weighted", [False, True])
def test_l2(kind, loss, alpha, weighted, level, dtype, random):
    weights = random.integers(0, 4, 200).astype(float) if weighted else None
    model, X, y, coef = fitted(kind, loss, random, weights, alpha=alpha, dtype=dtype)
    found = linear.objective(loss, X, y, alpha, coef, model.intercept_, weights)
    best = linear.optimum(loss, X, y, alpha, weights)
    assert found == pytest.approx(best, rel=2e-3 if loss in CORNERS else 1e-5)


def test_against_liblinear(random):
    model, X, y, coef = fitted(
        csim.LandmarkClassifier, "squared_hinge", random, alpha=1e-3, fit_intercept=False, tol=1e-10
    )
    peer = LinearSVC(C=1 / (1e-3 * 200), fit_intercept=False, dual=False, tol=1e-10).fit(X, y)
    assert_allclose(coef, peer.coef_[0], atol=1e-3)
    assert model.intercept_ == 0


@pytest.mark.parametrize(("kind", "loss"), [each for each in PROBLEMS if each[1] not in CORNERS])
@pytest.mark.parametrize("radius", [2, 1e3])
def test_the_norm_ball(kind, loss, radius, random):
    model, X, y, coef = fitted(kind, loss, random, alpha=1e-5, radius=radius)
    found = linear.objective(loss, X, y, 1e-5, coef, model.intercept_)
    assert np.linalg.norm(coef) <= radius * (1 + 1e-12)
    assert found == pytest.approx(linear.smooth_optimum(loss, X, y, 1e-5, radius=radius), rel=2e-4)


@pytest.mark.parametrize(("kind", "loss"), PROBLEMS)
def test_l1(kind, loss, dtype, random):
    alpha = 2e-4 if loss == "huber" else 2e-3
    model, X, y, coef = fitted(kind, loss, random, alpha=alpha, penalty="l1", dtype=dtype)
    found = linear.objective(loss, X, y, 0, coef, model.intercept_) + alpha * np.abs(coef).sum()
    assert found == pytest.approx(
        linear.l1_optimum(loss, X, y, alpha), rel=2e-3 if loss in CORNERS else 1e-5
    )
    assert len(model.landmarks_) == np.count_nonzero(coef) < 12


def test_against_the_lasso(random):
    _, X, y, coef = fitted(csim.LandmarkRegressor, "squared", random, alpha=1e-3, penalty="l1")
    assert_allclose(coef, Lasso(1e-3, tol=1e-12, max_iter=10**6).fit(X, y).coef_, atol=1e-4)


@pytest.mark.parametrize("solver", ["exact", "pegasos"])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
@pytest.mark.parametrize("thresholds", ["learned", "fixed"])
def test_ordinal(solver, loss, thresholds, random):
    X = random.normal(size=(300, 4))
    y = np.digitize(X @ [1, -1, 0.5, 0] + 0.5 * random.normal(size=300), [-1, 0, 2])
    sides = np.where(y[:, None] > np.arange(3), 1, -1)

    def objective(v):
        cuts = v[5:] if thresholds == "learned" else np.array([-2, 0, 2])
        losses = linear.LOSSES[loss]((X / 2 @ v[:4] + v[4])[:, None] - cuts, sides)
        return losses.sum(axis=1).mean() + 0.01 / 2 * v[:4] @ v[:4]

    settings = PLAIN | {"solver": solver, "tol": 1e-3 if solver == "pegasos" else "auto"}
    model = csim.LandmarkOrdinalRegressor(
        COLUMNS, loss=loss, thresholds=thresholds, alpha=0.01, **settings
    ).fit(X, y)
    found = objective(np.r_[model.coef_, model.intercept_, model.thresholds_])
    assert found == pytest.approx(
        minimize(objective, np.zeros(8)).fun, rel=1e-2 if solver == "pegasos" else 1e-5
    )


@pytest.mark.parametrize(
    ("solver", "penalty"), [("exact", "l2"), ("exact", "l1"), ("pegasos", "l2")]
)
def test_pairwise_against_the_list_of_all_pairs(solver, penalty, random):
    X, qid, weights = (
        random.normal(size=(300, 4)),
        random.integers(12, size=300),
        random.random(300),
    )
    y = np.maximum(X @ [1, -1, 0.5, 0] + random.normal(size=300), 0).round(1)

    def objective(coef):
        scores, losses, shares = X / 2 @ coef, [], []
        for rows in (qid == query for query in range(12)):
            pairs = np.outer(weights[rows], weights[rows]) * (y[rows, None] > y[rows])
            losses.append(
                np.average(np.maximum(1 - scores[rows, None] + scores[rows], 0) ** 2, weights=pairs)
            )
            shares.append(weights[rows].mean())
        size = coef @ coef / 2 if penalty == "l2" else np.abs(coef).sum()
        return np.average(losses, weights=shares) + 0.01 * size

    settings = PLAIN | {"solver": solver, "tol": 1e-3 if solver == "pegasos" else "auto"}
    model = csim.LandmarkRanker(
        COLUMNS, loss="pairwise", penalty=penalty, alpha=0.01, **settings
    ).fit(X, y, qid, weights)
    coef = np.zeros(4)
    coef[model.landmark_indices_] = model.coef_ * 2 / np.sqrt(len(model.coef_))
    best = minimize(objective, np.ones(4), method="Nelder-Mead", options={"fatol": 1e-10}).fun
    assert objective(coef) == pytest.approx(best, rel=1e-2 if solver == "pegasos" else 1e-4)


@pytest.mark.parametrize(("kind", "loss"), [each for each in PROBLEMS if each[1] not in CORNERS])
def test_weights_act_as_repeats(kind, loss, blobs, random):
    X, y = blobs
    counts = random.integers(0, 4, len(X))
    extra = {"epsilon": 0.3} if kind is csim.LandmarkRegressor else {}
    model = kind("euclidean", landmarks=X[:9], loss=loss, alpha=0.01, **PLAIN | extra, tol=1e-12)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).coef_
    assert_allclose(model.fit(X, y, counts).coef_, repeated, atol=1e-4)


def test_results_do_not_depend_on_threads(digits):
    model = csim.LandmarkClassifier(n_landmarks=100, n_nonzero=20, alpha=1e-4, **PLAIN)
    one, two = (model.set_params(n_jobs=n).fit(digits[0], digits[2]).coef_ for n in (1, 2))
    assert_array_equal(one, two)


def test_stopping_early_warns(blobs):
    with pytest.warns(ConvergenceWarning, match="max_iter=2 ") as caught:
        csim.LandmarkClassifier(alpha=1e-4, max_iter=2, **PLAIN).fit(*blobs)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"penalty": "l1", "solver": "pegasos"}, "needs the exact solver"),
        ({"penalty": "l1", "radius": 1}, "no radius"),
        ({"penalty": "l1", "whiten": True}, "would mix"),
        ({"loss": "perceptron", "solver": "exact"}, "no optimum"),
        ({"n_nonzero": 0}, "n_nonzero must be"),
    ],
)
def test_what_does_not_go_together(settings, message, blobs):
    with pytest.raises(ValueError, match=message):
        csim.LandmarkClassifier(**settings).fit(*blobs)
