"""A small ridge regression that compares candidates at little cost, under the model's own folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from csim import defaults
from csim.blocks import Array, Work
from csim.blocks.pool import Threads
from csim.fitting.dataset import Dataset
from csim.fitting.folds import Fold, keep_rows, make_folds, minority_of
from csim.fitting.held_out import Outcome, mean_score, rank_candidates
from csim.solvers.moments import sum_products
from csim.solvers.small_ridge import Ridge, rough_centre
from csim.solvers.source import centred_within_queries
from csim.solvers.targets import Targets
from csim.tasks import Labels, Task
from csim.tasks.base import Scorer


@dataclass(frozen=True)
class Splits:
    """The folds and the pilot of one fit. Each is made only if a choice needs it."""

    data: Dataset
    cv: Any
    scorer: Scorer | None
    # Gives the generator for the folds (1) and for the pilot (2 and 3).
    random: Callable[[int], np.random.Generator]
    # Whether the measure has learned so much from the other folds that they would flatter it.
    is_first_only: bool = False

    def changed(self, **changes: Any) -> "Splits":
        """Return it for the same rows, with the folds that have been made."""
        other = replace(self, **changes)
        vars(other).update({k: v for k, v in vars(self).items() if k == "_all_folds"})
        return other

    @cached_property
    def _all_folds(self) -> list[Fold]:
        return make_folds(self.cv, self.data, self.random(1))

    @property
    def folds(self) -> list[Fold]:
        is_one = self.is_first_only and not self.data.targets.kind.has_classes
        return self._all_folds[:1] if is_one else self._all_folds

    @property
    def unseen(self) -> Array | None:
        """The rows that can tell a coverage, if not all."""
        return self.folds[0][1] if self.is_first_only else None

    @cached_property
    def pilot(self) -> "Pilot":
        (task, labels), targets = self.data.supervision, self.data.targets
        if task.loss in defaults.EPSILONS:  # Least squares would follow what these losses ignore.
            low, high = np.quantile(targets.values, [0.1, 0.9], axis=0)
            reach = np.where(high > low, (high - low) / 2, np.inf)
            targets = replace(targets, values=np.clip(targets.values, low - reach, high + reach))
        folds, everyone = self.folds[: defaults.PILOT_FOLDS], np.arange(len(labels.y))
        whole = Pilot(everyone, folds, task.for_least_squares(), labels, targets, self.scorer)
        is_minority = minority_of(self.data)
        rows = _draw_rows(folds, labels, self.random(2))
        # If the draw leaves too few of the rare classes, more join it, and weigh that much less.
        others = np.setdiff1d(np.flatnonzero(is_minority), rows)
        n_drawn, n_common = int(is_minority[rows].sum()), int((~is_minority).sum())
        more = self.random(3).permutation(others)[: max(0, defaults.MINORITY_ROWS - n_drawn)]
        if len(more) == 0 or n_drawn == len(rows):
            return whole.take(rows)
        rare_share, common_share = (
            (n_drawn + len(more)) / is_minority.sum(),
            (len(rows) - n_drawn) / n_common,
        )
        factors = np.where(is_minority, common_share / rare_share, 1)
        weights = factors if targets.weights is None else factors * targets.weights
        return replace(whole, targets=replace(targets, weights=weights)).take(np.r_[rows, more])


def _draw_rows(folds: Sequence[Fold], labels: Labels, random: np.random.Generator) -> Array:
    n_rows = len(labels.y)
    is_tested, is_trained = np.zeros((2, n_rows), bool)
    for train, test in folds:
        is_trained[train], is_tested[test] = True, True
    order = random.permutation(n_rows)
    if labels.queries is not None:
        order = order[np.argsort(random.permutation(n_rows)[labels.queries[order]], kind="stable")]
    # Those that are never held out come first, and so make the landmarks.
    most = defaults.PILOT_ROWS
    only_trained = order[(is_trained & ~is_tested)[order]][: most - defaults.PILOT_HELD_OUT_ROWS]
    rows: Array = np.r_[only_trained, order[is_tested[order]][: most - len(only_trained)]]
    return rows


@dataclass(frozen=True)
class Pilot:
    # Training rows, in random order. All else counts positions among these.
    rows: Array
    folds: Sequence[Fold]
    task: Task
    labels: Labels
    targets: Targets
    scorer: Scorer | None

    def take(self, positions: Array) -> "Pilot":
        return replace(
            self,
            rows=self.rows[positions],
            folds=keep_rows(self.folds, positions, len(self.rows)),
            labels=self.labels.take(positions),
            targets=self.targets.take_rows(positions),
        )

    def responses(self, positions: Array) -> Array:
        """Return what the ridge regression fits: a column for each problem."""
        targets, outputs = self.targets, self.targets.outputs
        if self.scorer is None:
            outputs = outputs[:: -(-len(outputs) // defaults.PILOT_OUTPUTS)]
        columns = targets.kind.columns(targets.values[positions], outputs)
        return self.within_queries(columns, positions)

    def weights(self, positions: Array) -> Array:
        """Return the rows' weights, scaled to sum to 1."""
        given = self.targets.weights
        weights: Array = np.ones(len(positions)) if given is None else given[positions]
        return weights / float(weights.sum())

    def constant_scores(self, fold: int) -> Array:
        """Return for a fold's held-out rows the mean response of its others."""
        train, test = self.folds[fold]
        return np.tile(self.weights(train) @ self.responses(train), (len(test), 1))

    def within_queries(self, values: Array, positions: Array) -> Array:
        """Subtract each query's mean, which has no bearing on its order."""
        if self.labels.queries is None:
            return values
        return centred_within_queries(values.copy(), self.labels.queries[positions])

    def landmarks(self, count: int) -> Array:
        count = min(count, len(self.rows))
        if self.labels.queries is None:
            return np.arange(count)
        return np.linspace(0, len(self.rows) - 1, count).astype(np.int64)

    def threads(self, n_fits: int, width: int, work: Work) -> Threads:
        """Return the threads for several fits on so many columns, whose BLAS has one each."""
        cost = len(self.rows) * defaults.PILOT_LANDMARKS * (width + defaults.PILOT_LANDMARKS) / 10
        count = min(work.threads(n_fits * cost), n_fits)
        return Threads(count, work, is_blas_serial=True)

    def run(self, features: Array | Sequence[Array], landmarks: Array, work: Work) -> Outcome:
        """Return the held-out outcome at the best ridge.

        `features` are one matrix, or one for each fold. `landmarks` are their columns' positions
        among the rows, or −1.
        """
        each = [features] * len(self.folds) if isinstance(features, np.ndarray) else features
        centre, fits = rough_centre(each[0]) * (self.labels.queries is None), []
        if isinstance(features, np.ndarray) and self._parts is not None:
            parts = [self._sums(features, rows, centre, work) for rows in self._parts]
            sums = [reduce(np.add, parts[:k] + parts[k + 1 :]) for k in range(len(self.folds))]
        else:
            pairs = zip(each, self.folds, strict=True)
            sums = [self._sums(own, train, centre, work) for own, (train, _test) in pairs]
        for own, products, (_train, test) in zip(each, sums, self.folds, strict=True):
            # A held-out sample must not be a landmark: its similarity to itself would leak.
            kept = np.flatnonzero(~np.isin(landmarks, test))
            used = np.r_[kept, len(landmarks) : len(products)]
            ridge = Ridge(products.take(used, axis=0).take(used, axis=1), centre[kept])
            new = self.within_queries(own[test].take(kept, axis=1), test)
            fits.append((ridge, new.astype(np.float64, copy=False)))
        path: list[Outcome] = []
        for share in defaults.PILOT_RIDGES:
            path.append(self.outcome([ridge.predict(new, share) for ridge, new in fits]))
            if len(path) > 1 and path[-1].loss > path[-2].loss:
                return rank_candidates(path[-2:], lambda outcome: outcome)[0][1]
        return path[-1]

    @cached_property
    def _parts(self) -> list[Array] | None:
        """Each fold's held-out rows and then the rest, if each fold trains on the other parts."""
        everyone, tests = np.arange(len(self.rows)), [test for _train, test in self.folds]
        rest = np.setdiff1d(everyone, held_out := np.concatenate(tests))
        sides = [*map(np.concatenate, self.folds), np.r_[held_out, rest]]
        if not all(np.array_equal(np.sort(rows), everyone) for rows in sides):
            return None
        return [*tests, rest] if len(rest) else tests

    def _sums(self, features: Array, rows: Array, centre: Array, work: Work) -> Array:
        own, given = self.within_queries(features[rows], rows), self.targets.weights
        weights = None if given is None else given[rows] / given.max()
        return sum_products(own, centre, self.responses(rows), weights, work)

    def outcome(self, predictions: list[Array]) -> Outcome:
        tests = [test for _train, test in self.folds]
        found, wanted = np.vstack(predictions), np.vstack([*map(self.responses, tests)])
        # Beyond the margin, a class's score is no error.
        errors = (np.clip(found, -1, 1) if self.task.has_classes else found) - wanted
        losses = np.square(errors).mean(axis=1) * self.weights(np.concatenate(tests))
        if self.scorer is None:
            return Outcome(losses)
        folds = zip(predictions, map(self.labels.take, tests), strict=True)
        return Outcome(losses, mean_score([self.task.score(*each, self.scorer) for each in folds]))
