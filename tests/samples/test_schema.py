"""Tables as people hold them: what each column is taken for, at fit and later."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning

import csim
from csim.samples.items import join_items

MEASURES = pytest.mark.parametrize("measure", ["gower", "auto"])
FIXED = {"transfer": "identity", "alpha": 0.1, "random_state": 0}
STEPS = (1, 2, 11)
TIMES = {
    "date": [date(2024, 1, k) for k in STEPS],
    "datetime": [datetime(2024, 1, 1, k) for k in STEPS],
    "zoned": [datetime(2024, 1, 1, k, tzinfo=ZoneInfo("Asia/Tokyo")) for k in STEPS],
    "timedelta": [timedelta(hours=k) for k in STEPS],
    "time": [time(k) for k in STEPS],
    "decimal": [Decimal(k) / 10 for k in STEPS],
    "period": [pd.Period(f"2024-01-{k:02}") for k in STEPS],
    "pandas duration": [pd.Timedelta(days=k) for k in STEPS],
}
CONTAINERS = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow in pandas": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda frame: pl.from_pandas(frame),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
}


def column(cells):
    return pd.DataFrame({"x": pd.Series(cells, dtype=getattr(cells, "dtype", object))})


def embedding(measure, X, **parameters):
    return csim.LandmarkEmbedding(measure, random_state=0, **parameters).fit(X)


def reloaded(model, folder, **code):
    csim.save(model, folder / "model.csim")
    return csim.load(folder / "model.csim", **code)


@pytest.mark.parametrize("name", TIMES)
def test_times_are_numbers_and_can_be_saved(name, tmp_path):
    cells = [*TIMES[name], None]
    tables = [column(cells), pd.DataFrame({"x": cells})]
    if name not in ("period", "datetime", "pandas duration"):
        arrow = pa.table({"x": cells})
        tables += [arrow, pl.from_arrow(arrow), arrow.to_pandas(types_mapper=pd.ArrowDtype)]
    for X in tables:
        gower = csim.Gower(fill_value=7)
        assert_allclose(csim.pairwise(X, tables[0], gower)[0], [0, 0.1, 1, 7])
        model = embedding(gower, X, landmarks=X)
        loaded = reloaded(model, tmp_path)
        assert_array_equal(loaded.transform(X), model.transform(X))
        assert type(loaded.landmarks) is type(X)
        assert_allclose(csim.pairwise(loaded.landmarks, X, gower)[0], [0, 0.1, 1, 7])


@pytest.mark.parametrize("name", TIMES)
def test_times_as_levels_names_and_labels(name, tmp_path):
    cells = TIMES[name]
    X = pd.DataFrame({cells[0]: pd.Categorical(cells), cells[1]: [0, 1, 3]})
    model = reloaded(csim.NeighborsClassifier("gower", n_neighbors=1).fit(X, cells), tmp_path)
    assert model.similarity_.schema_[0].levels == tuple(cells)
    assert model.predict(X.iloc[:, ::-1]).tolist() == cells


def test_months_and_numbers_among_words():
    months = np.array([["2023-01"], ["2023-02"], ["2024-01"]], "M8[M]")
    assert_allclose(csim.pairwise(months, None, "gower")[0], [0, 31 / 365, 1])
    with pytest.warns(UserWarning, match="gaps for 'oops'"):
        found = csim.pairwise([[1], [2], ["oops"], [11]], None, csim.Gower(fill_value=7))
    assert_allclose(found[0], [0, 0.1, 7, 1])


def test_booleans_with_gaps_in_any_container():
    cells = {"b": [True, False, None], "x": [1, 2, 4]}
    expected = csim.pairwise([[1, 1], [0, 2], [np.nan, 4]], None, "auto")
    for make in (pd.DataFrame, pl.DataFrame, pa.table):
        assert_allclose(csim.pairwise(make(cells), None, "auto"), expected)


def test_dates_may_change_their_type():
    train = column(TIMES["date"])
    for new in (["2024-01-02"], pd.to_datetime(["2024-01-02"]), [datetime(2024, 1, 2, tzinfo=UTC)]):
        assert_allclose(csim.pairwise(column(new), train, "gower"), [[0.1, 0, 0.9]])
    with pytest.raises(ValueError, match="'x' held dates, but now has '01/02/2024'"):
        csim.pairwise(column(["01/02/2024"]), train, "gower")


@pytest.mark.parametrize(
    ("measure", "marker"), [("auto", " "), ("gower", "?"), ("auto", "pending"), ("gower", "1O5")]
)
def test_numbers_as_text(measure, marker, random, tmp_path):
    clean = pd.DataFrame({"x": [*random.normal(size=29).round(3), np.nan], "c": [*"ab"] * 15})
    text = clean.assign(x=[*map(str, clean.x[:-1]), marker])
    expected = embedding(measure, clean).transform(clean)
    for X in (text, text.to_numpy(), text.to_numpy().astype(str)):
        with pytest.warns(UserWarning, match=r"Column ('x'|0) holds text, and is read as numbers"):
            model = embedding(measure, X)
        assert_allclose(reloaded(model, tmp_path).transform(X), expected)
        assert_allclose(model.transform(X[-1:]), expected[-1:])


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("1,{:03}", "formatted numbers"),
        ("{}%", "formatted numbers"),
        ("${}", "formatted numbers"),
        ("01/{:02}/2024", "dates or times as text"),
        ("{:05}", "padded with zeros"),
        ("user-{}", "free text or ids"),
        ("see you at {} then", "free text or ids"),
    ],
)
def test_doubtful_text_is_a_category_with_one_warning(form, message):
    X = column([form.format(k) for k in range(1, 29)])
    with pytest.warns(UserWarning, match=f"Column 'x' .*{message}.*categorical type") as caught:
        model = csim.LandmarkRegressor(**FIXED).fit(X, np.arange(28))
    assert len(caught) == 1
    assert model.similarity_.schema_[0].kind == "category"
    embedding("gower", X.astype("category"))


def test_numbered_rows_are_named():
    with pytest.warns(UserWarning, match="'user_id' looks like ids"):
        embedding("auto", pd.DataFrame({"user_id": range(30)}))


@MEASURES
@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (["10", "20", "X9"], np.array([10, 20])),
        (["10", "20", "35"], np.array([10.0, 20.0])),
        (["01", "02", "03"], np.array([1, 2])),
        (pd.Categorical([10, 20, 30]), ["10", "20"]),
        (pd.Categorical([10, 20, 30], ordered=True), ["10.0", "20.0"]),
        (["True", "False", "maybe"], np.array([True, False])),
        ([True, False, True], ["TRUE", "false"]),
        ([10, "20", "X9", "10"], ["10", 20]),
        (np.array([10, 20, 30]), ["10", "20"]),
    ],
)
def test_a_category_may_change_its_type(measure, fitted, later):
    X = pd.concat([column(fitted)] * 4)
    model = embedding(measure, X)
    assert_array_equal(model.transform(column(later)), model.transform(X[:2]))


@MEASURES
def test_drift_is_named(measure):
    model = embedding(measure, column(["a", "b"] * 5))
    model.transform(column(["c"]))
    with pytest.warns(UserWarning, match="In column 'x', 10 of 10 cells .* unseen"):
        model.transform(column(["A", "B"] * 5))
    X = pd.DataFrame({"x": [10, 20], "y": [0, 1]})
    model = embedding(measure, X)
    with pytest.warns(UserWarning, match="'x' held numbers, so text such as 'X9'"):
        found = model.transform(X.assign(x=["10", "X9"]))
    assert_array_equal(found, model.transform(X.assign(x=[10, np.nan])))
    with pytest.raises(ValueError, match="now has '1,234'"):
        model.transform(X.assign(x=["10", "1,234"]))


@MEASURES
@pytest.mark.parametrize("gap", [np.nan, None, pd.NaT, " "])
def test_a_column_that_was_empty_is_ignored(measure, gap):
    X = pd.DataFrame({"a": [0, 1, 3], "b": gap})
    found = embedding(measure, X).transform(X.assign(b=["u", "v", 3]))
    assert_allclose(found, embedding(measure, X[["a"]]).transform(X[["a"]]))


def test_the_schema_prints():
    size = pd.Categorical(["S", "L"], ["S", "L"], ordered=True)
    X = pd.DataFrame({"n": [1, 2], "size": size, "on": TIMES["date"][:2], "none": None})
    for measure in ("gower", "auto"):
        assert repr(embedding(measure, X).similarity_.schema_).splitlines() == [
            "column  kind     details",
            "'n'     number",
            "'size'  ordered  2 levels: 'S' < 'L'",
            "'on'    number   dates, in seconds",
            "'none'  empty    ignored",
        ]


def mixed(random):
    frame = pd.DataFrame(
        {
            "amount": random.normal(size=16),
            "town": random.choice(["Ayr", "Bath", "Cork"], 16),
            "code": pd.Categorical(random.choice(["10", "20", "70"], 16)),
            "size": pd.Categorical.from_codes(np.arange(16) % 3, ["S", "M", "L"], ordered=True),
            "built": pd.to_datetime(random.integers(10**9, size=16), unit="s", utc=True),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.15).assign(rooms=random.integers(9, size=16))


@pytest.mark.parametrize(
    ("measure", "container"),
    [("gower", each) for each in CONTAINERS]
    + [
        ("auto", "nullable"),
        ("auto", "polars"),
        ("manhattan", "arrow in pandas"),
        ("manhattan", "arrow"),
    ],
)
def test_neither_container_nor_column_order_matters(measure, container, random, tmp_path):
    frame = mixed(random)
    if measure == "manhattan":
        frame = pd.DataFrame(random.normal(size=(16, 4)), columns=[*"abcd"])

    def held():
        some = frame[random.permutation(frame.columns)]
        if container == "polars" and "size" in some:
            sizes = pl.col("size").cast(pl.String).cast(pl.Enum(["S", "M", "L"]))
            return pl.from_pandas(some).with_columns(sizes)
        return CONTAINERS[container](some)

    expected, values = (
        embedding(measure, frame).transform(frame),
        csim.pairwise(frame, None, measure),
    )
    model = reloaded(embedding(measure, held(), landmarks=held()), tmp_path)
    assert_allclose(model.transform(held()), expected, atol=1e-12)
    assert_allclose(csim.pairwise(held(), model.landmarks, measure), values, atol=1e-12)
    assert_allclose(csim.pairwise(held(), None, model.similarity_), values, atol=1e-12)
    assert_allclose(csim.pairwise(model.landmarks, None, measure), values, atol=1e-12)
    plain = frame.drop(columns="size", errors="ignore")
    assert_allclose(
        csim.pairwise(plain.to_numpy(), None, measure), csim.pairwise(plain, None, measure)
    )


@pytest.mark.parametrize("names", [[*"abc"], [2021, 2019, 2020], [("a", 1), ("a", 2), ("b", 1)]])
def test_estimators_match_columns_by_name(names, random, tmp_path):
    X, y = pd.DataFrame(random.normal(size=(12, 3)), columns=names), np.arange(12) % 2
    moved = X.iloc[:, [2, 0, 1]]
    pegasos = csim.PegasosClassifier(tol=None, max_iter=3, random_state=0)
    for model in (pegasos, csim.LandmarkRegressor(**FIXED), csim.KernelRegressor("euclidean")):
        method = "decision_function" if model is pegasos else "predict"
        predict = getattr(reloaded(model.fit(X, y), tmp_path), method)
        assert_array_equal(predict(moved), predict(X))
        with pytest.raises(ValueError, match=f"(lacks|missing:\n-) .?{str(names[1])[1:-1]}"):
            predict(X.iloc[:, [2, 0]])
    steps = [clone(pegasos).partial_fit(X, y, [0, 1]).partial_fit(Z, y) for Z in (X, moved)]
    assert_array_equal(steps[0].decision_function(X), steps[1].decision_function(moved))
    pairs = [csim.PairEmbedding("euclidean", pairs=(Z[:2], X[2:4])).fit(X) for Z in (X, moved)]
    assert_array_equal(pairs[0].transform(X), pairs[1].transform(X))


@pytest.mark.parametrize(("ordered", "expected"), [(False, [0, 1, 1]), (True, [0, 0.5, 1])])
def test_arrow_dictionaries_of_integers(ordered, expected):
    cells = pa.DictionaryArray.from_arrays([0, 1, 2], [30, 10, 20], ordered=ordered)
    table = pa.table({"x": pa.chunked_array([cells[:1], cells[1:]])})
    for X in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert_array_equal(csim.pairwise(X, None, "gower")[0], expected)


def test_joined_frames_keep_their_categories():
    def joined(*lists, ordered=False):
        return join_items([column(pd.Categorical(each, each, ordered)) for each in lists]).x

    assert joined([1, 9], [5]).tolist() == [1, 9, 5]
    assert {*joined([1, 9], [5]).cat.categories} == {1, 5, 9}
    assert joined([1, 9], [5], ordered=True).cat.categories.tolist() == [1, 5, 9]
    assert joined([*"SL"], [*"SML"], ordered=True).cat.categories.tolist() == [*"SML"]
    with pytest.raises(ValueError, match="column 'x' order their levels differently"):
        joined([*"SL"], [*"LS"], ordered=True)


def test_polars_and_arrow_under_other_measures(tmp_path):
    for make in (pl.DataFrame, pa.table):
        X = make({"a": [0, 1], "b": [1, 1], "c": [2, 4]})
        assert_allclose(csim.pairwise(X, None, "dtw"), [[0, 5**0.5], [5**0.5, 0]])
        assert csim.pairwise(make({"a": ["a", "ab", "b"]}), None, "levenshtein")[0].tolist() == [
            0,
            1,
            1,
        ]
        f = csim.Function(lambda a, b: abs(a["c"] - b["c"]), "distance")
        model = embedding(f, X)
        assert_array_equal(reloaded(model, tmp_path, similarity=f).transform(X), model.transform(X))


@pytest.mark.parametrize("measure", ["tanimoto", "auto", "gower", csim.EMD(grid=3)])
def test_a_column_of_vectors(measure, random, tmp_path):
    rows = random.random((4, 3), np.float32)
    expected, arrow = csim.pairwise(rows, None, measure), pa.array([*rows])
    for X in (pd.Series([*rows], [7, 3, 9, 1]), pl.Series(rows), pl.Series(arrow), arrow):
        assert_array_equal(csim.pairwise(X, None, measure), expected)
        model = reloaded(embedding(measure, X, landmarks=X), tmp_path)
        assert_array_equal(model.transform(X), embedding(measure, rows).transform(rows))
    with pytest.raises(ValueError, match=r"missing value \(None\) as item 1"):
        csim.pairwise(pd.Series([rows[0], None]), None, measure)


def test_ordinal_labels_in_any_container():
    y, X = column(pd.Categorical([30, 10, 20] * 2, [30, 10, 20], True)), [[0], [1], [2]] * 2
    model, arrow = csim.LandmarkOrdinalRegressor("euclidean", **FIXED), pa.table(y)
    backed = arrow.to_pandas(types_mapper=pd.ArrowDtype)
    for labels in (arrow["x"], arrow["x"].chunk(0), backed.x):
        assert model.fit(X, labels).classes_.tolist() == [30, 10, 20]
        assert csim.NeighborsClassifier(n_neighbors=1).fit(X, labels).predict(X).tolist() == [*y.x]
    for labels in (y, arrow, backed):
        with pytest.warns(DataConversionWarning):
            assert model.fit(X, labels).classes_.tolist() == [30, 10, 20]
    assert model.fit(X, pl.Series([*"SML"] * 2, dtype=pl.Enum([*"SML"]))).classes_.tolist() == [
        *"SML"
    ]


@pytest.mark.parametrize("wild", [1e9, -999999])
@pytest.mark.parametrize(
    "measure",
    [csim.Gower(), csim.Gower("standardize")]
    + [csim.TableDistance(each) for each in ("standard", "quantile", "range", "none")],
)
def test_one_wild_cell_has_a_bounded_effect(measure, wild, random):
    X = random.uniform(size=(200, 3))
    clean = csim.pairwise(X, None, measure)
    X[0, 0] = wild
    found = csim.pairwise(X, None, measure)
    assert_allclose(found[1:, 1:], clean[1:, 1:], atol=0.05 * clean.max())
    assert found.max() < 2 * clean.max()


def test_a_wild_cell_outside_the_rows_that_set_the_scales(monkeypatch, random):
    monkeypatch.setattr("csim.defaults.ENCODING_ROWS", 20)
    monkeypatch.setattr("csim.defaults.ENCODING_CELLS", 20)
    X = np.r_[random.uniform(size=(500, 1)), [[1e9]]]
    assert csim.pairwise(X[:1], X, "auto").max() < 50


@pytest.mark.parametrize(
    ("X", "measure"),
    [
        (np.array([[0, np.nan]]), "tanimoto"),
        (pd.Series([[0, np.nan]]), "euclidean"),
        (pd.DataFrame({"x": [[0, 1]]}), "euclidean"),
        ([[0, 1], [1]], "euclidean"),
        ([[0, 1], [1]], "auto"),
        (np.full((1, 2, 2), np.nan), "tangent"),
        (pd.DataFrame([[np.nan]]), csim.Precomputed("distance")),
    ],
)
def test_only_tables_are_sent_to_gower(X, measure):
    with pytest.raises(ValueError, match=r"^(?!.*Gower)"):
        csim.pairwise(X, None, measure)
