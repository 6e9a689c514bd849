"""The same pipeline in pure NumPy: BLAS where it applies, in place, and in chunks that fit cache.

With `threads` above 1 the chunks are shared among Python threads, each with a serial BLAS.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

_POOLS = ThreadpoolController()
# The fastest of the powers of two from 128 up.
_CHUNK_ROWS = 2048


def in_chunks(n_rows: int, size: int, threads: int, work: Callable[[slice], None]) -> None:
    chunks = [slice(first, first + size) for first in range(0, n_rows, size)]
    if threads == 1:
        for rows in chunks:
            work(rows)
        return
    with _POOLS.limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, chunks))


def manhattan(X: np.ndarray, landmarks: np.ndarray, threads: int = 1) -> np.ndarray:
    """As 2 Σ max(x, l) − Σ x − Σ l, which takes one pass less than differences."""
    out = np.empty((len(X), len(landmarks)), X.dtype)
    columns, sums = np.ascontiguousarray(landmarks.T), landmarks.sum(axis=1)
    twos = np.full(X.shape[1], 2, X.dtype)

    def work(rows: slice) -> None:
        np.matmul(twos, np.maximum(X[rows, :, None], columns), out=out[rows])
        out[rows] -= sums + X[rows].sum(axis=1, keepdims=True)

    in_chunks(len(X), 16, threads, work)
    return out


class Gaussian:
    def __init__(self, landmarks: np.ndarray, gamma: float) -> None:
        self.gamma = gamma
        self.columns = np.ascontiguousarray(2 * gamma * landmarks.T)
        self.norms = gamma * np.einsum("ij,ij->i", landmarks, landmarks)

    def block(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.matmul(X, self.columns, out=out)
        out -= self.norms
        out -= self.gamma * np.einsum("ij,ij->i", X, X)[:, None]
        return np.exp(out, out=out)

    def matrix(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        out = np.empty((len(X), len(self.norms)), X.dtype)
        in_chunks(len(X), _CHUNK_ROWS, threads, lambda rows: self.block(X[rows], out[rows]))
        return out

    def ramp_of_pairs(self, X: np.ndarray, slope: float, threads: int = 1) -> np.ndarray:
        """The first half of the landmarks are the positives."""
        half = len(self.norms) // 2
        out = np.empty((len(X), half), X.dtype)

        def work(rows: slice) -> None:
            values = self.block(X[rows])
            result = np.subtract(values[:, :half], values[:, half:], out=out[rows])
            result *= slope
            np.clip(result, -1, 1, out=result)

        in_chunks(len(X), _CHUNK_ROWS, threads, work)
        return out


def pegasos(
    X: np.ndarray, signs: np.ndarray, alpha: float, epochs: int, batch: int = 128
) -> tuple[np.ndarray, np.ndarray]:
    """Hinge loss on mini-batches, with a column of ±1 for each problem. Averages the last half."""
    random = np.random.default_rng(0)
    weights = np.zeros((X.shape[1], signs.shape[1]), X.dtype)
    bias = np.zeros(signs.shape[1], X.dtype)
    sum_weights, sum_bias = np.zeros_like(weights), np.zeros_like(bias)
    order = np.concatenate([random.permutation(len(X)) for _ in range(epochs)])
    batches = order[: len(order) // batch * batch].reshape(-1, batch)
    # Delays the schedule 1 / (alpha t), whose first steps would be far too long.
    delay = float(np.square(X[:1000]).sum(axis=1).mean()) / batch
    with _POOLS.limit(limits=1, user_api="blas"):
        for step, rows in enumerate(batches):
            rate = 1 / (alpha * step + delay)
            features, targets = X[rows], signs[rows]
            pull = targets * (targets * (features @ weights + bias) < 1) * (rate / batch)
            weights *= 1 - rate * alpha
            weights += features.T @ pull
            bias += pull.sum(axis=0)
            if step >= len(batches) // 2:
                sum_weights += weights
                sum_bias += bias
    averaged = len(batches) - len(batches) // 2
    return sum_weights / averaged, sum_bias / averaged


def one_against_rest(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    classes = np.unique(labels)
    positives = classes[1:] if len(classes) == 2 else classes
    return classes, np.where(labels[:, None] == positives, 1, -1).astype(np.float32)


def classify(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return classes[(scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(1)]


@dataclass
class GaussianClassifier:
    """Random landmarks, whitening from a subsample, Pegasos, and prediction in chunks."""

    gamma: float
    n_landmarks: int
    alpha: float
    epochs: int
    threads: int = 1

    def fit(self, X: np.ndarray, y: np.ndarray) -> "GaussianClassifier":
        rows = np.random.default_rng(0).permutation(len(X))
        self.kernel = Gaussian(X[rows[: self.n_landmarks]], self.gamma)
        sample = self.kernel.block(X[rows[-8 * self.n_landmarks :]]).astype(np.float64)
        centre = sample.mean(axis=0)
        sample -= centre
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        kept = variances > 1e-8 * variances.sum()
        directions = (axes[:, kept] / np.sqrt(variances[kept])).astype(X.dtype)
        self.centre = centre.astype(X.dtype)
        features = np.empty((len(X), kept.sum()), X.dtype)

        def embed(rows: slice) -> None:
            np.matmul(self._centred(X[rows]), directions, out=features[rows])

        in_chunks(len(X), _CHUNK_ROWS, self.threads, embed)
        self.classes, signs = one_against_rest(y)
        weights, self.bias = pegasos(features, signs, self.alpha, self.epochs)
        self.weights = directions @ weights
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = np.empty((len(X), len(self.bias)), X.dtype)

        def score(rows: slice) -> None:
            np.matmul(self._centred(X[rows]), self.weights, out=scores[rows])

        in_chunks(len(X), _CHUNK_ROWS, self.threads, score)
        return classify(scores + self.bias, self.classes)

    def _centred(self, X: np.ndarray) -> np.ndarray:
        values = self.kernel.block(X)
        values -= self.centre
        return values
