"""The kernel regression baseline."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from csim import _core
from csim.blocks import Array, Blocks
from csim.estimators.base import MeasureModel
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.features.placement import Landmarks
from csim.features.transfer import (
    FOR_SINGLES,
    Capped,
    Exponential,
    FittedTransfer,
    find_runners_up,
    fit_transfer,
    needs_summary,
)
from csim.linear.problem import Targets
from csim.parameters import is_word
from csim.similarities.measure import Measure, Samples
from csim.similarities.numeric import Gaussian, Laplacian, Manhattan, SquaredEuclidean
from csim.similarities.precomputed import Precomputed
from csim.targets.labels import read_sample_weight, read_values, require_y

_RATES = (10, 1, 3, 30, 100, 300)
_HELD_OUT = 300
# What the Gaussian and the Laplacian are exponentials of.
_SQUARES, _SIZES = SquaredEuclidean(), Manhattan()


class KernelRegressor(RegressorMixin, MeasureModel):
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
    """

    transfer: Any

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        transfer: Any = "auto",
        dtype: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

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
        with all_or_nothing(self):
            require_y(y, self)
            samples = self._read_training(X)
            measure = self.similarity_
            if isinstance(measure, Precomputed) and not measure.square:
                raise ValueError(
                    "The weights are those of training samples, so Precomputed must be square."
                )
            values = read_values(y, measure._count(samples))
            weights = read_sample_weight(sample_weight, len(values))
            weights = np.ones(len(values)) if weights is None else weights / weights.max()
            rows = np.flatnonzero(weights)
            offset = Targets.offset_of(values, weights, True)
            self._learn_scale(samples, Targets.of_values(values, weights, offset), None)
            self._keep(Landmarks(measure._take_landmarks(samples, rows), rows))
            columns = values.reshape(len(values), -1)[rows]
            self._output_shape, self._offset = values.shape[1:], columns.mean(axis=0)
            # A row for each output's numerator, and one for the denominator.
            self._terms = np.c_[columns - self._offset, np.ones(len(rows))].T * weights[rows]
            self._choose_transfer(samples, rows)
        return self

    def predict(self, X: Any) -> Array:
        """The outputs, in float64.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_outputs)
        """
        samples = self._read_new(X, self._work)
        measure, transfer = self._in_logarithms()
        values = self._prepared.compare(measure, samples, self.landmarks_, self._dtype, self._work)
        means: Array = self._means(values, transfer, self._terms) + self._offset
        return means.reshape(len(means), *self._output_shape)

    def _choose_transfer(self, samples: Samples, rows: Array) -> None:
        measure, work = self.similarity_, self._work
        options: list[Any] = [Exponential(rate) for rate in _RATES]
        if not is_word(self.transfer, "auto"):
            options = [FOR_SINGLES.single(self.transfer)]
        elif measure.kind == "similarity":
            options = ["identity"]
        self.transfer_, summary, runners_up = options[0], None, None
        if needs_summary(options[0]):
            held_out = np.arange(0, len(rows), max(5, len(rows) // _HELD_OUT))
            all_values = measure._compare(samples, self.landmarks_, self._dtype, work)
            some = all_values.take_rows(rows[held_out]).store(work)
            summary = Blocks.of(some).summarize(work.quietly())
            if isinstance(options[0], Capped):
                runners_up = find_runners_up(Blocks.of(some.T.copy()), measure._sign, work)[0]
            if len(options) > 1 and len(held_out) > 2:
                others = np.setdiff1d(np.arange(len(rows)), held_out)
                truth = (self._terms[:-1, held_out] / self._terms[-1, held_out]).T

                def error(option: Any) -> float:
                    fitted = fit_transfer(option, measure._sign, summary)
                    found = self._means(Blocks.of(some, others), fitted, self._terms[:, others])
                    return float(self._terms[-1, held_out] @ np.square(found - truth).sum(axis=1))

                self.transfer_ = min(options, key=error)
        self._transfer = fit_transfer(self.transfer_, measure._sign, summary, runners_up)

    def _in_logarithms(self) -> tuple[Measure, FittedTransfer]:
        """A kernel that is an exponential, as that of a distance, so that it can't underflow."""
        measure = self.similarity_
        if not (is_word(self.transfer_, "identity") and isinstance(measure, Gaussian | Laplacian)):
            return measure, self._transfer
        distance = _SQUARES if isinstance(measure, Gaussian) else _SIZES
        return distance, FittedTransfer("exp", -measure.gamma_)

    def _means(self, values: Blocks, transfer: FittedTransfer, terms: Array) -> Array:
        if transfer.curve == "exp" and np.isinf(transfer.ceiling):
            # A factor common to a row cancels, so its closest sample can have the weight 1.
            distances = transfer.slope <= 0
            values = values.then(
                lambda p: _core.less_closest(p, distances), values.n_cols, values.n_cols
            )
            transfer = FittedTransfer("exp", transfer.slope)
        sums = (
            transfer.apply(values, 1.0, self._work)
            .project(terms, None)
            .store(self._work, "predicting")
        )
        if not sums[:, -1].all():
            raise ValueError(
                f"The weights for sample {np.abs(sums[:, -1]).argmin()} sum to 0. "
                "Pass transfer=csim.Exponential(rate), whose weights are positive."
            )
        means: Array = sums[:, :-1].astype(np.float64) / sums[:, -1:]
        return means
