"""Matrices that are made block by block: the seam between measures and their users.

    measure or array -> stages (transfer, pairs, projection) -> consumer (store, summarize, ...)

Stages only describe work. A consumer runs the whole chain on each block while it is in cache.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

import numpy as np

from csim import _core
from csim.blocks.memory import Array, DType, allocate
from csim.blocks.work import Work

Selection: TypeAlias = slice | Array
Stage: TypeAlias = Callable[[_core.Producer], _core.Producer]
Result = TypeVar("Result")
Consumer: TypeAlias = Callable[[_core.Producer, slice, _core.Run], Result]

# How many values exist at once where a stage has to pass through Python.
CHUNK_CELLS = 2**20

_FAULTS = {
    "transport": "The earth mover's distance of sample {row} and landmark {col} can't be found "
    "exactly: its costs span too wide a range.",
    "status": "The compiled function failed on sample {row} and landmark {col}: it did not return "
    "CSIM_OK, which is 1.",
    "gaps": "Sample {row} and landmark {col} have no column in which both have a value. Drop such "
    "rows, or give them a distance with Gower(fill_value=1).",
}
_OVERFLOWS = {
    "measure": "The measure's value for sample {row} and landmark {col}",
    "transfer": "The transfer's value for sample {row} in column {col}",
    "difference": "The difference of similarities for sample {row} and pair {col}",
    "projection": "The weighted sum of the features of sample {row}",
}


@dataclass(frozen=True)
class Summary:
    """The range, mean and mean absolute value of a matrix."""

    lowest: float
    highest: float
    mean: float
    mean_size: float
    # The size that the values were clipped to first.
    bound: float = math.inf


@dataclass(frozen=True)
class Blocks:
    """A matrix of finite values with a row for each sample."""

    produce: Callable[[Selection], _core.Producer]
    n_rows: int
    n_cols: int
    dtype: DType
    # Rough nanoseconds for one row.
    row_cost: float
    # The most rows that `produce` is asked for at once.
    chunk_rows: int = sys.maxsize
    # The rows of `produce` that this matrix consists of; None for all.
    rows: Array | None = None
    # The array behind the matrix, if there is one.
    values: Array | None = None
    # Where its columns start, if it is a part of a wider matrix.
    first_col: int = 0

    @staticmethod
    def of(values: Array, cols: Array | None = None) -> "Blocks":
        """Wrap a finite array with contiguous rows, or some of its columns."""

        def produce(rows: Selection) -> _core.Producer:
            if isinstance(rows, slice):
                return _core.stored(values[rows], None, cols)
            return _core.stored(values, rows, cols)

        n_cols = values.shape[1] if cols is None else len(cols)
        whole = values if cols is None else None
        return Blocks(produce, len(values), n_cols, values.dtype, 0.5 * n_cols, values=whole)

    @staticmethod
    def sum(terms: Sequence["Blocks"]) -> "Blocks":
        """Add up matrices of one shape and dtype, a block at a time."""

        def produce(rows: Selection) -> _core.Producer:
            return _core.summed(
                tuple(t.produce(rows if t.rows is None else t.rows[rows]) for t in terms)
            )

        first, cost = terms[0], sum(term.row_cost for term in terms)
        chunk_rows = min(term.chunk_rows for term in terms)
        return Blocks(produce, first.n_rows, first.n_cols, first.dtype, cost, chunk_rows)

    def take_rows(self, rows: Array | None) -> "Blocks":
        if rows is None:
            return self
        chosen = np.ascontiguousarray(rows if self.rows is None else self.rows[rows], np.int64)
        return replace(self, n_rows=len(chosen), rows=chosen, values=None)

    @property
    def nbytes(self) -> int:
        return self.n_rows * self.n_cols * self.dtype.itemsize

    @property
    def is_stored(self) -> bool:
        return self.values is not None

    def take_cols(self, cols: Array | None) -> "Blocks":
        if cols is None:
            return self
        if self.values is not None:
            return Blocks.of(self.values, cols)
        return self.then(lambda producer: _core.some_columns(producer, cols), len(cols))

    def densified(self) -> "Blocks":
        """Return the same matrix, no longer treated as sparse."""
        return self

    def stored(self, work: Work) -> "Blocks":
        """Return the same matrix with its values computed and stored."""
        return Blocks.of(self.in_memory(work))

    def then(self, stage: Stage, n_cols: int | None = None, cost: float | None = None) -> "Blocks":
        """Add a native stage. By default it keeps the width, and takes a nanosecond a value."""
        n_cols = self.n_cols if n_cols is None else n_cols
        row_cost = self.row_cost + (n_cols if cost is None else cost)
        staged = replace(self, n_cols=n_cols, row_cost=row_cost, values=None)
        return replace(staged, produce=lambda rows: stage(self.produce(rows)))

    def then_in_python(
        self, stage: Callable[[Array, Array], Array], n_cols: int, work: Work
    ) -> "Blocks":
        """Add stage(values, sample numbers), which must give a finite array of this dtype."""

        def produce(rows: Selection) -> _core.Producer:
            samples = row_numbers(rows)
            chunk = replace(self, n_rows=len(samples), rows=samples, values=None)
            return _core.stored(stage(chunk.store(work.quietly()), samples), None, None)

        chunk_rows = min(self.chunk_rows, max(1, CHUNK_CELLS // max(n_cols, self.n_cols)))
        return replace(self, produce=produce, n_cols=n_cols, chunk_rows=chunk_rows, values=None)

    def project(self, weights: Array, centre: Array | None, bias: Array | None = None) -> "Blocks":
        """Add the stage (row - centre) @ weights.T + bias."""
        with np.errstate(over="ignore"):  # The stage reports what overflows.
            matrix = np.ascontiguousarray(weights, self.dtype)
            shift = None if centre is None else centre.astype(self.dtype)
            offset = None if bias is None else bias.astype(self.dtype)
        cost = 0.005 * matrix.nbytes + 0.1 * self.n_cols
        return self.then(lambda p: _core.projected(p, matrix, shift, offset), len(matrix), cost)

    def hstack(self, branches: Sequence[Callable[["Blocks"], "Blocks"]], work: Work) -> "Blocks":
        """Join the columns of several chains of stages, computing this matrix only once."""
        if len(branches) == 1:
            return branches[0](self)

        def join(values: Array, samples: Array) -> Array:
            def produce(rows: Selection) -> _core.Producer:
                found = np.searchsorted(samples, row_numbers(rows), sorter=order)
                return _core.stored(values, order[found], None)

            # Under the samples' own numbers, so that errors name the right one.
            order = np.argsort(samples)
            chunk = replace(Blocks.of(values), produce=produce, rows=samples, values=None)
            return np.hstack([branch(chunk).store(work.quietly()) for branch in branches])

        return self.then_in_python(join, sum(branch(self).n_cols for branch in branches), work)

    def consume(self, consumer: Consumer[Result], work: Work, label: str) -> list[Result]:
        """Call consumer(producer, its rows, run) on each chunk of rows in turn."""
        results = []
        with work.progress(label, self.n_rows * self.n_cols, " values") as report:
            threads = work.threads(min(self.n_rows, self.chunk_rows) * self.row_cost)
            run = _core.Run(threads, report)
            for first in range(0, self.n_rows if self.n_cols else 0, self.chunk_rows):
                chunk = slice(first, min(self.n_rows, first + self.chunk_rows))
                rows = chunk if self.rows is None else self.rows[chunk]
                try:
                    results.append(consumer(self.produce(rows), chunk, run))
                except _core.NotFinite as error:
                    raise self._overflow(error, rows) from None
                report(run.done)
        return results

    def store(self, work: Work, label: str = "comparing", out: Array | None = None) -> Array:
        """Write the matrix into `out`, or into a new array."""
        target = allocate(self.n_rows, self.n_cols, self.dtype) if out is None else out
        if has_native_layout(target):
            self.consume(lambda p, chunk, run: _core.store(p, target[chunk], run), work, label)
            return target

        def store_by_copy(producer: _core.Producer, chunk: slice, run: _core.Run) -> None:
            values = np.empty(target[chunk].shape, self.dtype)
            _core.store(producer, values, run)
            target[chunk] = values

        chunk_rows = min(self.chunk_rows, max(1, CHUNK_CELLS // max(self.n_cols, 1)))
        replace(self, chunk_rows=chunk_rows).consume(store_by_copy, work, label)
        return target

    def in_memory(self, work: Work, label: str = "comparing") -> Array:
        """Like `store`, but may give the array behind the matrix, which must not be changed."""
        return self.store(work, label) if self.values is None else self.values

    def summarize(self, work: Work) -> Summary:
        parts = self.consume(lambda p, _chunk, run: _core.summarize(p, run), work, "scaling")
        lowest, highest, sums, sizes = zip(*parts, strict=True)
        cells = self.n_rows * self.n_cols
        return Summary(min(lowest), max(highest), sum(sums) / cells, sum(sizes) / cells)

    def sum_moments(self, weights: Array | None, shift: Array, work: Work) -> Array:
        """Return two rows: each column's weighted sum of (value - shift), and of its square."""

        def consumer(producer: _core.Producer, chunk: slice, run: _core.Run) -> Array:
            own = None if weights is None else weights[chunk]
            return _core.sum_moments(producer, own, shift, run)

        sums: Array = np.sum(self.consume(consumer, work.quietly(), "moments"), axis=0)
        return sums.reshape(2, self.n_cols)

    def _overflow(self, error: _core.NotFinite, rows: Selection) -> ValueError:
        row, col, stage = error.args
        place = {"row": row_numbers(rows)[row], "col": self.first_col + col}
        if stage in _FAULTS:
            return ValueError(_FAULTS[stage].format(**place))
        subject = _OVERFLOWS[stage].format(**place)
        advice = "Rescale the data" + (", or use float64." if self.dtype == np.float32 else ".")
        return ValueError(f"{subject} is undefined, or overflows {self.dtype}. {advice}")


def row_numbers(rows: Selection) -> Array:
    return np.arange(rows.start, rows.stop, dtype=np.int64) if isinstance(rows, slice) else rows


def has_native_layout(values: Array) -> bool:
    """Whether the core can use a matrix where it lies."""
    return values.flags.aligned and values.dtype.isnative and values.strides[-1] == values.itemsize
