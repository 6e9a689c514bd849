"""The fit of a linear model on plain features, by Pegasos."""

import copy

import numpy as np

from csim.model.linear import PegasosModel
from csim.solvers.base import Problems
from csim.solvers.pegasos import PegasosState, run_pegasos
from csim.solvers.targets import Hyperplanes
from csim.tasks import Task


def fit_pegasos(task: Task, problems: Problems) -> PegasosModel:
    state, converged = run_pegasos(problems)
    if not converged:
        problems.stopping.warn()
    return _model(task, problems, state, problems.targets.with_constant_scores(state.hyperplanes()))


def run_one_epoch(task: Task, problems: Problems, before: PegasosModel | None) -> PegasosModel:
    shape = len(problems.alphas), problems.source.n_cols
    state = copy.deepcopy(before.solver) if before else PegasosState.zeros(*shape)
    state.observe(problems)
    state.train(problems, np.arange(shape[0]), 1)
    return _model(task, problems, state, state.hyperplanes())


def _model(
    task: Task, problems: Problems, state: PegasosState, planes: Hyperplanes
) -> PegasosModel:
    weights = PegasosModel.in_task_shape(task, planes.coef, planes.intercept)
    seed = int(problems.random.integers(2**63))
    return PegasosModel(task, *weights, problems.source.dtype, state, seed)
