"""When a solver gives up."""

import warnings
from dataclasses import dataclass
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from csim.parameters import check_count, check_not_negative


@dataclass(frozen=True)
class Stopping:
    max_iter: int
    tol: float | None

    @staticmethod
    def checked(max_iter: Any, tol: Any) -> "Stopping":
        tolerance = None if tol is None else check_not_negative("tol", tol, "None")
        return Stopping(check_count("max_iter", max_iter), tolerance)

    def warn(self, depth: int) -> None:
        """`depth` counts the calls from `fit` down to this one."""
        warnings.warn(
            f"The solver had not reached tol={self.tol} after max_iter={self.max_iter} passes. "
            "Raise max_iter, tol or alpha, or whiten the features.",
            ConvergenceWarning,
            stacklevel=depth + 2,
        )
