"""Ψ and Φ: the two ways to turn values against landmarks into features."""

import math
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks
from csim.features.transfer import FittedTransfer
from csim.runtime import Work


@dataclass(frozen=True)
class Singles:
    """Ψ: transfer(K(x, landmark)) / √m for each of m landmarks."""

    width: int

    def embed(self, values: Blocks, transfer: FittedTransfer, work: Work) -> Blocks:
        return transfer.apply(values, 1 / math.sqrt(self.width), work)

    def within(self, kept: Array) -> "Singles | None":
        """The embedding on values that have only the columns of this mask, if any is left."""
        return self if kept.any() else None


@dataclass(frozen=True)
class Pairs:
    """Φ: transfer(K(x, positive) − K(x, negative)) for each pair of landmarks."""

    # A row of two column numbers for each pair.
    pairs: Array

    @property
    def width(self) -> int:
        return len(self.pairs)

    def embed(self, values: Blocks, transfer: FittedTransfer, work: Work) -> Blocks:
        first, second = np.ascontiguousarray(self.pairs.T, np.int64)
        differences = values.then(
            lambda producer: _core.pair_differences(producer, first, second), len(first), len(first)
        )
        return transfer.apply(differences, 1.0, work)

    def within(self, kept: Array) -> "Pairs | None":
        whole = self.pairs[kept[self.pairs].all(axis=1)]
        return replace(self, pairs=(np.cumsum(kept) - 1)[whole]) if len(whole) else None


Embedding: TypeAlias = Singles | Pairs
