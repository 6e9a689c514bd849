"""n_nonzero and the L1 penalty, on all four predictors."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim

KINDS = (
    csim.LandmarkClassifier,
    csim.LandmarkRegressor,
    csim.LandmarkOrdinalRegressor,
    csim.LandmarkRanker,
)


@pytest.fixture(params=KINDS)
def task(request, random):
    """A maker of models, X, and the other arguments of fit."""
    X = random.normal(size=(150, 2))
    arguments = {"y": np.digitize(np.hypot(*X.T), [0.9, 1.5])}
    if request.param is csim.LandmarkRanker:
        arguments["qid"] = np.arange(150) % 10
    return partial(request.param, n_landmarks=60, random_state=0), X, arguments


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def is_good(model, X, arguments):
    return model.score(X, **arguments) > (-0.15 if hasattr(model, "thresholds_") else 0.8)


def test_only_the_kept_landmarks_are_evaluated(task):
    make, X, arguments = task
    calls = []

    def distance(a, b):
        calls.append(1)
        return np.hypot(*(a - b))

    model = make(csim.Function(distance, "distance"), n_nonzero=7).fit(X, **arguments)
    assert len(calls) == 150 * 60
    calls.clear()
    model.predict(X[:10])
    assert len(calls) == 10 * 7
    assert_array_equal(model.landmarks_, X[model.landmark_indices_])
    assert is_good(model, X, arguments)


@pytest.mark.parametrize(
    "settings",
    [{"n_nonzero": 8}, {"n_nonzero": 8, "solver": "pegasos", "alpha": 3e-3}, {"penalty": "l1"}],
    ids=str,
)
def test_scores_are_linear_in_the_narrowed_embedding(task, settings):
    make, X, arguments = task
    model = make("euclidean", transfer="identity", **settings).fit(X, **arguments)
    assert_allclose(
        scores(model, X),
        model.embedding_.transform(X) @ model.coef_.T + model.intercept_,
        atol=1e-7,
    )
    assert len(model.landmarks_) <= settings.get("n_nonzero", 30)
    assert is_good(model, X, arguments)


def test_a_budget_above_the_pool_keeps_the_pool(task):
    make, X, arguments = task
    assert_array_equal(
        make(n_nonzero=99).fit(X, **arguments).coef_, make().fit(X, **arguments).coef_
    )


def test_a_precomputed_matrix_needs_only_the_kept_columns(task):
    make, X, arguments = task
    values = csim.pairwise(X)
    model = make(csim.Precomputed("distance"), n_nonzero=5, transfer="identity").fit(
        values, **arguments
    )
    assert_array_equal(scores(model, values[:, model.landmark_indices_]), scores(model, values))


def test_a_huge_penalty_leaves_a_constant(task):
    make, X, arguments = task
    model = make(penalty="l1", alpha=1e6, transfer="identity").fit(X, **arguments)
    assert len(model.landmarks_) == 1
    assert np.ptp(scores(model, X), axis=0).max() == 0


@pytest.mark.native
def test_each_pick_lowers_the_ridge_objective_most(level, random):
    X = random.normal(size=(120, 3))
    y, weights, alpha = np.sin(2 * X[:, 0]) + X[:, 1], random.random(120), 1e-4
    features = -csim.pairwise(X, X[:37], "manhattan") / np.sqrt(37)
    roots = np.sqrt(weights / weights.sum())
    A, b = ((side - np.average(side, 0, weights)).T * roots for side in (features, y))

    def objective(columns):
        coef = np.linalg.solve(
            A[columns] @ A[columns].T + alpha * np.eye(len(columns)), A[columns] @ b
        )
        return np.sum((coef @ A[columns] - b) ** 2) + alpha * coef @ coef

    chosen = []
    for _ in range(8):
        chosen.append(min(set(range(37)) - set(chosen), key=lambda j: objective([*chosen, j])))
    model = csim.LandmarkRegressor(
        "manhattan", landmarks=X[:37], n_nonzero=8, transfer="identity", alpha=alpha
    )
    assert_array_equal(model.fit(X, y, weights).landmarks_, X[np.sort(chosen)])


def test_looking_ahead_on_many_rows_selects_as_well(random, monkeypatch):
    X = random.normal(size=(9000, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    model = csim.LandmarkRegressor(
        "gaussian", landmarks=X[:500], n_nonzero=40, transfer="identity", alpha=1e-9
    )
    ahead = 1 - model.fit(X, y).score(X, y)
    monkeypatch.setattr("csim.solvers.greedy._CACHED_VALUES", np.inf)
    assert ahead < 1.3 * (1 - model.fit(X, y).score(X, y))


@pytest.mark.parametrize("own", [False, True])
def test_l1_leaves_pairs_few_landmarks(own, blobs):
    X, y = blobs
    pairs = (X[:40], X[40:80]) if own else None
    model = csim.PairClassifier(
        pairs=pairs, penalty="l1", alpha=0.1, transfer="identity", random_state=0
    ).fit(X, y)
    assert len(model.landmarks_) < 40
    assert model.score(X, y) > 0.85
