"""The scores that calibrate a model which was trained by a solver."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csim import defaults
from csim.fitting.folds import Fold, dealt_folds
from csim.fitting.search import Choice, Grid, Search
from csim.fitting.trust import Scored
from csim.fitting.validation import Validation, validate
from csim.model.linear import LinearModel
from csim.samples.duplicates import number_copies
from csim.samples.outliers import scattered_rows
from csim.support.parameters import is_word


@dataclass(frozen=True)
class HeldOutScores:
    search: Search
    choices: list[Choice]
    # None if the settings left nothing to choose.
    validation: Validation | None
    model: LinearModel

    def for_probabilities(self) -> Scored:
        is_tiny = self.validation is None and self.search.values.n_rows < defaults.FEWEST_SAMPLES
        return (None if is_tiny else self._held_out) or self._scored(self._rows)

    def for_coverage(self) -> Scored | None:
        if self._held_out is not None or not self._can_hardly_overfit:
            return self._held_out
        rows = self._rows[scattered_rows(len(self._rows), defaults.QUICK_TRUST_ROWS)]
        scores, data = self._scored(rows).scores, self.search.splits.data
        task, targets = data.supervision[0], data.targets
        wanted = task.nearest_targets(scores, targets.take_rows(rows))
        # Leaving a sample out would divide its residual by 1 less its leverage, whose mean this is.
        leverage = self._width / data.n_rows
        return Scored(rows, wanted + (scores - wanted) / (1 - leverage))

    @cached_property
    def _held_out(self) -> Scored | None:
        search, choices, validation = self.search, self.choices, self.validation
        if validation is None and not self._can_hardly_overfit:
            grid, folds = Grid(choices[0].option, np.array([choices[0].alpha])), self._folds()
            validation = validate(search.in_proportion(folds), [grid], folds, None)
            choices = choices if validation is None else validation.choices * len(choices)
        if validation is None:
            return None
        pairs = zip(map(validation.choices.index, choices), search.designs, strict=True)
        columns = [validation.outputs[number][:, design.problems] for number, design in pairs]
        return Scored(validation.rows, np.hstack(columns))

    def _folds(self) -> list[Fold]:
        splits = self.search.splits
        if not is_word(splits.cv, "auto"):
            return splits.folds[: defaults.FOLDS]
        if self.search.values.n_rows < defaults.FEWEST_SAMPLES:
            return dealt_folds(splits.data, splits.random(1))
        folds = splits.changed(is_first_only=False).folds
        return folds if self.search.values.n_rows < defaults.FEW_TO_HOLD_OUT else folds[:2]

    @cached_property
    def _can_hardly_overfit(self) -> bool:
        data, needed = self.search.splits.data, defaults.ROWS_PER_WEIGHT * self._width
        if not is_word(self.search.splits.cv, "auto") or data.n_rows < needed:
            return False
        if data.groups is not None:  # A new group is another matter than a new sample.
            return False
        if not data.is_local:
            return True
        # Some rows are looked at first, to spare a large fit the search for copies.
        some = scattered_rows(data.n_rows, min(2 * needed, defaults.VALIDATION_ROWS))
        copies = number_copies(data.samples.select(some))
        if copies is None or copies.max() + 1 >= needed:
            return True
        return data.copies is None or bool(data.copies.max() + 1 >= needed)

    def _scored(self, rows: np.ndarray) -> Scored:
        values = self.search.values.take_rows(rows)
        return Scored(rows, self.model.scores(values, self.search.work.quietly()))

    @cached_property
    def _rows(self) -> np.ndarray:
        count, random = self.search.values.n_rows, np.random.default_rng(self.search.trainer.seed)
        return np.sort(random.choice(count, min(count, defaults.CALIBRATION_ROWS), False))

    @property
    def _width(self) -> int:
        return self.search.designs[0].embedding.width
