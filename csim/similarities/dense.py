"""The base of the measures on dense rows of numbers."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks
from csim.runtime import Work
from csim.similarities.measure import Measure
from csim.similarities.scales import check_scale_length

# The most values of the samples that DSELECT lays out a second time.
COPIED_CELLS = 2**24


class DenseMeasure(Measure):
    symmetric = True
    # The formula's name in the core, and in `similarity="..."`.
    _name: ClassVar[str]

    def _formula(self) -> tuple[str, dict[str, float]]:
        """The formula to run, and its constants."""
        return self._name, {}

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

    def _prepare(self, landmarks: Array, work: Work) -> "_core._Landmarks":
        scale, run = self._feature_scale(landmarks), work.run(landmarks.size)
        return _core.prepare_dense(*self._formula(), scale, landmarks, run)

    def _compare(
        self, samples: Array, landmarks: Array, dtype: np.dtype[Any], work: Work
    ) -> Blocks:
        return self._blocks(samples, self._prepare(landmarks, work), self._count(landmarks))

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
        if samples.size > COPIED_CELLS:
            return super()._columns(samples, dtype, work)
        # The vector lanes run over landmarks. These measures are symmetric, so a row will do.
        prepared, count = self._prepare(samples[:], work), self._count(samples)
        unswapped = super()._columns(samples, dtype, work)

        def column(index: int) -> Array:
            try:
                row: Array = self._blocks(samples[[index]], prepared, count).store(work)[0]
            except ValueError:
                return unswapped(index)  # Its error has the sample and the landmark in order.
            return row

        return column
