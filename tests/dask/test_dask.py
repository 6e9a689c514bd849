import os
import signal
import sys

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import csim


@pytest.fixture(scope="module")
def cluster():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with dask.config.set(scheduler=cluster):
        yield cluster


@pytest.fixture
def data(random):
    y = np.arange(900) // 300
    return random.normal(size=(900, 3)) + 2 * np.eye(3)[y], y


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier("gaussian", class_weight="balanced", alpha=0.1),
        csim.LandmarkRegressor(csim.Manhattan("standardize"), alpha=1e-4, max_memory=1000),
        csim.LandmarkClassifier("euclidean", alpha=0.1, max_memory=1000),
        csim.LandmarkRegressor("euclidean", n_nonzero=3, alpha=1e-4),
        csim.LandmarkRegressor("euclidean", penalty="l1", alpha=1e-3),
        csim.LandmarkOrdinalRegressor("euclidean", alpha=1e-3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_it_matches_the_local_fit(data, model):
    X, y = data
    weights = 1.0 + np.arange(900) % 3 * (y > 0)
    model = clone(model).set_params(landmarks=X[::90], transfer=csim.Exponential(2), solver="exact")
    local = clone(model).fit(X, y, weights)
    lazy = da.from_array(X, (400, 2))
    fitted = csim.dask.fit(model, lazy, da.from_array(y, 250), weights)
    assert vars(fitted).keys() == vars(local).keys()
    assert_allclose(scores(fitted, X), scores(local, X), atol=5e-3)
    assert_allclose(csim.dask.predict(fitted, lazy).compute(), fitted.predict(X))
    assert_allclose(csim.dask.transform(fitted, lazy).compute(), fitted.embedding_.transform(X))


@pytest.mark.parametrize(
    "kind", [csim.LandmarkClassifier, csim.LandmarkRegressor, csim.LandmarkOrdinalRegressor]
)
def test_cells_match_the_local_fit(data, kind):
    (X, y), weights = data, np.arange(900) % 5 * (np.arange(900) >= 100)
    model = kind("euclidean", n_cells=4, transfer=csim.Exponential(), alpha=1e-3, whiten="kernel")
    local = clone(model.set_params(random_state=0)).fit(X, y, weights)
    lazy = da.from_array(X, ((100, 500, 300), 3))
    csim.dask.fit(model, lazy, y, weights)
    assert_array_equal(model.landmark_indices_, local.landmark_indices_)
    assert_allclose(scores(model, X), scores(local, X), atol=1e-3)
    features = csim.dask.transform(model, lazy).compute()
    assert_allclose(features.toarray(), local.embedding_.transform(X).toarray())


def test_cells_of_a_shuffled_frame_on_workers(client, random):
    frame = pd.DataFrame({"x": random.random(600), "kind": random.choice([*"abc"], 600)})
    frame["y"] = (frame.x > 0.5) ^ (frame.kind == "b")
    lazy = dd.from_pandas(frame, npartitions=3).shuffle("kind")
    model = csim.LandmarkClassifier(n_cells=3, random_state=0)
    csim.dask.fit(model, lazy[["x", "kind"]], lazy["y"])
    assert model.n_cells_ == 3
    assert model.score(frame[["x", "kind"]], frame.y) > 0.98


def test_the_defaults_and_string_labels(data, tmp_path):
    X, labels = data[0], np.array(["a", "b", "c"])[data[1]]
    model = csim.dask.fit(
        csim.LandmarkClassifier(n_landmarks=20, random_state=0), da.from_array(X, 300), labels
    )
    assert model.score(X, labels) > 0.83
    assert_array_equal(model.landmarks_, X[model.landmark_indices_])
    csim.save(model, tmp_path / "model")
    assert_array_equal(csim.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_objects_stay_on_the_workers_and_each_pair_is_computed_there_once(client, tmp_path):
    home = os.getpid()

    def apart(a, b):
        with open(tmp_path / str(os.getpid() == home), "a") as log:
            log.write(f"{len(a)}\n")
        return abs(len(a) - len(b))

    words = db.range(400, npartitions=4).filter(lambda n: n >= 100).map(lambda n: "x" * n)
    model = csim.LandmarkRegressor(
        csim.Function(apart, "distance"),
        n_landmarks=5,
        transfer="identity",
        alpha=1e-6,
        random_state=0,
    )
    csim.dask.fit(model, words, words.map(len).repartition(npartitions=2))
    here, there = ((tmp_path / name).read_text().split() for name in ("True", "False"))
    assert len(set(here)) == 64
    assert len(there) == 300 * 5
    assert np.corrcoef(csim.dask.predict(model, words).compute(), np.arange(300))[0, 1] > 0.9


def test_rows_keep_their_labels_when_a_worker_dies(client, data, tmp_path):
    home, mark = os.getpid(), tmp_path / "calls"

    def deadly(values):
        if os.getpid() != home:
            with open(mark, "a") as log:
                log.write(".")
                if log.tell() == 4:
                    log.flush()
                    os.kill(os.getpid(), signal.SIGKILL)
        return values

    X, y = pd.DataFrame(data[0], columns=[*"abc"]), data[1]
    d = dd.from_pandas(X.assign(y=y), 3).shuffle("y").map_partitions(lambda p: p.sample(frac=1))
    model = csim.LandmarkRegressor(
        "euclidean", landmarks=X[::90], transfer=deadly, alpha=0.01, max_memory=1
    )
    before = set(client.run(os.getpid).values())
    csim.dask.fit(model, d[[*"abc"]], d.y)
    assert before - set(client.run(os.getpid).values())
    assert_allclose(scores(model, X), scores(clone(model).fit(X, y), X), atol=5e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_variances_ignore_wild_cells_and_rows_without_weight(data, form):
    def scale(X, weights=None):
        lazy = da.from_array(X, 300).map_blocks(form)
        return csim.dask.fit(model, lazy, y, weights).similarity_.feature_scale_

    X, y = data
    measure = csim.Euclidean("standardize")
    model = csim.LandmarkRegressor(measure, landmarks=X[:2].copy(), transfer="identity", alpha=1)
    model.set_params(random_state=0)
    clean = 1 / X.std(axis=0)
    assert_allclose(scale(X), clean)
    weights = np.arange(900) >= 450
    assert_allclose(scale(X * np.where(weights, 1, 1e6)[:, None], weights), 1 / X[450:].std(axis=0))
    X[7, 0] = X[::50, 1] = 1e9
    assert_allclose(scale(X), clean, rtol=0.1)
    X[:, 2] = 1e9 * (np.arange(900) == 5)
    assert_allclose(scale(X), [*clean[:2], 1], rtol=0.1)


@pytest.mark.parametrize("wild", ["cell", "target"])
def test_one_wild_value_has_a_bounded_effect(data, wild):
    X, y = data[0].copy(), data[0][:, 0] ** 2
    model = csim.LandmarkRegressor("euclidean", loss="huber", transfer="identity", alpha=1e-5)
    model.set_params(n_landmarks=40, random_state=0)

    def score():
        fitted = csim.dask.fit(model, da.from_array(X, 300), da.from_array(y, 300))
        return fitted.score(X[10:], y[10:])

    clean = score()
    (X if wild == "cell" else y)[7] = 1e9
    assert score() > clean - 0.05


def test_the_features_of_a_sparse_matrix(random):
    X = sparse.csr_array(random.random((12, 12)) * (random.random((12, 12)) < 0.3) + np.eye(12))
    model = csim.LandmarkEmbedding(csim.Precomputed("similarity"), n_landmarks=12).fit(X)
    lazy = da.from_array(X.toarray(), 5).map_blocks(sparse.csr_array)
    assert_allclose(csim.dask.transform(model, lazy).compute(), model.transform(X).toarray())


def test_a_task_asks_for_one_thread(data, monkeypatch):
    model = csim.LandmarkEmbedding("euclidean", n_jobs=2).fit(data[0])
    asked, real = [], csim._core.Run
    monkeypatch.setattr(
        csim._core, "Run", lambda threads, *rest: asked.append(threads) or real(threads, *rest)
    )
    csim.dask.transform(model, da.from_array(data[0], 900)).compute(scheduler="threads")
    assert set(asked) == {1}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (csim.LandmarkRanker(), "not LandmarkRanker"),
        (csim.NeighborsClassifier(), "not NeighborsClassifier"),
        (csim.LandmarkClassifier(solver="pegasos"), "solver='pegasos'"),
        (csim.LandmarkClassifier(n_landmarks="all"), "n_landmarks='all'"),
        (csim.LandmarkClassifier(csim.Precomputed("distance")), "square Precomputed"),
    ],
)
def test_what_is_refused(data, model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        csim.dask.fit(model, da.from_array(data[0]), data[1])


def test_bad_input(data):
    X, y = data
    model = csim.LandmarkRegressor("linear", landmarks=X[:2], transfer="identity", alpha=1)
    with pytest.raises(TypeError, match="must be a Dask array"):
        csim.dask.fit(model, X, y)
    with pytest.raises(ValueError, match="900 and 899"):
        csim.dask.fit(model, da.from_array(X), y[1:])
    X[899, 1] = np.nan
    with pytest.raises(ValueError, match="missing value"):
        csim.dask.fit(model, da.from_array(X, 300), y)
    assert not hasattr(model, "landmarks_")


def test_the_missing_extra_is_named(monkeypatch, data):
    monkeypatch.setitem(sys.modules, "dask", None)
    with pytest.raises(ImportError, match=r"csim-learn\[dask\]"):
        csim.dask.fit(csim.LandmarkClassifier(), *data)


@pytest.mark.parametrize("n_cells", [1, 3])
def test_a_table_with_text(random, n_cells):
    words = random.choice(["plain", "small", "round", "wool", "steel", "heavy"], (400, 6))
    X = pd.DataFrame({"title": [*map(" ".join, words)], "size": random.normal(size=400)})
    y = (words == "wool").sum(axis=1) + X["size"]
    model = csim.LandmarkRegressor(n_cells=n_cells, random_state=0)
    with dask.config.set(scheduler="synchronous"):
        csim.dask.fit(model, dd.from_pandas(X[:300], 3), dd.from_pandas(y[:300], 3))
        found = csim.dask.predict(model, dd.from_pandas(X[300:], 2)).compute()
    assert [*model.similarity_.weights_] == ["table", "title"]
    assert np.corrcoef(found, y[300:])[0, 1] > 0.93
