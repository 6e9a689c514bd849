"""A training set that lies on Dask's workers: what is fetched of it, and what is summed there."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks
from csim.dask.chunks import Chunks, Parcel, call, compute, persist, shared, take
from csim.dask.source import ONE_TASK, RemoteSource
from csim.estimators.tuned import TunedModel
from csim.features.placement import COSTLY_PAIR
from csim.inputs.items import join_items
from csim.inputs.matrices import dense_rows
from csim.linear.problem import Targets
from csim.runtime import Work
from csim.similarities.measure import Measure
from csim.similarities.vector import VectorMeasure
from csim.sparse_blocks import blocks_of
from csim.targets.labels import read_column, read_sample_weight, read_values, weigh_classes
from csim.targets.ordinal import ranks_among
from csim.tuning.task import Task

_MOST_CLASSES = 10_000


@dataclass
class RemoteSamples:
    X: Chunks
    # Delayed arrays, one for each chunk of X. The weights may be None.
    y: list[Any]
    weights: list[Any]
    has_classes: bool
    # Some of X, once it has been drawn.
    sample: Any = None

    def draw(self, count: int, random: np.random.Generator) -> tuple[Array, Array, Array]:
        """Fetches `sample`, with every class in it, and gives its rows, labels and weights."""
        starts = self.X.starts
        rows = random.choice(starts[-1], min(count, starts[-1]), replace=False)
        rows = np.union1d(rows, [row for _total, _weight, row in self._classes.values()]).astype(
            np.int64
        )
        wanted = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        tasks = [
            call(_fetch, x, y, weights, some - start)
            for x, y, weights, some, start in zip(
                self.X.parts, self.y, self.weights, wanted, starts, strict=False
            )
            if len(some)
        ]
        samples, labels, weights = zip(*compute(tasks), strict=True)
        self.sample = join_items(list(samples))
        return rows, np.concatenate(labels), np.concatenate(weights)

    def refit(self, measure: Measure, dtype: np.dtype[Any]) -> Measure:
        if not (isinstance(measure, VectorMeasure) and measure._uses_variances):
            return measure
        shift = dense_rows(measure._read(take(self.sample, np.arange(1)), dtype, "X", ONE_TASK))[0]
        job = shared((measure, dtype, shift.astype(np.float64)))
        sums = compute([call(_sum_features, job, part) for part in self.X.parts])
        mean, square = np.sum(sums, axis=0) / self.X.starts[-1]
        return measure._fitted_on(_two_rows_like(shift + mean, square - mean**2), ONE_TASK)

    def compare(self, model: TunedModel, task: Task) -> tuple[RemoteSource, Targets, Any]:
        measure = model.similarity_
        stage = partial(_compare, measure, model.landmarks_, model._dtype)
        overall, encode = self._overall_targets(model, task.targets)
        job = persist([shared(encode)])[0]
        targets = persist(
            [call(_encode, job, *each) for each in zip(self.y, self.weights, strict=True)]
        )
        is_costly = (
            measure._pair_cost(measure._read(self.sample, model._dtype, "X", ONE_TASK))
            > COSTLY_PAIR
        )
        source = RemoteSource(
            self.X.parts,
            targets,
            tuple(persist([shared(stage)])),
            stage(take(self.sample, np.arange(min(64, measure._count(self.sample)))), ONE_TASK)
            .kept(ONE_TASK)
            .in_full(),
            int(self.X.starts[-1]),
            model._work.quietly(),
            is_costly,
        )
        source = source.held() if is_costly else source
        return source, overall, source.summarize

    @cached_property
    def _classes(self) -> dict[Any, tuple[float, float, int]]:
        """For each label: its total weight, and the weight and row of its heaviest sample."""
        found: dict[Any, tuple[float, float, int]] = {}
        if self.has_classes:
            parts = compute(
                [call(_count_classes, *each) for each in zip(self.y, self.weights, strict=True)]
            )
            for start, part in zip(self.X.starts.tolist(), parts, strict=False):
                for label, total, weight, row in part:
                    before, *heaviest = found.get(label, (0.0, -1.0, 0))
                    best = (weight, start + row) if weight > heaviest[0] else heaviest
                    found[label] = (before + total, best[0], int(best[1]))
        return found

    def _overall_targets(self, model: Any, template: Targets) -> tuple[Targets, Any]:
        """A few weighted rows with the sums that all have, and a function that makes a chunk's."""
        blank = replace(template.take_rows(slice(0)), weights=None)
        if self.has_classes:
            codes = np.arange(len(model.classes_))
            totals = np.array(
                [self._classes.get(label, (0.0,))[0] for label in model.classes_.tolist()]
            )
            weighed = weigh_classes(model.class_weight, model.classes_, codes, totals)
            assert weighed is not None
            factors = weighed / np.where(totals > 0, totals, 1)
            overall = replace(blank, values=1.0 * codes[:, None], weights=weighed)
            return overall, partial(_class_targets, blank, model.classes_, factors)
        job = shared(model._offset)
        parts = compute(
            [call(_sum_values, job, *each) for each in zip(self.y, self.weights, strict=True)]
        )
        total, first, second = np.sum(parts, axis=0)
        values = _two_rows_like(first / total, second / total - (first / total) ** 2)
        overall = replace(blank, values=values, weights=np.full(2, total[0] / 2))
        return overall, partial(_value_targets, model._offset)


def _two_rows_like(mean: Array, variance: Array) -> Array:
    spread = np.sqrt(np.maximum(variance, 0))
    return np.array([mean - spread, mean + spread])


def _weights(given: Array | None, count: int) -> Array:
    if given is None or not np.any(given):  # One chunk may well have no weight.
        return np.full(count, 1.0 * (given is None))
    weights = read_sample_weight(given, count)
    assert weights is not None
    return weights


def _fetch(chunk: Any, y: Array, weights: Array | None, rows: Array) -> tuple[Any, Array, Array]:
    return take(chunk, rows), y[rows], _weights(weights, len(y))[rows]


def _count_classes(y: Array, given: Array | None) -> list[tuple[Any, float, float, int]]:
    labels, codes = np.unique(read_column(y, len(y)), return_inverse=True)
    if len(labels) > _MOST_CLASSES:
        raise ValueError(f"y has over {_MOST_CLASSES} labels. For values, use LandmarkRegressor.")
    weights = _weights(given, len(y))
    order = np.lexsort((-weights, codes))
    rows = order[np.searchsorted(codes[order], np.arange(len(labels)))]
    columns = (labels, np.bincount(codes, weights), weights[rows], rows)
    return [*zip(*(column.tolist() for column in columns), strict=True)]


def _sum_features(job: Parcel, chunk: Any) -> Array:
    measure, dtype, shift = job.content
    return blocks_of(measure._read(chunk, dtype, "X", ONE_TASK)).sum_moments(None, shift, ONE_TASK)


def _sum_values(offset: Parcel, y: Array, given: Array | None) -> Array:
    targets = _value_targets(offset.content, y, given)
    return np.array([targets.weights @ targets.values**power for power in range(3)])


def _class_targets(
    blank: Targets, classes: Array, factors: Array, y: Array, given: Array | None
) -> Targets:
    labels, positions = np.unique(y.ravel(), return_inverse=True)
    codes = ranks_among(labels, classes)[positions]
    return replace(
        blank, values=1.0 * codes[:, None], weights=_weights(given, len(y)) * factors[codes]
    )


def _value_targets(offset: Array, y: Array, given: Array | None) -> Targets:
    return Targets.of_values(read_values(y, len(y)), _weights(given, len(y)), offset)


def _encode(job: Parcel, y: Array, weights: Array | None) -> Parcel:
    return Parcel(job.content(y, weights))


def _compare(
    measure: Measure, landmarks: Any, dtype: np.dtype[Any], chunk: Any, work: Work
) -> Blocks:
    return measure._compare(
        measure._read(chunk, dtype, "a chunk of X", work), landmarks, dtype, work
    )
