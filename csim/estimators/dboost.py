"""Boosted stumps on pairs of landmarks."""

from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from csim import _core
from csim.blocks import Array, Blocks
from csim.estimators.base import PairModel
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.estimators.explanation import Explanation
from csim.features.embedding import Pairs
from csim.features.placement import Landmarks, Placement
from csim.features.transfer import FittedTransfer
from csim.linear.problem import NEVER, Targets, learnable
from csim.parameters import check_count
from csim.storage import allocate_or_map
from csim.targets.labels import read_classes, require_y
from csim.targets.predictions import classes_of


class DBoostClassifier(ClassifierMixin, PairModel):
    """AdaBoost over stumps that vote for a class where K(x, positive) − K(x, negative) exceeds a
    threshold (Wang, Yang & Feng, 2007).

    With more than two classes, each is learned against the rest.

    Parameters
    ----------
    n_pairs : int or "auto"
        The rounds of boosting, and so the stumps, for each binary problem.
    n_candidates : int
        How many pairs each round tries. Their landmarks are drawn by the round's sample weights.
    pairs : (positives, negatives) or None
        Your own pairs, to draw the candidates from.
    similarity, n_landmarks, landmarks, class_weight, dtype, max_memory, n_jobs, random_state
        As in `PairClassifier`.
    verbose
        As in `PairClassifier`.

    Attributes
    ----------
    pairs_ : array
        As in `PairClassifier`.
    coef_, thresholds_ : arrays with a row for each binary problem
        Each stump's weight and threshold. The weights are at least 0, and sum to 1.
    classes_, similarity_, landmarks_, landmark_indices_
        As in `LandmarkClassifier`.
    """

    n_candidates: int
    class_weight: Any

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        n_pairs: int | str = "auto",
        n_candidates: int = 32,
        n_landmarks: int | str = "auto",
        landmarks: Any = "random",
        pairs: Any = None,
        class_weight: Any = None,
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, landmark_mask: Any = None) -> Self:
        """Choose a pool of landmarks, and boost. Only the landmarks that get a vote are kept.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,) or None
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.

        Returns
        -------
        self
        """
        with all_or_nothing(self), ExitStack() as files:
            require_y(y, self)
            samples = self._read_training(X)
            n_samples = self.similarity_._count(samples)
            self.classes_, labels, weights = read_classes(
                y, sample_weight, self.class_weight, n_samples
            )
            targets = Targets.one_against_rest(labels, len(self.classes_), weights)
            self._learn_scale(samples, targets, labels)
            placement = self._placement(samples, labels, weights)
            if self.pairs is None:
                pool = placement.pool(
                    self.landmarks, self.n_landmarks, landmark_mask, self._pair_count
                )
                given = None
            else:
                pool, given = placement.given_pairs(self.pairs, landmark_mask)
            self._keep(pool)
            self._learnable = learnable(targets)
            stumps = np.zeros((len(targets.outputs), self._pair_count, 4))
            stumps[self._learnable] = self._boost(
                placement,
                pool,
                given,
                targets.take_problems(np.flatnonzero(self._learnable)),
                files,
            )
            self.pairs_ = stumps[..., :2].reshape(-1, 2).astype(np.int64)
            self.thresholds_, votes = stumps[..., 2].copy(), stumps[..., 3]
            # If no stump beats chance, the first one ties on every sample and so abstains.
            votes[~votes.any(axis=1), 0] = 1
            self.coef_ = votes / votes.sum(axis=1, keepdims=True)
            self._drop_unused_pairs(self.coef_.ravel() > 0)
        return self

    def decision_function(self, X: Any) -> Array:
        """The weighted vote, from −1 to 1, for each class; with two, for `classes_[1]`.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
        """
        values = self._compare(X, self._work)
        branches = [partial(self._votes, problem) for problem in range(len(self.coef_))]
        scores = values.side_by_side(branches, self._work).store(self._work, "predicting")
        scores[:, ~self._learnable] = NEVER
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest vote.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        return classes_of(self.decision_function(X), self.classes_)

    def explain(self, X: Any) -> Explanation:
        """Split each score into the stumps' weighted votes.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        Explanation
            It prints as a table, and has `scores`, `contributions` and `top(k)`.
        """
        values, work = self._compare(X, self._work).kept(self._work), self._work.quietly()
        votes = [self._stumps(each, values).store(work) for each in range(len(self.coef_))]
        centres, offsets = np.zeros_like(self.coef_), np.where(self._learnable, 0.0, NEVER)
        return Explanation._of(self, votes, centres, values.in_memory(work), offsets)

    def _boost(
        self,
        placement: Placement,
        pool: Landmarks,
        given: Array | None,
        targets: Targets,
        files: ExitStack,
    ) -> Array:
        rounds, candidates = self._pair_count, check_count("n_candidates", self.n_candidates)
        values = placement.compare(pool)
        similarities = allocate_or_map(
            values.n_cols, values.n_rows, values.dtype, files, self._work
        )
        FittedTransfer("linear", self.similarity_._sign).apply(values, 1.0, self._work).store(
            self._work, out=similarities.T
        )
        rows, pairs = (
            (pool.indices, np.empty(0, np.int64)) if given is None else (None, given.ravel())
        )
        seed = int(placement.random.integers(2**63))
        with self._work.progress("boosting", rounds * len(targets.outputs), " rounds") as report:
            run = _core.Run(self._work.threads(), report)
            stumps = _core.boost_stumps(
                similarities, targets.native(), rows, pairs, rounds, candidates, seed, run
            )
            report(run.done)
        return stumps.reshape(-1, rounds, 4)

    def _votes(self, problem: int, values: Blocks) -> Blocks:
        return self._stumps(problem, values).project(self.coef_[[problem]], None)

    def _stumps(self, problem: int, values: Blocks) -> Blocks:
        pairs = Pairs(np.split(self.pairs_, len(self.coef_))[problem])
        differences = pairs.embed(
            values, FittedTransfer("linear", self.similarity_._sign), self._work
        )
        thresholds = self.thresholds_[problem].astype(values.dtype)
        margins = differences.then(
            lambda p: _core.less_columns(p, thresholds), pairs.width, pairs.width
        )
        return FittedTransfer("sign", 1).apply(margins, 1.0, self._work)
