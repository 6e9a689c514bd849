"""Reads RDKit's vectors of bits and of counts, by their methods alone."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from csim.blocks import Array
from csim.samples.columns import take_columns
from csim.samples.frames import is_frame, is_series, numpy_dtypes, single_column
from csim.samples.items import holds_objects, is_missing, read_items
from csim.support.state import require

# The most columns that SciPy can index.
_WIDEST = 2**63 - 1
# A SparseBitVect can spell itself out too, in billions of digits.
_WIDEST_DENSE = 2**13
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A vector of bits or of counts, as plain data."""

    length: int
    # Ascending, as uint64.
    positions: Array
    # The value at each position, as int64.
    counts: Array

    def check_state(self) -> None:
        is_whole = isinstance(self.length, Integral) and not isinstance(self.length, bool)
        require(is_whole and 0 <= self.length <= 2**64, "a fingerprint's length is out of range")
        positions, counts = self.positions, self.counts
        for values, dtype in ((positions, np.uint64), (counts, np.int64)):
            is_vector = isinstance(values, np.ndarray) and values.ndim == 1
            require(is_vector and values.dtype == dtype, "a fingerprint has the wrong type")
        require(len(positions) == len(counts), "a fingerprint has the wrong number of counts")
        require((positions[1:] > positions[:-1]).all(), "a fingerprint's positions don't ascend")
        last = int(positions[-1]) if len(positions) else -1
        require(last < self.length, "a fingerprint has a position beyond its length")


def as_fingerprint(item: Any) -> Fingerprint | None:
    """Return one of RDKit's vectors as plain data, or None for anything else."""
    if isinstance(item, Fingerprint):
        return item
    if (length := _length_of(item)) is None:
        return None
    if hasattr(item, "GetOnBits"):
        # RDKit gives the bits from 2³¹ up as negative numbers.
        positions = np.sort(np.fromiter(item.GetOnBits(), np.int64) % 2**32).astype(np.uint64)
        return Fingerprint(length, positions, np.ones(len(positions), np.int64))
    entries = item.GetNonzeroElements()
    positions = np.fromiter(entries, np.uint64, len(entries))
    counts, order = np.fromiter(entries.values(), np.int64, len(entries)), positions.argsort()
    return Fingerprint(length, positions[order], counts[order])


def holds_fingerprints(X: Any) -> bool:
    """Whether X is one column, and the first of its cells that is no gap is a fingerprint."""
    first = next((cell for cell in _column_of(X) if not is_missing(cell)), None)
    return _length_of(first) is not None


def fingerprint_columns(X: Any) -> list[int]:
    """Return the positions of a table's columns of fingerprints."""
    is_mixed = numpy_dtypes(X) is None if is_frame(X) else holds_objects(X) and X.ndim == 2
    positions = range(X.shape[1] if is_mixed else 0)
    return [position for position in positions if holds_fingerprints(take_columns(X, position))]


def read_fingerprints(X: Any, name: str) -> Array | csr_array:
    """Return a column of fingerprints as rows: dense for short vectors of bits, and else sparse."""
    items = read_items(_column_of(X), name)
    length = _shared_length(items, name)
    if 0 < length <= _WIDEST_DENSE and all(hasattr(item, "ToBitString") for item in items):
        digits = np.frombuffer("".join(item.ToBitString() for item in items).encode(), np.uint8)
        return (digits - np.uint8(ord("0"))).reshape(len(items), length)
    vectors = [vector for vector in map(as_fingerprint, items) if vector is not None]
    offsets = np.cumsum([0, *(len(vector.positions) for vector in vectors)])
    positions = np.concatenate([vector.positions for vector in vectors], dtype=np.uint64)
    counts = np.concatenate([vector.counts for vector in vectors])
    # Positions that SciPy can't index are hashed among those that it can.
    is_beyond = positions >= np.uint64(_WIDEST)
    mixed = positions[is_beyond] ^ positions[is_beyond] >> np.uint64(31)
    positions[is_beyond] = mixed * _SCRAMBLER % np.uint64(_WIDEST)
    shape = len(vectors), min(length, _WIDEST)
    return csr_array((counts, positions.astype(np.int64), offsets), shape)


def _length_of(item: Any) -> int | None:
    if isinstance(item, Fingerprint):
        return item.length
    if hasattr(item, "GetOnBits") and hasattr(item, "GetNumBits"):
        return int(item.GetNumBits())
    if hasattr(item, "GetNonzeroElements") and hasattr(item, "GetLength"):
        return int(item.GetLength())
    return None


def _shared_length(items: list[Any], name: str) -> int:
    first = _length_of(items[0])
    for number, item in enumerate(items):
        if (length := _length_of(item)) is None:
            raise ValueError(
                f"Sample {number} of {name} is a {type(item).__name__}, among fingerprints."
            )
        if length != first:
            raise ValueError(
                f"Sample {number} of {name} is a fingerprint of length {length}, but sample 0 has "
                f"length {first}. Make them all with the same settings."
            )
    return first or 0


def _column_of(X: Any) -> Any:
    """Return the cells of a column that may hold objects, or none if X is anything else."""
    if isinstance(X, list | tuple):
        return X
    if isinstance(X, np.ndarray):
        is_column = holds_objects(X) and X.ndim > 0 and X.shape[1:] in ((), (1,))
        return X.reshape(-1) if is_column else ()
    cells = single_column(X) if is_frame(X) or is_series(X) else None
    return () if cells is None else _column_of(cells.values)
