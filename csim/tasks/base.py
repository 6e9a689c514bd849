"""The interface of a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from csim.blocks import Array, Selection
from csim.solvers.objective import loss_name
from csim.solvers.targets import TargetKind, Targets
from csim.support.parameters import check_choice
from csim.tasks.labels import read_sample_weight, require_two_classes, weigh_classes

# scikit-learn's: scorer(estimator, X, y, sample_weight=...).
Scorer: TypeAlias = Callable[..., float]


@dataclass(frozen=True)
class Labels:
    """What is known about each training sample."""

    # Class numbers, ranks, grades, or the values of one or several outputs.
    y: Array
    # What the fit goes by, with the classes' weights in them. None when all are 1.
    weights: Array | None = None
    queries: Array | None = None
    # The classes' factor in each of those weights. A scorer gets them without it.
    class_factors: Array | None = None

    def take(self, rows: Selection) -> "Labels":
        others = (None if each is None else each[rows] for each in list(vars(self).values())[1:])
        return Labels(self.y[rows], *others)

    def simplified(self) -> "Labels":
        """Return the same labels, with no weights if all are 1, and no gaps among the queries."""
        queries = None if self.queries is None else np.unique(self.queries, return_inverse=True)[1]
        is_uniform = self.weights is not None and (self.weights == 1).all()
        return replace(self, weights=None if is_uniform else self.weights, queries=queries)

    @property
    def sample_weights(self) -> Array | None:
        if self.class_factors is None:
            return self.weights
        weights: Array = (1 if self.weights is None else self.weights) / self.class_factors
        return None if (weights == 1).all() else weights

    @staticmethod
    def of_classes(
        classes: Array, numbers: Array, sample_weight: Any, class_weight: Any
    ) -> "Labels":
        given = read_sample_weight(sample_weight, len(numbers))
        weights = weigh_classes(class_weight, classes, numbers, given)
        require_two_classes(classes, numbers, weights)
        if class_weight is None or weights is None:
            return Labels(numbers, weights)
        return Labels(
            numbers, weights, None, weights / (1 if given is None else given + (given == 0))
        )


@dataclass(frozen=True, kw_only=True)
class Task(TargetKind, ABC):
    """The way from y to a solver's targets, and from scores back to an answer. It holds no rows.

    Scores have a column for each linear problem.
    """

    # The losses that it takes. The first is what "auto" means.
    losses: ClassVar[tuple[str, ...]]
    # Whether it has intervals or sets.
    has_coverage: ClassVar[bool] = True
    loss: str

    @classmethod
    def check_loss(cls, loss: object) -> str:
        name = check_choice("loss", loss_name(loss), ("auto", *cls.losses))
        return cls.losses[0] if name == "auto" else name

    @abstractmethod
    def targets(self, labels: Labels) -> Targets: ...

    @abstractmethod
    def predict(self, scores: Array) -> Array: ...

    @abstractmethod
    def score(self, scores: Array, labels: Labels, scorer: Scorer | None) -> float:
        """Rate held-out scores by the scorer, or by the task's own metric. Higher is better."""

    def score_problems(self, scores: Array, labels: Labels, scorer: Scorer) -> list[float]:
        """Like `score`, for each problem on its own."""
        return [self.score(scores, labels, scorer)] * self.n_problems

    def errors(self, scores: Array, labels: Labels) -> Array:
        """Return how badly the scores miss, in columns that each get a conformal bound."""
        raise NotImplementedError

    def nearest_targets(self, scores: Array, targets: Targets) -> Array:
        """Return the closest scores that would be without error."""
        return targets.values

    def held_out_loss(self, scores: Array, labels: Labels) -> float:
        """Return the loss by which least squares' candidates are compared."""
        squares = np.square(scores - self.targets(labels).values).mean(axis=1)
        return float(np.average(squares, weights=labels.weights)) / 2

    def check_state(self) -> None:
        """Check the fields that a file has given."""

    @property
    def n_problems(self) -> int:
        return 1

    @property
    def is_flat(self) -> bool:
        """Whether `coef_` is one vector and `intercept_` a number."""
        return True

    @property
    def score_offset(self) -> Array | float:
        """What the scores lack of the intercept, and `predict` adds in float64."""
        return 0.0

    @property
    def needs_calibration(self) -> bool:
        return False

    def calibrated(self, scores: Array, labels: Labels) -> Self:
        """Return the task with what it learns from held-out scores."""
        return self

    def with_thresholds(self, thresholds: Array | None) -> Self:
        """Return the task with the thresholds that a solver has found, if it has any."""
        return self

    def for_least_squares(self) -> Self:
        """Return the task that rates least squares' fit to `columns`."""
        return self

    def strata(self, labels: Labels) -> Array | None:
        """Return each row's class or level, if each is to have landmarks and a share of a fold."""
        return None


def one_column(kind: TargetKind, values: Array, weights: Array | None) -> Targets:
    return Targets(kind, values.astype(np.float64)[:, None], weights, np.zeros(1, np.int64))
