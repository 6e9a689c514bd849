"""nearest, against the whole matrix."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import csim

pytestmark = pytest.mark.native


def check_against_pairwise(X, Y, measure, k, **options):
    whole = csim.pairwise(X, Y, measure, **options)
    order = (whole if measure.kind == "distance" else -whole).argsort(kind="stable")[:, :k]
    values, indices = csim.nearest(X, Y, measure, k, **options)
    assert values.dtype == whole.dtype
    assert_array_equal(indices, order)
    assert_array_equal(values, np.take_along_axis(whole, order, axis=1))


@pytest.mark.parametrize("measure", [csim.Manhattan(), csim.Linear()])
@pytest.mark.parametrize(("rows", "k"), [(1, 1), (1, 3000), (400, 7)])
def test_ties_go_to_the_lowest_index(measure, rows, k, level, dtype, random):
    X, Y = (random.integers(3, size=(count, 4)).astype(dtype) for count in (rows, 3000))
    check_against_pairwise(X, Y, measure, k)


def test_functions_and_matrices(random):
    uphill = csim.Function(lambda a, b: max(a - b, 0), "distance")
    check_against_pairwise(range(100), range(99, 0, -1), uphill, 3)
    check_against_pairwise(random.random((9, 30)), None, csim.Precomputed("similarity"), 5)


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("rows", [1, 6])
class TestPruningIsExact:
    @pytest.mark.parametrize("ground", ["euclidean", "manhattan", "squared_euclidean"])
    @pytest.mark.parametrize("offset", [0, 1e12])
    def test_point_sets(self, ground, offset, normalize, rows, dtype, random):
        # Shifted copies of a few shapes, where the bounds are tight and ties abound.
        shapes = [(random.integers(3, size=(n, 2)), random.random(n)) for n in (1, 3, 3, 6)]
        Y = [(p + random.integers(5, size=2) + offset, w) for p, w in shapes * 50]
        check_against_pairwise(
            Y[:rows], Y, csim.EMD(ground=ground, normalize=normalize), 9, dtype=dtype
        )

    @pytest.mark.parametrize("ground", ["euclidean", "manhattan", "squared_euclidean", None])
    def test_histograms(self, ground, normalize, rows, digits, random):
        settings = (
            {"grid": (8, 8), "ground": ground} if ground else {"cost": random.normal(size=(64, 64))}
        )
        Y = np.tile(digits[0][:60], (2, 1))
        check_against_pairwise(digits[1][:rows], Y, csim.EMD(normalize=normalize, **settings), 5)


def test_edges():
    assert csim.nearest(np.empty((0, 3)), np.eye(3), "euclidean", 2)[1].shape == (0, 2)
    with pytest.raises(ValueError, match="k is 4, but there are only 3"):
        csim.nearest(np.eye(3), np.eye(3), "euclidean", 4)
    with pytest.raises(ValueError, match="k must be"):
        csim.nearest(np.eye(3), np.eye(3), "euclidean", 0)
