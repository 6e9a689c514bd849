"""How remote a sample is from the training samples, by its values against the landmarks."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csim.blocks import Array, Blocks, Work
from csim.blocks.nearest import closest
from csim.measures.table_distance import TableDistance
from csim.model.landmarks import Landmarks
from csim.support.state import require, require_array, require_finite, require_indices

# These shape what a saved model holds, so they are no defaults. A gap is the mean over so many
# landmarks, and the radius around a sample the mean over so many.
GAP_LANDMARKS = 3
NEIGHBORS = 10
# Dividing by the whole radius is noisy where landmarks are sparse.
_RADIUS_POWER = 0.75
# A chance hit is to one landmark, and a true one to its neighbours too.
NEIGHBORHOOD = 6
_PROFILE_COLUMNS = 64
# A sample that lies a whole range outside is this many upper spreads more remote.
_OVERSHOOT = 4
# Sizes are cut off here, so that their squares stay finite.
LARGEST = 1e150


class Neighbors(NamedTuple):
    """Each sample's closest landmarks, the closest first."""

    columns: Array
    # NaN where too few landmarks were left.
    similarities: Array

    @staticmethod
    def among(similarities: Array, count: int, work: Work) -> "Neighbors":
        """NaN among the similarities marks the landmarks to leave out."""
        shape = len(similarities), min(count, similarities.shape[1])
        blocks, wide = [Blocks.of(similarities)], np.dtype(np.float64)
        found, columns = closest(blocks, shape, "similarity", wide, work.quietly())
        return Neighbors(columns, np.where(np.isfinite(found), found, np.nan))


class Location(NamedTuple):
    """Where samples lie among the landmarks."""

    remoteness: Array
    # Numbers that should stay in the range that the training samples gave them.
    profile: Array
    neighbors: Neighbors


@dataclass(frozen=True, eq=False)
class Gaps:
    """For a measure with one value for every sample and itself: the gap from that value to the
    closest landmarks', against the gaps that those have to their own neighbours.
    """

    top: float
    radii: Array

    def check_state(self) -> None:
        require_finite("the top similarity", self.top)
        require_array(self.radii, "the landmarks' radii", (None,))
        require((self.radii > 0).all(), "a landmark's radius is not positive")

    def __len__(self) -> int:
        return len(self.radii)

    def locate(self, similarities: Array, count: int, work: Work) -> Location:
        near = Neighbors.among(similarities, max(count, NEIGHBORS), work)
        return self.location(self.top, near, self.radii[near.columns[:, :NEIGHBORS]])

    @staticmethod
    def location(top: float, near: Neighbors, radii: Array) -> Location:
        with np.errstate(over="ignore"):
            remoteness = mean_gaps(top, near.similarities) / radii.mean(axis=1) ** _RADIUS_POWER
        return Location(np.minimum(remoteness, LARGEST), np.empty((len(radii), 0)), near)


@dataclass(frozen=True, eq=False)
class Contrast:
    """For any other similarity: how far a landmark and its neighbours stand out in a sample's row.

    The means of the row and the columns are taken out first, and with them the effect of length.
    """

    means: Array
    # For each landmark, itself and then its closest others.
    neighborhoods: Array
    # That of a usual row. A row that varies more is scaled down to it.
    deviation: float

    def check_state(self) -> None:
        require_array(self.means, "the landmarks' means", (None,))
        require_indices(self.neighborhoods, "the neighbourhoods", (len(self), None), len(self))
        require_finite("the rows' deviation", self.deviation)
        require(self.deviation > 0, "the rows' deviation is not positive")

    def __len__(self) -> int:
        return len(self.means)

    def locate(self, similarities: Array, count: int, work: Work) -> Location:
        similarities = np.clip(similarities, -LARGEST, LARGEST, dtype=np.float64)
        centred, deviations = centred_rows(similarities - self.means)
        near = Neighbors.among(centred, max(count, NEIGHBORS), work)
        around = self.neighborhoods[near.columns[:, :NEIGHBORS]]
        values = centred[np.arange(len(centred))[:, None, None], around]
        contrast = _mean_of_first(values, NEIGHBORHOOD).max(axis=1) / np.maximum(
            deviations, self.deviation
        )
        # By quartiles, which a few strong hits don't move.
        some = np.sort(similarities[:, :: -(-len(self) // _PROFILE_COLUMNS)], axis=1)
        places = np.outer((~np.isnan(some)).sum(axis=1) - 1, [0.25, 0.5, 0.75]).astype(np.int64)
        low, middle, high = np.nan_to_num(np.take_along_axis(some, places, axis=1)).T
        return Location(-contrast, np.c_[middle, high - low], near)


@dataclass(frozen=True, eq=False)
class Novelty:
    # The positions, among the model's landmarks, of those that it goes by.
    columns: Array
    scale: Gaps | Contrast
    # Of training samples, each without itself and its group, in ascending order.
    remoteness: Array
    weights: Array
    # The least and the greatest of their profiles.
    limits: Array
    # For a table, those that it uses in the place of the measure's own.
    factors: Array | None = None

    def check_state(self) -> None:
        require_array(self.remoteness, "the remoteness", (None,))
        require((np.diff(self.remoteness) >= 0).all(), "the remoteness doesn't ascend")
        require_weights(self.weights, len(self.remoteness))
        require_array(self.limits, "the limits", (2, 2 * isinstance(self.scale, Contrast)))

    def check_fits(self, landmarks: Landmarks) -> None:
        require_indices(self.columns, "novelty's landmarks", (len(self.scale),), len(landmarks))
        if self.factors is not None:
            is_table = isinstance(measure := landmarks.measure, TableDistance)
            require_array(
                self.factors, "novelty's factors", (is_table and measure.encoding_.width,)
            )
        require((np.diff(self.columns) > 0).all(), "novelty's landmarks don't ascend")

    def remoteness_of(self, location: Location, overshoot: Array | float) -> Array:
        """Add to the remoteness what lies outside the training range, in units of that range."""
        (low, high), profile = self.limits, location.profile
        outside = np.maximum(np.maximum(low - profile, profile - high), 0)
        with np.errstate(over="ignore"):
            shares = np.divide(outside, high - low, np.zeros_like(outside), where=high > low)
        total = np.minimum(shares.sum(axis=1) + overshoot, LARGEST)
        remoteness: Array = location.remoteness + _OVERSHOOT * self._upper_spread * total
        return remoteness

    def shares(self, remoteness: Array) -> Array:
        """Return the share of the training samples that are less remote."""
        sums = np.r_[0, np.cumsum(self.weights)]
        shares: Array = sums[np.searchsorted(self.remoteness, remoteness)] / sums[-1]
        return shares

    def excess(self, remoteness: Array) -> Array:
        """Return how far beyond nearly all training samples these are, in upper spreads."""
        beyond = np.maximum(remoteness - self._quantile(0.995), 0)
        with np.errstate(over="ignore"):
            return np.asarray(np.minimum(beyond / self._upper_spread, LARGEST))

    @property
    def _upper_spread(self) -> float:
        return self._quantile(0.995) - self._quantile(0.5) or 1.0

    def _quantile(self, share: float) -> float:
        return float(self.remoteness[int(share * len(self.remoteness))])


def with_factors(landmarks: Landmarks, factors: Array | None) -> Landmarks:
    if factors is None or not isinstance(landmarks.measure, TableDistance):
        return landmarks
    return replace(landmarks, measure=landmarks.measure.with_factors(factors))


def require_weights(weights: Array, count: int) -> None:
    require_array(weights, "the held-out weights", (count,))
    require(((weights >= 0) & (weights <= 1)).all() and weights.max() == 1, "a weight is wrong")


def mean_gaps(top: float, similarities: Array) -> Array:
    with np.errstate(over="ignore"):
        return _mean_of_first(np.clip(top - similarities, 0, LARGEST), GAP_LANDMARKS)


def _mean_of_first(values: Array, count: int) -> Array:
    """Return the mean of the first values along the last axis that aren't NaN."""
    is_late = np.cumsum(~np.isnan(values), axis=-1) > count
    return mean_of_known(np.where(is_late, np.nan, values), -1)


def centred_rows(values: Array) -> tuple[Array, Array]:
    """Take each row's mean from it, in place. Also return the rows' deviations."""
    values -= mean_of_known(values, 1)[:, None]
    return values, np.sqrt(mean_of_known(np.square(values), 1))


def mean_of_known(values: Array, axis: int) -> Array:
    """Return the mean without NaN, or 0 where all are."""
    is_known = ~np.isnan(values)
    means: Array = values.sum(axis, where=is_known) / np.maximum(is_known.sum(axis), 1)
    return means
