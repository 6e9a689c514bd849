"""The base of the measures on dense rows of numbers."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks
from csim.runtime import Work
from csim.similarities.measure import Comparer, Measure
from csim.similarities.scales import check_scale_length

# The most values of the samples that DSELECT lays out a second time.
COPIED_CELLS = 2**24


class DenseMeasure(Measure):
    symmetric = True
    # The formula's name in the core, and in `similarity="..."`.
    _name: ClassVar[str]
    # The attributes that the formula takes. A fitted one goes by its parameter's name.
    _constants: ClassVar[tuple[str, ...]] = ()

    def _formula(self) -> tuple[str, dict[str, float]]:
        """The formula to run, and its constants."""
        return self._name, {key.rstrip("_"): float(getattr(self, key)) for key in self._constants}

    def _width(self, samples: Array) -> int:
        return math.prod(samples.shape[1:])

    def _flat(self, samples: Array) -> Array:
        return samples.reshape(len(samples), self._width(samples))

    def _pair_cost(self, samples: Array) -> float:
        return 0.3 + 0.005 * self._width(samples) * samples.itemsize

    def _feature_scale(self, landmarks: Array) -> Array | None:
        scale: Array | None = getattr(self, "feature_scale_", None)
        if scale is not None:
            check_scale_length(scale, landmarks.shape[1])
        return scale

    def _pack(self, landmarks: Array, work: Work) -> "_core._Landmarks":
        scale, run = self._feature_scale(landmarks), work.run(landmarks.size)
        return _core.prepare_dense(*self._formula(), scale, landmarks, run)

    def _prepare(self, landmarks: Array, dtype: np.dtype[Any], work: Work) -> Comparer:
        packed, count = self._pack(landmarks, work), self._count(landmarks)
        return lambda samples, _work: self._blocks(samples, packed, count)

    def _blocks(self, samples: Array, prepared: "_core._Landmarks", n_landmarks: int) -> Blocks:
        cost = self._pair_cost(samples) * n_landmarks
        return Blocks(
            lambda rows: prepared.against(self._flat(samples)[rows]),
            len(samples),
            n_landmarks,
            samples.dtype,
            cost,
            # Rows that are picked out, or converted, are copied.
            max(256, 4 * CHUNK_CELLS // self._width(samples)),
        )

    def _columns(self, samples: Array, dtype: np.dtype[Any], work: Work) -> Callable[[int], Array]:
        if samples.size > COPIED_CELLS or not self.symmetric:
            return super()._columns(samples, dtype, work)
        # The vector lanes run over landmarks, so a row is faster than a column.
        swapped = self._prepare(samples[:], dtype, work)
        unswapped = super()._columns(samples, dtype, work)

        def column(index: int) -> Array:
            try:
                row: Array = swapped(samples[[index]], work).store(work)[0]
            except ValueError:
                return unswapped(index)  # Its error has the sample and the landmark in order.
            return row

        return column
