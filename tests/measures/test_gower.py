import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim

pytestmark = pytest.mark.native

SIZES = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)


def mixed(random, count):
    frame = pd.DataFrame(
        {
            "age": random.normal(1e6, 10, count),
            "rooms": pd.array(random.integers(9, size=count), "Int64"),
            "town": random.choice(["Ayr", "Bath", "Cork"], count),
            "code": pd.Categorical(random.choice([10, 20, 70], count)),
            "size": pd.Categorical.from_codes(np.arange(count) % 3, dtype=SIZES),
            "owner": pd.array(random.random(count) < 0.5, "boolean"),
            "built": pd.to_datetime(random.integers(10**9, size=count), unit="s", utc=True),
        }
    )
    return frame.mask((random.random(frame.shape) < 0.2) & (frame.columns != "age"))


def gower(X, Y, scale):
    terms = np.full((len(X), len(Y), X.shape[1]), np.nan)
    for k, name in enumerate(X):
        for (i, a), (j, b) in ((x, y) for x in enumerate(X[name]) for y in enumerate(Y[name])):
            if pd.isna(a) or pd.isna(b):
                continue
            if name == "size":
                terms[i, j, k] = abs(SIZES.categories.get_loc(a) - SIZES.categories.get_loc(b)) / 2
            elif name in ("age", "rooms", "built"):
                terms[i, j, k] = abs(a - b) / (Y[name].max() - Y[name].min())
            else:
                terms[i, j, k] = a != b
    return np.nanmean(terms * scale, axis=2)


@pytest.mark.parametrize("scale", [None, np.arange(7.0)])
def test_values_follow_the_definition(level, dtype, random, scale):
    X, Y = mixed(random, 13), mixed(random, 37)
    found = csim.pairwise(X, Y, csim.Gower(scale), dtype=dtype)
    expected = gower(X, Y, 1 if scale is None else scale)
    assert_allclose(found, expected, atol=30 * np.finfo(dtype).eps)


def test_new_categories_differ_from_all_others():
    train = pd.DataFrame({"town": ["Ayr", "Bath"], "size": pd.array(["small", "large"], SIZES)})
    new = pd.DataFrame({"town": ["Cork", "Bath", None], "size": ["huge", "medium", "tiny"]})
    fitted = csim.NeighborsClassifier("gower").fit(train, [0, 1]).similarity_
    assert_array_equal(csim.pairwise(new, train, fitted), [[1, 1], [0.75, 0.25], [1, 1]])
    assert_array_equal(csim.pairwise(new, None, fitted), 1 - np.eye(3))


def test_categories_go_by_label_and_by_their_kind_at_fit():
    train = pd.DataFrame({"code": pd.Categorical([1, 2, 9]), "x": [0.0, 1.0, 2.0]})
    for code in ([9], [9.0], pd.Categorical([9], categories=[9, 1])):
        new = pd.DataFrame({"code": code, "x": [None]})
        assert_array_equal(csim.pairwise(new, train, "gower"), [[1, 1, 0]])


@pytest.mark.parametrize("has_pandas", [True, False])
def test_lists_of_rows(monkeypatch, has_pandas):
    if not has_pandas:
        monkeypatch.delitem(sys.modules, "pandas")
    rows = [[0, "a", True], [4.0, "b", True], [1, None, False]]
    expected = [[0, 2 / 3, 1.25 / 2], [2 / 3, 0, 1.75 / 2], [1.25 / 2, 1.75 / 2, 0]]
    assert_allclose(csim.pairwise(rows, None, "gower"), expected)


def test_a_constant_column_is_equal_or_not():
    assert_array_equal(
        csim.pairwise([[5, 1], [7, 1], [9, 3]], [[5, 1]], "gower"), [[0], [0.5], [1]]
    )


def test_rows_with_nothing_in_common():
    rows = np.array([[1, 2], [3, np.nan], [np.nan, 4]])
    with pytest.raises(ValueError, match=r"Sample 1 and landmark 2 have no column.*fill_value"):
        csim.pairwise(rows, None, "gower")
    assert csim.pairwise(rows, None, csim.Gower(fill_value=0.7))[1, 2] == 0.7


def test_standardized_columns_have_one_spread(random):
    X = pd.DataFrame({"skewed": random.lognormal(0, 2, 50), "rare": np.arange(50) < 3})
    scale = csim.LandmarkEmbedding(csim.Gower("standardize")).fit(X).similarity_.feature_scale_
    for k, name in enumerate(X):
        terms = scale[k] * csim.pairwise(X[[name]], None, "gower")
        assert np.mean(terms**2) == pytest.approx(2)


def test_landmarks_show_their_labels():
    X = pd.DataFrame({"town": ["Ayr", None], "x": [1, 2]})
    kept = csim.LandmarkEmbedding("gower").fit(X).landmarks_
    assert np.asarray(kept).tolist() == [["Ayr", 1], [None, 2]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"x": [1, np.inf]}), "infinity in row 1, column 'x'"),
        (pd.DataFrame({"x": ["one"]}), "Column 'x' held numbers, but now has 'one'"),
        (pd.DataFrame({"x": [[1], [2]]}), "Column 'x' of X can't be read"),
        (pd.DataFrame({"z": [1]}), "Column 0 of X is 'z'"),
        (["a", "b"], "must be a table"),
    ],
)
def test_errors(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        csim.pairwise(X, pd.DataFrame({"x": [1, 2]}), "gower")


@pytest.mark.parametrize("column", [["a", "b"], [1, np.nan]])
def test_numeric_measures_point_here(column):
    with pytest.raises(ValueError, match=r"'x'.*csim.Gower"):
        csim.pairwise(pd.DataFrame({"x": column}))


def test_gaps_with_nothing_left_to_search():
    X, y = np.array([[0, np.nan], [1, 5], [9, 4], [8, np.nan]]), [0, 0, 1, 1]
    model = csim.LandmarkClassifier(csim.Gower(), transfer="identity", alpha=1e-3)
    assert model.fit(X, y).score(X, y) == 1
