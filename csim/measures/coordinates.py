"""A distance that sums over columns, as a function of a factor for each."""

from dataclasses import dataclass

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, Work


@dataclass(frozen=True)
class Coordinates:
    # float64 rows, whose columns vary by about 1. Only Gower's may have gaps.
    values: Array
    # "euclidean", "squared_euclidean", "manhattan" or "gower".
    formula: str
    # For Gower's distance: the most that each column can differ by.
    caps: Array | None = None

    def distances(self, rows: Array, landmarks: Array, factors: Array, work: Work) -> Array:
        own, others = self.values[rows], self.values[landmarks]
        if self.caps is None:
            own, others = own * factors, others * factors
            prepared = _core.prepare_dense(self.formula, {}, None, others, work.run(0))
        else:
            prepared = _core.prepare_gower(factors, self.caps, 1.0, others)
        cost = len(others) * (1 + 0.05 * len(factors))
        blocks = Blocks(
            lambda some: prepared.against(own[some]), len(own), len(others), own.dtype, cost
        )
        return blocks.store(work.quietly())

    def gradient(
        self,
        rows: Array,
        landmarks: Array,
        factors: Array,
        distances: Array,
        slopes: Array,
        work: Work,
    ) -> Array:
        """Return a loss's gradient by the factors' logarithms, given that by the distances."""
        own, others = self.values[rows], self.values[landmarks]
        squared = self.formula.endswith("euclidean")
        if self.formula == "squared_euclidean":
            slopes = 2 * slopes
        elif squared:
            slopes = slopes / np.maximum(distances, 1e-9)
        elif self.caps is not None:
            slopes = slopes / np.maximum(1.0 * ~np.isnan(own) @ ~np.isnan(others).T, 1)
        caps = np.full(len(factors), np.inf) if self.caps is None else self.caps
        run = work.run(0.05 * slopes.size * len(factors))
        sums = _core.sum_differences(own, others.T.copy(), slopes, caps, squared=squared, run=run)
        gradient: Array = sums * factors ** (2 if squared else 1)
        return gradient
