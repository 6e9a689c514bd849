"""The fit of local models, step by step."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.fitting.cell_fit import CellChoice, CellJob, CellPlan, FittedCell, plan_cells
from csim.fitting.cell_search import CellSearch
from csim.fitting.least_squares import Calibration, as_least_squares, kernel_transfers
from csim.fitting.partition import CellSizes, Partition, nearest_cells, partition, share_out
from csim.fitting.pilot import Splits
from csim.fitting.rival import Rival
from csim.fitting.search import is_open
from csim.fitting.settings import LinearSettings
from csim.fitting.trust import Compared, Scored
from csim.measures.base import Measure
from csim.model.cells import CellModel, Cells
from csim.model.features import FeatureMap, Singles
from csim.model.linear import Head, LinearModel, Report
from csim.model.trust import Trust
from csim.samples.outliers import scattered_rows


def fit_cells(
    settings: LinearSettings,
    splits: Splits,
    measure: Measure,
    sizes: CellSizes,
    rival_landmarks: Callable[[], int],
) -> CellModel | LinearModel | None:
    """Return None if `n_cells` is automatic, and validation shows no gain over a single model."""
    data, work, random = splits.data, settings.work, splits.random(4)
    is_optional = settings.n_cells is None

    # 1. Split the samples into regions.
    sampled = np.sort(random.permutation(data.n_rows)[: sizes.sample_rows])
    sample = data.subset(sampled)
    parts = partition(data, sample, measure, sizes, random, work)

    # 2. On a few of them, choose the transfer, alpha and a table's factors.
    settings = replace(settings, transfers=kernel_transfers(settings.transfers, measure))
    plan = plan_cells(data, settings, sizes, int(random.integers(2**63)))
    if (whole := CellSearch.drawn(plan, splits, parts, sampled, sample.strata)) is None:
        if is_optional:
            return None
        raise _too_few(settings)
    search = whole.thinned(random)
    tuned, judged = search.first(measure), whole if search is whole else whole.fewest()
    # A large cell has more landmarks than a single model would.
    is_large = sizes.usual > max(defaults.MOST_LANDMARKS, defaults.CELL_ROWS[0])
    has_rival = is_optional and sizes.count > 1 and not is_large
    rival = Rival.fitted(judged, measure, rival_landmarks(), random) if has_rival else None
    # Small cells that lose at once would gain too little from the rest of the search.
    if rival and search is whole and not rival.loses_to(tuned.best.outputs):
        return None
    tuned = search.improved(tuned)
    choice = tuned.choice

    def validated() -> Scored:
        outputs = tuned.best.outputs if search is whole else judged.outputs(choice)
        return Scored(judged.rows[judged.held_out.rows], outputs)

    known = validated() if rival else None
    if rival and known and not rival.loses_to(known.scores):
        return None

    # 3. Fit every cell, join them, and calibrate.
    if choice.measure is not measure:
        parts = partition(data, sample, choice.measure, sizes, random, work)
    model = _Fit(plan, splits, choice, parts).model(None, lambda: known or validated())
    results = search.held_out.validation(tuned.trials) if is_open(settings, plan.trainer) else None
    report = replace(
        model.report,
        cv_results=None if results is None else results.report(),
        screening=tuned.screening if settings.transfers.is_automatic else None,
    )
    model = replace(model, report=report)
    return _as_single(model) if len(model.cells) == 1 and choice.rounds == 0 else model


def refit_cells(
    settings: LinearSettings, splits: Splits, last: CellModel, sizes: CellSizes
) -> CellModel:
    """Fit the cells again, with the regions and factors that they have."""
    data, random, work = splits.data, splits.random(4), settings.work
    parts, kept = share_out(data, last.cells.regions, sizes, work)
    factors = [last.cells.cells[number].factors for number in kept]
    rounds = 0 if factors[0] is None else len(defaults.CELL_FACTOR_ROWS)
    alphas = settings.alphas or ()
    choice = CellChoice(last.landmarks.measure, rounds, settings.transfers.options[0], *alphas)
    plan = plan_cells(data, settings, sizes, int(random.integers(2**63)))

    def validated() -> Scored:
        sampled = scattered_rows(data.n_rows, sizes.sample_rows)
        if (search := CellSearch.drawn(plan, splits, parts, sampled, None)) is None:
            raise _too_few(settings)
        return Scored(search.rows[search.held_out.rows], search.outputs(choice))

    return _Fit(plan, splits, choice, parts).model(factors, validated)


def _too_few(settings: LinearSettings) -> ValueError:
    return ValueError(
        f"There are too few samples or groups to validate n_cells={settings.n_cells}. Use fewer "
        "cells."
    )


@dataclass(frozen=True)
class _Fit:
    """The fit of all the cells, once everything has been chosen."""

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


def _as_single(model: CellModel) -> LinearModel:
    (cell,), task, root = model.cells.cells, model.task, math.sqrt(len(model.landmarks))
    features = FeatureMap(Singles(len(cell.columns)), cell.transfer)
    head = Head(
        features, np.arange(task.n_problems), np.full(len(cell.columns), cell.centre / root)
    )
    intercept = model.intercept + cell.constant * model.coef.sum(axis=-1)
    parts = model.landmarks, (head,), model.report, model.trust
    return LinearModel(task, root * model.coef, intercept, *parts)
