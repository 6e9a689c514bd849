"""Newton's method with conjugate gradients, against direct solves in float64 and other solvers."""

from dataclasses import replace
from itertools import product

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import csim
from csim import defaults
from csim.blocks import Blocks, Work
from csim.fitting import memory
from csim.solvers import deflation, takeover
from csim.solvers.fused import PenalisedRisk
from csim.solvers.kernel_penalty import rounding_of
from csim.solvers.newton import NewtonSolver
from csim.solvers.objective import Objective
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Risk
from csim.solvers.sketch import _Piece
from csim.solvers.source import LocalSource
from csim.solvers.targets import TargetKind, Targets
from tests.reference import linear

WIDTH = 40
PENALTIES = (False, True, "kernel")
MEASURES = {
    "definite": csim.Gaussian(0.3),
    "indefinite": csim.Sigmoid(gamma=0.5),
    "asymmetric": csim.Function(
        lambda a, b: np.exp(-np.abs(a[:, None] - 0.7 * b).sum(axis=2)), "similarity", batched=True
    ),
}


@pytest.fixture
def wide(monkeypatch):
    """Makes a few landmarks count as many."""
    monkeypatch.setattr(defaults, "MANY_COLUMNS", 8)
    monkeypatch.setattr(defaults, "MOST_COLUMNS_TO_WHITEN", 8)
    monkeypatch.setattr(defaults, "SKETCH_PASSES", (0, 0))


@pytest.fixture
def data(random):
    X = random.normal(size=(700, 3))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * random.normal(size=700) + 3
    return X, y, random.integers(1, 4, 700).astype(float)


def regressor(measure=MEASURES["definite"], **settings):
    plain = {"transfer": "identity", "n_landmarks": WIDTH, "alpha": 1e-4, "random_state": 0}
    return csim.LandmarkRegressor(measure, **plain | settings)


def whitened(model, X, weights):
    """The features on which the penalty is ‖w‖², and the model's weights on those."""
    landmarks = np.asarray(model.landmarks_, float)
    features = csim.pairwise(X, landmarks, model.similarity) / np.sqrt(WIDTH)
    penalty = np.eye(WIDTH)
    if model.whiten == "kernel":
        among = csim.pairwise(landmarks, landmarks, model.similarity) / WIDTH
        eigenvalues, axes = np.linalg.eigh((among + among.T) / 2)
        penalty = (
            axes * abs(eigenvalues) @ axes.T + rounding_of(among, np.dtype(model.dtype)) * penalty
        )
    elif model.whiten:
        centred = features - model.fit_intercept * np.average(features, 0, weights)
        covariance = centred.T * weights @ centred / weights.sum()
        penalty = covariance + covariance.trace() * 300 / len(X) ** 2 * penalty
    root = np.linalg.cholesky(penalty)
    return features @ np.linalg.inv(root).T, np.ravel(model.coef_) @ root


@pytest.mark.parametrize("width", [1, 37, 530])
def test_the_fused_pass(width, level, dtype, random):
    features = random.normal(size=(203, width)).astype(dtype)
    y, weights = random.normal(size=(203, 5)), random.random(203)
    targets = Targets(TargetKind(), y, weights, np.arange(5))
    points, directions = random.normal(size=(2, 5, width + 1)) / np.sqrt(width)
    centre = features[0].copy()
    # A projection is filled whole, and the stored rows are apart from the others.
    rows = Blocks.of(features).project(np.eye(width), None)
    source = LocalSource(rows, Work(), head=Blocks.of(features[:90]))
    risk = Risk(source, targets, Objective("huber", 1.0, np.inf, True), centre)
    goal = PenalisedRisk(risk, Quadratic(2.0, has_covariance=True), 0.1)

    shares, centred = weights / weights.sum(), np.c_[features - centre, np.ones(203)]
    errors = centred @ points.T - y
    penalty = 0.1 * (centred.T * shares @ centred + 2 * np.eye(width + 1))
    penalty[-1] = penalty[:, -1] = 0
    near = np.minimum(abs(errors), 1)
    values = shares @ (near * (abs(errors) - near / 2)) + (points @ penalty * points).sum(1) / 2
    gradients = np.clip(errors, -1, 1).T * shares @ centred + points @ penalty
    products = ((abs(errors) < 1) * (centred @ directions.T)).T * shares @ centred

    tolerance = {"atol": 200 * np.finfo(dtype).eps}
    found = goal.evaluate(points, targets.outputs)
    assert_allclose(found[0], values, **tolerance)
    assert_allclose(found[1], gradients, **tolerance)
    found = goal.multiply(points, directions, targets.outputs, np.full(5, 0.1))
    assert_allclose(found, products + directions @ penalty, **tolerance)


def test_the_sketch_is_a_sparse_sign_embedding(level, dtype, random):
    count, work = 700, Work()
    piece = _Piece(random.random(count) + 0.5, 520, 7)
    embedding = piece.of(Blocks.of(np.eye(count)), np.zeros(count), 300, work)[:, :-1]
    assert_array_equal(np.count_nonzero(embedding, axis=0), 8)
    assert_allclose(np.linalg.norm(embedding, axis=0), piece.factors)
    assert abs(np.sign(embedding).sum()) < 4 * np.sqrt(8 * count)

    values = random.normal(size=(count, 301)).astype(dtype)
    found = piece.of(Blocks.of(values), values[0], 300, work)
    assert_allclose(found, embedding @ np.c_[values - values[0], np.ones(count)], atol=1e-5)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("whiten", PENALTIES)
@pytest.mark.parametrize(("max_memory", "fit_intercept"), [(None, True), (80_000, False)])
def test_least_squares(measure, whiten, max_memory, fit_intercept, wide, data, dtype):
    X, y, weights = data
    settings = {"whiten": whiten, "max_memory": max_memory, "fit_intercept": fit_intercept}
    model = regressor(MEASURES[measure], dtype=dtype, tol=1e-7, **settings).fit(X, y, weights)
    features, coef = whitened(model, X, weights)
    design = np.c_[features, np.full(len(X), fit_intercept)]
    moments = design.T * weights / weights.sum()
    ridge = np.diag(np.r_[np.full(WIDTH, 1e-4), not fit_intercept])
    best = np.linalg.solve(moments @ design + ridge, moments @ y)
    objectives = [
        linear.objective("squared", features, y, 1e-4, *each, weights)
        for each in ((coef, model.intercept_), (best[:-1], best[-1]))
    ]
    assert objectives[0] == pytest.approx(objectives[1], rel=1e-5 if dtype == np.float32 else 1e-6)
    assert 1 < model.n_iter_ < 30


@pytest.mark.parametrize(
    ("loss", "whiten"),
    [("squared_hinge", "kernel"), ("huber", False), *product(["logistic"], PENALTIES)],
)
def test_the_other_smooth_losses(loss, whiten, wide, data):
    X, y, weights = data
    model = regressor(loss=loss, whiten=whiten, alpha=1e-3, tol=1e-7, epsilon=linear.EPSILON)
    if loss != "huber":
        settings = {k: v for k, v in model.get_params(deep=False).items() if k != "epsilon"}
        model, y = csim.LandmarkClassifier(**settings), np.sign(y - 3)
    features, coef = whitened(model.set_params(max_memory=80_000).fit(X, y, weights), X, weights)
    found = linear.objective(loss, features, y, 1e-3, coef, model.intercept_, weights)
    assert found == pytest.approx(linear.optimum(loss, features, y, 1e-3, weights), rel=1e-5)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("cells", [0, 2**25], ids=["shared", "own"])
def test_it_takes_over_streamed_classes(whiten, cells, data, monkeypatch):
    X, y, weights = data
    y, used = np.digitize(y, [2.5, 3.5]), []
    monkeypatch.setattr(defaults, "PRECONDITIONER_CELLS", cells)
    monkeypatch.setattr(defaults, "COSTLY_WHITENING", 0)
    monkeypatch.setattr(takeover, "NewtonSolver", lambda: used.append(1) or NewtonSolver())
    model = csim.LandmarkClassifier(
        "gaussian", n_landmarks=12, transfer="identity", alpha=1e-3, tol=1e-8, random_state=0
    ).set_params(whiten=whiten)
    held = clone(model).set_params(solver="exact").fit(X, y, weights)
    assert not used
    model.set_params(max_memory=30_000).fit(X, y, weights)
    assert used
    assert_allclose(model.decision_function(X), held.decision_function(X), atol=2e-3)


def test_a_search_over_alpha_chooses_as_the_normal_equations_do(data, request):
    model = regressor(alpha=[1e-1, 1e-3, 1e-5, 1e-7], cv=2)
    direct = clone(model).fit(*data)
    request.getfixturevalue("wide")
    losses = model.fit(*data).cv_results_["mean_test_loss"]
    assert_allclose(losses, direct.cv_results_["mean_test_loss"], rtol=0.01)


@pytest.mark.parametrize("max_memory", [None, 1000])
def test_dask(max_memory, wide, data):
    X, y, weights = data
    model = regressor(landmarks=X[:WIDTH], whiten="kernel", tol=1e-9, max_memory=max_memory)
    local = clone(model).fit(X, y, weights)
    with dask.config.set(scheduler="sync"):
        csim.dask.fit(model, da.from_array(X, (400, 3)), y, sample_weight=weights)
    assert model.n_iter_ > 1
    assert_allclose(model.predict(X), local.predict(X), atol=1e-3)


@pytest.mark.parametrize("whiten", PENALTIES)
def test_a_singular_system_without_a_penalty(whiten, wide, data, dtype):
    X, y, _ = data
    found = regressor(csim.Linear(), alpha=0, whiten=whiten, dtype=dtype).fit(X, y).predict(X)
    design = np.c_[X, np.ones(len(X))]
    assert_allclose(found, design @ np.linalg.lstsq(design, y, rcond=None)[0], atol=0.05)


@pytest.mark.parametrize("scale", [1e-15, 1e15])
def test_the_features_units_do_not_matter(scale, wide, data):
    X, y, _ = data
    values = csim.pairwise(X, X[:WIDTH], csim.Gaussian(0.3)).astype(np.float32)
    model = regressor(csim.Precomputed("similarity", square=False), whiten=True, tol=1e-7)
    plain, scaled = (clone(model).fit(each, y).predict(each) for each in (values, scale * values))
    assert_allclose(scaled, plain, atol=2e-3)


def test_double_precision_takes_over_where_single_is_too_coarse(wide, data, monkeypatch):
    X = data[0][:, :1]
    y = np.sin(6 * X[:, 0])
    model = regressor(csim.Gaussian(1), landmarks=np.linspace(-3, 3, WIDTH)[:, None], alpha=1e-13)
    monkeypatch.setattr(deflation, "_COMPONENTS", 0)
    features, coef = whitened(model.set_params(whiten=False, max_iter=80).fit(X, y), X, None)
    found = linear.objective("squared", features, y, 1e-13, coef, model.intercept_)
    assert found == pytest.approx(linear.optimum("squared", features, y, 1e-13), rel=0.01)


def test_too_few_passes_warn(wide, data):
    with pytest.warns(ConvergenceWarning):
        regressor(max_iter=2, tol=1e-9).fit(*data)


def test_threads_do_not_change_the_sums(random):
    features = Blocks.of(random.normal(size=(3000, 200)).astype(np.float32))
    targets = Targets(TargetKind(), random.normal(size=(3000, 1)), None, np.arange(1))
    risk = Risk.centred(LocalSource(features, Work()), targets, Objective("squared", 0, 1, True))[0]
    alone = replace(risk, source=LocalSource(features, Work(1)))
    goals = (PenalisedRisk(each, Quadratic(), 1.0) for each in (risk, alone))
    assert_array_equal(*(goal.evaluate(np.ones((1, 201)), targets.outputs)[1] for goal in goals))


@pytest.mark.parametrize(("solver", "gigabytes"), [("auto", 5.2), ("pegasos", 12.8)])
def test_the_memory_that_is_asked_for(solver, gigabytes, monkeypatch):
    def refuse(rows, cols, cell_bytes, _advice):
        raise MemoryError(rows * cols * cell_bytes / 1e9)

    monkeypatch.setattr(memory, "require_memory", refuse)
    X = np.arange(30_000, dtype=np.float32)[:, None]
    with pytest.raises(MemoryError, match=str(gigabytes)):
        csim.LandmarkClassifier("gaussian", n_landmarks=20_000, solver=solver).fit(X, X[:, 0] > 9e3)


def test_a_fold_on_some_rows_calibrates_with_as_few_landmarks(wide, random, monkeypatch):
    monkeypatch.setattr(defaults, "VALIDATION_ROWS", 6000)
    monkeypatch.setattr(defaults, "ROWS_PER_WEIGHT", 1000)
    X = random.normal(size=(12_000, 2))
    chances = 1 / (1 + np.exp(-2 * X[:, 0]))
    model = csim.LandmarkClassifier(
        csim.Gaussian(0.1), n_landmarks=WIDTH, loss="squared", transfer="identity", alpha=1e-3
    )
    model.set_params(random_state=0).fit(X, random.random(len(X)) < chances)
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.04


def test_prediction_skips_the_landmarks_without_weight(random):
    widths = []

    def linear_values(a, b):
        widths.append(len(b))
        return a @ b.T

    X = random.normal(size=(700, 3))
    measure = csim.Function(linear_values, "similarity", batched=True)
    model = regressor(measure, n_landmarks=20, whiten=True).fit(X, X[:, 0])
    assert (len(model.landmarks_), np.count_nonzero(model.coef_)) == (20, 3)
    expected = X @ np.transpose(model.landmarks_) @ model.coef_ / np.sqrt(20) + model.intercept_
    widths.clear()
    assert_allclose(model.predict(X), expected, atol=1e-9)
    assert set(widths) == {3}


def test_other_weights_bring_their_landmarks_back(random):
    X = random.normal(size=(700, 3))
    model = regressor(csim.Linear(), n_landmarks=20, whiten=True).fit(X, X[:, 0])
    model.predict(X)
    model.coef_[:] = np.roll(model.coef_, 1)
    expected = X @ model.landmarks_.T @ model.coef_ / np.sqrt(20) + model.intercept_
    assert_allclose(model.predict(X), expected, atol=1e-9)
