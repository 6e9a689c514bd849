"""Ψ and Φ as transformers."""

from contextlib import ExitStack
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from csim.blocks import Array, Blocks
from csim.estimators.base import LandmarkModel, PairModel
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.features.embedding import Embedding, Pairs, Singles
from csim.features.placement import Landmarks, Placement
from csim.features.transfer import FOR_PAIRS, FOR_SINGLES, Family, FittedTransfer, needs_summary
from csim.linear.problem import Targets
from csim.linear.source import LocalSource
from csim.linear.whitening import Whitening, fit_whitening
from csim.parameters import check_flag
from csim.similarities.measure import Samples
from csim.sparse_blocks import SparseBlocks
from csim.storage import keep_values
from csim.targets.labels import guess_targets, read_labels, require_two_classes, require_y
from csim.tuning.search import Search


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LandmarkModel):
    _family: ClassVar[Family]
    transfer: Any
    whiten: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None, landmark_mask: Any = None) -> Self:
        """Choose the landmarks.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,) or None
            Needed to draw pairs, and for `feature_scale="learn"`.
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.

        Returns
        -------
        self
        """
        with all_or_nothing(self), ExitStack() as files:
            self._fit(X, y, landmark_mask, files, reused=False)
        return self

    def fit_transform(self, X: Any, y: Any = None, landmark_mask: Any = None) -> Array:
        """Like `fit` and then `transform`, but a costly measure is computed only once.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,) or None
            Needed to draw pairs, and for `feature_scale="learn"`.
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.

        Returns
        -------
        array of shape (n_samples, n_features_out)
        """
        with all_or_nothing(self), ExitStack() as files:
            return self._output(self._fit(X, y, landmark_mask, files, reused=True))

    def transform(self, X: Any) -> Array:
        """The features of each sample. A sparse `Precomputed` stays sparse if its zeros do.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples, n_features_out)
        """
        return self._output(self._compare(X, self._work))

    def _place(self, samples: Samples, y: Any, mask: Any) -> tuple[Placement, Landmarks, Embedding]:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, mask: Any, files: ExitStack, reused: bool) -> Blocks:
        transfer = self._family.single(self.transfer)
        whiten = check_flag("whiten", self.whiten)
        samples = self._read_training(X)
        if self.similarity_._needs_labels:
            if y is None:
                raise ValueError("feature_scale='learn' needs labels, so pass y to fit.")
            self._learn_scale(samples, *guess_targets(y, self.similarity_._count(samples)))
        placement, landmarks, embedding = self._place(samples, y, mask)
        values = placement.compare(landmarks)
        if placement.is_costly and reused + whiten + needs_summary(transfer) > 1:
            values = keep_values(values, True, files, self._work)[0]
        search = Search([transfer], None, 0)
        ((_, fitted),) = search.fitted_transfers(values, self.similarity_._sign, False, self._work)
        whitening = None
        if whiten:
            features = embedding.embed(values, fitted, self._work)
            source, none = LocalSource(features.in_full(), self._work), Targets.none(values.n_rows)
            whitening = fit_whitening(source, none, True, placement.random)
        self._adopt(embedding, fitted, whitening)
        return values

    def _adopt(
        self, embedding: Embedding, transfer: FittedTransfer, whitening: Whitening | None
    ) -> None:
        self.transfer_ = self.transfer
        self._embedding, self._transfer, self._whitening = embedding, transfer, whitening
        self._n_features_out = embedding.width if whitening is None else len(whitening.directions)

    def _output(self, values: Blocks) -> Array:
        features = self._embedding.embed(values, self._transfer, self._work)
        if self._whitening is not None:
            features = self._whitening.apply(features, self._work)
        if isinstance(features, SparseBlocks) and features.fill == 0:
            sparse: Array = features.less_fill().copy()
            return sparse
        return features.store(self._work)


class LandmarkEmbedding(_Transformer):
    """Ψ(x) = transfer(K(x, l)) / √m for each of m landmarks l. A distance d enters as K = −d.

    Parameters
    ----------
    similarity, n_landmarks, landmarks, dtype, max_memory, n_jobs, random_state, verbose
        As in `LandmarkClassifier`. Labels serve only `feature_scale="learn"`.
    transfer : "identity", "log", Exponential or callable
    whiten : bool
        Whether to rotate and scale the features to be uncorrelated, which stochastic solvers need.
        Directions that hardly vary are dropped.

    Attributes
    ----------
    similarity_, transfer_, landmarks_, landmark_indices_
        As in `LandmarkClassifier`.
    """

    _family = FOR_SINGLES

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        n_landmarks: int | str = "auto",
        landmarks: Any = "random",
        transfer: Any = "identity",
        whiten: bool = False,
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    def _place(self, samples: Samples, y: Any, mask: Any) -> tuple[Placement, Landmarks, Embedding]:
        placement = self._placement(samples)
        landmarks = self._keep(placement.singles(self.landmarks, self.n_landmarks, mask))
        return placement, landmarks, Singles(self.similarity_._count(landmarks.samples))

    @classmethod
    def _of(cls, model: LandmarkModel, transfer: FittedTransfer) -> Self:
        """The embedding that a predictor has fitted."""
        given = {name: getattr(model, name) for name in cls().get_params()}
        embedding = cls(**given | {"transfer": model.transfer_, "whiten": False})
        learned = ("similarity_", "landmarks_", "landmark_indices_", "_dtype", "_prepared")
        for name in (*learned, "n_features_in_", "feature_names_in_"):
            if hasattr(model, name):
                setattr(embedding, name, getattr(model, name))
        embedding._adopt(Singles(model.similarity_._count(model.landmarks_)), transfer, None)
        return embedding


class PairEmbedding(_Transformer, PairModel):
    """Φ(x) = transfer(K(x, positive) − K(x, negative)) for each pair of landmarks.

    `fit` needs labels, unless `pairs` is given. With more than two classes there are `n_pairs`
    columns for each class against the rest, in the order of `classes_`.

    Parameters
    ----------
    similarity, n_pairs, n_landmarks, landmarks, pairs, dtype, max_memory, n_jobs
        As in `PairClassifier`.
    random_state, verbose
        As in `LandmarkClassifier`.
    transfer : "identity", "sign", Ramp or callable
    whiten : bool
        As in `LandmarkEmbedding`.

    Attributes
    ----------
    classes_, similarity_, transfer_, landmarks_, landmark_indices_, pairs_
        As in `PairClassifier`.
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
        transfer: Any = "identity",
        whiten: bool = False,
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.pairs is None
        return tags

    def _place(self, samples: Samples, y: Any, mask: Any) -> tuple[Placement, Landmarks, Embedding]:
        labels, positives = None, np.empty(0, np.int64)
        if self.pairs is None:
            require_y(y, self)
            given = read_labels(y, self.similarity_._count(samples))
            self.classes_, labels = np.unique(given, return_inverse=True)
            require_two_classes(self.classes_, labels, None)
            positives = Targets.one_against_rest(labels, len(self.classes_), None).outputs
        placement = self._placement(samples, labels)
        landmarks = self._place_pairs(placement, positives, mask)
        return placement, landmarks, Pairs(self.pairs_)
