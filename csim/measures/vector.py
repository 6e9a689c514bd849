"""The base of the measures on rows of numbers, which run one of the core's formulas."""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection, Work
from csim.blocks.converting import Converting
from csim.blocks.sparse import native_rows, take_sparse_rows
from csim.measures.base import Comparer, Measure
from csim.measures.scales import check_scale_length
from csim.samples.matrices import read_features, read_rows
from csim.samples.rows import Rows

# The most values of the samples that DSELECT lays out a second time.
COPIED_CELLS = 2**24
# The formulas of ⟨x, y⟩, to which only the features that both rows have add anything.
_PRODUCTS = ("linear", "polynomial", "sigmoid", "cosine")
# Those that have exact kernels for 8-bit integers.
_ON_BYTES = ("euclidean", "squared_euclidean", "manhattan", "gaussian", "laplacian")


def overlap_cost(entries: float, dtype: DType) -> float:
    """Return rough nanoseconds for a sum over what two rows share, if each has so many entries."""
    return 0.8 + 0.01 * dtype.itemsize * entries


class RowMeasure(Measure[Rows]):
    """A measure whose kernel runs its vector lanes over the landmarks."""

    symmetric = True

    def pair_cost(self, samples: Rows) -> float:
        if samples.is_sparse:
            return float(2 + 0.1 * samples.values.size / max(len(samples), 1))
        return 0.3 + 0.005 * samples.width * samples.values.dtype.itemsize

    def column_function(self, samples: Rows, dtype: DType, work: Work) -> Callable[[int], Array]:
        unswapped = super().column_function(samples, dtype, work)
        if samples.values.size > COPIED_CELLS or not self.symmetric:
            return unswapped
        # With the lanes over landmarks, a row is faster than a column.
        swapped = self.prepare(Rows(samples.unwrap()), dtype, work)

        def column(index: int) -> Array:
            try:
                row: Array = swapped(Rows(samples.values[[index]]), work).store(work)[0]
            except ValueError:
                return unswapped(index)  # Its error has the sample and the landmark in order.
            return row

        return column

    def _dense_blocks(self, samples: Rows, packed: "_core.DenseLandmarks", count: int) -> Blocks:
        flat = samples.values.reshape(len(samples), samples.width)
        # Rows that are picked out, or converted, are copied.
        chunk_rows = max(256, 4 * CHUNK_CELLS // samples.width)
        cost = self.pair_cost(samples) * count
        return Blocks(
            lambda rows: packed.against(flat[rows]), len(flat), count, flat.dtype, cost, chunk_rows
        )


class VectorMeasure(RowMeasure):
    """A formula of the core, on dense or sparse rows."""

    # The formula's name in the core.
    formula: ClassVar[str]
    # The attributes that the formula takes. A fitted one goes by its parameter's name.
    constants: ClassVar[tuple[str, ...]] = ()

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Rows:
        is_table = isinstance(X, np.ndarray) and X.ndim == 2 and X.size and not np.ma.isMA(X)
        if is_table and X.dtype in (np.uint8, np.int8) and self.formula in _ON_BYTES:
            return Rows(Converting(np.asarray(X), dtype))
        # These are for histograms, which are no tables.
        counts = self.formula in ("chi_squared", "histogram_intersection")
        return Rows((read_rows if counts else read_features)(X, dtype, name, work))

    def pair_cost(self, samples: Rows) -> float:
        if samples.is_sparse and self.formula in _PRODUCTS:
            return overlap_cost(samples.values.size / max(len(samples), 1), samples.values.dtype)
        return super().pair_cost(samples)

    @property
    def learns_variances(self) -> bool:
        names = ("gamma", "feature_scale")
        return any(isinstance(getattr(self, name, None), str) for name in names)

    def prepare(self, landmarks: Rows, dtype: DType, work: Work) -> Comparer[Rows]:
        count = len(landmarks)
        if (scale := getattr(self, "feature_scale_", None)) is not None:
            check_scale_length(scale, landmarks.width)

        @cache
        def dense() -> "_core.DenseLandmarks":
            values = landmarks.unwrap()
            return _core.prepare_dense(*self._formula(), scale, values, work.run(values.size))

        @cache
        def on_bytes(kind: DType) -> "_core.ByteLandmarks | None":
            takes = scale is None and self.formula in _ON_BYTES
            if not takes or (rows := _as_bytes(landmarks, kind)) is None:
                return None
            forms = kind == np.int8, dtype == np.float32
            return _core.prepare_bytes(*self._formula(), rows, *forms, work.run(rows.size))

        @cache
        def sparse() -> "_core.SparseLandmarks":
            rows = native_rows(csr_array(landmarks.unwrap()))
            return _core.prepare_sparse(*self._formula(), scale, rows, work.run(len(rows[2])))

        def compare(samples: Rows, _work: Work) -> Blocks:
            if samples.is_sparse or landmarks.is_sparse:
                return self._sparse_blocks(samples, sparse(), count)
            own = samples.values
            if isinstance(own, Converting) and (packed := on_bytes(own.original.dtype)):
                return self._byte_blocks(own, packed, count)
            return self._dense_blocks(samples, dense(), count)

        return compare

    def _formula(self) -> tuple[str, dict[str, float]]:
        """Return the formula to run, and its constants."""
        return self.formula, {key.rstrip("_"): float(getattr(self, key)) for key in self.constants}

    def _byte_blocks(self, rows: Converting, packed: "_core.ByteLandmarks", count: int) -> Blocks:
        def produce(some: Selection) -> _core.Producer:
            own = np.ascontiguousarray(rows.unconverted(some))
            return packed.against(own.view(np.uint8), own.dtype == np.int8)

        cost, at_once = (0.3 + 0.01 * rows.shape[1]) * count, 16 * CHUNK_CELLS // rows.shape[1]
        return Blocks(produce, len(rows), count, rows.dtype, cost, at_once)

    def _sparse_blocks(self, samples: Rows, packed: "_core.SparseLandmarks", count: int) -> Blocks:
        values = samples.values

        def produce(rows: Selection) -> _core.Producer:
            some = take_sparse_rows(values, rows) if samples.is_sparse else csr_array(values[rows])
            return packed.against(native_rows(some))

        at_once = max(1, len(samples) if samples.is_sparse else 4 * CHUNK_CELLS // samples.width)
        cost = self.pair_cost(samples) * count
        return Blocks(produce, len(samples), count, values.dtype, cost, at_once)


def _as_bytes(landmarks: Rows, kind: DType) -> Array | None:
    """Return the bytes of the landmarks as this type, if it is one of 8 bits that holds them."""
    if kind not in (np.uint8, np.int8) or landmarks.width > _core.MOST_BYTE_FEATURES:
        return None
    values = landmarks.values
    given = values.unconverted(slice(None)) if isinstance(values, Converting) else values
    with np.errstate(invalid="ignore"):
        rows = np.ascontiguousarray(given, kind)
    return rows.view(np.uint8) if given.dtype == kind or np.array_equal(rows, given) else None
