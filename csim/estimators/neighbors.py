"""The nearest-neighbour baseline."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from csim.blocks import Array
from csim.comparison import closest
from csim.estimators.base import MeasureModel
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.features.placement import Landmarks
from csim.linear.problem import Targets
from csim.parameters import check_count
from csim.similarities.precomputed import Precomputed
from csim.targets.labels import read_labels, require_two_classes, require_y


class NeighborsClassifier(ClassifierMixin, MeasureModel):
    """The commonest label among the closest training samples, under any measure.

    Equally close samples go to the earlier one, and equally common labels to the first in
    `classes_`.

    Parameters
    ----------
    n_neighbors : int
    similarity, dtype, n_jobs, verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    classes_, similarity_
        As in `LandmarkClassifier`.
    landmarks_ : samples
        All the training samples.
    """

    n_neighbors: int

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        n_neighbors: int = 1,
        dtype: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a copy of the samples, and their labels.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,)

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            require_y(y, self)
            samples = self._read_training(X)
            if isinstance(self.similarity_, Precomputed) and not self.similarity_.square:
                raise ValueError("Neighbours are training samples, so Precomputed must be square.")
            rows = np.arange(self.similarity_._count(samples))
            self.classes_, self._labels = np.unique(read_labels(y, len(rows)), return_inverse=True)
            require_two_classes(self.classes_, self._labels, None)
            targets = Targets.one_against_rest(self._labels, len(self.classes_), None)
            self._learn_scale(samples, targets, self._labels)
            self._keep(Landmarks(self.similarity_._take_landmarks(samples, rows), rows))
            self._checked_count(self.n_neighbors)
        return self

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[Array, Array]:
        """The measure's values and the training rows of each sample's neighbours, as `nearest`.

        Parameters
        ----------
        X : samples that the measure takes
        n_neighbors : int or None
            None is the model's own.

        Returns
        -------
        values, indices : arrays of shape (n_samples, n_neighbors)
        """
        samples = self._read_new(X, self._work)
        k = self._checked_count(self.n_neighbors if n_neighbors is None else n_neighbors)
        measure = self.similarity_
        parts = self._prepared.compare_in_parts(
            measure, samples, self.landmarks_, self._dtype, self._work
        )
        return closest(parts, (measure._count(samples), k), measure.kind, self._dtype, self._work)

    def predict_proba(self, X: Any) -> Array:
        """The share of the neighbours that each of `classes_` has.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        rows = self.kneighbors(X)[1]
        shape = (len(rows), len(self.classes_))
        cells = self._labels[rows] + shape[1] * np.arange(shape[0])[:, None]
        votes = np.bincount(cells.ravel(), minlength=shape[0] * shape[1]).reshape(shape)
        shares: Array = votes / rows.shape[1]
        return shares

    def predict(self, X: Any) -> Array:
        """The class with the most neighbours.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        winners = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[winners]
        return labels

    def _checked_count(self, n_neighbors: Any) -> int:
        count = check_count("n_neighbors", n_neighbors)
        if count > len(self._labels):
            raise ValueError(
                f"n_neighbors is {count}, but there are only {len(self._labels)} samples."
            )
        return count
