"""Samples that are arrays of any lengths, such as time series."""

from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Self

import numpy as np

from csim import _core
from csim.blocks import Array, DType
from csim.samples.items import Items

# So many samples tell the typical length.
_SAMPLED = 64


class Ragged(Items):
    """Arrays of shape (steps,) or (steps, channels): in a list, or stacked if they are equal."""

    items: list[Array] | Array

    def concatenate(self, other: Self) -> Self:
        return replace(self, items=[*self.items, *other.items])

    def pack(self, channels: int, dtype: DType) -> "_core.SequenceArrays":
        """Return the core's form: each sample's offset, and all steps one after another."""
        if isinstance(self.items, np.ndarray):
            offsets = np.arange(len(self) + 1, dtype=np.int64) * self.items.shape[1]
            return offsets, np.ascontiguousarray(self.items).reshape(-1, channels), None
        steps = np.concatenate([np.empty(0, dtype), *map(np.ravel, self.items)])
        return offsets_of(self.items), steps.reshape(-1, channels), None


def typical_length(samples: Items) -> float:
    some = samples.items[:: max(1, len(samples) // _SAMPLED)]
    return 4 + sum(map(len, some)) / max(len(some), 1)


def offsets_of(items: Sequence[Sized]) -> Array:
    offsets = np.zeros(len(items) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, items), np.int64, len(items)), out=offsets[1:])
    return offsets


def sample_at(offsets: Array, step: np.intp) -> int:
    """Return the number of the sample that a packed step belongs to."""
    return int(np.searchsorted(offsets, step, side="right")) - 1
