"""Intervals, sets and novelty, against the known distributions that the samples come from."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

import csim
from csim.model.trust import Conformal
from csim.solvers.kernel_ridge import KernelRidge

FIXED = {"similarity": "euclidean", "transfer": csim.Exponential(1), "alpha": 1e-5}
ROUTES = {
    "closed form": {},
    "solver": {"n_landmarks": 100},
    "cells": {"n_cells": 3},
    "cells by a solver": {"n_cells": 2, "n_landmarks": 40, "similarity": "euclidean"},
    "many rows a weight": {**FIXED, "n_landmarks": 40},
    "few rows a weight": {**FIXED, "n_landmarks": 300},
    "pruned": {**FIXED, "n_landmarks": 200, "n_nonzero": 20},
}


def wave(count, seed):
    """The noise grows fivefold along the second column."""
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (count, 2))
    deviations = 0.3 + 0.2 * X[:, 1]
    return X, np.sin(3 * X[:, 0]) + deviations * random.normal(size=count), deviations


def is_inside(ends, y):
    return (ends[..., 0] <= y) & (y <= ends[..., 1])


@pytest.mark.parametrize("route", ROUTES)
def test_intervals_cover_and_follow_the_noise(route, tmp_path):
    (X, y, _), (new, true, deviations) = wave(1200, 0), wave(4000, 1)
    model = csim.LandmarkRegressor(**ROUTES[route], random_state=0).fit(X, y)
    for coverage in (0.5, 0.8, 0.95):
        inside = is_inside(model.predict_interval(new, coverage), true)
        assert inside.mean() == pytest.approx(coverage, abs=0.05 if coverage < 0.9 else 0.025)
    ends, (middle, stds) = model.predict_interval(new), model.predict(new, return_std=True)
    np.testing.assert_allclose(ends.mean(axis=1), model.predict(new), atol=1e-9)
    np.testing.assert_allclose(middle, model.predict(new), atol=1e-9)
    assert np.std((middle - true) / stds) == pytest.approx(1, abs=0.1)
    assert np.corrcoef(stds, deviations)[0, 1] > 0.7
    assert np.mean(model.novelty(new) > 0.95) == pytest.approx(0.05, abs=0.03)
    far = np.array([[9.0, -0.9]])
    assert model.novelty(far) == 1
    assert model.predict(far, return_std=True)[1] > stds.max()
    csim.save(model, tmp_path / "model")
    for again in (csim.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(again.predict_interval(new), ends)
        np.testing.assert_array_equal(again.novelty(new), model.novelty(new))


@pytest.mark.parametrize(
    "model",
    [
        *(csim.LandmarkClassifier(**ROUTES[k]) for k in ("closed form", "solver", "cells")),
        csim.LandmarkClassifier(**FIXED, n_landmarks=40, loss="hinge", solver="exact"),
        csim.PairClassifier(
            "euclidean", pairs=(wave(30, 2)[0], wave(30, 3)[0]), transfer="identity"
        ),
    ],
)
def test_sets_cover_and_are_nested(model):
    (X, y, _), (new, true, _) = wave(1200, 0), wave(4000, 1)
    names = np.array(["c", "a", "b"])
    y, true = (names[np.digitize(each, [-0.5, 0.5])] for each in (y, true))
    model.set_params(random_state=0).fit(X, y)
    small, large = (model.predict_set(new, coverage) for coverage in (0.6, 0.95))
    is_true = true[:, None] == model.classes_
    assert small[is_true].mean() == pytest.approx(0.6, abs=0.04)
    assert large[is_true].mean() == pytest.approx(0.95, abs=0.02)
    assert (small <= large).all()
    assert large[model.predict(new)[:, None] == model.classes_].all()


@pytest.mark.parametrize("route", ["closed form", "solver", "cells"])
def test_ordinal_intervals_are_ranges_of_labels(route):
    (X, y, _), (new, true, _) = wave(1000, 0), wave(3000, 1)
    order, cuts = np.array(list("gfedcba")), np.linspace(-1, 1, 6)
    model = csim.LandmarkOrdinalRegressor(order=list(order), **ROUTES[route], random_state=0)
    ends = model.fit(X, order[np.digitize(y, cuts)]).predict_interval(new)
    ranks = (ends[..., None] == order).argmax(axis=2)
    assert is_inside(ranks, np.digitize(true, cuts)).mean() == pytest.approx(0.9, abs=0.03)
    assert is_inside(ranks, (model.predict(new)[:, None] == order).argmax(axis=1)).all()


def test_each_output_has_its_own_interval():
    (X, y, _), (new, true, _) = wave(600, 0), wave(2000, 1)
    model = csim.LandmarkRegressor(random_state=0).fit(X, np.c_[y, 1e3 * y + 5, 0 * y + 2])
    ends, stds = model.predict_interval(new), model.predict(new, return_std=True)[1]
    assert ends.shape == (*stds.shape, 2) == (2000, 3, 2)
    assert is_inside(ends[:, 0], true).mean() == pytest.approx(0.9, abs=0.04)
    np.testing.assert_allclose(ends[:, 1], 1e3 * ends[:, 0] + 5, atol=1)
    np.testing.assert_allclose(ends[:, 2], 2)


@pytest.mark.parametrize("route", ["closed form", "solver", "cells", "many rows a weight"])
def test_groups_give_intervals_and_novelty_for_new_groups(route):
    def clusters(seed):
        random, (centres, values, _) = np.random.default_rng(seed), wave(300, seed)
        groups = np.arange(1200) // 4
        X = centres[groups] + 1e-3 * random.normal(size=(1200, 2))
        return X, values[groups] + 0.01 * random.normal(size=1200), groups

    (X, y, groups), (new, true, _) = clusters(0), clusters(1)
    model = csim.LandmarkRegressor(**ROUTES[route], random_state=0).fit(X, y, groups=groups)
    assert is_inside(model.predict_interval(new), true).mean() == pytest.approx(0.9, abs=0.06)
    assert np.mean(model.novelty(new) > 0.95) < 0.12


def test_weights_tell_which_samples_the_coverage_is_for():
    random = np.random.default_rng(0)
    X, is_noisy = random.normal(size=(1500, 2)), random.random(1500) < 0.5
    y = X[:, 0] + np.where(is_noisy, 1, 0.1) * random.normal(size=1500)
    model = csim.LandmarkRegressor("euclidean", random_state=0)
    ends = model.fit(X, y, sample_weight=np.where(is_noisy, 1e-3, 1)).predict_interval(X)
    assert np.diff(ends).mean() == pytest.approx(2 * 1.645 * 0.1, rel=0.15)


def test_the_bound_is_the_conformal_order_statistic():
    values = np.random.default_rng(0).permutation(19)[:, None] + 1.0
    conformal = Conformal(values, np.ones(19), None)
    assert [conformal.bounds(c)[0] for c in (0.05, 0.5, 0.51, 0.9, 0.95)] == [1, 10, 11, 18, 19]


@pytest.mark.parametrize("count", [9, 19, 39])
def test_too_high_a_coverage_is_refused_with_the_most(count):
    X, y, _ = wave(count, 0)
    model, most = csim.LandmarkRegressor(random_state=0).fit(X, y), count / (count + 1)
    with pytest.raises(ValueError, match=f"{count} held-out samples .* at most {most}; got 0.99"):
        model.predict_interval(X, 0.99)
    assert np.isfinite(model.predict_interval(X, most)).all()


@pytest.mark.parametrize("coverage", [0, 1, 90, -0.1, np.nan, "high", None, True])
def test_a_coverage_is_a_share(coverage):
    X, y, _ = wave(30, 0)
    with pytest.raises(ValueError, match="coverage"):
        csim.LandmarkClassifier(**FIXED).fit(X, y > 0).predict_set(X, coverage)


def test_models_without_held_out_results_say_so():
    X, y, _ = wave(50, 0)
    with pytest.raises(NotFittedError):
        csim.LandmarkRegressor().predict_interval(X)
    old = csim.load(Path(__file__).parents[1] / "saved/format1/TableDistance.csim")
    changed = csim.LandmarkRegressor(**FIXED).fit(X, y)
    changed.coef_ = 2 * changed.coef_
    for model in (old, changed):
        for call in (model.novelty, model.predict_interval, lambda X, m=model: m.predict(X, True)):
            with pytest.raises(ValueError, match="format 1, or a fitted attribute was replaced"):
                call(X)
    with pytest.raises(ValueError, match="could hold no sample out"):
        csim.LandmarkRegressor(**FIXED, cv=[]).fit(X, y).predict_interval(X)


@pytest.mark.parametrize(
    "measure",
    [
        "auto",
        csim.TableDistance("quantile"),
        "manhattan",
        csim.Gaussian(0.01),
        csim.Gaussian(3.0),
        "linear",
        "gower",
        csim.Combined([("a", csim.TableDistance("quantile"), [0, 1]), ("b", "gaussian", [2])]),
    ],
    ids=str,
)
def test_novelty_means_the_same_under_every_measure(measure):
    X = np.random.default_rng(0).normal(size=(3600, 3))
    model = csim.LandmarkRegressor(measure, random_state=0).fit(X[:600], X[:600].sum(axis=1))
    shares = np.quantile(model.novelty(X[600:]), [0.25, 0.5, 0.75, 0.95])
    np.testing.assert_allclose(shares, [0.25, 0.5, 0.75, 0.95], atol=0.06)
    assert model.novelty(X[600:700] + 30).min() > 0.95


def test_length_and_a_heavy_diagonal_do_not_fool_novelty():
    random, letters = np.random.default_rng(0), np.array(list("ACDEFGHIKLMNPQRSTVWY"))
    roots = [random.choice(letters, length) for length in (30, 45, 60, 90, 130, 200)]

    def relative(root):
        return "".join(np.where(random.random(len(root)) < 0.4, random.permutation(root), root))

    y = np.arange(420) % 6
    X = [relative(roots[each]) for each in y]
    unrelated = ["".join(random.choice(letters, length)) for length in (5, 30, 100, 400, 3000)]
    model = csim.LandmarkClassifier("alignment", random_state=0).fit(X[:180], y[:180])
    assert model.novelty(["", *unrelated]).min() > 0.95
    ordinary = model.novelty(X[180:])
    assert np.mean(ordinary > 0.95) < 0.12
    assert model.novelty(X[:180]).mean() < ordinary.mean() + 0.05


@pytest.mark.parametrize("square", [True, False])
def test_novelty_on_a_matrix(square):
    X = np.random.default_rng(0).normal(size=(700, 2))
    X[500:] += 6
    values = csim.pairwise(X, X[: 300 if square else 40] + (not square) * 0.01, "euclidean")
    model = csim.LandmarkClassifier(csim.Precomputed("distance", square), n_landmarks=30)
    model.set_params(random_state=0).fit(values[:300], X[:300, 0] > 0)
    found = model.novelty(values[300:])
    assert roc_auc_score(np.arange(400) >= 200, found) > 0.98
    np.testing.assert_array_equal(found, model.novelty(values[300:, model.landmark_indices_]))


def test_a_ranker_has_novelty():
    X, y, _ = wave(1600, 0)
    model = csim.LandmarkRanker("euclidean", n_landmarks=50, random_state=0)
    model.fit(X[:600], y[:600] > 0, qid=np.arange(600) // 10)
    assert model.novelty(X[600:]).mean() == pytest.approx(0.5, abs=0.06)
    assert model.novelty(X[:5] + 5).min() == 1


@pytest.mark.parametrize("groups", [None, np.arange(400) // 3])
def test_some_rows_are_left_out_as_among_all(groups):
    X, y, _ = wave(400, 0)
    kernel, rows = csim.pairwise(X, X, "laplacian"), np.array([399, 7, 0, 200, 7])
    whole = KernelRidge(kernel.copy(), y[:, None], None, True, True).held_out(1e-3, groups)
    ridge = KernelRidge(kernel, y[:, None], None, True, True)
    ridge.solve(1e-3)
    np.testing.assert_allclose(ridge.held_out(1e-3, groups, rows), whole[rows], atol=1e-3)
