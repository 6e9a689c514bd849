"""Decides how a linear model is trained: its objective, solver, whitening and tolerance."""

from dataclasses import replace

import numpy as np

from csim import defaults
from csim.fitting.dataset import Dataset
from csim.fitting.folds import minority_of
from csim.fitting.placement import has_sparse_values
from csim.fitting.settings import LinearSettings
from csim.solvers.base import Stopping
from csim.solvers.objective import Objective
from csim.solvers.table import SOLVER_NAMES, find_solver
from csim.solvers.targets import TargetKind, Targets
from csim.solvers.trainer import Trainer
from csim.support.parameters import check_choice, is_word
from csim.tasks.classes import has_rare_class


def make_trainer(data: Dataset, settings: LinearSettings, seed: int) -> Trainer:
    loss, kind, whiten = data.supervision[0].loss, data.targets.kind, settings.whiten
    if whiten == "kernel" and not data.samples.can_be_landmarks:
        raise ValueError(
            "whiten='kernel' needs the landmarks' values against each other, which "
            "Precomputed(square=False) doesn't hold."
        )
    epsilon = _automatic_epsilon(data, loss) if settings.epsilon is None else settings.epsilon
    objective = Objective.checked(
        loss, epsilon, settings.radius, settings.fit_intercept, settings.penalty
    )
    solver = find_solver(_solver_name(data, settings, objective), objective, kind)
    if whiten is None:
        # Whitening would fill in a sparse matrix.
        is_sparse = has_sparse_values(data.samples) and settings.n_pairs is None
        gains = solver.is_stochastic or kind.has_classes
        whiten = objective.penalty == "l2" and gains and not is_sparse
    tol = settings.tol
    if is_word(tol, "auto"):
        exact = (
            defaults.SEARCHED_TOLERANCE if settings.is_alpha_automatic else defaults.EXACT_TOLERANCE
        )
        tol = defaults.STOCHASTIC_TOLERANCE if solver.is_stochastic else exact
    # One given alpha is a ridge on the same weights, unless they are whitened.
    alphas = () if settings.is_alpha_automatic else settings.alphas or ()
    ridge = alphas[0] if len(alphas) == 1 and objective.penalty == "l2" and not whiten else None
    stopping = Stopping.checked(settings.max_iter, tol)
    share = 1.0 if alphas else min(1, defaults.ROWS_PER_MINORITY_ROW * minority_of(data).mean())
    trainer = Trainer(objective, stopping, solver, whiten, settings.n_nonzero, ridge, seed, share)
    return replace(trainer, takeover=_takeover(settings, stopping, kind))


def for_validation(trainer: Trainer, targets: Targets, n_cols: int) -> Trainer:
    """Return the trainer with the shorter training that a candidate gets."""
    if trainer.takeover is not None:
        trainer = replace(trainer, takeover=_loosened(trainer.takeover))
    if not trainer.solver.is_stochastic:
        return replace(trainer, stopping=_loosened(trainer.stopping))
    epoch_work = len(targets.values) * len(targets.outputs) * (n_cols + 100)
    if not targets.kind.is_separable:  # Mini-batches pass through Python.
        epoch_work = 10 * epoch_work + 10**7
    most = max(defaults.VALIDATION_FEWEST_EPOCHS, defaults.VALIDATION_WORK // epoch_work)
    stopping = trainer.stopping
    return replace(trainer, stopping=Stopping(min(stopping.max_iter, most), stopping.tol))


def _loosened(stopping: Stopping) -> Stopping:
    most = min(stopping.max_iter, defaults.VALIDATION_ITERATIONS)
    return Stopping(most, max(stopping.tol or 0, defaults.VALIDATION_TOLERANCE))


def _takeover(settings: LinearSettings, stopping: Stopping, kind: TargetKind) -> Stopping | None:
    """Return the rule for a solver that takes over, or None if none may."""
    if settings.solver == "pegasos":
        return None
    if not is_word(settings.tol, "auto"):
        return stopping
    least = defaults.WIDE_CLASSES_TOLERANCE if kind.has_classes else defaults.WIDE_TOLERANCE
    return replace(stopping, tol=max(stopping.tol or 0, least))


def _solver_name(data: Dataset, settings: LinearSettings, objective: Objective) -> str:
    name = check_choice("solver", settings.solver, ("auto", *SOLVER_NAMES))
    is_l1, is_perceptron = objective.penalty == "l1", objective.loss == "perceptron"
    if is_perceptron and (is_l1 or name == "exact"):
        raise ValueError(
            "The perceptron has no optimum, so it takes no L1 penalty or exact solver."
        )
    if is_l1 and (name == "pegasos" or np.isfinite(objective.radius)):
        raise ValueError("penalty='l1' needs the exact solver, and no radius.")
    if is_l1 and settings.whiten:
        raise ValueError("penalty='l1' picks landmarks, which whiten=True would mix.")
    if name != "auto":
        return name
    # Whitened classes are the one case where a few stochastic epochs are already good enough.
    suits = data.targets.kind.has_classes and settings.whiten is not False and data.is_local
    suits = suits and not has_rare_class(data.supervision[1])
    # "auto" takes the kernel penalty for a table's probabilities, which need the optimum.
    suits = suits and not (settings.whiten == "kernel" and settings.is_whiten_automatic)
    is_stochastic = is_perceptron or (suits and not is_l1 and objective.loss != "squared")
    return "pegasos" if is_stochastic else "exact"


def _automatic_epsilon(data: Dataset, loss: str) -> float:
    if loss not in defaults.EPSILONS:
        return 0.0
    values = data.targets.values
    deviation = 1.4826 * float(np.median(np.abs(values - np.median(values, axis=0))))
    return defaults.EPSILONS[loss] * (deviation or data.targets.spread())
