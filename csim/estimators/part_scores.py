"""Splits the scores of a model on a `Combined` among its parts.

Each landmark's feature is a curve of the parts' sum. How far it lies from that of a typical pair is
shared among the parts by how far each lies from its own typical value. That is the integrated
gradient along a straight line, and under the identity it is simply each part's term.
"""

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


def part_scores(model: LinearModel | CellModel, samples: Samples, work: Work) -> dict[str, Array]:
    """Return what each part adds, with a row for each sample and a column for each problem."""
    landmarks, coef = model.landmarks, np.atleast_2d(model.coef)
    measure = landmarks.measure
    assert isinstance(measure, Combined)
    added = np.zeros((len(measure.active_terms), len(samples), len(coef)))
    if isinstance(model, CellModel):
        for cell, rows, shares, _values in model.cells.visits(landmarks, samples, work):
            terms = _term_values(measure, landmarks.take(cell.columns), samples.take(rows), work)
            features = FeatureMap(Singles(1), cell.transfer)
            own = _split(measure, terms, features, coef[:, cell.columns], work)
            added[:, rows] += shares[:, None] * own
    elif len(samples):
        terms = _term_values(measure, landmarks, samples, work)
        for head in model.heads:
            own = _split(measure, terms, head.features, coef[head.problems], work)
            added[:, :, head.problems] = own
    found = {term.name: own for term, own in zip(measure.active_terms, added, strict=True)}
    return {name: found.get(name, np.zeros(added.shape[1:])) for name in measure.weights_}


def _term_values(
    measure: Combined, landmarks: Landmarks, samples: Samples, work: Work
) -> list[Array]:
    comparers = (
        measure.prepare_term(term, landmarks.samples, landmarks.dtype, work)
        for term in measure.active_terms
    )
    return [compare(samples, work).store(work).astype(np.float64) for compare in comparers]


def _split(
    measure: Combined, terms: list[Array], features: FeatureMap, coef: Array, work: Work
) -> Array:
    def rise(transfer: FittedTransfer, values: Array, typical: float) -> Array:
        ends = values, np.full((1, values.shape[1]), typical)
        own, usual = (features.embedding.embed(Blocks.of(e), transfer, work) for e in ends)
        difference: Array = own.store(work) - usual.store(work)
        return difference

    typicals = [term.typical for term in measure.active_terms]
    runs = [rise(_IDENTITY, *each) for each in zip(terms, typicals, strict=True)]
    run, climb = np.sum(runs, axis=0), rise(features.transfer, np.sum(terms, axis=0), sum(typicals))
    secants = np.divide(climb, run, out=np.zeros(run.shape), where=np.abs(run) > 1e-12)
    return np.array([(secants * own) @ coef.T for own in runs])
