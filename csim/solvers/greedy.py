"""Fully corrective greedy selection of columns (Shalev-Shwartz, Srebro & Zhang, 2010).

Each step adds the column whose gradient is largest beside the part of it that the chosen ones don't
explain, and then refits all of them. A ridge keeps nearly dependent columns from looking new.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from csim.blocks import Array, Work
from csim.solvers import lbfgs
from csim.solvers.base import Stopping
from csim.solvers.risk import Risk, sum_rows
from csim.solvers.source import take_columns
from csim.solvers.targets import Targets
from csim.solvers.whitening import Spectrum

_REFIT = Stopping(max_iter=30, tol=1e-4)
_CACHED_VALUES = 4_000_000
# A column whose covariances are known is taken if it gains this share of what the best would.
_GOOD_ENOUGH = 0.5
_SKETCH_ROWS = 256
_SHORTLIST = 500
_PICKS_PER_PASS = 8


@dataclass
class _Selection:
    chosen: list[int]
    gradient: Array
    # The chosen columns' rows in the Cholesky factor of covariance + ridge, and what they leave.
    factor: Array
    unexplained: Array
    ridge: float

    def gains(self) -> Array:
        gains: Array = (self.gradient**2).sum(axis=0) / np.maximum(self.unexplained, self.ridge)
        gains[self.chosen] = -1
        return gains

    def add(self, column: int, covariances: Array) -> None:
        """Choose a column. Under the squared loss, the gradient becomes that after a refit."""
        step = len(self.chosen)
        pivot = np.sqrt(max(self.unexplained[column], self.ridge))
        row = (covariances - self.factor[:step, column] @ self.factor[:step]) / pivot
        row[column] = pivot
        self.factor[step] = row
        self.unexplained -= row**2
        self.gradient -= np.outer(self.gradient[:, column] / pivot, row)
        self.chosen.append(column)


def select_columns(risk: Risk, variances: Array, budget: int, ridge: float) -> Array:
    """Return the chosen columns, ascending. They serve all of the risk's problems together."""
    every = np.arange(len(risk.targets.outputs))
    risk.smoothing = 0.3 * risk.targets.spread()
    points = risk.start()
    gradient = risk.evaluate(points, every).gradient[:, : risk.n_cols]
    selection = _Selection([], gradient, np.zeros((budget, risk.n_cols)), variances + ridge, ridge)
    is_large = risk.source.n_rows * risk.n_cols > _CACHED_VALUES
    known: dict[int, Array] = {}
    with risk.source.work.progress("selecting", budget, " landmarks") as report:
        for step in range(budget):
            gains = selection.gains()
            best = max(known, key=gains.__getitem__, default=None)
            if best is None or gains[best] < _GOOD_ENOUGH * gains.max():
                best = int(gains.argmax())
                looks_ahead = is_large and risk.objective.loss == "squared"
                columns = _likely_picks(risk, selection, best) if looks_ahead else [best]
                known.update(zip(columns, _covariances(risk, columns), strict=True))
            selection.add(best, known.pop(best))
            if risk.objective.loss != "squared" and step + 1 < budget:
                chosen = selection.chosen
                points = _refit(risk, chosen, selection.factor[: step + 1, chosen], points, ridge)
                selection.gradient = risk.evaluate(points, every).gradient[:, : risk.n_cols]
            report(step + 1)
    return np.sort(selection.chosen)


def _likely_picks(risk: Risk, selection: _Selection, best: int) -> list[int]:
    """Return the best column and those that may follow it, judging their overlaps by a few rows.

    A pass over many rows waits on memory, so it can bring all their covariances for the price of
    one or two.
    """
    rows = risk.source.some_rows(_SKETCH_ROWS)
    gains = selection.gains()
    others = np.argsort(-gains)[: min(_SHORTLIST, len(gains) - len(selection.chosen))]
    shortlist = np.r_[best, others[others != best]]
    explained = np.c_[np.ones(len(rows)), rows[:, selection.chosen]]
    basis = np.linalg.qr(explained)[0]
    rest = rows.take(shortlist, axis=1).astype(np.float64, copy=False)
    rest -= basis @ (basis.T @ rest)
    rest *= np.sqrt(np.maximum(selection.unexplained[shortlist], 0)) / np.maximum(
        np.linalg.norm(rest, axis=0), 1e-300
    )
    count = min(_PICKS_PER_PASS, len(selection.factor) - len(selection.chosen), len(shortlist))
    gradient, unexplained = selection.gradient[:, shortlist], selection.unexplained[shortlist]
    trial = _Selection(
        [], gradient, np.zeros((count, len(shortlist))), unexplained, selection.ridge
    )
    for step in range(count):
        pick = int(trial.gains().argmax()) if step else 0
        trial.add(pick, rest[:, pick] @ rest)
    return [int(shortlist[pick]) for pick in trial.chosen]


def _covariances(risk: Risk, columns: list[int]) -> Array:
    term = partial(_sum_covariances, columns, risk.centre, risk.targets.total_weight)
    return risk.source.sum_blocks(term, risk.targets)


def _sum_covariances(
    columns: list[int], centre: Array, total: float, features: Array, targets: Targets, work: Work
) -> Array:
    shares = (1 if targets.weights is None else targets.weights[:, None]) / total
    factors = (take_columns(features, columns) - centre[columns]) * shares
    return sum_rows(features, centre, np.ascontiguousarray(factors, features.dtype), work)


def _refit(risk: Risk, chosen: list[int], factor: Array, points: Array, ridge: float) -> Array:
    source = risk.source.take_cols(np.array(chosen, np.int64)).cached()
    narrow = replace(risk, source=source, centre=risk.centre[chosen])
    places = np.r_[chosen, np.arange(risk.n_cols, points.shape[1])].astype(np.int64)
    variances, axes = np.linalg.eigh(np.triu(factor).T @ np.triu(factor))
    spectrum = Spectrum(np.maximum(variances, ridge), axes)
    alphas = np.full(len(points), ridge)
    points[:, places] = lbfgs.minimize(narrow, spectrum, _REFIT, alphas, points[:, places]).points
    return points
