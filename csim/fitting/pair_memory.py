"""Keeps a costly measure's values from one fit to the next."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Work, allocate
from csim.measures.base import Measure
from csim.model.landmarks import Landmarks
from csim.samples.base import Samples
from csim.samples.duplicates import keys_of

# So many landmarks tell which of the earlier cells a cell is.
_PROBES = 32


class _Matrix(NamedTuple):
    # The position of each sample and each landmark, by its key.
    rows: dict[Hashable, int]
    columns: dict[Hashable, int]
    values: Array
    # Keeps alive the samples whose key is their address.
    owners: tuple[Samples, Samples]


def is_worth_keeping(measure: Measure, samples: Samples) -> bool:
    return not measure.is_encoded and measure.pair_cost(samples) > defaults.COSTLY_PAIR


@dataclass(frozen=True)
class PairMemory:
    """The last fit's matrices, and those of this fit so far. Copies and pickles are empty."""

    earlier: list[_Matrix] = field(default_factory=list)
    kept: list[_Matrix] = field(default_factory=list)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PairMemory, ()

    def keep(self, samples: Samples, landmarks: Landmarks, values: Blocks, work: Work) -> None:
        size = values.nbytes + sum(each.values.nbytes for each in self.kept)
        fits = values.values is not None and size <= work.max_bytes
        if fits and is_worth_keeping(landmarks.measure, samples):
            owners = samples, landmarks.samples
            rows, columns = ({key: k for k, key in enumerate(keys_of(each))} for each in owners)
            self.kept.append(_Matrix(rows, columns, values.in_memory(work), owners))

    def roles(self, samples: Samples) -> tuple[Array, Array] | None:
        """Return masks of those that were samples, and landmarks, of an earlier single model."""
        if len(self.earlier) != 1:
            return None
        keys, (rows, columns, *_) = keys_of(samples), self.earlier[0]
        return _positions(keys, rows) >= 0, _positions(keys, columns) >= 0

    def recall(self, samples: Samples, landmarks: Landmarks, work: Work) -> Blocks | None:
        """Return the values, with only the unknown ones computed. None if none is known."""
        measure, dtype = landmarks.measure, landmarks.dtype
        earlier = [each for each in self.earlier if each.values.dtype == dtype]
        if not earlier or len(samples) * len(landmarks) * dtype.itemsize > work.max_bytes:
            return None
        keys = keys_of(samples), keys_of(landmarks.samples)
        probes = keys[1][:: -(-len(landmarks) // _PROBES)]
        known = max(earlier, key=lambda each: sum(key in each.columns for key in probes))
        rows, columns = _positions(keys[0], known.rows), _positions(keys[1], known.columns)
        if rows.max() < 0 or columns.max() < 0:
            return None
        values = allocate(len(rows), len(columns), dtype)
        np.take(known.values[rows], columns, axis=1, out=values, mode="wrap")
        new, old, more = (np.flatnonzero(each) for each in (rows < 0, rows >= 0, columns < 0))
        if len(new):
            found = measure.blocks(samples, landmarks.samples, dtype, work)
            values[new] = found.take_rows(new).store(work)
        if len(more) and measure.symmetric and keys[0] == keys[1] and np.array_equal(more, new):
            values[np.ix_(old, new)] = values[np.ix_(new, old)].T
        elif len(more):
            found = measure.blocks(samples, landmarks.samples.take(more), dtype, work)
            values[np.ix_(old, more)] = found.take_rows(old).store(work)
        return Blocks.of(values)


def _positions(keys: list[Hashable], known: dict[Hashable, int]) -> Array:
    return np.array([known.get(key, -1) for key in keys], np.int64)
