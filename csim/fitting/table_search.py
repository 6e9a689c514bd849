"""Chooses among a table's learned distances, by kernel ridge regression on one fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from csim import defaults
from csim.blocks import Array, Work
from csim.blocks.pool import Threads
from csim.fitting.held_out import Outcome, rank_candidates, walk
from csim.fitting.least_squares import Calibration, as_least_squares
from csim.fitting.pilot import Pilot, Splits
from csim.fitting.warp_learning import learn_warps
from csim.measures.table_distance import TableDistance, TableRows
from csim.solvers.kernel_ridge import KernelRidge

_SINGLE = np.dtype(np.float32)


@dataclass(frozen=True)
class TableSearch:
    splits: Splits
    # On the first fold alone.
    pilot: Pilot
    work: Work
    # Gives a measure its learned factors, under one thread's share of the work.
    with_factors: Callable[[TableDistance, Work], TableDistance]

    def best(self, plain: TableDistance, standard: TableDistance) -> TableDistance:
        """Learn under two metrics at once: from the best scaling, and from the standard one."""
        threads = Threads(min(2, self.work.threads()), self.work, is_blas_serial=True)
        data, fold, own = self.splits.data, self.splits.folds[0], threads.own_work

        def judged(metric: str) -> list[tuple[TableDistance, Outcome]]:
            # All rows at once show which features act together, where batches may not.
            start = self.with_factors(plain, own) if metric == "euclidean" else standard
            start = start.with_metric(metric)
            found = [start, learn_warps(start, data, fold, self.splits.random(6), own)]
            if metric == "euclidean":
                found += [each.with_metric("squared_euclidean") for each in found]
            return [(each, self._outcome(each, own)) for each in found]

        tried = [each for own in threads.map(judged, ["euclidean", "manhattan"]) for each in own]
        # One fold's verdict is noisy, and the warped Manhattan distance is seldom far behind.
        first, best = tried[-1], max(tried, key=lambda pair: pair[1].merit)
        first = tried[1] if tried[1][1].clearly_beats(first[1]) else first
        errors = defaults.TABLE_SEARCH_ERRORS
        if not first[1].clearly_beats(self._rated(self.pilot.constant_scores(0)), errors):
            return tried[0][0]  # They would have learned noise.
        return best[0] if best[1].clearly_beats(first[1], errors) else first[0]

    def _outcome(self, measure: TableDistance, work: Work) -> Outcome:
        pilot, (train, test) = self.pilot, self.pilot.folds[0]
        train = train[: defaults.TABLE_SEARCH_ROWS]
        samples = cast(TableRows, self.splits.data.samples.take(pilot.rows))
        plain, some = measure.encoded(samples, _SINGLE)
        values = plain.blocks(some.take(np.r_[train, test]), some.take(train), _SINGLE, work)
        distances = values.store(work)
        distances /= -(float(distances.mean()) or 1.0)
        outcomes: list[Outcome] = []
        steps = [defaults.TABLE_SEARCH_FIRST_RIDGE]

        def at_rate(number: int) -> Outcome:
            kernel = np.exp(defaults.TABLE_SEARCH_RATES[number] * distances)
            new, variance = kernel[len(train) :], 1 - float(kernel.mean())
            known = kernel[: len(train)], pilot.responses(train), pilot.weights(train)
            ridge, path = KernelRidge(*known, True, is_kernel=True), {}

            def at_ridge(step: int) -> Outcome:
                alpha = defaults.KERNEL_RIDGES[step] * variance / len(train)
                dual, intercept = ridge.solve(alpha, is_rough=True)
                path[step] = self._rated(new @ dual.astype(_SINGLE) + intercept)
                return path[step]

            walk(len(defaults.KERNEL_RIDGES), steps[-1], at_ridge, defaults.TABLE_SEARCH_GAIN)
            step, outcome = rank_candidates(path, path.__getitem__)[0]
            steps.append(step)
            outcomes.append(outcome)
            return outcome

        walk(len(defaults.TABLE_SEARCH_RATES), 1, at_rate, defaults.TABLE_SEARCH_GAIN)
        return rank_candidates(outcomes, lambda outcome: outcome)[0][1]

    def _rated(self, scores: Array) -> Outcome:
        pilot, test = self.pilot, self.pilot.folds[0][1]
        outcome = pilot.outcome([pilot.within_queries(scores, test)])
        if not pilot.task.has_classes or scores.shape[1] != pilot.task.n_problems:
            return outcome
        labels = pilot.labels.take(test)
        calibration = Calibration.of(as_least_squares(pilot.task), scores, labels, True)
        return Outcome(calibration.losses(scores, labels), outcome.score)
