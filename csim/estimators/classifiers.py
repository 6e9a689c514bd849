"""The classifiers on Ψ and on Φ."""

from typing import Any

import numpy as np

from csim.blocks import Array
from csim.embedding import Pairs, Singles
from csim.estimators.base import PairModel
from csim.estimators.embeddings import LandmarkEmbedding
from csim.estimators.tuned import TunedClassifier
from csim.parameters import check_flag
from csim.placement import Landmarks, Placement
from csim.selection import Choice, Design
from csim.transfer import FOR_PAIRS, FOR_SINGLES


class LandmarkClassifier(TunedClassifier):
    """A linear classifier on each sample's similarities to a few landmarks.

    With more than two classes, each is learned against the rest.

    Parameters
    ----------
    similarity : measure or name
        "auto" is the Euclidean distance of standardised features.
    n_landmarks : int, "auto" or "all"
        More than there are samples means all. It doesn't apply to your own landmarks.
    landmarks : "random", "dselect", "farthest" or samples
        How training samples are chosen (see `dselect`), or your own landmarks.
    transfer : "auto", "identity", "log", Exponential, callable or a list of those
        Reshapes the similarities. A callable takes and gives an array. Among several, validation
        chooses.
    loss : "auto", "hinge", "squared_hinge", "logistic", "perceptron" or "squared"
        "logistic" gives `predict_proba`.
    penalty : "l2"
    alpha : float, "auto" or a list of floats
        The penalty is alpha / 2 · ‖w‖², beside the weighted mean of the losses.
    radius : float or None
        A bound on ‖w‖.
    fit_intercept : bool
    solver : "auto" or "pegasos"
    whiten : bool or "auto"
        Whether to train on whitened features. `alpha` and `radius` then apply to their weights.
    max_iter, tol
        As in `PegasosClassifier`.
    cv : "auto", int, splitter or list of splits
        The folds that validate the transfer and alpha.
    scoring : str, scorer or None
        What validation maximises. None is accuracy.
    class_weight : dict, "balanced" or None
    dtype : float32, float64 or None
        The working precision. None is float32 if X is, else float64.
    n_jobs : int or None
        The number of threads. None is every core that the process may use.
    random_state : int, NumPy generator or None
    verbose : bool
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : array
    similarity_ : the measure, with what it learned from the data
    transfer_, alpha_ : the choices made
    landmarks_ : samples
    landmark_indices_ : their training rows, ascending; None for your own landmarks
    embedding_ : LandmarkEmbedding
    coef_, intercept_ : the scores are `embedding_.transform(X) @ coef_.T + intercept_`
    n_iter_ : the epochs of the final training
    cv_results_ : dict, as in GridSearchCV; None if nothing was validated
    """

    _family = FOR_SINGLES

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        n_landmarks: int | str = "auto",
        landmarks: Any = "random",
        transfer: Any = "auto",
        loss: str = "auto",
        penalty: str = "l2",
        alpha: Any = "auto",
        radius: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        whiten: bool | str = "auto",
        max_iter: int = 5000,
        tol: float | None = 0.03,
        cv: Any = "auto",
        scoring: Any = None,
        class_weight: Any = None,
        dtype: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.similarity = similarity
        self.n_landmarks = n_landmarks
        self.landmarks = landmarks
        self.transfer = transfer
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.radius = radius
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.whiten = whiten
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.scoring = scoring
        self.class_weight = class_weight
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _place(
        self, placement: Placement, positives: Array, mask: Any
    ) -> tuple[Landmarks, list[Design]]:
        landmarks = self._keep(placement.singles(self.landmarks, self.n_landmarks, mask))
        embedding = Singles(self.similarity_._count(landmarks.samples))
        return landmarks, [Design(embedding, np.arange(len(positives)))]

    def _publish(self, choices: list[Choice]) -> None:
        self.transfer_, self.alpha_ = choices[0].transfer, choices[0].alpha
        self.embedding_ = LandmarkEmbedding._of(self, choices[0].fitted)


class PairClassifier(TunedClassifier, PairModel):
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

    The other parameters are those of `LandmarkClassifier`.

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
        tol: float | None = 0.03,
        cv: Any = "auto",
        scoring: Any = None,
        class_weight: Any = None,
        dtype: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.similarity = similarity
        self.n_pairs = n_pairs
        self.n_landmarks = n_landmarks
        self.landmarks = landmarks
        self.pairs = pairs
        self.transfer = transfer
        self.per_class = per_class
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.radius = radius
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.whiten = whiten
        self.max_iter = max_iter
        self.tol = tol
        self.cv = cv
        self.scoring = scoring
        self.class_weight = class_weight
        self.dtype = dtype
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def _per_class(self) -> bool:
        return check_flag("per_class", self.per_class)

    @property
    def _by_score(self) -> bool:
        return self.scoring is not None

    def _place(
        self, placement: Placement, positives: Array, mask: Any
    ) -> tuple[Landmarks, list[Design]]:
        landmarks = self._place_pairs(placement, positives, mask)
        problems = np.arange(len(positives))
        if self.pairs is None:
            runs = np.split(self.pairs_, len(problems))
        elif self._per_class:
            runs = [self.pairs_] * len(problems)
        else:
            return landmarks, [Design(Pairs(self.pairs_), problems)]
        return landmarks, [Design(Pairs(run), problems[[each]]) for each, run in enumerate(runs)]

    def _publish(self, choices: list[Choice]) -> None:
        transfers = [choice.transfer for choice in choices]
        alphas = np.array([choice.alpha for choice in choices])
        self.transfer_ = transfers if self._per_class else transfers[0]
        self.alpha_ = alphas if self._per_class else float(alphas[0])
