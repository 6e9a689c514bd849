"""The native solver on plain features."""

import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import unique_labels

from csim.blocks import Array
from csim.estimators.contract import (
    all_or_nothing,
    check_feature_names,
    check_n_features,
    keep_parameters,
    require_fitted,
    require_samples,
)
from csim.estimators.explanation import Explanation
from csim.inputs.matrices import dense_rows, natural_dtype, read_rows
from csim.linear.objective import CLASSIFICATION_LOSSES, REGRESSION_LOSSES, Objective
from csim.linear.pegasos import Pegasos, solve
from csim.linear.problem import Hyperplanes, Targets, rule_out_absent_classes
from csim.linear.source import LocalSource
from csim.linear.stopping import Stopping
from csim.parameters import check_dtype, check_not_negative, is_word, make_generator
from csim.runtime import Work
from csim.sparse_blocks import blocks_of
from csim.targets.labels import (
    read_classes,
    read_labels,
    read_sample_weight,
    read_values,
    require_two_classes,
    require_y,
    weigh_classes,
)
from csim.targets.predictions import ScoreClassifier


class _PegasosModel(BaseEstimator):
    _losses: ClassVar[tuple[str, ...]]
    loss: str
    alpha: float
    radius: float | None
    fit_intercept: bool
    max_iter: int
    tol: float | None
    dtype: Any
    n_jobs: int | None
    random_state: Any
    verbose: bool
    coef_: Array
    intercept_: Any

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
        require_fitted(self, "coef_")
        features, count = (
            np.asarray(dense_rows(self._read(X, first=False))),
            np.size(self.intercept_),
        )
        centres = np.tile(self._solver.centre * centered, (count, 1))
        return Explanation._of(self, [features] * count, centres, features)

    @property
    def _work(self) -> Work:
        return Work(self.n_jobs, self.verbose)

    @property
    def _is_fitted(self) -> bool:
        return hasattr(self, "coef_")

    def _read(self, X: Any, first: bool) -> Array:
        if first:
            dtype = check_dtype(self.dtype)
            self._dtype = natural_dtype(X) if dtype is None else dtype
        check_feature_names(self, X, reset=first)
        features: Array = read_rows(X, self._dtype, "X", self._work)
        if first:
            self.n_features_in_ = features.shape[1]
        check_n_features(self, features.shape[1])
        return features

    def _read_training(self, X: Any, y: Any) -> Array:
        require_y(y, self)
        features = self._read(X, first=not self._is_fitted)
        require_samples(features.shape[0])
        # Rows with few zeros take no less memory sparse, and only dense ones are centred.
        is_crowded = 4 * features.size >= features.shape[0] * features.shape[1]
        return dense_rows(features) if is_crowded else features

    def _problem(self, targets: Targets) -> tuple[Objective, Array]:
        epsilon = getattr(self, "epsilon", 0)
        objective = Objective.checked(
            self.loss, self._losses, epsilon, self.radius, self.fit_intercept
        )
        return objective, np.full(len(targets.outputs), check_not_negative("alpha", self.alpha))

    def _solve(self, features: Array, targets: Targets) -> Hyperplanes:
        objective, alphas = self._problem(targets)
        stopping = Stopping.checked(self.max_iter, self.tol)
        random = make_generator(self.random_state)
        self._solver, converged = solve(
            LocalSource.of(features, self._work), targets, objective, alphas, stopping, random
        )
        self._seed = int(random.integers(2**63))
        self.n_iter_ = self._solver.epochs
        if not converged:
            stopping.warn(depth=2)
        return self._solver.hyperplanes()

    def _one_more_epoch(self, features: Array, targets: Targets) -> Hyperplanes:
        objective, alphas = self._problem(targets)
        if self._is_fitted:
            solver, random = copy.deepcopy(self._solver), np.random.default_rng(self._seed)
        else:
            solver = Pegasos(len(alphas), features.shape[1])
            random = make_generator(self.random_state)
        source, problems = LocalSource.of(features, self._work), np.arange(len(alphas))
        solver.observe(source, targets, objective)
        solver.train(source, targets, objective, alphas, problems, 1, random)
        self._solver, self._seed = solver, int(random.integers(2**63))
        self.n_iter_ = solver.epochs
        return solver.hyperplanes()

    def _scores(self, X: Any, offset: Array | float = 0.0) -> Array:
        """Less an offset, which the caller adds in float64."""
        require_fitted(self, "coef_")
        features = blocks_of(self._read(X, first=False))
        intercept = np.atleast_1d(self.intercept_) - offset
        planes = Hyperplanes(np.atleast_2d(self.coef_), intercept, self._solver.centre)
        return planes.scores(features).store(self._work, "predicting")


class PegasosClassifier(ScoreClassifier, _PegasosModel):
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
    """

    _losses = CLASSIFICATION_LOSSES
    class_weight: Any

    def __init__(
        self,
        loss: str = "hinge",
        *,
        alpha: float = 1e-4,
        radius: float | None = None,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        class_weight: Any = None,
        dtype: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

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
        with all_or_nothing(self):
            features = self._read_training(X, y)
            self.classes_, labels, weights = read_classes(
                y, sample_weight, self.class_weight, features.shape[0]
            )
            targets = Targets.one_against_rest(labels, len(self.classes_), weights)
            planes = rule_out_absent_classes(self._solve(features, targets), targets)
            self.coef_, self.intercept_ = planes.coef, planes.intercept
        return self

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
        with all_or_nothing(self, forget=False):
            features = self._read_training(X, y)
            self._declare_classes(classes)
            if is_word(self.class_weight, "balanced"):
                raise ValueError(
                    "class_weight 'balanced' is not supported for partial_fit, which sees only "
                    "some of the samples. Pass the weights as a dict."
                )
            given = read_labels(y, features.shape[0])
            if not (known := np.isin(given, self.classes_)).all():
                raise ValueError(f"y has {given[~known].tolist()[0]!r}, which is not in classes.")
            targets = self._targets(np.searchsorted(self.classes_, given), sample_weight)
            planes = self._one_more_epoch(features, targets)
            self.coef_, self.intercept_ = planes.coef, planes.intercept
        return self

    def _targets(self, labels: Array, sample_weight: Any) -> Targets:
        weights = read_sample_weight(sample_weight, len(labels))
        weights = weigh_classes(self.class_weight, self.classes_, labels, weights)
        return Targets.one_against_rest(labels, len(self.classes_), weights)

    def _declare_classes(self, classes: Any) -> None:
        if self._is_fitted:
            if classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
                raise ValueError(f"classes={classes!r} differs from the earlier {self.classes_!r}.")
        elif classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        else:
            self.classes_ = unique_labels(classes)
            require_two_classes(self.classes_, np.arange(len(self.classes_)), None)


class PegasosRegressor(RegressorMixin, _PegasosModel):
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
    """

    _losses = REGRESSION_LOSSES

    def __init__(
        self,
        loss: str = "squared",
        *,
        epsilon: float = 0.1,
        alpha: float = 1e-4,
        radius: float | None = None,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        dtype: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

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
        with all_or_nothing(self):
            features = self._read_training(X, y)
            self._keep(self._solve(features, self._targets(y, sample_weight, features.shape[0])))
        return self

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
        with all_or_nothing(self, forget=False):
            features = self._read_training(X, y)
            targets = self._targets(y, sample_weight, features.shape[0])
            self._keep(self._one_more_epoch(features, targets))
        return self

    def predict(self, X: Any) -> Array:
        """The outputs, in float64.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_outputs)
        """
        require_fitted(self, "coef_")
        values: Array = self._scores(X, self._offset) + self._offset
        return values.reshape(len(values), *self._output_shape)

    def _targets(self, y: Any, sample_weight: Any, n_samples: int) -> Targets:
        values = read_values(y, n_samples)
        weights = read_sample_weight(sample_weight, n_samples)
        if not self._is_fitted:
            self._output_shape = values.shape[1:]
            self._offset = Targets.offset_of(values, weights, bool(self.fit_intercept))
        if (found := values[0].size) != len(self._offset):
            raise ValueError(f"y has {found} outputs, but had {len(self._offset)} before.")
        return Targets.of_values(values, weights, self._offset)

    def _keep(self, planes: Hyperplanes) -> None:
        intercept = planes.intercept + self._offset
        self.coef_ = planes.coef.reshape(*self._output_shape, -1)
        self.intercept_ = intercept if self._output_shape else float(intercept[0])
