"""The loss's Hessian, estimated from a sparse sign sketch of the rows (Díaz et al., 2023)."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Work
from csim.blocks.blas import blas_threads
from csim.solvers.risk import Position
from csim.solvers.source import LocalSource
from csim.solvers.targets import Targets

# Of the sketch. It is never whole: so many rows at a time keep BLAS at full speed.
_ROWS_AT_ONCE = 2048
# For a small part of the data, whose share of the sketch might miss too much.
_FEWEST_ROWS = 256


class Sketch(NamedTuple):
    """Which Hessian to estimate, and how."""

    # The rows' curvatures are their means over the problems at this position, or else 1.
    at: Position | None
    # Added to each curvature.
    damping: float
    centre: Array
    total_weight: float
    # The sketch's rows for each row of the data.
    share: float
    # The features are divided by it, which keeps their products within the range of `dtype`.
    unit: float
    dtype: DType
    seed: int


def sum_sketched_products(sketch: Sketch, source: LocalSource, targets: Targets) -> Array:
    """Return the upper triangle of SᵀS, where S sketches the centred features and a column of 1."""
    size = source.n_cols + 1
    products = np.zeros((size, size), sketch.dtype, order="F")
    syrk = get_blas_funcs("syrk", dtype=sketch.dtype)
    for rows, features in source.parts():
        factors = _factors(sketch, features, targets.take_rows(rows), source.work.quietly())
        for some in _sketch_in_pieces(sketch, features, factors, source.work):
            some = some.astype(sketch.dtype, copy=False)
            with blas_threads(source.work.threads(0.01 * some.size * size)):
                products = syrk(1.0, some.T, 1.0, products, overwrite_c=True)
    return products


def _factors(sketch: Sketch, features: Blocks, targets: Targets, work: Work) -> Array:
    """Return the root of each row's share of the Hessian."""
    weights = np.ones(features.n_rows) if targets.weights is None else targets.weights
    squares = weights * (sketch.damping + (sketch.at is None))
    if (at := sketch.at) is not None:
        at_once = max(1, CHUNK_CELLS // len(at.coef))
        for rows in np.split(np.arange(len(squares)), range(at_once, len(squares), at_once)):
            scores = features.take_rows(rows).project(at.coef, at.centre)
            found = targets.take_rows(rows).differentiate(scores, at.loss, work, twice=True)
            assert found.curvatures is not None
            squares[rows] += found.curvatures.mean(axis=1)
    # A row that adds next to nothing would only crowd the sketch.
    squares[squares < 1e-10 * squares.mean()] = 0
    return np.sqrt(squares / sketch.total_weight)


def _sketch_in_pieces(
    sketch: Sketch, features: Blocks, factors: Array, work: Work
) -> Iterator[Array]:
    """Yield runs of the sketch's rows. Each stands for its own random set of the data's rows."""
    random, quiet = np.random.default_rng(sketch.seed), work.quietly()
    rows = random.permutation(np.flatnonzero(factors))
    height = min(len(rows), max(_FEWEST_ROWS, round(sketch.share * features.n_rows)))
    count = -(-height // _ROWS_AT_ONCE)
    for own in work.each(np.array_split(rows, count) if count else [], "sketching", " parts"):
        some = features.take_rows(own)
        if height == len(rows):  # They are few enough to be their own sketch.
            piece = np.ones((len(own), features.n_cols + 1), features.dtype)
            some.store(quiet, out=piece[:, :-1])
            piece[:, :-1] -= sketch.centre
            piece *= factors[own, None].astype(piece.dtype)
        else:
            piece = np.zeros((height // count, features.n_cols + 1), features.dtype)
            add = partial(_add_rows, sketch.centre, factors[own], random, piece)
            some.consume(add, quiet, "sketching")
        piece[:, :-1] /= sketch.unit
        yield piece


def _add_rows(
    centre: Array,
    factors: Array,
    random: np.random.Generator,
    piece: Array,
    producer: _core.Producer,
    chunk: slice,
    run: _core.Run,
) -> None:
    _core.add_to_sketch(producer, centre, factors[chunk], int(random.integers(2**63)), piece, run)
