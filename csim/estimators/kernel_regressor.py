"""The kernel regression baseline."""

from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from csim.blocks import Array
from csim.estimators.base import MeasureEstimator, adopt, model_of, read_training
from csim.fitting.baselines import fit_kernel_average
from csim.fitting.transfers import Transfers
from csim.model.baselines import KernelAverage
from csim.support.constructors import with_keywords
from csim.support.parameters import is_word
from csim.tasks.labels import require_y
from csim.tasks.numbers import Numbers, warn_of_wild_targets


@with_keywords
class KernelRegressor(RegressorMixin, MeasureEstimator[KernelAverage]):
    """The mean of the training targets, weighted by transfer(K(x, xᵢ)): Nadaraya and Watson's.

    Parameters
    ----------
    transfer : "auto", "identity", "log", Exponential or callable
        "auto" is the identity for a similarity. For a distance it is an `Exponential`, whose rate
        is chosen on up to 300 held-out samples. "identity" weights by −d, as Kar & Jain do.
    similarity, dtype, n_jobs, verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    similarity_, transfer_
        As in `LandmarkClassifier`.
    landmarks_ : samples
        The training samples that have weight.

    Examples
    --------
    >>> import csim
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> csim.KernelRegressor("euclidean").fit(X, y).predict([[2.5]]).round(2)
    array([0.5])
    """

    transfer: Any = "auto"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the samples and their targets.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        self
        """
        require_y(y, self)
        data, settings = read_training(self, X)
        task, labels = Numbers.read(y, len(data.samples), sample_weight)
        warn_of_wild_targets(labels, "They sway a mean. LandmarkRegressor clips them.")
        data = data.labelled(task, labels)
        transfers = (
            None if is_word(self.transfer, "auto") else Transfers.single(self.transfer, False)
        )
        return adopt(self, fit_kernel_average(data, settings, transfers), data)

    def predict(self, X: Any) -> Array:
        """Return the outputs, in float64.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_outputs)
        """
        work = self._work
        return model_of(self).predict(self._read_new(X, work), work)
