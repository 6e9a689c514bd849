"""A model made of local models, each on the landmarks of one region."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from csim import _core
from csim.blocks import Array, Blocks, Work, require_memory
from csim.model.landmarks import Cache, Landmarks
from csim.model.linear import Report, Weights
from csim.model.regions import Regions
from csim.model.transfer import FittedTransfer, Transfer
from csim.model.trust import Trust
from csim.samples.base import Samples
from csim.samples.rows import Rows
from csim.support.state import require, require_array, require_finite, require_indices

# Bounds the encoded copy of the samples that are predicted together.
_VALUES_AT_ONCE = 2**24


def rescaled(encoded: Samples, factors: Array | None) -> Samples:
    if factors is None:
        return encoded
    values = encoded.unwrap()
    return Rows(values * factors.astype(values.dtype))


@dataclass(frozen=True, eq=False)
class Cell:
    """A landmark's feature is transfer(value) + constant. The constant carries the intercept."""

    # Its landmarks, as ascending positions among the model's.
    columns: Array
    transfer: FittedTransfer
    constant: float
    # A typical transferred value.
    centre: float
    # For a table: a further factor for each encoded column.
    factors: Array | None = None

    def check_state(self) -> None:
        require_finite("a cell's constants", self.constant, self.centre)

    def features(self, values: Blocks, gain: float, work: Work) -> Blocks:
        origins = np.full(values.n_cols, -gain * self.constant, values.dtype)
        transferred = self.transfer.apply(values, gain, work)
        return transferred.then(lambda producer: _core.less_columns(producer, origins))

    def scores(self, values: Blocks, coef: Array, work: Work) -> Array:
        # Around the centre, since large weights of both signs would cancel in float32.
        centre = np.full(values.n_cols, self.centre, values.dtype)
        bias = (float(centre[0]) + self.constant) * coef.sum(axis=1)
        return self.transfer.apply(values, 1.0, work).project(coef, centre, bias).store(work)


class Visit(NamedTuple):
    """The samples that count for one cell, their shares, and their values against its landmarks."""

    cell: Cell
    rows: Array
    shares: Array
    values: Blocks


@dataclass(frozen=True, eq=False)
class Cells:
    regions: Regions
    cells: tuple[Cell, ...]
    # The encoded prototypes, and the encoded landmarks of the cells that have been used.
    _cache: Cache[dict[int, Landmarks]] = field(default_factory=Cache, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.cells)

    def check_fits(self, landmarks: Landmarks) -> None:
        require(len(self) == len(self.regions) and landmarks.pairs is None, "the cells are wrong")
        encoded = landmarks.measure.encoded(
            landmarks.take(np.zeros(1, int)).samples, landmarks.dtype
        )
        for cell in self.cells:
            require_indices(cell.columns, "a cell's landmarks", (None,), len(landmarks))
            require((np.diff(cell.columns) > 0).all(), "a cell's landmarks don't ascend")
            if cell.factors is not None:
                require(landmarks.measure.is_encoded, "a cell has factors but no table")
                require_array(cell.factors, "a cell's factors", (encoded[1].width,))

    def scores(self, landmarks: Landmarks, samples: Samples, coef: Array, work: Work) -> Array:
        scores, quiet = np.zeros((len(samples), len(coef))), work.quietly()
        for cell, rows, shares, values in self.visits(landmarks, samples, work):
            with naming_rows(rows):
                own = cell.scores(values, coef.take(cell.columns, axis=1), quiet)
            scores[rows] += shares[:, None] * own
        return scores

    def features(
        self, landmarks: Landmarks, samples: Samples, work: Work, centred: bool = False
    ) -> csr_array:
        """Return each cell's features times the sample's share in it, around 0 or its centre."""
        shape, count = (len(samples), len(landmarks)), 0
        parts = [(np.empty(0, landmarks.dtype), *np.empty((2, 0), np.int64))]
        for cell, rows, shares, values in self.visits(landmarks, samples, work):
            count += values.n_rows * values.n_cols
            require_memory(count, 1, 64, "Pass fewer samples at a time.")
            own = replace(cell, constant=-cell.centre) if centred else cell
            with naming_rows(rows):
                block = own.features(values, 1.0, work).store(work.quietly())
            block *= shares[:, None]
            parts.append(
                (block.ravel(), rows.repeat(values.n_cols), np.tile(cell.columns, len(rows)))
            )
        entries, *places = map(np.concatenate, zip(*parts, strict=True))
        return csr_array((entries, tuple(places)), shape)

    def visits(self, landmarks: Landmarks, samples: Samples, work: Work) -> Iterator[Visit]:
        """Yield each cell that some of the samples count for."""
        measure, quiet, count = landmarks.measure, work.quietly(), len(samples)
        if (prepared := self._cache.get(landmarks)) is None:
            prototypes = replace(self.regions.prototypes, measure=measure).encoded()
            self._cache.set(landmarks, prepared := {-1: prototypes})
        step = max(1, _VALUES_AT_ONCE // (samples.width or 1) if measure.is_encoded else count)
        with work.progress("predicting", count, " samples") as report:
            for first in range(0, count, step):
                rows = np.arange(first, min(count, first + step))
                some = samples if len(rows) == count else samples.take(rows)
                some = measure.encoded(some, landmarks.dtype, are_new=True)[1]
                cells, gaps = self.regions.nearest(prepared[-1].compare(some, quiet), quiet)
                shares, done = self.regions.shares(cells, gaps).ravel(), float(first)
                for number, entries in _by_cell(cells.ravel(), np.flatnonzero(shares)):
                    cell, own = self.cells[number], entries // cells.shape[1]
                    if number not in prepared:
                        encoded = landmarks.take(cell.columns).encoded()
                        prepared[number] = replace(
                            encoded, samples=rescaled(encoded.samples, cell.factors)
                        )
                    values = prepared[number].compare(rescaled(some.take(own), cell.factors), quiet)
                    yield Visit(cell, first + own, shares[entries], values)
                    report(round(done := done + shares[entries].sum()))


@dataclass(frozen=True)
class CellModel(Weights):
    """A row that lies in several cells is a landmark of each, with a column of `coef` in each."""

    landmarks: Landmarks
    cells: Cells
    report: Report
    trust: Trust | None = None

    def check_state(self) -> None:
        if self.trust is not None:
            self.trust.check_fits(self.task, self.landmarks)
        self.cells.check_fits(self.landmarks)
        self.check_weights(len(self.landmarks))

    def scores_of(self, samples: Samples, work: Work) -> Array:
        scores = self.cells.scores(self.landmarks, samples, np.atleast_2d(self.coef), work)
        scores += self.intercept - self.task.score_offset
        return scores.astype(self.landmarks.dtype, copy=False)


@dataclass(frozen=True)
class CellEmbedding:
    """The model of a `CellModel`'s `embedding_`."""

    landmarks: Landmarks
    cells: Cells
    # As the user gave it.
    transfer: Transfer
    task: None = None

    def check_state(self) -> None:
        self.cells.check_fits(self.landmarks)

    @property
    def width(self) -> int:
        return len(self.landmarks)


@contextmanager
def naming_rows(rows: Array) -> Iterator[None]:
    """Tell in an error which of the user's rows a cell's samples are."""
    try:
        yield
    except ValueError as error:
        listed = np.array2string(rows, threshold=20, edgeitems=10)
        error.add_note(f"Samples and landmarks are counted within a cell. Its rows are {listed}.")
        raise


def _by_cell(cells: Array, entries: Array) -> Iterator[tuple[int, Array]]:
    entries = entries[np.argsort(cells[entries], kind="stable")]
    cuts = [0, *(np.flatnonzero(np.diff(cells[entries])) + 1).tolist(), len(entries)]
    return ((int(cells[entries[a]]), entries[a:b]) for a, b in pairwise(cuts))
