"""The similarities of fingerprints: rows of bits or of counts, and RDKit's vectors."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import InputTags

from csim import _core, defaults
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection, Work
from csim.blocks.converting import Converting
from csim.blocks.sparse import native_rows, take_sparse_rows
from csim.measures.base import Comparer
from csim.measures.vector import VectorMeasure, overlap_cost
from csim.samples.fingerprints import holds_fingerprints, read_fingerprints
from csim.samples.matrices import read_counts, refuse_negative
from csim.samples.rows import Rows

# The rows that `pair_cost` looks at.
_SAMPLED_ROWS = 32


class FingerprintMeasure(VectorMeasure):
    """A measure that is the Jaccard index on zeros and ones, which it packs into bits."""

    kind = "similarity"
    is_definite = True

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Rows:
        rows = read_fingerprints(X, name) if holds_fingerprints(X) else X
        return Rows(read_counts(rows, dtype, name, work))

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> Rows:
        # A model holds its landmarks in its own precision.
        return Rows(super().read_landmarks(X, width, dtype, name, work).unwrap())

    def pair_cost(self, samples: Rows) -> float:
        values = samples.values
        some: Any = values[np.arange(0, len(samples), len(samples) // _SAMPLED_ROWS + 1)]
        cells = some.data if samples.is_sparse else some
        n_entries = np.count_nonzero(cells)
        entries = n_entries / max(some.shape[0], 1)
        cost = overlap_cost(entries, values.dtype)
        if n_entries == np.count_nonzero(cells == 1):
            return min(cost, 0.5 + 0.035 * min(entries, samples.width / 32))
        if self.formula == "tanimoto" and entries >= defaults.CROWDED_SHARE * samples.width:
            return super().pair_cost(samples)
        return cost

    def prepare(self, landmarks: Rows, dtype: DType, work: Work) -> Comparer[Rows]:
        values, count = landmarks.values, len(landmarks)
        rows, is_single = _native(values, slice(0, count)), values.dtype == np.float32
        packed = _core.prepare_fingerprints(self.formula, rows, is_single, work.run(values.size))
        if packed is None:
            return super().prepare(landmarks, dtype, work)
        cost = self.pair_cost(landmarks) * count

        def compare(samples: Rows, _work: Work) -> Blocks:
            def produce(rows: Selection) -> _core.Producer:
                return packed.against(_native(samples.values, rows))

            at_once = _rows_at_once(samples)
            return Blocks(produce, len(samples), count, samples.values.dtype, cost, at_once)

        return compare


def _holds_bytes(values: Converting) -> bool:
    return values.original.dtype in (np.bool_, np.uint8)


def _native(
    values: Array | Converting | csr_array, rows: Selection
) -> "Array | _core.SparseArrays":
    """Return some rows as the core takes them. Bytes stay bytes."""
    if isinstance(values, csr_array):
        return native_rows(take_sparse_rows(values, rows))
    if not (isinstance(values, Converting) and _holds_bytes(values)):
        return values[rows]
    chosen = values.original[rows if values.rows is None else values.rows[rows]]
    return np.ascontiguousarray(chosen).view(np.uint8)


def _rows_at_once(samples: Rows) -> int:
    """Rows that are picked out, or converted, are copied."""
    if isinstance(values := samples.values, csr_array):
        return max(1, len(samples))
    cell_bytes = 1 if isinstance(values, Converting) and _holds_bytes(values) else 8
    return max(256, 32 * CHUNK_CELLS // (cell_bytes * samples.width))


class Tanimoto(FingerprintMeasure):
    """The similarity ⟨x, y⟩ / (‖x‖² + ‖y‖² − ⟨x, y⟩), and 0 if both rows are zero.

    On rows of zeros and ones it is the Jaccard index. Samples may be RDKit's vectors. What RDKit
    calls the Tanimoto similarity of counts is `MinMax`.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 1, 0]], [[1, 0, 0]], csim.Tanimoto())
    array([[0.5]])
    """

    formula = "tanimoto"


class MinMax(FingerprintMeasure):
    """The similarity Σ min(xᵢ, yᵢ) / Σ max(xᵢ, yᵢ), and 0 if both rows are zero.

    It is the Jaccard index for counts. No value may be negative. Samples may be RDKit's vectors.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.MinMax())
    array([[0.3]])
    """

    formula = "minmax"
    is_bounded = True

    def describe_input(self, tags: InputTags) -> None:
        tags.sparse = tags.positive_only = True

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Rows:
        samples = super().read(X, dtype, name, work)
        refuse_negative(samples.values, None if holds_fingerprints(X) else X, name, "MinMax")
        return samples
