import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import csim
from tests.reference import linear

CLASSIFYING = ["hinge", "squared_hinge", "logistic", "squared"]
PROBLEMS = [(csim.PegasosClassifier, loss) for loss in CLASSIFYING] + [
    (csim.PegasosRegressor, loss) for loss in ("squared", "epsilon_insensitive")
]


def problem(model, random, n_features=19):
    """Off the origin, with unequal classes."""
    X = random.normal(size=(403, n_features))
    y = X @ random.normal(size=n_features) / 3 + 0.8 + 0.5 * random.normal(size=len(X))
    return X + 3, np.sign(y) if model is csim.PegasosClassifier else y


@pytest.mark.parametrize(("model", "loss"), PROBLEMS)
@pytest.mark.parametrize("alpha", [1e-1, 1e-3])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_ends_within_a_hundredth_of_the_optimum(
    model, loss, alpha, weighted, level, dtype, random
):
    X, y = problem(model, random)
    weights = random.integers(0, 5, len(X)).astype(float) if weighted else None
    fitted = model(loss, alpha=alpha, max_iter=20_000, dtype=dtype, random_state=0).fit(
        X, y, weights
    )
    found = linear.objective(loss, X, y, alpha, fitted.coef_, fitted.intercept_, weights)
    assert 0.9999 < found / linear.optimum(loss, X, y, alpha, weights) < 1.01


def test_weights_act_as_repeats(random):
    X, y = problem(csim.PegasosClassifier, random)
    counts = random.integers(0, 4, len(X))
    model = csim.PegasosClassifier("logistic", alpha=0.05, tol=None, random_state=0)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).coef_
    assert_allclose(model.fit(X, y, counts * 1e-7).coef_, repeated, atol=2e-3)


@pytest.mark.native
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 0.01])
def test_projection(intercept, alpha, level, random):
    X, y = problem(csim.PegasosClassifier, random, 5)
    settings = {"alpha": alpha, "radius": 0.3, "fit_intercept": intercept, "random_state": 0}
    model = csim.PegasosClassifier("logistic", **settings).fit(X, y)
    best = linear.smooth_optimum("logistic", X, y, alpha, radius=0.3, intercept=intercept)
    assert np.linalg.norm(model.coef_) <= 0.3 + 1e-9
    assert linear.objective("logistic", X, y, alpha, model.coef_, model.intercept_) < 1.01 * best


@pytest.mark.native
def test_the_perceptron_separates_separable_data(level, dtype, random):
    X = random.normal(size=(2000, 10))
    margins = X @ np.ones(10) / np.sqrt(10) - 0.5
    X, y = X[np.abs(margins) > 0.02].astype(dtype), margins[np.abs(margins) > 0.02] > 0
    assert csim.PegasosClassifier("perceptron", random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.native
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_classes_trained_together_equal_those_trained_alone(n_jobs, digits, level, dtype):
    X, y = digits[0][:, :61].astype(dtype), digits[2]
    model = csim.PegasosClassifier(max_iter=5, tol=None, n_jobs=n_jobs, random_state=0)
    together = model.fit(X, y).coef_
    assert_array_equal(together, [model.fit(X, y == digit).coef_[0] for digit in range(10)])


@pytest.mark.parametrize("loss", ["squared", "epsilon_insensitive"])
def test_raw_distances_do_not_diverge(loss, dtype):
    x = np.arange(20, dtype=dtype)[:, None] * 1000
    features = csim.LandmarkEmbedding("euclidean").fit_transform(x)
    model = csim.PegasosRegressor(loss, tol=None, random_state=0).fit(features, x[:, 0] / 1000)
    assert model.score(features, x[:, 0] / 1000) > 0.99


def test_several_outputs_of_any_scale(random):
    X = random.normal(size=(500, 3)).astype(np.float32)
    coef = np.array([[1e-4, 0, 0], [0, 1e5, -1e5], [0, 0, 1]])
    Y = X @ coef.T + [0, 0, 1e9]
    model = csim.PegasosRegressor(random_state=0).fit(X, Y)
    assert model.coef_.shape == (3, 3)
    assert (np.abs(model.predict(X) - Y).max(axis=0) < 0.01 * Y.std(axis=0)).all()


def test_stopping(blobs):
    with pytest.warns(ConvergenceWarning, match="max_iter=2 ") as caught:
        csim.PegasosClassifier(max_iter=2).fit(*blobs)
    assert caught[0].filename == __file__
    assert csim.PegasosClassifier(max_iter=7, tol=None).fit(*blobs).n_iter_ == 7
    assert csim.PegasosClassifier(alpha=0.1, tol=0.01, random_state=0).fit(*blobs).n_iter_ < 1000


@pytest.mark.parametrize(("model", "loss"), PROBLEMS)
def test_partial_fit_reaches_the_optimum(model, loss, random):
    X, y = problem(model, random)
    fitted = model(loss, alpha=0.1, random_state=0)
    extra = {"classes": [-1, 1]} if model is csim.PegasosClassifier else {}
    for _ in range(60):
        for rows in np.array_split(random.permutation(len(X)), 4):
            fitted.partial_fit(X[rows], y[rows], **extra)
    found = linear.objective(loss, X, y, 0.1, fitted.coef_, fitted.intercept_)
    assert found < 1.01 * linear.optimum(loss, X, y, 0.1)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_partial_fit_row_by_row(unit, blobs):
    X, y = (blobs[0] + 10) * unit, blobs[1]
    model = csim.PegasosClassifier(alpha=0.01 * unit**2, random_state=0)
    for row in list(range(90)) * 3:
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1, 2])
    assert model.score(X, y) > 0.85


def test_a_failed_partial_fit_loses_nothing(blobs):
    X, y = blobs
    model, twin = (
        csim.PegasosClassifier(random_state=0).partial_fit(X, y, [0, 1, 2]) for _ in "ab"
    )
    with pytest.raises(ValueError, match="not in classes"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="overflow"):
        model.partial_fit(X * 1e200, y)
    assert_array_equal(model.partial_fit(X, y).coef_, twin.partial_fit(X, y).coef_)
    with pytest.raises(ValueError, match="classes must be passed"):
        csim.PegasosClassifier().partial_fit(X, y)


def test_one_huge_row_among_many_is_an_error(random):
    X = random.normal(size=(40_000, 2)).astype(np.float32)
    X[1] = 1e30
    with pytest.raises(ValueError, match="overflow"):
        csim.PegasosRegressor(max_iter=1, tol=None).fit(X, random.normal(size=len(X)))
