import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim


def votes(model, X, measure):
    values = -csim.pairwise(X, model.landmarks_, measure)
    differences = values[:, model.pairs_[:, 0]] - values[:, model.pairs_[:, 1]]
    return np.sign(differences.reshape(len(X), *model.coef_.shape) - model.thresholds_)


def test_handwritten_digits(digits, dtype):
    X, X_test, y, y_test = digits
    one, two = (
        csim.DBoostClassifier("manhattan", dtype=dtype, n_jobs=n, random_state=0).fit(X, y)
        for n in (1, 2)
    )
    assert one.score(X_test, y_test) > 0.94
    assert_array_equal(one.coef_, two.coef_)


@pytest.mark.native
def test_the_score_is_a_convex_vote_of_the_stumps(blobs):
    X, y = blobs
    model = csim.DBoostClassifier("euclidean", n_pairs=15, random_state=0).fit(X, y)
    assert model.coef_.min() >= 0
    assert_allclose(model.coef_.sum(axis=1), 1)
    assert_allclose(
        model.decision_function(X),
        (votes(model, X, "euclidean") * model.coef_).sum(axis=2),
        atol=1e-12,
    )
    labels = y[model.landmark_indices_[model.pairs_]][model.coef_.ravel() > 0]
    assert_array_equal(labels[:, 0], np.nonzero(model.coef_)[0])
    assert (labels[:, 0] != labels[:, 1]).all()


@pytest.mark.native
def test_each_round_is_adaboosts_with_the_best_threshold(blobs, random):
    X, y, weights = blobs[0], np.where(random.random(90) < 0.3, 1, -1), random.random(90)
    model = csim.DBoostClassifier("euclidean", n_pairs=12, random_state=0).fit(X, y, weights)
    values, expected = -csim.pairwise(X, model.landmarks_), []
    for (positive, negative), vote in zip(
        model.pairs_, votes(model, X, "euclidean")[:, 0].T, strict=True
    ):
        differences = values[:, positive] - values[:, negative]
        every = np.where(differences > np.r_[-np.inf, differences][:, None], 1, -1)
        error = np.average(vote != y, weights=weights)
        assert error == pytest.approx(np.average(every != y, axis=1, weights=weights).min())
        expected.append(np.log((1 - error) / error) / 2)
        weights = weights * np.exp(-expected[-1] * vote * y)
    assert_allclose(model.coef_[0], expected / np.sum(expected))


@pytest.mark.native
def test_a_perfect_stump_ends_it():
    model = csim.DBoostClassifier(csim.Precomputed("similarity")).fit([[0, 1], [1, 0]], ["a", "b"])
    assert_array_equal(model.predict([[0, 1], [1, 0]]), ["a", "b"])
    separable = csim.DBoostClassifier(random_state=0).fit(np.arange(20)[:, None], np.arange(20) > 9)
    assert len(separable.landmarks_) <= 4


@pytest.mark.native
def test_equal_rows_abstain():
    model = csim.DBoostClassifier(random_state=0).fit(np.ones((6, 2)), np.arange(6) % 2)
    assert_array_equal(model.decision_function(np.eye(2)), 0)


@pytest.mark.native
def test_own_pairs_and_a_class_without_weight(blobs):
    X, y = blobs
    model = csim.DBoostClassifier(
        pairs=(X[:30], X[31:61]), class_weight={1: 0}, random_state=0
    ).fit(X, y)
    assert 1 not in model.predict(X)
    assert model.score(X[y != 1], y[y != 1]) > 0.95
