"""The nearest-neighbour baseline."""

from typing import Any, Self

from sklearn.base import ClassifierMixin

from csim.blocks import Array
from csim.blocks.nearest import closest
from csim.estimators.base import MeasureEstimator, adopt, model_of, read_training
from csim.fitting.baselines import fit_neighbors
from csim.model.baselines import NeighborModel
from csim.support.constructors import with_keywords
from csim.support.parameters import check_count
from csim.tasks import Classes
from csim.tasks.labels import require_y


@with_keywords
class NeighborsClassifier(ClassifierMixin, MeasureEstimator[NeighborModel]):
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

    Examples
    --------
    >>> import csim
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> csim.NeighborsClassifier("euclidean").fit(X, y).predict([[2.4], [2.6]])
    array([0, 1])
    """

    n_neighbors: int = 1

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
        require_y(y, self)
        data, settings = read_training(self, X)
        data = data.labelled(*Classes.read(y, len(data.samples)))
        _check_neighbors(self.n_neighbors, len(data.samples))
        return adopt(self, fit_neighbors(data, settings), data)

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[Array, Array]:
        """Return the values and the training rows of each sample's neighbours, as `nearest`.

        Parameters
        ----------
        X : samples that the measure takes
        n_neighbors : int or None
            None is the model's own.

        Returns
        -------
        values, indices : arrays of shape (n_samples, n_neighbors)
        """
        landmarks, work = model_of(self).landmarks, self._work
        samples = self._read_new(X, work)
        wanted = self.n_neighbors if n_neighbors is None else n_neighbors
        k = _check_neighbors(wanted, len(landmarks))
        parts = landmarks.compare_in_parts(samples, work)
        return closest(parts, (len(samples), k), landmarks.measure.kind, landmarks.dtype, work)

    def predict_proba(self, X: Any) -> Array:
        """Return the share of the neighbours that each of `classes_` has.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        return model_of(self).shares(self.kneighbors(X)[1])

    def predict(self, X: Any) -> Array:
        """Return the class with the most neighbours.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        return model_of(self).task.predict(self.predict_proba(X))


def _check_neighbors(n_neighbors: object, n_samples: int) -> int:
    if (count := check_count("n_neighbors", n_neighbors)) > n_samples:
        raise ValueError(f"n_neighbors is {count}, but there are only {n_samples} samples.")
    return count
