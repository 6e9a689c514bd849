"""The fit of a linear model on landmarks, step by step."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial

import numpy as np

from csim.blocks import Array
from csim.blocks.storage import cache_values
from csim.fitting.cell_sizes import cell_sizes, check_cells
from csim.fitting.cells import fit_cells, refit_cells
from csim.fitting.closed_form import ClosedForm
from csim.fitting.dataset import Dataset
from csim.fitting.held_out_scores import HeldOutScores
from csim.fitting.least_squares import Calibration, kernel_transfers
from csim.fitting.measure_choice import choose_measure, gain_from_landmarks
from csim.fitting.memory import require_fit_memory
from csim.fitting.pilot import Splits
from csim.fitting.placement import Placement
from csim.fitting.route import (
    allows_closed_form,
    as_logistic,
    in_training_precision,
    prefers_logistic_loss,
    suits_closed_form,
    with_all_landmarks,
    with_default_transfer,
    with_unseen_folds,
)
from csim.fitting.screening import screen
from csim.fitting.search import Choice, Grid, Search, is_open, make_designs
from csim.fitting.settings import LinearSettings
from csim.fitting.solver_choice import make_trainer
from csim.fitting.trust import Compared, Scored
from csim.fitting.validation import Validation, validate
from csim.fitting.warm import kept_measure, with_kept_choices
from csim.fitting.wild_values import may_have_wild_values, without_wild_samples
from csim.model.cells import CellModel
from csim.model.features import FeatureMap
from csim.model.linear import Head, LinearModel, Report
from csim.model.transfer import Transfer
from csim.solvers.base import Training
from csim.solvers.source import BlockSource
from csim.solvers.targets import Targets
from csim.support.parameters import make_generator


def fit_linear_model(data: Dataset, settings: LinearSettings) -> LinearModel | CellModel:
    data, settings = with_kept_choices(data, settings)
    task, random = data.supervision[0], make_generator(settings.random_state)
    seed = int(random.integers(2**63))
    check_cells(data, settings)
    trainer = make_trainer(data, settings, seed)
    if (settings.n_cells or 1) == 1:
        require_fit_memory(data, settings, trainer)
    splits = Splits(data, settings.cv, settings.scorer, lambda k: np.random.default_rng([seed, k]))

    # 1. Choose the measure, and fit its constants.
    measure = kept_measure(data, settings) or choose_measure(data, settings, splits)
    splits = with_unseen_folds(splits, settings, measure)
    settings = with_default_transfer(settings, measure, splits)
    gain = cache(lambda: gain_from_landmarks(measure, splits, settings.work))
    counted = with_all_landmarks(settings, measure, splits)
    placement = Placement(data, counted, measure, random)

    # 2. Many samples get local models, if those are asked for or do better.
    sizes, count = (
        cell_sizes(data, counted, measure, gain),
        partial(placement.automatic_count, gain),
    )
    last = settings.last if settings.keeps_choices and not data.samples.holds_values else None
    if sizes and isinstance(last, CellModel):
        return refit_cells(settings, splits, last, sizes)
    if sizes and (local := fit_cells(settings, splits, measure, sizes, count)):
        return local

    if prefers_logistic_loss(data, counted, measure, splits):
        data, settings = as_logistic(data, settings, measure)
        task, trainer = data.supervision[0], make_trainer(data, settings, seed)
        splits = splits.changed(data=data)

    # 3. Place the landmarks, and lay out each problem's features.
    landmarks, values = placement.place(gain)
    landmark_rows = data.landmark_rows(landmarks)
    is_square = len(landmarks) == data.n_rows and allows_closed_form(settings, measure, splits)
    if (is_square or trainer.whiten == "kernel") and not placement.is_costly:
        values = in_training_precision(values, data, landmarks, settings)
    designs = make_designs(landmarks, task.n_problems, settings)

    with ExitStack() as files:
        # 4. Compare the samples with them, once if the values will be read again.
        work, searches = settings.work, is_open(settings, trainer)
        if searches or placement.is_costly or len(designs) > 1 or is_square:
            values, work = cache_values(values, placement.is_costly, files, work)
        if settings.memory is not None:
            settings.memory.keep(data.samples, landmarks, values, settings.work)
        source, targets = data.all_rows(landmarks, values, work)

        # 5. Search the transfer and alpha: in closed form, or on the pilot and then in folds.
        search = Search(settings, splits, trainer, designs, values, landmark_rows, work, landmarks)
        summarizes = searches or may_have_wild_values(data, landmarks, values, work)
        options = settings.transfers.fit(source, measure.sign, landmark_rows, summarizes)
        bound = np.inf if measure.is_bounded else options[0].fitted.bound
        if rest := without_wild_samples(data, values, bound, work):
            return fit_linear_model(rest, settings)
        if is_square:
            own = kernel_transfers(settings.transfers, measure)
            kernels = own.fit(source, measure.sign, landmark_rows, summarizes)
            if suits_closed_form(settings, measure, values, kernels, task.n_problems, work):
                closed = ClosedForm(
                    data, settings, landmarks, values, splits.folds, work, splits.unseen
                )
                return closed.fit(kernels, random)
        options, screening = screen(options, search)
        grids = [search.grid(option) for option in options]
        validation = validate(search, grids, splits.folds if searches else [], settings.scorer)
        choices = _choose(search, grids, validation)

        # 6. Solve on all the rows.
        heads, (planes, n_iter, _converged) = _solve(search, choices, source, targets)
        task = task.with_thresholds(None if planes.thresholds is None else planes.thresholds[0])
        weights = LinearModel.in_task_shape(task, planes.coef, planes.intercept)
        cv_results = None if validation is None else validation.report()
        report = Report(
            *_as_reported(choices, settings.per_class),
            n_iter,
            cv_results,
            screening,
            trainer.whiten,
            data.n_rows,
        )
        model = LinearModel(task, *weights, data.numbered(landmarks), heads, report)

        # 7. Calibrate on held-out scores.
        held_out, calibration = HeldOutScores(search, choices, validation, model), Calibration(task)
        if task.needs_calibration:
            rows, scores = held_out.for_probabilities()
            labels = data.supervision[1].take(rows)
            calibration = Calibration.of(task, scores, labels, settings.fit_intercept)
            coef, intercept = calibration.weights(planes.coef, planes.intercept, targets)
            model = replace(model, task=calibration.task, coef=coef, intercept=intercept)

        # 8. Drop the landmarks that have no weight.
        used = np.arange(len(landmarks))
        if settings.penalty == "l1" or (settings.n_nonzero or np.inf) < planes.coef.shape[1]:
            model, used = model.without_unused_landmarks()

        # 9. Learn how far to trust it.
        scored = held_out.for_coverage() if task.has_coverage else None
        scored = scored and Scored(scored.rows, calibration.scores(scored.scores)).among(
            splits.unseen
        )
        compared = Compared.of(data, landmarks, values, used, work)
        return replace(model, trust=compared.trust(model.task, scored))


def _choose(search: Search, grids: list[Grid], validation: Validation | None) -> list[Choice]:
    """Return the transfer and alpha for each design."""
    if validation is None:
        return [search.default_choice(grids)] * len(search.designs)
    numbers, settings = range(len(search.designs)), search.settings
    return [validation.best(k if settings.per_class else None) for k in numbers]


def _as_reported(
    choices: list[Choice], per_class: bool
) -> tuple[Transfer | list[Transfer], float | Array]:
    transfers, alphas = [c.option.transfer for c in choices], [c.alpha for c in choices]
    return (transfers, np.array(alphas)) if per_class else (transfers[0], alphas[0])


def _solve(
    search: Search, choices: list[Choice], values: BlockSource, targets: Targets
) -> tuple[tuple[Head, ...], Training]:
    """Train each design. Return their heads, and one training with the problems of all."""
    heads, done = [], []
    for (embedding, problems), choice in zip(search.designs, choices, strict=True):
        features, own = FeatureMap(embedding, choice.option.fitted), targets.take_problems(problems)
        alphas = np.full(len(problems), choice.alpha)
        trainer = search.trainer_for(choice.option)
        done.append(trainer.train(values.then(features.apply), own, alphas))
        heads.append(Head(features, problems, done[-1].planes.centre))
    if not (converged := all(each.converged for each in done)):
        search.trainer.stopping.warn()
    coef = np.vstack([each.planes.coef for each in done])
    intercept = np.concatenate([each.planes.intercept for each in done])
    planes = replace(done[0].planes, coef=coef, intercept=intercept)
    return tuple(heads), Training(planes, max(each.iterations for each in done), converged)
