"""The choices about a measure that need labels: what "auto" is, and its features' factors."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from csim.blocks import Array
from csim.features.transfer import Exponential, fit_transfer
from csim.linear.blas import blas_threads
from csim.runtime import Work
from csim.similarities.encoding import SCALINGS
from csim.similarities.measure import Measure, Samples
from csim.similarities.numeric import Cosine, Euclidean, Manhattan
from csim.similarities.scales import ScaledMeasure
from csim.similarities.table_distance import METRICS, TableDistance
from csim.tuning.pilot import Outcome, Pilot
from csim.tuning.scale_learning import learn_factors

_LANDMARKS = 256
# A held-out loss at which hardly a sample is near the wrong side.
_NOTHING_TO_GAIN = 0.003
_SLACK = 0.2
Chosen = TypeVar("Chosen", bound=Measure)
Scaled = TypeVar("Scaled", bound=ScaledMeasure)


@dataclass(frozen=True)
class MeasureChoice:
    # All the training samples.
    samples: Samples
    dtype: np.dtype[Any]
    pilot: Pilot
    work: Work

    def automatic(self, default: Measure) -> Measure:
        """One step at a time: the scaling, then the factors, then the metric."""
        with blas_threads(1):
            if not isinstance(default, TableDistance):
                # Wide sparse rows. A factor for each of their columns could outweigh their entries.
                others = [Cosine(), Euclidean(), Manhattan()]
                others += [Euclidean("standardize")] * (self.samples.shape[1] <= self.samples.nnz)
                return self._best(each._fitted_on(self.samples, self.work) for each in others)[1]
            fitted = (TableDistance(s)._fitted_on(self.samples, self.work) for s in SCALINGS[1:])
            outcome, plain = self._best([default, *fitted])
            if self.pilot.targets.classes and outcome.loss < _NOTHING_TO_GAIN:
                return plain
            learned = self.with_learned_scale(plain)
            options = [learned._under(metric) for metric in METRICS]
            reached, best = self._best(
                options + [plain._under("manhattan")] * (learned is not plain)
            )
            # The factors were learned under the Euclidean metric, which alone shows at first
            # which features act together. A large gain, too, suggests that there is more.
            goes_on = best.metric == "manhattan" or reached.loss < outcome.loss / 2
            return self.with_learned_scale(best) if goes_on else best

    def with_learned_scale(self, measure: Scaled) -> Scaled:
        coordinates, positions = measure._coordinates(self._some(measure))
        with blas_threads(1):
            factors = learn_factors(coordinates, self.pilot, self.work)
        return measure if factors is None else measure._rescaled(positions, factors)

    def gain_from_landmarks(self, measure: Measure) -> float:
        """The share of the held-out loss that the last doubling of landmarks removed."""
        features, landmarks = self._features(measure)
        with blas_threads(1):
            few, many = (self.pilot.run(features[:, ::k], landmarks[::k]) for k in (2, 1))
        # Where few samples are misplaced, even a large share of the loss is worth little.
        classes = self.pilot.targets.classes
        slack = classes * _SLACK / self.pilot.goals(landmarks[:1]).shape[1]
        return (few.loss - many.loss) / (few.loss + slack or 1)

    def _some(self, measure: Measure) -> Samples:
        return measure._take_landmarks(self.samples, self.pilot.rows)

    def _best(self, measures: Iterable[Chosen]) -> tuple[Outcome, Chosen]:
        """The first, unless another beats it clearly."""
        first, *others = [(self._try(each), each) for each in measures]
        better = [pair for pair in others if pair[0].beats(first[0])]
        return max(better, key=lambda pair: pair[0].merit, default=first)

    def _try(self, measure: Measure) -> Outcome:
        return self.pilot.run(*self._features(measure))

    def _features(self, measure: Measure) -> tuple[Array, Array]:
        some, landmarks = self._some(measure), self.pilot.landmarks(_LANDMARKS)
        others, work = measure._take_landmarks(some, landmarks), self.work.quietly()
        values = measure._compare(some, others, self.dtype, work).kept(work)
        transfer = fit_transfer(Exponential(1.5), measure._sign, values.summarize(work))
        return transfer.apply(values, 1.0, work).store(work).astype(
            np.float64, copy=False
        ), landmarks
