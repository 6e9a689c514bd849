"""Classes, numbers and ranks as least squares, under the penalty of `whiten="kernel"`."""

from dataclasses import dataclass, replace

import numpy as np

from csim import defaults
from csim.blocks import Array, DType, Work
from csim.fitting.dataset import Dataset
from csim.fitting.settings import LinearSettings
from csim.fitting.transfers import TransferOption, Transfers
from csim.measures.base import Measure
from csim.measures.ngrams import NGrams
from csim.model.linear import Weights
from csim.model.transfer import Exponential, Transfer
from csim.solvers.base import Stopping
from csim.solvers.lbfgs import LbfgsSolver
from csim.solvers.objective import Objective
from csim.solvers.source import LocalSource
from csim.solvers.targets import Hyperplanes, Targets
from csim.solvers.trainer import Trainer
from csim.tasks import Classes, Labels, LabelSets, Numbers, Queries, Ranks, Task
from csim.tasks.calibration import calibrate_each
from csim.tasks.classes import has_rare_class

# A weak prior on the slope of a score in ranks, which is usually between 1 and 5.
_SLOPE_VARIANCE = 100
_THRESHOLD_STOPPING = Stopping(1000, 1e-7)


def allows_least_squares(data: Dataset, settings: LinearSettings) -> bool:
    """Whether the settings ask for the squared loss and the kernel penalty, or leave them open."""
    task = data.supervision[0]
    is_penalty_open = settings.whiten is None and settings.alphas is None
    return (
        (task.loss == "squared" or settings.is_loss_automatic)
        and (settings.whiten == "kernel" or is_penalty_open)
        and (settings.penalty, settings.radius, settings.n_nonzero) == ("l2", None, None)
        and settings.solver != "pegasos"
        and settings.n_pairs is None
        and isinstance(settings.landmarks, str)
        and data.samples.can_be_landmarks
        and not isinstance(task, Queries)
    )


def needs_logistic_loss(data: Dataset, settings: LinearSettings) -> bool:
    """Whether "auto" has taken that loss for a rare class, which least squares ranks poorly."""
    task, labels = data.supervision
    is_logistic = settings.is_loss_automatic and task.has_classes and task.loss == "logistic"
    return is_logistic and has_rare_class(labels)


def suits_logistic_loss(data: Dataset, settings: LinearSettings, measure: Measure) -> bool:
    """Whether "auto" is to try it. A table's classes overlap, and so its probabilities matter."""
    task = data.supervision[0]
    is_open = settings.is_loss_automatic and settings.whiten is None
    return is_open and measure.is_encoded and task.has_classes and task.n_problems == 1


def training_dtype(data: Dataset, settings: LinearSettings) -> DType:
    """Return the precision of the values that a model under the kernel penalty is trained on."""
    # Encoded columns and n-grams' cosines vary by about 1, and classes need few digits of a score.
    is_rough = (
        settings.is_alpha_automatic
        and (settings.measure.is_encoded or isinstance(settings.measure, NGrams))
        and data.targets.kind.has_classes
        and allows_least_squares(data, settings)
    )
    return np.dtype(np.float32) if is_rough else data.dtype


def as_least_squares(task: Task) -> Task:
    """Return the task that reads the scores of least squares."""
    return replace(task, loss="squared") if isinstance(task, Classes) else task.for_least_squares()


def responses(data: Dataset) -> Array:
    targets = data.targets
    return targets.kind.columns(targets.values, targets.outputs)


def as_numbers(data: Dataset, baseline: Array) -> Dataset:
    """Return the regression of what the responses have beyond a baseline."""
    task = Numbers(offset=baseline, output_shape=baseline.shape)
    return replace(data, task=task, labels=Labels(responses(data), data.targets.weights))


def kernel_transfers(transfers: Transfers, measure: Measure) -> Transfers:
    """Return the transfers to try when the landmarks are as many as the samples."""
    if not transfers.is_automatic:
        return transfers
    exponentials = tuple(map(Exponential, defaults.KERNEL_EXPONENTIAL_RATES))
    # Minus a distance is never definite, and a mild exponential is as straight.
    plain: tuple[Transfer, ...] = ("identity",) if measure.sign > 0 else ()
    # A true kernel's diagonal acts as a ridge, and needs no cap.
    may_cap = not measure.suits_least_squares
    return Transfers(plain + exponentials, len(plain) + 1, True, may_cap=may_cap)


def keeps_definite(measure: Measure, transfer: Transfer) -> bool:
    return isinstance(transfer, Exponential) or (transfer == "identity" and measure.sign > 0)


def is_kernel(measure: Measure, option: TransferOption) -> bool:
    """Whether the transferred values are known to be positive semidefinite."""
    is_unclipped = bool(np.isinf(option.fitted.bound))
    return measure.is_definite and keeps_definite(measure, option.transfer) and is_unclipped


def prefers_least_squares(settings: LinearSettings, measure: Measure) -> bool:
    """Whether the kernel penalty is asked for, or the transfers leave it a kernel to work on."""
    options = kernel_transfers(settings.transfers, measure).options
    return settings.whiten == "kernel" or all(keeps_definite(measure, each) for each in options)


def kernel_variance(values: Array) -> float:
    """Return the unit of automatic ridges, given samples' transferred values against themselves."""
    step = -(-len(values) // defaults.KERNEL_VARIANCE_ROWS)
    some = values[::step, ::step].astype(np.float64)
    # For a kernel that is the variance of its features. Other diagonals may say nothing.
    with np.errstate(over="ignore"):
        spread = float(np.abs(some - some.mean()).mean())
    return max(float(some.diagonal().mean() - some.mean()), spread) or 1.0


@dataclass(frozen=True)
class Calibration:
    """A task that has learned from held-out scores, and the line that those are to pass through."""

    task: Task
    # Numbers, or one for each problem.
    slope: Array | float = 1.0
    shift: Array | float = 0.0

    @staticmethod
    def of(task: Task, scores: Array, labels: Labels, fit_intercept: bool) -> "Calibration":
        """For ranks, the task's own loss sets the line and the thresholds."""
        if isinstance(task, LabelSets) and task.needs_calibration:
            return Calibration(task, *calibrate_each(scores, labels, fit_intercept)[:2])
        if not isinstance(task, Ranks):
            return Calibration(task.calibrated(scores, labels))
        objective = Objective(task.loss, 0, np.inf, fit_intercept)
        trainer = Trainer(objective, _THRESHOLD_STOPPING, LbfgsSolver(), False, None, None, 0)
        alphas, targets = np.array([1 / (_SLOPE_VARIANCE * len(scores))]), task.targets(labels)
        # A score that runs against the ranks is noise.
        for column in (scores.astype(np.float64), np.zeros(scores.shape)):
            planes = trainer.train(LocalSource.of(column, Work(1)), targets, alphas).planes
            if planes.coef[0, 0] >= 0:
                break
        assert planes.thresholds is not None
        line = float(planes.coef[0, 0]), float(planes.intercept[0])
        return Calibration(task.with_thresholds(planes.thresholds[0]), *line)

    def scores(self, outputs: Array) -> Array:
        return self.slope * outputs + self.shift

    def weights(
        self, coef: Array, intercept: Array, targets: Targets
    ) -> tuple[Array, Array | float]:
        """Return `coef_` and `intercept_`."""
        scaled = np.reshape(self.slope, (-1, 1)) * coef
        planes = Hyperplanes(scaled, self.scores(intercept), np.empty(0))
        planes = targets.with_constant_scores(planes)
        return Weights.in_task_shape(self.task, np.ascontiguousarray(planes.coef), planes.intercept)

    def losses(self, scores: Array, labels: Labels) -> Array:
        """Return terms that sum to the mean log loss, or for numbers to the mean squared error."""
        task, scores = self.task, self.scores(scores)
        if isinstance(task, Classes | Ranks):
            each = task.log_losses(scores, labels)
        else:
            each = np.square(scores - task.targets(labels).values).mean(axis=1)
        weights = np.ones(len(each)) if labels.weights is None else labels.weights
        losses: Array = each * weights / weights.sum()
        return losses
