"""Features that lie on Dask's workers, as a source for the exact solver."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from csim.blocks import Array, Blocks, Summary, Work
from csim.blocks.blas import blas_threads
from csim.dask.chunks import (
    CHANGED_LENGTH,
    Delayed,
    Payload,
    call,
    combine,
    compute,
    persist,
    shared,
)
from csim.solvers.source import BlockSource, LocalSource, Share, Stage
from csim.solvers.targets import Targets

# Dask gives each task one core, and a task streams its chunk within this much memory.
ONE_TASK = Work(1, False, 2**26)
# The input to the stages, and its targets.
Chunk: TypeAlias = tuple[Any, Payload[Targets]]


@dataclass(frozen=True)
class RemoteSource(BlockSource):
    # Each gives a `Chunk`. Its two halves are kept and lost together, so they stay paired.
    chunks: list[Delayed]
    # Delayed payloads, each sent once. The first turns an input into Blocks.
    stages: tuple[Delayed, ...]
    # The same features for a sample in this process.
    sample: Blocks
    total_rows: int
    work: Work
    # Whether the features are worth keeping even beyond the memory, which Dask then spills.
    is_costly: bool
    # Whether the chunks are the features themselves.
    is_kept: bool = False

    @property
    def local_rows(self) -> Blocks:
        return self.sample

    @property
    def n_rows(self) -> int:
        return self.total_rows

    @property
    def streamed_share(self) -> float:
        return float(not (self.is_kept or self.is_costly) and super().streamed_share > 0)

    def sum_shares(self, share: Share, targets: Targets) -> Array:
        job = shared((share, targets.outputs))
        total = combine([call(_sum_share, job, each, *self.stages) for each in self.chunks], _sum)
        return np.array(total)  # What arrives may be read-only.

    def then(self, stage: Stage) -> "RemoteSource":
        stages = (*self.stages, *persist([shared(stage)]))
        return replace(self, stages=stages, sample=stage(self.sample, self.work), is_kept=False)

    def cached(self) -> "RemoteSource":
        if self.is_kept or not (self.fits or self.is_costly):
            return self
        chunks = persist([call(_store, each, *self.stages) for each in self.chunks])
        stages = tuple(persist([shared(_from_array)]))
        work = replace(self.work, max_bytes=self.work.max_bytes - self.nbytes)
        return replace(self, chunks=chunks, stages=stages, work=work, is_costly=False, is_kept=True)

    def summarize(self) -> Summary:
        parts = compute([call(_summarize, each, *self.stages) for each in self.chunks])
        summaries, rows = zip(*parts, strict=True)
        lowest, highest, means, sizes = np.array(summaries).T
        mean, size = np.average([means, sizes], axis=1, weights=rows)
        return Summary(lowest.min(), highest.max(), mean, size)


def _from_array(values: Array, _work: Work) -> Blocks:
    return Blocks.of(np.require(values, requirements="A"))


def _features(chunk: Chunk, stages: tuple[Payload[Stage], ...]) -> Blocks:
    values, targets = chunk
    for stage in stages:
        values = stage.content(values, ONE_TASK)
    features: Blocks = values.densified()
    if features.n_rows != len(targets.content.values):
        raise ValueError(CHANGED_LENGTH)
    return features


def _store(chunk: Chunk, *stages: Payload[Stage]) -> Chunk:
    return _features(chunk, stages).store(ONE_TASK), chunk[1]


def _summarize(chunk: Chunk, *stages: Payload[Stage]) -> tuple[list[float], int]:
    features = _features(chunk, stages)
    return list(vars(features.summarize(ONE_TASK)).values())[:4], features.n_rows


def _sum_share(job: Payload[tuple[Share, Array]], chunk: Chunk, *stages: Payload[Stage]) -> Array:
    share, outputs = job.content
    with blas_threads(1):
        source = LocalSource(_features(chunk, stages), ONE_TASK)
        return share(source, replace(chunk[1].content, outputs=outputs))


def _sum(*parts: Array) -> Array:
    return sum(parts[1:], parts[0])
