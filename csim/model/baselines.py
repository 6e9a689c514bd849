"""The models of the baselines: boosted stumps, nearest neighbours and the kernel average."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, Work
from csim.measures.numeric import Gaussian, Laplacian, Manhattan, SquaredEuclidean
from csim.model.features import Pairs
from csim.model.landmarks import Landmarks
from csim.model.transfer import FittedTransfer, Transfer
from csim.samples.base import Samples
from csim.solvers.targets import ABSENT_SCORE
from csim.support.parameters import is_word
from csim.support.state import require, require_array, require_indices
from csim.tasks import Classes, Numbers


@dataclass(frozen=True)
class StumpModel:
    """Each stump votes for its class where its pair's difference exceeds its threshold."""

    task: Classes
    landmarks: Landmarks
    # A row for each problem, and a column for each of its pairs.
    coef: Array
    thresholds: Array
    # A mask of the problems whose class had weight.
    learnable: Array

    def check_state(self) -> None:
        require_array(self.learnable, "the mask of classes", (self.task.n_problems,), "b")
        for values in (self.coef, self.thresholds):
            require_array(values, "the stumps", (self.task.n_problems, self.coef.shape[-1]))
        pairs = self.landmarks.pairs
        require(pairs is not None and len(pairs) == self.coef.size, "the stumps' pairs are wrong")

    def votes(self, problem: int, values: Blocks, work: Work) -> Blocks:
        """Return each stump's vote, of −1, 0 or 1."""
        landmarks = self.landmarks
        assert landmarks.pairs is not None
        pairs = Pairs(np.split(landmarks.pairs, len(self.coef))[problem])
        differences = pairs.embed(values, FittedTransfer("linear", landmarks.measure.sign), work)
        thresholds = self.thresholds[problem].astype(values.dtype)
        margins = differences.then(lambda p: _core.less_columns(p, thresholds))
        return FittedTransfer("sign", 1).apply(margins, 1.0, work)

    def scores(self, values: Blocks, work: Work) -> Array:
        def weighted_vote(problem: int, values: Blocks) -> Blocks:
            return self.votes(problem, values, work).project(self.coef[[problem]], None)

        branches = [partial(weighted_vote, problem) for problem in range(len(self.coef))]
        scores = values.hstack(branches, work).store(work, "predicting")
        scores[:, ~self.learnable] = ABSENT_SCORE
        return scores


@dataclass(frozen=True)
class NeighborModel:
    task: Classes
    landmarks: Landmarks
    # Each landmark's class number.
    labels: Array

    def check_state(self) -> None:
        require_indices(self.labels, "the labels", (len(self.landmarks),), len(self.task.classes))

    def shares(self, neighbors: Array) -> Array:
        """Return each class's share of each row's neighbours."""
        shape = (len(neighbors), len(self.task.classes))
        cells = self.labels[neighbors] + shape[1] * np.arange(shape[0])[:, None]
        votes = np.bincount(cells.ravel(), minlength=shape[0] * shape[1]).reshape(shape)
        shares: Array = votes / neighbors.shape[1]
        return shares


@dataclass(frozen=True)
class KernelAverage:
    task: Numbers
    landmarks: Landmarks
    transfer: Transfer
    fitted_transfer: FittedTransfer
    # A row of weight × (y − offset) for each output, and then a row of the weights.
    terms: Array

    def check_state(self) -> None:
        require_array(self.terms, "the terms", (self.task.n_problems + 1, len(self.landmarks)))

    def predict(self, samples: Samples, work: Work) -> Array:
        landmarks, transfer, measure = self.landmarks, self.fitted_transfer, self.landmarks.measure
        if is_word(self.transfer, "identity") and isinstance(measure, Gaussian | Laplacian):
            # As the exponential of a distance, the weights can't all underflow.
            landmarks, transfer = self._under_distance, FittedTransfer("exp", -measure.gamma_)
        values = landmarks.compare(samples, work)
        return self.task.predict(weighted_means(values, transfer, self.terms, work))

    @cached_property
    def _under_distance(self) -> Landmarks:
        is_gaussian = isinstance(self.landmarks.measure, Gaussian)
        return replace(self.landmarks, measure=SquaredEuclidean() if is_gaussian else Manhattan())


def weighted_means(values: Blocks, transfer: FittedTransfer, terms: Array, work: Work) -> Array:
    if transfer.curve == "exp" and np.isinf(transfer.ceiling):
        # A factor common to a row cancels, so its closest sample can have the weight 1.
        distances = transfer.slope <= 0
        values = values.then(lambda p: _core.less_closest(p, distances))
        transfer = FittedTransfer("exp", transfer.slope)
    sums = transfer.apply(values, 1.0, work).project(terms, None).store(work, "predicting")
    if not sums[:, -1].all():
        raise ValueError(
            f"The weights for sample {np.abs(sums[:, -1]).argmin()} sum to 0. "
            "Pass transfer=csim.Exponential(rate), whose weights are positive."
        )
    means: Array = sums[:, :-1].astype(np.float64) / sums[:, -1:]
    return means
