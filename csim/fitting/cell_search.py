"""Validates, on a few cells, what all of them are to have in common."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks
from csim.blocks.pool import Threads
from csim.fitting.alpha_path import HeldOut, Trial, as_screening, best_trial
from csim.fitting.cell_fit import CellChoice, CellPlan, CellProblem, ComparedCell, FittedCell
from csim.fitting.dataset import Dataset
from csim.fitting.folds import Fold, first_fold, keep_rows
from csim.fitting.held_out import Outcome, walk
from csim.fitting.least_squares import Calibration, as_least_squares
from csim.fitting.partition import Partition
from csim.fitting.pilot import Splits
from csim.fitting.screening import Screening
from csim.measures.base import Measure
from csim.measures.table_distance import METRICS, TableDistance
from csim.model.transfer import Capped, Transfer


class _Tested(NamedTuple):
    """A cell's training rows, and its held-out rows' values against their landmarks."""

    compared: ComparedCell
    values: Blocks

    def scores(self, fitted: FittedCell) -> Array:
        baseline, values = self.compared.plan.baseline, self.values
        if len(fitted.cell.columns) < values.n_cols:
            values = values.take_cols(np.searchsorted(self.compared.rows, fitted.cell.columns))
        scores = fitted.cell.scores(values, fitted.coef, self.compared.work)
        return scores if baseline is None else scores + baseline


class Tuned(NamedTuple):
    """The trials of one measure, after so many rounds of factors."""

    measure: Measure
    rounds: int
    trials: list[Trial]
    # From the latest comparison of transfers.
    screening: Screening | None = None

    @property
    def best(self) -> Trial:
        return best_trial(self.trials)

    @property
    def choice(self) -> CellChoice:
        choice = self.best.choice
        return CellChoice(self.measure, self.rounds, choice.option.transfer, choice.alpha)


@dataclass(frozen=True)
class CellSearch:
    plan: CellPlan
    # The rows of some cells, and some drawn at random. All else counts positions among these.
    data: Dataset
    rows: Array
    # For each cell its training rows, and the held-out rows whose best cell it is.
    cells: list[Fold]
    # The random rows that are not held out, for a single model to train on.
    others: Array
    # The values from `first`, until `improved` has used them.
    kept: list[list[_Tested]] = field(default_factory=list, init=False)

    @staticmethod
    def drawn(
        plan: CellPlan, splits: Splits, parts: Partition, sampled: Array, strata: Array | None
    ) -> "CellSearch | None":
        """Take the cells of some sampled rows, drawn evenly from the classes or levels."""
        data, random = splits.data, splits.random(5)
        plan = replace(plan, settings=replace(plan.settings, memory=None))
        shares = np.ones(len(sampled)) if strata is None else 1 / np.bincount(strata)[strata]
        homes = parts.homes[sampled[np.argsort(random.exponential(1 / shares))]]
        order = homes[np.sort(np.unique(homes, return_index=True)[1])]
        sizes = np.bincount(parts.homes)[order]
        enough = np.searchsorted(np.cumsum(sizes), defaults.FOLDS * defaults.HELD_OUT_ROWS)
        # A search holds the values of all its cells.
        size = min(plan.sizes.usual, defaults.CELL_SEARCH_ROWS)
        room = plan.settings.work.max_bytes / (defaults.CELL_PAIR_BYTES * size**2)
        order = order[: max(1, int(min(int(enough) + 1, room)))]
        drawn = random.choice(data.n_rows, min(data.n_rows, defaults.RIVAL_ROWS), replace=False)
        rows = np.unique(np.concatenate([drawn, *(parts.members[cell] for cell in order)]))
        some = data.subset(rows)
        if data.is_local and not isinstance(splits.cv, str | int | np.integer | None):
            folds = keep_rows(splits.folds, rows, data.n_rows)
        else:
            folds = first_fold(splits.cv, some, random)
        for train, test in folds[:1]:
            cells = [
                (train[np.isin(rows[train], parts.members[k])], test[parts.homes[rows[test]] == k])
                for k in order
            ]
            if cells := [fold for fold in cells if all(map(len, fold))]:
                others = train[np.isin(rows[train], drawn)]
                return CellSearch(plan, some, rows, cells, others)
        return None

    @property
    def is_local(self) -> bool:
        sizes = self.plan.sizes
        return sizes.count > 1 and sizes.usual <= defaults.MOST_LANDMARKS

    def thinned(self, random: np.random.Generator) -> "CellSearch":
        """Return the search on no more of each cell than a search can afford."""
        count = defaults.CELL_SEARCH_ROWS
        if self.plan.sizes.usual <= count:
            return self
        cells = [(np.sort(random.permutation(t)[:count]), test) for t, test in self.cells]
        return replace(self, cells=cells)

    def fewest(self) -> "CellSearch":
        """Return the search on as few cells as hold out enough rows."""
        counts = np.cumsum([len(test) for _train, test in self.cells])
        return replace(self, cells=self.cells[: np.searchsorted(counts, defaults.RIVAL_TESTS) + 1])

    @cached_property
    def held_out(self) -> HeldOut:
        (task, labels), plan = self.data.supervision, self.plan
        task = task if plan.baseline is None else as_least_squares(task)
        tested = np.concatenate([test for _train, test in self.cells])
        return HeldOut(task, labels, [tested], plan.settings.scorer)

    def calibration(self, outputs: Array) -> Calibration:
        task, labels = self.data.supervision[0], self.held_out.labels
        task = self.held_out.task if task.has_classes else task
        return Calibration.of(task, outputs, labels, self.plan.settings.fit_intercept)

    def first(self, measure: Measure) -> Tuned:
        """Try the usual transfer."""
        transfers = self.plan.settings.transfers
        cells, usual = (
            self._compare(self._problems(measure), 0),
            transfers.options[transfers.default],
        )
        self.kept.append(cells)
        start = defaults.KERNEL_FIRST_RIDGE if self.plan.has_closed_form else 2
        return Tuned(measure, 0, self._follow(cells, usual, start))

    def improved(self, first: Tuned) -> Tuned:
        """Try the other transfers, and for a table the cells' factors and the other metrics."""
        settings, measure, cells = self.plan.settings, first.measure, self.kept.pop()
        options = [option.transfer for option in cells[0].compared.options(settings.transfers)]
        tuned = self._with_other_transfers(first, cells, options)
        # Large cells are much like the whole, for which the measure was chosen.
        if not (settings.is_automatic and isinstance(measure, TableDistance) and self.is_local):
            return tuned
        problems = self._problems(measure)
        for rounds in range(1, len(defaults.CELL_FACTOR_ROWS) + 1):
            cells = self._compare(problems, rounds)
            trials = self._follow(cells, tuned.choice.transfer, tuned.best.step, walks=False)
            if (
                tuned := _better(tuned, Tuned(measure, rounds, trials, tuned.screening))
            ).rounds < rounds:
                break
        if measure.warp:  # Its metric was chosen in a model much like a cell's.
            return tuned
        # The factors don't depend on the metric.
        for other in [measure.with_metric(each) for each in METRICS if each != measure.metric]:
            cells = self._compare([replace(p, measure=other) for p in problems], tuned.rounds)
            trials = self._follow(cells, tuned.choice.transfer, tuned.best.step, walks=False)
            found = Tuned(other, tuned.rounds, trials)
            # Another rate seldom makes up for more.
            if found.best.outcome.loss < defaults.CLOSE_METRIC * tuned.best.outcome.loss:
                tuned = _better(tuned, self._with_other_transfers(found, cells, options))
        return tuned

    def outputs(self, choice: CellChoice) -> Array:
        """Return the held-out scores of one choice, without keeping any cell's values."""

        def scores(fold: Fold) -> Array:
            data, work = self.data.subset(fold[0]), self._threads.own_work
            cell = self._tested(
                CellProblem(self.plan, data, choice.measure, work), choice.rounds, fold[1]
            )
            return cell.scores(cell.compared.solver(choice.transfer).solve(choice.alpha))

        return np.vstack(self._threads.map(scores, self.cells, "validating"))

    def _problems(self, measure: Measure) -> list[CellProblem]:
        work = self._threads.own_work
        return [CellProblem(self.plan, self.data.subset(t), measure, work) for t, _ in self.cells]

    def _compare(self, problems: list[CellProblem], rounds: int) -> list[_Tested]:
        def compare(number: int) -> _Tested:
            return self._tested(problems[number], rounds, self.cells[number][1])

        return self._threads.map(compare, range(len(problems)))

    def _tested(self, problem: CellProblem, rounds: int, test: Array) -> _Tested:
        compared = problem.compared(rounds)
        new = problem.measure.encoded(self.data.samples.select(test), self.plan.dtype)[1]
        return _Tested(compared, compared.compare(new).stored(problem.work))

    def _follow(
        self, cells: list[_Tested], transfer: Transfer, start: int, walks: bool = True
    ) -> list[Trial]:
        """Try the given alphas, or the automatic one at `start` and perhaps its neighbours."""
        solvers = self._threads.map(lambda cell: cell.compared.solver(transfer), cells)
        alphas, pairs = solvers[0].alphas(), [*zip(cells, solvers, strict=True)]

        def scores_at(alpha: float) -> Array:
            return np.vstack(self._threads.map(lambda p: p[0].scores(p[1].solve(alpha)), pairs))

        first = None if self.plan.settings.alphas else min(start, len(alphas) - 1)
        return self.held_out.follow(solvers[0].option, alphas, scores_at, first, walks)

    def _with_other_transfers(
        self, tuned: Tuned, cells: list[_Tested], options: list[Transfer]
    ) -> Tuned:
        """Try them all, except that automatic rates are followed only while they gain."""
        start = options.index(tuned.choice.transfer)
        paths = {start: tuned.trials}

        def outcome(number: int) -> Outcome:
            if number not in paths:
                paths[number] = self._follow(cells, options[number], tuned.best.step)
            return best_trial(paths[number]).outcome

        ordered = 0
        if self.plan.settings.transfers.is_automatic:
            ordered = sum(not isinstance(each, Capped) for each in options)
            walk(ordered, start, outcome, defaults.PATH_GAIN)
        for number in range(ordered, len(options)):
            outcome(number)
        trials = [trial for number in sorted(paths) for trial in paths[number]]
        return tuned._replace(trials=trials, screening=as_screening([*paths.values()]))

    @cached_property
    def _threads(self) -> Threads:
        return self.plan.threads(max(len(train) for train, _test in self.cells), len(self.cells))


def _better(first: Tuned, second: Tuned) -> Tuned:
    least = (1 - defaults.CELL_GAIN) * first.best.outcome.loss
    found = second.best.outcome
    is_better = found.merit > first.best.outcome.merit
    return second if is_better and (found.score is not None or found.loss < least) else first
