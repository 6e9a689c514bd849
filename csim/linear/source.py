"""Where a solver gets its rows: the seam that hides how the features are kept."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array
from csim.linear.problem import Targets
from csim.runtime import Work
from csim.sparse_blocks import blocks_of
from csim.tables import dense_rows

# Bounds the memory of the shuffled orders, where many epochs go to the core in one call.
_STEPS_AT_ONCE = 2**20


class BlockSource(Protocol):
    """Features that can be walked again and again, in blocks of consecutive rows."""

    @property
    def n_cols(self) -> int: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def is_sparse(self) -> bool:
        """Whether the blocks are csr_arrays."""

    def walk(self) -> Iterator[tuple[slice, Array]]:
        """Each block once: its rows, and their features."""

    def walk_shuffled(
        self, epochs: int, random: np.random.Generator
    ) -> Iterator[tuple[slice, Array, Array]]:
        """Blocks with an order in which to visit their rows: each row once in each epoch."""


class MemorySource:
    """Features held whole, as one block."""

    def __init__(self, features: Array) -> None:
        self.features = features
        self.n_cols = int(features.shape[1])
        self.dtype = features.dtype
        self.is_sparse = issparse(features)

    def walk(self) -> Iterator[tuple[slice, Array]]:
        yield slice(None), self.features

    def walk_shuffled(
        self, epochs: int, random: np.random.Generator
    ) -> Iterator[tuple[slice, Array, Array]]:
        at_once = max(1, _STEPS_AT_ONCE // self.features.shape[0])
        for done in range(0, epochs, at_once):
            seed = int(random.integers(2**63))
            order = _core.shuffles(self.features.shape[0], min(at_once, epochs - done), seed)
            yield slice(None), self.features, order


def take_columns(features: Array, columns: Array | list[int]) -> Array:
    """Some columns of a block, dense."""
    some: Array = (
        dense_rows(features[:, columns]) if issparse(features) else features.take(columns, 1)
    )
    return some


def feature_moments(
    source: BlockSource, targets: Targets, centred: bool, work: Work, stride: int = 1
) -> tuple[Array, Array]:
    """Each column's weighted mean (zero unless `centred`), and its mean square around that."""
    shift = None if centred else np.zeros(source.n_cols)
    sums, total = np.zeros((2, source.n_cols)), 0.0
    for rows, features in source.walk():
        weights = targets.take_rows(rows).weights
        weights = None if weights is None else np.ascontiguousarray(weights[::stride])
        some = features[::stride]
        if shift is None:
            row = 0 if weights is None else weights.argmax()
            shift = dense_rows(some[row : row + 1])[0].astype(np.float64)
        sums += blocks_of(some).sum_moments(weights, shift, work)
        total += some.shape[0] if weights is None else weights.sum()
    mean, square = sums / total
    if not square.sum() < np.finfo(source.dtype).max:
        raise ValueError(f"The squares of the features overflow {source.dtype}. Rescale them.")
    return (shift + mean, np.maximum(square - mean**2, 0)) if centred else (0 * mean, square)
