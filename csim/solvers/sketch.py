"""The loss's Hessian, estimated from a sparse sign sketch of the rows (Díaz et al., 2023)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs

from csim import _core
from csim.blocks import Array, Blocks, DType, Work
from csim.solvers.deflation import Deflation
from csim.solvers.fused import curvatures
from csim.solvers.risk import Position
from csim.solvers.source import LocalSource
from csim.solvers.targets import Targets
from csim.solvers.whitening import threads_for

# Of the sketch. It is never whole: so many rows at a time keep BLAS at full speed.
_ROWS_AT_ONCE = 2048
# For a small part of the data, whose share of the sketch might miss too much.
_FEWEST_ROWS = 256


class Sketch(NamedTuple):
    """Which Hessian to estimate, and how."""

    # A row's curvature is its mean over the problems here. None is the squared loss.
    at: Position | None
    # Added to each curvature.
    damping: float
    centre: Array
    total_weight: float
    # The sketch's rows for each row of the data.
    share: float
    deflation: Deflation
    dtype: DType
    seed: int


def sum_sketched_products(sketch: Sketch, source: LocalSource, targets: Targets) -> Array:
    """Return the upper triangle of SᵀS, where S sketches the centred features and a column of 1.

    For the squared loss a column follows for each problem: Sᵀ times its sketched targets.
    """
    size, n_fitted = source.n_cols + 1, len(targets.outputs) * (sketch.at is None)
    products = np.zeros((size, size + n_fitted), sketch.dtype, order="F")
    syrk, gemm = get_blas_funcs(("syrk", "gemm"), dtype=sketch.dtype)
    random, quiet = np.random.default_rng(sketch.seed), source.work.quietly()
    for part, features in source.parts():
        own = targets.take_rows(part)
        factors = _factors(sketch, features, own, quiet)
        runs, height = _deal(np.flatnonzero(factors), sketch.share * features.n_rows, random)
        for rows in source.work.each(runs, "sketching", " parts"):
            some, piece = features.take_rows(rows), _Piece(factors[rows], height, _seed(random))
            left = piece.of(some, sketch.centre, some.chunk_rows, quiet)
            if n_fitted:
                columns = np.ascontiguousarray(own.kind.columns(own.values[rows], own.outputs))
                right = piece.of(Blocks.of(columns), np.zeros(n_fitted), some.chunk_rows, quiet)
            with threads_for(source):
                sketch.deflation.apply(left)
                left = left.astype(sketch.dtype, copy=False).T
                syrk(1.0, left, 1.0, products[:, :size], overwrite_c=True)
                if n_fitted:
                    products[:, size:] += gemm(1.0, left, right[:, :-1])
    return products


def _factors(sketch: Sketch, features: Blocks, targets: Targets, work: Work) -> Array:
    """Return the root of each row's share of the Hessian."""
    weights = np.ones(features.n_rows) if targets.weights is None else targets.weights
    curved = weights
    if sketch.at is not None:
        runs = curvatures(sketch.at, features, targets, work)
        curved = np.concatenate([each.mean(axis=1) for each in runs])
    squares = curved + sketch.damping * weights
    # A row that adds next to nothing would only crowd the sketch.
    squares[squares < 1e-10 * squares.mean()] = 0
    return np.sqrt(squares / sketch.total_weight)


def _deal(rows: Array, height: float, random: np.random.Generator) -> tuple[list[Array], int]:
    """Return random runs of these rows, and how many rows of the sketch each is to fill."""
    total = min(len(rows), max(_FEWEST_ROWS, round(height)))
    count = -(-total // _ROWS_AT_ONCE)
    if count == 0:
        return [], 0
    return np.array_split(random.permutation(rows), count), -(-total // count)


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(2**62))


class _Piece(NamedTuple):
    """A random map from some rows to fewer."""

    factors: Array
    height: int
    seed: int

    def of(self, values: Blocks, centre: Array, chunk_rows: int, work: Work) -> Array:
        """Apply it to the centred values and a column of 1. The map depends on `chunk_rows`."""
        if values.n_rows <= self.height:  # They are few enough to be their own sketch.
            piece = np.ones((values.n_rows, values.n_cols + 1), values.dtype)
            values.store(work, out=piece[:, :-1])
            piece[:, :-1] -= centre
            piece *= self.factors[:, None].astype(piece.dtype)
            return piece

        def add(producer: _core.Producer, chunk: slice, run: _core.Run) -> None:
            seed = _seed(np.random.default_rng([self.seed, chunk.start]))
            _core.add_to_sketch(producer, centre, self.factors[chunk], seed, piece, run)

        piece = np.zeros((self.height, values.n_cols + 1), values.dtype)
        replace(values, chunk_rows=chunk_rows).consume(add, work, "sketching")
        return piece
