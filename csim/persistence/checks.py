"""Checks that a model from a file is one that a fit could have left, before it is ever used."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from csim.estimators.tuned import Part
from csim.features.embedding import Pairs, Singles
from csim.features.transfer import FittedTransfer
from csim.inputs.piles import PointSets
from csim.inputs.tables import Column, Table
from csim.linear.pegasos import Pegasos
from csim.linear.whitening import Whitening
from csim.persistence.objects import ESTIMATORS, MEASURES, fields_of
from csim.runtime import Work
from csim.similarities.alignment import Alignment
from csim.similarities.emd import EMD
from csim.similarities.encoding import Encoding
from csim.similarities.gower import Gower
from csim.similarities.precomputed import Precomputed
from csim.similarities.substitution import LARGEST_SCORE, MOST_LETTERS
from csim.similarities.table_distance import TableDistance
from csim.similarities.tangent import TangentDistance

_CURVES = ("linear", "exp", "log", "clip", "sign")


def check_model(model: Any) -> None:
    """Raises whatever a wrong part gives rise to. The landmarks are read as a user's would be."""
    _need(fields_of(ESTIMATORS[type(model)])[0] <= vars(model).keys(), "an attribute is missing")
    _need(isinstance(model._dtype, np.dtype), "the precision is no dtype")
    _need(model._work.max_bytes > 0, "max_memory is wrong")  # This reads n_jobs and verbose too.
    width = getattr(model, "n_features_in_", None)
    _need(
        width is None or (isinstance(width, Integral) and int(width) > 0), "the width is no count"
    )
    if hasattr(model, "feature_names_in_"):
        _array(model.feature_names_in_, "feature_names_in_", (width,), "O")
    n_problems = _check_outputs(model)
    if hasattr(model, "_solver"):
        _check_weights(model, n_problems, model.n_features_in_)
        _check_solver(model._solver, n_problems, model.n_features_in_)
        return
    n_landmarks = _check_landmarks(model, width)
    if hasattr(model, "pairs_"):
        _indices(model.pairs_, "pairs_", (None, 2), n_landmarks)
    if hasattr(model, "_transfer"):
        _check_transfer(model._transfer)
    if hasattr(model, "_parts"):
        _check_parts(model, n_problems, n_landmarks)
    elif hasattr(model, "_embedding"):
        _check_embedding(model, n_landmarks)
    elif hasattr(model, "_learnable"):
        _array(model._learnable, "_learnable", (n_problems,), "b")
        _array(model.coef_, "coef_", (n_problems, len(model.pairs_) / n_problems))
        _array(model.thresholds_, "thresholds_", model.coef_.shape)
    elif hasattr(model, "_labels"):
        _indices(model._labels, "_labels", (n_landmarks,), len(model.classes_))
    else:
        _array(model._terms, "_terms", (n_problems + 1, n_landmarks))


def _check_outputs(model: Any) -> int:
    """Gives the number of linear problems."""
    if hasattr(model, "_offset"):
        _array(model._offset, "_offset", (math.prod(model._output_shape),))
        _need(len(model._output_shape) <= 1, "the outputs have too many axes")
        return len(model._offset)
    if not hasattr(model, "classes_"):
        return 1
    classes = model.classes_
    _need(
        isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) > 1,
        "classes_ is wrong",
    )
    if (sharpness := getattr(model, "_sharpness", None)) is not None:
        _numbers(sharpness)
        _need(sharpness > 0, "the calibration is not positive")
    if hasattr(model, "_declared"):
        _array(model.thresholds_, "thresholds_", (len(classes) - 1,))
        _need((np.diff(model.thresholds_) >= 0).all(), "thresholds_ descend")
        return 1
    return 1 if len(classes) == 2 else len(classes)


def _check_weights(model: Any, n_problems: int, width: int) -> None:
    is_flat = n_problems == 1 and np.ndim(model.coef_) == 1
    _array(model.coef_, "coef_", (width,) if is_flat else (n_problems, width))
    _array(np.asarray(model.intercept_), "intercept_", () if is_flat else (n_problems,))


def _check_solver(solver: Pegasos, n_problems: int, width: int) -> None:
    for weights in (solver.weights, solver.mean_weights):
        _array(weights, "the solver's weights", (n_problems, width))
    _array(solver.scalars, "the solver's scalars", (n_problems, 5))
    _array(solver.centre, "the solver's centre", (width,))
    _numbers(solver.weight_seen, solver.mean_square_length)
    counts = (solver.steps, solver.epochs, solver.rows_seen)
    _need(
        all(type(count) is int and 0 <= count < 2**62 for count in counts),
        "a count is out of range",
    )


def _check_parts(model: Any, n_problems: int, n_landmarks: int) -> None:
    _need(all(type(part) is Part for part in model._parts), "a part is none")
    for part in model._parts:
        _check_weights(model, n_problems, _embedded_width(model, part.embedding, n_landmarks))
        _check_transfer(part.transfer)
        _indices(part.problems, "a part's problems", (None,), n_problems)
        _array(part.centre, "a part's centre", (part.embedding.width,))
    problems = np.concatenate([part.problems for part in model._parts])
    _need(np.array_equal(problems, np.arange(n_problems)), "the parts don't cover the problems")


def _check_embedding(model: Any, n_landmarks: int) -> None:
    width = _embedded_width(model, model._embedding, n_landmarks)
    if model._whitening is not None:
        _need(type(model._whitening) is Whitening, "the whitening is none")
        _array(model._whitening.centre, "the whitening's centre", (width,))
        _array(model._whitening.directions, "the whitening", (None, width))
        width = len(model._whitening.directions)
    _need(
        type(model._n_features_out) is int and model._n_features_out == width,
        "the output's width is wrong",
    )


def _embedded_width(model: Any, embedding: Any, n_landmarks: int) -> int:
    _need(
        type(embedding) is (Pairs if hasattr(model, "pairs_") else Singles),
        "the embedding is wrong",
    )
    if isinstance(embedding, Pairs):
        _indices(embedding.pairs, "the pairs", (None, 2), n_landmarks)
    else:
        _need(
            type(embedding.width) is int and embedding.width == n_landmarks,
            "the embedding's width is wrong",
        )
    return int(embedding.width)


def _check_transfer(transfer: Any) -> None:
    _need(type(transfer) is FittedTransfer and transfer.curve in _CURVES, "the transfer is unknown")
    _numbers(transfer.slope, transfer.offset, min(transfer.ceiling, 0))
    _need(transfer.function is None or callable(transfer.function), "the transfer is no function")


def _check_landmarks(model: Any, width: int | None) -> int:
    measure, landmarks = model.similarity_, model.landmarks_
    _check_measure(measure, width)
    if isinstance(landmarks, Table):
        _check_table(landmarks)
    if isinstance(landmarks, PointSets):
        _indices(landmarks.offsets, "the point sets' offsets", (None,), len(landmarks.weights) + 1)
        sets = EMD()._read(list(landmarks), model._dtype, "landmarks_", Work(1))
        landmarks = sets if not measure._takes_histograms else None
    if isinstance(measure, Precomputed):
        _indices(landmarks, "landmarks_", (None,), model.n_features_in_)
        _need((np.diff(landmarks) > 0).all(), "landmarks_ don't ascend")
    else:
        model.landmarks_ = landmarks = measure._read(landmarks, model._dtype, "landmarks_", Work(1))
        _need(measure._width(landmarks) == width, "the landmarks' width is wrong")
    count: int = measure._count(landmarks)
    _need(count > 0, "there are no landmarks")
    if model.landmark_indices_ is not None:
        _indices(model.landmark_indices_, "landmark_indices_", (count,), 2**62)
    return count


def _check_measure(measure: Any, width: int | None) -> None:
    _need(
        fields_of(MEASURES[type(measure)])[0] <= vars(measure).keys(), "the measure is not fitted"
    )
    if isinstance(measure, Alignment) and type(measure.matrix) not in (tuple, list):
        _check_matrix(measure.alphabet_, measure.scores_)  # Or else a path would be opened.
    measure._check_parameters()
    if isinstance(measure, EMD):
        measure._learn(np.empty(0), Work(1))
    if hasattr(measure, "gamma_"):
        _numbers(measure.gamma_)
        _need(measure.gamma_ >= 0, "gamma_ is negative")
    if isinstance(measure, TangentDistance):
        _need(
            type(measure.shape_) is tuple and [*map(type, measure.shape_)] == [int, int],
            "shape_ is wrong",
        )
    if isinstance(measure, Gower):
        _check_columns(measure.columns_, width)
        _array(measure.lowest_, "lowest_", (width,))
        _array(measure.ranges_, "ranges_", (width,))
    if isinstance(measure, TableDistance):
        _check_encoding(measure.encoding_, width)
        width = max(1, len(measure.encoding_.owners))
    if getattr(measure, "feature_scale_", None) is not None or isinstance(
        measure, Gower | TableDistance
    ):
        _array(measure.feature_scale_, "feature_scale_", (width,))
        _need((measure.feature_scale_ >= 0).all(), "feature_scale_ is negative")


def _check_matrix(alphabet: Any, scores: Any) -> None:
    is_set = type(alphabet) is tuple and len({*alphabet}) == len(alphabet) <= MOST_LETTERS
    _need(is_set, "the alphabet is wrong")
    _array(scores, "scores_", (len(alphabet),) * 2)
    _need(np.abs(scores).max() <= LARGEST_SCORE, "a score is too large")


def _check_encoding(encoding: Encoding, width: int | None) -> None:
    _need(type(encoding) is Encoding, "the encoding is none")
    _check_columns(encoding.columns, width)
    numeric = np.flatnonzero([column.kind != "category" for column in encoding.columns])
    _need(
        encoding.numeric.dtype == np.int64 and np.array_equal(encoding.numeric, numeric),
        "the encoding's columns are wrong",
    )
    for values in (encoding.centres, encoding.units):
        _array(values, "the encoding", numeric.shape)
    for positions in (encoding.warped, encoding.gapped):
        _need(
            positions.dtype == np.int64
            and positions.ndim == 1
            and np.isin(positions, np.arange(len(numeric))).all(),
            "a position is wrong",
        )
    _array(encoding.knots, "the knots", (len(encoding.warped), None))
    _array(encoding.images, "the knots' images", encoding.knots.shape)


def _check_table(table: Table) -> None:
    _need(
        table.values.dtype == np.float64
        and table.values.ndim == 2
        and not np.isinf(table.values).any(),
        "a table is wrong",
    )
    _check_columns(table.columns, table.values.shape[1])
    for column, cells in zip(table.columns, table.values.T, strict=True):
        is_code = np.isnan(cells) | np.isin(cells, np.arange(len(column.levels)))
        _need(column.kind == "number" or is_code.all(), "a category's code is out of range")


def _check_columns(columns: Any, width: int | None) -> None:
    _need(type(columns) is tuple and len(columns) == width, "the columns are too few or too many")
    for column in columns:
        _need(
            type(column) is Column and column.kind in ("number", "category", "ordered"),
            "a column is unknown",
        )
        _need(
            type(column.levels) is tuple and len({*column.levels}) == len(column.levels),
            "levels repeat",
        )


def _array(values: Any, name: str, shape: tuple[Any, ...], kind: str = "f") -> None:
    """None is any length above 0."""
    _need(
        isinstance(values, np.ndarray) and values.dtype.kind == kind, f"{name} has the wrong type"
    )
    lengths = zip(values.shape, shape, strict=False)
    fits = all(found > 0 if wanted is None else found == wanted for found, wanted in lengths)
    _need(values.ndim == len(shape) and fits, f"{name} has the wrong shape")
    _need(kind not in "fi" or values.itemsize == 8, f"{name} has the wrong precision")
    _need(kind != "f" or np.isfinite(values).all(), f"{name} is not finite")


def _indices(values: Any, name: str, shape: tuple[Any, ...], limit: int) -> None:
    _array(values, name, shape, "i")
    _need(((values >= 0) & (values < limit)).all(), f"{name} is out of range")


def _numbers(*values: Any) -> None:
    _need(
        all(isinstance(each, Real) and math.isfinite(each) for each in values),
        "a number is not finite",
    )


def _need(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
