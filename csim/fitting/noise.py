"""Fits the expected size of an error to the held-out errors."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from csim import defaults
from csim.blocks import Array
from csim.model.noise import Noise, noise_terms, ranks_among

_NEWTON_STEPS = 30
_SCORE_KNOTS = 33


def fit_noise(
    errors: Array,
    scores: Array,
    weights: Array,
    nearby: tuple[csr_array, Array],
    novelty: Array,
    blind: Array,
) -> tuple[Noise, Array]:
    """Return the noise, and the samples' terms. `nearby` is their landmarks and their owners."""
    (shares, owners), count = nearby, len(errors)
    usual = np.maximum(np.average(errors, 0, weights), 1e-150)
    relative = (errors / usual + defaults.NOISE_FLOOR) / (1 + defaults.NOISE_FLOOR)
    weights = weights * (weights.sum() / (weights @ weights))
    spread = np.c_[relative, np.ones(count)] * weights[:, None]
    sums = shares.T @ spread
    # A sample's own error, and its group's, must not tell its expected one.
    entries = shares.tocoo()
    keys = owners[entries.row].astype(np.int64) * shares.shape[1] + entries.col
    own = csr_array((entries.data, (entries.row, np.unique(keys, return_inverse=True)[1])))
    others = np.maximum(shares @ sums - own @ (own.T @ spread), 0)
    knots = np.quantile(scores, np.linspace(0, 1, _SCORE_KNOTS), axis=0)
    terms = noise_terms(others, shares, novelty, ranks_among(knots, scores))
    noise = Noise(sums, knots, np.empty(0), usual, blind)
    return replace(noise, coef=_laplace_regression(terms, relative.T, weights).T.copy()), terms


def _laplace_regression(terms: Array, errors: Array, weights: Array) -> Array:
    """Return for each output the most probable weights of the logarithm of its errors' mean."""
    centre, precisions = defaults.NOISE_PRIOR, defaults.NOISE_DEVIATIONS**-2
    coef = np.tile(centre, (len(terms), 1))[..., None]
    # Fisher's scoring, whose matrix stays the same.
    weighted = terms.swapaxes(1, 2) * weights
    inverse = np.linalg.inv(weighted @ terms + np.diag(precisions))
    for _ in range(_NEWTON_STEPS):
        slopes = errors[..., None] * np.exp(-terms @ coef) - 1
        step = inverse @ (weighted @ slopes - precisions[:, None] * (coef - centre[:, None]))
        size = np.abs(step).max(axis=1, keepdims=True)
        coef = coef + 0.8 * step / np.maximum(1, 2 * size)
        if size.max() < 3e-3:
            break
    return coef[..., 0]
