"""A small stand-in for a model, which tells poor choices from good ones at little cost.

It is ridge regression on a few thousand of the samples, under the model's own folds and scoring.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dposv

from csim.blocks import Array
from csim.linear.problem import Targets
from csim.linear.source import centred_within_queries
from csim.tuning.folds import Fold
from csim.tuning.judges import Judge

_ROWS = 6000
_HELD_OUT_ROWS = 2000
_MOST_FOLDS = 5
_MOST_GOALS = 128
# In units of the features' total variance.
_RIDGES = 10.0 ** -np.array([1, 2, 3, 4, 5, 6.5, 8])


@dataclass(frozen=True)
class Outcome:
    """On held-out rows, at the best ridge."""

    # For each fold.
    scores: Array
    # For each held-out row, weighted so that they sum to the mean loss.
    losses: Array
    by_score: bool

    @property
    def loss(self) -> float:
        return float(self.losses.sum())

    @property
    def merit(self) -> tuple[float, float]:
        return (round(float(self.scores.mean()), 12) if self.by_score else 0, -self.loss)

    def beats(self, holder: "Outcome") -> bool:
        """By the score if there is one, or else by half a standard error of the loss."""
        if self.merit[0] != holder.merit[0]:
            return self.merit[0] > holder.merit[0]
        gains = holder.losses - self.losses
        return holder.loss - self.loss > float(np.std(gains) * np.sqrt(len(gains))) / 2


@dataclass(frozen=True)
class Pilot:
    # Training rows, in random order. All else counts positions among these.
    rows: Array
    folds: Sequence[Fold]
    targets: Targets
    queries: Array | None
    judge: Judge | None

    @staticmethod
    def drawn(
        targets: Targets,
        queries: Array | None,
        folds: Sequence[Fold],
        judge: Judge | None,
        random: np.random.Generator,
    ) -> "Pilot":
        n_rows, folds = len(targets.values), folds[:_MOST_FOLDS]
        is_tested, is_trained = np.zeros((2, n_rows), bool)
        for train, test in folds:
            is_trained[train], is_tested[test] = True, True
        order = random.permutation(n_rows)
        if queries is not None:
            order = order[np.argsort(random.permutation(n_rows)[queries[order]], kind="stable")]
        # Those that are never held out come first, and so make the landmarks.
        only_trained = order[(is_trained & ~is_tested)[order]][: _ROWS - _HELD_OUT_ROWS]
        rows = np.r_[only_trained, order[is_tested[order]][: _ROWS - len(only_trained)]]
        return Pilot(np.arange(n_rows), folds, targets, queries, judge).narrowed(rows)

    def narrowed(self, positions: Array) -> "Pilot":
        places = np.full(len(self.rows), -1)
        places[positions] = np.arange(len(positions))
        folds = [[np.sort(places[part][places[part] >= 0]) for part in fold] for fold in self.folds]
        return replace(
            self,
            rows=self.rows[positions],
            folds=[(train, test) for train, test in folds if len(train) and len(test)],
            targets=self.targets.take_rows(positions),
            queries=None if self.queries is None else self.queries[positions],
        )

    def goals(self, positions: Array) -> Array:
        """What the ridge fits: a column for each problem."""
        outputs = self.targets.outputs
        if not self._by_score:
            outputs = outputs[:: -(-len(outputs) // _MOST_GOALS)]
        return self.within_queries(self.targets.take_rows(positions).columns(outputs), positions)

    def weights(self, positions: Array) -> Array:
        """They sum to 1."""
        given = self.targets.weights
        weights: Array = np.ones(len(positions)) if given is None else given[positions]
        return weights / float(weights.sum())

    def within_queries(self, values: Array, positions: Array) -> Array:
        """Less each query's mean, which has no bearing on its order."""
        if self.queries is None:
            return values
        return centred_within_queries(values.copy(), self.queries[positions])

    def landmarks(self, count: int) -> Array:
        count = min(count, len(self.rows))
        if self.queries is None:
            return np.arange(count)
        return np.linspace(0, len(self.rows) - 1, count).astype(np.int64)

    def run(self, features: Array | Sequence[Array], landmarks: Array) -> Outcome:
        """`features` are one matrix, or one for each fold. `landmarks` are their columns'
        positions among the rows, or −1."""
        each = [features] * len(self.folds) if isinstance(features, np.ndarray) else features
        ridges = [self._ridge(*pair, landmarks) for pair in zip(each, self.folds, strict=True)]
        best = None
        for share in _RIDGES:
            outcome = self._judge([ridge.predict(share) for ridge in ridges])
            if best is not None and outcome.loss > best.loss:
                return max(best, outcome, key=lambda each: each.merit)
            best = outcome
        assert best is not None
        return best

    @property
    def _by_score(self) -> bool:
        return self.judge is not None and self.judge.scorer is not None

    def _ridge(self, features: Array, fold: Fold, landmarks: Array) -> "Ridge":
        train, test = fold
        # A held-out sample must not be a landmark: its similarity to itself would leak.
        if (leaks := np.isin(landmarks, test)).any():
            features = features.compress(~leaks, axis=1)
        known, new = (self.within_queries(features[part], part) for part in fold)
        return Ridge(known, self.goals(train), self.weights(train), new)

    def _judge(self, predictions: list[Array]) -> Outcome:
        tests = [test for _train, test in self.folds]
        found, goals = np.vstack(predictions), np.vstack([self.goals(test) for test in tests])
        # Beyond the margin, a class's score is no error.
        errors = (np.clip(found, -1, 1) if self.targets.classes else found) - goals
        losses = np.square(errors).mean(axis=1) * self.weights(np.concatenate(tests))
        scores = np.full(len(tests), np.nan)
        if self._by_score:
            assert self.judge is not None
            cuts = self.targets.thresholds
            middles = None if cuts is None else np.arange(len(cuts)) + 0.5
            for number, (each, test) in enumerate(zip(predictions, tests, strict=True)):
                scores[number] = self.judge.overall(each, middles, self.rows[test])
        return Outcome(scores, losses, self._by_score)


class Ridge:
    """Weighted least squares with an intercept, at any ridge."""

    def __init__(self, features: Array, goals: Array, weights: Array, new: Array) -> None:
        centre, self.offset = weights @ features, weights @ goals
        roots = np.sqrt(weights)[:, None]
        scaled = features - centre
        scaled *= roots
        self._covariance, self._pulls = scaled.T @ scaled, scaled.T @ (roots * goals)
        self.variance = float(self._covariance.trace())
        self._new = new - centre

    def coefficients(self, alpha: float) -> Array:
        if not self.variance > 1e-280:
            return np.zeros(self._pulls.shape)
        system = self._covariance.copy()
        system.flat[:: len(system) + 1] += alpha
        _, solution, failed = dposv(system.T, self._pulls, lower=True, overwrite_a=True)
        coefficients: Array = np.zeros_like(solution) if failed else solution
        return coefficients

    def predict(self, share: float) -> Array:
        predictions: Array = self._new @ self.coefficients(share * self.variance) + self.offset
        return predictions
