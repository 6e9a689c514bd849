"""A matrix of values that was computed elsewhere."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils import InputTags

from csim.blocks import Array, Blocks, DType, Work
from csim.blocks.converting import Converting
from csim.blocks.sparse import SparseBlocks, blocks_of
from csim.measures.base import Comparer, Measure
from csim.samples.base import Samples
from csim.samples.matrices import read_rows
from csim.samples.rows import ColumnNumbers, ValueMatrix
from csim.support.constructors import with_parameters
from csim.support.parameters import check_flag, check_number, invalid_parameter
from csim.support.warn import warn


@with_parameters
class Precomputed(Measure[Samples]):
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

    kind: str
    square: bool = True
    fill_value: float | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_flag("square", self.square)
        if self.fill_value is not None:
            check_number("fill_value", self.fill_value, "None")

    def describe_input(self, tags: InputTags) -> None:
        tags.sparse, tags.pairwise = True, bool(self.square)

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> ValueMatrix:
        if issparse(X) and self.kind == "distance" and self.fill_value is None:
            raise ValueError(
                f"{name} is sparse, and an absent distance is not 0. Say what it is, such as the "
                "largest of interest, with Precomputed('distance', fill_value=...)."
            )
        if issparse(X) and abs(self.fill_value or 0) > float(np.finfo(dtype).max):
            raise invalid_parameter("fill_value", self.fill_value, f"within the range of {dtype}")
        return ValueMatrix(read_rows(X, dtype, name, work), bool(self.square))

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> ColumnNumbers:
        columns = np.asarray(X)
        is_list = columns.ndim == 1 and columns.dtype.kind in "iu"
        if not is_list or ((columns < 0) | (columns >= (width or 0))).any():
            raise ValueError(f"With Precomputed, {name} must list column numbers below {width}.")
        return ColumnNumbers(columns.astype(np.int64))

    def learn(self, samples: Samples, work: Work) -> None:
        if self.square and samples.holds_values and len(samples) != samples.width:
            raise ValueError(
                f"Precomputed needs a square matrix of shape {(len(samples),) * 2}; got "
                f"{len(samples), samples.width}. If the columns are the landmarks, pass "
                "square=False."
            )

    def pair_cost(self, samples: Samples) -> float:
        return 0.5

    def prepare(self, landmarks: Samples, dtype: DType, work: Work) -> Comparer[Samples]:
        return lambda samples, _work: self._take_columns(_matrix(samples), landmarks.unwrap())

    def _take_columns(self, matrix: Array | Converting | csr_array, landmarks: Array) -> Blocks:
        # Landmarks ascend, so as many columns as landmarks means just those columns.
        cols = None if matrix.shape[1] == len(landmarks) else landmarks
        if not isinstance(matrix, csr_array):
            return blocks_of(matrix).take_cols(cols)
        hits = matrix if cols is None else matrix[:, cols]
        seen = np.r_[0, np.cumsum(hits.data != self._fill)][hits.indptr]
        if len(empty := np.flatnonzero(np.diff(seen) == 0)):
            warn(
                f"{len(empty)} of {hits.shape[0]} rows have no hit among the landmarks, the first "
                f"being row {empty[0]}. Their results are all the same, and rest on no evidence."
            )
        return SparseBlocks.filled(hits, self._fill)

    def column_function(self, samples: Samples, dtype: DType, work: Work) -> Callable[[int], Array]:
        if not isinstance(matrix := _matrix(samples), csr_array):
            return super().column_function(samples, dtype, work)
        turned = SparseBlocks.filled(matrix.T.tocsr(), self._fill)
        return lambda index: turned.take_rows(
            samples.as_landmarks(np.array([index])).unwrap()
        ).store(work)[0]

    @property
    def _fill(self) -> float:
        return float(self.fill_value or 0)


def _matrix(samples: Samples) -> Array | Converting | csr_array:
    assert isinstance(samples, ValueMatrix)
    return samples.values
