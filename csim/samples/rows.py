"""Samples that are rows of numbers, and those that are rows of a precomputed matrix."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, issparse

from csim.blocks import Array, Work
from csim.blocks.converting import Converting
from csim.blocks.sparse import blocks_of
from csim.samples.axes import Axis, reordering
from csim.samples.base import Samples
from csim.samples.items import Items, join_items


@dataclass(frozen=True, eq=False)
class Rows(Samples):
    """Dense or sparse rows, or a stack of images."""

    values: Array | Converting | csr_array

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, indices: Array) -> Self:
        return replace(self, values=self.values[indices])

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


@dataclass(frozen=True, eq=False)
class Histograms(Rows):
    """Dense rows of masses, perhaps with named bins."""

    values: Array
    bins: Axis | None = None

    def in_order(self, bins: Axis | None, name: str) -> Self:
        order = reordering(bins, self.bins, name, "bin")
        return self if order is None else type(self)(self.values.take(order, axis=1), bins)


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
    holds_values = True

    @property
    def can_be_landmarks(self) -> bool:
        return self.is_square

    def as_landmarks(self, indices: Array) -> ColumnNumbers:
        return ColumnNumbers(indices)
