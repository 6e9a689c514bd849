"""What the native measures on samples of unequal lengths share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, row_numbers
from csim.inputs.items import take_items
from csim.similarities.measure import Measure, Samples

# Samples are scanned for their typical length only so far.
_GLANCE = 64


class ListMeasure(Measure):
    """Its samples are held in a list, or in an array with one along each row."""

    def _take_landmarks(self, samples: Samples, indices: Array) -> Samples:
        return take_items(samples, indices)

    def _join_landmarks(self, first: Samples, second: Samples) -> Samples:
        return [*first, *second]


def typical_length(samples: Sequence[Any]) -> float:
    some = samples[:: max(1, len(samples) // _GLANCE)]
    return 4 + sum(map(len, some)) / max(len(some), 1)


def offsets_of(samples: Sequence[Any]) -> Array:
    offsets = np.zeros(len(samples) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, samples), np.int64, len(samples)), out=offsets[1:])
    return offsets


def pack_steps(samples: Samples, channels: int, dtype: np.dtype[Any]) -> "_core._Sequences":
    """Samples of shape (steps, channels), or (steps,), one after another."""
    if isinstance(samples, np.ndarray):
        offsets = np.arange(len(samples) + 1, dtype=np.int64) * samples.shape[1]
        return offsets, np.ascontiguousarray(samples).reshape(-1, channels), None
    steps = np.concatenate([np.empty(0, dtype), *map(np.ravel, samples)])
    return offsets_of(samples), steps.reshape(-1, channels), None


def owner_of(offsets: Array, step: Any) -> int:
    return int(np.searchsorted(offsets, step, side="right")) - 1


def sequence_blocks(
    samples: "_core._Sequences",
    prepared: _core.SequenceLandmarks,
    n_landmarks: int,
    dtype: np.dtype[Any],
    pair_cost: float,
) -> Blocks:
    return Blocks(
        lambda rows: prepared.against(samples, row_numbers(rows)),
        len(samples[0]) - 1,
        n_landmarks,
        dtype,
        pair_cost * n_landmarks,
    )
