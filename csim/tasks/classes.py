"""Classification: each class against the rest."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, log_softmax

from csim import defaults
from csim.blocks import Array
from csim.solvers.objective import CLASSIFICATION_LOSSES
from csim.solvers.targets import ABSENT_SCORE, Targets
from csim.support.state import require, require_finite
from csim.tasks.base import Labels, Scorer
from csim.tasks.calibration import calibrate, tempered
from csim.tasks.labels import read_labels
from csim.tasks.scoring import ClassTask

# Their scores become probabilities through a temperature. The logistic loss needs none.
CALIBRATED_LOSSES = ("squared_hinge", "squared")


@dataclass(frozen=True, kw_only=True)
class Classes(ClassTask):
    losses = CLASSIFICATION_LOSSES
    has_classes = True

    loss: str = "hinge"
    inverse_temperature: float | None = None

    @classmethod
    def read(
        cls,
        y: Any,
        n_samples: int,
        sample_weight: Any = None,
        class_weight: Any = None,
        loss: str = "hinge",
    ) -> tuple[Self, Labels]:
        classes, numbers = np.unique(read_labels(y, n_samples), return_inverse=True)
        labels = Labels.of_classes(classes, numbers, sample_weight, class_weight)
        loss = "logistic" if loss == "auto" and has_rare_class(labels) else loss
        return cls(loss=cls.check_loss(loss), classes=classes), labels

    def check_state(self) -> None:
        require(self.classes.ndim == 1 and len(self.classes) > 1, "the classes are wrong")
        if self.inverse_temperature is not None:
            require_finite("the calibration", self.inverse_temperature)
            require(self.inverse_temperature > 0, "the calibration is not positive")

    @property
    def n_problems(self) -> int:
        return 1 if len(self.classes) == 2 else len(self.classes)

    @property
    def is_flat(self) -> bool:
        return False

    def targets(self, labels: Labels) -> Targets:
        outputs = np.arange(len(self.classes), dtype=np.int64)[-self.n_problems :]
        return Targets(self, labels.y.astype(np.float64)[:, None], labels.weights, outputs)

    def columns(self, values: Array, outputs: Array) -> Array:
        return np.where(values == outputs, 1.0, -1.0)

    def constant_scores(self, targets: Targets) -> Array:
        sums = np.bincount(
            targets.values[:, 0].astype(np.int64), targets.weights, len(self.classes)
        )
        shares = sums[targets.outputs] / sums.sum()
        return np.select([shares == 0, shares == 1], [ABSENT_SCORE, -ABSENT_SCORE], np.nan)

    def decisions(self, scores: Array) -> Array:
        """Return the scores in scikit-learn's shape: a vector if there are two classes."""
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, scores: Array) -> Array:
        numbers = (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)
        predicted: Array = self.classes[numbers]
        return predicted

    def log_probabilities(self, scores: Array) -> Array:
        if self.inverse_temperature is not None:
            return tempered(scores, self.inverse_temperature)
        # Each class's logistic probability against the rest, normalised over the classes.
        both = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
        logs: Array = log_softmax(log_expit(both.astype(np.float64)), axis=1)
        return logs

    def probabilities(self, scores: Array) -> Array:
        return np.asarray(np.exp(self.log_probabilities(scores)))

    def errors(self, scores: Array, labels: Labels) -> Array:
        return -np.take_along_axis(self.log_probabilities(scores), labels.y[:, None], axis=1)

    def nearest_targets(self, scores: Array, targets: Targets) -> Array:
        signs = self.columns(targets.values, targets.outputs)
        return np.where((signs * scores > 1) | ~targets.learnable(), scores, signs)

    def held_out_loss(self, scores: Array, labels: Labels) -> float:
        return calibrate(scores, labels)[1]

    @property
    def needs_calibration(self) -> bool:
        return self.loss in CALIBRATED_LOSSES or self.inverse_temperature is not None

    def with_loss(self, loss: str) -> Self:
        """Return it under a loss that a search has chosen by its calibrated scores."""
        is_tempered = loss == "logistic" and self.n_problems == 1
        return replace(self, loss=loss, inverse_temperature=1.0 if is_tempered else None)

    def calibrated(self, scores: Array, labels: Labels) -> Self:
        if not self.needs_calibration:
            return self
        return replace(self, inverse_temperature=calibrate(scores, labels)[0])

    def score(self, scores: Array, labels: Labels, scorer: Scorer | None) -> float:
        if scorer is not None:
            return self._call_scorer(scorer, scores, labels)
        is_right = self.predict(scores) == self.classes[labels.y]
        return float(np.average(is_right, weights=labels.sample_weights))

    def score_problems(self, scores: Array, labels: Labels, scorer: Scorer) -> list[float]:
        if self.n_problems == 1:
            return super().score_problems(scores, labels, scorer)
        binary = replace(self, classes=np.arange(2))
        return [
            binary.score(scores[:, [k]], replace(labels, y=(labels.y == k).astype(int)), scorer)
            for k in range(self.n_problems)
        ]


def has_rare_class(labels: Labels) -> bool:
    if labels.y.ndim > 1:
        return False
    counts = np.bincount(labels.y if labels.weights is None else labels.y[labels.weights > 0])
    is_rare = counts < defaults.RARE_CLASS * counts[counts > 0].mean()
    return bool((is_rare & (counts >= defaults.FOLDS)).any())
