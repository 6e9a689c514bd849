"""When another solver takes over from the chosen one: on many features, and on streamed ones."""

import numpy as np

from csim import defaults
from csim.solvers.base import Problems, Solver
from csim.solvers.costs import DOUBLE, SINGLE, Costs
from csim.solvers.lbfgs import LbfgsSolver
from csim.solvers.newton import NewtonSolver
from csim.solvers.objective import Objective
from csim.solvers.targets import TargetKind
from csim.solvers.whitening import Whitening


def is_too_wide(objective: Objective, kind: TargetKind, width: int) -> bool:
    """Whether Newton's method takes over whatever the rows, since it needs the least memory."""
    return _takes_any_penalty(objective, kind) and width > defaults.MOST_COLUMNS_TO_WHITEN


def suits_the_width(problems: Problems) -> bool:
    """Whether the features are so many that Newton's method is to take them unwhitened."""
    source, objective, kind = problems.source, problems.objective, problems.targets.kind
    is_wide = source.n_cols > defaults.MANY_COLUMNS and not source.is_sparse
    if not (is_wide and _takes_any_penalty(objective, kind)):
        return False
    if is_too_wide(objective, kind, source.n_cols):
        return True
    if objective.loss == "squared":
        return _is_cheaper_than_ridge(problems)
    return source.streamed_share > 0


def is_one_logistic(problems: Problems) -> bool:
    """Whether Newton's method is the faster under the kernel penalty, however narrow the features.

    It needs no whitened copy of them, and few passes where the loss's curvature is very uneven.
    """
    objective, is_one = problems.objective, len(problems.alphas) == 1
    is_taken = _takes_any_penalty(objective, problems.targets.kind)
    return is_one and is_taken and objective.loss == "logistic"


def solver_for_streaming(
    chosen: Solver, problems: Problems, whitening: Whitening | None
) -> Solver | None:
    """Return one that needs few passes and whitens no features, if those are made anew in each.

    The squared loss needs none: its normal equations take one pass.
    """
    source, objective = problems.source, problems.objective
    is_taken = _takes(objective, problems.targets.kind) and objective.loss != "squared"
    if not is_taken or source.streamed_share == 0:
        return None
    # Whitening may leave so few columns that they fit.
    if whitening is not None and source.then(whitening.apply).fits:
        return None
    # A triangular factor takes half a square one's products.
    rows, quiet = source.local_rows, source.work.quietly()
    added = 0 if whitening is None else (whitening.apply(rows, quiet).row_cost - rows.row_cost) / 2
    if chosen.is_stochastic and added < defaults.COSTLY_WHITENING * rows.row_cost:
        return None
    # Newton's method saves passes, but factors a matrix for each problem every few of them.
    costs, count = Costs.of(source, objective), len(problems.alphas)
    each = costs.of_products(defaults.SKETCH_ROWS_PER_COLUMN * costs.n_cols, DOUBLE)
    each += costs.of_factoring(DOUBLE) + costs.of_whitening_products() * (whitening is not None)
    pays = not objective.has_corners and count * each < costs.of_pass(count)
    return NewtonSolver() if pays else LbfgsSolver()


def _takes(objective: Objective, kind: TargetKind) -> bool:
    return kind.is_separable and objective.penalty == "l2" and objective.loss != "perceptron"


def _takes_any_penalty(objective: Objective, kind: TargetKind) -> bool:
    return _takes(objective, kind) and not objective.has_corners and objective.radius == np.inf


def _is_cheaper_than_ridge(problems: Problems) -> bool:
    costs, n_alphas = Costs.of(problems.source, problems.objective), len(np.unique(problems.alphas))
    each = -(-len(problems.alphas) // n_alphas)
    direct = costs.of_products(costs.n_rows, DOUBLE) + n_alphas * costs.of_factoring(DOUBLE)
    passes = defaults.USUAL_PASSES * costs.of_pass(each) + costs.of_factoring(SINGLE)
    return costs.of_preconditioner(each, SINGLE) + n_alphas * passes < direct
