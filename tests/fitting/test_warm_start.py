"""Warm fits, against cold ones and a count of the comparisons."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_digits, make_friedman1

import csim

DIGITS, NAMES = load_digits(return_X_y=True)


def counted(symmetric=False):
    pairs = Counter()

    def distance(a, b):
        pairs[a, b] += 1
        return abs(a - b)

    return csim.Function(distance, "distance", symmetric=symmetric), pairs


@pytest.mark.parametrize("options", [{}, {"n_landmarks": 150}, {"n_cells": 2}], ids=str)
def test_it_keeps_the_choices_and_learns_a_new_class(options):
    X, y, new, true = DIGITS[:700], NAMES[:700], DIGITS[700:], NAMES[700:]
    model = csim.LandmarkClassifier(**options, warm_start=True, random_state=0)
    model.fit(X[y < 9], y[y < 9])
    names = "similarity_", "transfer_", "alpha_", "whiten_", "loss_", "n_cells_"
    before = [getattr(model, name) for name in names]
    model.fit(X, y)
    assert [getattr(model, name) for name in names] == before
    assert model.cv_results_ is None
    assert np.mean(model.predict(new[true == 9]) == 9) > 0.8
    cold = csim.LandmarkClassifier(**options, random_state=0).fit(X, y)
    assert model.score(new, true) > cold.score(new, true) - 0.02
    assert model.predict_set(new).shape == (len(new), 10)


@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkRegressor(),
        csim.LandmarkRegressor("manhattan", n_landmarks=50, loss="huber"),
        csim.LandmarkRegressor("euclidean", n_landmarks=50, n_nonzero=10),
        csim.LandmarkOrdinalRegressor(),
        csim.LandmarkClassifier(),
        csim.LandmarkClassifier("euclidean", n_landmarks=50),
    ],
    ids=str,
)
def test_on_the_same_samples_it_gives_the_same_model(model, tmp_path):
    X, y = make_friedman1(300, 5, random_state=0)
    y = np.digitize(y, [12, 16])
    model.set_params(warm_start=True, random_state=0).fit(X, y)
    scores = getattr(model, "decision_function", model.predict)(X)
    csim.save(model, tmp_path / "model")
    for each in (model, csim.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        each.fit(X, y)
        assert each.cv_results_ is None
        found = getattr(each, "decision_function", each.predict)(X)
        np.testing.assert_allclose(found, scores, atol=0.01)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("options", [{}, {"n_landmarks": 30}], ids=str)
def test_no_pair_is_compared_again(symmetric, options):
    (measure, pairs), X = counted(symmetric), np.random.default_rng(0).random(120).tolist()
    y = np.sin(5 * np.array(X))
    model = csim.LandmarkRegressor(measure, **options, warm_start=True, n_jobs=1, random_state=0)
    model.fit(X[:100], y[:100])
    for count in (110, 120):
        before, pairs_so_far = set(pairs), pairs.total()
        pairs.clear()
        model.fit(X[:count][::-1], y[:count][::-1])
        assert not before & set(pairs)
        assert 0 < pairs.total() < 0.22 * count * len(model.landmarks_) < 10 * pairs_so_far
    plain = csim.LandmarkRegressor(
        "manhattan", landmarks=np.c_[model.landmarks_], transfer=model.transfer_
    )
    if not options:
        plain.set_params(landmarks="random")
    plain.set_params(alpha=model.alpha_, whiten=model.whiten_).fit(np.c_[X], y)
    np.testing.assert_allclose(model.predict(X), plain.predict(np.c_[X]), atol=1e-3)


def test_cells_compare_few_pairs_again():
    (measure, pairs), X = counted(), np.random.default_rng(0).random(330).tolist()
    y = np.sin(5 * np.array(X))
    model = csim.LandmarkRegressor(measure, n_cells=2, warm_start=True, n_jobs=1, random_state=0)
    cold = model.fit(X[:300], y[:300]) and pairs.total()
    model.fit(X, y)
    assert pairs.total() - cold < 0.5 * cold
    assert model.score(X, y) > 0.999


@pytest.mark.parametrize(
    "form",
    [np.array, csr_array, lambda X: pd.DataFrame(X).add_prefix("x"), lambda X: [*map(list, X)]],
)
def test_a_changed_sample_is_compared_anew(form):
    def distance(a, b):
        a, b = (each.toarray() if hasattr(each, "toarray") else each for each in (a, b))
        return np.abs(np.ravel(a) - np.ravel(b)).sum()

    # Python gives −1 and −2 the same hash.
    X = np.c_[np.arange(24.0), np.full(24, -1.0)]
    fixed = {"transfer": "identity", "alpha": 0.01, "n_jobs": 1}
    model = csim.LandmarkRegressor(csim.Function(distance, "distance"), **fixed, warm_start=True)
    model.fit(form(X), X[:, 0])
    X[::2, 1] = -2
    cold = csim.LandmarkRegressor("manhattan", **fixed).fit(X, X.prod(axis=1))
    np.testing.assert_allclose(model.fit(form(X), X.prod(axis=1)).coef_, cold.coef_, atol=1e-8)


def test_a_changed_parameter_takes_effect():
    X, y = make_friedman1(100, 5, random_state=0)
    model = csim.LandmarkRegressor(csim.Gaussian(1.0), warm_start=True, random_state=0).fit(X, y)
    measure = model.similarity_
    assert model.set_params(alpha=0.5).fit(X, y).alpha_ == 0.5
    assert model.similarity_ is measure
    assert model.set_params(similarity__gamma=2.0).fit(X, y).similarity_.gamma == 2
    assert len(model.set_params(n_landmarks=7).fit(X, y).landmarks_) == 7
    with pytest.raises(ValueError, match=r"4 features.*warm_start=False"):
        model.fit(X[:, :4], y)
    assert model.set_params(warm_start=False).fit(X[:, :4], y).n_features_in_ == 4


@pytest.mark.parametrize("layers", [False, True])
def test_a_matrix_may_grow(layers, tmp_path):
    values, measure = csim.pairwise(DIGITS[:400], DIGITS[:300]), csim.Precomputed("distance")
    if layers:
        values = np.stack([values, values**2], axis=-1)
        measure = csim.Combined([("a", measure), ("b", measure)])
    model = csim.LandmarkClassifier(measure, warm_start=True, random_state=0)
    alpha = model.fit(values[:200, :200], NAMES[:200]).alpha_
    weights = getattr(model.similarity_, "weights_", None)
    csim.save(model.fit(values[:300], NAMES[:300]), tmp_path / "model")
    assert (model.alpha_, getattr(model.similarity_, "weights_", None)) == (alpha, weights)
    assert csim.load(tmp_path / "model").score(values[300:], NAMES[300:400]) > 0.85
