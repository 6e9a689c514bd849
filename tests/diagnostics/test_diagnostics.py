import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

import csim

SIMILARITIES = csim.Precomputed("similarity")


def test_a_problem_whose_goodness_is_known():
    # 1 within a class and 0.4 across, but ten samples see it the other way round.
    y = np.arange(100) % 2
    K = np.where((y[:, None] == y) ^ (np.arange(100) < 10)[:, None], 5.0, 2.0)
    report = csim.goodness(K, y, SIMILARITIES)
    for model, margin in (("balcan_blum", 0.6), ("wang", 0.5), ("kar_jain", 0.5)):
        assert_allclose(report.margins[model]["uniform"], [-margin] * 10 + [margin] * 90)
        assert_allclose(report.epsilon([0, margin, margin + 0.01], model), [0.1, 0.1, 1])
        assert report.epsilon(0.01, model, "learned") == pytest.approx(0.1)
    assert report.gamma(0.2) == pytest.approx(0.6)
    assert report.landmarks(0.6, delta=0.1) == np.ceil(16 / 0.36 * np.log(20))
    assert report.landmarks(0.5, "wang", delta=0.1) == np.ceil(16 * np.log(10))
    assert report.landmarks(0.5, "kar_jain") == np.ceil(1600 * np.log(800))
    assert report.landmarks(0.5, "kar_jain", n_transfers=6) == np.ceil(6400 * np.log(19200))
    assert len(str(report).splitlines()) == 11


def test_margins_follow_their_definitions(random):
    y, K = np.arange(15) % 3, random.integers(-4, 5, (15, 15)) / 4
    report = csim.goodness(K, y, SIMILARITIES, slope=2)
    for i in range(15):
        gaps = K[i, (y == y[i]) & (np.arange(15) != i), None] - K[i, y != y[i]]
        found = [report.margins[model]["uniform"][i] for model in report.margins]
        expected = [gaps.mean(), np.sign(gaps).mean() / 2, np.clip(2 * gaps, -1, 1).mean() / 2]
        assert_allclose(found, expected, atol=1e-12)
    assert report.asymmetry == pytest.approx(np.linalg.norm(K - K.T) / np.linalg.norm(2 * K))


def test_weights_rescue_misleading_landmarks_but_not_noise(random):
    y = np.arange(300) % 2
    K = np.where(y[:, None] == y, 1.0, -1.0) * np.where(np.arange(300) % 10 < 6, -1, 1)
    report = csim.goodness(K, y, SIMILARITIES)
    noise = csim.goodness(random.normal(size=(300, 300)), y, SIMILARITIES)
    for model in report.margins:
        assert report.epsilon(0.01, model) == 1
        assert report.epsilon(0.01, model, "learned") == 0
        assert 0.4 < noise.epsilon(0, model, "learned") < 0.6


def test_regression(random):
    X = random.normal(size=(400, 2))
    good, bad = (csim.goodness(X, y, "linear") for y in (X @ [1, 2], random.normal(size=400)))
    assert good.epsilon(0.05, weights="learned") < 0.05
    assert good.epsilon(0.1) < 0.05
    assert bad.epsilon(0.05, weights="learned") > 0.8
    assert "RMS error" in str(good)


def test_the_spectrum(blobs):
    assert csim.goodness(*blobs, "euclidean").negative_share < 1e-9
    assert csim.goodness(*blobs, "gaussian").negative_share < 1e-9
    assert csim.goodness(*blobs, "manhattan").negative_share > 0.1
    y = np.arange(8) % 2
    assert csim.goodness(1.0 * (y[:, None] != y), y, SIMILARITIES).negative_share == pytest.approx(
        0.5
    )


def test_only_a_subsample_is_compared():
    calls = []
    measure = csim.Function(lambda a, b: calls.append(0) or abs(a - b), "distance")
    report = csim.goodness(range(5000), np.arange(5000) < 2500, measure, n_samples=40)
    assert (len(report.rows), len(calls)) == (40, 1600)


@pytest.mark.parametrize(
    ("y", "message"), [([0] * 9 + [1], "Fewer than two classes"), ([0] * 10, "only one class")]
)
def test_too_few_classes(y, message):
    with pytest.raises(ValueError, match=message):
        csim.goodness(np.eye(10), y, "euclidean")


def test_compare_ranks_by_held_out_score(blobs):
    blind = csim.Function(lambda a, b: abs(a[3] - b[3]), "distance")
    model = csim.NeighborsClassifier()
    ranking = csim.compare(*blobs, {"blind": blind, "all": "manhattan"}, estimator=model, cv=3)
    assert [each.name for each in ranking] == ["all", "blind"]
    assert (
        ranking[0].score
        == cross_val_score(csim.NeighborsClassifier("manhattan"), *blobs, cv=3).mean()
    )
    assert all(each.seconds_per_pair > 0 for each in ranking)
    assert pd.DataFrame(ranking).shape == (2, 6)
    assert str(ranking).splitlines()[1].startswith("all")


def test_compare_tells_values_from_classes(blobs):
    ranking = csim.compare(blobs[0], blobs[0][:, 0], [csim.Cosine(), "linear"], cv=2)
    assert ranking[0].similarity == "linear"
    assert ranking[0].score > 0.99


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier("euclidean", n_nonzero=5, transfer="log", alpha=0.1),
        csim.PairClassifier("euclidean", n_pairs=5, per_class=True, alpha=0.1),
        csim.DBoostClassifier(n_pairs=5),
        csim.LandmarkRegressor("euclidean", n_landmarks=9),
        csim.LandmarkOrdinalRegressor("euclidean", n_landmarks=9, alpha=0.1),
        csim.LandmarkRanker("euclidean", n_landmarks=9, alpha=0.1),
        csim.PegasosClassifier(alpha=0.1, tol=None),
        csim.PegasosRegressor(alpha=0.1, tol=None),
    ],
    ids=lambda model: type(model).__name__,
)
def test_contributions_sum_to_the_score(blobs, model, n_classes):
    X, y = blobs[0], blobs[1] % n_classes
    if isinstance(model, csim.LandmarkRegressor | csim.PegasosRegressor) and n_classes == 3:
        y = X[:, :3]
    model.fit(
        X, y, **({"qid": np.arange(90) // 9} if isinstance(model, csim.LandmarkRanker) else {})
    )
    scores = getattr(model, "decision_function", model.predict)(X)
    for options in [{}] + [{"centered": True}] * hasattr(model, "intercept_"):
        found = model.explain(X, **options)
        assert_allclose(found.scores, scores, atol=1e-8)
        assert_allclose(found.contributions.sum(axis=-1) + found.intercept, scores, atol=1e-8)
        own = found.contributions.reshape(90, -1, model.coef_.shape[-1])[
            np.arange(90), found.outputs
        ]
        assert_array_equal(np.abs(found.top(2)[1]), -np.sort(-np.abs(own))[:, :2])
    assert "moved it most" in str(found)


def test_the_closest_landmark_explains_a_local_model():
    X = np.arange(8.0)[:, None]
    model = csim.LandmarkRegressor(csim.Gaussian(9), transfer="identity", alpha=1e-6).fit(
        X, [1, -1] * 4
    )
    assert_array_equal(model.explain(X[[5, 2]] + 0.1).top(1)[0], [[5], [2]])


def test_the_verdict_comes_first_and_follows_the_held_out_score():
    random = np.random.default_rng(0)
    y = np.arange(60) % 3
    X = 5 * np.eye(3)[y] + random.normal(size=(60, 3))
    good, noise = (csim.goodness(X, each, "euclidean") for each in (y, random.permutation(y)))
    assert good.score > 0.95
    assert good.chance == pytest.approx(1 / 3)
    assert repr(good).startswith("This measure is very good for the task")
    assert repr(noise).startswith("This measure shows no sign")
    assert "very good" in csim.goodness(X, X[:, 0], "euclidean").verdict
    assert "no sign" in csim.goodness(X, random.normal(size=60), "euclidean").verdict
