"""Several labels for each sample."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

import csim

FIXED = {"similarity": "euclidean", "transfer": csim.Exponential(1), "random_state": 0}


def labelled(count, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 2))
    chances = expit(np.c_[2 * X[:, 0], X[:, 0] - X[:, 1] - 1, 3 * X[:, 1] - 4, 0 * X[:, 0] - 1])
    return X, 1 * (random.random(chances.shape) < chances), chances


@pytest.mark.parametrize(
    "options",
    [{}, {"n_landmarks": 60}, {"n_cells": 2}, {"loss": "logistic"}],
    ids=str,
)
def test_the_probabilities_are_the_true_ones(options, tmp_path):
    (X, Y, _), (new, true, chances) = labelled(1000, 0), labelled(2000, 1)
    model = csim.LandmarkClassifier(
        "squared_euclidean" if options else "auto", **options, random_state=0
    ).fit(X, Y)
    found = model.predict_proba(new)
    # The labels' frequencies alone are off by 0.28, and other draws of the default by up to 0.05.
    assert np.abs(found - chances).mean(axis=0).max() < (0.05 if options else 0.06)
    np.testing.assert_array_equal(model.predict(new), found > 0.5)
    scores = model.embedding_.transform(new) @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(expit(scores), found, atol=1e-3)
    assert (model.predict_set(new) >= true).all(axis=1).mean() == pytest.approx(0.9, abs=0.03)
    np.testing.assert_allclose(model.explain(new[:3]).scores, scores[:3], atol=1e-3)
    csim.save(model, tmp_path / "model")
    np.testing.assert_array_equal(csim.load(tmp_path / "model").predict_proba(new), found)


def test_each_label_is_the_binary_problem():
    X, Y, _ = labelled(300, 0)
    options = {"landmarks": X[:20] + 0.1, "loss": "logistic", "alpha": 0.01, "solver": "exact"}
    model = csim.LandmarkClassifier(**FIXED, **options)
    alone = np.column_stack([model.fit(X, y).decision_function(X) for y in Y.T])
    np.testing.assert_allclose(model.fit(X, Y).decision_function(X), alone, atol=0.01)


def test_the_similarities_are_computed_once():
    (X, Y, _), pairs = labelled(60, 0), []
    measure = csim.Function(lambda a, b: pairs.append(1) or np.abs(a - b).sum(), "distance")
    csim.LandmarkClassifier(measure, n_jobs=1).fit(X, Y)
    assert len(pairs) == 60 * 60


@pytest.mark.parametrize(
    "form", [csr_array, pd.DataFrame, np.ndarray.tolist, lambda Y: Y > 0, lambda Y: 1.0 * Y]
)
def test_forms_of_y(form):
    X, Y, _ = labelled(100, 0)
    plain, other = (csim.LandmarkClassifier(**FIXED).fit(X, each) for each in (Y, form(Y)))
    np.testing.assert_array_equal(plain.decision_function(X), other.decision_function(X))


@pytest.mark.parametrize("options", [{}, {"n_landmarks": 20}, {"loss": "logistic"}], ids=str)
def test_labels_that_all_none_or_one_have(options):
    X, Y, _ = labelled(200, 0)
    Y = np.c_[Y[:, 0], np.ones(200), np.zeros(200), np.arange(200) == 5]
    found = csim.LandmarkClassifier(**FIXED, **options).fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(found.mean(axis=0), Y.mean(axis=0), atol=0.03)


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision", "f1_micro", "accuracy"])
def test_scorers_take_two_labels(scoring):
    X, Y, _ = labelled(200, 0)
    model = csim.LandmarkClassifier(**FIXED, scoring=scoring).fit(X, Y[:, :2])
    assert np.isfinite(model.cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([[0, 2]] * 4, {}, "0 or 1 .* it has 2 in row 0"),
        ([["a", "b"]] * 4, {}, "0 or 1"),
        ([[0, np.nan]] * 4, {}, "NaN"),
        ([[0], [1, 2], [1], [0]], {}, "MultiLabelBinarizer"),
        ([[0, 1]] * 3, {}, "inconsistent numbers"),
        ([[0, 1]] * 4, {"class_weight": "balanced"}, "class_weight"),
    ],
)
def test_bad_labels(y, options, message):
    with pytest.raises(ValueError, match=message):
        csim.LandmarkClassifier(**options).fit(np.eye(4), y)
