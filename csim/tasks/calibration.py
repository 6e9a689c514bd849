"""Turns a classifier's held-out scores into a rule for its probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, logit

from csim import defaults
from csim.blocks import Array
from csim.tasks.base import Labels

# A class that a fold never saw has a score below this, which can't be tempered.
_ABSENT = -1e20
_NEWTON_STEPS = 30


def tempered(scores: Array, inverse_temperature: float) -> Array:
    """Return log-probabilities. `scores` has one column for two classes, else one for each."""
    both = np.hstack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores
    logs: Array = log_softmax(inverse_temperature * both.astype(np.float64), axis=1)
    return logs


def calibrate(scores: Array, labels: Labels) -> tuple[float, float]:
    """Return the factor on held-out scores that makes their labels most likely, and that loss."""
    known, rows = tempered(scores, 1.0), np.arange(len(labels.y))
    possible = known > _ABSENT
    shares = possible[rows, labels.y] * (1.0 if labels.weights is None else labels.weights)
    gaps = np.where(possible, known - known.max(axis=1, keepdims=True), 0)
    unit = float(-gaps.sum() / possible.sum())
    if not shares.any() or not unit > 1e-200:
        return 1.0, float(np.log(known.shape[1]))
    count, shares, gaps = np.count_nonzero(shares), shares / shares.sum(), gaps / unit
    # As in Platt's method, n samples can't vouch for an error rate below about 1 / n.
    smoothing = 2 / (count + 2)
    spread = smoothing * gaps.sum(axis=1) / possible.sum(axis=1)
    expected = shares @ (spread + (1 - smoothing) * gaps[rows, labels.y])
    prior = 1 / (2 * defaults.TEMPERATURE_PRIOR * (count * unit) ** 2 or 1e-300)

    def log_loss(logarithm: float) -> float:
        factor = np.exp(logarithm)
        return float(
            shares @ np.log((np.exp(factor * gaps) * possible).sum(axis=1)) - factor * expected
        )

    def objective(logarithm: float) -> float:
        return log_loss(logarithm) + float(prior * np.exp(2 * logarithm))

    # Scores that are all but constant must still be able to get a factor near 1.
    bounds = (-4 + min(0.0, np.log(unit)), 6)
    found = minimize_scalar(objective, bounds=bounds, method="bounded", options={"xatol": 0.01}).x
    return float(np.exp(found) / unit), log_loss(found)


def calibrate_each(scores: Array, labels: Labels, has_shift: bool) -> tuple[Array, Array, float]:
    """Return for each label the line from held-out scores to logits, and the mean log loss."""
    is_known = np.abs(scores) < -_ABSENT
    scores = np.where(is_known, scores, np.sign(scores)).astype(float)
    given = np.ones(len(scores)) if labels.weights is None else labels.weights
    weights = given[:, None] * (given.sum() / (given @ given))
    positives = (weights * labels.y).sum(axis=0)
    # As in Platt's method, n samples can't vouch for a rate below about 1 / n.
    wanted = np.where(labels.y, 1 - 1 / (positives + 2), 1 / (weights.sum() - positives + 2))
    centres = (weights * scores).sum(axis=0) / weights.sum() * has_shift
    scores -= centres
    usual, precision = defaults.LABEL_SLOPE, defaults.LABEL_SLOPE_DEVIATION**-2
    slopes = np.full(len(centres), usual)
    shifts = logit((weights * wanted).sum(axis=0) / weights.sum()) * has_shift
    for _ in range(_NEWTON_STEPS):
        found = expit(slopes * scores + shifts)
        errors, curvatures = weights * (found - wanted), weights * found * (1 - found)
        by_slope = (errors * scores).sum(axis=0) + precision * (slopes - usual)
        by_shift, level = errors.sum(axis=0) * has_shift, curvatures.sum(axis=0) + 1e-3
        mixed = (curvatures * scores).sum(axis=0) * has_shift
        steep = (curvatures * scores**2).sum(axis=0) + precision
        step = (by_slope - mixed * by_shift / level) / (steep - mixed**2 / level)
        # A slope stays positive, and long steps overshoot.
        step = step.clip(-slopes, slopes / 2)
        move = ((by_shift - mixed * step) / level).clip(-1, 1)
        slopes, shifts = slopes - step, shifts - move
        if max(np.abs(step).max(), np.abs(move).max()) < 1e-3:
            break
    logits = slopes * scores + shifts
    losses = np.logaddexp(0, logits) - wanted * logits
    return slopes, shifts - slopes * centres, float((weights * losses).mean() / weights.mean())
