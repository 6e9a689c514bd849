"""Regression of one or several outputs."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from csim.blocks import Array
from csim.solvers.objective import REGRESSION_LOSSES
from csim.solvers.targets import Targets
from csim.support.state import require, require_array
from csim.tasks.base import Labels, Predictions, Scorer, Task, call_scorer
from csim.tasks.labels import read_sample_weight, read_values


@dataclass(frozen=True, kw_only=True)
class Numbers(Task):
    losses = REGRESSION_LOSSES

    loss: str = "squared"
    # Taken from each output, so that float32 scores keep a large y's variation.
    offset: Array
    # That of one sample's y.
    output_shape: tuple[int, ...]

    @classmethod
    def read(
        cls,
        y: Any,
        n_samples: int,
        sample_weight: Any = None,
        centred: bool = True,
        loss: str = "auto",
    ) -> tuple[Self, Labels]:
        values, weights = read_values(y, n_samples), read_sample_weight(sample_weight, n_samples)
        mean = np.average(values.reshape(n_samples, -1), axis=0, weights=weights)
        offset = mean if centred else np.zeros_like(mean)
        task = cls(loss=cls.check_loss(loss), offset=offset, output_shape=values.shape[1:])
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
        values = np.ascontiguousarray(
            labels.y.reshape(len(labels.y), self.n_problems) - self.offset
        )
        return Targets(self, values, labels.weights, np.arange(self.n_problems, dtype=np.int64))

    def predict(self, scores: Array) -> Array:
        values: Array = scores + self.offset
        return values.reshape(len(values), *self.output_shape)

    def score(self, scores: Array, labels: Labels, scorer: Scorer | None) -> float:
        predicted = self.predict(scores)
        if scorer is None:
            squares = np.square(predicted - labels.y)
            return -float(np.average(squares, axis=0, weights=labels.weights).mean())
        return call_scorer(scorer, Predictions(), predicted, labels.y, labels)
