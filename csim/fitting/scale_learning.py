"""Learns a factor for each feature, by gradient on the loss of a small landmark model."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.fitting.held_out import rank_candidates
from csim.fitting.pilot import Pilot
from csim.measures.coordinates import Coordinates
from csim.model.transfer import FittedTransfer
from csim.solvers.small_ridge import Ridge


def _decay(distances: Array) -> FittedTransfer:
    return FittedTransfer("exp", -defaults.PILOT_RATE / (float(distances.mean()) or 1.0))


def learn_factors(coordinates: Coordinates, pilot: Pilot, work: Work) -> Array | None:
    """Return the factors, or None unless they clearly beat factors of 1 on held-out samples."""
    held_out = np.cumsum([len(test) for _train, test in pilot.folds])
    count = min(
        defaults.SCALE_FOLDS, int(np.searchsorted(held_out, defaults.SCALE_HELD_OUT_ROWS)) + 1
    )
    pilot = replace(pilot, folds=pilot.folds[:count])
    rows, landmarks = np.arange(len(pilot.rows)), pilot.landmarks(defaults.PILOT_LANDMARKS)

    def features(logarithms: Array) -> Array:
        distances = coordinates.distances(rows, landmarks, np.exp(logarithms), work)
        return _decay(distances).apply(Blocks.of(distances), 1.0, work).store(work.quietly())

    width = coordinates.values.shape[1]
    if width < 2 or min(len(train) for train, _test in pilot.folds) < defaults.SCALE_FEWEST_ROWS:
        return None
    threads = pilot.threads(len(pilot.folds), width, work)
    own = threads.own_work
    found = threads.map(lambda fold: _descend(coordinates, pilot, fold[0], own), pilot.folds)
    options: dict[str, Array | list[Array]] = {
        "equal": features(np.zeros(width)),
        "learned": [*map(features, found)],
    }
    ranked = rank_candidates(
        options, lambda k: pilot.run(options[k], landmarks, work), prefer_first=True
    )
    if ranked[0][0] == "equal":
        return None
    factors: Array = np.exp(np.mean(found, axis=0))
    return factors / float(np.sqrt(np.mean(factors**2)))


def _descend(coordinates: Coordinates, pilot: Pilot, train: Array, work: Work) -> Array:
    """Return the factors' logarithms. Optimal ridge weights add nothing to their gradient."""
    width = coordinates.values.shape[1]
    train = train[: max(1000, int(defaults.SCALE_CELLS / (defaults.SCALE_LANDMARKS[1] * width)))]
    count = np.clip(len(train) // 10, *defaults.SCALE_LANDMARKS)
    # A landmark's distance to itself would teach nothing about other samples.
    is_landmark = np.arange(len(train)) % max(4, len(train) // count) == 0
    landmarks, rows = train[is_landmark], train[~is_landmark]
    responses, weights = pilot.responses(rows), pilot.weights(rows)
    start = np.zeros(width)
    decay = _decay(coordinates.distances(rows, landmarks, np.ones(width), work))
    alpha = 0.0

    def objective(logarithms: Array) -> tuple[float, Array]:
        nonlocal alpha
        factors = np.exp(logarithms)
        distances = coordinates.distances(rows, landmarks, factors, work)
        features = decay.apply(Blocks.of(distances), 1.0, work).store(work.quietly())
        centred = pilot.within_queries(features, rows)
        model = Ridge.of(centred, responses, weights, work)
        alpha = alpha or defaults.SCALE_RIDGE * model.variance
        coef = model.coefficients(alpha)
        errors = model.scores(centred, coef) - responses
        loss = weights @ np.square(errors).sum(axis=1) + alpha * np.sum(coef**2) + 1e-300
        features *= (errors * (2 * decay.slope / loss * weights[:, None])) @ coef.T
        gradient = coordinates.gradient(rows, landmarks, factors, distances, features, work)
        # The logarithm of the loss, times half the rows, is a negative log-likelihood.
        deviations, prior = logarithms - logarithms.mean(), 1 / len(rows)
        return np.log(loss) + prior * (deviations @ deviations), gradient + 2 * prior * deviations

    options = {"maxfun": defaults.SCALE_STEPS, "maxiter": defaults.SCALE_STEPS, "ftol": 1e-4}
    bounds = [defaults.SCALE_BOUNDS] * width
    found: Array = minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    return found - float(found.mean())
