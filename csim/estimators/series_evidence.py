"""What a prediction on a time series rests on: a warping path, and the shapelets that count."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csim import defaults
from csim.blocks import Array, Work
from csim.estimators.part_scores import submodels
from csim.measures.adtw import ADTW
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.elastic import ElasticMeasure
from csim.measures.series import SeriesMeasure
from csim.measures.shapelets import Shapelets
from csim.model.cells import CellModel
from csim.model.linear import LinearModel
from csim.samples.base import Samples
from csim.samples.records import part_of
from csim.samples.series import Series


class Closest(NamedTuple):
    """A sample beside its closest landmark. Both series have the shape (time, channels)."""

    sample: Array
    series: Array
    # Its position in `landmarks_`, and in the training set unless it is a user's own.
    landmark: int
    row: int | None
    # The steps of `sample` and of `series` that are paired, in order.
    path: Array


class Match(NamedTuple):
    """A shapelet, where it matches a sample best."""

    # The part of a `Combined` that has it, or "", and its position among that one's `shapelets_`.
    part: str
    shapelet: int
    channels: Array
    steps: Array
    contribution: float


class SeriesPart(NamedTuple):
    """A measure on series, at any depth of a `Combined`."""

    names: tuple[str, ...]
    measure: SeriesMeasure
    weight: float = 1.0
    # For a similarity: the slope of the whole measure in this one, and its typical value.
    slope: float = 1.0
    typical: float = 0.0

    def series_of(self, samples: Samples) -> Series:
        for name in self.names:
            samples = part_of(samples, name)
        assert isinstance(samples, Series)
        return samples.in_order(self.measure.channel_names_, "X")


def series_parts(measure: Measure) -> Iterator[SeriesPart]:
    if isinstance(measure, SeriesMeasure):
        yield SeriesPart((), measure)
    for term in measure.active_terms if isinstance(measure, Combined) else ():
        assert term.scaling is not None
        slope = term.weight / (term.scaling.closest - term.scaling.typical)
        for names, own, weight, inner, typical in series_parts(term.measure):
            typical = typical if names else term.scaling.typical
            yield SeriesPart((term.name, *names), own, term.weight * weight, slope * inner, typical)


@dataclass(frozen=True)
class SeriesEvidence:
    model: LinearModel | CellModel
    samples: Samples
    work: Work

    def closest(self, sample: int) -> Closest:
        landmarks, one = self.model.landmarks, self.samples.take(np.array([sample]))
        values = landmarks.compare(one, self.work).store(self.work)
        position = int(np.argmax(landmarks.measure.sign * values))
        part = max(self._parts(), key=lambda p: (isinstance(p.measure, ElasticMeasure), p.weight))
        pair = [part.series_of(s) for s in (one, landmarks.samples.take(np.array([position])))]
        path = _aligner(part.measure).path(*(series.unwrap()[0] for series in pair))
        own, other = (series.items[0].reshape(len(series.items[0]), -1) for series in pair)
        row = None if landmarks.indices is None else int(landmarks.indices[position])
        return Closest(own, other, position, row, path)

    def shapelets(self, sample: int, output: int, count: int) -> list[Match]:
        one, found = self.samples.take(np.array([sample])), []
        for part in self._parts():
            if isinstance(measure := part.measure, Shapelets):
                added = self._shapelet_scores(part, measure, one)[:, output]
                steps = measure.matches(part.series_of(one).unwrap()[0])[0]
                channels, name = measure.shapelet_channels_, "__".join(part.names)
                for k in np.argsort(-np.abs(added), kind="stable")[:count].tolist():
                    found.append(Match(name, k, channels[k], steps[k], float(added[k])))
        return sorted(found, key=lambda match: -abs(match.contribution))[:count]

    def _parts(self) -> list[SeriesPart]:
        return [*series_parts(self.model.landmarks.measure)]

    def _shapelet_scores(self, part: SeriesPart, measure: Shapelets, one: Samples) -> Array:
        """The similarity is a sum over the shapelets, so its score splits as a Combined's does."""
        whole, work = self.model.landmarks.measure, self.work
        parts = whole.active_terms if isinstance(whole, Combined) else []
        typical = float(sum(term.typical for term in parts))
        own = part.slope * measure.features(part.series_of(one).unwrap())[0].astype(np.float64)
        count = own.shape[1]
        added = np.zeros((count, len(np.atleast_2d(self.model.coef))))
        for each in submodels(self.model, one, work):
            values = each.landmarks.compare(one, work).store(work).astype(np.float64)
            others = measure.features(part.series_of(each.landmarks.samples).unwrap())
            terms = np.ascontiguousarray(np.einsum("fs,lfs->sl", own, others))
            usual = part.slope * part.typical / count
            added += each.scores(terms, usual, each.secants(values, typical))
        return added


def _aligner(measure: SeriesMeasure) -> ElasticMeasure:
    if isinstance(measure, ElasticMeasure):
        return measure
    return ADTW(
        power=1,
        channels=measure.channels,
        max_length=defaults.SERIES_STEPS[1],
        scale_channels=True,
        stiffness=defaults.SERIES_STIFFNESS,
    )
