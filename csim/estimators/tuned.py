"""The steps of a classifier on landmarks: compare, validate the open choices, and train."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from csim.blocks import Array, Blocks
from csim.embedding import Embedding
from csim.estimators.base import LandmarkModel
from csim.estimators.contract import all_or_nothing
from csim.folds import Fold, check_cv_parameter, make_folds
from csim.labels import (
    read_labels,
    read_sample_weight,
    require_two_classes,
    require_y,
    weigh_classes,
)
from csim.linear.pegasos import Stopping
from csim.linear.problem import CLASSIFICATION_LOSSES, Hyperplanes, Objective, Targets
from csim.linear.trainer import Trainer
from csim.parameters import check_choice, check_flag, is_word
from csim.placement import Landmarks, Placement
from csim.scoring import Judge, ScoreClassifier, read_scoring
from csim.selection import Choice, Design, Search, Validator
from csim.transfer import Family, FittedTransfer


@dataclass(frozen=True)
class Part:
    """The features of some of the binary problems."""

    embedding: Embedding
    transfer: FittedTransfer
    problems: Array
    centre: Array


class TunedClassifier(ScoreClassifier, LandmarkModel):
    _family: ClassVar[Family]
    transfer: Any
    loss: str
    penalty: str
    alpha: Any
    radius: float | None
    fit_intercept: bool
    solver: str
    whiten: bool | str
    max_iter: int
    tol: float | None
    cv: Any
    scoring: Any
    class_weight: Any

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        landmark_mask: Any = None,
    ) -> Self:
        """Choose landmarks, validate the open choices, and train on all the samples.

        Parameters
        ----------
        X : samples that the measure takes
        y : a label for each sample
        sample_weight : array or None
            A sample of weight 0 is neither a landmark nor trained on.
        groups : array or None
            Samples of one group stay on one side of each validation split.
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.
        """
        with all_or_nothing(self):
            require_y(y, self)
            search = Search.checked(self._family, self.transfer, self.alpha)
            scorer = read_scoring(self.scoring)
            check_cv_parameter(self.cv)
            samples = self._read_training(X)
            labels, weights = self._read_labels(y, sample_weight, self.similarity_._count(samples))
            targets = Targets.one_against_rest(labels, len(self.classes_), weights)
            placement = self._placement(samples, labels, weights)
            trainer = self._trainer(placement.random)
            landmarks, designs = self._place(placement, targets.outputs, landmark_mask)

            folds: list[Fold] = []
            if search.is_open(trainer):
                folds = make_folds(self.cv, X, labels, groups, placement.usable, placement.random)
            values = placement.compare(landmarks)
            if folds or placement.is_costly:
                values = Blocks.of(values.in_memory(self._work))
            usable = None if placement.usable.all() else np.flatnonzero(placement.usable)
            candidates = search.candidates(
                values.take_rows(usable), self.similarity_._sign, designs[0], trainer, self._work
            )
            validation = None
            if values.values is not None and folds:
                judge = Judge(scorer, self.classes_, trainer.objective.loss, self._per_class)
                rows = placement.training_rows(landmarks)
                validator = Validator(values.values, rows, designs, targets, trainer, judge)
                validation = validator.validate(candidates, folds, self._work)
            if validation is None:
                self.cv_results_ = None
                choices = [search.fallback(candidates)] * len(designs)
            else:
                self.cv_results_ = validation.report(self._by_score)
                each = range(len(designs)) if self._per_class else [None] * len(designs)
                choices = [validation.best(self._by_score, problem) for problem in each]
            self._train(
                values.take_rows(usable), targets.take_rows(usable), designs, choices, trainer
            )
            self._publish(choices)
        return self

    def decision_function(self, X: Any) -> Array:
        """A score for each class against the rest; with two classes, that of `classes_[1]`."""
        values = self._compare(X)
        branches = [partial(self._part_scores, part) for part in self._parts]
        scores = values.side_by_side(branches, self._work).store(self._work, "predicting")
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @property
    def _per_class(self) -> bool:
        """Whether each binary problem makes its own choices. It then has its own design."""
        return False

    @property
    def _by_score(self) -> bool:
        """Whether validation goes by the score, or by the loss alone."""
        return True

    def _place(
        self, placement: Placement, positives: Array, mask: Any
    ) -> tuple[Landmarks, list[Design]]:
        raise NotImplementedError

    def _publish(self, choices: list[Choice]) -> None:
        """Sets the attributes that tell the choices, given one for each design."""
        raise NotImplementedError

    def _read_labels(self, y: Any, weights: Any, n_samples: int) -> tuple[Array, Array | None]:
        self.classes_, labels = np.unique(read_labels(y, n_samples), return_inverse=True)
        weights = read_sample_weight(weights, n_samples)
        weights = weigh_classes(self.class_weight, self.classes_, labels, weights)
        require_two_classes(self.classes_, labels, weights)
        return labels, weights

    def _trainer(self, random: np.random.Generator) -> Trainer:
        check_choice("solver", self.solver, ("auto", "pegasos"))
        check_choice("penalty", self.penalty, ("l2",))
        loss = "squared_hinge" if is_word(self.loss, "auto") else self.loss
        losses = ("auto", *CLASSIFICATION_LOSSES)
        return Trainer(
            Objective.checked(loss, losses, 0, self.radius, self.fit_intercept),
            Stopping.checked(self.max_iter, self.tol),
            is_word(self.whiten, "auto") or check_flag("whiten", self.whiten, "'auto'"),
            seed=int(random.integers(2**63)),
        )

    def _train(
        self,
        values: Blocks,
        targets: Targets,
        designs: list[Design],
        choices: list[Choice],
        trainer: Trainer,
    ) -> None:
        if len(designs) > 1:
            values = Blocks.of(values.in_memory(self._work))
        trainings, self._parts = [], []
        for design, choice in zip(designs, choices, strict=True):
            features = design.embedding.embed(values, choice.fitted, self._work)
            alphas = np.full(len(design.problems), choice.alpha)
            done = trainer.train(
                features, targets.take_problems(design.problems), alphas, self._work
            )
            trainings.append(done)
            self._parts.append(
                Part(design.embedding, choice.fitted, design.problems, done.planes.centre)
            )
        self.coef_ = np.vstack([done.planes.coef for done in trainings])
        self.intercept_ = np.concatenate([done.planes.intercept for done in trainings])
        self.n_iter_ = max(done.epochs for done in trainings)
        if not all(done.converged for done in trainings):
            trainer.stopping.warn()

    def _part_scores(self, part: Part, values: Blocks) -> Blocks:
        planes = Hyperplanes(self.coef_[part.problems], self.intercept_[part.problems], part.centre)
        return planes.scores(part.embedding.embed(values, part.transfer, self._work))
