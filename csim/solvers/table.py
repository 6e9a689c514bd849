"""Which solver takes which loss and penalty."""

from typing import NamedTuple

from csim.solvers.base import Solver
from csim.solvers.batches import MiniBatchSolver
from csim.solvers.lasso import LassoSolver
from csim.solvers.lbfgs import LbfgsSolver
from csim.solvers.objective import Objective
from csim.solvers.pegasos import PegasosSolver
from csim.solvers.ridge import RidgeSolver
from csim.solvers.targets import TargetKind


class Entry(NamedTuple):
    # What users pass as `solver`.
    name: str
    solver: Solver
    penalty: str
    # None is any loss.
    loss: str | None = None
    needs_separable: bool = False


# The first entry that fits is taken.
SOLVERS = (
    Entry("pegasos", PegasosSolver(), "l2", needs_separable=True),
    Entry("pegasos", MiniBatchSolver(), "l2"),
    Entry("exact", RidgeSolver(), "l2", loss="squared"),
    Entry("exact", LbfgsSolver(), "l2"),
    Entry("exact", LassoSolver(), "l1"),
)
SOLVER_NAMES = tuple(dict.fromkeys(entry.name for entry in SOLVERS))


def find_solver(name: str, objective: Objective, kind: TargetKind) -> Solver:
    return next(
        entry.solver
        for entry in SOLVERS
        if (entry.name, entry.penalty) == (name, objective.penalty)
        and entry.loss in (None, objective.loss)
        and (kind.is_separable or not entry.needs_separable)
    )
