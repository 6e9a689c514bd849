"""The steps of every linear model on landmarks: compare, validate the open choices, and train."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from csim.blocks import Array, Blocks
from csim.embedding import Embedding, Singles
from csim.estimators.base import LandmarkModel
from csim.estimators.embeddings import LandmarkEmbedding
from csim.folds import Fold, check_cv_parameter, make_folds
from csim.linear.pegasos import Stopping
from csim.linear.problem import Hyperplanes, Objective, Targets
from csim.linear.trainer import Trainer
from csim.parameters import check_choice, check_count, check_flag, is_word
from csim.placement import Landmarks, Placement
from csim.scoring import Judge
from csim.selection import Choice, Design, Search, Validator
from csim.similarities.measure import Samples
from csim.transfer import FOR_SINGLES, Family, FittedTransfer

_TOLERANCES = {"pegasos": 0.03, "exact": 1e-6}


@dataclass(frozen=True)
class Task:
    """What an estimator makes of y."""

    targets: Targets
    judge: Judge
    # Each row's class or level, if every one is to have a landmark and a share of each fold.
    strata: Array | None = None
    groups: Any = None
    # Rows that a fold must keep together.
    queries: Array | None = None
    # The width of the loss's flat or round part.
    epsilon: float = 0.0


@dataclass(frozen=True)
class Part:
    """The features of some of the problems."""

    embedding: Embedding
    transfer: FittedTransfer
    problems: Array
    centre: Array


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

    def _fit(self, X: Any, samples: Samples, task: Task, mask: Any) -> Hyperplanes:
        """Sets all fitted attributes but those of the task. The planes are for its thresholds."""
        search = Search.checked(self._family, self.transfer, self.alpha)
        check_cv_parameter(self.cv)
        placement = self._placement(samples, task.strata, task.targets.weights)
        trainer = self._trainer(task, search, placement)
        landmarks, designs = self._place(placement, task.targets.outputs, mask)
        folds: list[Fold] = []
        if search.is_open(trainer):
            strata = task.strata if task.targets.classes or is_word(self.cv, "auto") else None
            folds = make_folds(
                self.cv, X, strata, task.groups, placement.usable, placement.random, task.queries
            )
        values = placement.compare(landmarks)
        if folds or placement.is_costly or len(designs) > 1:
            values = values.kept(self._work)
        usable = None if placement.usable.all() else np.flatnonzero(placement.usable)
        training, targets = values.take_rows(usable), task.targets.take_rows(usable)
        candidates = search.candidates(
            training, self.similarity_._sign, designs[0], targets, trainer, self._work
        )

        validation = None
        if folds:
            rows = placement.training_rows(landmarks)
            validator = Validator(values, rows, designs, task.targets, trainer, task.judge)
            validation = validator.validate(candidates, folds, self._work)
        if validation is None:
            self.cv_results_ = None
            choices = [search.fallback(candidates)] * len(designs)
        else:
            self.cv_results_ = validation.report(self._by_score)
            each = range(len(designs)) if self._per_class else [None] * len(designs)
            choices = [validation.best(self._by_score, problem) for problem in each]

        planes = self._train(training, targets, designs, choices, trainer)
        if trainer.objective.penalty == "l1" or (trainer.budget or np.inf) < self.coef_.shape[1]:
            self._drop_unused_landmarks()
        self._publish(choices)
        return planes

    def _scores(self, X: Any, offset: Array | float = 0.0) -> Array:
        """A column for each problem, less an offset that the caller adds in float64."""
        values = self._compare(X)
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_) - offset

        def scores_of(part: Part, values: Blocks) -> Blocks:
            planes = Hyperplanes(coef[part.problems], intercept[part.problems], part.centre)
            return planes.scores(part.embedding.embed(values, part.transfer, self._work))

        branches = [partial(scores_of, part) for part in self._parts]
        return values.side_by_side(branches, self._work).store(self._work, "predicting")

    def _place(
        self, placement: Placement, outputs: Array, mask: Any
    ) -> tuple[Landmarks, list[Design]]:
        landmarks = self._keep(placement.singles(self.landmarks, self.n_landmarks, mask))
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

    def _trainer(self, task: Task, search: Search, placement: Placement) -> Trainer:
        losses = ("auto", *self._losses)
        objective = Objective.checked(
            self._loss, losses, task.epsilon, self.radius, self.fit_intercept, self.penalty
        )
        whiten = (
            None if is_word(self.whiten, "auto") else check_flag("whiten", self.whiten, "'auto'")
        )
        solver = _choose_solver(self.solver, objective, task.targets, whiten)
        if objective.penalty == "l1" and whiten:
            raise ValueError("penalty='l1' picks landmarks, which whiten=True would mix.")
        if whiten is None:
            whiten = objective.penalty == "l2" and (solver == "pegasos" or task.targets.classes)
            # Whitening would fill in a sparse matrix.
            whiten &= not (placement.is_sparse and self._family is FOR_SINGLES)
        budget = getattr(self, "n_nonzero", None)
        ridge = None
        if search.alphas is not None and len(search.alphas) == 1 and objective.penalty == "l2":
            ridge = None if whiten else float(search.alphas[0])
        return Trainer(
            objective,
            Stopping.checked(
                self.max_iter, _TOLERANCES[solver] if is_word(self.tol, "auto") else self.tol
            ),
            solver,
            whiten,
            budget=None if budget is None else check_count("n_nonzero", budget, "None"),
            selection_ridge=ridge,
            seed=int(placement.random.integers(2**63)),
        )

    def _train(
        self,
        values: Blocks,
        targets: Targets,
        designs: list[Design],
        choices: list[Choice],
        trainer: Trainer,
    ) -> Hyperplanes:
        trainings = []
        self._parts = []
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
        self.n_iter_ = max(done.iterations for done in trainings)
        if not all(done.converged for done in trainings):
            trainer.stopping.warn(depth=3)
        return trainings[0].planes


def _choose_solver(asked: Any, objective: Objective, targets: Targets, whiten: bool | None) -> str:
    solver = check_choice("solver", asked, ("auto", "pegasos", "exact"))
    is_l1, is_perceptron = objective.penalty == "l1", objective.loss == "perceptron"
    if is_perceptron and (is_l1 or solver == "exact"):
        raise ValueError(
            "The perceptron has no optimum, so it takes no L1 penalty or exact solver."
        )
    if is_l1 and (solver == "pegasos" or np.isfinite(objective.radius)):
        raise ValueError("penalty='l1' needs the exact solver, and no radius.")
    if solver != "auto":
        return solver
    # Whitened classes are the one case where a few stochastic epochs are already good enough.
    stochastic = (
        targets.classes and whiten is not False and not is_l1 and objective.loss != "squared"
    )
    return "pegasos" if is_perceptron or stochastic else "exact"
