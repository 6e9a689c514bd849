"""The choices about a measure that need labels: what "auto" is, and its features' factors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from csim import defaults
from csim.blocks import Array, Work
from csim.blocks.blas import blas_threads
from csim.fitting.dataset import Dataset
from csim.fitting.folds import count_independent
from csim.fitting.held_out import Outcome, rank_candidates
from csim.fitting.part_weights import weigh_parts
from csim.fitting.pilot import Pilot, Splits
from csim.fitting.scale_learning import learn_factors
from csim.fitting.settings import Settings
from csim.fitting.table_search import TableSearch
from csim.fitting.transfers import fit_transfer
from csim.fitting.warp_learning import learn_warps
from csim.fitting.wild_values import summarize
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.encoding import SCALINGS
from csim.measures.numeric import Cosine, Euclidean, Manhattan
from csim.measures.scales import ScaledMeasure
from csim.measures.table_distance import METRICS, TableDistance
from csim.measures.terms import naming_part
from csim.model.transfer import Exponential
from csim.solvers.source import LocalSource
from csim.support.parameters import make_generator

Chosen = TypeVar("Chosen", bound=Measure)
Scaled = TypeVar("Scaled", bound=ScaledMeasure)
_PILOT_TRANSFER = Exponential(defaults.PILOT_RATE)
# So many rows tell each column's share of the distance.
_IMPORTANCE_ROWS = 2000


def choose_measure(
    data: Dataset, settings: Settings, splits: Splits | None = None, may_warp: bool = True
) -> Measure:
    """Fit the measure. Without `splits`, "auto" is taken as it starts."""
    if settings.measure.uses_labels and splits is None and data.task is not None:
        random = make_generator(settings.random_state)
        splits = Splits(data, "auto", None, lambda _purpose: random)
    if isinstance(settings.measure, Combined) and splits is not None:
        return _choose_parts(data, settings, settings.measure, splits)
    measure = data.fit_measure(settings.measure, settings.work)
    is_open = settings.is_automatic and isinstance(measure, ScaledMeasure)
    if splits is None or not (measure.needs_labels or is_open):
        return measure
    if splits.pilot.folds:
        search = MeasureSearch(data, splits.pilot, settings.work)
        with blas_threads(1):
            if isinstance(measure, TableDistance) and measure.warp:
                measure = learn_warps(
                    measure, data, splits.folds[0], splits.random(6), settings.work
                )
            elif isinstance(measure, ScaledMeasure) and measure.needs_labels:
                measure = search.with_learned_scale(measure)
            else:
                measure = search.automatic(measure, splits if may_warp else None)
    if isinstance(measure, ScaledMeasure) and measure.feature_scale_ is not None:
        some = np.linspace(0, len(data.samples) - 1, _IMPORTANCE_ROWS).astype(np.int64)
        sizes = measure.importances(data.samples.take(np.unique(some)))
        measure.feature_importances_ = sizes / sizes.sum() if sizes.any() else sizes
    return measure


def _choose_parts(data: Dataset, settings: Settings, combined: Combined, splits: Splits) -> Measure:
    """Choose each part's measure as if it stood alone, and then weigh them."""
    measures, combined = [], combined.for_samples(data.samples)
    for term in combined.plan.terms:
        own = replace(settings, measure=term.measure, is_automatic=term.is_automatic)
        with naming_part(term.name):
            measures.append(choose_measure(data.part(term.name), own, splits, may_warp=False))
    return weigh_parts(combined, measures, data, splits, settings.work)


def gain_from_landmarks(measure: Measure, splits: Splits, work: Work) -> float:
    """Return the share of the pilot's held-out loss that its last doubling of landmarks removed."""
    if not (pilot := splits.pilot).folds:
        return 0.0
    if measure.is_sparse:  # Its gain comes with far more landmarks than the pilot has.
        return 1.0
    features, landmarks = MeasureSearch(splits.data, pilot, work).features(measure)
    with blas_threads(1):
        few, many = (pilot.run(features[:, ::k], landmarks[::k], work).loss for k in (2, 1))
    slack = defaults.GAIN_SLACK / pilot.responses(landmarks[:1]).shape[1]
    return (few - many) / ((few + slack if pilot.task.has_classes else few) or 1)


@dataclass(frozen=True)
class MeasureSearch:
    data: Dataset
    pilot: Pilot
    work: Work

    def automatic(self, default: Measure, splits: Splits | None) -> Measure:
        """Choose the scaling, the factors and the metric. With `splits`, a table gets warps."""
        samples: Any = self.data.samples
        if not isinstance(default, TableDistance):
            # Wide sparse rows. A factor for each of their columns could outweigh their entries.
            others: list[Measure] = [Cosine(), Euclidean(), Manhattan()]
            if samples.unwrap().nnz >= samples.width:
                others.append(Euclidean("standardize"))
            return self._best(each.fitted_on(samples, self.work) for each in others)[0]
        fitted = (TableDistance(each).fitted_on(samples, self.work) for each in SCALINGS[1:])
        plain, before = self._best([default, *fitted])
        if self.pilot.task.has_classes and before.loss < defaults.NOTHING_TO_GAIN:
            return plain
        if splits is not None and self._gains_from_warps(plain, before):
            first = replace(self.pilot, folds=self.pilot.folds[:1])

            def with_factors(measure: TableDistance, work: Work) -> TableDistance:
                count = int(np.interp(len(plain.encoding_.numeric), *defaults.WARP_FACTOR_ROWS))
                own = replace(first, folds=[(train[:count], test) for train, test in first.folds])
                return replace(self, pilot=own, work=work).with_learned_scale(measure)

            return TableSearch(splits, first, self.work, with_factors).best(plain, default)
        learned = self.with_learned_scale(plain)
        options = [learned.with_metric(metric) for metric in METRICS]
        if learned is not plain:
            options.append(plain.with_metric("manhattan"))
        best, after = self._best(options)
        # The factors were learned under the Euclidean metric, which alone shows at first which
        # features act together. A large gain, too, suggests that there is more.
        goes_on = best.metric == "manhattan" or after.loss < defaults.RELEARN_BELOW * before.loss
        return self.with_learned_scale(best) if goes_on else best

    def _gains_from_warps(self, plain: TableDistance, outcome: Outcome) -> bool:
        data, pilot = self.data, self.pilot
        if (
            data.n_rows > defaults.WARP_MOST_ROWS
            or len(plain.encoding_.numeric) > defaults.WARP_MOST_COLUMNS
            or count_independent(data) < defaults.WARP_FEWEST_ROWS
        ):
            return False
        if not pilot.task.has_classes:
            copies = data.copies if pilot.labels.queries is None else None
            return copies is None or bool(copies.max() >= defaults.WARP_DISTINCT * len(copies))
        if pilot.task.n_problems == 1:
            return True
        constant = pilot.outcome([*map(pilot.constant_scores, range(len(pilot.folds)))])
        return outcome.loss >= defaults.WARP_EASY_LOSS * constant.loss

    def with_learned_scale(self, measure: Scaled) -> Scaled:
        coordinates, positions = measure.coordinates(self.data.samples.take(self.pilot.rows))
        factors = learn_factors(coordinates, self.pilot, self.work)
        return measure if factors is None else measure.rescaled(positions, factors)

    def _best(self, measures: Iterable[Chosen]) -> tuple[Chosen, Outcome]:
        options = [*measures]
        threads = self.pilot.threads(len(options), self.data.samples.width or 0, self.work)
        own = replace(self, work=threads.own_work)
        outcomes = threads.map(
            lambda measure: self.pilot.run(*own.features(measure), own.work), options
        )
        tried = zip(options, outcomes, strict=True)
        return rank_candidates(tried, lambda pair: pair[1], prefer_first=True)[0][0]

    def features(self, measure: Measure) -> tuple[Array, Array]:
        some, work = self.data.samples.take(self.pilot.rows), self.work.quietly()
        landmarks = self.pilot.landmarks(defaults.PILOT_LANDMARKS)
        values = measure.blocks(some, some.take(landmarks), self.data.dtype, work).stored(work)
        summary = summarize(LocalSource(values, work), measure.sign, landmarks)
        transfer = fit_transfer(_PILOT_TRANSFER, measure.sign, summary)
        return transfer.apply(values, 1.0, work).store(work), landmarks
