"""The fit of local models, step by step."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from csim.blocks import Array
from csim.fitting.cell_fit import CellChoice, FittedCell, plan_cells
from csim.fitting.cell_search import CellSearch
from csim.fitting.dataset import Dataset
from csim.fitting.least_squares import Calibration, kernel_transfers
from csim.fitting.partition import CellSizes, Partition, partition
from csim.fitting.pilot import Splits
from csim.fitting.rival import Rival
from csim.fitting.search import is_open
from csim.fitting.settings import LinearSettings
from csim.measures.base import Measure
from csim.model.cells import CellModel, Cells
from csim.model.features import FeatureMap, Singles
from csim.model.linear import Head, LinearModel, Report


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
        raise ValueError(
            f"There are too few samples or groups to validate n_cells={settings.n_cells}. Use "
            "fewer cells."
        )
    search = whole.thinned(random)
    tuned, judged = search.first(measure), whole if search is whole else whole.fewest()
    rival = (
        Rival.fitted(judged, measure, rival_landmarks(), random)
        if is_optional and sizes.count > 1
        else None
    )
    # Small cells that lose at once would gain too little from the rest of the search.
    if rival and search is whole and not rival.loses_to(tuned.best.outputs):
        return None
    tuned = search.improved(tuned)
    choice = tuned.choice
    outputs = tuned.best.outputs if search is whole else judged.outputs(choice)
    if rival and not rival.loses_to(outputs):
        return None

    # 3. Fit every cell.
    if choice.measure is not measure:
        parts = partition(data, sample, choice.measure, sizes, random, work)
    lengths = [len(rows) for rows in parts.members]
    threads = plan.threads(int(np.quantile(lengths, 0.9)), len(lengths))
    fitted = data.map_subsets(partial(plan.fit, choice), parts.members, threads)
    if not all(each.converged for each in fitted):
        plan.trainer.stopping.warn()

    # 4. Join them, and calibrate on the held-out scores.
    results = (
        search.held_out.validation(tuned.trials).report()
        if is_open(settings, plan.trainer)
        else None
    )
    screening = tuned.screening if settings.transfers.is_automatic else None
    n_iter = max(each.n_iter for each in fitted)
    report = Report(choice.transfer, choice.alpha, n_iter, results, screening, plan.trainer.whiten)
    baseline = np.zeros(len(fitted[0].coef)) if plan.baseline is None else plan.baseline
    model = _joined(data, choice, parts, fitted, judged.calibration(outputs), baseline, report)
    return _as_single(model) if len(fitted) == 1 and choice.rounds == 0 else model


def _joined(
    data: Dataset,
    choice: CellChoice,
    parts: Partition,
    fitted: list[FittedCell],
    calibration: Calibration,
    baseline: Array,
    report: Report,
) -> CellModel:
    """Put all cells' landmarks in the order of their rows."""
    own = [rows[each.cell.columns] for rows, each in zip(parts.members, fitted, strict=True)]
    order = np.argsort(rows := np.concatenate(own), kind="stable")
    columns = np.split(np.argsort(order), np.cumsum([*map(len, own)])[:-1])
    cells = [replace(each.cell, columns=at) for each, at in zip(fitted, columns, strict=True)]
    coef = np.hstack([each.coef for each in fitted]).take(order, axis=1)
    weights = calibration.weights(coef, baseline, data.targets)
    landmarks = data.landmarks_among_all(choice.measure, rows[order])
    return CellModel(calibration.task, *weights, landmarks, Cells(parts.regions, (*cells,)), report)


def _as_single(model: CellModel) -> LinearModel:
    (cell,), task, root = model.cells.cells, model.task, math.sqrt(len(model.landmarks))
    features = FeatureMap(Singles(len(cell.columns)), cell.transfer)
    head = Head(
        features, np.arange(task.n_problems), np.full(len(cell.columns), cell.centre / root)
    )
    intercept = model.intercept + cell.constant * model.coef.sum(axis=-1)
    return LinearModel(task, root * model.coef, intercept, model.landmarks, (head,), model.report)
