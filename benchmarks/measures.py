"""Dense measures and Φ, on normally distributed rows."""

from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

import csim
from benchmarks.baseline import in_chunks
from benchmarks.baseline.measures import Gaussian, Manhattan
from benchmarks.data import Datasets
from benchmarks.race import Rival, race, same_values

CORES = joblib.cpu_count()


def rows(n_samples: int, n_features: int, dtype: type = np.float32) -> tuple[np.ndarray, ...]:
    """Samples, and 512 landmarks."""
    values = np.random.default_rng(0).normal(size=(n_samples + 512, n_features)).astype(dtype)
    return values[:n_samples], values[n_samples:]


def threaded_cdist(X: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    out = np.empty((len(X), len(landmarks)))
    in_chunks(
        len(X), 1024, CORES, lambda part: cdist(X[part], landmarks, "cityblock", out=out[part])
    )
    return out


def manhattan(_data: Datasets) -> Iterator[bool]:
    for dtype, target in ((np.float32, 12), (np.float64, 5)):
        X, landmarks = rows(60_000, 64, dtype)
        yield race(
            f"Manhattan, 60000 x 512, 64 dimensions, {X.dtype}",
            partial(csim.pairwise, X, landmarks, "manhattan"),
            [
                Rival(
                    "SciPy cdist",
                    partial(cdist, X, landmarks, "cityblock"),
                    target,
                    headline="Manhattan distances (SciPy)",
                ),
                Rival("SciPy cdist, thread pool", partial(threaded_cdist, X, landmarks)),
                Rival("NumPy, thread pool", partial(Manhattan(landmarks).matrix, X, CORES)),
            ],
            same_values(1e-5),
        )


def gaussian(_data: Datasets) -> Iterator[bool]:
    for n_samples, n_features, peer, numpy in ((60_000, 64, 3.3, None), (12_000, 784, None, 0.95)):
        X, landmarks = rows(n_samples, n_features)
        gamma = 1 / n_features
        kernel = Gaussian(landmarks, gamma)
        yield race(
            f"Gaussian, {n_samples} x 512, {n_features} dimensions, float32",
            partial(csim.pairwise, X, landmarks, csim.Gaussian(gamma)),
            [
                Rival("scikit-learn rbf_kernel", partial(rbf_kernel, X, landmarks, gamma), peer),
                Rival("NumPy", partial(kernel.matrix, X), numpy),
                Rival("NumPy, thread pool", partial(kernel.matrix, X, CORES)),
            ],
            same_values(1e-5),
        )


def pairs(_data: Datasets) -> Iterator[bool]:
    X, landmarks = rows(60_000, 64)
    gamma, slope = 1 / 64, 5
    embedding = csim.PairEmbedding(
        csim.Gaussian(gamma), pairs=(landmarks[:256], landmarks[256:]), transfer=csim.Ramp(slope)
    ).fit(X)
    kernel = Gaussian(landmarks, gamma)
    scaled = slope / float(kernel.matrix(X).max())

    def with_rbf_kernel() -> np.ndarray:
        values = rbf_kernel(X, landmarks, gamma)
        return np.clip(scaled * (values[:, :256] - values[:, 256:]), -1, 1)

    yield race(
        "Φ, Gaussian, ramp, 60000 samples, 256 pairs, 64 dimensions, float32",
        partial(embedding.transform, X),
        [
            Rival("scikit-learn rbf_kernel", with_rbf_kernel),
            Rival("NumPy", partial(kernel.ramp_of_pairs, X, scaled), 4),
            Rival("NumPy, thread pool", partial(kernel.ramp_of_pairs, X, scaled, CORES)),
        ],
        same_values(1e-4),
    )


SUITES = (manhattan, gaussian, pairs)
