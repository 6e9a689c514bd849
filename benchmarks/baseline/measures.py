"""Measures in NumPy. Each is made from its landmarks."""

import numpy as np
from scipy.ndimage import correlate1d, gaussian_filter

from benchmarks.baseline import in_chunks

# Of the maxima at once: the fastest of the powers of two.
_CELLS = 2**19


class Measure:
    # The rows of a block: the fastest of the powers of two.
    chunk_rows: int

    def __init__(self, landmarks: np.ndarray) -> None:
        self.count = len(landmarks)

    def block(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        raise NotImplementedError

    def matrix(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        out = np.empty((len(X), self.count), X.dtype)
        in_chunks(len(X), self.chunk_rows, threads, lambda rows: self.block(X[rows], out[rows]))
        return out


class Manhattan(Measure):
    """As 2 Σ max(x, l) − Σ x − Σ l, which takes one pass less than differences."""

    chunk_rows = 512

    def __init__(self, landmarks: np.ndarray) -> None:
        super().__init__(landmarks)
        self.columns, self.sums = np.ascontiguousarray(landmarks.T), landmarks.sum(axis=1)
        self.twos = np.full(len(self.columns), 2, landmarks.dtype)

    def block(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty((len(X), self.count), X.dtype) if out is None else out
        step = max(1, _CELLS // self.columns.size)
        for first in range(0, len(X), step):
            rows = slice(first, first + step)
            np.matmul(self.twos, np.maximum(X[rows, :, None], self.columns), out=out[rows])
        out -= self.sums
        out -= X.sum(axis=1, keepdims=True)
        return out


class Gaussian(Measure):
    chunk_rows = 2048

    def __init__(self, landmarks: np.ndarray, gamma: float) -> None:
        super().__init__(landmarks)
        self.gamma = gamma
        self.columns = np.ascontiguousarray(2 * gamma * landmarks.T)
        self.norms = gamma * np.einsum("ij,ij->i", landmarks, landmarks)

    def block(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.matmul(X, self.columns, out=out)
        out -= self.norms
        out -= self.gamma * np.einsum("ij,ij->i", X, X)[:, None]
        return np.exp(out, out=out)

    def ramp_of_pairs(self, X: np.ndarray, slope: float, threads: int = 1) -> np.ndarray:
        """The first half of the landmarks are the positives."""
        half = len(self.norms) // 2
        out = np.empty((len(X), half), X.dtype)

        def work(rows: slice) -> None:
            values = self.block(X[rows])
            result = np.subtract(values[:, :half], values[:, half:], out=out[rows])
            result *= slope
            np.clip(result, -1, 1, out=result)

        in_chunks(len(X), self.chunk_rows, threads, work)
        return out


class Tangent(Measure):
    """Two-sided, with one matrix product and one batched solve for each block."""

    chunk_rows = 32

    def __init__(self, landmarks: np.ndarray) -> None:
        super().__init__(landmarks)
        vectors, self.products = _planes(landmarks)
        self.columns = np.ascontiguousarray(vectors.reshape(8 * self.count, -1).T)

    def block(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        (vectors, own), theirs = _planes(X), self.products
        products = vectors.reshape(-1, len(self.columns)) @ self.columns
        products = products.reshape(-1, 8, self.count, 8).transpose(0, 2, 1, 3)
        p = own[:, None, 1:] - products[..., 1:, 0]
        overlaps = np.ascontiguousarray(products[..., 1:, 1:])
        rest = products[..., 0, 1:] - theirs[:, 1:] - np.einsum("ijk,ijkl->ijl", p, overlaps)
        # A sample that is a landmark would make the system singular.
        system = np.eye(7, dtype=X.dtype) * 1.00001 - overlaps.swapaxes(2, 3).copy() @ overlaps
        along = np.linalg.solve(system, rest[..., None])[..., 0]
        squared = own[:, :1] + theirs[:, 0] - 2 * products[..., 0, 0]
        squared -= np.einsum("ijk,ijk->ij", p, p) + np.einsum("ijk,ijk->ij", rest, along)
        return np.sqrt(np.maximum(squared, 0), out=out)


def _planes(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each image smoothed and its orthonormal tangents; and their products with the first."""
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
    vectors = np.concatenate([smooth.reshape(len(images), 1, -1), tangents.swapaxes(1, 2)], axis=1)
    return vectors, np.einsum("ikd,id->ik", vectors, vectors[:, 0])
