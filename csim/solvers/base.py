"""What a solver takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from csim.blocks import Array
from csim.solvers.objective import Objective
from csim.solvers.source import BlockSource
from csim.solvers.targets import Hyperplanes, Targets
from csim.solvers.whitening import Whitening
from csim.support.parameters import check_count, check_not_negative
from csim.support.warn import warn


@dataclass(frozen=True)
class Stopping:
    max_iter: int
    tol: float | None

    @staticmethod
    def checked(max_iter: object, tol: object) -> "Stopping":
        tolerance = None if tol is None else check_not_negative("tol", tol, "None")
        return Stopping(check_count("max_iter", max_iter), tolerance)

    def warn(self) -> None:
        warn(
            f"The solver had not reached tol={self.tol} after max_iter={self.max_iter} passes. "
            "Raise max_iter, tol or alpha, or whiten the features.",
            ConvergenceWarning,
        )


@dataclass(frozen=True)
class Problems:
    """Linear problems on the same features, which share the passes over them."""

    source: BlockSource
    targets: Targets
    objective: Objective
    # One for each problem.
    alphas: Array
    stopping: Stopping
    random: np.random.Generator
    is_whitened: bool = False


class Training(NamedTuple):
    planes: Hyperplanes
    iterations: int
    converged: bool


class Solver(ABC):
    # Whether it steps through shuffled rows, which must then be in this process.
    is_stochastic = False

    @abstractmethod
    def solve(self, problems: Problems) -> Training: ...

    def solve_whitened(self, problems: Problems, whitening: Whitening) -> Training:
        """Solve on whitened features, and return hyperplanes on the original ones."""
        whitened = problems.source.then(whitening.apply).cached()
        done = self.solve(replace(problems, source=whitened))
        return done._replace(planes=whitening.fold_into(done.planes))
