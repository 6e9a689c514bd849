"""Samples with several parts, each read by a measure of its own."""

from dataclasses import dataclass, replace
from typing import Any, Self

from csim.blocks import Array, DType
from csim.samples.base import Samples
from csim.samples.items import Items


@dataclass(frozen=True, eq=False)
class Records(Samples):
    # The rows as the user holds them.
    given: Items
    # By name. A part that has no weight may be absent.
    parts: dict[str, Samples]
    n_columns: int | None
    dtype: DType

    def __len__(self) -> int:
        return len(self.given)

    def take(self, indices: Array) -> Self:
        parts = {name: part.take(indices) for name, part in self.parts.items()}
        return replace(self, given=self.given.take(indices), parts=parts)

    def as_landmarks(self, indices: Array) -> Samples:
        parts = {name: part.as_landmarks(indices) for name, part in self.parts.items()}
        return replace(self, given=self.given.take(indices), parts=parts)

    def concatenate(self, other: Self) -> Self:
        parts = {name: part.concatenate(other.parts[name]) for name, part in self.parts.items()}
        return replace(self, given=self.given.concatenate(other.given), parts=parts)

    def unwrap(self) -> Any:
        return self.given.items

    @property
    def width(self) -> int | None:
        return self.n_columns


class Layers(Records):
    """Parts that are precomputed matrices, all with the same columns."""

    holds_values = True

    def select(self, indices: Array) -> Self:
        parts = {name: part.select(indices) for name, part in self.parts.items()}
        return replace(self, given=self.given.take(indices), parts=parts)

    def as_landmarks(self, indices: Array) -> Samples:
        return next(iter(self.parts.values())).as_landmarks(indices)

    @property
    def can_be_landmarks(self) -> bool:
        return all(part.can_be_landmarks for part in self.parts.values())


def part_of(samples: Samples, name: str) -> Samples:
    """Return one part of records. The landmarks of layers are the same columns in each."""
    return samples.parts[name] if isinstance(samples, Records) else samples
