"""Classification with any number of labels for each sample."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from scipy.special import log_expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array

from csim.blocks import Array
from csim.samples.frames import is_frame
from csim.solvers.targets import ABSENT_SCORE, Targets
from csim.support.state import require
from csim.tasks.base import Labels, Scorer
from csim.tasks.calibration import calibrate_each
from csim.tasks.classes import Classes
from csim.tasks.labels import check_length, read_sample_weight
from csim.tasks.scoring import call_scorer


def has_several_labels(y: Any) -> bool:
    """Whether y has more than one column."""
    shape = y.shape if issparse(y) or is_frame(y) else np.asarray(y, object).shape
    if len(shape) == 1 and shape[0] and isinstance(np.asarray(y, object)[0], list | tuple | set):
        raise ValueError(
            "y lists each sample's labels. Make it a matrix of 0 and 1, with scikit-learn's "
            "MultiLabelBinarizer."
        )
    return len(shape) == 2 and shape[1] > 1


@dataclass(frozen=True, kw_only=True)
class LabelSets(Classes):
    """Each label is a problem. The model's weights hold the calibration, so a score is a logit."""

    has_indicators = True

    # An empty array of y's type, which the predictions have too.
    like: Array

    @classmethod
    def read(
        cls,
        y: Any,
        n_samples: int,
        sample_weight: Any = None,
        class_weight: Any = None,
        loss: str = "hinge",
    ) -> tuple[Self, Labels]:
        advice = "With several columns, y must hold 0 or 1 for each sample and label"
        try:
            given = check_array(y.toarray() if issparse(y) else y, input_name="y")
        except ValueError as error:
            raise ValueError(f"{advice}. {error}") from None
        check_length("y", given, n_samples)
        if len(odd := np.argwhere((given != 0) & (given != 1))):
            raise ValueError(f"{advice}; it has {given[*odd[0]]} in row {odd[0, 0]}.")
        if class_weight is not None:
            raise ValueError("class_weight needs one class for each sample. Use sample_weight.")
        task = cls(
            loss=cls.check_loss(loss),
            classes=np.arange(given.shape[1]),
            like=np.empty(0, given.dtype),
        )
        return task, Labels(given == 1, read_sample_weight(sample_weight, n_samples))

    def check_state(self) -> None:
        super().check_state()
        require(self.like.dtype.kind in "biuf", "the labels' type is wrong")

    @property
    def n_problems(self) -> int:
        return len(self.classes)

    def targets(self, labels: Labels) -> Targets:
        signs = np.ascontiguousarray(np.where(labels.y, 1.0, -1.0))
        return Targets(self, signs, labels.weights, np.arange(self.n_problems, dtype=np.int64))

    def columns(self, values: Array, outputs: Array) -> Array:
        return values[:, outputs]

    def constant_scores(self, targets: Targets) -> Array:
        signs = targets.values if targets.weights is None else targets.values[targets.weights > 0]
        low, high = signs.min(axis=0)[targets.outputs], signs.max(axis=0)[targets.outputs]
        return np.where(low == high, -ABSENT_SCORE * low, np.nan)

    def strata(self, labels: Labels) -> None:  # type: ignore[override]
        return None

    def predict(self, scores: Array) -> Array:
        return (scores > 0).astype(self.like.dtype)

    def log_probabilities(self, scores: Array) -> Array:
        logs: Array = log_expit(scores.astype(np.float64))
        return logs

    def errors(self, scores: Array, labels: Labels) -> Array:
        """A set must hold all of a sample's labels, so the least likely of them counts."""
        return np.asarray(np.max(-self.log_probabilities(scores) * labels.y, 1, keepdims=True))

    def calibrated(self, scores: Array, labels: Labels) -> Self:
        return self

    def held_out_loss(self, scores: Array, labels: Labels) -> float:
        return calibrate_each(scores, labels, True)[2]

    def log_losses(self, scores: Array, labels: Labels) -> Array:
        return np.asarray(-log_expit(np.where(labels.y, scores, -scores)).clip(-35).mean(axis=1))

    def score(self, scores: Array, labels: Labels, scorer: Scorer | None) -> float:
        if scorer is None:
            is_right = ((scores > 0) == labels.y).all(axis=1)
            return float(np.average(is_right, weights=labels.weights))
        if self.needs_calibration:
            slopes, shifts, _ = calibrate_each(scores, labels, True)
            scores = slopes * scores + shifts
        return call_scorer(
            scorer, _Candidate(self), scores, labels.y.astype(self.like.dtype), labels
        )


class _Candidate(ClassifierMixin, BaseEstimator):
    """Stands in for the classifier before a scorer. Its input is the model's scores."""

    def __init__(self, task: LabelSets) -> None:
        self.task = task
        # In this shape scikit-learn doesn't take two labels for two classes.
        self.classes_ = np.eye(2, task.n_problems)

    def predict(self, X: Array) -> Array:
        return self.task.predict(X)

    def decision_function(self, X: Array) -> Array:
        return X

    def predict_proba(self, X: Array) -> Array:
        return self.task.probabilities(X)
