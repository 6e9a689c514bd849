"""What an estimator makes of y, and the trials that its choices are put to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from csim.blocks import Array
from csim.linear.problem import Targets
from csim.parameters import is_word
from csim.tuning.folds import Fold, make_folds
from csim.tuning.judges import Judge
from csim.tuning.pilot import Pilot


@dataclass(frozen=True)
class Task:
    targets: Targets
    judge: Judge
    # Each row's class or level, if every one is to have a landmark and a share of each fold.
    strata: Array | None = None
    groups: Any = None
    # Rows that a fold must keep together.
    queries: Array | None = None
    # The width of the loss's flat or round part.
    epsilon: float = 0.0
    is_robust: bool = False
    # Whether the estimator has a use for held-out scores even if there is nothing to validate.
    needs_outputs: bool = False


@dataclass
class Trials:
    """The folds and the pilot of one fit, which are made only if a choice needs them."""

    X: Any
    task: Task
    cv: Any
    usable: Array
    seed: int

    @cached_property
    def folds(self) -> list[Fold]:
        return self._folds(self.cv)

    @cached_property
    def automatic_folds(self) -> list[Fold]:
        return self._folds("auto")

    @cached_property
    def pilot(self) -> Pilot:
        task, random = self.task, np.random.default_rng([self.seed, 2])
        targets = task.targets
        if task.is_robust:  # Least squares would follow the outliers that the loss ignores.
            low, high = np.quantile(targets.values, [0.1, 0.9], axis=0)
            reach = np.where(high > low, (high - low) / 2, np.inf)
            targets = replace(targets, values=np.clip(targets.values, low - reach, high + reach))
        return Pilot.drawn(targets, task.queries, self.folds, task.judge, random)

    def _folds(self, cv: Any) -> list[Fold]:
        task, random = self.task, np.random.default_rng([self.seed, 1])
        strata = task.strata if task.targets.classes or is_word(cv, "auto") else None
        return make_folds(cv, self.X, strata, task.groups, self.usable, random, task.queries)
