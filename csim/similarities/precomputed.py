"""A matrix of values that was computed elsewhere."""

from typing import Any

import numpy as np

from csim.blocks import Array, Blocks
from csim.parameters import check_flag, check_number
from csim.runtime import Work
from csim.similarities.measure import Measure
from csim.tables import read_matrix


class Precomputed(Measure):
    """Takes X to hold the values already: X[i, j] compares sample i with landmark j.

    Landmarks are named by their column numbers.

    Parameters
    ----------
    kind : "similarity" or "distance"
    square : bool
        If True, `fit` takes the training samples against themselves, and chooses landmarks among
        them. If False, the columns are the landmarks. Either way, later calls take all of those
        columns, or only the ones in `landmark_indices_`.
    fill_value : float or None
        The value of entries absent from a sparse matrix. A dense one has none.
    """

    symmetric = False

    def __init__(self, kind: str, square: bool = True, fill_value: float | None = None) -> None:
        self.kind = kind
        self.square = square
        self.fill_value = fill_value

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag("square", self.square)
        if self.fill_value is not None:
            check_number("fill_value", self.fill_value, "None")

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Array:
        return read_matrix(X, dtype, name, work)

    def _learn(self, samples: Array, work: Work) -> None:
        if self.square and samples.shape[0] != samples.shape[1]:
            raise ValueError(
                f"Precomputed needs a square matrix of shape {(len(samples), len(samples))}; got "
                f"{samples.shape}. If the columns are the landmarks, pass square=False."
            )

    def _width(self, samples: Array) -> int:
        return int(samples.shape[1])

    def _pair_cost(self, samples: Array) -> float:
        return 0.5

    def _take_landmarks(self, samples: Array, indices: Array) -> Array:
        return indices

    def _read_landmarks(
        self, given: Any, samples: Array, dtype: np.dtype[Any], name: str, work: Work
    ) -> Array:
        columns = np.asarray(given)
        is_list = columns.ndim == 1 and columns.dtype.kind in "iu"
        if not is_list or ((columns < 0) | (columns >= samples.shape[1])).any():
            raise ValueError(
                f"With Precomputed, {name} must list column numbers below {samples.shape[1]}."
            )
        return columns.astype(np.int64)

    def _compare(
        self, samples: Array, landmarks: Array, dtype: np.dtype[Any], work: Work
    ) -> Blocks:
        # Landmarks ascend, so as many columns as landmarks means just those columns.
        return Blocks.of(samples, None if samples.shape[1] == len(landmarks) else landmarks)
