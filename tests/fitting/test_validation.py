"""The validation of transfer and alpha."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, cross_val_score

import csim

MODELS = pytest.mark.parametrize("model", [csim.LandmarkClassifier, csim.PairClassifier])


@MODELS
@pytest.mark.parametrize("rule", ["random", "dselect"])
def test_each_value_is_computed_once(model, rule, blobs):
    X, y = blobs
    calls = Counter()

    def distance(a, b):
        calls[a, b] += 1
        return np.abs(X[a] - X[b]).sum()

    fitted = model(
        csim.Function(distance, "distance"), n_landmarks=9, landmarks=rule, random_state=0
    )
    assert len(fitted.fit(range(90), y).cv_results_["params"]) > 10
    assert set(calls.values()) == {1}
    assert len(calls) == 90 * 9


@MODELS
def test_a_held_out_sample_is_never_a_landmark(model):
    # Each sample is similar to itself alone. This transfer fails on a row or column without that.
    def transfer(values):
        shapes.append(values.shape)
        seen.append(np.abs(values).any(axis=1).all())
        return values

    shapes, seen = [], []
    folds = [(np.arange(33), np.arange(33, 40))]
    model(
        csim.Precomputed("similarity"), transfer=transfer, alpha=[0.1, 1], cv=folds, random_state=0
    ).fit(np.eye(40), np.arange(40) % 2)
    assert shapes
    held_out = [touched for shape, touched in zip(shapes, seen, strict=True) if shape[0] == 7]
    assert held_out == [False]


def test_held_out_scores_are_those_of_plain_cross_validation(blobs):
    X, y = blobs
    folds, settings = KFold(3), {"transfer": "identity", "tol": 1e-4, "random_state": 0}
    model = csim.LandmarkClassifier("euclidean", n_landmarks="all", loss="logistic", **settings)
    model.set_params(alpha=[0.1, 1], cv=folds, scoring="neg_log_loss").fit(X, y)
    found = [model.cv_results_[f"split{fold}_test_score"][0] for fold in range(3)]
    expected = cross_val_score(model.set_params(alpha=0.1), X, y, cv=folds, scoring="neg_log_loss")
    assert_allclose(found, expected, rtol=0.02)


@MODELS
def test_the_useful_transfer_and_alpha_win(model):
    X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    fitted = model(
        transfer=[np.zeros_like, "identity"], alpha=[1e6, 1e-2], scoring="f1", random_state=0
    ).fit(X[y == 1].tolist() + X[y == 0][:50].tolist(), [0] * 100 + [1] * 50)
    assert (fitted.transfer_, fitted.alpha_) == ("identity", 1e-2)
    assert fitted.cv_results_["rank_test_score"][3] == 1


def test_ftune_keeps_the_least_validation_loss(blobs):
    model = csim.PairClassifier(random_state=0).fit(*blobs)
    best = model.cv_results_["params"][model.cv_results_["mean_test_loss"].argmin()]
    assert best == {"transfer": model.transfer_, "alpha": model.alpha_}


@pytest.mark.parametrize("scoring", [None, "roc_auc_ovr"])
def test_each_class_can_choose_its_own_transfer(scoring, random):
    # Class 0 shows in the sign of the one pair's difference, and class 1 in its size.
    x = random.uniform(-2, 2, 400)
    y = np.where(np.abs(x) > 1.5, 1, np.where(x > 0, 0, 2))
    settings = {"pairs": ([[1.0]], [[0.0]]), "transfer": ["sign", np.abs], "loss": "logistic"}
    model = csim.PairClassifier(
        "linear", per_class=True, scoring=scoring, random_state=0, **settings
    )
    assert model.fit(x[:, None], y).transfer_ == ["sign", np.abs, "sign"]
    assert model.score(x[:, None], y) > 0.9


@pytest.mark.parametrize("cv", ["auto", 3])
def test_groups_stay_together(cv, blobs):
    held_out = []

    def spy(y_true, y_pred):
        held_out.append(set(y_true))
        return 0.0

    X, y = blobs
    model = csim.LandmarkClassifier(cv=cv, scoring=make_scorer(spy), random_state=0)
    model.fit(X, y, groups=np.array(["a", "b", "c"])[y])
    assert {frozenset(labels) for labels in held_out} == {frozenset([label]) for label in range(3)}


@MODELS
def test_too_little_data_gets_fixed_choices(model, blobs):
    X, y = blobs[0][:9], blobs[1][:9]
    fitted = model(random_state=0).fit(X, y)
    assert fitted.cv_results_ is None
    assert fitted.alpha_ == pytest.approx(0.01)
    assert_array_equal(fitted.predict(X), y)
