"""Rows of numbers, in all the forms that people hold them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import csim

PLAIN = (np.arange(60).reshape(12, 5) % 7).astype(np.float64)


def read_only(X, _folder):
    X.flags.writeable = False
    return X


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def unaligned(X, _folder):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


def in_records(X, _folder):
    records = np.zeros(len(X), [("row", np.float64, X.shape[1]), ("flag", np.uint8)])
    records["row"] = X
    return records["row"]


LAYOUTS = {
    "strided": lambda X, _: np.repeat(X, 2, axis=1)[:, ::2],
    "every other row": lambda X, _: np.repeat(X, 2, axis=0)[::2],
    "reversed": lambda X, _: X[::-1].copy()[::-1],
    "fortran": lambda X, _: np.asfortranarray(X),
    "read-only": read_only,
    "memory-mapped": memory_mapped,
    "unaligned": unaligned,
    "records": in_records,
    "big-endian": lambda X, _: X.astype(">f8"),
    "float16": lambda X, _: X.astype(np.float16),
    "uint8": lambda X, _: X.astype(np.uint8),
    "objects": lambda X, _: X.astype(object),
    "lists": lambda X, _: X.tolist(),
    "frame": lambda X, _: pd.DataFrame(X),
    "nullable": lambda X, _: pd.DataFrame(X).astype("Int64"),
    "arrow": lambda X, _: pd.DataFrame(X).astype("double[pyarrow]"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_equals_the_plain_copy(layout, tmp_path):
    X, y = LAYOUTS[layout](PLAIN.copy(), tmp_path), np.arange(12) % 2
    assert_array_equal(csim.pairwise(X), csim.pairwise(PLAIN))
    for model in (
        csim.LandmarkClassifier(random_state=0),
        csim.PegasosClassifier(tol=None, random_state=0),
    ):
        assert_array_equal(model.fit(X, y).coef_, model.fit(PLAIN, y).coef_)
    assert_array_equal(np.array(X, float), PLAIN)


def test_small_types_do_not_wrap():
    assert_array_equal(csim.pairwise(np.uint8([[10], [250]])), [[0, 240], [240, 0]])
    assert_array_equal(csim.pairwise([[True, False], [False, True]], None, "manhattan")[0], [0, 2])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, np.nan]], r"missing value \(NaN\) in row 1, column 1"),
        ([[1, np.inf]], "infinity in row 0, column 1"),
        ([[1, None]], "row 0, column 1"),
        (np.ma.masked_equal([[1, 2]], 2), "missing value"),
        ([1, 2], r"shape is \(2,\)"),
        (np.zeros((2, 2, 2)), "for images"),
        ([[1, 2], [3]], "differ in length"),
        (["ab", "cd"], r"csim\.Function"),
        ([[1j]], "Complex"),
        (pd.DataFrame({"a": [1, 2], "town": ["1", "x"]}), "Column 'town'"),
        (pd.DataFrame({"a": pd.Categorical([1, 2])}), "Column 'a'"),
        (pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], "Int64")}), "row 1, column 'b'"),
    ],
)
def test_bad_rows_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise(X)


@pytest.mark.native
def test_a_gap_is_found_anywhere(level, dtype):
    for position in range(69):
        X = np.zeros(69, dtype)
        X[position] = np.nan
        with pytest.raises(ValueError, match=f"row {position // 23}, column {position % 23}"):
            csim.pairwise(X.reshape(3, 23))


def test_a_value_too_large_for_float32():
    with pytest.raises(ValueError, match="too large for float32"):
        csim.pairwise([[1e50]], dtype=np.float32)


def test_missing_and_extra_columns_are_named():
    frame = pd.DataFrame(PLAIN, columns=list("abcde"))
    other, message = frame.set_axis(list("ezcba"), axis=1), "Column 1 of .* is 'z'.* lacks 'd'"
    with pytest.raises(ValueError, match=message):
        csim.pairwise(other, frame)
    with pytest.raises(ValueError, match=message):
        csim.LandmarkEmbedding().fit(frame).transform(other)
    with pytest.raises(ValueError, match=message):
        csim.LandmarkEmbedding(landmarks=other).fit(frame)
    with pytest.raises(ValueError, match="X lacks 'e'"):
        csim.pairwise(frame[list("abcd")], frame)
