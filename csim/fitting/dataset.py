"""The training data, as a fit sees it."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from csim.blocks import Array, Blocks, DType, Work
from csim.blocks.pool import Threads
from csim.measures.base import Measure
from csim.model.landmarks import Landmarks
from csim.samples.base import Samples
from csim.samples.duplicates import number_copies
from csim.samples.records import part_of
from csim.solvers.source import BlockSource, LocalSource
from csim.solvers.targets import Targets
from csim.tasks import Labels, Numbers, Task
from csim.tasks.labels import check_length

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Dataset:
    """Samples in this process, with their labels. Every choice is made on these.

    A subclass for data that lies elsewhere holds a random sample here, and overrides the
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
    groups: Array | None = None
    landmark_mask: Array | None = None
    # If rows of weight 0 were dropped: the data as it was given, and which of its rows are left.
    given: "Dataset | None" = None
    rows: Array | None = None

    def fit_measure(self, measure: Measure, work: Work) -> Measure:
        """Return the measure with the constants that all the samples give it."""
        # A precomputed matrix is checked whole.
        whole = self.given if self.given and self.samples.holds_values else self
        return measure.fitted_on(whole.samples, work)

    def all_rows(
        self, landmarks: Landmarks, values: Blocks, work: Work
    ) -> tuple[BlockSource, Targets]:
        """Return the values and targets to train on, given the values of the rows at hand."""
        return LocalSource(values, work), self.targets

    def numbered(self, landmarks: Landmarks) -> Landmarks:
        """Return the landmarks with their positions among all the rows."""
        return landmarks

    def landmarks_among_all(self, measure: Measure, rows: Array) -> Landmarks:
        return self.as_landmarks(measure, rows)

    def map_samples(self, function: Callable[[Samples, Work], Array], work: Work) -> Array:
        """Return what a function gives for all the rows, which it may see in parts."""
        return function(self.samples, work)

    def map_subsets(
        self,
        function: Callable[["Dataset", Job, Work], Result],
        subsets: list[Array],
        jobs: list[Job],
        threads: Threads,
    ) -> list[Result]:
        """Return what a function gives for each of these subsets of all the rows, with its job."""

        def run(number: int) -> Result:
            return function(self.subset(subsets[number]), jobs[number], threads.own_work)

        return threads.map(run, range(len(subsets)), "fitting")

    def labelled(self, task: Task, labels: Labels, groups: Any = None) -> "Dataset":
        """Return the data with its labels, and without the rows of weight 0."""
        mask = self.landmark_mask
        if groups is not None:
            check_length("groups", groups := np.asarray(groups), len(self.samples))
        data = replace(self, task=task, labels=labels.simplified(), groups=groups)
        if labels.weights is None or labels.weights.all():
            return data
        rows = np.flatnonzero(labels.weights)
        return replace(
            data,
            samples=self.samples.select(rows),
            labels=labels.take(rows).simplified(),
            groups=None if groups is None else groups[rows],
            landmark_mask=None if mask is None else mask[rows],
            given=data,
            rows=rows,
        )

    def without(self, positions: Array) -> "Dataset":
        """Return the data with these samples given a weight of 0."""
        given = self.given or self
        task, labels = given.supervision
        weights = np.ones(len(labels.y)) if labels.weights is None else labels.weights.copy()
        weights[self.given_rows(positions)] = 0
        return given.labelled(task, replace(labels, weights=weights), given.groups)

    def subset(self, rows: Array) -> "Dataset":
        """Return some of all the rows as a local data set of their own."""
        return self.local_subset(rows)

    def local_subset(self, rows: Array) -> "Dataset":
        """Like `subset`, for positions among the samples at hand."""
        task, labels = self.supervision
        # What is wild has been judged on all the rows.
        task = replace(task, clips=False) if isinstance(task, Numbers) else task
        groups = None if self.groups is None else self.groups[rows]
        samples = self.samples.select(rows)
        # A splitter needs no more of X than its length.
        return Dataset(
            rows, self.feature_names, samples, self.dtype, task, labels.take(rows), groups
        )

    def part(self, name: str) -> "Dataset":
        """Return the local data set whose samples are one part of these."""
        local = Dataset(*(getattr(self, field.name) for field in fields(Dataset)))
        given = None if self.given is None else self.given.part(name)
        return replace(local, samples=part_of(self.samples, name), given=given)

    def given_rows(self, positions: Array) -> Array:
        return positions if self.rows is None else self.rows[positions]

    def positions(self, rows: Array) -> Array:
        """Return where rows of the given data lie among the samples, or −1 if they were dropped."""
        if self.rows is None:
            return rows
        found = np.minimum(np.searchsorted(self.rows, rows), len(self.rows) - 1)
        return np.where(self.rows[found] == rows, found, -1)

    def landmark_rows(self, landmarks: Landmarks) -> Array | None:
        """Return each landmark's position among the samples, if landmarks are samples."""
        rows = landmarks.indices if self.samples.can_be_landmarks else None
        return None if rows is None else self.positions(rows)

    def as_landmarks(self, measure: Measure, positions: Array) -> Landmarks:
        samples = self.samples.as_landmarks(positions)
        return Landmarks(measure, samples, self.given_rows(positions), self.dtype)

    @property
    def n_rows(self) -> int:
        """The number of all the rows, at hand or not."""
        return len(self.samples)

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
    def compared(self) -> dict[Measure, Array]:
        """The samples' values against themselves, where choosing a measure has computed them."""
        return {}

    @cached_property
    def copies(self) -> Array | None:
        """A number for each sample, shared by equal ones. None if no fold need mind them."""
        return number_copies(self.samples)
