"""Locates training samples among the landmarks, each as if it and its group were new."""

from dataclasses import dataclass

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.measures.base import Measure
from csim.model.novelty import (
    GAP_LANDMARKS,
    LARGEST,
    NEIGHBORHOOD,
    NEIGHBORS,
    Contrast,
    Gaps,
    Location,
    Neighbors,
    centred_rows,
    mean_gaps,
    mean_of_known,
)
from csim.model.trust import row_chunks
from csim.samples.outliers import scattered_rows


@dataclass(frozen=True)
class LeftOut:
    measure: Measure
    # The samples against the landmarks.
    values: Blocks
    # Each landmark's position among the samples, or −1.
    landmark_rows: Array
    # A number for each sample, shared by those that are left out together. The last is for −1.
    owners: Array
    work: Work

    def locate(self, rows: Array, count: int) -> tuple[Gaps | Contrast, list[Location]]:
        """Return the scale that suits the measure, and these rows' locations in parts."""
        some = self._similarities(rows[scattered_rows(len(rows), defaults.NOVELTY_ROWS)])
        some = np.clip(some, -LARGEST, LARGEST, dtype=np.float64)
        if (top := self._top(some)) is not None:
            return self._by_gaps(top, rows, count)
        means = mean_of_known(some, 0)
        deviation = float(np.median(centred_rows(some - means)[1])) or 1.0
        # Twice as many as count, since some will be left out.
        others = self._among_landmarks(2 * NEIGHBORHOOD, means).columns
        scale = Contrast(means, np.c_[np.arange(len(means)), others], deviation)
        parts = (self._similarities(own) for own in self._chunks(rows))
        return scale, [scale.locate(each, count, self.work) for each in parts]

    def _by_gaps(self, top: float, rows: Array, count: int) -> tuple[Gaps, list[Location]]:
        among = self._among_landmarks(2 * GAP_LANDMARKS, None)
        radii = mean_gaps(top, among.similarities)
        least = defaults.LEAST_RADIUS * float(np.median(radii)) or float(radii.mean()) or 1.0
        owners, located = self.owners[self.landmark_rows][among.columns], []
        for own in self._chunks(rows):
            near = Neighbors.among(self._similarities(own), max(count, NEIGHBORS), self.work)
            around = near.columns[:, :NEIGHBORS]
            # A new sample would have had no part in its neighbours' radii.
            is_own = owners[around] == self.owners[own, None, None]
            others = mean_gaps(top, np.where(is_own, np.nan, among.similarities[around]))
            located.append(Gaps.location(top, near, np.maximum(others, radii[around]) + least))
        return Gaps(top, radii + least), located

    def _among_landmarks(self, count: int, means: Array | None) -> Neighbors:
        """Return each landmark's neighbours, of which it has none unless all are samples."""
        if not self._are_samples:
            return Neighbors(
                *(np.empty((self.values.n_cols, 0), each) for each in (np.int64, float))
            )
        parts = (self._similarities(own) for own in self._chunks(self.landmark_rows))
        found = (
            Neighbors.among(s if means is None else s - means, count, self.work) for s in parts
        )
        return Neighbors(*map(np.vstack, zip(*found, strict=True)))

    def _chunks(self, rows: Array) -> list[Array]:
        return [rows[at] for at in row_chunks(self.values.take_rows(rows))]

    def _similarities(self, rows: Array) -> Array:
        """Return those of these samples, with NaN for the landmarks of their own group."""
        similarities = self.values.take_rows(rows).store(self.work)
        if self.measure.sign < 0:
            np.negative(similarities, out=similarities)
        is_own = self.owners[rows, None] == self.owners[self.landmark_rows]
        np.copyto(similarities, np.nan, where=is_own)
        return similarities

    def _top(self, some: Array) -> float | None:
        """Return the similarity that any sample has to itself, if there is one."""
        highest = float(np.fmax.reduce(some, axis=None, initial=-LARGEST))
        if self.measure.sign < 0:
            return max(highest, 0.0)
        if not self._are_samples:
            return max(highest, 1.0) if self.measure.is_bounded else None
        at = scattered_rows(self.values.n_cols, defaults.NOVELTY_ROWS)
        square = self.values.take_cols(at).take_rows(self.landmark_rows[at]).store(self.work)
        square = np.clip(square, -LARGEST, LARGEST, dtype=np.float64)
        low, top = np.quantile(square.diagonal(), [defaults.WILD_SHARE, 1])
        slack = defaults.LEVEL_DIAGONAL * (top - square.mean())
        return float(top) if max(top - low, highest - top) < slack else None

    @property
    def _are_samples(self) -> bool:
        return bool((self.landmark_rows >= 0).all())
