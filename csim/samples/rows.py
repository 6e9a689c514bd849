"""Samples that are rows of numbers, and those that are rows of a precomputed matrix."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import defaults
from csim.blocks import CHUNK_CELLS, Array, Work
from csim.blocks.converting import Converting
from csim.blocks.sparse import blocks_of
from csim.samples.axes import Axis, reordering
from csim.samples.base import Samples
from csim.samples.items import Items, join_items
from csim.samples.outliers import scattered_rows, usual_variances, wild_bounds

_SAMPLED_ROWS = 256
# Of sparse rows, only the columns that vary most are searched for wild values.
_SPARSE_SUSPECTS = 16


@dataclass(frozen=True, eq=False)
class Rows(Samples):
    """Dense or sparse rows, or a stack of images."""

    values: Array | Converting | csr_array

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, indices: Array) -> Self:
        return replace(self, values=self.values[indices])

    def select(self, indices: Array) -> Self:
        values = self.values
        if self.is_sparse or values.size < CHUNK_CELLS:
            return self.take(indices)
        if not isinstance(values, Converting):
            return replace(self, values=Converting(values, values.dtype, indices))
        rows = indices if values.rows is None else values.rows[indices]
        return replace(self, values=replace(values, rows=rows))

    def concatenate(self, other: Self) -> Self:
        return replace(self, values=join_items([self.unwrap(), other.unwrap()]))

    def unwrap(self) -> Array | csr_array:
        return self.values[:] if isinstance(self.values, Converting) else self.values

    @property
    def width(self) -> int:
        return math.prod(self.values.shape[1:])

    @property
    def is_sparse(self) -> bool:
        return bool(issparse(self.values))

    def first_row(self) -> Array:
        first = self.take(np.zeros(1, np.int64)).unwrap()
        row: Array = (csr_array(first).toarray() if self.is_sparse else first)[0]
        return row

    def variances(self, work: Work) -> Array:
        """Return the variance of each column."""
        shift = self.first_row().astype(np.float64)
        mean, square = blocks_of(self.values).sum_moments(None, shift, work) / len(self)
        if not (is_finite := np.isfinite(square)).all():
            raise ValueError(
                f"The variance of column {is_finite.argmin()} overflows. Rescale the data."
            )
        variances: Array = np.maximum(square - mean**2, 0)
        return variances

    def suspect_columns(self, variances: Array, least_share: float) -> Array:
        """Return the dense columns that vary much more than a sample without wild values does."""
        large = np.flatnonzero(variances > least_share * variances.sum())
        some = self.values[scattered_rows(len(self), _SAMPLED_ROWS)][:, large]
        return large[variances[large] > 2 * usual_variances(some)] if len(large) else large

    def robust_variances(self, work: Work, least_share: float = 0) -> Array:
        """Return the variances that the columns have with their wild values clipped.

        Columns with under `least_share` of the total variance are not searched for any.
        """
        variances = self.variances(work)
        if self.is_sparse:
            suspects = np.argsort(-variances)[:_SPARSE_SUSPECTS]
        else:
            suspects = self.suspect_columns(variances, least_share)
        for columns in np.array_split(suspects, 1 + len(suspects) * len(self) // CHUNK_CELLS):
            if len(columns):
                cells = blocks_of(self.values).take_cols(columns).store(work.quietly())
                low, high = wild_bounds(cells)
                clipped = np.clip(cells, low, high).var(axis=0)
                matters = np.isfinite(low) & (2 * clipped < variances[columns])
                variances[columns[matters]] = clipped[matters]
                # One value alone has nothing in its column to be judged by.
                is_lone = (cells != np.median(cells, axis=0)).sum(axis=0) == 1
                rest = np.delete(variances, columns[is_lone]).sum() or np.inf
                is_wild = variances[columns] > defaults.WILD_GAP**2 * rest
                variances[columns[is_lone & is_wild & (len(self) >= defaults.FEWEST_SAMPLES)]] = 0
        return variances


@dataclass(frozen=True, eq=False)
class Histograms(Rows):
    """Dense rows of masses, perhaps with named bins."""

    bins: Axis | None = None

    def in_order(self, bins: Axis | None, name: str) -> Self:
        order = reordering(bins, self.bins, name, "bin")
        return self if order is None else type(self)(np.take(self.values, order, axis=1), bins)


class ColumnNumbers(Items):
    """The landmarks of a precomputed matrix."""

    items: Array

    @property
    def column_numbers(self) -> Array:
        return self.items

    def distinct(self) -> tuple[Self, Array]:
        numbers, positions = np.unique(self.items, return_inverse=True)
        return replace(self, items=numbers), positions


@dataclass(frozen=True, eq=False)
class ValueMatrix(Rows):
    """A precomputed matrix. If it is square, its columns are its own samples."""

    is_square: bool
    # The labels of the columns, and whether they were put in the order of the rows.
    ids: Axis | None = None
    is_reordered: bool = False
    # A label that only one axis has, though they share others.
    stray_id: str | None = None
    # The column that each row is, if only some rows are left.
    own_columns: Array | None = None
    holds_values = True

    @property
    def can_be_landmarks(self) -> bool:
        return self.is_square

    def as_landmarks(self, indices: Array) -> ColumnNumbers:
        return ColumnNumbers(indices if self.own_columns is None else self.own_columns[indices])

    def select(self, indices: Array) -> Self:
        own = self.as_landmarks(indices).items if self.is_square else None
        return replace(super().select(indices), own_columns=own)
