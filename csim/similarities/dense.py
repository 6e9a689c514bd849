"""The base of the measures on rows of numbers."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks
from csim.runtime import Work
from csim.similarities.measure import Measure
from csim.tables import read_matrix


class DenseMeasure(Measure):
    symmetric = True
    # The formula's name in the core, and in `similarity="..."`.
    _name: ClassVar[str]

    def _formula(self) -> tuple[str, dict[str, float]]:
        """The formula to run, and its constants."""
        return self._name, {}

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Array:
        return read_matrix(X, dtype, name, work)

    def _width(self, samples: Array) -> int:
        return math.prod(samples.shape[1:])

    def _flat(self, samples: Array) -> Array:
        return samples.reshape(len(samples), self._width(samples))

    def _pair_cost(self, samples: Array) -> float:
        return 0.3 + 0.005 * self._width(samples) * samples.itemsize

    def _prepare(self, landmarks: Array, work: Work) -> "_core._Landmarks":
        scale = getattr(self, "feature_scale_", None)
        if scale is not None and len(scale) != landmarks.shape[1]:
            raise ValueError(
                f"feature_scale has {len(scale)} values, but the samples have "
                f"{landmarks.shape[1]} features."
            )
        return _core.prepare_dense(*self._formula(), scale, landmarks, work.run(landmarks.size))

    def _compare(
        self, samples: Array, landmarks: Array, dtype: np.dtype[Any], work: Work
    ) -> Blocks:
        return self._blocks(samples, self._prepare(landmarks, work), len(landmarks))

    def _blocks(self, samples: Array, prepared: "_core._Landmarks", n_landmarks: int) -> Blocks:
        cost = self._pair_cost(samples) * n_landmarks
        return Blocks(
            lambda rows: prepared.against(self._flat(samples)[rows]),
            len(samples),
            n_landmarks,
            samples.dtype,
            cost,
        )

    def _columns(self, samples: Array, dtype: np.dtype[Any], work: Work) -> Callable[[int], Array]:
        # The vector lanes run over landmarks. These measures are symmetric, so a row will do.
        prepared = self._prepare(samples, work)
        unswapped = super()._columns(samples, dtype, work)

        def column(index: int) -> Array:
            try:
                row: Array = self._blocks(samples[[index]], prepared, len(samples)).store(work)[0]
            except ValueError:
                return unswapped(index)  # Its error has the sample and the landmark in order.
            return row

        return column


def feature_variances(samples: Array, work: Work) -> Array:
    shift = samples[0].astype(np.float64)
    mean, square = Blocks.of(samples).sum_moments(None, shift, work) / len(samples)
    if not np.isfinite(square).all():
        raise ValueError(
            f"The variance of column {np.argmin(np.isfinite(square))} overflows. Rescale the data."
        )
    variances: Array = np.maximum(square - mean**2, 0)
    return variances
