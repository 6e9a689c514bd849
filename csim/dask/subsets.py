"""The tasks that gather some rows from all chunks, so that a worker can fit them on its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from csim.blocks import Array, DType, Work
from csim.blocks.blas import blas_threads
from csim.dask.chunks import Payload, take
from csim.dask.source import ONE_TASK
from csim.fitting.dataset import Dataset, Job, Result
from csim.measures.base import Measure
from csim.samples.base import Samples
from csim.samples.items import join_items
from csim.tasks import Labels, Task


class Piece(NamedTuple):
    """Rows of one chunk."""

    # As the user gave them.
    X: Any
    labels: Labels
    # Their positions in the whole collection.
    rows: Array


class Reader(NamedTuple):
    measure: Measure
    dtype: DType
    feature_names: Array | None
    task: Task

    def read(self, X: Any) -> Samples:
        samples: Samples = self.measure.read(X, self.dtype, "a chunk of X", ONE_TASK)
        return samples


# A data set, and its rows' positions in the whole collection.
Gathered: TypeAlias = Payload[tuple[Dataset, Array]]


def hold(chunk: Any, labels: Payload[Labels], start: int) -> Payload[Piece]:
    """Return the rows of a chunk that have a weight."""
    rows = np.flatnonzero(np.asarray(labels.content.weights))
    return Payload(Piece(take(chunk, rows), labels.content.take(rows), start + rows))


def pick(held: Payload[Piece], positions: Payload[Array]) -> Payload[Piece]:
    (X, labels, rows), some = held.content, positions.content
    return Payload(Piece(take(X, some), labels.take(some), rows[some]))


def join(job: Payload[Reader], *pieces: Payload[Piece]) -> Gathered:
    reader, (parts, labels, rows) = job.content, zip(*(p.content for p in pieces), strict=True)
    columns = zip(*(vars(each).values() for each in labels), strict=True)
    y, *others = (None if each[0] is None else np.concatenate(each) for each in columns)
    joined = Labels(np.asarray(y), *others).simplified()
    samples, given = reader.read(join_items(list(parts))), np.concatenate(rows)
    data = Dataset(given, reader.feature_names, samples, reader.dtype, reader.task, joined)
    return Payload((data, given))


def map_chunk(
    job: Payload[tuple[Callable[[Samples, Work], Array], Reader]], held: Payload[Piece]
) -> Array:
    function, reader = job.content
    return function(reader.read(held.content.X), ONE_TASK)


def map_batch(
    job: Payload[tuple[Callable[[Dataset, Job, Work], Result], Work]],
    batch: Gathered,
    subsets: Payload[list[tuple[Array, Job]]],
) -> Payload[list[Result]]:
    data, (function, work) = batch.content[0], job.content
    task, labels = data.supervision
    if not (task.has_classes or task.has_ranks):  # Wild targets are clipped as in any chunk.
        values = data.targets.values + task.score_offset
        data = replace(data, labels=replace(labels, y=values.reshape(labels.y.shape)))
    with blas_threads(1):
        return Payload([function(data.subset(rows), own, work) for rows, own in subsets.content])
