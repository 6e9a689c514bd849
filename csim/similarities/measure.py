"""What every measure offers to the rest of the library."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import InputTags

from csim.blocks import Array, Blocks
from csim.parameters import check_choice
from csim.runtime import Work

# Samples in the form that a measure's `_read` gives them.
Samples: TypeAlias = Any
# Compares any samples with landmarks that it has prepared.
Comparer: TypeAlias = Callable[[Samples, Work], Blocks]


class Measure(BaseEstimator, ABC):
    """A similarity or a distance. Its methods are for the library, so their names are private."""

    kind: str
    symmetric: bool
    # Whether its landmarks go to a user's code, which may want to write to them.
    _lends_landmarks = False

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and forget whatever was learned from data.

        Parameters
        ----------
        **params : values by name

        Returns
        -------
        self
        """
        super().set_params(**params)
        self._forget()
        return self

    @abstractmethod
    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Samples:
        """Checks the user's samples."""

    @abstractmethod
    def _prepare(self, landmarks: Samples, dtype: np.dtype[Any], work: Work) -> Comparer:
        """Does all the work that depends on the landmarks alone."""

    @abstractmethod
    def _pair_cost(self, samples: Samples) -> float:
        """Rough nanoseconds for one value."""

    def _prepare_in_parts(
        self, landmarks: Samples, dtype: np.dtype[Any], work: Work
    ) -> Iterator[Comparer]:
        """For runs of columns, if the prepared landmarks take much memory."""
        yield self._prepare(landmarks, dtype, work)

    def _compare(
        self, samples: Samples, landmarks: Samples, dtype: np.dtype[Any], work: Work
    ) -> Blocks:
        """The measure's own values, with a row for each sample and a column for each landmark."""
        return self._prepare(landmarks, dtype, work)(samples, work)

    def _learn(self, samples: Samples, work: Work) -> None:
        """Sets the fitted attributes."""

    def _check_parameters(self) -> None:
        check_choice("kind", self.kind, ("similarity", "distance"))

    def _describe_input(self, tags: InputTags) -> None:
        """Tells scikit-learn what the measure takes."""
        tags.sparse = True

    def _count(self, samples: Samples) -> int:
        return int(samples.shape[0]) if issparse(samples) else len(samples)

    def _width(self, samples: Samples) -> int | None:
        """The number of features that later samples must have too, if there is such a number."""
        return None

    def _take_landmarks(self, samples: Samples, indices: Array) -> Samples:
        return samples[indices]

    def _read_landmarks(
        self, given: Any, samples: Samples, dtype: np.dtype[Any], name: str, work: Work
    ) -> Samples:
        """Checks the user's own landmarks."""
        return self._read(given, dtype, name, work)

    def _join_landmarks(self, first: Samples, second: Samples) -> Samples:
        return np.concatenate([first, second])

    def _columns(
        self, samples: Samples, dtype: np.dtype[Any], work: Work
    ) -> Callable[[int], Array]:
        """A function that gives every sample's value against one of them as the landmark."""

        def column(index: int) -> Array:
            landmark = self._take_landmarks(samples, np.array([index], np.int64))
            try:
                return self._compare(samples, landmark, dtype, work).store(work)[:, 0]
            except ValueError as error:
                error.add_note(f"Landmark 0 was sample {index}.")
                raise

        return column

    @property
    def _sign(self) -> float:
        """Turns the measure's values into similarities."""
        return -1.0 if self.kind == "distance" else 1.0

    @property
    def _needs_labels(self) -> bool:
        """Whether some of what it learns depends on y."""
        return False

    @property
    def _may_have_heavy_diagonal(self) -> bool:
        """Whether a sample may be far more similar to itself than the measure's range suggests."""
        return self.kind == "similarity"

    def _learned(self) -> list[str]:
        return [name for name in vars(self) if name.endswith("_")]

    def _forget(self) -> None:
        for name in self._learned():
            delattr(self, name)

    def _fitted_on(self, samples: Samples, work: Work) -> Self:
        # Not `clone`, which would deep-copy a user's function and all that it refers to.
        fitted = copy.copy(self)
        fitted._forget()
        fitted._learn(samples, work)
        return fitted
