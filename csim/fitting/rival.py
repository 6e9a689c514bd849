"""The single model that cells must beat: ridge regression on the landmarks that it would get."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.blocks.blas import blas_threads
from csim.fitting.alpha_path import Trial, best_trial
from csim.fitting.cell_search import CellSearch
from csim.fitting.held_out import Outcome
from csim.fitting.least_squares import needs_logistic_loss, responses, suits_logistic_loss
from csim.fitting.transfers import TransferOption
from csim.measures.base import Measure
from csim.solvers.small_ridge import Ridge
from csim.solvers.source import LocalSource

# The values and the features, with room to spare.
_VALUE_BYTES = 24


@dataclass(frozen=True)
class Rival:
    search: CellSearch
    # For the search's held-out rows.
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
        values = measure.blocks(samples, landmarks.samples, search.plan.dtype, work).stored(work)
        step = -(-values.n_cols // defaults.PILOT_LANDMARKS)
        few = values.take_cols(np.arange(0, values.n_cols, step))
        options = settings.transfers.fit(LocalSource(few, work), measure.sign, None, True)
        with blas_threads(1):
            some = train[: defaults.PILOT_ROWS // 2]
            option = best_trial([_ridge(search, o, few, some, work) for o in options]).choice.option
            return Rival(search, _ridge(search, option, values, train, work).outputs)

    def loses_to(self, outputs: Array) -> bool:
        """Whether these scores of the same rows are clearly better."""
        own, other = self._outcome(self.outputs), self._outcome(outputs)
        data, settings = self.search.data, self.search.plan.settings
        margin = defaults.RIVAL_MARGIN
        if suits_logistic_loss(data, settings, settings.measure):
            margin = defaults.LOGISTIC_RIVAL_MARGIN
        if needs_logistic_loss(data, settings):
            margin = defaults.RARE_RIVAL_MARGIN
        is_enough = own.score is not None or other.loss < (1 - margin) * own.loss
        return is_enough and other.clearly_beats(own)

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
    features = option.fitted.apply(some, 1.0, work).store(work)
    features /= max(features.max(), -features.min()) or 1
    weights = search.data.targets.take_rows(train).weights
    ridge = Ridge.of(features[:count], responses(search.data)[train], weights, work)
    predict = partial(ridge.predict, features[count:].astype(np.float64))
    start = len(defaults.PILOT_RIDGES) // 2
    return best_trial(held_out.follow(option, defaults.PILOT_RIDGES, predict, start))
