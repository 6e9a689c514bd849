"""pairwise and dselect."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import csim
from tests.reference import dense


def test_the_result_is_float32_only_if_all_input_is():
    single, double = np.ones((2, 2), np.float32), np.ones((2, 2))
    assert csim.pairwise(single, single).dtype == np.float32
    assert csim.pairwise(single, double).dtype == np.float64
    assert csim.pairwise(double, dtype="float32").dtype == np.float32


def test_no_rows():
    assert csim.pairwise(np.empty((0, 3)), np.ones((2, 3)), "gaussian").shape == (0, 2)
    assert csim.pairwise(np.ones((2, 3)), np.empty((0, 3)), "gaussian").shape == (2, 0)


@pytest.mark.parametrize(
    "out",
    [
        np.zeros((5, 5)),
        np.zeros((5, 5), order="F"),
        np.zeros((5, 5), ">f8"),
        np.zeros((10, 10))[::2, 3:8],
        np.zeros(5, [("row", np.float64, 5), ("flag", np.uint8)])["row"],
    ],
)
def test_out(out, random):
    X = random.random((5, 3))
    assert csim.pairwise(X, out=out) is out
    assert_array_equal(out, csim.pairwise(X))


def test_out_must_not_overlap_the_input():
    X = np.eye(3)
    with pytest.raises(ValueError, match="shares memory"):
        csim.pairwise(X, out=X)
    assert_array_equal(X, np.eye(3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Y": np.ones((2, 4))}, "X has 3 features, but Y has 4"),
        ({"out": np.zeros((2, 3))}, r"shape \(3, 3\)"),
        ({"out": np.zeros((3, 3), int)}, "float32 or float64"),
        ({"out": np.zeros((3, 3)), "dtype": np.float32}, "out is float64"),
        ({"dtype": int}, "dtype must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise(np.eye(3), **arguments)


def test_an_output_too_large_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"72000\.0 GB"):
        csim.pairwise(np.zeros((3_000_000, 1)))


def test_cells_past_two_to_the_31_are_indexed_right(tmp_path):
    # Only the first columns of a sparse file are touched.
    wide = np.memmap(tmp_path / "wide", np.float32, "w+", shape=(5, 2**30))
    X = np.arange(5, dtype=np.float32)[:, None]
    csim.pairwise(X, out=wide[:, :5])
    assert_array_equal(wide[:, :5], np.abs(X - X.T))
    assert_array_equal(csim.pairwise(wide[:, :5]), csim.pairwise(np.abs(X - X.T)))


def test_a_fitted_measure_keeps_its_constants(blobs):
    X, _ = blobs
    fitted = csim.LandmarkEmbedding("gaussian").fit(X).similarity_
    assert_array_equal(csim.pairwise(X, X[:3], fitted), csim.pairwise(X, X, "gaussian")[:, :3])


@pytest.mark.parametrize(("rule", "combine"), [("sum", np.sum), ("farthest", np.max)])
class TestDselect:
    @pytest.mark.native
    def test_distances(self, rule, combine, level, random):
        X = random.normal(size=(200, 5))
        chosen = csim.dselect(X, 25, "manhattan", rule=rule, random_state=0)
        assert list(chosen) == dense.dselect(-cdist(X, X, "cityblock"), chosen[0], 25, combine)

    def test_sides_are_not_swapped(self, rule, combine, random):
        values = random.random((40, 40))
        lookup = csim.Function(lambda a, b: values[a, b], "similarity")
        for X, measure in ((values, csim.Precomputed("similarity")), (range(40), lookup)):
            chosen = csim.dselect(X, 12, measure, rule=rule, random_state=1)
            assert list(chosen) == dense.dselect(values, chosen[0], 12, combine)

    def test_ties_are_broken_at_random(self, rule, combine):
        orders = [
            csim.dselect(np.ones((6, 2)), 99, "euclidean", rule=rule, random_state=seed)
            for seed in range(60)
        ]
        assert all(sorted(order) == list(range(6)) for order in orders)
        assert len({order[1] for order in orders}) == 6


def test_dselect_refuses_an_unknown_rule():
    with pytest.raises(ValueError, match="rule must be"):
        csim.dselect(np.eye(3), 2, "euclidean", rule="max")
