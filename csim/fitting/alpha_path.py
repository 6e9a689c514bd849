"""Rates held-out scores along a path of alphas, for fits that solve each alpha on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csim import defaults
from csim.blocks import Array
from csim.fitting.held_out import Outcome, mean_score, rank_candidates, walk
from csim.fitting.screening import Screening
from csim.fitting.search import Choice
from csim.fitting.transfers import TransferOption
from csim.fitting.validation import Validation
from csim.tasks import Labels, Task
from csim.tasks.base import Scorer


@dataclass(frozen=True)
class Trial:
    """A candidate, with what it gave the held-out rows of all folds in turn."""

    choice: Choice
    # Its alpha's position in the path.
    step: int
    outputs: Array
    outcome: Outcome


def best_trial(trials: Sequence[Trial]) -> Trial:
    return rank_candidates(trials, lambda trial: trial.outcome)[0][0]


def as_screening(paths: Sequence[Sequence[Trial]]) -> Screening:
    """Return each path's transfer with its least loss, the best first."""
    ranked = rank_candidates(map(best_trial, paths), lambda trial: trial.outcome)
    return [(trial.choice.option.transfer, outcome.loss) for trial, outcome in ranked]


@dataclass(frozen=True)
class HeldOut:
    """The held-out rows of some folds."""

    task: Task
    # Of all the rows.
    all_labels: Labels
    tests: list[Array]
    scorer: Scorer | None

    @cached_property
    def rows(self) -> Array:
        return np.concatenate(self.tests)

    @cached_property
    def labels(self) -> Labels:
        return self.all_labels.take(self.rows)

    def follow(
        self,
        option: TransferOption,
        alphas: Array,
        scores_at: Callable[[float], Array],
        start: int | None,
        walks: bool = True,
    ) -> list[Trial]:
        """Try all the alphas, or that at `start` and, if it walks, those on to the best."""
        trials: dict[int, Trial] = {}

        def outcome(step: int) -> Outcome:
            outputs = scores_at(alpha := float(alphas[step]))
            trials[step] = Trial(Choice(option, alpha), step, outputs, self.outcome(outputs))
            return trials[step].outcome

        if start is None:
            rank_candidates(range(len(alphas)), outcome)
        elif not walks:
            outcome(start)
        else:
            walk(len(alphas), start, outcome, defaults.PATH_GAIN)
        return [trials[step] for step in sorted(trials)]

    def outcome(self, outputs: Array) -> Outcome:
        loss = self.task.held_out_loss(outputs, self.labels)
        score = None if self.scorer is None else mean_score(self._scores(outputs))
        return Outcome(np.array([loss]), score)

    def validation(self, trials: Sequence[Trial]) -> Validation:
        scores = np.array([self._scores(trial.outputs) for trial in trials])
        losses, none = np.array([trial.outcome.loss for trial in trials]), np.empty(0)
        choices, by_score = [trial.choice for trial in trials], self.scorer is not None
        return Validation(choices, scores, none, none, losses, by_score, self.rows, none)

    def _scores(self, outputs: Array) -> list[float]:
        parts = np.split(outputs, np.cumsum([len(test) for test in self.tests])[:-1])
        folds = zip(parts, map(self.all_labels.take, self.tests), strict=True)
        return [self.task.score(*each, self.scorer) for each in folds]
