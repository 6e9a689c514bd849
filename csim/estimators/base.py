"""What all estimators share. Each holds parameters and, once fitted, one frozen model."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

import attrs
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from csim.blocks import Array, Blocks, DType, Work
from csim.blocks.memory import read_max_memory
from csim.estimators import contract
from csim.estimators.attributes import LandmarkModel, M, fitted_attributes, with_attribute
from csim.fitting.dataset import Dataset
from csim.fitting.settings import Settings, check_pair_count
from csim.measures.base import Measure
from csim.measures.precomputed import Precomputed
from csim.measures.registry import as_measure, measure_to_fit
from csim.model.cells import CellEmbedding, CellModel
from csim.samples.base import Samples
from csim.samples.frames import column_names, in_order
from csim.samples.matrices import natural_dtype
from csim.samples.rows import ValueMatrix
from csim.support.constructors import with_keywords
from csim.support.parameters import check_dtype, is_word
from csim.tasks.labels import read_mask

L = TypeVar("L", bound=LandmarkModel)
E = TypeVar("E", bound="MeasureEstimator[Any]")


@with_keywords
class Estimator(BaseEstimator, Generic[M]):
    dtype: Any = None
    n_jobs: int | None = None
    verbose: bool = False
    if TYPE_CHECKING:
        _model: M = attrs.field(init=False)

    def __setattr__(self, name: str, value: object) -> None:
        """Pass a value that a user assigns to a fitted attribute on to the model."""
        if name.endswith("_") and "_model" in vars(self):
            field = self._read_landmarks(value) if name == "landmarks_" else value
            self._model = with_attribute(self._model, name, field)
            self.__dict__.pop("_memory", None)  # A warm fit's values may be another measure's.
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        contract.realign(self, {})

    @property
    def _work(self) -> Work:
        return Work(self.n_jobs, self.verbose, read_max_memory(getattr(self, "max_memory", None)))

    def _precision(self, X: Any) -> DType:
        return natural_dtype(X) if self.dtype is None else check_dtype(self.dtype)

    def _attributes(self, model: M, inputs: dict[str, object]) -> dict[str, object]:
        return inputs | fitted_attributes(model)


def model_of(estimator: Estimator[M]) -> M:
    """Return an estimator's model, or raise NotFittedError."""
    if not hasattr(estimator, "_model"):  # scikit-learn's check takes longer than predicting a row.
        check_is_fitted(estimator, "_model")
    return estimator._model


def set_model(estimator: Estimator[M], model: M, inputs: dict[str, object]) -> None:
    """Make an estimator fitted in one step, so that a failed fit leaves it as it was.

    `inputs` are the attributes that describe X's columns.
    """
    kept = {name: each for name, each in vars(estimator).items() if not name.endswith("_")}
    estimator.__dict__ = kept | estimator._attributes(model, inputs) | {"_model": model}


@with_keywords
class MeasureEstimator(Estimator[L]):
    similarity: Any = attrs.field(default="auto", kw_only=False)

    def set_params(self, **params: Any) -> Self:
        """Set parameters. `similarity__gamma` works with a measure's name too.

        Parameters
        ----------
        **params : values by name

        Returns
        -------
        self
        """
        similarity = params.get("similarity", self.similarity)
        if isinstance(similarity, str) and any(key.startswith("similarity__") for key in params):
            params["similarity"] = as_measure(similarity)
        super().set_params(**params)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Tags are asked for before the parameters are checked.
        with suppress(ValueError, TypeError, ImportError):
            given = self.similarity
            measure = given if isinstance(given, Measure) else as_measure(given)
            measure.describe_input(tags.input_tags)
        return tags

    def _read_landmarks(self, given: Any) -> Samples:
        landmarks, width = self._model.landmarks, getattr(self, "n_features_in_", None)
        read = landmarks.measure.read_landmarks
        given = in_order(contract.fitted_names(self), given, "landmarks_", "fit")
        return cast(Samples, read(given, width, landmarks.dtype, "landmarks_", self._work))

    def _read_new(self, X: Any, work: Work) -> Samples:
        landmarks = model_of(self).landmarks
        if (columns := landmarks.samples.column_numbers) is None:
            X = contract.match_columns(self, X)
            samples: Samples = landmarks.measure.read(X, landmarks.dtype, "X", work)
            contract.check_n_features(self, samples.width)
            return samples
        if isinstance(self._model, CellModel | CellEmbedding):  # Any column may be needed.
            columns = np.arange(self.n_features_in_)
        return self._read_values(X, columns, work)

    def _read_values(self, X: Any, columns: Array, work: Work) -> Samples:
        """Read new rows of a precomputed matrix, in which these columns are the landmarks."""
        landmarks = self._model.landmarks
        measure, dtype = cast(Precomputed, landmarks.measure), landmarks.dtype
        has_labels = isinstance(measure, Precomputed)
        if has_labels and (by_label := measure.read_by_label(X, columns, dtype, work)) is not None:
            return by_label
        samples = measure.read_by_position(X, dtype, "X", work)
        if not samples.width == len(columns) != self.n_features_in_:
            advice = (
                f": the shape must be {len(samples), self.n_features_in_}, or "
                f"{len(samples), len(columns)} for only the columns in landmark_indices_."
            )
            contract.check_n_features(self, samples.width, advice)
            contract.check_feature_names(self, X)
        return samples

    def _compare(self, X: Any, work: Work) -> Blocks:
        """Return new samples' values against the landmarks."""
        return model_of(self).landmarks.compare(self._read_new(X, work), work)


@with_keywords
class LandmarkEstimator(MeasureEstimator[L]):
    n_landmarks: int | str = "auto"
    landmarks: Any = "random"
    max_memory: Any = "2GB"
    random_state: Any = None


def read_training(
    estimator: MeasureEstimator[L], X: Any, landmark_mask: Any = None, kept: Measure | None = None
) -> tuple[Dataset, Settings]:
    """Return the samples without labels, and the settings of the measure and the landmarks.

    `kept` is the estimator's fitted measure, if that is to read them.
    """
    X = X if kept is None else contract.match_columns(estimator, X)
    measure, work = kept or measure_to_fit(estimator.similarity, X), estimator._work
    dtype = estimator._precision(X)
    names, samples = contract.feature_names_of(X), measure.read(X, dtype, "X", work)
    if names is not None and isinstance(samples, ValueMatrix):
        names = np.array(samples.ids, object)
    contract.require_samples(len(samples))
    if kept is not None:
        contract.check_n_features(estimator, samples.width, ". Set warm_start=False to start anew.")
    own = ("random_state", "landmarks", "n_landmarks", "pairs")
    given = {name: getattr(estimator, name) for name in own if hasattr(estimator, name)}
    columns = column_names(X)
    if "landmarks" in given:
        given["landmarks"] = in_order(columns, given["landmarks"], "landmarks", "X")
    if isinstance(given.get("pairs"), tuple | list):
        given["pairs"] = [in_order(columns, side, "pairs", "X") for side in given["pairs"]]
    settings = Settings(
        measure=measure,
        is_automatic=is_word(estimator.similarity, "auto"),
        work=work,
        n_pairs=check_pair_count(estimator.n_pairs) if hasattr(estimator, "n_pairs") else None,
        **given,
    )
    return Dataset(
        X, names, samples, dtype, landmark_mask=read_mask(landmark_mask, len(samples))
    ), settings


def adopt(estimator: E, model: LandmarkModel, data: Dataset) -> E:
    """Make an estimator fitted, with a model that was fitted on this data."""
    names, width = data.feature_names, data.samples.width
    labels = contract.column_labels_of(data.X, names)
    set_model(estimator, model, contract.describe_inputs(width, names, labels))
    return estimator
