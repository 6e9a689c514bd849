"""How far a prediction can be trusted: conformal intervals and sets, and novelty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from csim.blocks import CHUNK_CELLS, Array, Blocks
from csim.model.landmarks import Landmarks
from csim.model.noise import Noise
from csim.model.novelty import Novelty, require_weights
from csim.support.parameters import check_number, invalid_parameter
from csim.support.state import require, require_array
from csim.tasks import Task


@dataclass(frozen=True, eq=False)
class Conformal:
    """How badly the model did on each held-out sample."""

    # A column for each output: the errors over their expected sizes. For classes one column, of
    # minus the logarithm of the true class's probability.
    nonconformity: Array
    weights: Array
    # None for classes.
    noise: Noise | None

    def check_fits(self, task: Task, n_landmarks: int) -> None:
        width = 1 if task.has_classes else task.n_problems
        require_array(self.nonconformity, "the nonconformity", (None, width))
        require((self.nonconformity >= 0).all(), "the nonconformity is negative")
        require_weights(self.weights, len(self.nonconformity))
        require((self.noise is None) == task.has_classes, "the noise doesn't suit the task")
        if self.noise is not None:
            self.noise.check_fits(n_landmarks, width)

    def bounds(self, coverage: object) -> Array:
        """Return for each column what a new sample stays within, at least this often."""
        if not 0 < (wanted := check_number("coverage", coverage)) < 1:
            raise invalid_parameter("coverage", coverage, "above 0 and below 1, such as 0.9")
        share = wanted / self.most_coverage * (1 - 1e-12)
        if share > 1:
            digits = max(3, 2 + int(math.log10(len(self.weights))))
            most = math.floor(self.most_coverage * 10**digits + 1e-9) / 10**digits
            raise ValueError(
                f"The {len(self.weights)} held-out samples support a coverage of at most {most}; "
                f"got {coverage}. Ask for less, or fit on more samples."
            )
        order = np.argsort(self.nonconformity, axis=0)
        sums = np.cumsum(self.weights[order], axis=0)
        places = (sums < share * sums[-1]).sum(axis=0)
        outputs = np.arange(order.shape[1])
        bounds: Array = self.nonconformity[order[places, outputs], outputs]
        return bounds

    @property
    def most_coverage(self) -> float:
        # A new sample counts as the worst, with the weight that it can be expected to have.
        total = self.weights.sum()
        return float(total / (total + self.weights @ self.weights / total))

    @property
    def deviations(self) -> Array:
        """The root mean square of each column."""
        return np.asarray(np.average(self.nonconformity**2, 0, self.weights) ** 0.5)


@dataclass(frozen=True, eq=False)
class Trust:
    novelty: Novelty
    # None if no sample was held out, or the task has no such answer.
    conformal: Conformal | None

    def check_fits(self, task: Task, landmarks: Landmarks) -> None:
        self.novelty.check_fits(landmarks)
        if self.conformal is not None:
            self.conformal.check_fits(task, len(self.novelty.columns))


def row_chunks(values: Blocks) -> Iterator[Array]:
    step = max(1, CHUNK_CELLS // values.n_cols)
    for first in range(0, max(values.n_rows, 1), step):
        yield np.arange(first, min(values.n_rows, first + step))
