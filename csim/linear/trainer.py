"""From features to hyperplanes: whiten, solve, and fold the whitening back in."""

from dataclasses import dataclass, replace

import numpy as np

from csim.blocks import Array, Blocks
from csim.linear.pegasos import Stopping, rule_out_absent_classes, solve
from csim.linear.problem import Hyperplanes, Objective, Targets
from csim.linear.source import MemorySource
from csim.linear.whitening import fit_whitening
from csim.runtime import Work

# In multiplications; about a twentieth of a second.
_HURRIED_WORK = 400_000_000
_FEWEST_EPOCHS = 6


@dataclass(frozen=True)
class Training:
    planes: Hyperplanes
    epochs: int
    converged: bool


@dataclass(frozen=True)
class Trainer:
    objective: Objective
    stopping: Stopping
    whiten: bool
    # Every training starts from it, so that candidates are compared on the same shuffles.
    seed: int

    def train(self, features: Blocks, targets: Targets, alphas: Array, work: Work) -> Training:
        """`alphas` has one for each problem."""
        random = np.random.default_rng(self.seed)
        whitening = None
        if self.whiten:
            centred = self.objective.fit_intercept
            whitening = fit_whitening(features, targets.weights, centred, random, work)
            features = whitening.apply(features)
        source = MemorySource(features.in_memory(work, "embedding"))
        solver, converged = solve(
            source, targets, self.objective, alphas, self.stopping, random, work
        )
        planes = solver.hyperplanes()
        if whitening is not None:
            planes = whitening.fold_into(planes)
        if targets.classes:
            planes = rule_out_absent_classes(planes, targets)
        return Training(planes, solver.epochs, converged)

    def hurried(self, epoch_work: int) -> "Trainer":
        """For validation. Candidates fall into their order long before they have converged."""
        epochs = min(self.stopping.max_iter, max(_FEWEST_EPOCHS, _HURRIED_WORK // epoch_work))
        return replace(self, stopping=replace(self.stopping, max_iter=epochs))

    def alpha_unit(self, features: Blocks, work: Work) -> float:
        """The mean variance of a feature as the solver gets it. A good alpha is in proportion."""
        if self.whiten:
            return 1.0
        rows = np.arange(0, features.n_rows, max(1, features.n_rows // 1000))
        sample = features.take_rows(rows).store(work.quietly())
        return float(sample.var(axis=0, dtype=np.float64).mean()) or 1.0
