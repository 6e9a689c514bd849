"""The classifiers on Ψ and on Φ."""

from typing import Any, Self

from sklearn.utils import Tags

from csim.blocks import Array
from csim.estimators.linear import LinearEstimator, fit_linear
from csim.estimators.scores import ScoreClassifier
from csim.estimators.trust import conformal_of
from csim.support.constructors import with_keywords
from csim.tasks import Classes, Labels, LabelSets, Task
from csim.tasks.classes import CALIBRATED_LOSSES
from csim.tasks.label_sets import has_several_labels


@with_keywords
class _Classifier(ScoreClassifier, LinearEstimator):
    class_weight: Any = None
    _probability_losses = ("logistic", "auto", *CALIBRATED_LOSSES)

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
            `LandmarkClassifier` also takes several labels a sample: 0 or 1, in a column for each.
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
        return fit_linear(self, X, y, sample_weight, groups, landmark_mask)

    def predict_set(self, X: Any, coverage: float = 0.9) -> Array:
        """Return conformal sets: the classes that are likely enough not to be ruled out.

        A set is empty if no class is, which is common when `coverage` is below the accuracy.

        Parameters
        ----------
        X : samples that the measure takes
        coverage : float
            The share of new samples, drawn like the training ones, whose set is to hold their
            class, or all their labels.

        Returns
        -------
        array of bool, of shape (n_samples, n_classes)
        """
        bound = conformal_of(self, "predict_set").bounds(coverage)
        sets: Array = -self._task.log_probabilities(self._scores(X)) <= bound
        return sets

    def _read_labels(
        self, y: Any, n_samples: int, sample_weight: Any, qid: Any
    ) -> tuple[Task, Labels]:
        return Classes.read(y, n_samples, sample_weight, self.class_weight, self.loss)


@with_keywords
class LandmarkClassifier(_Classifier):
    """A linear classifier on each sample's similarities to a few landmarks.

    With more than two classes, each is learned against the rest. With a column of y for each label,
    a sample may have any number of them, and each label gets its own probability.

    Parameters
    ----------
    similarity : measure or name
        "auto" takes a table, with any scales, categories and gaps, and chooses a distance for it.
    n_landmarks : int, "auto" or "all"
        More than there are samples means all. It doesn't apply to your own landmarks.
    landmarks : "random", "dselect", "farthest" or samples
        How training samples are chosen (see `dselect`), or your own landmarks.
    n_cells : int or "auto"
        The number of overlapping regions with a local model each. `n_landmarks` and `n_nonzero`
        then count for each cell. "auto" takes cells where validation shows a gain, and only while
        `n_landmarks` is "auto" too.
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
    whiten : bool, "kernel" or "auto"
        Whether to train on whitened features. `alpha` and `radius` then apply to their weights.
        "kernel" whitens by the landmarks' own similarities, as a kernel method does. "auto" may
        take it only while `alpha` is "auto" too.
    max_iter : int
        The most epochs or iterations. Reaching it gives a `ConvergenceWarning`.
    tol : float, "auto" or None
        The share of the objective that may be left to gain. "auto" is 0.03 for Pegasos and 1e-6
        for the exact solver, or 1e-4 if alpha is "auto" too.
    cv : "auto", int, splitter or list of splits
        The folds that validate the measure, the transfer and alpha.
    scoring : str, scorer or None
        What validation maximises. None minimises the log loss of the calibrated scores.
    class_weight : dict, "balanced" or None
    warm_start : bool
        Whether the next `fit` keeps the measure, transfer and alpha that were chosen. Give it all
        the samples, old and new. Under a costly measure, pairs are then compared only once.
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
    transfer_, alpha_, loss_, whiten_
        The choices made. `alpha_` has its meaning under `loss_` and `whiten_`.
    landmarks_ : samples
        Those that prediction needs. They are not to be changed in place.
    landmark_indices_ : array or None
        Their training rows, ascending; None for your own landmarks. A row stands once for each of
        its cells.
    n_cells_ : int
        It can be below `n_cells` if the measure can't tell the samples apart.
    embedding_ : LandmarkEmbedding
        With several cells, its features are sparse.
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

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = csim.LandmarkClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[[0, 60, 120]])
    array([0, 1, 2])
    >>> model.predict_set(X[:1], coverage=0.95)
    array([[ True, False, False]])
    """

    n_nonzero: int | None = None
    n_cells: int | str = "auto"
    warm_start: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _read_labels(
        self, y: Any, n_samples: int, sample_weight: Any, qid: Any
    ) -> tuple[Task, Labels]:
        kind = LabelSets if has_several_labels(y) else Classes
        return kind.read(y, n_samples, sample_weight, self.class_weight, self.loss)


@with_keywords
class PairClassifier(_Classifier):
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
    classes_, similarity_, loss_, whiten_, landmarks_, landmark_indices_, n_iter_, cv_results_
        As in `LandmarkClassifier`.

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = csim.PairClassifier("euclidean", n_pairs=20, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    n_pairs: int | str = "auto"
    pairs: Any = None
    per_class: bool = False
