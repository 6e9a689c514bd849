"""The fit of one cell. It may run in another thread or process."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.blocks.pool import Threads
from csim.fitting.cell_factors import improved_factors
from csim.fitting.dataset import Dataset
from csim.fitting.folds import left_out_together
from csim.fitting.least_squares import (
    allows_least_squares,
    as_numbers,
    is_kernel,
    kernel_variance,
    responses,
    training_dtype,
)
from csim.fitting.partition import CellSizes
from csim.fitting.pilot import Splits
from csim.fitting.placement import Placement
from csim.fitting.search import Search, make_designs
from csim.fitting.settings import LinearSettings
from csim.fitting.solver_choice import make_trainer
from csim.fitting.transfers import TransferOption, Transfers
from csim.measures.base import Measure
from csim.model.cells import Cell, rescaled
from csim.model.landmarks import Landmarks
from csim.model.transfer import Transfer
from csim.samples.base import Samples
from csim.solvers.kernel_ridge import KernelRidge
from csim.solvers.source import LocalSource
from csim.solvers.trainer import Trainer


class CellChoice(NamedTuple):
    """What all cells have in common."""

    measure: Measure
    # How often a cell improves its own factors.
    rounds: int
    transfer: Transfer
    alpha: float


class CellJob(NamedTuple):
    """What is particular to one cell."""

    # The positions of its rows whose held-out scores are wanted.
    tested: Array
    # Those that an earlier fit has learned.
    factors: Array | None


class FittedCell(NamedTuple):
    # Its `columns` are positions among its own rows.
    cell: Cell
    coef: Array
    n_iter: int = 1
    converged: bool = True
    # The scores of the tested rows, each from a fit without it, if the closed form gives those.
    left_out: Array | None = None


@dataclass(frozen=True)
class CellPlan:
    """How each cell is fitted."""

    settings: LinearSettings
    # It fits no intercept, which the features' constant stands in for.
    trainer: Trainer
    # The model's intercept, if the cells fit what it leaves by least squares.
    baseline: Array | None
    has_closed_form: bool
    sizes: CellSizes
    # In which the samples are encoded and compared.
    dtype: DType

    def threads(self, size: int, count: int) -> Threads:
        """Return how to share the threads among so many cells of this many rows."""
        settings, work = self.settings, self.settings.work
        transfers = (getattr(each, "transfer", each) for each in settings.transfers.options)
        # A user's code holds the GIL, and may not expect threads.
        if settings.measure.runs_python or any(map(callable, transfers)):
            return Threads(1, work)
        room = work.max_bytes / (defaults.CELL_PAIR_BYTES * size**2)
        return Threads(max(1, int(min(work.threads(), room, count))), work)

    def fit(self, choice: CellChoice, data: Dataset, job: CellJob, work: Work) -> FittedCell:
        known = [] if job.factors is None else [job.factors] * choice.rounds
        cell = CellProblem(self, data, choice.measure, work, known).compared(choice.rounds)
        if (memory := self.settings.memory) is not None:
            memory.keep(cell.data.samples, cell.landmarks, cell.values, self.settings.work)
        return cell.solver(choice.transfer).solve(choice.alpha, job.tested)


def plan_cells(data: Dataset, settings: LinearSettings, sizes: CellSizes, seed: int) -> CellPlan:
    # A plan travels to Dask's workers, which need no earlier model.
    settings = replace(settings, last=None)
    has_closed_form, baseline = allows_least_squares(data, settings), None
    dtype = training_dtype(data, settings)
    # Cells must agree on what a score means, so ranks get their thresholds afterwards.
    if has_closed_form or data.targets.kind.has_ranks:
        mean = np.average(responses(data), axis=0, weights=data.targets.weights)
        data = as_numbers(data, baseline := mean * settings.fit_intercept)
    own = replace(settings, whiten="kernel" if has_closed_form else settings.whiten)
    trainer = make_trainer(data, replace(own, fit_intercept=False), seed)
    return CellPlan(settings, trainer, baseline, has_closed_form, sizes, dtype)


@dataclass(frozen=True)
class CellProblem:
    """A cell's training rows."""

    plan: CellPlan
    data: Dataset
    measure: Measure
    work: Work
    # After each round so far.
    factors: list[Array] = field(default_factory=list)

    def compared(self, rounds: int) -> "ComparedCell":
        plan, (measure, samples) = (
            self.plan,
            self.measure.encoded(self.data.samples, self.plan.dtype),
        )
        for number in range(len(self.factors), rounds):
            rows, random = samples.unwrap(), self._random(1 + number)
            last = self.factors[-1] if self.factors else np.ones(rows.shape[1])
            y, weights = responses(self.data), self.data.targets.weights
            self.factors.append(improved_factors(rows, y, weights, last, number, random, self.work))
        factors = self.factors[rounds - 1] if rounds else None
        data, count = (
            replace(self.data, samples=rescaled(samples, factors), dtype=plan.dtype),
            plan.settings.n_landmarks,
        )
        if count == "auto":
            most = plan.sizes.most if plan.has_closed_form else defaults.MOST_LANDMARKS
            count = "all" if len(samples) <= most else min(most, defaults.MOST_LANDMARKS)
        settings = replace(plan.settings, n_landmarks=count, work=self.work)
        landmarks, values = Placement(data, settings, measure, self._random(0)).place()
        data = data if plan.baseline is None else as_numbers(data, plan.baseline)
        if 2 * values.nbytes <= self.work.max_bytes:
            values = values.stored(self.work)
        return ComparedCell(plan, data, factors, landmarks, values, self.work)

    def _random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.plan.trainer.seed, purpose])


@dataclass(frozen=True)
class ComparedCell:
    """A cell's encoded rows, with their values against its landmarks."""

    plan: CellPlan
    data: Dataset
    factors: Array | None
    landmarks: Landmarks
    values: Blocks
    work: Work

    @property
    def rows(self) -> Array:
        """Each landmark's position among the cell's rows."""
        assert self.landmarks.indices is not None
        return self.landmarks.indices

    def options(self, transfers: Transfers) -> list[TransferOption]:
        source, sign = LocalSource(self.values, self.work), self.landmarks.measure.sign
        return transfers.fit(source, sign, self.rows, True)

    def solver(self, transfer: Transfer) -> "CellSolver":
        return CellSolver(self, *self.options(Transfers((transfer,))))

    def compare(self, encoded: Samples) -> Blocks:
        return self.landmarks.compare(rescaled(encoded, self.factors), self.work)


@dataclass(frozen=True)
class CellSolver:
    """A cell under one transfer, at any alpha."""

    compared: ComparedCell
    option: TransferOption

    def alphas(self) -> Array:
        """Return the alphas to try, as this cell suggests them."""
        plan = self.compared.plan
        if plan.settings.alphas is not None:
            return np.array(plan.settings.alphas)
        if plan.has_closed_form:
            return defaults.KERNEL_RIDGES * kernel_variance(self._some_among) / plan.sizes.usual
        return self._search.grid(self.option).alphas

    def solve(self, alpha: float, tested: Array | None = None) -> FittedCell:
        plan, data, values = self.compared.plan, self.compared.data, self.compared.values
        if plan.has_closed_form and plan.settings.is_alpha_automatic:
            # The ridge that suits a density of samples is the same in cells of any size.
            alpha *= plan.sizes.usual / values.n_rows
        if plan.has_closed_form and self._is_square:
            ridge, left_out = self._ridge, None
            coef = ridge.solve(alpha, plan.settings.is_alpha_automatic)[0].T
            if tested is not None and len(tested) and ridge.is_definite:
                left_out = ridge.held_out(alpha, left_out_together(data), tested)
            return FittedCell(self._cell, coef, left_out=left_out)
        work, gain = self.compared.work, 1 / math.sqrt(values.n_cols)
        source = LocalSource(self._cell.features(values, gain, work), work)
        alphas = np.full(len(data.targets.outputs), alpha)
        trainer = self._search.trainer_for(self.option)
        planes, n_iter, converged = trainer.train(source, data.targets, alphas)
        used = np.flatnonzero(planes.coef.any(axis=0)) if planes.coef.any() else np.zeros(1, int)
        cell = replace(self._cell, columns=self._cell.columns[used])
        return FittedCell(cell, gain * planes.coef[:, used], n_iter, converged)

    @property
    def _is_square(self) -> bool:
        values = self.compared.values
        return values.n_rows == values.n_cols <= self.compared.plan.sizes.most

    @cached_property
    def _some_among(self) -> Array:
        """The transferred values of some landmarks against each other."""
        compared, rows = self.compared, self.compared.rows
        some = np.arange(0, len(rows), -(-len(rows) // defaults.KERNEL_VARIANCE_ROWS))
        values = compared.values.take_cols(some).take_rows(rows[some])
        return self.option.fitted.apply(values, 1.0, compared.work).store(compared.work)

    @cached_property
    def _cell(self) -> Cell:
        some = self._some_among
        # It is the variance of the intercept's prior, so it is as large as the values.
        constant = float(np.abs(some).max() or 1) * self.compared.plan.settings.fit_intercept
        centre = float(some.mean(dtype=np.float64))
        return Cell(self.compared.rows, self.option.fitted, constant, centre, self.compared.factors)

    @cached_property
    def _ridge(self) -> KernelRidge:
        compared, targets = self.compared, self.compared.data.targets
        kernel = self._cell.features(compared.values, 1.0, compared.work).store(compared.work)
        known = is_kernel(compared.landmarks.measure, self.option)
        return KernelRidge(kernel, targets.values, targets.weights, False, known, compared.work)

    @cached_property
    def _search(self) -> Search:
        compared, plan = self.compared, self.compared.plan
        splits = Splits(compared.data, "auto", None, np.random.default_rng)
        designs = make_designs(
            compared.landmarks, len(compared.data.targets.outputs), plan.settings
        )
        own = compared.values, self.compared.rows, compared.work, compared.landmarks
        return Search(plan.settings, splits, plan.trainer, designs, *own)
