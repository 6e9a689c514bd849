"""Training data that lies on Dask's workers: what is fetched of it, and what is summed there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, ClassVar

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.blocks.pool import Threads
from csim.dask.chunks import Delayed, Payload, call, compute, persist, shared, take
from csim.dask.graphs import fused
from csim.dask.pairing import Chunks, Paired
from csim.dask.source import ONE_TASK, RemoteSource
from csim.dask.subsets import Reader, hold, join, map_batch, map_chunk, pick
from csim.dask.variances import mean_and_variance
from csim.fitting.dataset import Dataset, Job, Result
from csim.measures.base import Measure
from csim.model.landmarks import Landmarks
from csim.samples.base import Samples
from csim.samples.items import join_items
from csim.samples.rows import Rows
from csim.solvers.targets import Targets
from csim.tasks import Classes, Labels, Ranks, Task
from csim.tasks.labels import (
    positions_in,
    read_column,
    read_sample_weight,
    read_values,
    weigh_classes,
)

_MOST_CLASSES = 10_000
_MOST_BATCHES = 32


@dataclass
class RemoteRows:
    paired: Paired
    has_classes: bool

    @property
    def X(self) -> Chunks:
        return self.paired.X

    @property
    def labels(self) -> list[tuple[Delayed, Delayed | None]]:
        """The y and the weights of each chunk."""
        columns = self.paired.columns
        return [*zip_longest(columns["y"], columns.get("sample_weight", ()))]

    def fetch(self, count: int, random: np.random.Generator) -> tuple[Array, Any, Array, Array]:
        """Fetch a random sample with every class in it: its rows, X, y and weights."""
        starts, is_tied = self.X.starts, self.paired.is_tied
        drawn = np.sort(random.choice(starts[-1], min(count, starts[-1]), replace=False))
        # A class is asked for by name, since its row may have moved since it was counted.
        needed: list[set[object]] = [set() for _ in self.X.parts]
        for label, (_, _, number) in self.classes.items():
            needed[number].add(label)
        wanted = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
        chunks = zip(self.X.parts, self.labels, wanted, needed, starts.tolist(), strict=False)
        tasks = [
            call(_fetch, part, *own, start, Payload((some, classes)))
            for part, own, some, classes, start in chunks
            if len(some) or classes
        ]
        samples, *others = zip(*compute(fused(tasks) if is_tied else tasks), strict=True)
        rows, labels, weights = map(np.concatenate, others)
        return rows, join_items(list(samples)), labels, weights

    def map_labels(self, function: Callable[..., object], *jobs: Delayed) -> list[Delayed]:
        """Return function(*jobs, y, weights) for each chunk."""
        return [call(function, *jobs, *each) for each in self.labels]

    @cached_property
    def classes(self) -> dict[object, tuple[float, float, int]]:
        """For each label: its total weight, and the weight and chunk of its heaviest sample."""
        found: dict[object, tuple[float, float, int]] = {}
        parts = compute(self.map_labels(_count_classes)) if self.has_classes else []
        for number, part in enumerate(parts):
            for label, total, weight, _row in part:
                before, *heaviest = found.get(label, (0.0, -1.0, 0))
                best = (weight, number) if weight > heaviest[0] else heaviest
                found[label] = (before + total, best[0], int(best[1]))
        return found


@dataclass(frozen=True, kw_only=True)
class DaskDataset(Dataset):
    """The samples at hand are those that were fetched."""

    is_local: ClassVar[bool] = False

    remote: RemoteRows
    fetched_rows: Array
    class_weight: Any
    # Not yet fitted. It reads the chunks.
    reads_as: Measure

    def fit_measure(self, measure: Measure, work: Work) -> Measure:
        if (
            measure.needs_labels
            or not measure.learns_variances
            or not isinstance(self.samples, Rows)
        ):
            return super().fit_measure(measure, work)
        read = partial(measure.read, dtype=self.dtype, name="X", work=ONE_TASK)
        moments = mean_and_variance(self._chunks, read, self.samples)
        return measure.fitted_on(Rows(_two_rows_like(*moments)), work)

    def all_rows(
        self, landmarks: Landmarks, values: Blocks, work: Work
    ) -> tuple[RemoteSource, Targets]:
        stage = partial(_compare, landmarks.measure, landmarks.samples, self.dtype)

        is_costly = landmarks.measure.pair_cost(self.samples) > defaults.COSTLY_PAIR
        source = RemoteSource(
            chunks=self._chunks,
            stages=tuple(persist([shared(stage)])),
            sample=values.densified(),
            total_rows=int(self.remote.X.starts[-1]),
            work=work.quietly(),
            is_costly=is_costly,
        )
        return source.cached() if is_costly else source, self._summary_targets[0]

    def numbered(self, landmarks: Landmarks) -> Landmarks:
        if landmarks.indices is None or landmarks.samples.column_numbers is not None:
            return landmarks
        if not self.remote.X.is_settled:
            return replace(landmarks, indices=None)
        return replace(landmarks, indices=self.fetched_rows[landmarks.indices])

    @cached_property
    def n_rows(self) -> int:
        return int(self._starts[-1])

    def subset(self, rows: Array) -> Dataset:
        gathered: Dataset = compute(self._gathered(rows)).content[0]
        return gathered

    def landmarks_among_all(self, measure: Measure, rows: Array) -> Landmarks:
        distinct, positions = np.unique(rows, return_inverse=True)
        gathered, given = compute(self._gathered(distinct)).content
        indices = given[positions] if self.remote.X.is_settled else None
        return Landmarks(measure, gathered.samples.take(positions), indices, self.dtype)

    def map_samples(self, function: Callable[[Samples, Work], Array], work: Work) -> Array:
        job, counts = shared((function, self._reader)), np.diff(self._starts)
        tasks = [
            call(map_chunk, job, held) for held, n in zip(self._held, counts, strict=True) if n
        ]
        return np.concatenate(compute(tasks))

    def map_subsets(
        self,
        function: Callable[[Dataset, Job, Work], Result],
        subsets: list[Array],
        jobs: list[Job],
        threads: Threads,
    ) -> list[Result]:
        job, tasks = shared((function, Work(1, False, threads.work.max_bytes))), []
        # A task for each subset and chunk would swamp the scheduler.
        step = -(-len(subsets) // _MOST_BATCHES)
        for batch in (slice(first, first + step) for first in range(0, len(subsets), step)):
            rows = np.unique(np.concatenate(subsets[batch]))
            own = zip(subsets[batch], jobs[batch], strict=True)
            places = Payload([(np.searchsorted(rows, some), each) for some, each in own])
            tasks.append(call(map_batch, job, self._gathered(rows), places))
        return [each for batch in compute(persist(tasks)) for each in batch.content]

    def _gathered(self, rows: Array) -> Delayed:
        """Return the task that joins these ascending rows, counted among those with a weight."""
        wanted = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        chunks = zip(self._held, wanted, self._starts, strict=False)
        pieces = [call(pick, held, Payload(own - start)) for held, own, start in chunks if len(own)]
        return call(join, Payload(self._reader), *pieces)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.reads_as, self.dtype, self.feature_names, self.supervision[0])

    @cached_property
    def _starts(self) -> Array:
        """Where each chunk starts among the rows that have a weight."""
        if "sample_weight" not in self.remote.paired.columns and self.class_weight is None:
            return self.remote.X.starts
        job = shared((self.task, self._summary_targets[1]))
        return np.cumsum([0, *compute(self.remote.map_labels(_count_weighted, job))])

    @cached_property
    def _held(self) -> list[Delayed]:
        """Those rows, which the workers hold so that each keeps its position."""
        job, X = shared((self.task, self._summary_targets[1])), self.remote.X
        chunks = zip(
            X.parts, self.remote.map_labels(_read_labels, job), X.starts.tolist(), strict=False
        )
        tasks = [call(hold, *each) for each in chunks]
        return persist(fused(tasks) if self.remote.paired.is_tied else tasks)

    @cached_property
    def _chunks(self) -> list[Delayed]:
        """Each chunk's samples and targets."""
        job, parts = shared((self.task, self._summary_targets[1])), self.remote.X.parts
        if not self.remote.paired.is_tied:
            return [*zip(parts, persist(self.remote.map_labels(_encode, job)), strict=True)]
        # Kept targets would meet other rows when the samples are computed again.
        pairs = zip(parts, self.remote.map_labels(_encode, job), strict=True)
        return fused([call(tuple, [*each]) for each in pairs])

    @cached_property
    def _summary_targets(self) -> tuple[Targets, Array | None]:
        """Return a few weighted rows with the sums that all rows have, and each class's factor."""
        task = self.supervision[0]
        if isinstance(task, Classes | Ranks):
            codes, known = np.arange(len(task.classes)), self.remote.classes
            totals = np.array([known.get(label, (0.0,))[0] for label in task.classes.tolist()])
            weights = np.asarray(weigh_classes(self.class_weight, task.classes, codes, totals))
            return task.targets(Labels(codes, weights)), weights / np.where(totals > 0, totals, 1)
        sums = compute(self.remote.map_labels(_sum_values, shared((task, None))))
        total, first, second = np.sum(sums, axis=0)
        values = _two_rows_like(first / total, second / total - (first / total) ** 2)
        return replace(self.targets, values=values, weights=np.full(2, total[0] / 2)), None


def _two_rows_like(mean: Array, variance: Array) -> Array:
    spread = np.sqrt(np.maximum(variance, 0))
    return np.array([mean - spread, mean + spread])


def _weights(given: Array | None, count: int) -> Array:
    if given is None or not np.any(given):  # One chunk may well have no weight.
        return np.ones(count) if given is None else np.zeros(count)
    return np.asarray(read_sample_weight(given, count))


def _fetch(
    chunk: Any, y: Array, weights: Array | None, start: int, job: Payload[tuple[Array, set[object]]]
) -> tuple[Any, Array, Array, Array]:
    drawn, classes = job.content
    counted = _count_classes(y, weights) if classes else []
    heaviest = [row for label, *_, row in counted if label in classes]
    rows = np.union1d(drawn - start, heaviest).astype(np.int64)
    return take(chunk, rows), start + rows, y[rows], _weights(weights, len(y))[rows]


def _count_classes(y: Array, given: Array | None) -> list[tuple[object, float, float, int]]:
    labels, codes = np.unique(read_column(y, len(y)), return_inverse=True)
    if len(labels) > _MOST_CLASSES:
        raise ValueError(f"y has over {_MOST_CLASSES} labels. For values, use LandmarkRegressor.")
    weights = _weights(given, len(y))
    order = np.lexsort((-weights, codes))
    rows = order[np.searchsorted(codes[order], np.arange(len(labels)))]
    columns = (labels, np.bincount(codes, weights), weights[rows], rows)
    return [*zip(*(column.tolist() for column in columns), strict=True)]


def _read_labels(
    job: Payload[tuple[Task, Array | None]], y: Array, given: Array | None
) -> Payload[Labels]:
    (task, factors), weights = job.content, _weights(given, len(y))
    if factors is None or not isinstance(task, Classes | Ranks):
        return Payload(Labels(read_values(y, len(y)), weights))
    labels, positions = np.unique(y.ravel(), return_inverse=True)
    codes = positions_in(task.classes, labels)[positions]
    return Payload(Labels(codes, weights * factors[codes], None, factors[codes]))


def _encode(
    job: Payload[tuple[Task, Array | None]], y: Array, given: Array | None
) -> Payload[Targets]:
    return Payload(job.content[0].targets(_read_labels(job, y, given).content))


def _count_weighted(job: Payload[tuple[Task, Array | None]], y: Array, given: Array | None) -> int:
    return int(np.count_nonzero(np.asarray(_read_labels(job, y, given).content.weights)))


def _sum_values(job: Payload[tuple[Task, Array | None]], y: Array, given: Array | None) -> Array:
    targets = _encode(job, y, given).content
    return np.array([targets.weights @ targets.values**power for power in range(3)])


def _compare(measure: Measure, landmarks: Samples, dtype: DType, chunk: Any, work: Work) -> Blocks:
    return measure.blocks(measure.read(chunk, dtype, "a chunk of X", work), landmarks, dtype, work)
