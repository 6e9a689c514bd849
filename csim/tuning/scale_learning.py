"""Learns a factor for each feature, by gradient on the loss of a small landmark model."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from csim.blocks import Array, Blocks
from csim.features.transfer import FittedTransfer
from csim.runtime import Work
from csim.similarities.coordinates import Coordinates
from csim.tuning.pilot import Pilot, Ridge

# A tenth of the rows, within these bounds.
_FEWEST_LANDMARKS, _MOST_LANDMARKS = 160, 400
_STEPS = 25
_RATE = 1.5
# A share of the features' variance. It is small, so that faint interactions pull too.
_RIDGE = 1e-7
# The factors' logarithms have a normal prior of variance 1, and stay within these bounds.
_BOUNDS = (-7.0, 5.0)
_ENOUGH_HELD_OUT = 400
_MOST_FOLDS = 3
# Differences of features in one step.
_CELLS = 4e8


def _decay(distances: Array) -> FittedTransfer:
    return FittedTransfer("exp", -_RATE / (float(distances.mean()) or 1.0))


def learn_factors(coordinates: Coordinates, pilot: Pilot, work: Work) -> Array | None:
    """None unless they do clearly better on held-out samples than factors of 1."""
    held_out = np.cumsum([len(test) for _train, test in pilot.folds])
    count = min(_MOST_FOLDS, int(np.searchsorted(held_out, _ENOUGH_HELD_OUT)) + 1)
    pilot = replace(pilot, folds=pilot.folds[:count])
    rows, landmarks = np.arange(len(pilot.rows)), pilot.landmarks(256)

    def features(logarithms: Array) -> Array:
        distances = coordinates.distances(rows, landmarks, np.exp(logarithms), work)
        return _decay(distances).apply(Blocks.of(distances), 1.0, work).store(work.quietly())

    width = coordinates.values.shape[1]
    if width < 2 or min(len(train) for train, _test in pilot.folds) < 12:
        return None
    found = [_descend(coordinates, pilot, train, work) for train, _test in pilot.folds]
    learned = pilot.run([*map(features, found)], landmarks)
    if not learned.beats(pilot.run(features(np.zeros(width)), landmarks)):
        return None
    factors: Array = np.exp(np.mean(found, axis=0))
    return factors / float(np.sqrt(np.mean(factors**2)))


def _descend(coordinates: Coordinates, pilot: Pilot, train: Array, work: Work) -> Array:
    """The factors' logarithms. At the ridge's optimum, its weights add nothing to the gradient."""
    width = coordinates.values.shape[1]
    train = train[: max(1000, int(_CELLS / (_MOST_LANDMARKS * width)))]
    count = np.clip(len(train) // 10, _FEWEST_LANDMARKS, _MOST_LANDMARKS)
    # A landmark's distance to itself would teach nothing about other samples.
    is_landmark = np.arange(len(train)) % max(4, len(train) // count) == 0
    landmarks, rows = train[is_landmark], train[~is_landmark]
    goals, weights = pilot.goals(rows), pilot.weights(rows)
    start = np.zeros(width)
    decay = _decay(coordinates.distances(rows, landmarks, np.ones(width), work))
    alpha = 0.0

    def objective(logarithms: Array) -> tuple[float, Array]:
        nonlocal alpha
        factors = np.exp(logarithms)
        distances = coordinates.distances(rows, landmarks, factors, work)
        features = decay.apply(Blocks.of(distances), 1.0, work).store(work.quietly())
        centred = pilot.within_queries(features, rows)
        model = Ridge(centred, goals, weights, centred[:0])
        alpha = alpha or _RIDGE * model.variance
        coef = model.coefficients(alpha)
        errors = centred @ coef
        errors += model.offset - weights @ errors - goals
        loss = weights @ np.square(errors).sum(axis=1) + alpha * np.sum(coef**2) + 1e-300
        features *= (errors * (2 * decay.slope / loss * weights[:, None])) @ coef.T
        gradient = coordinates.gradient(rows, landmarks, factors, distances, features, work)
        # The logarithm of the loss, times half the rows, is a negative log-likelihood.
        apart, pull = logarithms - logarithms.mean(), 1 / len(rows)
        return np.log(loss) + pull * (apart @ apart), gradient + 2 * pull * apart

    options = {"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-4}
    found: Array = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=[_BOUNDS] * width, options=options
    ).x
    return found - float(found.mean())
