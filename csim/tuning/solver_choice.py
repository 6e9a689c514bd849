"""Checks the parameters of a linear model, and decides how it is trained."""

from typing import Any

import numpy as np

from csim.features.placement import Placement
from csim.features.transfer import FOR_SINGLES
from csim.linear.objective import Objective
from csim.linear.problem import Targets
from csim.linear.stopping import Stopping
from csim.linear.trainer import Trainer
from csim.parameters import check_choice, check_count, check_flag, is_word
from csim.tuning.search import Search
from csim.tuning.task import Task

_TOLERANCES = {"pegasos": 0.03, "exact": 1e-6}
# An alpha that was picked from a coarse grid deserves no finer optimum.
_SEARCHED_TOLERANCE = 1e-4


def make_trainer(model: Any, task: Task, search: Search, placement: Placement) -> Trainer:
    losses = ("auto", *model._losses)
    objective = Objective.checked(
        model._loss, losses, task.epsilon, model.radius, model.fit_intercept, model.penalty
    )
    whiten = None if is_word(model.whiten, "auto") else check_flag("whiten", model.whiten, "'auto'")
    solver = _choose_solver(model.solver, objective, task.targets, whiten)
    solver = solver if model._elsewhere is None else "exact"
    if objective.penalty == "l1" and whiten:
        raise ValueError("penalty='l1' picks landmarks, which whiten=True would mix.")
    if whiten is None:
        whiten = objective.penalty == "l2" and (solver == "pegasos" or task.targets.classes)
        # Whitening would fill in a sparse matrix.
        whiten &= not (placement.is_sparse and model._family is FOR_SINGLES)
    tol = _TOLERANCES[solver] if is_word(model.tol, "auto") else model.tol
    if is_word(model.tol, "auto") and search.alphas is None:
        tol = max(_TOLERANCES[solver], _SEARCHED_TOLERANCE)
    budget = getattr(model, "n_nonzero", None)
    ridge = None
    if search.alphas is not None and len(search.alphas) == 1 and objective.penalty == "l2":
        ridge = None if whiten else float(search.alphas[0])
    return Trainer(
        objective,
        Stopping.checked(model.max_iter, tol),
        solver,
        whiten,
        budget=None if budget is None else check_count("n_nonzero", budget, "None"),
        selection_ridge=ridge,
        seed=int(placement.random.integers(2**63)),
    )


def _choose_solver(asked: Any, objective: Objective, targets: Targets, whiten: bool | None) -> str:
    solver = check_choice("solver", asked, ("auto", "pegasos", "exact"))
    is_l1, is_perceptron = objective.penalty == "l1", objective.loss == "perceptron"
    if is_perceptron and (is_l1 or solver == "exact"):
        raise ValueError(
            "The perceptron has no optimum, so it takes no L1 penalty or exact solver."
        )
    if is_l1 and (solver == "pegasos" or np.isfinite(objective.radius)):
        raise ValueError("penalty='l1' needs the exact solver, and no radius.")
    if solver != "auto":
        return solver
    # Whitened classes are the one case where a few stochastic epochs are already good enough.
    stochastic = (
        targets.classes and whiten is not False and not is_l1 and objective.loss != "squared"
    )
    return "pegasos" if is_perceptron or stochastic else "exact"
