"""When Newton's method with conjugate gradients takes over from the solver that was chosen."""

import numpy as np

from csim import defaults
from csim.solvers.base import Problems, Solver
from csim.solvers.costs import DOUBLE, SINGLE, Costs
from csim.solvers.objective import Objective
from csim.solvers.targets import TargetKind
from csim.solvers.whitening import Whitening


def is_too_wide(objective: Objective, kind: TargetKind, width: int) -> bool:
    """Whether it takes over whatever the rows, since the others' matrices would be too large."""
    return _takes_any_penalty(objective, kind) and width > defaults.MOST_COLUMNS_TO_WHITEN


def suits_the_width(problems: Problems) -> bool:
    """Whether there are so many features that neither they nor the weights are to be whitened."""
    source, objective, kind = problems.source, problems.objective, problems.targets.kind
    is_wide = source.n_cols > defaults.MANY_COLUMNS and not source.is_sparse
    if not (is_wide and _takes_any_penalty(objective, kind)):
        return False
    if is_too_wide(objective, kind, source.n_cols):
        return True
    if objective.loss == "squared":
        return _is_cheaper_than_ridge(problems)
    return source.streamed_share > 0


def suits_streaming(solver: Solver, problems: Problems, whitening: Whitening | None) -> bool:
    """Whether the solver would make the features anew in many passes, where it needs few."""
    source, objective = problems.source, problems.objective
    has_one_pass = objective.loss == "squared" and not solver.is_stochastic
    if has_one_pass or not _takes(objective, problems.targets.kind) or source.streamed_share == 0:
        return False
    # Whitening may leave so few columns that they fit.
    return whitening is None or not source.then(whitening.apply).fits


def _takes(objective: Objective, kind: TargetKind) -> bool:
    return kind.is_separable and objective.penalty == "l2" and objective.loss != "perceptron"


def _takes_any_penalty(objective: Objective, kind: TargetKind) -> bool:
    return _takes(objective, kind) and not objective.has_corners and objective.radius == np.inf


def _is_cheaper_than_ridge(problems: Problems) -> bool:
    costs, n_alphas = Costs.of(problems.source), len(np.unique(problems.alphas))
    each = -(-len(problems.alphas) // n_alphas)
    direct = costs.of_products(costs.n_rows, DOUBLE) + n_alphas * costs.of_factoring(DOUBLE)
    passes = defaults.USUAL_PASSES * costs.of_pass(each) + costs.of_factoring(SINGLE)
    return costs.of_preconditioner(each, SINGLE) + n_alphas * passes < direct
