"""Learns the weights and rates of a `Combined`'s parts, and drops those that add nothing."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.blocks.blas import blas_threads
from csim.blocks.pool import Threads
from csim.fitting.dataset import Dataset
from csim.fitting.held_out import Outcome
from csim.fitting.pilot import Pilot, Splits
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.terms import Scaling, Term, affordable_rows, naming_part, values_among
from csim.samples.outliers import scattered_rows
from csim.samples.records import part_of
from csim.solvers.kernel_ridge import definite_shift, is_definite, is_symmetric
from csim.solvers.kernel_sum import Kernel, KernelSum, Point

# In the search, a part's wild values count as this many times a typical pair's.
_FARTHEST = 1e3
# The first step of L-BFGS is the gradient itself, which this brings to a useful length.
_STEEPNESS = 10


def weigh_parts(
    combined: Combined, measures: list[Measure], data: Dataset, splits: Splits, work: Work
) -> Combined:
    """Return the fitted `Combined`, given its parts' fitted measures."""
    parts = [part_of(data.samples, term.name) for term in combined.plan.terms]
    cost = sum(measure.pair_cost(own) for measure, own in zip(measures, parts, strict=True))
    learns = combined.learns_weights and len(parts) > 1
    pilot = _fewer_rows(splits.pilot, cost) if learns and splits.pilot.folds else None
    if pilot is None or not pilot.folds:
        count = affordable_rows(cost, defaults.PART_SCALE_ROWS)
        pilot, rows = None, scattered_rows(len(data.samples), count)
    else:
        rows = pilot.rows
    terms, values = [], []
    each = zip(combined.plan.terms, measures, parts, combined.given_weights, strict=True)
    for term, measure, own, weight in each:
        with naming_part(term.name):
            values.append(values_among(measure, own, rows, data.dtype, work))
        scaling = Scaling.of(values[-1], measure.sign, own.can_be_landmarks, combined.first_rate)
        terms.append(term.fitted(measure, own, scaling, weight))
    if pilot is not None:
        with blas_threads(1):
            terms = _learned(combined, terms, values, pilot, data.samples.can_be_landmarks, work)
    fitted = combined.with_terms(terms, data.samples)
    if len(rows) == len(data.samples) and not data.samples.holds_values:
        pairs = zip(terms, values, strict=True)
        added = [term.similarities(Blocks.of(own)) for term, own in pairs if term.weight]
        data.compared[fitted] = Blocks.sum(added).store(work.quietly())
    if (width := data.samples.width) is not None and not data.samples.holds_values:
        fitted.feature_importances_ = _importances(terms, width)
    return fitted


def _fewer_rows(pilot: Pilot, pair_cost: float) -> Pilot:
    """Return the pilot on as many rows as can all be landmarks, in the data's own order."""
    most = defaults.PART_WEIGHT_ROWS * (defaults.PILOT_FOLDS / len(pilot.folds)) ** (1 / 3)
    count = min(affordable_rows(pair_cost, most), len(pilot.rows))
    positions = np.linspace(0, len(pilot.rows) - 1, count).round().astype(np.int64)
    return pilot.take(positions[np.argsort(pilot.rows[positions])])


def _importances(terms: list[Term], width: int) -> Array:
    """Share each part's weight among its columns."""
    importances = np.zeros(width)
    for term in terms:
        columns = np.arange(width) if term.columns is None else np.atleast_1d(term.columns)
        own = getattr(term.measure, "feature_importances_", ())
        shares = own if len(own) == len(columns) and np.any(own) else 1 / len(columns)
        np.add.at(importances, columns, term.weight * np.asarray(shares))
    return importances


def _learned(
    combined: Combined,
    terms: list[Term],
    values: list[Array],
    pilot: Pilot,
    is_square: bool,
    work: Work,
) -> list[Term]:
    kernels = [_kernel_of(term, own, is_square) for term, own in zip(terms, values, strict=True)]
    rows = np.arange(len(pilot.rows))
    responses = pilot.responses(rows)
    problem = KernelSum(
        kernels,
        pilot.folds,
        responses / (1 if pilot.task.has_classes else float(np.abs(responses).max()) or 1),
        len(rows) * pilot.weights(rows),
        pilot.task.has_classes,
        all(each.closeness.max() <= 2 for each in kernels),
        pilot.within_queries,
        Threads(
            min(work.threads(defaults.FACTORING_COST * len(rows) ** 3), len(pilot.folds)), Work(1)
        ),
    )
    scalings = [term.scaling for term in terms if term.scaling is not None]
    rates = np.array([each.rate or 1.0 for each in scalings])
    weights = combined.given_weights
    start = Point(weights, rates, defaults.PART_FIRST_OUTER_RATE, defaults.PART_FIRST_RIDGE)
    search = WeightSearch(problem, start, combined.weight_deviation)
    if combined.has_known_parts:
        found = search.descend(start, defaults.SERIES_WEIGHT_STEPS)
        kept = found.weights * (found.weights >= defaults.SERIES_SLIGHT_WEIGHT * weights)
        found = found._replace(weights=kept / kept.sum())
    else:
        found = search.without_doubtful_parts(search.descend(start))
    return [
        replace(term, weight=float(weight), scaling=replace(own, rate=own.rate and float(rate)))
        for term, own, weight, rate in zip(terms, scalings, *found[:2], strict=True)
    ]


def _kernel_of(term: Term, values: Array, is_square: bool) -> Kernel:
    """Return a definite kernel that stands in for a part."""
    scaling = term.scaling
    assert scaling is not None
    closeness = np.clip(scaling.closeness(values), -_FARTHEST, _FARTHEST).astype(np.float32)
    is_known, mildest = term.measure.is_definite, defaults.PART_RATE_BOUNDS[0]
    if scaling.rate is not None:
        np.minimum(closeness, 0, out=closeness)
        if is_square and (is_known or is_definite(np.exp(mildest * closeness))):
            return Kernel(closeness, True, -1 / np.expm1(-mildest))
        closeness = np.expm1(scaling.rate * closeness) * np.float32(scaling.top)
    lifted = closeness + np.float32(scaling.top)
    if is_square and (is_known or is_definite(lifted)):
        return Kernel(closeness, False, scaling.top)
    if is_square and is_symmetric(lifted) and (shift := definite_shift(lifted)) < 1:
        closeness.flat[:: len(closeness) + 1] += shift
        return Kernel(closeness, False, scaling.top)
    # Far from any kernel. The values are features, as they will be for the model.
    features = closeness - closeness.mean(axis=0)
    products = features @ features.T
    return Kernel(products / (products.diagonal().mean() or 1) - 1, False, 2.0)


def _is_no_chance(better: Outcome, worse: Outcome) -> bool:
    """Whether a gain is steady over the rows, or else too large for a fitted weight to explain."""
    is_large = worse.loss > better.loss * np.exp(defaults.USEFUL_DEVIANCE / len(better.losses))
    return better.clearly_beats(worse, defaults.CLEAR_GAIN if is_large else defaults.USEFUL_PART)


@dataclass(frozen=True)
class WeightSearch:
    problem: KernelSum
    # Where the priors are centred.
    start: Point
    weight_deviation: float

    def descend(self, first: Point, steps: int = defaults.PART_STEPS) -> Point:
        """Minimise the held-out loss under the priors. Weights of 0 stay so."""
        live, count = first.weights > 0, int(np.count_nonzero(first.weights))
        n_tested = sum(len(test) for _train, test in self.problem.folds)

        def packed(at: Point) -> Array:
            return np.concatenate([at.weights[live], at.rates[live], at[2:]])

        def point(logarithms: Array) -> Point:
            values, weights, rates = np.exp(logarithms), np.zeros(len(live)), first.rates.copy()
            weights[live], rates[live] = values[:count] / values[:count].sum(), values[count:-2]
            return Point(weights, rates, *map(float, values[-2:]))

        centre = np.log(packed(self.start))
        deviations = [self.weight_deviation, defaults.PART_RATE_DEVIATION, np.inf]
        precisions = np.repeat(deviations, [count, count + 1, 1]) ** -2 / n_tested

        def objective(logarithms: Array) -> tuple[float, Array]:
            loss, gradient = self.problem.loss_and_gradient(point(logarithms))
            away, loss = logarithms - centre, loss + self._least_loss
            away[:count] -= away[:count].mean()
            # The logarithm of the loss, times half the rows, is a negative log-likelihood.
            value = np.log(loss) + precisions @ away**2
            return _STEEPNESS * value, _STEEPNESS * (
                packed(gradient) / loss + 2 * precisions * away
            )

        ends = [(1e-9, 1e9), defaults.PART_RATE_BOUNDS, defaults.PART_RIDGE_BOUNDS]
        bounds = np.log(np.repeat(ends, [count, count + 1, 1], axis=0))
        options = {"maxfun": steps, "maxiter": steps, "ftol": 0, "gtol": _STEEPNESS / n_tested}
        begin = np.log(packed(first))
        return point(minimize(objective, begin, jac=True, bounds=bounds, options=options).x)

    def without_doubtful_parts(self, at: Point) -> Point:
        """Drop parts that are slight or useless alone, unless the sum is clearly worse then."""
        whole, constant = self._outcome(at), Outcome(self.problem.constant_losses())
        if not whole.clearly_beats(constant):  # Nothing tells the parts apart.
            return self.start
        for part in np.argsort(at.weights):
            if np.count_nonzero(at.weights) == 1:
                break
            is_this = np.arange(len(at.weights)) == part
            # Under a strong ridge, a faint signal shows too.
            alone = self._outcome(self.start._replace(weights=1.0 * is_this, ridge=3.0))
            is_useful = _is_no_chance(alone, constant)
            is_slight = at.weights[part] * len(is_this) < defaults.SLIGHT_WEIGHT
            if is_useful and not is_slight:
                continue
            # Noise acts as a ridge, so the others must settle anew.
            rest = np.where(is_this, 0, at.weights)
            fewer = self.descend(at._replace(weights=rest / rest.sum()), defaults.PART_STEPS // 3)
            without = self._outcome(fewer)
            if is_slight:
                errors = defaults.CLEAR_GAIN if is_useful else defaults.USEFUL_PART
                at = at if whole.clearly_beats(without, errors) else fewer
            elif not _is_no_chance(whole, without):
                at = fewer
        return at

    def _outcome(self, at: Point) -> Outcome:
        return Outcome(self.problem.losses(at))

    @property
    def _least_loss(self) -> float:
        """Keeps the logarithm finite, and a nearly perfect fit from overriding the priors."""
        return defaults.NOTHING_TO_GAIN * float(self.problem.constant_losses().sum()) or 1.0
