"""The fit of local models, step by step."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from csim import defaults
from csim.fitting.all_cells import AllCells
from csim.fitting.cell_fit import CellChoice, plan_cells
from csim.fitting.cell_search import CellSearch
from csim.fitting.least_squares import kernel_transfers
from csim.fitting.partition import CellSizes, partition, share_out
from csim.fitting.pilot import Splits
from csim.fitting.rival import Rival
from csim.fitting.search import is_open
from csim.fitting.settings import LinearSettings
from csim.fitting.trust import Scored
from csim.measures.base import Measure
from csim.model.cells import CellModel
from csim.model.features import FeatureMap, Singles
from csim.model.linear import Head, LinearModel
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
    model = AllCells(plan, splits, choice, parts).model(None, lambda: known or validated())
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

    return AllCells(plan, splits, choice, parts).model(factors, validated)


def _too_few(settings: LinearSettings) -> ValueError:
    return ValueError(
        f"There are too few samples or groups to validate n_cells={settings.n_cells}. Use fewer "
        "cells."
    )


def _as_single(model: CellModel) -> LinearModel:
    (cell,), task, root = model.cells.cells, model.task, math.sqrt(len(model.landmarks))
    features = FeatureMap(Singles(len(cell.columns)), cell.transfer)
    head = Head(
        features, np.arange(task.n_problems), np.full(len(cell.columns), cell.centre / root)
    )
    intercept = model.intercept + cell.constant * model.coef.sum(axis=-1)
    parts = model.landmarks, (head,), model.report, model.trust
    return LinearModel(task, root * model.coef, intercept, *parts)
