"""The classifiers on Ψ and on Φ."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from csim.estimators.base import PairModel
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.estimators.tuned import TunedModel
from csim.features.embedding import Pairs
from csim.features.placement import Landmarks, Placement
from csim.features.transfer import FOR_PAIRS
from csim.linear.objective import CLASSIFICATION_LOSSES, loss_name
from csim.linear.problem import Targets
from csim.parameters import check_flag, is_word
from csim.targets.calibration import fit_sharpness
from csim.targets.labels import read_classes, require_y
from csim.targets.predictions import CALIBRATED_LOSSES, ScoreClassifier
from csim.tuning.judges import ClassJudge, read_scoring
from csim.tuning.search import Choice, Design
from csim.tuning.task import Task, Trials


class _Classifier(ScoreClassifier, TunedModel):
    _losses = CLASSIFICATION_LOSSES
    _calibrated_losses = CALIBRATED_LOSSES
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
        y : array of shape (n_samples,)
        sample_weight : array or None
            A sample of weight 0 is neither a landmark nor trained on.
        groups : array or None
            Samples of one group stay on one side of each validation split.
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            require_y(y, self)
            samples = self._read_training(X)
            n_samples = self.similarity_._count(samples)
            self.classes_, labels, weights = read_classes(
                y, sample_weight, self.class_weight, n_samples
            )
            targets = Targets.one_against_rest(labels, len(self.classes_), weights)
            scorer = read_scoring(self.scoring)
            judge = ClassJudge(scorer, self.classes_, labels, weights, self._loss, self._per_class)
            calibrated = is_word(loss_name(self.loss), *CALIBRATED_LOSSES)
            task = Task(targets, judge, labels, groups, needs_outputs=calibrated)
            done = self._fit(X, samples, task, landmark_mask)
            self._sharpness = None
            if calibrated:
                own = None if weights is None else weights[done.rows]
                self._sharpness = fit_sharpness(done.outputs, labels[done.rows], own)
        return self


class LandmarkClassifier(_Classifier):
    """A linear classifier on each sample's similarities to a few landmarks.

    With more than two classes, each is learned against the rest.

    Parameters
    ----------
    similarity : measure or name
        "auto" takes a table, with any scales, categories and gaps, and chooses a distance for it.
    n_landmarks : int, "auto" or "all"
        More than there are samples means all. It doesn't apply to your own landmarks.
    landmarks : "random", "dselect", "farthest" or samples
        How training samples are chosen (see `dselect`), or your own landmarks.
    n_nonzero : int or None
        Keep at most this many of those landmarks, chosen greedily.
    transfer : "auto", "identity", "log", Exponential, Capped, callable or a list of those
        Reshapes the similarities. A callable takes and gives an array. Among several, validation
        chooses.
    loss : "auto", "hinge", "squared_hinge", "logistic", "perceptron" or "squared"
        All but "hinge" and "perceptron" give `predict_proba`.
    penalty : "l2" or "l1"
        "l1" keeps only the landmarks that end with a weight.
    alpha : float, "auto" or a list of floats
        The penalty is alpha / 2 · ‖w‖², or alpha · ‖w‖₁, beside the weighted mean of the losses.
    radius : float or None
        A bound on ‖w‖.
    fit_intercept : bool
    solver : "auto", "pegasos" or "exact"
    whiten : bool or "auto"
        Whether to train on whitened features. `alpha` and `radius` then apply to their weights.
    max_iter : int
        The most epochs or iterations. Reaching it gives a `ConvergenceWarning`.
    tol : float, "auto" or None
        The share of the objective that may be left to gain. "auto" is 0.03 for Pegasos and 1e-6
        for the exact solver, or 1e-4 if alpha is "auto" too.
    cv : "auto", int, splitter or list of splits
        The folds that validate the measure, the transfer and alpha.
    scoring : str, scorer or None
        What validation maximises. None is accuracy.
    class_weight : dict, "balanced" or None
    dtype : float32, float64 or None
        The working precision. None is float32 if X is, else float64.
    max_memory : str, int or None
        The most that a fit stores of similarities and features, such as "500MB" or a number of
        bytes. Beyond it, they are computed again or kept in a temporary file.
    n_jobs : int or None
        The number of threads. None is every core that the process may use.
    random_state : int, NumPy generator or None
    verbose : bool
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : array
    similarity_ : measure
        With what it learned from the data.
    transfer_, alpha_
        The choices made.
    landmarks_ : samples
        Those that prediction needs. They are not to be changed in place.
    landmark_indices_ : array or None
        Their training rows, ascending; None for your own landmarks.
    embedding_ : LandmarkEmbedding
    coef_, intercept_ : arrays
        The scores are `embedding_.transform(X) @ coef_.T + intercept_`.
    n_iter_ : int
        The epochs or iterations of the final training.
    cv_results_ : dict or None
        As in GridSearchCV; None if nothing was validated.
    screening_ : list or None
        (transfer, held-out loss), best first, if "auto" screened them.
    feature_importances_ : array
        Each column's share of the distance, if that is "auto" or is learned.
    """

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        n_landmarks: int | str = "auto",
        landmarks: Any = "random",
        n_nonzero: int | None = None,
        transfer: Any = "auto",
        loss: str = "auto",
        penalty: str = "l2",
        alpha: Any = "auto",
        radius: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        whiten: bool | str = "auto",
        max_iter: int = 5000,
        tol: float | str | None = "auto",
        cv: Any = "auto",
        scoring: Any = None,
        class_weight: Any = None,
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    @property
    def _by_score(self) -> bool:
        return True


class PairClassifier(_Classifier, PairModel):
    """A linear classifier on transfer(K(x, positive) − K(x, negative)), for pairs of landmarks.

    With one transfer it is LEARN-DISSIM. With several it is FTUNE, which keeps the one with the
    least validation loss. With more than two classes, each is learned against the rest.

    Parameters
    ----------
    n_pairs : int or "auto"
        For each binary problem. They are drawn from the landmarks, with replacement.
    n_landmarks : int, "auto" or "all"
        How many landmarks the pairs are drawn from. "auto" is twice `n_pairs`.
    landmarks : "random", "dselect" or "farthest"
    pairs : (positives, negatives) or None
        Your own pairs, as two equally long sequences of samples. All classes share them.
    transfer : "auto", "identity", "sign", Ramp, callable or a list of those
        A callable should be antisymmetric. "auto" is a list of ramps.
    per_class : bool
        Whether each class chooses its own transfer and alpha.
    scoring : str, scorer or None
        What validation maximises. None minimises the loss.
    similarity, loss, penalty, alpha, radius, fit_intercept, solver, whiten, max_iter, tol, cv
        As in `LandmarkClassifier`.
    class_weight, dtype, max_memory, n_jobs, random_state, verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    pairs_ : array of two columns
        Each pair's positive and negative, as positions in `landmarks_`. Each binary problem has
        `n_pairs` consecutive rows.
    coef_, intercept_
        For each binary problem, the weights of its pairs, and its intercept.
    transfer_, alpha_
        The choices made. With `per_class`, one for each binary problem.
    classes_, similarity_, landmarks_, landmark_indices_, n_iter_, cv_results_
        As in `LandmarkClassifier`.
    """

    _family = FOR_PAIRS
    per_class: bool

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        n_pairs: int | str = "auto",
        n_landmarks: int | str = "auto",
        landmarks: Any = "random",
        pairs: Any = None,
        transfer: Any = "auto",
        per_class: bool = False,
        loss: str = "auto",
        penalty: str = "l2",
        alpha: Any = "auto",
        radius: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        whiten: bool | str = "auto",
        max_iter: int = 5000,
        tol: float | str | None = "auto",
        cv: Any = "auto",
        scoring: Any = None,
        class_weight: Any = None,
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    @property
    def _per_class(self) -> bool:
        return check_flag("per_class", self.per_class)

    def _place(
        self, placement: Placement, trials: Trials, mask: Any
    ) -> tuple[Landmarks, list[Design]]:
        positives = trials.task.targets.outputs
        landmarks = self._place_pairs(placement, positives, mask)
        problems = np.arange(len(positives))
        if self.pairs is None:
            runs = np.split(self.pairs_, len(problems))
        elif self._per_class:
            runs = [self.pairs_] * len(problems)
        else:
            return landmarks, [Design(Pairs(self.pairs_), problems)]
        return landmarks, [Design(Pairs(run), problems[[each]]) for each, run in enumerate(runs)]

    def _drop_unused_landmarks(self) -> None:
        runs = 1 if self.pairs is not None else len(self.coef_)
        self._drop_unused_pairs(
            self.coef_.reshape(-1, runs, self.coef_.shape[1]).any(axis=0).ravel()
        )
        pairs = np.split(self.pairs_, runs)
        self._parts = [
            replace(part, embedding=Pairs(pairs[number % runs]))
            for number, part in enumerate(self._parts)
        ]

    def _publish(self, choices: list[Choice]) -> None:
        transfers = [choice.transfer for choice in choices]
        alphas = np.array([choice.alpha for choice in choices])
        self.transfer_ = transfers if self._per_class else transfers[0]
        self.alpha_ = alphas if self._per_class else float(alphas[0])
