"""A matrix of values that was computed elsewhere."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils import InputTags

from csim.blocks import Array, Blocks, DType, Work
from csim.blocks.converting import Converting
from csim.blocks.sparse import SparseBlocks, blocks_of
from csim.measures.base import Comparer, Measure
from csim.samples import axes
from csim.samples.base import Samples
from csim.samples.frames import as_frame, column_name, is_frame
from csim.samples.matrices import first_place, read_numbers, read_rows
from csim.samples.rows import ColumnNumbers, ValueMatrix
from csim.support.constructors import with_parameters
from csim.support.parameters import check_flag, check_number, invalid_parameter
from csim.support.state import require
from csim.support.warn import warn


@with_parameters
class Precomputed(Measure[Samples]):
    """Takes X to hold the values already: X[i, j] compares sample i with landmark j.

    Landmarks are named by their column numbers. A frame's columns are matched by label: to its
    index at fit, which puts them in the rows' order, and to `ids_` afterwards.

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

    Attributes
    ----------
    ids_ : tuple or None
        The columns' labels, as text.
    reordered_ : bool
        Whether the columns at fit were in another order than the rows.

    Examples
    --------
    >>> import csim
    >>> scores = [[9, 1, 7, 2], [0, 8, 1, 6], [6, 2, 9, 1], [1, 7, 0, 8]]
    >>> model = csim.LandmarkClassifier(csim.Precomputed("similarity")).fit(scores, [0, 1, 0, 1])
    >>> model.predict([[8, 0, 5, 1]])
    array([0])
    """

    rearranges = True
    n_matrices = 1
    saved_attributes = ("ids_", "reordered_")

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

    def read_by_position(self, X: Any, dtype: DType, name: str, work: Work) -> ValueMatrix:
        if issparse(X) and self.kind == "distance" and self.fill_value is None:
            raise ValueError(
                f"{name} is sparse, and an absent distance is not 0. Say what it is, such as the "
                "largest of interest, with Precomputed('distance', fill_value=...)."
            )
        if issparse(X) and abs(self.fill_value or 0) > float(np.finfo(dtype).max):
            raise invalid_parameter("fill_value", self.fill_value, f"within the range of {dtype}")
        return ValueMatrix(_read_values(X, dtype, name, work), bool(self.square))

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> ValueMatrix:
        values, ids = self.read_by_position(X, dtype, name, work).values, axes.column_labels(X)
        if not self.square or values.shape[0] != values.shape[1]:
            return ValueMatrix(values, bool(self.square), ids)
        order = axes.square_order(X, values, self.sign, name)
        if order is not None:
            values = np.asarray(values).take(order, axis=1)
        if order is not None or axes.has_default_columns(X):
            ids = axes.row_labels(X)
        if _is_triangle(values):
            warn(
                f"Only one triangle of {name} is filled in, and csim takes the other as it is. "
                "Unless the measure is asymmetric on purpose, mirror it: with zeros there, "
                "X + X.T - np.diag(X.diagonal())."
            )
        return ValueMatrix(values, True, ids, order is not None, axes.stray_label(X))

    def read_by_label(
        self, X: Any, landmarks: Array, dtype: DType, work: Work
    ) -> ValueMatrix | None:
        """Return the landmarks' columns of new samples, or None if X goes by position."""
        if (ids := self.ids_) is None:
            return None
        is_default = axes.has_default_columns(X)
        labels = None if is_default and not self.reordered_ else axes.column_labels(X)
        if is_default and labels is not None and {*labels} != {*ids}:
            labels = None
        if labels is None and self.reordered_:
            warn(
                "X has no labels, and at fit the columns were in another order than the rows. They "
                "are taken in the order of the training rows. Label them to be sure."
            )
        if labels is None:
            return None
        # After a fit on 0, 1, 2…, labels that aren't plainly those say nothing.
        if labels != ids and axes.is_count(ids) and not ({*labels} <= {*ids} or {*labels} > {*ids}):
            return None
        if labels != ids:
            wanted = tuple(ids[column] for column in landmarks.tolist())
            order = axes.positions_of(wanted, labels, "X", "column")
            X = X.iloc[:, order] if hasattr(X, "iloc") else as_frame(X)[:, order].to_native()
        return self.read_by_position(X, dtype, "X", work)

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> ColumnNumbers:
        columns = np.asarray(X)
        is_list = columns.ndim == 1 and columns.dtype.kind in "iu"
        if not is_list or ((columns < 0) | (columns >= (width or 0))).any():
            raise ValueError(f"With Precomputed, {name} must list column numbers below {width}.")
        return ColumnNumbers(columns.astype(np.int64))

    def learn(self, samples: Samples, work: Work) -> None:
        self.ids_: axes.Axis | None = None
        self.reordered_ = False
        if not isinstance(samples, ValueMatrix):
            return
        if self.square and len(samples) != samples.width:
            more = "If only some are the rows' ids, pass X[X.index]." if samples.ids else ""
            raise ValueError(
                f"Precomputed needs a square matrix of shape {(len(samples),) * 2}; got "
                f"{len(samples), samples.width}. If the columns are the landmarks, pass "
                f"square=False. {more}".rstrip()
            )
        if samples.stray_id is not None:
            raise ValueError(
                f"Only one axis of X has the label {samples.stray_id!r}. Rows and columns must "
                "name the same samples, so align a matrix before cutting it by position: "
                "X[X.index]. If the columns are the landmarks, pass square=False."
            )
        self.ids_, self.reordered_ = samples.ids, samples.is_reordered

    def restore(self, width: int | None) -> None:
        super().restore(width)
        axes.require_labels(self.ids_, "ids_", width or 0)
        require(type(self.reordered_) is bool, "reordered_ is wrong")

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


def _read_values(X: Any, dtype: DType, name: str, work: Work) -> Array | Converting | csr_array:
    try:
        return read_rows(X, dtype, name, work)
    except ValueError:
        try:
            values = csr_array(X) if issparse(X) else read_numbers(X, dtype, name)
        except ValueError:
            if not is_frame(X):
                raise
            raise ValueError(
                f"With Precomputed, {name} must be a matrix of real numbers. If a column holds the "
                "ids, drop it or make it the index."
            ) from None
        if values.ndim == 1 and math.sqrt(8 * values.size + 1).is_integer():
            raise ValueError(
                f"{name} has one dimension. If it is a condensed matrix, as from pdist, pass "
                f"scipy.spatial.distance.squareform({name}). If it is one sample, pass [{name}]."
            ) from None
        if values.ndim != 2 or not np.isnan(values.data if issparse(values) else values).any():
            raise
        row, col = first_place(values, np.isnan)
        raise ValueError(
            f"{name} has a missing value (NaN) in row {row}, column {column_name(X, col)}. If only "
            "one triangle is filled in, mirror it: np.where(np.isnan(X), X.T, X). Pairs that have "
            "no value can be left out of a sparse matrix, with fill_value."
        ) from None


def _is_triangle(values: Array | Converting | csr_array) -> bool:
    """Whether a square matrix is blank on one side of its diagonal, and only there."""
    if (size := values.shape[0]) < 3:
        return False
    if isinstance(values, csr_array):
        rows = np.flatnonzero(np.diff(values.indptr))
        first, last = (
            values.indices[k] for k in (values.indptr[rows], values.indptr[rows + 1] - 1)
        )
        fewer, more = sorted([(first < rows).sum(), (last > rows).sum()])
        return bool(fewer == 0 and more > 1)
    dense = values.original if isinstance(values, Converting) else values
    lower, upper = (not any(side[n, :n].any() for n in range(size)) for side in (dense, dense.T))
    return lower != upper


def _matrix(samples: Samples) -> Array | Converting | csr_array:
    assert isinstance(samples, ValueMatrix)
    return samples.values
