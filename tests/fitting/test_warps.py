"""A table's learned warps: their gradient, their encoding, and what they gain."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import csim
from csim import _core
from csim.blocks import Work
from csim.measures.warps import Parameters, Warps
from csim.solvers.kernel_logistic import KernelLogistic
from csim.solvers.leave_one_out import LeaveOneOut

DOUBLE = np.dtype(np.float64)


def records(count, seed):
    """A step in a skewed column, three kinds among twelve towns, a telling gap, and noise."""
    random = np.random.default_rng(seed)
    dose, town, size = (
        random.lognormal(size=count),
        random.integers(12, size=count),
        random.random(count),
    )
    X = pd.DataFrame(
        {"dose": dose, "town": pd.Categorical(town), "size": np.where(size < 0.2, np.nan, size)}
    )
    X[["a", "b"]] = random.normal(size=(count, 2))
    return X, 2.0 * (dose > 1.5) + 0.5 * (town % 3) + (size < 0.2) + 0.1 * random.normal(size=count)


@pytest.fixture(scope="module")
def model():
    return csim.LandmarkRegressor(random_state=0).fit(*records(1500, 0))


@pytest.fixture
def warps():
    (X, y), random = records(300, 0), np.random.default_rng(0)
    measure = csim.TableDistance()
    measure = measure.fitted_on(samples := measure.read(X, DOUBLE, "X", Work()), Work())
    warps = Warps.of(measure.encoding_, measure.feature_scale_, values := measure.coded(samples))
    warps = warps.with_directions(y[:, None], 2, random)
    return warps, Parameters(*(0.2 * random.normal(size=p.shape) for p in warps.zeros())), values


def test_the_encoding_gives_the_distances_that_were_learned(warps):
    warps, at, values = warps
    encoding, factors = warps.encoding(at)
    learned, final = (
        warps.batch(at, np.arange(300)).coordinates,
        encoding.apply(values, factors, DOUBLE),
    )
    first, second = (cdist(each, each) for each in (learned, final))
    assert_allclose(first / first.mean(), second / second.mean(), atol=1e-4)


@pytest.mark.parametrize("name", Parameters._fields)
def test_the_gradient_by_the_parameters(warps, name):
    (warps, at, _), random, rows = warps, np.random.default_rng(1), np.arange(100)
    batch = warps.batch(at, rows)
    slopes = random.normal(size=batch.coordinates.shape)
    slopes -= slopes.mean(axis=0)  # As for any loss on distances.
    way = 1e-2 * random.normal(size=getattr(at, name).shape)
    up, down = (
        warps.batch(at._replace(**{name: getattr(at, name) + s * way}), rows) for s in (1, -1)
    )
    found = (getattr(warps.gradient(at, batch, slopes), name) * way).sum()
    assert found == pytest.approx((slopes * (up[1] - down[1])).sum() / 2, rel=0.01)


@pytest.mark.parametrize(
    ("columns", "is_exclusive"), [(0, False), (1, False), (3, True), (3, False)]
)
def test_the_leave_one_out_loss_and_its_gradient(columns, is_exclusive):
    random = np.random.default_rng(0)
    points, weights = random.normal(size=(30, 2)), random.dirichlet(np.ones(30))
    y = 2 * np.eye(3)[np.arange(30) % 3, :columns] - 1 if columns else random.normal(size=(30, 2))
    kernel, link = np.exp(-cdist(points, points)), np.array([0.5, 0.2]) if columns else None
    fit = LeaveOneOut.of(kernel, 0.3, y, link, is_exclusive)
    centred = y - y.mean(axis=0)
    without = kernel[0, 1:] @ np.linalg.solve(kernel[1:, 1:] + 0.3 * np.eye(29), centred[1:])
    assert_allclose(fit.residuals[0], centred[0] - without, atol=1e-4)

    def loss(values):
        total = weights @ LeaveOneOut.of(values, 0.3, y, link, is_exclusive).losses()
        return total if columns else np.log(total) / 2

    way = 1e-3 * cdist(*[random.normal(size=(30, 5))] * 2)
    expected = (loss(kernel + way) - loss(kernel - way)) / 2
    assert (fit.gradient(weights).by_kernel * way).sum() == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (37, 5), (64, 8)])
def test_sums_of_signs(shape, level):
    random = np.random.default_rng(0)
    points = random.integers(4, size=shape).astype(np.float32)
    slopes = random.normal(size=(shape[0], shape[0])).astype(np.float32)
    expected = np.einsum("ij,ijk->ik", slopes, np.sign(points[:, None] - points))
    assert_allclose(_core.sum_signs(points, slopes), expected, atol=1e-4)


def test_the_distance_is_spent_where_the_target_changes(model):
    X, y = records(1000, 1)
    rows = X.iloc[[0] * 4].assign(dose=[0.3, 1.3, 1.7, 6])
    below, across, above = np.diag(csim.pairwise(rows, rows, model.similarity_), 1)
    assert model.similarity_.warp
    assert across > 2 * max(below, above)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[3:].max() < model.feature_importances_[:3].min() / 2
    plain = csim.LandmarkRegressor(csim.TableDistance(feature_scale="learn"), random_state=0)
    assert 1 - model.score(X, y) < 0.7 * (1 - plain.fit(*records(1500, 0)).score(X, y))
    low, high = model.predict_interval(X).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.04)


def test_the_measure_can_be_reused_and_saved(model, tmp_path):
    X = records(50, 1)[0]
    values = csim.pairwise(X, X[:20], model.similarity_)
    assert_allclose(csim.nearest(X, X[:20], model.similarity_, k=1)[0][:, 0], values.min(axis=1))
    assert_allclose(values[7], csim.pairwise(X[7:8], X[:20], model.similarity_)[0])
    csim.save(model, tmp_path / "model")
    np.testing.assert_array_equal(csim.load(tmp_path / "model").predict(X), model.predict(X))
    assert model.novelty(X.assign(dose=1e4)).min() > 0.95


def test_the_plot_shows_each_warp(model, ax):
    dose, town = csim.plot.warps(model, ["dose", "town"], ax=ax).child_axes
    values, images = dose.lines[0].get_data()
    assert values[np.diff(images).argmax()] == pytest.approx(1.5, abs=0.2)
    assert len(town.patches) == 12
    with pytest.raises(ValueError, match="columns must list"):
        csim.plot.warps(model, ["other"])


@pytest.mark.parametrize("kind", ["noise", "constant", "categories", "huge", "weights"])
def test_odd_tables(kind):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1400, 3)), random.normal(size=1400)
    X = {"constant": 0 * X, "categories": np.where(X > 0, "a", "b"), "huge": 1e300 * X}.get(kind, X)
    weights = random.random(700) ** 4 if kind == "weights" else None
    model = csim.LandmarkRegressor(random_state=0).fit(X[:700], y[:700], weights)
    assert model.score(X[700:], y[700:]) > -0.08


def test_too_few_rows_get_no_warps():
    X, y = records(10, 0)
    model = csim.LandmarkRegressor(csim.TableDistance(warp=True)).fit(X, y)
    assert model.similarity_.encoding_.directions is None


def test_a_ranker_gets_warps_and_ignores_what_a_query_shares():
    (X, y), queries = records(1500, 0), np.arange(1500) // 15
    X["a"] = queries % 7
    grades = np.digitize(y, [1, 2]) + queries % 7
    model = csim.LandmarkRanker(random_state=0).fit(X, grades, qid=queries)
    assert model.similarity_.warp
    assert model.feature_importances_.argmax() == 0


@pytest.mark.parametrize("is_weighted", [False, True])
def test_kernel_logistic_regression_matches_scikit_learn(is_weighted):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2))
    y = np.where(random.random(300) < expit(3 * X[:, 0] - 1), 1.0, -1.0)
    weights, kernel = random.random(300) if is_weighted else np.ones(300), np.exp(-cdist(X, X))
    features = np.linalg.cholesky(kernel)
    peer = LogisticRegression(C=1 / (1e-3 * weights.sum()), tol=1e-9).fit(features, y, weights)
    solver = KernelLogistic(kernel, y[:, None], weights, True)
    dual, intercept = solver.solve(1e-3)
    assert_allclose(kernel @ dual[:, 0] + intercept, peer.decision_function(features), atol=0.05)
    tested, honest = np.arange(5), []
    for row in tested:
        others = np.where(np.arange(300) == row, 0, weights)
        honest.append(peer.fit(features, y, others).decision_function(features[[row]]))
    assert_allclose(solver.held_out(1e-3, None, tested), honest, atol=0.05)
