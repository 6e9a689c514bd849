"""Validation of the transfer and alpha, on similarities that were computed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks
from csim.fitting.folds import Fold
from csim.fitting.held_out import Outcome, mean_score, rank_candidates
from csim.fitting.search import Choice, Grid, Search
from csim.fitting.solver_choice import for_validation
from csim.model.features import Embedding
from csim.solvers.source import LocalSource
from csim.solvers.targets import ABSENT_SCORE, Loss
from csim.tasks.base import Scorer

# Calibration needs no more held-out outputs than this.
_KEPT_OUTPUTS = 2**22


@dataclass(frozen=True)
class Validation:
    choices: list[Choice]
    # (choice, fold)
    scores: Array
    # (choice, fold, problem)
    problem_scores: Array
    # (choice, problem), as means over the folds.
    problem_losses: Array
    # For each choice, its loss on all problems together.
    losses: Array
    by_score: bool
    # Some held-out rows, and what the model gave them: (choice, row, problem).
    rows: Array
    outputs: Array

    def outcome(self, choice: int, problem: int | None = None) -> Outcome:
        """Return how a choice did on one problem, or on all together."""
        scores, loss = self.scores[choice], self.losses[choice]
        if problem is not None:
            scores, loss = (
                self.problem_scores[choice, :, problem],
                self.problem_losses[choice, problem],
            )
        return Outcome(np.array([loss]), mean_score(scores) if self.by_score else None)

    def best(self, problem: int | None) -> Choice:
        ranked = rank_candidates(range(len(self.choices)), lambda k: self.outcome(k, problem))
        return self.choices[ranked[0][0]]

    def report(self) -> dict[str, Any]:
        """Return the results in the form of GridSearchCV's `cv_results_`."""
        merits = [self.outcome(k).merit for k in range(len(self.choices))]
        known = np.ma.masked_invalid(self.scores)
        return {
            "params": [{"transfer": c.option.transfer, "alpha": c.alpha} for c in self.choices],
            "param_transfer": [choice.option.transfer for choice in self.choices],
            "param_alpha": np.array([choice.alpha for choice in self.choices]),
            **{f"split{fold}_test_score": scores for fold, scores in enumerate(self.scores.T)},
            "mean_test_score": known.mean(axis=1).filled(np.nan),
            "std_test_score": known.std(axis=1).filled(np.nan),
            "mean_test_loss": self.losses,
            "rank_test_score": np.array([1 + sum(m > own for m in merits) for own in merits]),
        }


def validate(
    search: Search, grids: list[Grid], folds: list[Fold], scorer: Scorer | None
) -> Validation | None:
    """Train every candidate in every fold. Return None if no fold leaves a landmark."""
    folds = [fold for fold in folds if any(_without_held_out(search, fold)[1])]
    if not folds:
        return None
    task, labels = search.splits.data.supervision
    choices = [Choice(grid.option, float(alpha)) for grid in grids for alpha in grid.alphas]
    shape = (len(choices), len(folds), task.n_problems)
    scores, (problem_scores, losses) = np.empty(shape[:2]), np.zeros((2, *shape))
    most = max(100, _KEPT_OUTPUTS // int(np.prod(shape)))
    kept = [slice(None, None, -(-len(test) // most)) for _train, test in folds]
    rows = [test[some] for (_train, test), some in zip(folds, kept, strict=True)]
    outputs = [np.empty((shape[0], len(each), shape[2]), np.float32) for each in rows]
    firsts = np.cumsum([0, *(len(grid.alphas) for grid in grids)])
    fits = list(product(range(len(grids)), range(len(folds))))
    for number, fold in search.work.each(fits, "validating", " fits"):
        held_out, results = labels.take(folds[fold][1]), _try(search, grids[number], folds[fold])
        for choice, (found, cuts, loss) in enumerate(zip(*results, strict=True), firsts[number]):
            scores[choice, fold] = task.with_thresholds(cuts).score(found, held_out, scorer)
            if search.settings.per_class and scorer is not None:
                problem_scores[choice, fold] = task.score_problems(found, held_out, scorer)
            losses[choice, fold], outputs[fold][choice] = loss, found[kept[fold]]
    held, found, losses = np.concatenate(rows), np.hstack(outputs), losses.mean(axis=1)
    overall = losses.mean(axis=1)
    # A model on pairs goes by its own loss, as Kar & Jain's does.
    if task.has_classes and search.settings.n_pairs is None and len(choices) > 1:
        overall = np.array([task.held_out_loss(each, labels.take(held)) for each in found])
    by_score = scorer is not None
    return Validation(choices, scores, problem_scores, losses, overall, by_score, held, found)


def _without_held_out(search: Search, fold: Fold) -> tuple[Array, list[Embedding | None]]:
    """Return a mask of the landmarks that a fold keeps, and each design's embedding on those."""
    # A held-out sample's similarity to itself would leak.
    rows = search.landmark_rows
    kept = np.ones(search.values.n_cols, bool) if rows is None else ~np.isin(rows, fold[1])
    return kept, [design.embedding.within(kept) for design in search.designs]


def _try(search: Search, grid: Grid, fold: Fold) -> tuple[Array, Sequence[Array | None], Array]:
    """Return for each alpha the held-out scores, the thresholds, and each problem's loss."""
    (train, test), (kept, embeddings) = fold, _without_held_out(search, fold)
    work = search.work.quietly()
    columns = None if kept.all() else np.flatnonzero(kept)
    values = search.values.take_cols(columns)
    training, held_out = (search.splits.data.targets.take_rows(part) for part in fold)
    shape = (len(grid.alphas), len(training.outputs))
    scores, losses = np.full((len(test), *shape), ABSENT_SCORE), np.zeros(shape)
    thresholds: Sequence[Array | None] = [None] * shape[0]
    for design, embedding in zip(search.designs, embeddings, strict=True):
        if embedding is None:
            continue
        features = embedding.embed(values, grid.option.fitted, work)
        # Every alpha is one more problem, so that all share the passes over the data.
        problems = np.tile(design.problems, shape[0])
        alphas = np.repeat(grid.alphas, len(design.problems))
        targets, tested = training.take_problems(problems), held_out.take_problems(problems)
        trainer = for_validation(search.trainer_for(grid.option, columns), targets, embedding.width)
        planes = trainer.train(LocalSource(features.take_rows(train), work), targets, alphas).planes
        found = planes.scores(features.take_rows(test)).store(work)
        scores[:, :, design.problems] = found.reshape(len(test), shape[0], -1)
        offsets = np.zeros((len(problems), 1))
        if planes.thresholds is not None:
            offsets, thresholds = -planes.thresholds, list(planes.thresholds)
        sums = tested.differentiate(Blocks.of(found), Loss(trainer.objective, offsets), work).sums
        means = np.where(targets.learnable(), sums[:, 1], 0) / held_out.total_weight
        losses[:, design.problems] = means.reshape(shape[0], -1)
    return scores.transpose(1, 0, 2), thresholds, losses
