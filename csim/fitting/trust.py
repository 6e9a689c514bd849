"""Fits a model's novelty and conformal bounds to the samples that its fit held out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.fitting.dataset import Dataset
from csim.fitting.folds import left_out_together
from csim.fitting.noise import fit_noise
from csim.fitting.novelty import LeftOut
from csim.measures.base import Measure
from csim.measures.table_distance import TableDistance
from csim.model.landmarks import Landmarks
from csim.model.noise import NOISE_NEIGHBORS, landmark_shares
from csim.model.novelty import LARGEST, Novelty, with_factors
from csim.model.trust import Conformal, Trust
from csim.samples.outliers import scattered_rows
from csim.tasks import Task


class Scored(NamedTuple):
    """Training rows, and the scores that a fit without each gave it."""

    rows: Array
    scores: Array

    def among(self, rows: Array | None) -> "Scored":
        kept = np.isin(self.rows, rows) if rows is not None else slice(None)
        return Scored(self.rows[kept], self.scores[kept])


@dataclass(frozen=True)
class Compared:
    """Training samples, with their values against the landmarks that novelty is to go by."""

    data: Dataset
    measure: Measure
    values: Blocks
    # Each landmark's position among the model's, and among the samples if it is one.
    columns: Array
    landmark_rows: Array | None
    work: Work
    # Those of a table that the values were computed with, unless they are the measure's own.
    factors: Array | None

    @staticmethod
    def of(
        data: Dataset, landmarks: Landmarks, values: Blocks, used: Array, work: Work
    ) -> "Compared":
        """Take the values against all landmarks, of which the model has kept those in `used`."""
        columns = scattered_rows(len(used), defaults.NOVELTY_LANDMARKS)
        rows, own = data.landmark_rows(landmarks), used[columns]
        rows = rows if rows is None else rows[own]
        if _evened_factors(landmarks.measure) is not None:
            return Compared.anew(data, landmarks.take(own), columns, rows, work)
        some = values.take_cols(None if len(own) == values.n_cols else own)
        return Compared(data, landmarks.measure, some, columns, rows, work, None)

    @staticmethod
    def anew(
        data: Dataset, landmarks: Landmarks, columns: Array, rows: Array | None, work: Work
    ) -> "Compared":
        """Compare the samples with these landmarks, which lie at `columns` among the model's."""
        factors, measure, quiet = (
            _evened_factors(landmarks.measure),
            landmarks.measure,
            work.quietly(),
        )
        values = with_factors(landmarks, factors).compare(data.samples, quiet)
        if (
            measure.pair_cost(data.samples) > defaults.COSTLY_PAIR
            and values.nbytes <= work.max_bytes
        ):
            values = values.stored(quiet)
        return Compared(data, measure, values, columns, rows, work, factors)

    def trust(self, task: Task, held_out: Scored | None) -> Trust:
        count = defaults.HELD_OUT_ROWS
        rows = scattered_rows(self.values.n_rows, count) if held_out is None else held_out.rows
        own = np.full(len(self.columns), -1) if self.landmark_rows is None else self.landmark_rows
        owners, labels = self._owners(rows, own), self.data.supervision[1].take(rows)
        has_noise = held_out is not None and not task.has_classes
        left_out = LeftOut(self.measure, self.values, own, owners, self.work.quietly())
        scale, located = left_out.locate(rows, NOISE_NEIGHBORS * has_noise)
        remoteness = np.concatenate([each.remoteness for each in located])
        profiles, order = np.vstack([each.profile for each in located]), np.argsort(remoteness)
        given = labels.sample_weights
        weights = np.ones(len(rows)) if given is None else given / given.max()
        limits = np.array([profiles.min(axis=0), profiles.max(axis=0)])
        novelty = Novelty(
            self.columns, scale, remoteness[order], weights[order], limits, self.factors
        )
        if held_out is None:
            return Trust(novelty, None)
        scores = held_out.scores.astype(np.float64)
        errors = np.minimum(task.errors(scores, labels), LARGEST)
        if not has_noise:
            return Trust(novelty, Conformal(errors, weights, None))
        shares = [landmark_shares(each.neighbors, len(scale)) for each in located]
        middle = np.broadcast_to(np.median(scores, axis=0), scores.shape)
        blind = np.average(np.minimum(task.errors(middle, labels), LARGEST), 0, weights)
        nearby = csr_array(vstack(shares)), owners[rows]
        noise, terms = fit_noise(errors, scores, weights, nearby, novelty.shares(remoteness), blind)
        sizes = noise.from_terms(terms, novelty.excess(remoteness))
        return Trust(novelty, Conformal(errors / sizes, weights, noise))

    def _owners(self, rows: Array, own: Array) -> Array:
        """Return a number for each sample, shared by those that are left out together."""
        data, used = self.data, np.union1d(rows, own[own >= 0])
        # Finding the copies among all samples would slow a large fit.
        is_whole = "copies" in vars(data) or len(used) == len(data.samples)
        together = left_out_together(data if is_whole else data.local_subset(used))
        owners = np.full(len(data.samples) + 1, -1, np.int32)  # The last is for no sample.
        owners[used] = used if together is None else together[used] if is_whole else together
        return owners


def _evened_factors(measure: Measure) -> Array | None:
    if not (isinstance(measure, TableDistance) and measure.needs_labels):
        return None
    factors = np.asarray(measure.feature_scale_)
    return np.asarray(
        np.hypot(factors, defaults.LEAST_NOVELTY_FACTOR * np.sqrt(np.mean(factors**2)))
    )
