"""The fit with every sample a landmark: each candidate takes a factorisation, and no epochs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.blocks.blas import blas_threads
from csim.fitting.alpha_path import HeldOut, Trial, as_screening, best_trial
from csim.fitting.dataset import Dataset
from csim.fitting.folds import Fold, keep_rows, left_out_together
from csim.fitting.least_squares import (
    Calibration,
    as_least_squares,
    is_kernel,
    kernel_variance,
    responses,
    suits_logistic_loss,
)
from csim.fitting.screening import Screening
from csim.fitting.settings import LinearSettings
from csim.fitting.transfers import TransferOption
from csim.fitting.trust import Compared, Scored
from csim.model.features import FeatureMap, Singles
from csim.model.landmarks import Landmarks
from csim.model.linear import Head, LinearModel, Report
from csim.model.transfer import Exponential
from csim.solvers.kernel_hinge import KernelHinge, TooManyInMargin
from csim.solvers.kernel_logistic import KernelLogistic
from csim.solvers.kernel_ridge import KernelRidge, definite_shift, is_definite, is_symmetric
from csim.support.parameters import is_word
from csim.tasks import Classes

_Solver: TypeAlias = KernelRidge | KernelHinge | KernelLogistic


@dataclass(frozen=True)
class ClosedForm:
    data: Dataset
    settings: LinearSettings
    landmarks: Landmarks
    # The samples against themselves.
    values: Blocks
    folds: list[Fold]
    work: Work
    unseen: Array | None
    # Classes may also take "squared_hinge" or "logistic".
    loss: str = "squared"
    # For the squared hinge, the largest share of the samples that may lie within a margin.
    margin_share: float = 1.0
    # What `_whole` gave last, which the final solution may need again.
    _latest: list[tuple[TransferOption, _Solver, Array, float]] = field(
        default_factory=list, init=False
    )

    def fit(self, options: list[TransferOption], random: np.random.Generator) -> LinearModel:
        if not self.settings.transfers.is_automatic:
            last = self.settings.last if self.settings.keeps_choices else None
            own = replace(self, loss=last.task.loss) if last and last.task.has_classes else self
            if own.loss == "logistic" and self.data.supervision[0].n_problems > 1:
                own = replace(self, loss="squared_hinge")  # There is a third class now.
            return own._fit(options, defaults.KERNEL_FIRST_RIDGE, None, None)
        # Automatic transfers are screened on some of the samples, and the best validated on all.
        some = self._some(defaults.KERNEL_SCREENING_ROWS, random)
        with blas_threads(1):
            label = "validating" if some is self else "screening"
            paths = some._paths(options, defaults.KERNEL_FIRST_RIDGE, label)
            ranked = sorted(map(best_trial, paths), key=lambda t: t.outcome.merit, reverse=True)
            other = some._other_loss(ranked[0], some is not self)
        finalists = [each.choice.option for each in ranked[: defaults.KERNEL_FINALISTS]]
        if other is not None:
            loss, step = other
            finalists = finalists[:1] if loss == "logistic" else finalists
            return replace(self, loss=loss)._fit(finalists, step, as_screening(paths), None)
        known = paths if some is self else None
        return self._fit(finalists, ranked[0].step, as_screening(paths), known)

    def _fit(
        self,
        options: list[TransferOption],
        start: int,
        screening: Screening | None,
        paths: list[list[Trial]] | None,
    ) -> LinearModel:
        """Validate the options, unless their paths are known, and solve for the best."""
        settings, task = self.settings, self.data.supervision[0]
        is_open = len(options) > 1 or len(settings.alphas or ()) != 1
        task = task.with_loss(self.loss) if isinstance(task, Classes) else task
        with blas_threads(1):
            paths = paths or self._paths(options, start, "validating", screening is not None)
            trials = [trial for path in paths for trial in path]
            best, labels = best_trial(trials), self._held_out.labels
            choice = best.choice
            calibration = Calibration.of(task, best.outputs, labels, settings.fit_intercept)
            results = self._held_out.validation(trials).report() if is_open else None
            with self.work.progress("training", 1, " fits") as advance:
                solver, centre = self._whole(choice.option)[:2]
                coef, intercept = solver.solve(choice.alpha)
                advance(1)
        del solver
        self._latest.clear()
        # Ψ divides by this.
        root, task = math.sqrt(self._size), calibration.task
        weights = calibration.weights(root * coef.T, intercept, self.data.targets)
        features = FeatureMap(Singles(self._size), choice.option.fitted)
        head = Head(features, np.arange(task.n_problems), centre / root)
        chosen = choice.option.transfer, choice.alpha
        report = Report(*chosen, 1, results, screening, "kernel", self._size)
        compared = Compared.of(
            self.data, self.landmarks, self.values, np.arange(self._size), self.work
        )
        scored = Scored(self._held_out.rows, calibration.scores(best.outputs))
        trust = compared.trust(task, scored.among(self.unseen))
        return LinearModel(task, *weights, self.landmarks, (head,), report, trust)

    def _other_loss(self, best: Trial, is_part: bool) -> tuple[str, int] | None:
        """Return a loss that beats least squares at little more cost, and its alpha's step."""
        settings, task = self.settings, self.data.supervision[0]
        if not (
            isinstance(task, Classes)
            and task.n_problems <= defaults.HINGE_PROBLEMS
            and settings.is_loss_automatic
            and settings.whiten is None
            and is_kernel(self.landmarks.measure, best.choice.option)
        ):
            return None
        share = (defaults.HINGE_ROUNDS * task.n_problems) ** (-1 / 3)
        loss, step, slack = "squared_hinge", best.step, defaults.HINGE_MARGIN
        if suits_logistic_loss(self.data, settings, self.landmarks.measure):
            step = min(best.step + defaults.LOGISTIC_STEPS, defaults.LOGISTIC_RIDGES - 1)
            loss, slack = "logistic", defaults.LOGISTIC_MARGIN
        try:
            path = replace(self, loss=loss, margin_share=share)._path(best.choice.option, step)
        except TooManyInMargin:
            return None
        found = best_trial(path)
        rival = replace(best.outcome, losses=(1 + slack * is_part) * best.outcome.losses)
        return (loss, found.step) if found.outcome.merit > rival.merit else None

    def _paths(
        self, options: list[TransferOption], start: int, label: str, are_ranked: bool = False
    ) -> list[list[Trial]]:
        """Of options that a screening has ranked, the later get the first's best alpha alone."""
        paths: list[list[Trial]] = []
        for option in self.work.each(options, label, " transfers"):
            if paths and self.settings.transfers.is_automatic and _is_past_the_best(paths, options):
                continue  # So that the bar is finished.
            step = best_trial(paths[-1]).step if paths else start
            paths.append(self._path(option, step, not (are_ranked and paths)))
        return paths

    def _path(self, option: TransferOption, start: int, walks: bool = True) -> list[Trial]:
        variance, given = self._whole(option)[2], self.settings.alphas
        ridges = defaults.KERNEL_RIDGES[
            : defaults.LOGISTIC_RIDGES if self.loss == "logistic" else None
        ]
        alphas = np.array(given or ridges * variance / self._size)
        scores_at = self._held_out_scores(option)
        return self._held_out.follow(option, alphas, scores_at, None if given else start, walks)

    def _whole(self, option: TransferOption) -> tuple[_Solver, Array, float]:
        """Return the solver on all samples, with the kernel's mean row and its variance."""
        if not self._latest or self._latest[0][0] is not option:
            self._latest.clear()
            kernel = self._kernel(option)
            moments = kernel.mean(axis=0, dtype=np.float64), kernel_variance(kernel)
            self._latest.append((option, self._solver(option, kernel), *moments))
        return self._latest[0][1:]

    def _held_out_scores(self, option: TransferOption) -> Callable[[float], Array]:
        """Leave one out where that is exact, and otherwise go by the folds."""
        # Without its group, a sample beyond the margin might no longer be.
        is_exact = self.loss != "squared_hinge" or self.data.groups is None
        solver = self._whole(option)[0]
        if is_word(self.settings.cv, "auto") and is_exact and solver.is_definite:
            return lambda alpha: solver.held_out(alpha, self._groups, self._held_out.rows)
        kernel = self._kernel(option)
        parts = [
            (self._solver(option, kernel[np.ix_(train, train)], train), kernel[np.ix_(test, train)])
            for train, test in self.folds
        ]

        def scores_at(alpha: float) -> Array:
            solved = ((*solver.solve(alpha), new) for solver, new in parts)
            return np.vstack([new @ coef + intercept for coef, intercept, new in solved])

        return scores_at

    def _some(self, count: int, random: np.random.Generator) -> "ClosedForm":
        if self._size <= count * 1.25:
            return self
        order = random.permutation(self._size)
        # Enough of them must be held out, however few are.
        tested = order[np.isin(order, self._held_out.rows)][: count // 2]
        rows = np.sort(np.r_[tested, order[~np.isin(order, tested)][: count - len(tested)]])
        if not (folds := keep_rows(self.folds, rows, self._size)):
            return self
        values = self.values.take_cols(rows).take_rows(rows)
        return replace(self, data=self.data.subset(rows), values=values, folds=folds)

    def _kernel(self, option: TransferOption) -> Array:
        kernel, quiet = option.fitted.apply(self.values, 1.0, self.work), self.work.quietly()
        # Least squares overwrites it.
        return kernel.store(quiet) if self.loss == "squared" else kernel.in_memory(quiet)

    def _solver(self, option: TransferOption, kernel: Array, rows: Array | None = None) -> _Solver:
        targets, known = (
            self.data.targets.take_rows(rows),
            is_kernel(self.landmarks.measure, option),
        )
        y = responses(self.data)[slice(None) if rows is None else rows]
        problem = kernel, y, targets.weights, self.settings.fit_intercept
        if self.loss == "logistic":
            return KernelLogistic(*problem, self.work)
        if self.loss == "squared_hinge":
            return KernelHinge(*problem, self.margin_share * len(y))
        if not known and self.settings.is_whiten_automatic and is_symmetric(kernel):
            # A cap, above all, takes a definite measure's diagonal away. Putting enough of one back
            # keeps leaving one out exact.
            known = True
            if not is_definite(kernel, self.work):
                kernel.flat[:: len(kernel) + 1] += definite_shift(kernel, self.work)
        return KernelRidge(*problem, known, self.work)

    @property
    def _size(self) -> int:
        return self.values.n_rows

    @cached_property
    def _groups(self) -> Array | None:
        return left_out_together(self.data)

    @cached_property
    def _held_out(self) -> HeldOut:
        (task, labels), tests = self.data.supervision, [test for _train, test in self.folds]
        return HeldOut(as_least_squares(task), labels, tests, self.settings.scorer)


def _is_past_the_best(paths: list[list[Trial]], options: list[TransferOption]) -> bool:
    """Whether only sharper exponentials are left, and the last was already far too sharp."""
    outcomes = [best_trial(path).outcome for path in paths]
    best, rest = max(outcomes, key=lambda each: each.merit), options[len(paths) - 1 :]
    is_hopeless = outcomes[-1].loss > defaults.KERNEL_HOPELESS * best.loss
    return is_hopeless and all(isinstance(each.transfer, Exponential) for each in rest)
