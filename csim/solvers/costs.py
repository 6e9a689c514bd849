"""Rough nanoseconds of one core for a solver's steps. Choices go by these, not by the clock."""

from typing import NamedTuple

import numpy as np

from csim import defaults
from csim.blocks import DType
from csim.solvers.objective import Objective
from csim.solvers.source import BlockSource

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)


class Costs(NamedTuple):
    n_rows: int
    n_cols: int
    itemsize: int
    # Of making a row's features, on average over those that are stored and the others.
    row: float
    # What a sketch's products may cost, in passes.
    sketch_passes: float

    @staticmethod
    def of(source: BlockSource, objective: Objective) -> "Costs":
        making = source.streamed_share * source.local_rows.row_cost
        passes = defaults.SKETCH_PASSES[objective.loss != "squared"]
        return Costs(source.n_rows, source.n_cols, source.dtype.itemsize, making, passes)

    def of_pass(self, n_problems: int) -> float:
        per_byte = defaults.READING_COST + defaults.FUSED_COST * n_problems
        return self.n_rows * (self.row + self.n_cols * self.itemsize * per_byte)

    def of_products(self, n_rows: float, dtype: DType) -> float:
        """Of the inner products of all the columns, over so many rows."""
        return defaults.PRODUCT_COST * dtype.itemsize * n_rows * self.n_cols**2 / 2

    def of_factoring(self, dtype: DType) -> float:
        return self.of_products(self.n_cols / 2, dtype)

    def sketch_rows(self, n_problems: int, dtype: DType) -> float:
        """Return the sketch's height: the least that works, or more if passes are costly."""
        cheap = self.sketch_passes * self.of_pass(n_problems) / self.of_products(1, dtype)
        return min(self.n_rows, max(defaults.SKETCH_ROWS_PER_COLUMN * self.n_cols, cheap))

    def of_preconditioner(self, n_problems: int, dtype: DType) -> float:
        products = self.of_products(self.sketch_rows(n_problems, dtype), dtype)
        return 2 * self.of_pass(1) + products + self.of_factoring(dtype)

    def of_whitening_products(self) -> float:
        """Of turning the columns' inner products into those of whitened columns."""
        return self.of_products(4 * self.n_cols, DOUBLE)
