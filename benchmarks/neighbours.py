"""Distances and nearest neighbours, in floats and in bytes, beside faiss and NumKong."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import csim
from benchmarks.data import Datasets
from benchmarks.measures import CORES, rows
from benchmarks.race import Rival, race, same_values


def against_faiss(_data: Datasets) -> Iterator[bool]:
    import faiss

    for count, width in ((60_000, 64), (12_000, 784)):
        X, few = rows(count, width)
        yield race(
            f"Squared distances, {count} x 512, {width} dimensions",
            partial(csim.pairwise, X, few, "squared_euclidean"),
            [Rival("faiss", partial(faiss.pairwise_distances, X, few), 1)],
            same_values(1e-5),
        )
        for name, metric in (
            ("squared_euclidean", faiss.METRIC_L2),
            ("manhattan", faiss.METRIC_L1),
        ):
            yield race(
                f"The 10 nearest of {count} for 512, {name}, {width} dimensions",
                partial(csim.nearest, few, X, name, 10),
                [Rival("faiss", partial(faiss.knn, few, X, 10, metric), 1)],
                lambda ours, theirs: same_values(1e-5)(ours[0], theirs[0]),
            )


def byte_rows(datasets: Datasets) -> Iterator[bool]:
    import numkong

    X = datasets.arrays("mnist")["X_train"].reshape(-1, 784).astype(np.uint8)
    few, floats = X[:512], X.astype(np.float32)
    for measure in (csim.SquaredEuclidean(), csim.Gaussian(3e-7), csim.Manhattan()):
        rivals = [
            Rival("csim on float32", partial(csim.pairwise, floats, floats[:512], measure), 2)
        ]
        if isinstance(measure, csim.SquaredEuclidean):
            peer = partial(numkong.cdist, X, few, metric="sqeuclidean", threads=CORES)
            rivals.append(Rival("NumKong", lambda peer=peer: np.asarray(peer()), 1))
        yield race(
            f"MNIST's bytes, 60000 x 512, {measure}",
            partial(csim.pairwise, X, few, measure, dtype=np.float32),
            rivals,
            same_values(1e-5),
        )


SUITES = (against_faiss, byte_rows)
