"""The two-sided tangent distance, beside batched NumPy."""

from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np

import csim
from benchmarks.baseline.measures import Tangent
from benchmarks.data import Datasets
from benchmarks.race import Rival, race, same_values


def tangent(datasets: Datasets) -> Iterator[bool]:
    data = datasets.split("usps")
    X, Y = (side[:1000].reshape(-1, 16, 16) for side in (data.X_test, data.X_train))

    def numpy_tangent(threads: int) -> np.ndarray:
        return Tangent(Y).matrix(X, threads)

    yield race(
        "Two-sided tangent distance, USPS, 1000 x 1000, float32",
        partial(csim.pairwise, X, Y, "tangent"),
        [
            Rival("NumPy", partial(numpy_tangent, 1), 5),
            Rival(
                "NumPy, thread pool",
                partial(numpy_tangent, joblib.cpu_count()),
                headline="Tangent distance (NumPy on all cores)",
            ),
        ],
        same_values(1e-3),
        one_thread=True,
    )


SUITES = (tangent,)
