"""The steps of every linear model on landmarks: compare, validate the open choices, and train."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np

from csim.blocks import Array, Blocks, Summary
from csim.estimators.base import LandmarkModel
from csim.estimators.embeddings import LandmarkEmbedding
from csim.estimators.explanation import Explanation
from csim.features.embedding import Embedding, Singles
from csim.features.landmark_counts import wanted_count
from csim.features.placement import Landmarks, Placement
from csim.features.transfer import FOR_SINGLES, Family, FittedTransfer
from csim.linear.problem import Hyperplanes, Targets
from csim.linear.source import BlockSource, LocalSource
from csim.linear.trainer import Trainer
from csim.parameters import is_word
from csim.runtime import Work
from csim.similarities.measure import Measure, Samples
from csim.sparse_blocks import SparseBlocks
from csim.storage import keep_values
from csim.tuning.folds import check_cv_parameter
from csim.tuning.measure_choice import MeasureChoice
from csim.tuning.screening import screen
from csim.tuning.search import Candidates, Choice, Design, Search
from csim.tuning.solver_choice import make_trainer
from csim.tuning.task import Task, Trials
from csim.tuning.validation import Validator

_ROWS_PER_WEIGHT = 10
_CALIBRATING_ROWS = 4000
_FINALISTS = 3


@dataclass(frozen=True)
class Done:
    """What a task may need of a fit."""

    planes: Hyperplanes
    # Some training rows, and the scores that they got when they were held out.
    rows: Array
    outputs: Array


@dataclass(frozen=True)
class Part:
    """The features of some of the problems."""

    embedding: Embedding
    transfer: FittedTransfer
    problems: Array
    centre: Array


class Elsewhere(Protocol):
    """All the training samples, when those given to `fit` are only a sample of them."""

    def refit(self, measure: Measure, dtype: np.dtype[Any]) -> Measure:
        """With the constants that all samples give it."""

    def compare(
        self, model: "TunedModel", task: Task
    ) -> tuple[BlockSource, Targets, Callable[[], Summary]]:
        """Their values against the landmarks, their targets, and a way to those values' summary."""


class TunedModel(LandmarkModel):
    """By default on Ψ, with one choice of transfer and alpha for all its problems."""

    _family: ClassVar[Family] = FOR_SINGLES
    # The first is what "auto" means.
    _losses: ClassVar[tuple[str, ...]]
    transfer: Any
    loss: str
    penalty: str
    alpha: Any
    radius: float | None
    fit_intercept: bool
    solver: str
    whiten: bool | str
    max_iter: int
    tol: float | str | None
    cv: Any
    scoring: Any
    coef_: Array
    intercept_: Any
    _parts: list[Part]
    _elsewhere: Elsewhere | None = None

    @property
    def _loss(self) -> Any:
        return self._losses[0] if is_word(self.loss, "auto") else self.loss

    @property
    def _per_class(self) -> bool:
        """Whether each problem makes its own choices. It then has its own design."""
        return False

    @property
    def _by_score(self) -> bool:
        """Whether validation goes by the score, or by the loss alone."""
        return self.scoring is not None

    def _fit(self, X: Any, samples: Samples, task: Task, mask: Any) -> Done:
        """Sets all fitted attributes but those of the task."""
        search = Search.checked(self._family, self.transfer, self.alpha)
        check_cv_parameter(self.cv)
        placement = self._placement(samples, task.strata, task.targets.weights)
        trainer = make_trainer(self, task, search, placement)
        trials = Trials(X, task, self.cv, placement.usable, trainer.seed)
        if is_word(self.similarity, "auto") or self.similarity_._needs_labels:
            self._choose_measure(samples, trials.pilot)
        elif self._elsewhere is not None:
            self.similarity_ = self._elsewhere.refit(self.similarity_, self._dtype)
        placement = replace(placement, measure=self.similarity_)
        landmarks, designs = self._place(placement, trials, mask)
        with ExitStack() as files:
            values, work = placement.compare(landmarks), self._work
            if search.is_open(trainer) or placement.is_costly or len(designs) > 1:
                values, work = keep_values(values, placement.is_costly, files, work)
            rows = placement.training_rows(landmarks)
            validator = Validator(values, rows, designs, task.targets, trainer, task.judge)
            choices, done = self._choose_and_train(search, validator, trials, work)
        if trainer.objective.penalty == "l1" or (trainer.budget or np.inf) < self.coef_.shape[1]:
            self._drop_unused_landmarks()
        self._publish(choices)
        return done

    def _choose_and_train(
        self, search: Search, validator: Validator, trials: Trials, work: Work
    ) -> tuple[list[Choice], Done]:
        task, designs, values = trials.task, validator.designs, validator.values
        usable = np.flatnonzero(trials.usable)
        rows = None if len(usable) == values.n_rows else usable
        training, targets = values.take_rows(rows), task.targets.take_rows(rows)
        everything: tuple[BlockSource, Targets] = LocalSource(training, work), targets
        summarize = None
        if self._elsewhere is not None:
            source, all_targets, summarize = self._elsewhere.compare(self, task)
            everything = source, all_targets
        candidates = self._candidates(search, validator, trials, training, targets, summarize, work)
        folds = trials.folds if search.is_open(validator.trainer) else []
        validation = validator.validate(candidates, folds, work)
        self.cv_results_ = None if validation is None else validation.report(self._by_score)
        choices, best = [search.fallback(candidates)] * len(designs), [0] * len(designs)
        if validation is not None:
            each = range(len(designs)) if self._per_class else [None] * len(designs)
            best = [validation.best(self._by_score, problem) for problem in each]
            choices = [validation.choices[number] for number in best]
        elif task.needs_outputs and len(usable) < _ROWS_PER_WEIGHT * designs[0].embedding.width:
            validation = validator.hold_out(choices[0], trials.automatic_folds[:2], work)

        planes = self._train(*everything, designs, choices, validator.trainer)
        if validation is not None:
            parts = zip(best, designs, strict=True)
            outputs = np.hstack([validation.outputs[n][:, each.problems] for n, each in parts])
            return choices, Done(planes, validation.rows, outputs)
        # With so many rows for each weight, the model fits them hardly better than new ones.
        count = min(len(usable), _CALIBRATING_ROWS * task.needs_outputs)
        some = np.sort(np.random.default_rng(trials.seed).choice(usable, count, replace=False))
        return choices, Done(planes, some, self._scores_of(values.take_rows(some), 0.0, work))

    def _candidates(
        self,
        search: Search,
        validator: Validator,
        trials: Trials,
        training: Blocks,
        targets: Targets,
        summarize: Callable[[], Summary] | None,
        work: Work,
    ) -> list[Candidates]:
        measure = self.similarity_
        may_cap = validator.landmark_rows is not None and measure._may_have_heavy_diagonal
        transfers = search.fitted_transfers(training, measure._sign, may_cap, work, summarize)
        self.screening_: list[tuple[Any, float]] | None = None
        if (
            search.is_automatic
            and trials.pilot.folds
            and not isinstance(validator.values, SparseBlocks)
        ):
            transfers = self._screen(transfers, validator, trials, work)
        return search.candidates(
            transfers, training, validator.designs[0], targets, validator.trainer, work
        )

    def _screen(
        self,
        transfers: list[tuple[Any, FittedTransfer]],
        validator: Validator,
        trials: Trials,
        work: Work,
    ) -> list[tuple[Any, FittedTransfer]]:
        # The pilot has chosen an automatic measure to suit its own favourite.
        finalists, values = 1 if is_word(self.similarity, "auto") else _FINALISTS, validator.values
        width = 1024 if finalists > 1 and 2 * values.n_cols >= values.n_rows else 256
        screened = screen(transfers, values, validator.landmark_rows, width, trials.pilot, work)
        self.screening_ = [(each.transfer, each.outcome.loss) for each in screened]
        return [(each.transfer, each.fitted) for each in screened[:finalists]]

    def explain(self, X: Any, *, centered: bool = False) -> Explanation:
        """Split each score into what every landmark, or pair of landmarks, adds to it.

        Parameters
        ----------
        X : samples that the measure takes
        centered : bool
            Whether to count from a typical training sample's features, and not from 0. That
            sample's score then takes the place of `intercept_`.

        Returns
        -------
        Explanation
            It prints as a table, and has `scores`, `contributions` and `top(k)`.
        """
        values, work = self._compare(X, self._work).kept(self._work), self._work.quietly()
        features = []
        for part in self._parts:
            found = part.embedding.embed(values, part.transfer, work).store(work)
            features += [found] * len(part.problems)
        centres = [part.centre * centered for part in self._parts for _ in part.problems]
        return Explanation._of(self, features, np.array(centres), values.in_memory(work))

    def _scores(self, X: Any, offset: Array | float = 0.0) -> Array:
        """A column for each problem, less an offset that the caller adds in float64."""
        work = self._work
        return self._scores_of(self._compare(X, work), offset, work)

    def _scores_of(self, values: Blocks, offset: Array | float, work: Work) -> Array:
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_) - offset

        def scores_of(part: Part, values: Blocks) -> Blocks:
            planes = Hyperplanes(coef[part.problems], intercept[part.problems], part.centre)
            return planes.scores(part.embedding.embed(values, part.transfer, work))

        branches = [partial(scores_of, part) for part in self._parts]
        return values.side_by_side(branches, work).store(work, "predicting")

    def _place(
        self, placement: Placement, trials: Trials, mask: Any
    ) -> tuple[Landmarks, list[Design]]:
        def gain() -> float:
            choice = MeasureChoice(placement.samples, self._dtype, trials.pilot, self._work)
            return choice.gain_from_landmarks(self.similarity_) if trials.pilot.folds else 0.0

        if is_word(self.n_landmarks, "auto") and isinstance(self.landmarks, str):
            wanted = wanted_count(
                int(placement.usable.sum()), None if placement.is_precious else gain
            )
            placement = replace(placement, wanted=wanted)
        landmarks = self._keep(placement.singles(self.landmarks, self.n_landmarks, mask))
        outputs = trials.task.targets.outputs
        embedding = Singles(self.similarity_._count(landmarks.samples))
        return landmarks, [Design(embedding, np.arange(len(outputs)))]

    def _drop_unused_landmarks(self) -> None:
        used = np.flatnonzero(self.coef_.any(axis=0))
        used = used if len(used) else np.zeros(1, np.int64)
        self._keep_only(used)
        # Ψ divides by the root of the number of landmarks.
        growth = np.sqrt(self.coef_.shape[1] / len(used))
        self.coef_ = self.coef_[:, used] / growth
        (part,) = self._parts
        self._parts = [
            replace(part, embedding=Singles(len(used)), centre=part.centre[used] * growth)
        ]

    def _publish(self, choices: list[Choice]) -> None:
        """Sets the attributes that tell the choices, given one for each design."""
        self.transfer_: Any = choices[0].transfer
        self.alpha_: Any = choices[0].alpha
        self.embedding_ = LandmarkEmbedding._of(self, choices[0].fitted)

    def _train(
        self,
        values: BlockSource,
        targets: Targets,
        designs: Sequence[Design],
        choices: list[Choice],
        trainer: Trainer,
    ) -> Hyperplanes:
        trainings = []
        self._parts = []
        for design, choice in zip(designs, choices, strict=True):
            features = values.then(partial(_embed, design.embedding, choice.fitted))
            alphas = np.full(len(design.problems), choice.alpha)
            done = trainer.train(features, targets.take_problems(design.problems), alphas)
            trainings.append(done)
            self._parts.append(
                Part(design.embedding, choice.fitted, design.problems, done.planes.centre)
            )
        self.coef_ = np.vstack([done.planes.coef for done in trainings])
        self.intercept_ = np.concatenate([done.planes.intercept for done in trainings])
        self.n_iter_ = max(done.iterations for done in trainings)
        if not all(done.converged for done in trainings):
            trainer.stopping.warn(depth=4)
        return trainings[0].planes


def _embed(embedding: Embedding, transfer: FittedTransfer, values: Blocks, work: Work) -> Blocks:
    return embedding.embed(values, transfer, work)
