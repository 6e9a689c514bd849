"""The training data, as a fit sees it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Measure
from csim.model.landmarks import Landmarks
from csim.samples.base import Samples
from csim.solvers.source import BlockSource, LocalSource
from csim.solvers.targets import Targets
from csim.tasks import Labels, Task


@dataclass(frozen=True)
class Dataset:
    """Samples in this process, with their labels. Every choice is made on these.

    A subclass for data that lies elsewhere holds a random sample here, and overrides the three
    methods that reach all rows.
    """

    is_local: ClassVar[bool] = True

    # As the user gave it, for the names of its columns and for a splitter.
    X: Any
    feature_names: Array | None
    samples: Samples
    dtype: DType
    # Both are None for a model that needs no labels.
    task: Task | None = None
    labels: Labels | None = None
    groups: Any = None
    landmark_mask: Any = None

    def fit_measure(self, measure: Measure, work: Work) -> Measure:
        """Return the measure with the constants that all the samples give it."""
        return measure.fitted_on(self.samples, work)

    def all_rows(
        self, landmarks: Landmarks, values: Blocks, work: Work
    ) -> tuple[BlockSource, Targets]:
        """Return the values and targets to train on, given the values of the rows at hand."""
        rows = self.weighted_rows
        return LocalSource(values.take_rows(rows), work), self.targets.take_rows(rows)

    def numbered(self, landmarks: Landmarks) -> Landmarks:
        """Return the landmarks with their positions among all the rows."""
        return landmarks

    def labelled(self, task: Task, labels: Labels) -> Self:
        return replace(self, task=task, labels=labels)

    @property
    def supervision(self) -> tuple[Task, Labels]:
        assert self.task is not None
        assert self.labels is not None
        return self.task, self.labels

    @cached_property
    def targets(self) -> Targets:
        task, labels = self.supervision
        return task.targets(labels)

    @property
    def strata(self) -> Array | None:
        return None if self.task is None else self.task.strata(self.supervision[1])

    @cached_property
    def usable(self) -> Array:
        """A mask of the rows that have weight."""
        weights = None if self.labels is None else self.labels.weights
        return np.ones(len(self.samples), bool) if weights is None else weights > 0

    @cached_property
    def weighted_rows(self) -> Array | None:
        """The rows that have weight, or None if all do."""
        return None if self.usable.all() else np.flatnonzero(self.usable)
