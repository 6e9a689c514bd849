"""ADTW and MSM, and what they share with DTW."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import csim
from tests.reference.sequences import dtw, matrix_of
from tests.reference.series import adtw, adtw_moves, msm, msm_moves, shortened, slopes

pytestmark = pytest.mark.native

# Each measure's class, plain program, and constants.
KINDS = {
    "squares": (csim.ADTW, adtw, (0.3, 2)),
    "sizes": (csim.ADTW, adtw, (0.3, 1)),
    "roots": (csim.ADTW, adtw, (0.3, 0.5)),
    "any power": (csim.ADTW, adtw, (0.3, 2.5)),
    "msm": (csim.MSM, msm, (0.3,)),
}


@cache
def problem(kind, radius, channels):
    random = np.random.default_rng(0)
    X, Y = (
        [random.normal(size=(length, channels)).astype(np.float32) for length in lengths]
        for lengths in ([1, 2, 14], [1, 2, *random.integers(3, 15, 16)])
    )
    _, plain, constants = KINDS[kind]
    return X, Y, matrix_of(plain, X, Y, *constants, radius)


@pytest.mark.parametrize("kind", KINDS)
def test_values_equal_a_plain_programs(level, dtype, kind):
    make, _, constants = KINDS[kind]
    for radius, channels in [(None, 1), (2, 1), (None, 3), (0, 3)]:
        X, Y, expected = problem(kind, radius, channels)
        measure = make(*constants, radius)
        found = csim.pairwise(X, Y, measure, dtype=dtype)
        assert_allclose(found, expected, rtol=40 * np.finfo(dtype).eps)
        assert_array_equal(csim.pairwise(Y, X[2:], measure, dtype=dtype), found[2:].T)


def test_the_penalty_runs_from_dtw_to_no_warping(random):
    X = random.normal(size=(4, 9)).astype(np.float32)
    assert_array_equal(csim.pairwise(X, None, csim.ADTW(0)), csim.pairwise(X, None, "dtw"))
    assert_allclose(csim.pairwise(X, X, csim.ADTW(1e300)), csim.pairwise(X, X, csim.DTW(0)), 1e-6)
    assert_allclose(csim.pairwise([X[0]], [X[1, 1:]], csim.ADTW(1e60)), 1e30, 1e-6)


@pytest.mark.parametrize("power", [1, 2, 2.5])
@pytest.mark.parametrize("size", [1e-30, 1e25])
def test_the_automatic_penalty_follows_the_unit(random, size, power):
    X = [random.normal(size=length).astype(np.float32) for length in (5, 9, 14)]
    found = csim.pairwise([size * each for each in X], None, csim.ADTW(power=power))
    assert_allclose(found, size * csim.pairwise(X, None, csim.ADTW(power=power)), 1e-5)


def test_the_automatic_penalty_is_a_share_of_the_mean_cost():
    model = csim.NeighborsClassifier(csim.ADTW(stiffness=0.5)).fit([[1, 1, 1], [4, 4]], [0, 1])
    assert model.similarity_.penalty_ == 4.5
    with pytest.raises(ValueError, match="scale_channels=True"):
        csim.pairwise([[1e200], [0]], None, "adtw")


@pytest.mark.parametrize("max_length", [None, 1, 5])
def test_slopes_and_means(dtype, random, max_length):
    X = [random.normal(size=(length, 2)).astype(dtype) for length in (1, 2, 3, 7, 13)]
    means = [shortened(each, max_length) for each in X]
    for derivative, series in ((False, means), (True, [*map(slopes, means)])):
        found = csim.pairwise(X, None, csim.DTW(derivative=derivative, max_length=max_length))
        assert_allclose(found, matrix_of(dtw, series, series), 100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("make", [csim.DTW, csim.ADTW, csim.MSM])
def test_scaled_channels_have_no_unit(random, make, tmp_path):
    X = random.normal(size=(6, 9, 3)) * [1, 1, 0]
    other = X * [1e-200, 1e200, 1] + [0, 1e201, 0.1]
    measure = make(scale_channels=True, derivative=True, max_length=7)
    expected = csim.pairwise(X, None, measure)
    turned = clone(measure).set_params(channels="first")
    assert_allclose(csim.pairwise(other.swapaxes(1, 2), None, turned), expected)
    csim.save(csim.NeighborsClassifier(measure).fit(other, range(6)), tmp_path / "model")
    assert_allclose(csim.load(tmp_path / "model").kneighbors(other, 6)[0], np.sort(expected))


@pytest.mark.parametrize("radius", [None, 1])
@pytest.mark.parametrize("lengths", [(1, 4), (2, 2), (12, 9), (7, 13)])
def test_a_path_costs_the_distance(random, lengths, radius):
    a, b = (random.normal(size=(length, 2)) for length in lengths)
    for measure, moves, power in (
        (csim.DTW(radius), adtw_moves(a, b, 0, 2), 2),
        (csim.ADTW(0.4, 1, radius), adtw_moves(a, b, 0.4, 1), 1),
        (csim.MSM(0.2, radius), msm_moves(a, b, 0.2), 1),
    ):
        path = measure.path(a, b)
        steps = np.diff(path, axis=0, prepend=-1).tolist()
        kinds = [[[1, 1], [1, 0], [0, 1]].index(step) for step in steps]
        assert_array_equal(path[[0, -1]], [[0, 0], np.subtract(lengths, 1)])
        total = np.array(moves)[kinds, *path.T].sum()
        assert_allclose(total, csim.pairwise([a], [b], measure).item() ** power)


def test_a_path_counts_the_steps_that_were_given():
    a = np.arange(12.0) ** 2
    assert_array_equal(csim.ADTW(max_length=4).path(a, a).T, [[1, 4, 7, 10]] * 2)
    assert_array_equal(csim.MSM(max_length=4, derivative=True).path(a, a).T, [[4, 7]] * 2)
    frame = pd.DataFrame({"u": a, "v": -a})
    assert_array_equal(csim.DTW().path(frame[["v", "u"]], frame).T, [range(12)] * 2)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (np.ones((3, 2)), np.ones(3), "1 and 2 channels"),
        ([1, np.nan, 2], [1], "has a gap"),
        ([1e308], [-1e308], "overflows"),
        (np.ones(10**5), np.ones(10**5), "over the limit"),
    ],
)
def test_pairs_without_a_path(a, b, message):
    with pytest.raises(ValueError, match=message):
        csim.DTW().path(a, b)


def test_an_overflow_is_no_number():
    X = np.array([[0, 0, 0], [-3e38, 3e38, 3e38]], np.float32)
    with pytest.raises(ValueError, match="Series 1 has slopes"):
        csim.pairwise(X, None, csim.MSM(derivative=True))
    for measure in (csim.MSM(), csim.ADTW(1, 1.5)):
        with pytest.raises(ValueError, match="overflows"):
            csim.pairwise(X, -X, measure)


@pytest.mark.parametrize(
    "wrong",
    [
        {"penalty": -1},
        {"penalty": "none"},
        {"power": 0},
        {"power": 11},
        {"stiffness": np.nan},
        {"cost": -1},
        {"derivative": "yes"},
        {"max_length": 0},
        {"scale_channels": None},
    ],
    ids=str,
)
def test_bad_parameters(wrong):
    make = csim.MSM if "cost" in wrong else csim.ADTW
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        csim.pairwise([[1]], None, make(**wrong))
