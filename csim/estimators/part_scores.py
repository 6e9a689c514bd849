"""Splits the scores of a model on a `Combined` among its parts.

Each landmark's feature is a curve of the parts' sum. How far it lies from that of a typical pair is
shared among the parts by how far each lies from its own typical value. That is the integrated
gradient along a straight line, and under the identity it is simply each part's term.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from csim.blocks import Array, Blocks, Work
from csim.measures.combined import Combined
from csim.model.cells import CellModel
from csim.model.features import FeatureMap, Singles
from csim.model.landmarks import Landmarks
from csim.model.linear import LinearModel
from csim.model.transfer import FittedTransfer
from csim.samples.base import Samples

_IDENTITY = FittedTransfer("linear", 1.0)


@dataclass(frozen=True)
class Submodel:
    """A head or a cell, with the samples that it scores and its share in each one's score."""

    rows: Array
    shares: Array
    landmarks: Landmarks
    features: FeatureMap
    # A row for each of all the problems. Those of other heads are 0.
    coef: Array
    work: Work

    def secants(self, values: Array, typical: float) -> Array:
        """Return each feature's mean slope between the measure's typical value and these."""
        run = self._rise(_IDENTITY, values, typical)
        rise = self._rise(self.features.transfer, values, typical)
        slopes: Array = np.divide(rise, run, out=np.zeros(run.shape), where=np.abs(run) > 1e-12)
        return slopes

    def scores(self, term: Array, typical: float, secants: Array) -> Array:
        """Return what one term of the measure's values adds to the scores."""
        added: Array = (secants * self._rise(_IDENTITY, term, typical)) @ self.coef.T
        return self.shares[:, None] * added

    def _rise(self, transfer: FittedTransfer, values: Array, typical: float) -> Array:
        ends, work = (values, np.full((1, values.shape[1]), typical)), self.work
        own, usual = (self.features.embedding.embed(Blocks.of(e), transfer, work) for e in ends)
        difference: Array = own.store(work) - usual.store(work)
        return difference


def submodels(model: LinearModel | CellModel, samples: Samples, work: Work) -> Iterator[Submodel]:
    landmarks, coef, count = model.landmarks, np.atleast_2d(model.coef), len(samples)
    if isinstance(model, CellModel):
        for cell, rows, shares, _values in model.cells.visits(landmarks, samples, work):
            own, features = landmarks.take(cell.columns), FeatureMap(Singles(1), cell.transfer)
            yield Submodel(rows, shares, own, features, coef[:, cell.columns], work)
    elif count:
        for head in model.heads:
            weights = coef * np.isin(np.arange(len(coef)), head.problems)[:, None]
            yield Submodel(
                np.arange(count), np.ones(count), landmarks, head.features, weights, work
            )


def part_scores(model: LinearModel | CellModel, samples: Samples, work: Work) -> dict[str, Array]:
    """Return what each part adds, with a row for each sample and a column for each problem."""
    measure, shape = model.landmarks.measure, (len(samples), len(np.atleast_2d(model.coef)))
    assert isinstance(measure, Combined)
    added, terms = {name: np.zeros(shape) for name in measure.weights_}, measure.active_terms
    compared = None
    for each in submodels(model, samples, work):
        if each.landmarks is not compared:  # Heads share their values.
            compared = each.landmarks
            values = _term_values(measure, compared, samples.take(each.rows), work)
        secants = each.secants(np.sum(values, axis=0), sum(term.typical for term in terms))
        for term, own in zip(terms, values, strict=True):
            added[term.name][each.rows] += each.scores(own, term.typical, secants)
    return added


def _term_values(
    measure: Combined, landmarks: Landmarks, samples: Samples, work: Work
) -> list[Array]:
    comparers = (
        measure.prepare_term(term, landmarks.samples, landmarks.dtype, work)
        for term in measure.active_terms
    )
    return [compare(samples, work).store(work).astype(np.float64) for compare in comparers]
