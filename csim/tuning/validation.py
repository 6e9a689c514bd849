"""Validation of the transfer and alpha, on similarities that were computed once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from csim.blocks import Array, Blocks
from csim.features.embedding import Embedding
from csim.linear.problem import NEVER, Targets, learnable
from csim.linear.source import LocalSource
from csim.linear.trainer import Trainer
from csim.runtime import Work
from csim.tuning.folds import Fold
from csim.tuning.judges import Judge
from csim.tuning.search import Candidates, Choice, Design

# Calibration needs no more held-out outputs than this.
_KEPT_OUTPUTS = 2**22


@dataclass(frozen=True)
class Validation:
    choices: list[Choice]
    # (choice, fold)
    scores: Array
    # (choice, problem), as means over the folds.
    problem_scores: Array
    problem_losses: Array
    # Some held-out rows, and what the model gave them: (choice, row, problem).
    rows: Array
    outputs: Array

    def ranks(self, by_score: bool, problem: int | None = None) -> Array:
        """1 for the best choice, for one problem or for all together. The loss breaks ties."""
        if problem is None:
            scores, losses = self.scores.mean(axis=1), self.problem_losses.mean(axis=1)
        else:
            scores, losses = self.problem_scores[:, problem], self.problem_losses[:, problem]
        places = rankdata(losses, "min")
        if by_score:
            places = places + len(places) * rankdata(-scores.round(12), "min")
        ranks: Array = rankdata(places, "min").astype(int)
        return ranks

    def best(self, by_score: bool, problem: int | None) -> int:
        return int(self.ranks(by_score, problem).argmin())

    def report(self, by_score: bool) -> dict[str, Any]:
        """In the form of GridSearchCV's `cv_results_`."""
        return {
            "params": [{"transfer": c.transfer, "alpha": c.alpha} for c in self.choices],
            "param_transfer": [choice.transfer for choice in self.choices],
            "param_alpha": np.array([choice.alpha for choice in self.choices]),
            **{f"split{fold}_test_score": scores for fold, scores in enumerate(self.scores.T)},
            "mean_test_score": self.scores.mean(axis=1),
            "std_test_score": self.scores.std(axis=1),
            "mean_test_loss": self.problem_losses.mean(axis=1),
            "rank_test_score": self.ranks(by_score),
        }


@dataclass(frozen=True)
class Validator:
    # The measure's values for all training samples and landmarks.
    values: Blocks
    # The training row that each landmark is; None if the landmarks are not training samples.
    landmark_rows: Array | None
    designs: Sequence[Design]
    targets: Targets
    trainer: Trainer
    judge: Judge

    def validate(
        self, candidates: Sequence[Candidates], folds: Sequence[Fold], work: Work
    ) -> Validation | None:
        """None if no fold leaves a landmark to learn from."""
        folds = [fold for fold in folds if any(self._embeddings(self._kept(fold)))]
        if not folds:
            return None
        results, outputs = [], []
        n_outputs = len(self.targets.outputs) * sum(len(each.alphas) for each in candidates)
        most = max(100, _KEPT_OUTPUTS // (n_outputs * len(folds)))
        kept = [slice(None, None, -(-len(test) // most)) for _train, test in folds]
        with work.progress("validating", len(candidates) * len(folds), " fits") as report:
            for number, candidate in enumerate(candidates):
                by_fold, given = [], []
                for fold, some in zip(folds, kept, strict=True):
                    found, *merits = self._try(candidate, fold, work.quietly())
                    by_fold.append(merits)
                    given.append(found[:, some].astype(np.float32))
                    report(number * len(folds) + len(by_fold))
                results.append([np.stack(part, axis=1) for part in zip(*by_fold, strict=True)])
                outputs.append(np.concatenate(given, axis=1))
        scores, problem_scores, losses = map(np.concatenate, zip(*results, strict=True))
        choices = [
            Choice(each.transfer, each.fitted, float(alpha))
            for each in candidates
            for alpha in each.alphas
        ]
        rows = np.concatenate([test[some] for (_, test), some in zip(folds, kept, strict=True)])
        means = problem_scores.mean(axis=1), losses.mean(axis=1)
        return Validation(choices, scores, *means, rows, np.concatenate(outputs))

    def hold_out(self, choice: Choice, folds: Sequence[Fold], work: Work) -> Validation | None:
        """For the held-out outputs of a choice that is made already."""
        only = Candidates(choice.transfer, choice.fitted, np.array([choice.alpha]))
        return replace(self, judge=replace(self.judge, scorer=None)).validate([only], folds, work)

    def _kept(self, fold: Fold) -> Array:
        """A held-out sample must not be a landmark: its similarity to itself would leak."""
        if self.landmark_rows is None:
            return np.ones(self.values.n_cols, bool)
        return ~np.isin(self.landmark_rows, fold[1])

    def _embeddings(self, kept: Array) -> list[Embedding | None]:
        return [design.embedding.within(kept) for design in self.designs]

    def _try(self, candidate: Candidates, fold: Fold, work: Work) -> tuple[Array, ...]:
        """For each alpha: the held-out outputs, their score, and each problem's score and loss."""
        train, test = fold
        kept = self._kept(fold)
        values = self.values.take_cols(None if kept.all() else np.flatnonzero(kept))
        training, held_out = self.targets.take_rows(train), self.targets.take_rows(test)
        shape = (len(candidate.alphas), len(self.targets.outputs))
        scores, losses = np.full((len(test), *shape), NEVER), np.zeros(shape)
        thresholds: list[Array | None] = [None] * shape[0]
        for design, embedding in zip(self.designs, self._embeddings(kept), strict=True):
            if embedding is None:
                continue
            features = embedding.embed(values, candidate.fitted, work)
            # Every alpha is one more problem, so that all share the passes over the data.
            problems = np.tile(design.problems, shape[0])
            alphas = np.repeat(candidate.alphas, len(design.problems))
            targets = training.take_problems(problems)
            trainer = self.trainer.hurried(targets, embedding.width)
            planes = trainer.train(
                LocalSource(features.take_rows(train), work), targets, alphas
            ).planes
            found = planes.scores(features.take_rows(test)).store(work)
            scores[:, :, design.problems] = found.reshape(len(test), shape[0], -1)
            offsets = np.zeros((len(problems), 1))
            if planes.thresholds is not None:
                offsets, thresholds = -planes.thresholds, list(planes.thresholds)
            tested = held_out.take_problems(problems)
            sums = tested.differentiate(
                Blocks.of(found), offsets, trainer.objective, 1.0, work
            ).sums
            means = np.where(learnable(targets), sums[:, 1], 0) / held_out.total_weight
            losses[:, design.problems] = means.reshape(shape[0], -1)
        by_alpha = scores.transpose(1, 0, 2)
        return (
            by_alpha,
            np.array(
                [self.judge.overall(*each, test) for each in zip(by_alpha, thresholds, strict=True)]
            ),
            np.array([self.judge.by_problem(each, test) for each in by_alpha]),
            losses,
        )
