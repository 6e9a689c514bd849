"""Local models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit

import csim
from csim import defaults

QUICK = {"n_cells": 4, "random_state": 0}


def board(random, count, squares=4):
    X = random.uniform(0, squares, (count, 2))
    return X, np.floor(X).sum(axis=1).astype(int) % 2


@pytest.fixture(scope="module")
def stripes():
    """Six classes side by side, so that each cell lacks some. A tenth of the labels are wrong."""
    random = np.random.default_rng(0)
    X = random.uniform(0, (6, 1), (1500, 2))
    y = X[:, 0].astype(int) ^ (random.random(1500) < 0.1)
    return csim.LandmarkClassifier(**QUICK).fit(X[:600], y[:600]), X[600:], y[600:]


def test_the_score_is_linear_in_a_sparse_embedding(stripes):
    model, X, _ = stripes
    features = model.embedding_.transform(X)
    assert issparse(features)
    assert features.nnz < 0.5 * np.prod(features.shape)
    assert (
        features.shape[1] == len(model.landmarks_) == len(model.embedding_.get_feature_names_out())
    )
    assert_allclose(
        features @ model.coef_.T + model.intercept_, model.decision_function(X), atol=1e-9
    )


def test_every_row_is_a_landmark_and_some_are_so_twice(stripes):
    rows = stripes[0].landmark_indices_
    assert stripes[0].n_cells_ == 4
    assert_array_equal(np.unique(rows), np.arange(600))
    assert len(rows) > 700
    assert (np.diff(rows) >= 0).all()


def test_probabilities_are_calibrated_though_cells_lack_classes(stripes):
    model, X, y = stripes
    probabilities = model.predict_proba(X)
    assert abs(probabilities.max(axis=1).mean() - model.score(X, y)) < 0.05
    assert log_loss(y, probabilities) < 0.55


def test_a_row_alone_scores_as_in_a_batch(stripes):
    model, X, _ = stripes
    alone = np.vstack([model.decision_function(row[None]) for row in X[:30]])
    assert_allclose(alone, model.decision_function(X[:30]), atol=1e-9)


@pytest.mark.parametrize("centered", [False, True])
def test_explanations_add_up(stripes, centered):
    model, X = stripes[0], stripes[1][:7]
    explained = model.explain(X, centered=centered)
    assert_allclose(explained.scores, model.decision_function(X))
    assert_allclose(explained.contributions.sum(axis=2) + explained.intercept, explained.scores)
    assert_allclose(explained.values, csim.pairwise(X, model.landmarks_, model.similarity_))
    own = explained.contributions[np.arange(7), explained.outputs]
    for k in (3, 10_000):
        terms, sizes = explained.top(k)
        assert_allclose(np.abs(sizes), -np.sort(-np.abs(own))[:, :k])
        assert_allclose(np.take_along_axis(own, terms, axis=1), sizes)
    assert "training rows" in repr(explained)


def test_it_saves_and_pickles(stripes, tmp_path):
    model, X, _ = stripes
    expected = model.predict_proba(X)
    for each in (model, model.embedding_):
        csim.save(each, tmp_path / type(each).__name__)
    for copy in (csim.load(tmp_path / "LandmarkClassifier"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), expected)
    loaded = csim.load(tmp_path / "LandmarkEmbedding")
    assert (loaded.transform(X) != model.embedding_.transform(X)).nnz == 0


def test_predictions_have_no_step_at_a_border(random):
    X = random.uniform(0, 10, (300, 1))
    model = csim.LandmarkRegressor("euclidean", **QUICK)
    model.fit(X, np.sin(X[:, 0]) + 0.3 * random.normal(size=300))
    assert np.abs(np.diff(model.predict(np.linspace(0, 10, 20_001)[:, None]))).max() < 0.005


def test_threads_and_memory_change_nothing(random):
    X, y = board(random, 500)
    models = [csim.LandmarkClassifier("euclidean", n_jobs=n, **QUICK).fit(X, y) for n in (1, 2)]
    assert_allclose(*(each.decision_function(X) for each in models), atol=1e-6)
    # Now a cell has room for only some of its rows as landmarks.
    small = csim.LandmarkClassifier("euclidean", max_memory="200kB", **QUICK).fit(X, y)
    assert len(small.landmarks_) <= 400
    assert small.score(X, y) > 0.9


def skewed(A, B):
    return np.exp(-cdist(A, np.asarray(B) + 0.02, "chebyshev"))


@pytest.mark.parametrize(
    "settings",
    [
        {"similarity": "chebyshev"},
        {"similarity": "gower"},
        {"similarity": "gaussian", "cv": TimeSeriesSplit(2), "scoring": "accuracy"},
        {"similarity": csim.Function(skewed, "similarity", batched=True)},
        {"similarity": "euclidean", "loss": "logistic", "transfer": csim.Exponential(2)},
        {"similarity": "euclidean", "alpha": 1e-3, "transfer": "log", "dtype": np.float32},
        {"similarity": "euclidean", "n_landmarks": 50, "class_weight": "balanced"},
        {
            "similarity": "euclidean",
            "n_nonzero": 30,
            "transfer": csim.Exponential(2),
            "alpha": 1e-3,
        },
    ],
)
def test_any_measure_and_loss(settings, random):
    X, y = board(random, 900, 3)
    model = csim.LandmarkClassifier(**settings, **QUICK).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.85
    most = settings.get("n_landmarks") or settings.get("n_nonzero") or 400
    assert len(model.landmarks_) <= 4 * most
    scores = model.embedding_.transform(X) @ model.coef_.T + model.intercept_
    assert_allclose(scores[:, 0], model.decision_function(X), atol=2e-3)


def test_a_precomputed_matrix_gives_the_same_model(random, tmp_path):
    (X, y), weights = board(random, 300, 2), 1.0 * (np.arange(300) % 7 > 0)
    D = cdist(X, X, "chebyshev")
    direct = csim.LandmarkClassifier("chebyshev", **QUICK).fit(X, y, weights)
    model = csim.LandmarkClassifier(csim.Precomputed("distance"), **QUICK).fit(D, y, weights)
    csim.save(model, tmp_path / "model")
    assert_array_equal(np.unique(model.landmark_indices_), np.flatnonzero(weights))
    found = csim.load(tmp_path / "model").decision_function(D)
    assert_allclose(found, direct.decision_function(X), atol=1e-6)


def test_strings_and_sparse_rows(random):
    y = np.arange(200) % 4
    words = ["".join(random.choice(["ab", "cd", "ef", "gh"][k : k + 1] * 3 + ["xy"], 6)) for k in y]
    counts = csr_array([[word.count(letter) for letter in "acegx"] for word in words])
    for measure, X in (("levenshtein", words), (csim.Cosine(), counts)):
        assert csim.LandmarkClassifier(measure, **QUICK).fit(X, y).score(X, y) > 0.97


def test_numbers_and_ranks(random):
    X = random.uniform(0, 6, (900, 2))
    Y = np.c_[np.sin(X).sum(axis=1), 1e6 + X[:, 0]]
    model = csim.LandmarkRegressor("euclidean", **QUICK).fit(X[:500], Y[:500])
    assert model.score(X[500:], Y[500:]) > 0.99
    assert_allclose(model.explain(X[:3]).scores, model.predict(X[:3]))
    ranks = np.searchsorted([-1, 0, 1], Y[:, 0])
    for loss in ("auto", "hinge"):
        ordinal = csim.LandmarkOrdinalRegressor("euclidean", loss=loss, **QUICK)
        assert ordinal.fit(X[:500], ranks[:500]).score(X[500:], ranks[500:]) > -0.12


def test_each_cell_of_a_table_learns_its_own_factors(random):
    frame = pd.DataFrame(random.uniform(0, 1, (1600, 2)), columns=["a", "b"])
    frame["kind"] = random.choice(["left", "right"], 1600)
    y = np.sin(12 * frame.a.where(frame.kind == "left", frame.b)) + 20 * (frame.kind == "left")
    model = csim.LandmarkRegressor(n_cells=2, random_state=0).fit(frame[:600], y[:600])
    plain = csim.LandmarkRegressor(csim.TableDistance(), n_cells=2, random_state=0)
    plain.fit(frame[:600], y[:600])
    errors = [np.std(each.predict(frame[600:]) - y[600:]) for each in (model, plain)]
    assert errors[0] < 0.5 * errors[1]


def test_rows_that_are_all_alike(random):
    X, y = np.repeat([[0.0], [1.0]], 100, axis=0), np.repeat([0, 1], 100)
    model = csim.LandmarkClassifier("euclidean", n_cells=5, random_state=0).fit(X, y)
    assert model.n_cells_ == 2
    assert model.score(X, y) == 1


@pytest.fixture
def small_sizes(monkeypatch):
    sizes = {"CLOSED_FORM_ROWS": 500, "CELL_ROWS": (200, 200), "USUAL_LANDMARKS": 32}
    for name, value in (sizes | {"MOST_LANDMARKS": 32, "HELD_OUT_ROWS": 400}).items():
        monkeypatch.setattr(defaults, name, value)


@pytest.mark.usefixtures("small_sizes")
def test_auto_takes_cells_only_where_they_gain(random):
    X, y = board(random, 3000, 10)
    model = csim.LandmarkClassifier("euclidean", random_state=0)
    assert model.fit(X[:2500], y[:2500]).n_cells_ > 5
    assert model.score(X[2500:], y[2500:]) > 0.85
    assert model.fit(X, X[:, 0] + random.logistic(size=3000) > 5).n_cells_ == 1
    assert model.set_params(n_landmarks=40).fit(X, y).n_cells_ == 1


@pytest.mark.usefixtures("small_sizes")
def test_groups_give_cells_no_false_gain(random):
    groups = np.repeat(np.arange(500), 5)
    X = random.random((500, 2))[groups] + 1e-4 * random.normal(size=(2500, 2))
    y, model = (
        random.integers(0, 2, 500)[groups],
        csim.LandmarkClassifier("euclidean", random_state=0),
    )
    assert model.fit(X, y).n_cells_ > 1
    assert model.fit(X, y, groups=groups).n_cells_ == 1


@pytest.mark.usefixtures("small_sizes")
def test_one_rare_class_keeps_the_logistic_model(random):
    X, y = board(random, 4000, 10)
    y &= X.sum(axis=1) < 2.5
    assert csim.LandmarkClassifier("euclidean", random_state=0).fit(X, y).n_cells_ == 1


def test_one_cell_is_an_ordinary_model(small_sizes, monkeypatch, random):
    monkeypatch.setattr(defaults, "CELL_ROWS", (600, 600))
    X, y = board(random, 1000)
    model = csim.LandmarkClassifier(random_state=0).fit(X[:600], y[:600])
    assert (model.n_cells_, len(model.landmarks_)) == (1, 600)
    assert not issparse(model.embedding_.transform(X))
    assert model.score(X[600:], y[600:]) > 0.85


def test_the_bar_counts_cells(random, capsys):
    csim.LandmarkClassifier("euclidean", verbose=True, **QUICK).fit(*board(random, 100))
    assert "4/4" in capsys.readouterr().err.split("fitting: 100%")[1]


@pytest.mark.parametrize(
    ("settings", "count", "message"),
    [
        ({"n_cells": 0}, 50, "n_cells must be"),
        ({"n_cells": 2.5}, 50, "n_cells must be"),
        ({"n_cells": 51}, 50, "more than the 50 samples"),
        ({"n_cells": 2}, 10, "too few samples"),
        ({"n_cells": 2, "landmarks": np.eye(2)}, 50, "your own landmarks"),
        ({"n_cells": 2, "similarity": csim.Precomputed("distance", square=False)}, 50, "square"),
    ],
)
def test_what_cells_cannot_take(settings, count, message, random):
    with pytest.raises(ValueError, match=message):
        csim.LandmarkClassifier(**settings).fit(*board(random, count))
