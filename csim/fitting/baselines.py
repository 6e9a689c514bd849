"""The fits of the baselines: boosted stumps, nearest neighbours and the kernel average."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from csim import _core, defaults
from csim.blocks import Array, Blocks, Work
from csim.blocks.storage import allocate_or_map
from csim.fitting.dataset import Dataset
from csim.fitting.held_out import Outcome, rank_candidates
from csim.fitting.measure_choice import choose_measure
from csim.fitting.placement import Placement
from csim.fitting.settings import Settings
from csim.fitting.transfers import (
    Transfers,
    find_two_highest,
    fit_transfer,
    needs_summary,
)
from csim.fitting.wild_values import summarize
from csim.model.baselines import KernelAverage, NeighborModel, StumpModel, weighted_means
from csim.model.landmarks import Landmarks
from csim.model.transfer import Capped, Exponential, FittedTransfer, Transfer
from csim.solvers.source import LocalSource
from csim.support.parameters import make_generator
from csim.tasks import Classes, Numbers


def fit_stumps(data: Dataset, settings: Settings, n_candidates: int) -> StumpModel:
    """Boost each class against the rest, and keep the landmarks that get a vote."""
    task, rounds, work = data.task, settings.n_pairs, settings.work
    assert isinstance(task, Classes)
    assert rounds is not None
    measure, random = choose_measure(data, settings), make_generator(settings.random_state)
    pool, values = Placement(data, settings, measure, random).pool()
    learnable = data.targets.learnable()
    targets = data.targets.take_problems(np.flatnonzero(learnable))
    stumps = np.zeros((task.n_problems, rounds, 4))
    with ExitStack() as files:
        similarities = allocate_or_map(values.n_cols, values.n_rows, values.dtype, files, work)
        FittedTransfer("linear", measure.sign).apply(values, 1.0, work).store(
            work, out=similarities.T
        )
        with work.progress("boosting", rounds * len(targets.outputs), " rounds") as report:
            run = _core.Run(work.threads(), report)
            stumps[learnable] = _core.boost_stumps(
                similarities,
                targets.native(),
                landmark_rows=data.landmark_rows(pool) if pool.pairs is None else None,
                pairs=np.empty(0, np.int64) if pool.pairs is None else pool.pairs.ravel(),
                rounds=rounds,
                candidates=n_candidates,
                seed=int(random.integers(2**63)),
                run=run,
            ).reshape(-1, rounds, 4)
            report(run.done)
    thresholds, votes = stumps[..., 2].copy(), stumps[..., 3]
    # If no stump beats chance, the first one ties on every sample and so abstains.
    votes[~votes.any(axis=1), 0] = 1
    pool = replace(pool, pairs=stumps[..., :2].reshape(-1, 2).astype(np.int64))
    coef = votes / votes.sum(axis=1, keepdims=True)
    return StumpModel(task, pool.for_pairs(coef.ravel() > 0)[0], coef, thresholds, learnable)


def fit_neighbors(data: Dataset, settings: Settings) -> NeighborModel:
    task, labels = data.supervision
    assert isinstance(task, Classes)
    return NeighborModel(task, _all_as_landmarks(data, settings), labels.y)


def fit_kernel_average(
    data: Dataset, settings: Settings, transfers: Transfers | None
) -> KernelAverage:
    """`transfers` is None for "auto"."""
    task, labels = data.supervision
    assert isinstance(task, Numbers)
    landmarks = _all_as_landmarks(data, settings)
    weights = 1.0 if labels.weights is None else labels.weights / labels.weights.max()
    columns = labels.y.reshape(len(labels.y), -1)
    task = replace(task, offset=columns.mean(axis=0))
    terms = np.c_[columns - task.offset, np.ones(len(columns))].T * weights
    options: list[Transfer] = ["identity"] if transfers is None else [*transfers.options]
    if transfers is None and landmarks.measure.kind == "distance":
        options = [*map(Exponential, defaults.KERNEL_RATES)]
    chosen = _choose_transfer(options, data, landmarks, terms, settings.work)
    return KernelAverage(task, landmarks, *chosen, terms)


def _all_as_landmarks(data: Dataset, settings: Settings) -> Landmarks:
    if not data.samples.can_be_landmarks:
        raise ValueError(
            "This model compares with training samples, so Precomputed must be square."
        )
    return data.as_landmarks(choose_measure(data, settings), np.arange(len(data.samples)))


def _choose_transfer(
    options: list[Transfer], data: Dataset, landmarks: Landmarks, terms: Array, work: Work
) -> tuple[Transfer, FittedTransfer]:
    best, measure, count = options[0], landmarks.measure, len(landmarks)
    if not needs_summary(best):
        return best, fit_transfer(best, measure.sign, None)
    held_out = np.arange(0, count, max(defaults.FOLDS, count // defaults.KERNEL_HELD_OUT_ROWS))
    values = measure.blocks(data.samples, landmarks.samples, data.dtype, work)
    some = values.take_rows(held_out).store(work)
    summary, second_highest = summarize(LocalSource.of(some, work.quietly()), measure.sign), None
    if isinstance(best, Capped):
        second_highest = find_two_highest(Blocks.of(some.T.copy()), measure.sign, work)[0]
    others, truth = np.setdiff1d(np.arange(count), held_out), (terms[:-1] / terms[-1]).T[held_out]

    def evaluate(option: Transfer) -> Outcome:
        fitted = fit_transfer(option, measure.sign, summary)
        found = weighted_means(Blocks.of(some, others), fitted, terms[:, others], work)
        return Outcome(terms[-1, held_out] * np.square(found - truth).sum(axis=1))

    if len(options) > 1 and len(held_out) > 2:
        best = rank_candidates(options, evaluate)[0][0]
    return best, fit_transfer(best, measure.sign, summary, second_highest)
