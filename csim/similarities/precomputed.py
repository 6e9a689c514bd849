"""A matrix of values that was computed elsewhere."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import InputTags

from csim.blocks import Array, Blocks
from csim.inputs.matrices import read_rows
from csim.parameters import check_flag, check_number, refuse
from csim.runtime import Work
from csim.similarities.measure import Comparer, Measure, Samples
from csim.sparse_blocks import SparseBlocks, blocks_of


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
        The value of entries absent from a sparse matrix, such as a table of hits. None is 0 for
        similarities; distances need one. A row with no entry for any landmark gets a warning.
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

    def _describe_input(self, tags: InputTags) -> None:
        tags.sparse, tags.pairwise = True, bool(self.square)

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Samples:
        if issparse(X) and self.kind == "distance" and self.fill_value is None:
            raise ValueError(
                f"{name} is sparse, and an absent distance is not 0. Say what it is, such as the "
                "largest of interest, with Precomputed('distance', fill_value=...)."
            )
        if issparse(X) and abs(self.fill_value or 0) > float(np.finfo(dtype).max):
            raise refuse("fill_value", self.fill_value, f"within the range of {dtype}")
        return read_rows(X, dtype, name, work)

    def _learn(self, samples: Array, work: Work) -> None:
        if self.square and samples.shape[0] != samples.shape[1]:
            raise ValueError(
                f"Precomputed needs a square matrix of shape {samples.shape[:1] * 2}; got "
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

    def _prepare(self, landmarks: Array, dtype: np.dtype[Any], work: Work) -> Comparer:
        return lambda samples, _work: self._blocks(samples, landmarks)

    def _blocks(self, samples: Samples, landmarks: Array) -> Blocks:
        # Landmarks ascend, so as many columns as landmarks means just those columns.
        cols = None if samples.shape[1] == len(landmarks) else landmarks
        if not issparse(samples):
            return blocks_of(samples).take_cols(cols)
        hits = samples if cols is None else samples[:, cols]
        seen = np.r_[0, np.cumsum(hits.data != self._fill)][hits.indptr]
        if len(empty := np.flatnonzero(np.diff(seen) == 0)):
            warnings.warn(
                f"{len(empty)} of {hits.shape[0]} rows have no hit among the landmarks, the first "
                f"being row {empty[0]}. Their results are all the same, and rest on no evidence.",
                UserWarning,
                stacklevel=2,
            )
        return SparseBlocks.filled(hits, self._fill)

    def _columns(
        self, samples: Samples, dtype: np.dtype[Any], work: Work
    ) -> Callable[[int], Array]:
        if not issparse(samples):
            return super()._columns(samples, dtype, work)
        turned = SparseBlocks.filled(samples.T.tocsr(), self._fill)
        return lambda index: turned.take_rows(np.array([index])).store(work)[0]

    @property
    def _fill(self) -> float:
        return float(self.fill_value or 0)
