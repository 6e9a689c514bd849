import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import wasserstein_distance

import csim
from tests.reference import transport

pytestmark = [pytest.mark.native, pytest.mark.usefixtures("level")]
every_ground = pytest.mark.parametrize("ground", transport.METRICS)
both_totals = pytest.mark.parametrize("normalize", [True, False])


def line(bins):
    return transport.grid_costs((bins,), "manhattan")


def between(a, b, **settings):
    return csim.pairwise([a], [b], csim.EMD(**settings))[0, 0]


def histograms(random, count, bins, filled=0.7):
    """Half are counts and half are not."""
    masses = random.integers(1, 5, (count, bins)) * (random.random((count, bins)) < filled)
    masses[:, bins // 2] += 1
    return masses * np.where(np.arange(count)[:, None] % 2, random.random((count, bins)), 1)


def point_sets(random, count, dimensions):
    sizes = random.integers(1, 14, count)
    return [(random.normal(size=(n, dimensions)), histograms(random, 2, n)[n % 2]) for n in sizes]


@every_ground
@both_totals
@pytest.mark.parametrize("grid", [(1,), (9,), (1, 7), (5, 5), (2, 9), (3, 2, 4)])
def test_grids(grid, ground, normalize, random):
    X = histograms(random, 6, np.prod(grid))
    found = csim.pairwise(X[:2], X[2:], csim.EMD(grid=grid, ground=ground, normalize=normalize))
    expected = transport.histograms(X[:2], X[2:], transport.grid_costs(grid, ground), normalize)
    assert_allclose(found, expected, rtol=1e-9, atol=1e-13)


@every_ground
@pytest.mark.parametrize(
    ("side", "filled"), [(11, 0.9), (13, 0.9), (16, 0.9), (21, 0.9), (30, 0.05)]
)
def test_a_grid_equals_its_cost_matrix(side, filled, ground, random):
    X, costs = histograms(random, 5, side**2, filled), transport.grid_costs((side, side), ground)
    found = csim.pairwise(
        X.reshape(5, side, side), None, csim.EMD(grid=(side, side), ground=ground)
    )
    # The added constant hides the metric, so nothing is cancelled.
    assert_allclose(found + 1, csim.pairwise(X, None, csim.EMD(costs + 1)), rtol=1e-10)
    assert_array_equal(found.diagonal(), 0)


@both_totals
@pytest.mark.parametrize("kind", ["random", "signed", "ties", "zero diagonal", "one-way metric"])
def test_any_cost_matrix(kind, normalize, random):
    steps = np.arange(11)
    cost = {
        "random": random.random((11, 11)),
        "signed": random.normal(size=(11, 11)),
        "ties": random.integers(2, size=(11, 11)),
        "zero diagonal": random.random((11, 11)) * (1 - np.eye(11)),
        "one-way metric": (steps - steps[:, None]) % 11,
    }[kind]
    X, measure = histograms(random, 7, 11), csim.EMD(cost, normalize=normalize)
    expected = transport.histograms(X[:3], X[3:], cost, normalize)
    assert_allclose(csim.pairwise(X[:3], X[3:], measure), expected, rtol=1e-9, atol=1e-13)
    assert csim.LandmarkEmbedding(measure).fit(X).similarity_.is_metric_ == (
        kind == "one-way metric"
    )
    assert not measure.symmetric


@every_ground
@both_totals
@pytest.mark.parametrize("dimensions", [1, 3, 50])
def test_point_sets(dimensions, ground, normalize, random):
    X, Y = point_sets(random, 3, dimensions), point_sets(random, 4, dimensions)
    found = csim.pairwise(X, Y, csim.EMD(ground=ground, normalize=normalize))
    assert_allclose(found, transport.point_sets(X, Y, ground, normalize), rtol=1e-9)


def test_long_lines(random):
    a, b = random.normal(size=100_000), random.random(70_001)
    assert between(a, b, layout="points") == pytest.approx(wasserstein_distance(a, b), rel=1e-9)


def test_layouts(random):
    sets = point_sets(random, 5, 2)
    expected = csim.pairwise(sets, None, "emd")
    opencv = [np.column_stack([weights, points]) for points, weights in sets]
    assert_array_equal(csim.pairwise(opencv, None, csim.EMD(layout="opencv")), expected)
    nested = [[points.tolist(), weights.tolist()] for points, weights in sets]
    for X in (pd.Series(sets, index=[4, 2, 0, 1, 3]), nested):
        assert_array_equal(csim.pairwise(X, None, "emd"), expected)
    clouds = random.random((4, 6, 2))
    assert_array_equal(
        csim.pairwise(clouds, None, csim.EMD(layout="points")),
        csim.pairwise([(cloud, np.ones(6)) for cloud in clouds], None, "emd"),
    )
    single = [(points.astype("f4"), weights.astype("f4")) for points, weights in sets]
    assert csim.pairwise(single, None, "emd").dtype == np.float32
    assert csim.pairwise([], sets, "emd").shape == (0, 5)


def test_rounded_masses():
    a = np.array([0.1, 0.2, 0.7], np.float32)
    assert between(a, [0.7, 0.2, 0.1], cost=line(3)) == pytest.approx(1.2, abs=1e-6)


def test_unequal_masses():
    light, heavy = ([[0]], [2]), ([[3], [10]], [2, 2])
    assert between(light, heavy, normalize=False) == between(heavy, light, normalize=False) == 3
    tiny, huge = ([[0], [9]], [1e-20, 3e-20]), ([[3], [10]], [1e20, 1e20])
    assert between(tiny, huge, normalize=False) == pytest.approx(1.5, rel=1e-12)


def test_all_the_mass_moves():
    first = np.arange(20) < 10
    assert between(first, ~first, cost=line(20)) == 10


@pytest.mark.parametrize("unit", [1e-190, 1e-20, 1, 1e20, 1e190])
def test_the_scale_of_costs(unit):
    found = between([0.5, 0.25, 0.25], [0.25, 0.25, 0.5], cost=unit * line(3) ** 2)
    assert found == pytest.approx(0.5 * unit, rel=1e-12, abs=0)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_scale_of_coordinates(unit):
    found = between([[0, 0], [0, 0]], [[3 * unit, 4 * unit], [0, unit]], layout="points")
    assert found == pytest.approx(3 * unit, rel=1e-12, abs=0)


def test_no_metric_is_assumed():
    assert between([1, 1], [1, 1], cost=[[3, 1], [2, 5]]) == 1.5


@pytest.mark.parametrize("huge", [1e6, 1e12, 1e18])
def test_a_huge_cost_forbids_a_move(huge, random):
    # Two islands, each of which balances.
    costs = random.random((2, 8, 8))
    cost = np.block([[costs[0], np.full((8, 8), huge)], [np.full((8, 8), huge), costs[1]]])
    for _ in range(5):
        a, b = random.multinomial(30, np.full(8, 1 / 8), size=(2, 2))
        expected = np.mean([transport.emd(*island) for island in zip(a, b, costs, strict=True)])
        assert between(a.ravel(), 7 * b.ravel(), cost=cost) == pytest.approx(expected, rel=1e-9)


def test_a_value_depends_on_neither_batch_nor_threads(digits):
    X, measure = digits[0][:70], csim.EMD(grid=(8, 8))
    whole = csim.pairwise(X, None, measure, n_jobs=2)
    assert_array_equal(csim.pairwise(X[::-1], X, measure, n_jobs=1)[::-1], whole)
    assert_array_equal(csim.pairwise(X[5:6], X[9:11], measure), whole[5:6, 9:11])
    assert_array_equal(csim.pairwise(X.astype("f4"), None, measure), whole.astype("f4"))


GOOD = (np.eye(2), np.ones(2))


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        ([[1, 1]], {"cost": [[0, np.nan], [1, 0]]}, "cost has a missing value"),
        ([[1, 1]], {"cost": line(3)}, r"cost has shape \(3, 3\), but X has 2 bins"),
        ([[1, 1]], {"cost": np.ones((2, 3))}, "square matrix"),
        ([[1, 1]], {"cost": 1e300 * line(2)}, "smaller"),
        ([[1, 1], [2, -1]], {"grid": 2}, "sample 1 of X has the mass -1"),
        ([[1, 1], [0, 0]], {"grid": 2}, "Sample 1 of X has a total mass of 0"),
        ([[1e308, 1e308]], {"grid": 2}, "total mass of inf"),
        ([[1, 1]], {"grid": (2, 2)}, r"must have shape \(2, 2\)"),
        ([[1, 1]], {"grid": (2, 0)}, "grid must be"),
        ([[1, 1]], {"grid": 2, "cost": line(2)}, "only one of"),
        ([[1, 1]], {"cost": line(2), "ground": "manhattan"}, "not both"),
        ([[1, 1]], {"grid": 2, "ground": "cosine"}, "ground must be"),
        (np.ones((3, 4)), {}, "grid= or cost="),
        ([np.ones((2, 3))], {}, "layout='points'"),
        ([[[0, 0], [1, 1]]], {}, "layout='points'"),
        ([GOOD], {"layout": "rows"}, "layout must be"),
        ([GOOD, None], {}, "item 1"),
        ([GOOD, (np.eye(3), np.ones(3))], {}, "Sample 1 .* 3 coordinates"),
        ([GOOD, (np.eye(2), np.ones(3))], {}, "Sample 1 .* weights"),
        ([GOOD, (np.ones((0, 2)), [])], {}, "Sample 1 .* empty"),
        ([GOOD, (np.eye(2), [1, -1])], {}, "Sample 1 of X has a negative weight"),
        ([GOOD, (np.eye(2), [0, 0])], {}, "Sample 1 of X has a total mass of 0"),
        ([GOOD, ([[np.inf, 0]], [1])], {}, "Sample 1 of X has a coordinate"),
        ([np.ones((3, 1))], {"layout": "opencv"}, "a weight and a point"),
        ([[[0, 0]], [[1e200, 0]]], {"layout": "points", "ground": "sqeuclidean"}, "overflows"),
    ],
)
def test_bad_input(X, settings, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise(X, None, csim.EMD(**settings))


def test_a_pair_too_large_for_memory():
    with pytest.raises(MemoryError, match="fewer points"):
        between(np.zeros((10**6, 2)), np.zeros((10**6, 2)), layout="points")


def test_points_of_another_dimension():
    with pytest.raises(ValueError, match=r"2 coordinates .* have 3"):
        between(GOOD, (np.eye(3), np.ones(3)))
