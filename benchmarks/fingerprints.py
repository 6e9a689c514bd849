"""Tanimoto on bits and MinMax on counts, for rows like Morgan fingerprints."""

from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
import simsimd
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import manhattan_distances

import csim
from benchmarks.data import Datasets
from benchmarks.race import Rival, race, same_values

CORES = joblib.cpu_count()


def counts(n_rows: int) -> np.ndarray:
    """2048 columns with about 2% of entries. As in molecules, a few columns are in most rows."""
    random = np.random.default_rng(0)
    shares = random.permutation(0.004 + 8 / np.arange(8, 2056) ** 1.06)
    is_set = random.random((n_rows, 2048), np.float32) < shares
    return is_set * random.integers(1, 4, is_set.shape, np.uint8)


def packed_jaccard(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """SimSIMD's distances, from rows that are packed already."""
    return np.asarray(
        simsimd.cdist(X, Y, "jaccard", dtype="bin8", out_dtype="float32", threads=CORES)
    )


def with_packing(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return packed_jaccard(np.packbits(X, axis=1), np.packbits(Y, axis=1))


def tanimoto(_data: Datasets) -> Iterator[bool]:
    halves = np.random.default_rng(0).integers(2, size=(21_000, 2048), dtype=np.uint8)
    for bits in (np.minimum(counts(21_000), 1), halves):
        X, Y = np.split(bits, [20_000])
        packed = [np.packbits(each, axis=1) for each in (X, Y)]
        yield race(
            f"Tanimoto, 20000 x 1000, 2048 bits as uint8, {bits.mean():.0%} set, float32 out",
            partial(csim.pairwise, X, Y, "tanimoto", dtype=np.float32),
            [
                Rival("SimSIMD, with packbits", partial(with_packing, X, Y), 2),
                Rival("SimSIMD, packed already", partial(packed_jaccard, *packed)),
            ],
            lambda ours, theirs: same_values(1e-6)(ours, 1 - theirs),
        )


def minmax(_data: Datasets) -> Iterator[bool]:
    X = counts(4000).astype(np.float64)

    def by_manhattan() -> np.ndarray:
        rows, sums = csr_array(X), X.sum(axis=1)
        apart, both = manhattan_distances(rows, rows), sums[:, None] + sums
        return (both - apart) / (both + apart)

    yield race(
        "MinMax, 4000 x 4000, 2048 dense columns of counts, float64",
        partial(csim.pairwise, X, None, "minmax"),
        [Rival("scikit-learn, sparse Manhattan", by_manhattan)],
        same_values(1e-12),
    )


SUITES = (tanimoto, minmax)
