"""What the estimators' intervals, sets and novelty have in common."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from csim.blocks import Array, Work
from csim.estimators.base import Estimator, model_of
from csim.model.cells import CellModel
from csim.model.linear import LinearModel
from csim.model.noise import NOISE_NEIGHBORS
from csim.model.novelty import Neighbors, with_factors
from csim.model.trust import Conformal, Trust, row_chunks
from csim.samples.base import Samples


class _Located(NamedTuple):
    remoteness: Array
    neighbors: Neighbors
    # None unless they were asked for.
    scores: Array | None


def trust_of(estimator: Estimator[Any], asked: str) -> Trust:
    trust: Trust | None = model_of(estimator).trust
    if trust is None:
        raise ValueError(
            f"This model lacks the held-out results that {asked} needs: it is from a file of "
            "format 1, or a fitted attribute was replaced. Fit it again."
        )
    return trust


def conformal_of(estimator: Estimator[Any], asked: str) -> Conformal:
    if (conformal := trust_of(estimator, asked).conformal) is None:
        raise ValueError(
            f"The fit could hold no sample out, so {asked} supports no coverage. Fit on more "
            "samples or groups, or with another cv."
        )
    return conformal


def novelty_of(model: LinearModel | CellModel, trust: Trust, samples: Samples, work: Work) -> Array:
    located = _locate(model, trust, samples, False, work)
    return trust.novelty.shares(np.concatenate([each.remoteness for each in located]))


def scores_and_noise(
    model: LinearModel | CellModel, samples: Samples, work: Work
) -> tuple[Array, Array]:
    """Return the scores, and the size that each one's error is expected to have."""
    trust = model.trust
    assert trust is not None
    assert trust.conformal is not None
    novelty, noise, parts = trust.novelty, trust.conformal.noise, []
    assert noise is not None
    for remoteness, neighbors, scores in _locate(model, trust, samples, True, work):
        assert scores is not None
        place = novelty.shares(remoteness), novelty.excess(remoteness)
        parts.append((scores, noise.sizes(neighbors, *place, scores)))
    scores, sizes = map(np.vstack, zip(*parts, strict=True))
    return scores, sizes


def _locate(
    model: LinearModel | CellModel, trust: Trust, samples: Samples, predicts: bool, work: Work
) -> Iterator[_Located]:
    """Go through the samples in parts. Where it can, one comparison serves the scores too."""
    landmarks, novelty, quiet = model.landmarks, trust.novelty, work.quietly()
    own = with_factors(landmarks, novelty.factors)
    overshoot = np.broadcast_to(own.measure.overshoot(samples), len(samples))
    columns = None if len(novelty.columns) == len(landmarks) else novelty.columns
    single = model if isinstance(model, LinearModel) and own is landmarks else None
    whole = model.scores_of(samples, work) if predicts and single is None else None
    if single is None and columns is not None:
        values, columns = own.compare_some(columns, samples, work), None
    else:
        values = own.compare(samples, work)
    for rows in work.each([*row_chunks(values)], "comparing", " parts"):
        some, scores = values.take_rows(rows).stored(quiet), None if whole is None else whole[rows]
        if predicts and single is not None:
            scores = single.scores(some, quiet)
        similarities = some.take_cols(columns).store(quiet) * landmarks.measure.sign
        location = novelty.scale.locate(similarities, NOISE_NEIGHBORS * predicts, quiet)
        yield _Located(novelty.remoteness_of(location, overshoot[rows]), location.neighbors, scores)
