import numpy as np
import pandas as pd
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
        ([[1, 2], [1, None]], None, "Sample 1 of X has a gap"),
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
