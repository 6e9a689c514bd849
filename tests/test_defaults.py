"""What "auto" and "learn" make of made-up tables whose structure is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array
from scipy.special import expit, softmax
from sklearn.model_selection import PredefinedSplit

import csim
from csim.blocks import Work
from csim.fitting.placement import affordable_count
from csim.measures.coordinates import Coordinates


@pytest.fixture
def hidden(random):
    """Two of twelve features matter, and only together."""
    X = random.uniform(-1, 1, (900, 12))
    return X, X[:, 3] * X[:, 7]


def held_out_score(model, X, y, rows=600):
    return model.fit(X[:rows], y[:rows]).score(X[rows:], y[rows:])


@pytest.mark.native
@pytest.mark.parametrize("formula", ["euclidean", "squared_euclidean", "manhattan", "gower"])
def test_the_gradient_is_that_of_the_distances(level, random, formula):
    values, caps = random.normal(size=(90, 5)), None
    if formula == "gower":
        values[:, 1:][random.random((90, 4)) < 0.2], caps = np.nan, np.array([1, np.inf, 1, 1, 1])
    coordinates, sides = Coordinates(values, formula, caps), (np.arange(71), np.arange(71, 90))
    slopes, at = random.normal(size=(71, 19)), random.normal(size=5)

    def distances(logarithms):
        return coordinates.distances(*sides, np.exp(logarithms), Work())

    found = coordinates.gradient(*sides, np.exp(at), distances(at), slopes, Work())
    assert_allclose(found, approx_fprime(at, lambda a: np.sum(slopes * distances(a))), atol=1e-3)


@pytest.mark.parametrize("measure", [csim.Euclidean, csim.Manhattan, csim.Gower])
def test_learning_finds_the_features_that_matter(hidden, measure):
    plain, learned = (
        csim.LandmarkRegressor(measure(scale), n_landmarks=100, random_state=0)
        for scale in ("standardize", "learn")
    )
    assert held_out_score(learned, *hidden) > 0.95 > 0.7 > held_out_score(plain, *hidden)
    assert learned.feature_importances_[[3, 7]].sum() > 0.8
    assert learned.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier(alpha=0.1),
        csim.LandmarkOrdinalRegressor(n_landmarks=20, alpha=0.1),
        csim.LandmarkRanker(n_landmarks=20, alpha=0.1),
        csim.PairClassifier(n_pairs=9, alpha=0.1),
        csim.DBoostClassifier(n_pairs=9),
        csim.NeighborsClassifier(),
        csim.KernelRegressor(),
        csim.LandmarkEmbedding(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_learning_serves_every_task(hidden, model):
    X, y = hidden[0][:400], (hidden[0][:400, 3] > 0).astype(int)
    extra = {"qid": np.arange(400) // 10} if isinstance(model, csim.LandmarkRanker) else {}
    model.set_params(similarity=csim.Euclidean("learn")).fit(csr_array(X), y, **extra)
    assert model.feature_importances_.argmax() == 3
    assert model.feature_importances_[3] > 0.25


def test_factors_that_do_not_help_are_not_kept(random):
    X = random.normal(size=(150, 30))
    model = csim.LandmarkRegressor(csim.Euclidean("learn"), random_state=0).fit(X, X.sum(axis=1))
    assert_allclose(model.similarity_.feature_scale_, 1 / X.std(axis=0))


def test_learning_needs_labels():
    with pytest.raises(ValueError, match="needs labels"):
        csim.LandmarkEmbedding(csim.Gower("learn")).fit(np.eye(3))
    with pytest.raises(ValueError, match="learned by an estimator"):
        csim.pairwise(np.eye(3), None, csim.Manhattan("learn"))


def test_a_raw_table_comes_out_well(random):
    a, b = random.normal(size=(2, 900))
    town, is_absent = random.choice(["Ayr", "Bath", "Cork"], 900), random.random(900) < 0.2
    X = pd.DataFrame(
        {
            "tiny": 1e-9 * a + 1,
            "skewed": np.exp(4 * b),
            "huge noise": 1e12 * random.normal(size=900),
            "constant": 7.0,
            "town": town,
            "gappy": np.where(is_absent, np.nan, random.normal(size=900)),
            "empty": np.nan,
            "id": np.arange(900).astype(str),
        }
    )
    y = np.where(town == "Bath", a, -a) + np.sin(2 * b) + 2 * is_absent
    model = csim.LandmarkRegressor(random_state=0)
    with pytest.warns(UserWarning, match="'id' .* free text or ids"):
        assert held_out_score(model, X, y) > 0.95
    assert_array_equal(model.feature_importances_[[3, 6, 7]], 0)
    strange = X[:2].assign(town="Dover", tiny=[np.nan, 1e300], constant=8, empty=1)
    assert np.abs(model.predict(strange)).max() < 1e12
    assert_allclose(model.predict(X[5:6]), model.predict(X)[5:6])


def test_rare_pixels_are_not_blown_up(digits):
    X_train, X_test, y_train, y_test = digits
    model = csim.LandmarkClassifier(random_state=0).fit(X_train, y_train)
    assert model.similarity_.scaling in ("range", "none")
    assert model.score(X_test, y_test) > 0.975


def test_a_seed_gives_one_model_at_any_thread_count(hidden):
    first, second = (csim.LandmarkRegressor(random_state=1, n_jobs=n).fit(*hidden) for n in (1, 2))
    assert_allclose(first.predict(hidden[0]), second.predict(hidden[0]), atol=1e-6)


def test_other_samples_need_a_named_measure():
    with pytest.raises(ValueError, match=r"takes a table.*csim\.Levenshtein.*csim\.TimeSeries"):
        csim.LandmarkClassifier().fit([[1, 2], [3]], [0, 1])


def test_the_folds_and_the_scorer_steer_every_choice(blobs):
    seen = []

    def scorer(model, scores, y):
        seen.append(y)
        return 0.0

    held_out = np.arange(90) < 31
    cv = PredefinedSplit(held_out - 1)
    model = csim.LandmarkClassifier(cv=cv, scoring=scorer, random_state=0).fit(*blobs)
    assert len(seen) > len(model.cv_results_["params"]) + len(model.screening_) + 6
    assert_array_equal(np.sort(seen), np.sort([blobs[1][held_out]] * len(seen)))


def test_groups_keep_the_pilot_from_rewarding_memory(random):
    groups = np.arange(300) // 10
    X, y = random.normal(size=(30, 3))[groups], random.normal(size=30)[groups]
    X += 1e-6 * random.normal(size=X.shape)  # Exact copies would share a fold anyway.
    model = csim.LandmarkRegressor(random_state=0)
    assert model.fit(X, y).screening_[0][1] < 0.01 * y.var()
    assert model.fit(X, y, groups=groups).screening_[0][1] > 0.5 * y.var()


def test_a_heavy_diagonal_gets_a_cap(random):
    y = np.arange(200) % 4
    K = random.gamma(4, size=(200, 200)) + 1.5 * (y[:, None] == y)
    K[np.diag_indices(200)] = random.uniform(300, 3000, 200)
    model = csim.LandmarkClassifier(csim.Precomputed("similarity"), random_state=0)
    assert model.fit(K[:150, :150], y[:150]).score(K[150:, :150], y[150:]) > 0.9
    assert any(isinstance(transfer, csim.Capped) for transfer, _loss in model.screening_)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_cap_is_a_quantile_of_the_runners_up(sign):
    K = np.array([[90.0, 1, 2], [3, 80, 4], [5, 6, 70]])
    measure = csim.Precomputed("similarity" if sign > 0 else "distance")
    features = csim.LandmarkEmbedding(measure, transfer=csim.Capped()).fit_transform(sign * K)
    assert_allclose(features * 3**0.5, np.minimum(K, 5))


def test_landmarks_follow_the_size_of_the_data_and_the_cost(random):
    def count(measure, X):
        model = csim.LandmarkRegressor(measure, transfer="log", alpha=1e-6, random_state=0)
        return len(model.fit(X, np.sin(5 * X[:, 0]) * X[:, 1]).landmarks_)

    X = random.normal(size=(1500, 2))
    assert count("euclidean", X[:100]) == 100
    assert 512 < count("euclidean", X) < 1500
    assert affordable_count(10**6, 1e4, 1000) == 64


@pytest.mark.parametrize("fixed", [{}, {"transfer": "identity", "alpha": 0.01}])
@pytest.mark.parametrize(("n_classes", "n_landmarks"), [(2, 40), (3, 40), (3, 300)])
def test_probabilities_are_close_to_the_true_ones(random, fixed, n_classes, n_landmarks):
    X = random.normal(size=(3000, 3))
    truth = (
        softmax(2 * X, axis=1) if n_classes == 3 else expit(np.c_[-X[:, 0], X[:, 0]] * 2 + [1, -1])
    )
    y = (random.random((3000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    model = csim.LandmarkClassifier("euclidean", n_landmarks=n_landmarks, random_state=0, **fixed)
    found = model.fit(X[:1500], y[:1500]).predict_proba(X[1500:])
    assert_array_equal(found.argmax(axis=1), model.predict(X[1500:]))
    assert found.max(axis=1).mean() == pytest.approx(model.score(X[1500:], y[1500:]), abs=0.04)
    assert np.abs(found - truth[1500:]).mean() < 0.07


def test_a_scorer_of_probabilities_works_with_the_default_loss(blobs):
    model = csim.LandmarkClassifier(scoring="neg_log_loss", random_state=0).fit(*blobs)
    assert -0.4 < model.cv_results_["mean_test_score"].max() < 0
