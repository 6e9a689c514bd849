"""From a measure's values against the landmarks to features: Ψ and Φ."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, Work
from csim.model.landmarks import Landmarks
from csim.model.transfer import FittedTransfer, Transfer
from csim.solvers.whitening import Whitening
from csim.support.state import require, require_indices
from csim.tasks import Classes


@dataclass(frozen=True)
class Singles:
    """Ψ: transfer(K(x, landmark)) / √m for each of m landmarks."""

    width: int

    def embed(self, values: Blocks, transfer: FittedTransfer, work: Work) -> Blocks:
        return transfer.apply(values, 1 / math.sqrt(self.width), work)

    def within(self, kept: Array) -> "Singles | None":
        """Return the embedding of values that have only the columns of this mask, if any."""
        return self if kept.any() else None

    def check_fits(self, landmarks: Landmarks) -> None:
        require(self.width == len(landmarks) and landmarks.pairs is None, "the embedding is wrong")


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
        differences = values.then(lambda p: _core.pair_differences(p, first, second), len(first))
        return transfer.apply(differences, 1.0, work)

    def within(self, kept: Array) -> "Pairs | None":
        whole = self.pairs[kept[self.pairs].all(axis=1)]
        return Pairs((np.cumsum(kept) - 1)[whole]) if len(whole) else None

    def check_fits(self, landmarks: Landmarks) -> None:
        require(landmarks.pairs is not None, "the embedding is wrong")
        require_indices(self.pairs, "the pairs", (None, 2), len(landmarks))


Embedding: TypeAlias = Singles | Pairs


@dataclass(frozen=True)
class FeatureMap:
    embedding: Embedding
    transfer: FittedTransfer

    def apply(self, values: Blocks, work: Work) -> Blocks:
        return self.embedding.embed(values, self.transfer, work)


@dataclass(frozen=True)
class EmbeddingModel:
    """The model of a transformer."""

    landmarks: Landmarks
    features: FeatureMap
    # As the user gave it.
    transfer: Transfer
    whitening: Whitening | None = None
    # The classes that pairs were drawn for.
    task: Classes | None = None

    def check_state(self) -> None:
        embedding = self.features.embedding
        embedding.check_fits(self.landmarks)
        fits = self.whitening is None or len(self.whitening.centre) == embedding.width
        require(fits, "the whitening has the wrong width")

    @property
    def width(self) -> int:
        whitening = self.whitening
        return self.features.embedding.width if whitening is None else len(whitening.directions)

    def apply(self, values: Blocks, work: Work) -> Blocks:
        features = self.features.apply(values, work)
        return features if self.whitening is None else self.whitening.apply(features, work)
