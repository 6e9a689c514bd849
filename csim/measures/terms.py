"""One part of a `Combined`: its measure, its columns, and the scale of its values."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from csim import _core, defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Measure
from csim.measures.mirror import blocks_among
from csim.samples.base import Samples
from csim.samples.outliers import scattered_rows
from csim.support.state import require, require_finite, require_indices

# So that a distance below those of the training samples doesn't overflow.
_LARGEST_EXPONENT = 20.0


@dataclass(frozen=True)
class Scaling:
    """Turns a part's values into similarities that are 1 higher for a sample and itself than for
    a typical pair. A similarity is only rescaled, and a distance decays exponentially.
    """

    # The measure's value for a sample and itself, and for a typical pair.
    closest: float
    typical: float
    # None for a similarity.
    rate: float | None

    @staticmethod
    def of(values: Array, sign: float, is_square: bool, rate: float) -> "Scaling":
        """Fit it to the values of some samples, against themselves if `is_square`."""
        rows = scattered_rows(len(values), defaults.PART_SCALE_ROWS)
        some = sign * (values[np.ix_(rows, rows)] if is_square else values[rows]).astype(np.float64)
        pairs = some[~np.eye(len(some), dtype=bool)] if is_square and len(some) > 1 else some
        low, high = np.quantile(pairs, [defaults.WILD_SHARE, 1 - defaults.WILD_SHARE])
        own = some.diagonal() if is_square else some.max(axis=1)
        closest, reach = max(float(np.median(own)), float(high)), defaults.WILD_GAP
        # Wild values are clipped, unless hardly any pair is left that differs.
        spread = reach * ((closest - low) or np.inf)
        typical = float(np.clip(pairs, closest - spread, closest + spread).mean())
        if not closest - typical > 1e-12 * abs(closest):
            closest = max(float(some.max()), typical)
            typical = typical if closest - typical > 1e-12 * abs(closest) else closest - 1
        return Scaling(sign * closest, sign * typical, rate if sign < 0 else None)

    def check_state(self) -> None:
        require_finite("a part's scale", self.closest, self.typical, self.rate or 0)
        is_sound = self.closest != self.typical and (self.rate is None or self.rate > 0)
        require(is_sound, "a part's scale is wrong")

    @property
    def top(self) -> float:
        """The similarity of a sample and itself."""
        if self.rate is not None:
            return -1 / math.expm1(-self.rate)
        # Negative similarities are lifted, which a kernel's never need.
        return max(self.closest / (self.closest - self.typical), 1)

    def closeness(self, values: Array) -> Array:
        """Return the values on a line from −1 for a typical pair to 0 for the closest."""
        return (values - self.closest) / (self.closest - self.typical)

    def apply(self, values: Blocks, weight: float) -> Blocks:
        slope = (self.rate or 1) / (self.closest - self.typical)
        offset = -slope * self.closest
        if self.rate is None:
            shape = _core.Curve.linear, slope, offset + self.top, math.inf, weight
        else:
            shape = _core.Curve.exp, slope, offset, _LARGEST_EXPONENT, weight * self.top
        return values.then(lambda p: _core.transferred(p, *shape), cost=0.3 * values.n_cols)


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    measure: Measure
    # Positions, of which a single one stands for its cells. None for the whole sample.
    columns: int | np.ndarray | None
    # Whether the measure is only where the search of "auto" starts.
    is_automatic: bool = False
    # The rest is fitted. The width is that of the part's own samples.
    width: int | None = None
    scaling: Scaling | None = None
    weight: float = 1.0

    def check_state(self) -> None:
        require(self.scaling is not None and 0 <= self.weight <= 1, "a part is not fitted")
        if self.columns is not None:
            require_indices(np.atleast_1d(self.columns), "a part's columns", (None,), 2**62)

    def fitted(self, measure: Measure, samples: Samples, scaling: Scaling, weight: float) -> "Term":
        width = samples.width
        return replace(self, measure=measure, width=width, scaling=scaling, weight=float(weight))

    def similarities(self, values: Blocks) -> Blocks:
        """Return what the part adds to the sum, given its measure's values."""
        assert self.scaling is not None
        return self.scaling.apply(values, self.weight)

    @property
    def last_column(self) -> int:
        return -1 if self.columns is None else int(np.max(self.columns))

    @property
    def typical(self) -> float:
        """What it adds for a typical pair."""
        assert self.scaling is not None
        return self.weight * (self.scaling.top - 1)


@contextmanager
def naming_part(name: str) -> Iterator[None]:
    """Tell in an error which part it comes from."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if len(error.args) == 1:
            error.args = (f"In part {name!r}: {error}",)
        raise


def affordable_rows(pair_cost: float, most: float) -> int:
    """Return how many samples may be compared with each other, to fit constants."""
    affordable = math.sqrt(defaults.PART_NANOSECONDS / pair_cost)
    return int(min(most, max(affordable, defaults.PART_FEWEST_ROWS)))


def values_among(
    measure: Measure, samples: Samples, rows: Array, dtype: DType, work: Work
) -> Array:
    """Return these samples' values against themselves, or else against some landmarks."""
    quiet = work.quietly()
    if not samples.holds_values:
        some = samples.take(rows)
        return blocks_among(measure, some, some, dtype, quiet).store(quiet)
    columns = rows if samples.can_be_landmarks else np.arange(samples.width or 0)
    landmarks = samples.as_landmarks(columns)
    return measure.blocks(samples.take(rows), landmarks, dtype, quiet).store(quiet)
