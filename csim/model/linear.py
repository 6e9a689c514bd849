"""The linear models: on features from landmarks, and on plain ones."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from csim.blocks import Array, Blocks, DType, Work
from csim.model.features import FeatureMap, Pairs, Singles
from csim.model.landmarks import Landmarks
from csim.model.transfer import Transfer
from csim.model.trust import Trust
from csim.samples.base import Samples
from csim.solvers.pegasos import PegasosState
from csim.solvers.targets import Hyperplanes
from csim.support.state import require, require_array, require_indices
from csim.tasks import Task


@dataclass(frozen=True)
class Weights:
    """A row of `coef` and an intercept for each problem. For a flat task, a vector and a number."""

    task: Task
    coef: Array
    intercept: Array | float

    @staticmethod
    def in_task_shape(task: Task, coef: Array, intercept: Array) -> tuple[Array, Array | float]:
        """Return a solver's coefficients and intercepts as these fields hold them."""
        whole = intercept + task.score_offset
        return (coef[0], float(whole[0])) if task.is_flat else (coef, whole)

    def planes(self, problems: Array | slice, centre: Array) -> Hyperplanes:
        intercept = np.atleast_1d(self.intercept) - self.task.score_offset
        return Hyperplanes(np.atleast_2d(self.coef)[problems], intercept[problems], centre)

    def check_weights(self, width: int) -> None:
        shape = () if self.task.is_flat else (self.task.n_problems,)
        require_array(self.coef, "coef_", (*shape, width))
        require_array(np.asarray(self.intercept), "intercept_", shape)


@dataclass(frozen=True)
class Head:
    """The features of some of a model's problems."""

    features: FeatureMap
    problems: Array
    # A typical row of those features.
    centre: Array


@dataclass(frozen=True)
class Report:
    """What a fit chose, and how. Predictions don't depend on it."""

    # With `per_class`, one of each for each problem.
    transfer: Transfer | list[Transfer]
    alpha: float | Array
    n_iter: int
    cv_results: dict[str, Any] | None
    screening: list[tuple[Transfer, float]] | None
    # The penalty that alpha belongs to. None if a file doesn't tell.
    whiten: bool | str | None = None
    # The number of training samples. None if a file doesn't tell.
    n_samples: int | None = None


@dataclass(frozen=True)
class LinearModel(Weights):
    """landmarks → features → linear scores → the task's answer."""

    landmarks: Landmarks
    heads: tuple[Head, ...]
    report: Report
    # None for a model from format 1, and once a user has replaced a part.
    trust: Trust | None = None

    def check_state(self) -> None:
        if self.trust is not None:
            self.trust.check_fits(self.task, self.landmarks)
        for head in self.heads:
            embedding = head.features.embedding
            embedding.check_fits(self.landmarks)
            self.check_weights(embedding.width)
            require_indices(head.problems, "a head's problems", (None,), self.task.n_problems)
            require_array(head.centre, "a head's centre", (embedding.width,))
        problems = [number for head in self.heads for number in head.problems]
        require(problems == [*range(self.task.n_problems)], "the heads don't cover the problems")

    def scores(self, values: Blocks, work: Work) -> Array:
        """Return a column for each problem, given the values against the landmarks."""

        def scores_of(head: Head, values: Blocks) -> Blocks:
            return self.planes(head.problems, head.centre).scores(head.features.apply(values, work))

        branches = [partial(scores_of, head) for head in self.heads]
        return values.hstack(branches, work).store(work, "predicting")

    def scores_of(self, samples: Samples, work: Work) -> Array:
        """Like `scores`, but compares the samples only with the landmarks that have weight."""
        coef, landmarks = np.atleast_2d(self.coef), self.landmarks
        # A precomputed matrix has its values already.
        may_skip = landmarks.pairs is None and landmarks.samples.column_numbers is None
        may_skip = may_skip and not coef[0].all()
        if may_skip and 0 < len(used := np.flatnonzero(coef.any(axis=0))) < len(landmarks):
            heads = tuple(replace(head, centre=head.centre[used]) for head in self.heads)
            fewer = replace(self, coef=self.coef[..., used], heads=heads)
            # A failure is left to the whole comparison, which names the landmark by its own number.
            with suppress(ValueError):
                return fewer.scores(landmarks.compare_some(used, samples, work), work)
        return self.scores(landmarks.compare(samples, work), work)

    def without_unused_landmarks(self) -> tuple[Self, Array]:
        """Also return the positions of those that are kept."""
        coef = np.atleast_2d(self.coef)
        if self.landmarks.pairs is not None:
            # Either each problem has its own run of pairs, or all share one.
            runs = len(self.landmarks.pairs) // coef.shape[1]
            is_used = np.ravel(coef.reshape(-1, runs * coef.shape[1]).any(axis=0))
            landmarks, kept = self.landmarks.for_pairs(is_used)
            assert landmarks.pairs is not None
            pairs = np.split(landmarks.pairs, runs)
            heads = [
                replace(head, features=replace(head.features, embedding=Pairs(pairs[k % runs])))
                for k, head in enumerate(self.heads)
            ]
            return replace(self, landmarks=landmarks, heads=tuple(heads)), kept
        used = np.flatnonzero(coef.any(axis=0)) if coef.any() else np.zeros(1, np.int64)
        # Ψ divides by the root of the number of landmarks.
        (head,), growth = self.heads, np.sqrt(coef.shape[1] / len(used))
        features = replace(head.features, embedding=Singles(len(used)))
        head = Head(features, head.problems, head.centre[used] * growth)
        coef, landmarks = self.coef[..., used] / growth, self.landmarks.take(used)
        return replace(self, coef=coef, landmarks=landmarks, heads=(head,)), used


@dataclass(frozen=True)
class PegasosModel(Weights):
    """A linear model on plain features, with all that further epochs need."""

    dtype: DType
    solver: PegasosState
    # For the shuffles of the next epoch.
    seed: int

    def check_state(self) -> None:
        self.check_weights(len(self.solver.centre))
        require(len(self.solver.weights) == self.task.n_problems, "the solver's state is wrong")

    def scores(self, features: Blocks, work: Work) -> Array:
        planes = self.planes(slice(None), self.solver.centre)
        return planes.scores(features).store(work, "predicting")
