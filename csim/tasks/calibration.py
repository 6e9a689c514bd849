"""Turns a classifier's scores into probabilities, without changing which class leads."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from csim.blocks import Array


def tempered(scores: Array, inverse_temperature: float) -> Array:
    """Return log-probabilities. `scores` has one column for two classes, else one for each."""
    both = np.hstack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores
    logs: Array = log_softmax(inverse_temperature * both.astype(np.float64), axis=1)
    return logs


def fit_inverse_temperature(scores: Array, labels: Array, weights: Array | None) -> float:
    """Return the factor on held-out scores that makes their labels most likely."""
    shares = np.ones(len(labels)) if weights is None else weights
    rows = np.arange(len(labels))
    known = tempered(scores, 1.0)
    # A class that a fold never saw has no score to temper.
    shares = shares * (known[rows, labels] > -1e20)
    possible = known > -1e20
    if not shares.any():
        return 1.0
    # As in Platt's method, n samples can't vouch for an error rate below about 1 / n.
    smoothing = 2 / (np.count_nonzero(shares) + 2)
    targets = smoothing * possible / possible.sum(axis=1, keepdims=True)
    targets[rows, labels] += 1 - smoothing
    targets *= shares[:, None] / shares.sum()
    unit = float(
        np.abs(known[possible] - np.repeat(known.max(axis=1), possible.sum(axis=1))).mean()
    )
    if not unit > 1e-200:
        return 1.0

    def loss(logarithm: float) -> float:
        return -float(np.sum(targets * log_softmax(np.exp(logarithm) / unit * known, axis=1)))

    found = minimize_scalar(loss, bounds=(-4, 6), method="bounded", options={"xatol": 0.01})
    return float(np.exp(found.x) / unit)
