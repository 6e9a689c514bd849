"""Fully corrective greedy selection of columns (Shalev-Shwartz, Srebro & Zhang, 2010).

Each step adds the column whose gradient is largest beside the part of it that the chosen ones don't
explain, and then refits all of them. A ridge keeps nearly dependent columns from looking new.
"""

from dataclasses import replace

import numpy as np

from csim.blocks import Array
from csim.linear import lbfgs
from csim.linear.risk import Risk, sum_rows
from csim.linear.source import MemorySource
from csim.linear.whitening import Spectrum

_REFIT_STEPS = 30
_REFIT_TOLERANCE = 1e-4


def select_columns(risk: Risk, variances: Array, budget: int, ridge: float) -> Array:
    """Ascending. They serve all of the risk's problems together."""
    every = np.arange(len(risk.targets.outputs))
    risk.smoothing = 0.3 * risk.targets.spread()
    is_squared = risk.objective.loss == "squared"
    points = risk.start()
    gradient = risk.evaluate(points, every).gradient[:, : risk.n_cols]
    # The chosen columns' rows in the Cholesky factor of covariance + ridge, and what they leave.
    factor = np.zeros((budget, risk.n_cols))
    unexplained = variances + ridge
    chosen: list[int] = []
    with risk.work.progress("selecting", budget, " landmarks") as report:
        for step in range(budget):
            gains = np.square(gradient).sum(axis=0) / np.maximum(unexplained, ridge)
            gains[chosen] = -1
            best = int(gains.argmax())
            chosen.append(best)
            report(step + 1)
            if step + 1 == budget:
                break
            pivot = np.sqrt(max(unexplained[best], ridge))
            factor[step] = (_covariances(risk, best) - factor[:step, best] @ factor[:step]) / pivot
            factor[step, best] = pivot
            unexplained -= factor[step] ** 2
            if is_squared:
                gradient -= np.outer(gradient[:, best] / pivot, factor[step])
            else:
                points = _refit(risk, chosen, factor[: step + 1, chosen], points, ridge)
                gradient = risk.evaluate(points, every).gradient[:, : risk.n_cols]
    return np.sort(chosen)


def _covariances(risk: Risk, column: int) -> Array:
    sums = np.zeros(risk.n_cols)
    for rows, features in risk.source.walk():
        weights = risk.targets.take_rows(rows).weights
        shares = 1 / risk.targets.total_weight * (1 if weights is None else weights)
        factors = ((features[:, column] - risk.centre[column]) * shares).astype(features.dtype)
        sums += sum_rows(features, risk.centre, factors[:, None], risk.work)[0]
    return sums


def _refit(risk: Risk, chosen: list[int], factor: Array, points: Array, ridge: float) -> Array:
    features = np.vstack([block.take(chosen, axis=1) for _rows, block in risk.source.walk()])
    narrow = replace(risk, source=MemorySource(features), centre=risk.centre[chosen])
    places = np.r_[chosen, np.arange(risk.n_cols, points.shape[1])].astype(np.int64)
    variances, axes = np.linalg.eigh(np.triu(factor).T @ np.triu(factor))
    spectrum = Spectrum(np.maximum(variances, ridge), axes)
    alphas = np.full(len(points), ridge)
    points[:, places] = lbfgs.minimize(
        narrow, spectrum, alphas, points[:, places], _REFIT_STEPS, _REFIT_TOLERANCE
    ).points
    return points
