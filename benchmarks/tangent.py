"""The two-sided tangent distance, beside batched NumPy."""

from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
from scipy.ndimage import correlate1d, gaussian_filter

import csim
from benchmarks.baseline import in_chunks
from benchmarks.data import Datasets
from benchmarks.race import Rival, race, same_values


def planes(images: np.ndarray) -> np.ndarray:
    """For each image, eight rows: itself smoothed, and its orthonormal tangents."""
    smooth = gaussian_filter(images, (0, 0.75, 0.75))
    dy, dx = (correlate1d(smooth, [-0.5, 0, 0.5], axis) for axis in (1, 2))
    y, x = np.indices(images.shape[1:], images.dtype)
    y, x = y - y.mean(), x - x.mean()
    moves = (
        dx,
        dy,
        y * dx - x * dy,
        x * dx + y * dy,
        x * dx - y * dy,
        y * dx + x * dy,
        dx**2 + dy**2,
    )
    tangents = np.linalg.qr(np.stack(moves, axis=-1).reshape(len(images), -1, 7))[0]
    return np.concatenate([smooth.reshape(len(images), 1, -1), tangents.swapaxes(1, 2)], axis=1)


def numpy_tangent(X: np.ndarray, Y: np.ndarray, threads: int) -> np.ndarray:
    """One matrix product and one batched solve for each block."""
    samples, landmarks = planes(X), planes(Y)
    own, theirs = (np.einsum("ikd,id->ik", side, side[:, 0]) for side in (samples, landmarks))
    columns = np.ascontiguousarray(landmarks.reshape(8 * len(Y), -1).T)
    out = np.empty((len(X), len(Y)), X.dtype)

    def work(rows: slice) -> None:
        products = samples[rows].reshape(-1, len(columns)) @ columns
        products = products.reshape(-1, 8, len(Y), 8).transpose(0, 2, 1, 3)
        p = own[rows, None, 1:] - products[..., 1:, 0]
        overlaps = np.ascontiguousarray(products[..., 1:, 1:])
        rest = products[..., 0, 1:] - theirs[:, 1:] - np.einsum("ijk,ijkl->ijl", p, overlaps)
        system = np.eye(7, dtype=X.dtype) - overlaps.swapaxes(2, 3).copy() @ overlaps
        along = np.linalg.solve(system, rest[..., None])[..., 0]
        squared = own[rows, :1] + theirs[:, 0] - 2 * products[..., 0, 0]
        squared -= np.einsum("ijk,ijk->ij", p, p) + np.einsum("ijk,ijk->ij", rest, along)
        np.sqrt(np.maximum(squared, 0), out=out[rows])

    in_chunks(len(X), 16, threads, work)
    return out


def tangent(datasets: Datasets) -> Iterator[bool]:
    data = datasets.split("usps")
    X, Y = (side[:1000].reshape(-1, 16, 16) for side in (data.X_test, data.X_train))
    yield race(
        "Two-sided tangent distance, USPS, 1000 x 1000, float32",
        partial(csim.pairwise, X, Y, "tangent"),
        [
            Rival("NumPy", partial(numpy_tangent, X, Y, 1), 5),
            Rival("NumPy, thread pool", partial(numpy_tangent, X, Y, joblib.cpu_count())),
        ],
        same_values(1e-3),
        one_thread=True,
    )


SUITES = (tangent,)
