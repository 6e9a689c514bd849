"""The native solver on plain features."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from attrs import field
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import unique_labels

from csim.blocks import Array
from csim.blocks.sparse import blocks_of
from csim.estimators import contract
from csim.estimators.base import Estimator, model_of, set_model
from csim.estimators.explanation import Explanation, explain_scores
from csim.estimators.scores import ScoreClassifier
from csim.fitting.plain import fit_pegasos, run_one_epoch
from csim.model.linear import PegasosModel
from csim.samples.matrices import dense_rows, is_crowded, read_rows
from csim.samples.rows import Rows
from csim.solvers.base import Problems, Stopping
from csim.solvers.objective import Objective, loss_name
from csim.solvers.source import LocalSource
from csim.support.constructors import with_keywords
from csim.support.parameters import check_choice, check_not_negative, is_word, make_generator
from csim.tasks import Classes, Labels, Numbers, Task
from csim.tasks.labels import (
    read_labels,
    read_sample_weight,
    require_two_classes,
    require_y,
    weigh_classes,
)


@with_keywords
class _PegasosEstimator(Estimator[PegasosModel]):
    alpha: float = 1e-4
    radius: float | None = None
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float | None = 1e-3
    random_state: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def explain(self, X: Any, *, centered: bool = False) -> Explanation:
        """Split each score into what every feature adds to it, as `LandmarkClassifier` does.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        centered : bool
            As in `LandmarkClassifier.explain`.

        Returns
        -------
        Explanation
            It prints as a table, and has `scores`, `contributions` and `top(k)`.
        """
        model, features = model_of(self), np.asarray(dense_rows(self._read_new(X).unwrap()))
        count = model.task.n_problems
        centres = np.tile(model.solver.centre * centered, (count, 1))
        return explain_scores(self, [features] * count, centres, features, model.intercept)

    def _read_new(self, X: Any) -> Rows:
        dtype = model_of(self).dtype
        rows = Rows(read_rows(contract.match_columns(self, X), dtype, "X", self._work))
        contract.check_n_features(self, rows.width)
        return rows

    def _read_training(self, X: Any, y: Any, goes_on: bool) -> Rows:
        require_y(y, self)
        dtype, work = self._precision(X), self._work
        rows = self._read_new(X) if goes_on else Rows(read_rows(X, dtype, "X", work))
        contract.require_samples(len(rows))
        # Only dense rows are centred.
        return Rows(dense_rows(rows.values)) if is_crowded(rows.values) else rows

    def _train(self, X: Any, rows: Rows, task: Task, labels: Labels, one_epoch: bool) -> Self:
        before = getattr(self, "_model", None) if one_epoch else None
        loss = check_choice("loss", loss_name(self.loss), task.losses)
        problems = Problems(
            LocalSource(blocks_of(rows.values), self._work),
            task.targets(labels),
            Objective.checked(loss, getattr(self, "epsilon", 0), self.radius, self.fit_intercept),
            np.full(task.n_problems, check_not_negative("alpha", self.alpha)),
            Stopping(1, None) if one_epoch else Stopping.checked(self.max_iter, self.tol),
            make_generator(before.seed if before else self.random_state),
        )
        names = getattr(self, "feature_names_in_", None) if before else contract.feature_names_of(X)
        kept = (
            getattr(self, "column_labels_in_", None)
            if before
            else contract.column_labels_of(X, names)
        )
        task = replace(task, loss=loss)
        model = run_one_epoch(task, problems, before) if one_epoch else fit_pegasos(task, problems)
        set_model(self, model, contract.describe_inputs(rows.width, names, kept))
        return self

    def _scores(self, X: Any) -> Array:
        return model_of(self).scores(blocks_of(self._read_new(X).values), self._work)


@with_keywords
class PegasosClassifier(ScoreClassifier, _PegasosEstimator):
    """A linear classifier, trained by averaged stochastic steps on all classes at once.

    It minimises the weighted mean of the losses plus alpha / 2 · ‖w‖², for each class against
    the rest. It converges fastest on uncorrelated features of one scale.

    Parameters
    ----------
    loss : "hinge", "squared_hinge", "logistic", "perceptron" or "squared"
        "logistic" gives `predict_proba`. The perceptron ignores `alpha` and `radius`.
    alpha : float
    radius : float or None
        A bound on ‖w‖.
    fit_intercept : bool
        The intercept is not penalised.
    max_iter : int
        The most epochs. Reaching it before `tol` is met gives a `ConvergenceWarning`.
    tol : float or None
        Training stops when the second half of its epochs has changed the objective by less than
        this share. None runs all the epochs.
    class_weight, dtype, n_jobs, random_state, verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    classes_ : array
    coef_, intercept_ : arrays
        A row and a value for each class; with two classes, for `classes_[1]`.
    n_iter_ : int
        The epochs run.

    Examples
    --------
    >>> import csim
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> csim.PegasosClassifier(alpha=0.1, tol=None, random_state=0).fit(X, y).predict([[0], [5]])
    array([0, 1])
    """

    loss: str = field(default="hinge", kw_only=False)
    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from the start.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        self
        """
        rows = self._read_training(X, y, goes_on=False)
        task, labels = Classes.read(y, len(rows), sample_weight, self.class_weight)
        return self._train(X, rows, task, labels, one_epoch=False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go on with one epoch over these samples. The first call needs all the `classes`.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        classes : array or None
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        self
        """
        rows = self._read_training(X, y, goes_on=hasattr(self, "_model"))
        task = Classes(classes=self._declared_classes(classes))
        if is_word(self.class_weight, "balanced"):
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, which sees only some "
                "of the samples. Pass the weights as a dict."
            )
        given = read_labels(y, len(rows))
        if not (known := np.isin(given, task.classes)).all():
            raise ValueError(f"y has {given[~known].tolist()[0]!r}, which is not in classes.")
        numbers = np.searchsorted(task.classes, given)
        weights = read_sample_weight(sample_weight, len(rows))
        weights = weigh_classes(self.class_weight, task.classes, numbers, weights)
        return self._train(X, rows, task, Labels(numbers, weights), one_epoch=True)

    def _declared_classes(self, classes: Any) -> Array:
        before = getattr(self, "classes_", None)
        if classes is None and before is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        found = np.asarray(before if classes is None else unique_labels(classes))
        if before is not None and not np.array_equal(found, before):
            raise ValueError(f"classes={classes!r} differs from the earlier {before!r}.")
        require_two_classes(found, np.arange(len(found)), None)
        return found


@with_keywords
class PegasosRegressor(RegressorMixin, _PegasosEstimator):
    """A linear regressor of one or several outputs, trained by averaged stochastic steps.

    Parameters
    ----------
    loss : "squared", "epsilon_insensitive" or "huber"
    epsilon : float
        The error up to which the loss is zero, or for "huber" quadratic.
    alpha, radius, fit_intercept, max_iter, tol, dtype, n_jobs, random_state, verbose
        As in `PegasosClassifier`.

    Attributes
    ----------
    coef_, intercept_ : array and float
        If y has two dimensions, one of each for each column.
    n_iter_ : int
        The epochs run.

    Examples
    --------
    >>> import csim
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> csim.PegasosRegressor(random_state=0).fit(X, 2 * X[:, 0]).predict([[0.5]]).round(1)
    array([1.])
    """

    loss: str = field(default="squared", kw_only=False)
    epsilon: float = 0.1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from the start.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        self
        """
        rows = self._read_training(X, y, goes_on=False)
        task, labels = self._read_labels(y, len(rows), sample_weight)
        return self._train(X, rows, task, labels, one_epoch=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go on with one epoch over these samples.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        self
        """
        rows = self._read_training(X, y, goes_on=hasattr(self, "_model"))
        own, labels = self._read_labels(y, len(rows), sample_weight)
        task = self._model.task if hasattr(self, "_model") else own
        if own.n_problems != task.n_problems:
            raise ValueError(f"y has {own.n_problems} outputs, but had {task.n_problems} before.")
        return self._train(X, rows, task, labels, one_epoch=True)

    def predict(self, X: Any) -> Array:
        """Return the outputs, in float64.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_outputs)
        """
        return model_of(self).task.predict(self._scores(X))

    def _read_labels(self, y: Any, n_samples: int, sample_weight: Any) -> tuple[Numbers, Labels]:
        loss = check_choice("loss", loss_name(self.loss), Numbers.losses)
        return Numbers.read(y, n_samples, sample_weight, bool(self.fit_intercept), loss)
