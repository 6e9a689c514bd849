"""Features that lie on Dask's workers, as a source for the exact solver."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks, Summary
from csim.dask.chunks import Parcel, call, combine, compute, persist, shared
from csim.linear.blas import blas_threads
from csim.linear.problem import Targets
from csim.linear.source import BlockSource, LocalSource, Stage, Term
from csim.runtime import Work

# Dask gives each task one core, and a task streams its chunk within this much memory.
ONE_TASK = Work(1, False, 2**26)


@dataclass(frozen=True)
class RemoteSource(BlockSource):
    # Delayed: each chunk's input to the stages, and its Targets.
    inputs: list[Any]
    targets: list[Any]
    # Delayed parcels, each sent once. The first turns an input into Blocks.
    stages: tuple[Any, ...]
    # The same features for a sample in this process.
    sample: Blocks
    total_rows: int
    work: Work
    # Whether the features are worth keeping even beyond the memory, which Dask then spills.
    is_costly: bool

    @property
    def sketch(self) -> Blocks:
        return self.sample

    @property
    def n_rows(self) -> int:
        return self.total_rows

    def add_up(self, term: Term, targets: Targets) -> Array:
        job = shared((term, targets.outputs))
        pairs = zip(self.inputs, self.targets, strict=True)
        total: Array = combine([call(_add_up, job, own, x, *self.stages) for x, own in pairs], _sum)
        return np.array(total)  # What arrives may be read-only.

    def then(self, stage: Stage) -> "RemoteSource":
        stages = (*self.stages, *persist([shared(stage)]))
        return replace(self, stages=stages, sample=stage(self.sample, self.work))

    def held(self) -> "RemoteSource":
        if not (self.fits or self.is_costly):
            return self
        inputs = persist([call(_store, each, *self.stages) for each in self.inputs])
        stages = tuple(persist([shared(_from_array)]))
        work = replace(self.work, max_bytes=self.work.max_bytes - self.nbytes)
        return replace(self, inputs=inputs, stages=stages, work=work, is_costly=False)

    def summarize(self) -> Summary:
        parts = compute([call(_summarize, each, *self.stages) for each in self.inputs])
        summaries, rows = zip(*parts, strict=True)
        lowest, highest, means, sizes = np.array(summaries).T
        return Summary(
            lowest.min(),
            highest.max(),
            np.average(means, weights=rows),
            np.average(sizes, weights=rows),
        )


def _from_array(values: Any, _work: Work) -> Blocks:
    return Blocks.of(np.require(values, requirements="A"))


def _features(chunk: Any, stages: tuple[Parcel, ...]) -> Blocks:
    for stage in stages:
        chunk = stage.content(chunk, ONE_TASK)
    features: Blocks = chunk.in_full()
    return features


def _store(chunk: Any, *stages: Parcel) -> Array:
    return _features(chunk, stages).store(ONE_TASK)


def _summarize(chunk: Any, *stages: Parcel) -> tuple[list[float], int]:
    features = _features(chunk, stages)
    return list(vars(features.summarize(ONE_TASK)).values()), features.n_rows


def _add_up(job: Parcel, targets: Parcel, chunk: Any, *stages: Parcel) -> Array:
    term, outputs = job.content
    with blas_threads(1):
        source = LocalSource(_features(chunk, stages), ONE_TASK)
        return source.add_up(term, replace(targets.content, outputs=outputs))


def _sum(*parts: Array) -> Array:
    return sum(parts[1:], parts[0])
