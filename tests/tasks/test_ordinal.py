import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.utils.fixes import parse_version

import csim

ORDER = ["low", "mid", "high"]
X = np.linspace(0, 3, 90, endpoint=False)[:, None]
RANKS = X[:, 0].astype(int)
WORDS = np.array(ORDER)[RANKS]


def make(**settings):
    return csim.LandmarkOrdinalRegressor(n_landmarks=12, random_state=0, **settings)


@pytest.mark.parametrize("thresholds", ["learned", "fixed"])
@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge"])
def test_integer_labels_with_gaps(thresholds, loss):
    y = np.array([-4, 10, 11])[RANKS]
    model = make(thresholds=thresholds, loss=loss).set_params(n_landmarks=30).fit(X, y)
    assert np.mean(model.predict(X) == y) > 0.93
    assert_array_equal(
        model.predict(X), model.classes_[np.digitize(model.decision_function(X), model.thresholds_)]
    )


def test_the_declared_order_is_kept():
    expected = make().fit(X, RANKS).predict(X)
    for model, y in (
        (make(), pd.Series(pd.Categorical(WORDS, ORDER, ordered=True))),
        (make(order=ORDER), WORDS),
    ):
        assert list(model.fit(X, y).classes_) == ORDER
        assert_array_equal(model.predict(X), np.array(ORDER)[expected])
        assert model.score(X, y) == -np.abs(expected - RANKS).mean()


def test_the_score_counts_ranks():
    model = make().fit(X, np.array([1, 10, 100])[RANKS])
    assert model.score([[0], [0], [2.9]], [100, 1, 10]) == -1
    assert model.score([[0]], [5]) == -1


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize(
    "order", [["none", *ORDER], ["low", "fair", "mid", "high"], [*ORDER, "top"]]
)
def test_an_absent_level(order, loss):
    model = make(order=order, loss=loss).fit(X, WORDS)
    assert (np.diff(model.thresholds_) >= 0).all()
    assert np.mean(model.predict(X) == WORDS) > 0.9


def test_a_level_absent_from_a_fold():
    y = np.where(np.arange(90) == 89, 7, RANKS)
    assert np.isfinite(cross_val_score(make(), X, y, cv=3, error_score="raise")).all()


def test_probabilities(random):
    assert not hasattr(make(loss="hinge"), "predict_proba")
    x = random.uniform(-3, 3, (4000, 1))
    y = np.digitize(2 * x[:, 0] + random.logistic(size=4000), [-1, 2])
    model = make(loss="logistic").fit(x, y)
    assert_allclose(model.predict_proba([[0]])[0], np.diff([0, expit(-1), expit(2), 1]), atol=0.05)
    assert_allclose(model.predict_proba(x).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (WORDS, {}, "order="),
        (pd.Categorical(WORDS), {}, "order="),
        (WORDS, {"order": ["low", "high"]}, "'mid', which is not among"),
        (WORDS, {"order": ["low", "low", "mid", "high"]}, "order must list"),
        (np.ones(90), {}, "only one class"),
        (RANKS, {"thresholds": "even"}, "thresholds must be"),
    ],
)
def test_bad_labels(y, settings, message):
    with pytest.raises(ValueError, match=message):
        make(**settings).fit(X, y)


def test_text_labels_are_scored_rightly_or_refused(random):
    X, order = random.normal(size=(90, 1)), ["low", "mid", "high"]
    ranks = np.digitize(X[:, 0], [-0.5, 0.5])
    y = pd.Series(pd.Categorical.from_codes(ranks, order, ordered=True))
    model = csim.LandmarkOrdinalRegressor("linear", n_landmarks=3, transfer="identity", alpha=0.1)
    with pytest.raises(ValueError, match="Pass their ranks"):
        cross_val_predict(model, X, y, method="decision_function")
    # Older scikit-learn itself refuses to score a regressor's probabilities.
    is_old = parse_version(sklearn.__version__) < parse_version("1.9")
    with pytest.raises(ValueError, match="Got a regressor" if is_old else "Pass their ranks"):
        cross_val_score(model, X, y, scoring="neg_log_loss", error_score="raise")
    assert log_loss(ranks, cross_val_predict(model, X, ranks, method="predict_proba")) < 0.9
    model.set_params(scoring="neg_log_loss", alpha=[1, 0.01], random_state=0)
    by_text, by_rank = (model.fit(X, each).cv_results_["mean_test_score"] for each in (y, ranks))
    assert by_text == pytest.approx(by_rank)
