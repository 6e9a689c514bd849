"""LandmarkRegressor and KernelRegressor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import csim


@pytest.fixture
def wave(random):
    X = random.uniform(-2, 2, (600, 2))
    return X, np.sin(2 * X[:, 0]) * X[:, 1]


@pytest.mark.parametrize("loss", ["squared", "epsilon_insensitive", "huber"])
@pytest.mark.parametrize("solver", ["auto", "pegasos"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_any_loss_on_y_of_any_unit(loss, solver, unit, wave, dtype):
    X, y = wave[0].astype(dtype), unit * (wave[1] + 1e5)
    # The choice of a measure sees neither the loss nor the solver.
    measure = "auto" if (loss, solver) == ("squared", "auto") else "euclidean"
    model = csim.LandmarkRegressor(
        measure, n_landmarks=80, loss=loss, solver=solver, random_state=0
    )
    assert model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.93


@pytest.mark.parametrize("solver", ["auto", "pegasos"])
def test_raw_distances_do_not_diverge(solver, dtype):
    x = np.arange(20, dtype=dtype)[:, None] * 1000
    model = csim.LandmarkRegressor("euclidean", transfer="identity", solver=solver, random_state=0)
    assert model.fit(x, x[:, 0] / 1000).score(x, x[:, 0] / 1000) > 0.99


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "huber"])
def test_robust_losses_shrug_off_outliers(loss, wave):
    X, y = wave
    spoiled = y + 100 * (np.arange(600) % 20 == 0)
    assert (
        csim.LandmarkRegressor(n_landmarks=60, loss=loss, random_state=0)
        .fit(X, spoiled)
        .score(X, y)
        > 0.9
    )


def test_outputs_are_fitted_as_they_would_be_alone(wave):
    X, y = wave
    Y = np.c_[y, 5 + X[:, 0] ** 2]
    model = csim.LandmarkRegressor(
        "euclidean", n_landmarks=30, transfer="log", alpha=1e-5, random_state=0
    )
    together = model.fit(X, Y).predict(X)
    assert_allclose(
        together, model.embedding_.transform(X) @ model.coef_.T + model.intercept_, atol=1e-8
    )
    assert_allclose(together.T, [model.fit(X, column).predict(X) for column in Y.T], atol=1e-7)


def test_a_scorer_steers_the_choice(wave):
    model = csim.LandmarkRegressor(n_landmarks=30, scoring="r2", random_state=0).fit(*wave)
    results = model.cv_results_
    assert results["params"][results["mean_test_score"].argmax()]["alpha"] == model.alpha_
    assert 0.5 < results["mean_test_score"].max() < 1


@pytest.mark.parametrize("kind", [csim.LandmarkRegressor, csim.KernelRegressor])
@pytest.mark.parametrize("rows", [1, 6, 40])
def test_equal_rows_and_equal_targets(kind, rows, random):
    assert_allclose(
        kind("gaussian").fit(np.ones((rows, 2)), np.arange(rows)).predict([[1, 1]]), (rows - 1) / 2
    )
    assert_allclose(kind().fit(random.random((rows, 2)), np.full(rows, 3.0)).predict([[0, 5]]), 3)


@pytest.mark.native
@pytest.mark.parametrize(
    ("measure", "transfer", "weigh"),
    [
        (csim.Gaussian(2), "auto", lambda K: K),
        (csim.Laplacian(2), "auto", lambda K: K),
        (csim.Sigmoid(0.1, -1), "auto", lambda K: K),
        (csim.Manhattan(), "identity", lambda d: -d),
        (csim.Euclidean(), np.exp, lambda d: np.exp(-d)),
    ],
)
def test_kernel_regression_is_the_weighted_mean(measure, transfer, weigh, wave, level, random):
    (X, y), weights = wave, random.integers(3, size=500)
    shares = weigh(csim.pairwise(X[500:], X[:500], measure)) * weights
    model = csim.KernelRegressor(measure, transfer=transfer).fit(X[:500], y[:500], weights)
    assert_allclose(model.predict(X[500:]), shares @ y[:500] / shares.sum(axis=1), atol=1e-10)


def test_kernel_regression_on_a_distance_decays(wave):
    X, y = wave
    model = csim.KernelRegressor().fit(X[:500], y[:500])
    assert isinstance(model.transfer_, csim.Exponential)
    assert model.score(X[500:], y[500:]) > 0.9


@pytest.mark.parametrize("measure", [csim.Gaussian(1), csim.Laplacian(50), csim.SquaredEuclidean()])
def test_weights_that_would_underflow(measure, dtype):
    model = csim.KernelRegressor(measure, dtype=dtype).fit([[0], [1]], [0, 1])
    assert_allclose(model.predict([[100], [-100]]), [1, 0], atol=1e-6)


def test_weights_that_sum_to_zero():
    with pytest.raises(ValueError, match="sample 1 sum to 0"):
        csim.KernelRegressor("linear").fit([[1, 0], [2, 0]], [0, 1]).predict([[1, 0], [0, 1]])
