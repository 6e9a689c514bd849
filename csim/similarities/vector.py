"""The base of the measures that take sparse rows as well as dense ones."""

from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from csim import _core
from csim.blocks import CHUNK_CELLS, Blocks, Rows
from csim.inputs.items import join_items
from csim.inputs.matrices import read_rows
from csim.runtime import Work
from csim.similarities.dense import DenseMeasure
from csim.similarities.measure import Comparer, Samples
from csim.sparse_blocks import native_rows, take_sparse_rows

# By name. Defining a class is enough for `similarity="..."` and for saved models.
VECTOR_MEASURES: dict[str, type["VectorMeasure"]] = {}


class VectorMeasure(DenseMeasure):
    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_name" in vars(cls):
            VECTOR_MEASURES[cls._name] = cls

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Samples:
        return read_rows(X, dtype, name, work)

    @property
    def _uses_variances(self) -> bool:
        """Whether it learns anything from the samples, which is then from those alone."""
        return any(
            isinstance(getattr(self, name, None), str) for name in ("gamma", "feature_scale")
        )

    def _pair_cost(self, samples: Samples) -> float:
        if issparse(samples):
            return float(2 + 0.1 * samples.nnz / max(samples.shape[0], 1))
        return super()._pair_cost(samples)

    def _join_landmarks(self, first: Samples, second: Samples) -> Samples:
        return join_items([first, second])

    def _prepare(self, landmarks: Samples, dtype: np.dtype[Any], work: Work) -> Comparer:
        prepare = super()._prepare

        @cache
        def for_samples(sparse: bool) -> Comparer:
            return prepare(csr_array(landmarks) if sparse else landmarks, dtype, work)

        if issparse(landmarks):
            return prepare(landmarks, dtype, work)
        return lambda samples, work: for_samples(issparse(samples))(samples, work)

    def _pack(self, landmarks: Samples, work: Work) -> Any:
        if not issparse(landmarks):
            return super()._pack(landmarks, work)
        scale, run = self._feature_scale(landmarks), work.run(landmarks.nnz)
        return _core.prepare_sparse(*self._formula(), scale, native_rows(landmarks), run)

    def _blocks(self, samples: Samples, prepared: Any, n_landmarks: int) -> Blocks:
        if not isinstance(prepared, _core.SparseLandmarks32 | _core.SparseLandmarks64):
            return super()._blocks(samples, prepared, n_landmarks)

        def produce(rows: Rows) -> _core.Producer:
            some = (
                take_sparse_rows(samples, rows) if issparse(samples) else csr_array(samples[rows])
            )
            return prepared.against(native_rows(some))

        n_rows, width = samples.shape
        at_once = max(1, n_rows if issparse(samples) else 4 * CHUNK_CELLS // width)
        cost = self._pair_cost(samples) * n_landmarks
        return Blocks(produce, n_rows, n_landmarks, samples.dtype, cost, at_once)


def without_empty_columns(samples: Samples) -> Samples:
    """Hashed features can have far more columns than entries."""
    if not issparse(samples):
        return samples
    used, columns = np.unique(samples.indices, return_inverse=True)
    return csr_array((samples.data, columns, samples.indptr), (samples.shape[0], len(used) + 1))
