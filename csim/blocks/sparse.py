"""csr_array matrices with a fill value, as blocks whose cost follows their entries."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import _core
from csim.blocks import Array, Blocks, Selection, Summary, Work
from csim.blocks.chain import Stage
from csim.blocks.converting import Converting


def native_rows(matrix: csr_array) -> "_core.SparseArrays":
    offsets, columns = (np.ascontiguousarray(a, np.int64) for a in (matrix.indptr, matrix.indices))
    return offsets, columns, np.ascontiguousarray(matrix.data), matrix.shape[1]


def take_sparse_rows(matrix: csr_array, rows: Selection | None) -> csr_array:
    is_all = rows is None or (isinstance(rows, slice) and rows == slice(0, matrix.shape[0]))
    return matrix if is_all else matrix[rows]


def with_entries(matrix: csr_array, values: Array) -> csr_array:
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def exported(matrix: csr_array) -> csr_array:
    """Return the matrix with int32 indices where they fit, as scikit-learn often needs."""
    kind = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    parts = matrix.data, matrix.indices.astype(kind), matrix.indptr.astype(kind)
    return csr_array(parts, matrix.shape)


def blocks_of(values: Array | csr_array | Converting) -> Blocks:
    if isinstance(values, Converting):
        return values.blocks()
    return SparseBlocks.filled(values, 0.0) if issparse(values) else Blocks.of(values)


@dataclass(frozen=True)
class SparseBlocks(Blocks):
    # Floats, with ascending columns in each row and no duplicates.
    matrix: csr_array = None
    # The value where there is no entry.
    fill: float = 0.0

    @staticmethod
    def filled(matrix: csr_array, fill: float) -> "SparseBlocks":
        def produce(rows: Selection) -> _core.Producer:
            return _core.stored_sparse(native_rows(take_sparse_rows(matrix, rows)), fill)

        n_rows, n_cols = matrix.shape
        return SparseBlocks(
            produce, n_rows, n_cols, matrix.dtype, 0.5 * n_cols, matrix=matrix, fill=fill
        )

    def minus_fill(self) -> csr_array:
        entries = take_sparse_rows(self.matrix, self.rows)
        fill = self.dtype.type(self.fill)
        return with_entries(entries, entries.data - fill) if self.fill else entries

    def mapped(self, stage: Callable[[Blocks], Blocks], work: Work) -> Blocks:
        """Add a stage that treats each value on its own."""
        row = np.append(self.matrix.data, self.dtype.type(self.fill))[None]
        try:
            values = stage(Blocks.of(row)).store(work.quietly())[0]
        except ValueError:
            return stage(self.densified())  # Its error will name the right sample and column.
        mapped = SparseBlocks.filled(with_entries(self.matrix, values[:-1]), float(values[-1]))
        return mapped.take_rows(self.rows)

    def densified(self) -> Blocks:
        return Blocks(
            self.produce, self.n_rows, self.n_cols, self.dtype, self.row_cost, rows=self.rows
        )

    @property
    def is_stored(self) -> bool:
        return True

    def stored(self, work: Work) -> Blocks:
        return self

    def take_cols(self, cols: Array | None) -> Blocks:
        if cols is None:
            return self
        narrow = SparseBlocks.filled(self.matrix[:, cols].sorted_indices(), self.fill)
        return narrow.take_rows(self.rows)

    def then(self, stage: Stage, n_cols: int | None = None, cost: float | None = None) -> Blocks:
        return self.densified().then(stage, n_cols, cost)

    def then_in_python(
        self, stage: Callable[[Array, Array], Array], n_cols: int, work: Work
    ) -> Blocks:
        return self.densified().then_in_python(stage, n_cols, work)

    def project(self, weights: Array, centre: Array | None, bias: Array | None = None) -> Blocks:
        with np.errstate(over="ignore", invalid="ignore"):
            base = np.full(self.n_cols, self.fill) - (0 if centre is None else centre)
            sums = self.minus_fill() @ np.ascontiguousarray(weights.T, np.float64)
            sums += np.einsum("ij,j->i", weights, base) + (0 if bias is None else bias)
            sums = np.ascontiguousarray(sums, self.dtype)
        if not np.isfinite(sums).all():
            return self.densified().project(weights, centre, bias)
        return Blocks.of(sums)

    def summarize(self, work: Work) -> Summary:
        entries = take_sparse_rows(self.matrix, self.rows).data
        cells = self.n_rows * self.n_cols
        if len(entries) == 0:
            return Summary(self.fill, self.fill, self.fill, abs(self.fill))
        own, share = Blocks.of(entries[None]).summarize(work.quietly()), len(entries) / cells
        if share == 1:
            return own
        lowest, highest = min(own.lowest, self.fill), max(own.highest, self.fill)
        mean = share * own.mean + (1 - share) * self.fill
        return Summary(lowest, highest, mean, share * own.mean_size + (1 - share) * abs(self.fill))

    def sum_moments(self, weights: Array | None, shift: Array, work: Work) -> Array:
        entries = take_sparse_rows(self.matrix, self.rows)
        weights = np.ones(self.n_rows) if weights is None else weights
        each, columns = np.repeat(weights, np.diff(entries.indptr)), entries.indices
        absent = np.maximum(weights.sum() - np.bincount(columns, each, self.n_cols), 0)
        with np.errstate(over="ignore", invalid="ignore"):
            present, missing = entries.data - shift[columns], self.fill - shift
            sums = [np.bincount(columns, each * present**p, self.n_cols) for p in (1, 2)]
            return np.array([sums[0] + absent * missing, sums[1] + absent * missing**2])
