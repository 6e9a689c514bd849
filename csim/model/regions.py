"""Which cells a sample belongs to, and how much, by the measure alone."""

from dataclasses import dataclass

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, Work
from csim.blocks.nearest import closest
from csim.model.landmarks import Landmarks
from csim.support.state import require, require_array, require_indices

# A sample counts for no more cells than this.
MOST_BLENDED = 3


@dataclass(frozen=True, eq=False)
class Regions:
    """A sample's value for a cell is the mean over that cell's prototypes, plus its offset."""

    prototypes: Landmarks
    # A column for each cell, of positions among the prototypes.
    members: Array
    offsets: Array
    # How much worse than its best a sample's value for the cell may be, and still count.
    widths: Array

    def __len__(self) -> int:
        return len(self.offsets)

    def check_state(self) -> None:
        require_indices(self.members, "the cells' prototypes", (None, None), len(self.prototypes))
        for each in (self.offsets, self.widths):
            require_array(each, "the cells' borders", self.members.shape[1:])
        require((self.widths >= 0).all(), "a cell's border is negative")

    def means(self, values: Blocks) -> Blocks:
        """Turn the values against the prototypes into a column for each cell."""
        columns, offsets = self.members.ravel(), self.offsets.astype(values.dtype)
        return values.then(
            lambda p: _core.column_means(p, columns, offsets), len(self), len(columns)
        )

    def nearest(self, values: Blocks, work: Work) -> tuple[Array, Array]:
        """Return each sample's best cells, and how far each falls behind the first."""
        shape = values.n_rows, min(len(self), MOST_BLENDED)
        kind, wide = self.prototypes.measure.kind, np.dtype(np.float64)
        found, cells = closest([self.means(values)], shape, kind, wide, work)
        return cells, np.abs(found - found[:, :1])

    def shares(self, cells: Array, gaps: Array) -> Array:
        """Return those cells' weights, which fall linearly to 0 at each one's edge and sum to 1."""
        widths = self.widths[cells]
        weights = 1 - np.divide(gaps, widths, out=np.ones(gaps.shape), where=gaps < widths)
        weights[:, 0] = 1
        shares: Array = weights / weights.sum(axis=1, keepdims=True)
        return shares
