"""Regression of one or several outputs."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.samples.outliers import wild_bounds
from csim.solvers.objective import REGRESSION_LOSSES
from csim.solvers.targets import Targets
from csim.support.state import require, require_array
from csim.support.warn import warn
from csim.tasks.base import Labels, Scorer, Task
from csim.tasks.labels import read_sample_weight, read_values
from csim.tasks.scoring import Predictions, call_scorer


@dataclass(frozen=True, kw_only=True)
class Numbers(Task):
    losses = REGRESSION_LOSSES

    loss: str = "squared"
    # Taken from each output, so that float32 scores keep a large y's variation.
    offset: Array
    # That of one sample's y.
    output_shape: tuple[int, ...]
    # Whether wild targets are clipped. A robust loss has the same optimum either way.
    clips: bool = False

    @classmethod
    def read(
        cls,
        y: Any,
        n_samples: int,
        sample_weight: Any = None,
        centred: bool = True,
        loss: str = "squared",
    ) -> tuple[Self, Labels]:
        values, weights = read_values(y, n_samples), read_sample_weight(sample_weight, n_samples)
        name = cls.check_loss(loss)
        if clips := name in defaults.EPSILONS or loss == "auto":
            if name == "squared":
                advice = "They were clipped. Pass loss='squared' to keep them."
                warn_of_wild_targets(Labels(values, weights), advice)
            values = _clipped(values, weights)
        mean = np.average(values.reshape(n_samples, -1), axis=0, weights=weights)
        offset = mean if centred else np.zeros_like(mean)
        task = cls(loss=name, offset=offset, output_shape=values.shape[1:], clips=clips)
        return task, Labels(values, weights)

    def check_state(self) -> None:
        require(len(self.output_shape) <= 1, "the outputs have too many axes")
        require_array(self.offset, "the outputs' offset", (max(1, math.prod(self.output_shape)),))

    @property
    def n_problems(self) -> int:
        return len(self.offset)

    @property
    def is_flat(self) -> bool:
        return not self.output_shape

    @property
    def score_offset(self) -> Array:
        return self.offset

    def targets(self, labels: Labels) -> Targets:
        # Again, for the chunks of data that `read` has seen only a sample of.
        y = _clipped(labels.y, labels.weights) if self.clips else labels.y
        values = np.ascontiguousarray(y.reshape(len(y), self.n_problems) - self.offset)
        return Targets(self, values, labels.weights, np.arange(self.n_problems, dtype=np.int64))

    def predict(self, scores: Array) -> Array:
        values: Array = scores + self.offset
        return values.reshape(len(values), *self.output_shape)

    def errors(self, scores: Array, labels: Labels) -> Array:
        return np.asarray(np.abs(scores + self.offset - labels.y.reshape(scores.shape)))

    def score(self, scores: Array, labels: Labels, scorer: Scorer | None) -> float:
        predicted = self.predict(scores)
        if scorer is None:
            squares = np.square(predicted - labels.y)
            return -float(np.average(squares, axis=0, weights=labels.weights).mean())
        return call_scorer(scorer, Predictions(), predicted, labels.y, labels)


def warn_of_wild_targets(labels: Labels, advice: str) -> None:
    if len(wild := np.argwhere(labels.y != _clipped(labels.y, labels.weights))):
        warn(
            f"y has {labels.y[*wild[0]]:g} in row {wild[0, 0]}, far beyond its other values. "
            f"There are {len(wild)} such. {advice}"
        )


def _clipped(y: Array, weights: Array | None) -> Array:
    columns = y.reshape(len(y), -1)
    counted = np.ones((len(y), 1), bool) if weights is None else weights[:, None] > 0
    low, high = wild_bounds(columns[counted[:, 0]], defaults.WILD_TARGET_GAP)
    return np.where(counted, np.clip(columns, low, high), columns).reshape(y.shape)
