"""The transfers and alphas that a linear model has to choose among."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.blocks.sparse import SparseBlocks
from csim.fitting.folds import Fold
from csim.fitting.least_squares import is_kernel, kernel_variance
from csim.fitting.pilot import Splits
from csim.fitting.settings import LinearSettings
from csim.fitting.transfers import TransferOption
from csim.model.features import Embedding, Pairs, Singles
from csim.model.landmarks import Landmarks
from csim.samples.rows import Rows
from csim.solvers.trainer import Trainer

# So many rows tell the features' mean variance.
_VARIANCE_ROWS = 1000


class Design(NamedTuple):
    """An embedding, and the numbers of the problems that are learned on it."""

    embedding: Embedding
    problems: Array


class Grid(NamedTuple):
    """One transfer, and the alphas to try with it."""

    option: TransferOption
    alphas: Array


@dataclass(frozen=True, eq=False)
class Choice:
    option: TransferOption
    alpha: float


def make_designs(landmarks: Landmarks, n_problems: int, settings: LinearSettings) -> list[Design]:
    problems, pairs = np.arange(n_problems), landmarks.pairs
    if pairs is None:
        return [Design(Singles(len(landmarks)), problems)]
    if settings.pairs is not None and not settings.per_class:
        return [Design(Pairs(pairs), problems)]
    runs = np.split(pairs, n_problems) if settings.pairs is None else [pairs] * n_problems
    return [Design(Pairs(run), problems[[number]]) for number, run in enumerate(runs)]


def is_open(settings: LinearSettings, trainer: Trainer) -> bool:
    """Whether the settings leave more than one transfer or alpha."""
    return len(settings.transfers.options) * len(_alphas(settings, trainer)) > 1


@dataclass(frozen=True)
class Search:
    """All that the choice of a transfer and an alpha works on."""

    settings: LinearSettings
    splits: Splits
    trainer: Trainer
    designs: list[Design]
    # The measure's values for the samples at hand.
    values: Blocks
    # The training row that each landmark is; None if the landmarks are not training samples.
    landmark_rows: Array | None
    work: Work
    landmarks: Landmarks

    def trainer_for(self, option: TransferOption, kept: Array | None = None) -> Trainer:
        """Return the trainer of this transfer's features, on all landmarks or on these."""
        if self.trainer.whiten != "kernel":
            return self.trainer
        among = self.among.densified().take_cols(kept).take_rows(kept)
        # Ψ divides by the root of the number of landmarks, and so the weights are that much larger.
        gain = 1 / len(self.landmarks)
        among = option.fitted.apply(among, gain, self.work.quietly())
        is_definite = is_kernel(self.landmarks.measure, option)
        return replace(self.trainer, among=among, is_definite=is_definite)

    def in_proportion(self, folds: list[Fold]) -> "Search":
        """Return it with fewer landmarks, if those are many and the folds take only some rows.

        A fold's model then has as many rows for each weight as the real one, and costs far less.
        """
        samples, rows, count = self.splits.data.samples, self.landmark_rows, len(self.landmarks)
        if not folds or self.landmarks.pairs is not None or sum(map(len, folds[0])) == len(samples):
            return self
        wanted = max(defaults.MANY_COLUMNS, count * len(folds[0][0]) // len(samples))
        held_out = np.concatenate([test for _train, test in folds])
        free = np.arange(count) if rows is None else np.flatnonzero(~np.isin(rows, held_out))
        if len(free) <= wanted:
            return self
        kept = free[np.arange(wanted) * len(free) // wanted]
        fewer = self.landmarks.take(kept)
        is_kept = self.values.is_stored or fewer.measure.pair_cost(samples) > defaults.COSTLY_PAIR
        values = self.values.take_cols(kept) if is_kept else fewer.compare(samples, self.work)
        designs = [Design(Singles(wanted), self.designs[0].problems)]
        rows = None if rows is None else rows[kept]
        return replace(self, designs=designs, values=values, landmark_rows=rows, landmarks=fewer)

    @cached_property
    def among(self) -> Blocks:
        """The measure's values for the landmarks themselves."""
        landmarks, rows, data = self.landmarks, self.landmark_rows, self.splits.data
        if rows is not None and (rows >= 0).all():
            return self.values.take_rows(rows)
        own = landmarks.samples
        if (columns := own.column_numbers) is not None:
            own = (data.given or data).samples.take(columns)
        return landmarks.compare(own, self.work.quietly()).stored(self.work)

    def grid(self, option: TransferOption) -> Grid:
        alphas = _alphas(self.settings, self.trainer)
        return Grid(
            option, alphas * (self._alpha_unit(option) if self.settings.alphas is None else 1)
        )

    def default_choice(self, grids: list[Grid]) -> Choice:
        """Return the choice without validation: the first of a list, or the middle of a grid."""
        option, alphas = grids[min(self.settings.transfers.default, len(grids) - 1)]
        return Choice(
            option, float(alphas[len(alphas) // 2 if self.settings.alphas is None else 0])
        )

    def _alpha_unit(self, option: TransferOption) -> float:
        """Return the factor that makes automatic alphas follow the units of the features and y."""
        trainer, data, work = self.trainer, self.splits.data, self.work.quietly()
        spread = data.targets.spread()
        slope = float(trainer.objective.typical_slope(spread)) * trainer.row_share
        if trainer.whiten == "kernel":
            among = option.fitted.apply(self.among, 1.0, work)
            some = np.arange(0, among.n_rows, -(-among.n_rows // defaults.KERNEL_VARIANCE_ROWS))
            variance = kernel_variance(among.take_cols(some).take_rows(some).store(work))
            return variance * slope / (spread * data.n_rows)
        if trainer.whiten:
            return slope / spread
        features = self.designs[0].embedding.embed(self.values, option.fitted, work)
        step = max(1, len(data.samples) // _VARIANCE_ROWS)
        few = features.take_rows(np.arange(0, len(data.samples), step))
        stored = Rows(few.minus_fill() if isinstance(few, SparseBlocks) else few.store(work))
        variance = float(stored.variances(work).mean()) or 1.0
        if trainer.objective.penalty == "l1":
            return slope * float(np.sqrt(variance))
        columns = 1 if trainer.solver.is_stochastic else min(few.n_cols, trainer.budget or np.inf)
        return float(columns * variance * slope / spread)


def _alphas(settings: LinearSettings, trainer: Trainer) -> Array:
    """Return the user's alphas, or the automatic ones in their unit."""
    loss = trainer.objective.loss
    if settings.alphas is not None:
        alphas = np.array(settings.alphas)
    elif settings.penalty == "l1":
        alphas = defaults.L1_ALPHAS
    elif trainer.whiten == "kernel":
        alphas = defaults.KERNEL_ALPHAS
    elif trainer.whiten or trainer.solver.is_stochastic:
        alphas = defaults.WHITENED_ALPHAS
    else:
        alphas = defaults.SQUARED_ALPHAS if loss == "squared" else defaults.OTHER_ALPHAS
    return alphas[:1] if loss == "perceptron" else alphas  # It has no penalty.
