"""Which problems share a preconditioner."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.solvers.fused import PenalisedRisk
from csim.solvers.preconditioner import Preconditioner
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Risk


class Preconditioners:
    """Each output has its own, unless their Hessians are equal or there is no room for so many."""

    def __init__(
        self, risk: Risk, penalty: Quadratic, variances: Array, random: np.random.Generator
    ) -> None:
        self.variance, outputs = float(variances.mean()), risk.targets.outputs
        cells = len(np.unique(outputs)) * risk.n_cols**2
        # A penalty by the covariance would take each one's sketch over all the rows.
        has_own = risk.objective.loss != "squared" and not penalty.has_covariance
        self.is_shared = not has_own or cells > defaults.PRECONDITIONER_CELLS
        self._owners = np.zeros_like(outputs) if self.is_shared else outputs
        self._each = defaultdict[int, Preconditioner](
            partial(Preconditioner, risk, variances, random)
        )

    def guess(self, goal: PenalisedRisk, points: Array, problems: Array) -> Array:
        return self._each[0].guess(goal, points, problems) if goal.is_quadratic else points

    def update(
        self,
        goal: PenalisedRisk,
        points: Array,
        problems: Array,
        curved: Array | None,
        alphas: Array,
    ) -> None:
        """`curved` has a mask of the rows that matter to each problem, if that is not all."""
        for each, own in self._split(problems):
            narrow = goal if curved is None else goal.on_rows(curved[own])
            each.update(replace(narrow, alpha=alphas[own][0]), points[own], problems[own])

    def patience(self, goal: PenalisedRisk, problems: Array) -> float:
        """Return the passes after which a step is to end, for the sake of a better factor."""
        return self._each[0].patience(goal, len(problems)) + 1 if goal.is_quadratic else np.inf

    def sharpen(self, problems: Array) -> Array:
        """Return a mask of the problems whose factor was too coarse, and is to be replaced."""
        mask = np.zeros(len(problems), bool)
        for each, own in self._split(problems):
            mask[own] = each.sharpen()
        return mask

    def count_pass(self, goal: PenalisedRisk, problems: Array) -> None:
        cost = goal.costs.of_pass(len(problems))
        for each, own in self._split(problems):
            each.charge(cost * own.mean())

    def solve(self, residuals: Array, problems: Array) -> Array:
        solved = np.empty_like(residuals)
        for each, own in self._split(problems):
            solved[own] = each.solve(residuals[own])
        return solved

    def _split(self, problems: Array) -> list[tuple[Preconditioner, Array]]:
        owners = self._owners[problems]
        return [(self._each[int(owner)], owners == owner) for owner in np.unique(owners)]
