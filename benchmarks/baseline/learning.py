"""The solver and the classifier in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from benchmarks.baseline import POOLS, in_chunks
from benchmarks.baseline.measures import Measure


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
    with POOLS.limit(limits=1, user_api="blas"):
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
class Classifier:
    """Random landmarks, whitening from a subsample, Pegasos, and prediction in chunks."""

    make_measure: Callable[[np.ndarray], Measure]
    n_landmarks: int
    alpha: float
    epochs: int
    threads: int = 1

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Classifier":
        rows = np.random.default_rng(0).permutation(len(X))
        self.measure = self.make_measure(X[rows[: self.n_landmarks]])
        sample = self.measure.matrix(X[rows[-8 * self.n_landmarks :]], self.threads)
        self.centre = sample.mean(axis=0)
        directions = _whitening((sample - self.centre).astype(np.float64), len(X)).astype(X.dtype)
        features = self._project(X, directions)
        self.classes, signs = one_against_rest(y)
        weights, self.bias = pegasos(features, signs, self.alpha, self.epochs)
        self.weights = directions @ weights
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return classify(self._project(X, self.weights) + self.bias, self.classes)

    def _project(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        out = np.empty((len(X), weights.shape[1]), X.dtype)

        def work(rows: slice) -> None:
            values = self.measure.block(X[rows])
            values -= self.centre
            np.matmul(values, weights, out=out[rows])

        in_chunks(len(X), self.measure.chunk_rows, self.threads, work)
        return out


def _whitening(centred: np.ndarray, n_rows: int) -> np.ndarray:
    """By csim's own method: Cholesky's factor, on the columns that the others don't explain."""
    with POOLS.limit(limits=1, user_api="blas"):
        covariance = centred.T @ centred / len(centred)
        floor = covariance.trace() * 300 / n_rows**2
        _, pivots, rank, _ = lapack.dpstrf(covariance, tol=0.01 * floor)
        kept = pivots[:rank] - 1
        factor = lapack.dpotrf(covariance[np.ix_(kept, kept)] + floor * np.eye(rank))[0]
        directions = np.zeros((len(covariance), rank))
        directions[kept] = lapack.dtrtri(factor)[0]
    return directions
