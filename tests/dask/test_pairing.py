"""Each row meets its own label, however Dask orders the rows."""

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import csim

AB = ["a", "b"]
LINE = csim.LandmarkRegressor("linear", landmarks=np.eye(2), transfer="identity", alpha=1e-9)


@pytest.fixture
def table(random):
    table = pd.DataFrame(random.normal(size=(60, 2)), columns=AB)
    table = table.assign(k=np.arange(60) % 7, id=random.permutation(60), w=np.arange(60) % 3)
    # Only the right weights hide the wrong labels.
    return table.assign(y=table.a - 2 * table.b, spoilt=lambda t: t.y + 9 * (t.w == 0))


@pytest.fixture
def frame(table):
    return dd.from_pandas(table, npartitions=3)


@pytest.fixture(autouse=True)
def _in_any_order():
    """A scheduler that starts its tasks in another order each time, as threads may."""
    random = np.random.default_rng(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dask.local.order", lambda graph: {key: random.random() for key in graph})
        yield


def assert_paired(X, y, weights=None, **options):
    model = csim.dask.fit(clone(LINE).set_params(**options), X, y, weights)
    unit = pd.DataFrame(np.eye(2), columns=AB) if hasattr(model, "feature_names_in_") else np.eye(2)
    assert_allclose(model.predict(unit), [1, -2], atol=1e-5)


def merged(frame):
    keys = dd.from_pandas(pd.DataFrame({"k": range(7), "z": 1}), npartitions=2)
    return frame.merge(keys, on="k", broadcast=False)


SHUFFLES = {
    "merge": merged,
    "set_index": lambda d: d.set_index("k"),
    "shuffle": lambda d: d.shuffle("k"),
    "a user's own": lambda d: d.map_partitions(lambda part: part.sample(frac=1, ignore_index=True)),
}


@pytest.mark.parametrize("name", SHUFFLES)
def test_columns_of_a_shuffled_frame(frame, name):
    d = SHUFFLES[name](frame)
    assert_paired(d[AB], d.spoilt, d.w)


def test_labels_in_other_partitions_while_streaming(frame):
    d = frame.shuffle("k")
    assert_paired(d[AB], d.y.repartition(npartitions=2), max_memory=1)


def test_arrays_of_a_shuffled_frame(frame):
    d = merged(frame)
    assert_paired(d[AB].to_dask_array(lengths=True), d.y.to_dask_array(lengths=True))
    assert_paired(d[AB].values, d.spoilt, d.w.values)


def test_arrays_and_bags_that_come_in_any_order(table, random):
    rows = table[[*AB, "y"]].to_numpy()
    array = da.from_array(rows, 20).map_blocks(lambda part: random.permutation(part))
    assert_paired(array[:, :2], array[:, 2], max_memory=1)
    groups = db.from_sequence(rows.tolist(), npartitions=3).groupby(lambda row: row[0] > 0)
    bag = groups.map_partitions(lambda part: (row for _, group in part for row in group))
    assert_paired(bag.map(lambda row: row[:2]), bag.pluck(2))


def test_a_chunk_that_is_lost_halfway(table):
    """Forgetting every result, as if workers kept dying, must not part X from y."""

    def forgetful(graph, keys, **_):
        graph = graph.__dask_graph__() if hasattr(graph, "__dask_graph__") else graph

        def result(key):
            if isinstance(key, list):
                return [*map(result, key)]
            inputs = {each: result(each) for each in dask.core.get_dependencies(graph, key)}
            return dask.core.get({key: graph[key]}, [key], inputs)[0]

        return result(keys)

    d = SHUFFLES["a user's own"](dd.from_pandas(table, 2))
    with dask.config.set(scheduler=forgetful):
        assert_paired(d[AB] + 0, d.spoilt, d.w)


def test_orders_that_are_settled(table, frame, random):
    by_id, order = table.sort_values("id"), random.permutation(60)
    assert_paired(frame.set_index("id")[AB], by_id.y.to_numpy())
    assert_paired(frame.set_index("id")[AB], dd.from_pandas(by_id, 2).set_index("id").y)
    assert_paired(da.from_array(table[AB].to_numpy(), 20)[order], table.y.to_numpy()[order])
    kept = merged(frame).persist()
    assert_paired(kept[AB], kept.y.compute())


def test_what_cannot_be_paired(table, frame):
    mixed = table.set_index("id")
    for X, y in [
        (frame.shuffle("k")[AB], table.y.to_numpy()),
        (frame.shuffle("k")[AB], frame.y),
        (frame[AB].values, frame.shuffle("k").y.values),
        (frame.shuffle("k")[AB].values, frame.shuffle("id").y.values),
        (merged(frame)[AB], merged(frame).y.compute()),
        (frame.set_index("k")[AB], frame.set_index("k").y.compute()),
        (dd.from_pandas(mixed, 3)[AB], mixed.y),  # from_pandas sorts by the index.
    ]:
        with pytest.raises(ValueError, match="rows of X and y can't be paired"):
            csim.dask.fit(clone(LINE), X, y)


def test_the_fetched_sample(table, frame):
    model = csim.LandmarkRegressor("linear", n_landmarks=4, transfer="identity", alpha=1)
    d = frame.shuffle("k")
    assert csim.dask.fit(model, d[AB], d.y).landmark_indices_ is None
    d = frame.set_index("id")
    csim.dask.fit(model, d[AB], d.y)
    assert_array_equal(model.landmarks_, table.sort_values("id")[AB].iloc[model.landmark_indices_])


def test_a_rare_class_is_fetched_wherever_it_has_moved():
    table = pd.DataFrame({"a": np.arange(900.0), "y": np.arange(900) // 899})
    d = dd.from_pandas(table, 1).map_partitions(lambda part: part.sample(frac=1))
    model = csim.LandmarkClassifier("linear", landmarks=[[1]], transfer="identity", alpha=1)
    assert csim.dask.fit(model, d[["a"]], d.y).classes_.tolist() == [0, 1]


def test_columns_named_like_attributes(table):
    names = ["chunks", "dtype", "simplify", "pluck"]
    table = table[[*AB, "k", "w"]].set_axis(names, axis=1).assign(y=table.y)
    d, model = dd.from_pandas(table, 2), clone(LINE).set_params(landmarks=np.eye(4))
    csim.dask.fit(model, d[names], d.y)
    assert_allclose(csim.dask.predict(model, d[names]).compute(), table.y, atol=1e-5)


def in_parts(values, categories):
    parts = [
        pd.DataFrame({"c": pd.Categorical(each, own, ordered=True), "x": 0.0})
        for each, own in zip(values, categories, strict=True)
    ]
    return dd.from_delayed([*map(dask.delayed, parts)], parts[0], verify_meta=False)


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_that_differ_by_partition(ordered):
    table = pd.DataFrame({"c": np.repeat([1000, 20, 3, 500], 6), "y": np.repeat([4, 2, 1, 3], 6)})
    kind = pd.CategoricalDtype(ordered=ordered)
    d = dd.from_pandas(table, 3).astype({"c": kind})
    whole = table.astype({"c": kind})
    model = csim.LandmarkRegressor("gower", n_landmarks=24, transfer="identity", alpha=0.01)
    expected = clone(model).fit(whole[["c"]], whole.y).predict(whole[["c"]])
    csim.dask.fit(model, d[["c"]], d.y)
    assert_allclose(csim.dask.predict(model, d[["c"]]).compute(), expected, atol=1e-4)


def test_ordered_labels_that_differ_by_partition():
    model = csim.LandmarkOrdinalRegressor("linear", landmarks=[[1]], transfer="identity", alpha=1)
    d = in_parts([[30, 10], [10, 20]], [[30, 10], [10, 20]])
    assert csim.dask.fit(model, d[["x"]], d.c).classes_.tolist() == [30, 10, 20]
    d = in_parts([[30, 10], [30, 20]], [[30, 10], [30, 20]])
    with pytest.raises(ValueError, match="don't agree on one order"):
        csim.dask.fit(model, d[["x"]], d.c)
    local = pd.Categorical([10, 20, 30, 10], [30, 10, 20], ordered=True)
    assert csim.dask.fit(model, d[["x"]], local).classes_.tolist() == [30, 10, 20]
