"""The single model that cells must beat: ridge regression on the landmarks that it would get."""

from dataclasses import dataclass

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks
from csim.blocks.blas import blas_threads
from csim.fitting.alpha_path import Trial, best_trial
from csim.fitting.cell_search import CellSearch
from csim.fitting.held_out import Outcome
from csim.fitting.least_squares import responses
from csim.fitting.pilot import Ridge
from csim.fitting.transfers import TransferOption
from csim.measures.base import Measure
from csim.solvers.source import LocalSource

# The values, the features, and those centred.
_VALUE_BYTES = 24


@dataclass(frozen=True)
class Rival:
    search: CellSearch
    # On the search's held-out rows.
    outputs: Array

    @staticmethod
    def fitted(
        search: CellSearch, measure: Measure, count: int, random: np.random.Generator
    ) -> "Rival":
        data, work = search.data, search.plan.settings.work.quietly()
        room = max(2 * count, min(work.max_bytes / (_VALUE_BYTES * count), len(search.others)))
        train = random.permutation(search.others)[: int(room)]
        rows, landmarks = np.r_[train, search.held_out.rows], np.sort(train[:count])
        values = data.as_landmarks(measure, landmarks).compare(data.samples.select(rows), work)
        values, n_train = values.stored(work), len(train)
        few = values.take_cols(
            np.arange(0, values.n_cols, -(-values.n_cols // defaults.PILOT_LANDMARKS))
        )
        transfers = search.plan.settings.transfers
        options = transfers.fit(LocalSource(few, work), measure.sign, None, True)
        y, weights = responses(data)[train], data.targets.take_rows(train).weights
        weights = np.ones(n_train) if weights is None else weights

        def best(option: TransferOption, values: Blocks, count: int) -> Trial:
            count = min(count, n_train)
            some = values.take_rows(np.r_[:count, n_train : len(rows)])
            features = option.fitted.apply(some, 1.0, work).store(work).astype(float, copy=False)
            features /= max(features.max(), -features.min()) or 1
            shares = weights[:count] / weights[:count].sum()
            ridge = Ridge(features[:count], y[:count], shares, features[count:])
            start = len(defaults.PILOT_RIDGES) // 2
            path = search.held_out.follow(option, defaults.PILOT_RIDGES, ridge.predict, start)
            return best_trial(path)

        with blas_threads(work.threads()):
            screened = [best(option, few, defaults.PILOT_ROWS // 2) for option in options]
            return Rival(search, best(best_trial(screened).choice.option, values, n_train).outputs)

    def loses_to(self, outputs: Array) -> bool:
        """Whether these scores of the same rows are clearly better."""
        own, other = self._outcome(self.outputs), self._outcome(outputs)
        is_enough = own.score is not None or other.loss < (1 - defaults.RIVAL_MARGIN) * own.loss
        return is_enough and other.clearly_beats(own)

    def _outcome(self, outputs: Array) -> Outcome:
        held_out = self.search.held_out
        calibration = self.search.calibration(outputs)
        return Outcome(
            calibration.losses(outputs, held_out.labels), held_out.outcome(outputs).score
        )
