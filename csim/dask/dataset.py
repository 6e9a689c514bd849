"""Training data that lies on Dask's workers: what is fetched of it, and what is summed there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.blocks.sparse import blocks_of
from csim.dask.chunks import Chunks, Delayed, Payload, call, compute, persist, shared, take
from csim.dask.source import ONE_TASK, RemoteSource
from csim.fitting.dataset import Dataset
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


@dataclass
class RemoteRows:
    X: Chunks
    # Arrays, one for each chunk of X. The weights may be None.
    y: list[Delayed]
    weights: list[Delayed]
    has_classes: bool

    def fetch(self, count: int, random: np.random.Generator) -> tuple[Array, Any, Array, Array]:
        """Fetch a random sample with every class in it: its rows, X, y and weights."""
        starts = self.X.starts
        drawn = random.choice(starts[-1], min(count, starts[-1]), replace=False)
        rows = np.union1d(drawn, [row for _, _, row in self.classes.values()]).astype(np.int64)
        wanted = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        chunks = zip(self.X.parts, self.y, self.weights, wanted, starts, strict=False)
        tasks = [call(_fetch, *own, some - start) for *own, some, start in chunks if len(some)]
        samples, labels, weights = zip(*compute(tasks), strict=True)
        return rows, join_items(list(samples)), np.concatenate(labels), np.concatenate(weights)

    def map_labels(self, function: Callable[..., object], *jobs: Delayed) -> list[Delayed]:
        """Return function(*jobs, y, weights) for each chunk."""
        return [call(function, *jobs, *each) for each in zip(self.y, self.weights, strict=True)]

    @cached_property
    def classes(self) -> dict[object, tuple[float, float, int]]:
        """For each label: its total weight, and the weight and row of its heaviest sample."""
        found: dict[object, tuple[float, float, int]] = {}
        parts = compute(self.map_labels(_count_classes)) if self.has_classes else []
        for start, part in zip(self.X.starts.tolist(), parts, strict=False):
            for label, total, weight, row in part:
                before, *heaviest = found.get(label, (0.0, -1.0, 0))
                best = (weight, start + row) if weight > heaviest[0] else heaviest
                found[label] = (before + total, best[0], int(best[1]))
        return found


@dataclass(frozen=True, kw_only=True)
class DaskDataset(Dataset):
    """The samples at hand are those that were fetched."""

    is_local: ClassVar[bool] = False

    remote: RemoteRows
    fetched_rows: Array
    class_weight: Any

    def fit_measure(self, measure: Measure, work: Work) -> Measure:
        if (
            measure.needs_labels
            or not measure.learns_variances
            or not isinstance(self.samples, Rows)
        ):
            return super().fit_measure(measure, work)
        shift = self.samples.first_row().astype(np.float64)
        job = shared((measure, self.dtype, shift))
        sums = compute([call(_sum_features, job, part) for part in self.remote.X.parts])
        mean, square = np.sum(sums, axis=0) / self.remote.X.starts[-1]
        return measure.fitted_on(Rows(_two_rows_like(shift + mean, square - mean**2)), work)

    def all_rows(
        self, landmarks: Landmarks, values: Blocks, work: Work
    ) -> tuple[RemoteSource, Targets]:
        overall, factors = self._summary_targets()
        job = persist([shared((self.task, factors))])[0]
        stage = partial(_compare, landmarks.measure, landmarks.samples, self.dtype)

        is_costly = landmarks.measure.pair_cost(self.samples) > defaults.COSTLY_PAIR
        source = RemoteSource(
            inputs=self.remote.X.parts,
            targets=persist(self.remote.map_labels(_encode, job)),
            stages=tuple(persist([shared(stage)])),
            sample=values.densified(),
            total_rows=int(self.remote.X.starts[-1]),
            work=work.quietly(),
            is_costly=is_costly,
        )
        return source.cached() if is_costly else source, overall

    def numbered(self, landmarks: Landmarks) -> Landmarks:
        if landmarks.indices is None or landmarks.samples.column_numbers is not None:
            return landmarks
        return replace(landmarks, indices=self.fetched_rows[landmarks.indices])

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


def _fetch(chunk: Any, y: Array, weights: Array | None, rows: Array) -> tuple[Any, Array, Array]:
    return take(chunk, rows), y[rows], _weights(weights, len(y))[rows]


def _count_classes(y: Array, given: Array | None) -> list[tuple[object, float, float, int]]:
    labels, codes = np.unique(read_column(y, len(y)), return_inverse=True)
    if len(labels) > _MOST_CLASSES:
        raise ValueError(f"y has over {_MOST_CLASSES} labels. For values, use LandmarkRegressor.")
    weights = _weights(given, len(y))
    order = np.lexsort((-weights, codes))
    rows = order[np.searchsorted(codes[order], np.arange(len(labels)))]
    columns = (labels, np.bincount(codes, weights), weights[rows], rows)
    return [*zip(*(column.tolist() for column in columns), strict=True)]


def _sum_features(job: Payload[tuple[Measure, DType, Array]], chunk: Any) -> Array:
    measure, dtype, shift = job.content
    rows = blocks_of(measure.read(chunk, dtype, "X", ONE_TASK).values)
    return rows.sum_moments(None, shift, ONE_TASK)


def _encode(
    job: Payload[tuple[Task, Array | None]], y: Array, given: Array | None
) -> Payload[Targets]:
    (task, factors), weights = job.content, _weights(given, len(y))
    if factors is None or not isinstance(task, Classes | Ranks):
        return Payload(task.targets(Labels(read_values(y, len(y)), weights)))
    labels, positions = np.unique(y.ravel(), return_inverse=True)
    codes = positions_in(task.classes, labels)[positions]
    return Payload(task.targets(Labels(codes, weights * factors[codes])))


def _sum_values(job: Payload[tuple[Task, Array | None]], y: Array, given: Array | None) -> Array:
    targets = _encode(job, y, given).content
    return np.array([targets.weights @ targets.values**power for power in range(3)])


def _compare(measure: Measure, landmarks: Samples, dtype: DType, chunk: Any, work: Work) -> Blocks:
    return measure.blocks(measure.read(chunk, dtype, "a chunk of X", work), landmarks, dtype, work)
