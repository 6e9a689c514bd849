"""Sizes that are refused."""

import numpy as np
import pytest

import csim


@pytest.mark.parametrize(
    ("X", "measure"),
    [
        ([[1]], csim.EMD(grid=(10**6, 10**6))),
        ([np.broadcast_to(0.0, 10**7)], csim.EMD(layout="points")),
        ([np.broadcast_to(0.0, 10**12)], "dtw"),
        (np.broadcast_to(0.0, (1, 10**12)), "dtw"),
        ([range(10**12)], "alignment"),
        ([range(10**12)], "levenshtein"),
    ],
    ids=["bins", "points", "series", "array of series", "alignment", "edit distance"],
)
def test_sizes_past_the_limits(X, measure):
    with pytest.raises(ValueError, match="over the limit of"):
        csim.pairwise(X, None, measure)


def test_too_many_landmarks(blobs):
    with pytest.raises(ValueError, match="over the limit of 1,000,000"):
        csim.PairEmbedding(n_pairs=10**12).fit(*blobs)
    with pytest.raises(ValueError, match="over the limit of 1,000,000"):
        csim.LandmarkEmbedding("linear", n_landmarks="all").fit(np.zeros((1_000_001, 1)))
    with pytest.raises(MemoryError, match="fewer landmarks"):
        csim.LandmarkRegressor(
            "linear", landmarks=np.ones((900_000, 1)), transfer="identity", alpha=1
        ).fit([[0], [1]], [0, 1])
