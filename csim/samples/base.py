"""The interface of every container of samples."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from csim.blocks import Array


class Samples(ABC):
    """Checked samples of one kind, as a measure's `read` returns them."""

    # Whether a row holds a measure's values already, with a column for each possible landmark.
    holds_values = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, indices: Array) -> Self:
        """Return a copy of the samples at these positions."""

    @abstractmethod
    def concatenate(self, other: Self) -> Self: ...

    def unwrap(self) -> Any:
        """Return the samples as users see them in `landmarks_`."""
        return self

    @property
    def width(self) -> int | None:
        """The number of features that later samples must have too, if there is such a number."""
        return None

    @property
    def can_be_landmarks(self) -> bool:
        """Whether these samples can be compared with each other."""
        return True

    @property
    def column_numbers(self) -> Array | None:
        """For landmarks that are columns of a precomputed matrix, which columns they are."""
        return None

    def select(self, indices: Array) -> Self:
        """Like `take`, but large samples may stay where they are."""
        return self.take(indices)

    def as_landmarks(self, indices: Array) -> "Samples":
        """Return the samples at these positions, in the form that landmarks have."""
        return self.take(indices)

    def distinct(self) -> tuple[Self, Array]:
        """Return a copy for use as landmarks, and each original's position in it."""
        positions = np.arange(len(self))
        return self.take(positions), positions
