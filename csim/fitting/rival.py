"""The single model that cells must beat, with as many landmarks as it would really get."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.blocks.blas import blas_threads
from csim.fitting.alpha_path import Trial, best_trial
from csim.fitting.cell_search import CellSearch
from csim.fitting.held_out import Outcome, rank_candidates
from csim.fitting.least_squares import needs_logistic_loss, responses
from csim.fitting.pilot import Ridge
from csim.fitting.solver_choice import for_validation, make_trainer
from csim.fitting.transfers import TransferOption
from csim.measures.base import Measure
from csim.solvers.source import LocalSource

# The values, the features, and those centred.
_VALUE_BYTES = 24


@dataclass(frozen=True)
class Rival:
    search: CellSearch
    # The rows that it trains on, in random order.
    train: Array
    # Of those and then of the search's held-out rows.
    values: Blocks
    option: TransferOption
    # Of ridge regression, for the held-out rows.
    outputs: Array

    @staticmethod
    def fitted(
        search: CellSearch, measure: Measure, count: int, random: np.random.Generator
    ) -> "Rival":
        data, settings = search.data, search.plan.settings
        work = settings.work.quietly()
        room = max(2 * count, min(work.max_bytes / (_VALUE_BYTES * count), len(search.others)))
        train = random.permutation(search.others)[: int(room)]
        landmarks = data.as_landmarks(measure, np.sort(train[:count]))
        samples = data.samples.select(np.r_[train, search.held_out.rows])
        values = landmarks.compare(samples, work).stored(work)
        step = -(-values.n_cols // defaults.PILOT_LANDMARKS)
        few = values.take_cols(np.arange(0, values.n_cols, step))
        options = settings.transfers.fit(LocalSource(few, work), measure.sign, None, True)
        with blas_threads(work.threads()):
            some = train[: defaults.PILOT_ROWS // 2]
            option = best_trial([_ridge(search, o, few, some, work) for o in options]).choice.option
            outputs = _ridge(search, option, values, train, work).outputs
        return Rival(search, train, values, option, outputs)

    def loses_to(self, outputs: Array) -> bool:
        """Whether these scores of the same rows are clearly better."""
        own, other = self._outcome(self.outputs), self._outcome(outputs)
        is_close = other.loss > defaults.FAR_AHEAD * own.loss
        if is_close and needs_logistic_loss(self.search.data, self.search.plan.settings):
            own = rank_candidates([self.outputs, *self._logistic], self._outcome)[0][1]
        is_enough = own.score is not None or other.loss < (1 - defaults.RIVAL_MARGIN) * own.loss
        return is_enough and other.clearly_beats(own)

    @cached_property
    def _logistic(self) -> list[Array]:
        """The held-out scores at each alpha, under the loss that a rare class gets."""
        data, plan, count = self.search.data, self.search.plan, len(self.train)
        work, alphas = plan.settings.work.quietly(), defaults.WHITENED_ALPHAS[1:]
        features = self.option.fitted.apply(self.values, 1.0, work)
        problems = np.tile(np.arange(len(data.targets.outputs)), len(alphas))
        targets = data.targets.take_rows(self.train).take_problems(problems)
        trainer = make_trainer(data, replace(plan.settings, whiten=True), plan.trainer.seed)
        each = trainer.row_share * alphas.repeat(len(data.targets.outputs))
        source = LocalSource(features.take_rows(np.arange(count)), work)
        planes = for_validation(trainer, targets, source.n_cols).train(source, targets, each).planes
        scores = planes.scores(features.take_rows(np.arange(count, features.n_rows))).store(work)
        return np.hsplit(scores, len(alphas))

    def _outcome(self, outputs: Array) -> Outcome:
        held_out = self.search.held_out
        losses = self.search.calibration(outputs).losses(outputs, held_out.labels)
        return Outcome(losses, held_out.outcome(outputs).score)


def _ridge(
    search: CellSearch, option: TransferOption, values: Blocks, train: Array, work: Work
) -> Trial:
    """Fit the first rows of the values, which are `train`, and score the held-out ones."""
    count, held_out = len(train), search.held_out
    some = values.take_rows(np.r_[:count, values.n_rows - len(held_out.rows) : values.n_rows])
    features = option.fitted.apply(some, 1.0, work).store(work).astype(float, copy=False)
    features /= max(features.max(), -features.min()) or 1
    weights = search.data.targets.take_rows(train).weights
    shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
    ridge = Ridge(features[:count], responses(search.data)[train], shares, features[count:])
    start = len(defaults.PILOT_RIDGES) // 2
    return best_trial(held_out.follow(option, defaults.PILOT_RIDGES, ridge.predict, start))
