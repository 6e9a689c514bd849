"""Matrices that are one value but for a few entries. Their work follows those entries."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import _core
from csim.blocks import Array, Blocks, Rows, Summary
from csim.converting import Converting
from csim.runtime import Work

# A csr_array of floats, whose rows have ascending columns and no duplicates.
Sparse: TypeAlias = Any


def native_rows(matrix: Sparse) -> "_core._SparseRows":
    offsets, columns = (np.ascontiguousarray(a, np.int64) for a in (matrix.indptr, matrix.indices))
    return offsets, columns, np.ascontiguousarray(matrix.data), matrix.shape[1]


def take_sparse_rows(matrix: Sparse, rows: Rows | None) -> Sparse:
    is_all = rows is None or (isinstance(rows, slice) and rows == slice(0, matrix.shape[0]))
    return matrix if is_all else matrix[rows]


def with_entries(matrix: Sparse, values: Array) -> Sparse:
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def blocks_of(values: Array | Sparse | Converting) -> Blocks:
    if isinstance(values, Converting):
        return values.blocks()
    return SparseBlocks.filled(values, 0.0) if issparse(values) else Blocks.of(values)


@dataclass(frozen=True)
class SparseBlocks(Blocks):
    matrix: Sparse = None
    # The value where there is no entry.
    fill: float = 0.0

    @staticmethod
    def filled(matrix: Sparse, fill: float) -> "SparseBlocks":
        def produce(rows: Rows) -> _core.Producer:
            return _core.stored_sparse(native_rows(take_sparse_rows(matrix, rows)), fill)

        n_rows, n_cols = matrix.shape
        return SparseBlocks(
            produce, n_rows, n_cols, matrix.dtype, 0.5 * n_cols, matrix=matrix, fill=fill
        )

    def less_fill(self) -> Sparse:
        entries = take_sparse_rows(self.matrix, self.rows)
        return (
            with_entries(entries, entries.data - self.dtype.type(self.fill))
            if self.fill
            else entries
        )

    def mapped(self, stage: Callable[[Blocks], Blocks], work: Work) -> Blocks:
        """Adds a stage that treats each value on its own."""
        row = np.append(self.matrix.data, self.dtype.type(self.fill))[None]
        try:
            values = stage(Blocks.of(row)).store(work.quietly())[0]
        except ValueError:
            return stage(self.in_full())  # Its error will name the right sample and column.
        mapped = SparseBlocks.filled(with_entries(self.matrix, values[:-1]), float(values[-1]))
        return mapped.take_rows(self.rows)

    def in_full(self) -> Blocks:
        return Blocks(
            self.produce, self.n_rows, self.n_cols, self.dtype, self.row_cost, rows=self.rows
        )

    @property
    def is_kept(self) -> bool:
        return True

    def kept(self, work: Work) -> Blocks:
        return self

    def take_cols(self, cols: Array | None) -> Blocks:
        if cols is None:
            return self
        return SparseBlocks.filled(self.matrix[:, cols].sorted_indices(), self.fill).take_rows(
            self.rows
        )

    def then(
        self, stage: Callable[[_core.Producer], _core.Producer], n_cols: int, row_cost: float
    ) -> Blocks:
        return self.in_full().then(stage, n_cols, row_cost)

    def then_in_python(
        self, stage: Callable[[Array, Array], Array], n_cols: int, work: Work
    ) -> Blocks:
        return self.in_full().then_in_python(stage, n_cols, work)

    def project(self, weights: Array, centre: Array | None, bias: Array | None = None) -> Blocks:
        with np.errstate(over="ignore", invalid="ignore"):
            base = np.full(self.n_cols, self.fill) - (0 if centre is None else centre)
            sums = self.less_fill() @ np.ascontiguousarray(weights.T, np.float64)
            sums += np.einsum("ij,j->i", weights, base) + (0 if bias is None else bias)
            sums = np.ascontiguousarray(sums, self.dtype)
        if not np.isfinite(sums).all():
            return self.in_full().project(weights, centre, bias)
        return Blocks.of(sums)

    def summarize(self, work: Work) -> Summary:
        entries = take_sparse_rows(self.matrix, self.rows).data
        cells = self.n_rows * self.n_cols
        found = Summary(self.fill, self.fill, self.fill, abs(self.fill))
        if len(entries) == 0:
            return found
        own, share = Blocks.of(entries[None]).summarize(work.quietly()), len(entries) / cells
        if share == 1:
            return own
        return replace(
            found,
            lowest=min(own.lowest, self.fill),
            highest=max(own.highest, self.fill),
            mean=share * own.mean + (1 - share) * self.fill,
            mean_size=share * own.mean_size + (1 - share) * abs(self.fill),
        )

    def sum_moments(self, weights: Array | None, shift: Array, work: Work) -> Array:
        entries = take_sparse_rows(self.matrix, self.rows)
        weights = np.ones(self.n_rows) if weights is None else weights
        each, columns = np.repeat(weights, np.diff(entries.indptr)), entries.indices
        absent = np.maximum(weights.sum() - np.bincount(columns, each, self.n_cols), 0)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(
                [
                    np.bincount(columns, each * (entries.data - shift[columns]) ** p, self.n_cols)
                    + absent * (self.fill - shift) ** p
                    for p in (1, 2)
                ]
            )
