"""The fit of all the cells, once everything that they have in common has been chosen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.fitting.cell_fit import CellChoice, CellJob, CellPlan, FittedCell
from csim.fitting.least_squares import Calibration, as_least_squares
from csim.fitting.partition import Partition, nearest_cells
from csim.fitting.pilot import Splits
from csim.fitting.trust import Compared, Scored
from csim.model.cells import CellModel, Cells
from csim.model.linear import Report
from csim.model.trust import Trust
from csim.samples.outliers import scattered_rows


@dataclass(frozen=True)
class AllCells:
    plan: CellPlan
    splits: Splits
    choice: CellChoice
    parts: Partition

    def model(
        self, factors: list[Array | None] | None, validated: Callable[[], Scored]
    ) -> CellModel:
        """validated() gives held-out scores, in case the cells can't leave samples out."""
        plan, data, choice, members = self.plan, self.splits.data, self.choice, self.parts.members
        tested = scattered_rows(data.n_rows, defaults.HELD_OUT_ROWS)
        if self.splits.unseen is not None and data.is_local:
            tested = self.splits.unseen
        # A user's folds may keep more apart than groups do.
        if not isinstance(self.splits.cv, str):
            tested = tested[:0]
        jobs = [
            CellJob(np.flatnonzero(np.isin(rows, tested, assume_unique=True)), own)
            for rows, own in zip(members, factors or [None] * len(members), strict=True)
        ]
        lengths = [len(rows) for rows in members]
        threads = plan.threads(int(np.quantile(lengths, 0.9)), len(lengths))
        fitted = data.map_subsets(partial(plan.fit, choice), members, jobs, threads)
        if not all(each.converged for each in fitted):
            plan.trainer.stopping.warn()

        held_out = self._left_out(tested, jobs, fitted) or validated()
        distinct, positions = np.unique(held_out.rows, return_inverse=True)
        task, labels = data.supervision[0], data.subset(distinct).supervision[1].take(positions)
        task = as_least_squares(task) if task.has_classes and plan.baseline is not None else task
        calibration = Calibration.of(task, held_out.scores, labels, plan.settings.fit_intercept)

        # All cells' landmarks go in the order of their rows.
        own = [rows[each.cell.columns] for rows, each in zip(members, fitted, strict=True)]
        order = np.argsort(rows := np.concatenate(own), kind="stable")
        columns = np.split(np.argsort(order), np.cumsum([*map(len, own)])[:-1])
        cells = [replace(each.cell, columns=at) for each, at in zip(fitted, columns, strict=True)]
        coef = np.hstack([each.coef for each in fitted]).take(order, axis=1)
        baseline = np.zeros(len(coef)) if plan.baseline is None else plan.baseline
        n_iter, whiten = max(each.n_iter for each in fitted), plan.trainer.whiten
        model = CellModel(
            calibration.task,
            *calibration.weights(coef, baseline, data.targets),
            data.landmarks_among_all(choice.measure, rows[order]),
            Cells(self.parts.regions, (*cells,)),
            Report(choice.transfer, choice.alpha, n_iter, None, None, whiten, data.n_rows),
        )
        scored = Scored(held_out.rows, calibration.scores(held_out.scores))
        return replace(model, trust=self._trust(model, rows[order], scored))

    def _left_out(
        self, tested: Array, jobs: list[CellJob], fitted: list[FittedCell]
    ) -> Scored | None:
        """Blend the scores that these rows got from their cells without them, if most got some."""
        if self.plan.baseline is None or all(each.left_out is None for each in fitted):
            return None
        regions, samples = self.parts.regions, self.splits.data.subset(tested).samples
        cells, gaps = np.hsplit(
            nearest_cells(regions, samples, self.plan.settings.work.quietly()), 2
        )
        shares = regions.shares(cells.astype(np.int64), gaps)
        sums, totals = np.zeros((len(tested), len(self.plan.baseline))), np.zeros(len(tested))
        for number, (rows, job, each) in enumerate(
            zip(self.parts.members, jobs, fitted, strict=True)
        ):
            if each.left_out is not None:
                at = np.searchsorted(tested, rows[job.tested])
                own = (shares[at] * (cells[at] == number)).sum(axis=1)
                sums[at] += own[:, None] * each.left_out
                totals[at] += own
        if 2 * (are_known := totals >= 0.5).sum() < len(tested):
            return None
        scores = sums[are_known] / totals[are_known, None] + self.plan.baseline
        return Scored(tested[are_known], scores)

    def _trust(self, model: CellModel, landmark_rows: Array, held_out: Scored) -> Trust:
        data, measure, work = (
            self.splits.data,
            self.choice.measure,
            self.plan.settings.work.quietly(),
        )
        most = defaults.CELL_NOVELTY_LANDMARKS
        if measure.pair_cost(data.samples) > defaults.COSTLY_PAIR:
            most = min(most, math.ceil(defaults.COSTLY_NOVELTY_SHARE * self.plan.sizes.usual))
        firsts = np.flatnonzero(np.diff(landmark_rows, prepend=-1))
        columns = firsts[scattered_rows(len(firsts), most)]
        rows = np.union1d(held_out.rows, landmark_rows[columns])
        some, landmarks = data.subset(rows), model.landmarks.take(columns)
        own, tested = (
            np.searchsorted(rows, landmark_rows[columns]),
            np.searchsorted(rows, held_out.rows),
        )
        compared = Compared.anew(some, landmarks, columns, own, work)
        return compared.trust(model.task, Scored(tested, held_out.scores))
