import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim
from tests.reference.sequences import dtw, matrix_of

pytestmark = pytest.mark.native


@pytest.mark.parametrize("radius", [None, 0, 1, 4, 10**30])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_values_equal_a_plain_programs(level, dtype, random, radius, channels):
    X, Y = (
        [random.normal(size=(length, *channels)).astype(dtype) for length in lengths]
        for lengths in ([1, 7, 30], random.integers(1, 27, 19))
    )
    found = csim.pairwise(X, Y, csim.DTW(radius))
    assert found.dtype == dtype
    assert_allclose(found, matrix_of(dtw, X, Y, radius), rtol=20 * np.finfo(dtype).eps)
    assert_array_equal(csim.pairwise(Y, X[2:], csim.DTW(radius)), found[2:].T)


@pytest.mark.parametrize(("radius", "expected"), [(0, 2**0.5), (1, 1), (2, 0)])
def test_a_band_with_unequal_lengths(radius, expected):
    found = csim.pairwise([(0, 0, 0, 1), (0, 1, 1, 1, 1)], None, csim.DTW(radius))
    assert_array_equal(found, [[0, expected], [expected, 0]])


@pytest.mark.parametrize("radius", [None, 1])
@pytest.mark.parametrize("size", [1e-30, 1e25])
def test_squares_may_leave_the_range(random, radius, size):
    X = [(size * random.normal(size=length)).astype(np.float32) for length in (5, 9, 14)]
    assert_allclose(csim.pairwise(X, None, csim.DTW(radius)), matrix_of(dtw, X, X, radius), 1e-6)


def test_containers(random):
    X = random.integers(0, 255, (4, 6)).astype(np.uint8)
    ragged = pd.Series([pd.Series(row, index=range(9, 3, -1)) for row in X], index=[3, 1, 2, 0])
    frames = [pd.DataFrame({"level": row}) for row in X]
    for given in (
        X,
        X.tolist(),
        X[:, :, None],
        np.asfortranarray(X),
        pd.DataFrame(X),
        ragged,
        frames,
    ):
        assert_allclose(csim.pairwise(given, X, "dtw"), matrix_of(dtw, X, X))


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        ([np.ones((3, 2)), np.ones((3, 1))], None, "Sample 1 of X has 1 channels"),
        ([np.ones((3, 2))], [np.ones(3)], "Sample 0 has 2 channels, but landmark 0 has 1"),
        ([[1, 2], []], None, "Sample 1 of X is an empty series"),
        ([[1, 2], [1, 2, np.nan, 3]], None, "Sample 1 of X has a gap.* step 2"),
        (np.array([[1, 2], [1, np.inf]]), None, "Sample 1 of X has.* step 1"),
        ([[1, 2], [None, 1]], None, "Sample 1 of X has a gap"),
        ([[1, 2], [np.nan]], None, "Sample 1 of X is an empty series"),
        ([[[1, 2], [1, np.nan]]], None, "Sample 0 of X has a gap.* step 1"),
        (pd.DataFrame([[1, 2, 3], [1, None, 3]]), None, "Sample 1 of X has a gap.*Interpolate"),
        ([1.0, 2.0], None, r"Sample 0 of X has the shape \(\)"),
        ([[1], "ab"], None, "Sample 1 of X must hold"),
        ([[1e308]], [[-1e308]], "sample 0 and landmark 0.*overflows"),
    ],
)
def test_bad_series(X, Y, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise(X, Y, "dtw")


@pytest.mark.parametrize("radius", [-1, 0.1, True])
def test_the_radius_counts_steps(radius):
    with pytest.raises(ValueError, match="radius must be"):
        csim.pairwise([[1]], None, csim.DTW(radius))


PAIR = [np.array([[0.0, 5], [1, 6], [2, 7]]), np.array([[0.0, 5], [0, 5], [1, 6], [4, 7]])]
PADDED = np.stack([np.vstack([PAIR[0], [np.nan] * 2]), PAIR[1]])
FRAMES = [pd.DataFrame(each, columns=["u", "v"]) for each in PAIR]
LONG = pd.concat(FRAMES, keys=["z", "a"])
NESTED = pd.DataFrame({name: [each[name] for each in FRAMES] for name in "uv"})
LISTS = pl.DataFrame({name: [each[name].tolist() for each in FRAMES] for name in "uv"})
FLAT = pl.DataFrame(PADDED[:, :, 0]).fill_nan(None)
FORMS = {
    "padded": (PADDED, "last"),
    "padded list": (PADDED.tolist(), "last"),
    "padded frame": (pd.DataFrame(PADDED[:, :, 0]), "last"),
    "polars": (FLAT, "first"),
    "arrow": (FLAT.to_arrow(), "last"),
    "first": (PADDED.swapaxes(1, 2), "first"),
    "first list": ([each.T for each in PAIR], "first"),
    "first frames": ([FRAMES[0].T, FRAMES[1].T[::-1]], "first"),
    "swapped frames": ([FRAMES[0], FRAMES[1][["v", "u"]]], "last"),
    "nested": (NESTED, "last"),
    "nested array": (NESTED.to_numpy(), "first"),
    "long": (LONG.iloc[[2, 6, 0, 4, 3, 1, 5]], "first"),
    "long series": (LONG["u"], "last"),
    "list columns": (LISTS, "last"),
    "list column": (LISTS["u"], "last"),
    "arrow lists": (LISTS.to_arrow(), "last"),
    "arrow column": (LISTS.to_arrow()["u"], "last"),
}


@pytest.mark.parametrize(("X", "channels"), FORMS.values(), ids=FORMS)
def test_series_as_people_hold_them(X, channels, tmp_path):
    measure = csim.DTW(channels=channels)
    assert_array_equal(csim.pairwise(X, None, measure), [[0, 2], [2, 0]])
    csim.save(csim.NeighborsClassifier(measure).fit(X, [0, 1]), tmp_path / "model")
    assert_array_equal(csim.load(tmp_path / "model").kneighbors(X, 2)[0], [[0, 2], [0, 2]])


def test_channels_are_matched_by_name(tmp_path):
    swapped = [each[["v", "u"]] for each in FRAMES]
    assert_array_equal(csim.pairwise(swapped, FRAMES, "dtw"), [[0, 2], [2, 0]])
    assert csim.pairwise([pd.DataFrame(PAIR[0])[[1, 0]]], [pd.DataFrame(PAIR[0])], "dtw") == 0
    csim.save(csim.LandmarkEmbedding("dtw", landmarks=swapped[:1]).fit(FRAMES), tmp_path / "model")
    model = csim.load(tmp_path / "model")
    for X in (FRAMES, swapped, PAIR):
        assert_array_equal(model.transform(X), [[0], [-2]])
    with pytest.raises(ValueError, match="no channel 'w'"):
        model.transform([FRAMES[0].rename(columns={"v": "w"})])
    with pytest.warns(match="no name in common"):
        assert model.transform([FRAMES[0].add_prefix("x")]) == 0


def test_series_of_one_step_name_the_option():
    X = np.array([[[0, 1, 0, 0]], [[0, 0, 1, 0]]])
    assert csim.pairwise(X, None, csim.DTW(channels="first"))[0, 1] == 0
    with pytest.warns(match='channels="first"'):
        assert_allclose(csim.pairwise(X, None, "dtw")[0, 1], 2**0.5)


def test_a_long_frame_is_split_by_case():
    X, y = pd.concat(FRAMES * 6, keys=range(12)), [0, 1] * 6
    model = csim.LandmarkClassifier(transfer="identity", alpha=0.1, cv=2, random_state=0)
    assert csim.compare(X, y, ["dtw"], estimator=model, cv=2)[0].score == 1
    assert_array_equal(model.set_params(similarity="dtw").fit(X, y).predict(LONG), [0, 1])
