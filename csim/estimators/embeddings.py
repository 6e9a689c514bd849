"""Ψ and Φ as transformers."""

from contextlib import ExitStack
from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from csim.blocks import Array, Blocks
from csim.blocks.sparse import SparseBlocks, exported
from csim.estimators.base import LandmarkEstimator, adopt, model_of, read_training
from csim.fitting.dataset import Dataset
from csim.fitting.embedding import fit_embedding
from csim.fitting.transfers import Transfers
from csim.model.cells import CellEmbedding
from csim.model.features import EmbeddingModel
from csim.support.constructors import with_keywords
from csim.support.parameters import check_flag
from csim.tasks import Classes
from csim.tasks.guess import guess_task
from csim.tasks.labels import require_y


@with_keywords
class _Transformer(
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    LandmarkEstimator[EmbeddingModel | CellEmbedding],
):
    transfer: Any = "identity"
    whiten: bool = False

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
        with ExitStack() as files:
            return adopt(self, *self._fit(X, y, landmark_mask, files, reused=False)[:2])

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
        with ExitStack() as files:
            model, data, values = self._fit(X, y, landmark_mask, files, reused=True)
            features = self._output(model, values)
        adopt(self, model, data)
        return features

    def transform(self, X: Any) -> Array:
        """Return the features of each sample. A sparse `Precomputed` stays sparse if its zeros do.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples, n_features_out)
        """
        model, work = model_of(self), self._work
        if isinstance(model, CellEmbedding):
            features = model.cells.features(model.landmarks, self._read_new(X, work), work)
            sparse: Array = exported(features)
            return sparse
        return self._output(model, self._compare(X, work))

    @property
    def _n_features_out(self) -> int:
        return model_of(self).width

    def _fit(
        self, X: Any, y: Any, mask: Any, files: ExitStack, reused: bool
    ) -> tuple[EmbeddingModel, Dataset, Blocks]:
        data, settings = read_training(self, X, mask)
        transfers = Transfers.single(self.transfer, settings.n_pairs is not None)
        if settings.n_pairs is not None and settings.pairs is None:
            require_y(y, self)
            data = data.labelled(*Classes.read(y, len(data.samples)))
        elif settings.measure.needs_labels or (settings.measure.uses_labels and y is not None):
            if y is None:
                raise ValueError("feature_scale='learn' needs labels, so pass y to fit.")
            data = data.labelled(*guess_task(y, len(data.samples)))
        whiten = check_flag("whiten", self.whiten)
        model, values = fit_embedding(data, settings, transfers, whiten, files, reused)
        return model, data, values

    def _output(self, model: EmbeddingModel, values: Blocks) -> Array:
        features = model.apply(values, self._work)
        if isinstance(features, SparseBlocks) and features.fill == 0:
            sparse: Array = exported(features.minus_fill().copy())
            return sparse
        return features.store(self._work)


@with_keywords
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

    Examples
    --------
    >>> import csim
    >>> embedding = csim.LandmarkEmbedding("manhattan", landmarks=[[0]], transfer="identity")
    >>> embedding.fit_transform([[1], [3]])
    array([[-1.],
           [-3.]])
    """


@with_keywords
class PairEmbedding(_Transformer):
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

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> csim.PairEmbedding("euclidean", n_pairs=4, random_state=0).fit_transform(X, y).shape
    (150, 12)
    """

    n_pairs: int | str = "auto"
    pairs: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.pairs is None
        return tags
