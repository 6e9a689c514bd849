"""Features that lie on Dask's workers, as a source for the exact solver."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks, Summary, Work
from csim.blocks.blas import blas_threads
from csim.dask.chunks import Delayed, Payload, call, combine, compute, persist, shared
from csim.solvers.source import BlockSource, LocalSource, Stage, Term
from csim.solvers.targets import Targets

# Dask gives each task one core, and a task streams its chunk within this much memory.
ONE_TASK = Work(1, False, 2**26)


@dataclass(frozen=True)
class RemoteSource(BlockSource):
    # Delayed: each chunk's input to the stages, and its Targets.
    inputs: list[Delayed]
    targets: list[Delayed]
    # Delayed payloads, each sent once. The first turns an input into Blocks.
    stages: tuple[Delayed, ...]
    # The same features for a sample in this process.
    sample: Blocks
    total_rows: int
    work: Work
    # Whether the features are worth keeping even beyond the memory, which Dask then spills.
    is_costly: bool

    @property
    def local_rows(self) -> Blocks:
        return self.sample

    @property
    def n_rows(self) -> int:
        return self.total_rows

    def sum_blocks(self, term: Term, targets: Targets) -> Array:
        job = shared((term, targets.outputs))
        pairs = zip(self.inputs, self.targets, strict=True)
        total = combine([call(_sum_blocks, job, own, x, *self.stages) for x, own in pairs], _sum)
        return np.array(total)  # What arrives may be read-only.

    def then(self, stage: Stage) -> "RemoteSource":
        stages = (*self.stages, *persist([shared(stage)]))
        return replace(self, stages=stages, sample=stage(self.sample, self.work))

    def cached(self) -> "RemoteSource":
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
        mean, size = np.average([means, sizes], axis=1, weights=rows)
        return Summary(lowest.min(), highest.max(), mean, size)


def _from_array(values: Array, _work: Work) -> Blocks:
    return Blocks.of(np.require(values, requirements="A"))


def _features(chunk: Any, stages: tuple[Payload[Stage], ...]) -> Blocks:
    for stage in stages:
        chunk = stage.content(chunk, ONE_TASK)
    features: Blocks = chunk.densified()
    return features


def _store(chunk: Any, *stages: Payload[Stage]) -> Array:
    return _features(chunk, stages).store(ONE_TASK)


def _summarize(chunk: Any, *stages: Payload[Stage]) -> tuple[list[float], int]:
    features = _features(chunk, stages)
    return list(vars(features.summarize(ONE_TASK)).values())[:4], features.n_rows


def _sum_blocks(
    job: Payload[tuple[Term, Array]], targets: Payload[Targets], chunk: Any, *stages: Payload[Stage]
) -> Array:
    term, outputs = job.content
    with blas_threads(1):
        source = LocalSource(_features(chunk, stages), ONE_TASK)
        return source.sum_blocks(term, replace(targets.content, outputs=outputs))


def _sum(*parts: Array) -> Array:
    return sum(parts[1:], parts[0])
