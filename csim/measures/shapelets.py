"""A similarity by short, dilated pieces of the training series."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from csim import _core, defaults
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection, Work, row_numbers
from csim.measures.base import Comparer
from csim.measures.series import SeriesMeasure, check_channels, deviations, spread_out
from csim.samples.resampling import original_steps, require_in_range, resampled
from csim.samples.series import Series
from csim.support.constructors import with_parameters
from csim.support.limits import LONGEST_SEQUENCE, check_limit
from csim.support.parameters import check_count, is_word, make_generator
from csim.support.state import require, require_array, require_indices

# So many shapelets read a series alike, to fill the widest vector.
_BUNDLE = 16
# A shapelet's least distance, its place, and the share of windows under the threshold.
_FEATURES = 3
# The core's distances are float32. Up to this size they can't overflow, and this is their rounding.
_LARGEST = 1e15
_ROUNDING = 1e-5
_MOST_VALUES = 10**8


@with_parameters
class Shapelets(SeriesMeasure):
    """A similarity by short, dilated pieces of the training series (after Guillaume et al. 2022).

    Each shapelet slides along a series, and gives three features: its least Manhattan distance to
    a window, where that window lies, and the share of windows that are nearer than a threshold.
    The similarity of two series is the mean product of their standardised features.

    Series are given as for `DTW`, in any unit. One that is shorter than a shapelet is continued
    with its last value.

    Parameters
    ----------
    n_shapelets : int or "auto"
    length : int
        The number of values that a shapelet has in each of its channels.
    channels, derivative
        As in `DTW`.
    random_state : int, Generator, RandomState or None
        Draws the shapelets.

    Attributes
    ----------
    shapelets_ : ndarray of shape (n_shapelets, channels of each, length)
        Their values, in the units of `scales_` about `centres_`, or z-normalised.
    shapelet_channels_ : ndarray of shape (n_shapelets, channels of each)
        The channels that each one reads.
    dilations_ : ndarray of shape (n_shapelets,)
        The steps from one value to the next.
    normalized_ : ndarray of shape (n_shapelets,)
        Whether a shapelet and its windows are z-normalised.
    thresholds_ : ndarray of shape (n_shapelets,)
    centres_, scales_ : ndarray of shape (channels,)
        Each channel's level, and its usual spread within a series.
    feature_means_, feature_factors_ : ndarray of shape (3, n_shapelets)
        A feature is standardised as (value − mean) · factor. The factor is 0 for a constant one.
    channel_names_
        As in `DTW`.

    Examples
    --------
    >>> import csim
    >>> import numpy as np
    >>> X = np.sin(np.outer([0.2, 0.9, 0.25, 1.0], np.arange(40)))
    >>> csim.LandmarkClassifier(csim.Shapelets(64)).fit(X, [0, 1, 0, 1]).predict(X)
    array([0, 1, 0, 1])
    """

    kind = "similarity"
    is_definite = True
    is_bounded = True
    saved_attributes = (
        "channel_names_",
        "centres_",
        "scales_",
        "shapelets_",
        "shapelet_channels_",
        "dilations_",
        "normalized_",
        "thresholds_",
        "feature_means_",
        "feature_factors_",
    )

    n_shapelets: int | str = "auto"
    length: int = 11
    channels: str = "last"
    derivative: bool = False
    random_state: Any = 0

    def check_parameters(self) -> None:
        if not is_word(self.n_shapelets, "auto"):
            check_count("n_shapelets", self.n_shapelets, "'auto'")
        values = self._count() * check_count("length", self.length)
        check_limit(values, _MOST_VALUES, "The set of shapelets", "values")
        if self.random_state is not None and not isinstance(
            self.random_state, np.random.RandomState
        ):
            make_generator(self.random_state)
        super().check_parameters()

    def learn(self, samples: Series, work: Work) -> None:
        super().learn(samples, work)
        if len(samples) == 0:
            raise ValueError("Shapelets are cut from the training series, but there are none.")
        some = spread_out(samples, defaults.SHAPELET_SERIES)
        self.centres_, self.scales_ = _levels_and_spreads(*self._resampled(some, work))
        series = self._channel_rows(some, work)
        self._draw(series, work)
        features = self._match(series, work)
        self.feature_means_ = features.mean(axis=0, dtype=np.float64)
        features -= self.feature_means_.astype(np.float32)
        spreads = np.sqrt(
            np.einsum("ijk,ijk->jk", features, features, dtype=np.float64) / len(some)
        )
        varies = spreads > _ROUNDING * (1 + self.feature_means_)
        self.feature_factors_ = varies / np.where(varies, spreads, 1)
        if some is samples and self._may_keep(samples, work):
            samples.memo.set(self.shapelets_, self._scaled(features))
        elif self._may_keep(samples, work):
            samples.memo.set(self.shapelets_, self._features(samples, work))

    def restore(self, width: int | None) -> None:
        super().restore(width)
        count = (len(self.thresholds_) if np.ndim(self.thresholds_) else None,)
        require_array(self.thresholds_, "thresholds_", (None,))
        require_array(self.shapelets_, "shapelets_", (*count, None, self.length))
        require(np.abs(self.shapelets_).max() <= 2 * _LARGEST, "shapelets_ is out of range")
        require_array(self.centres_, "centres_", (None,))
        require_array(self.scales_, "scales_", self.centres_.shape)
        require((self.scales_ > 0).all(), "scales_ is not positive")
        shape = self.shapelets_.shape[:2]
        require_indices(self.shapelet_channels_, "shapelet_channels_", shape, len(self.scales_))
        require_indices(self.dilations_, "dilations_", count, LONGEST_SEQUENCE)
        require_array(self.normalized_, "normalized_", count, "b")
        for name, limit in (("feature_means_", _LARGEST**2), ("feature_factors_", 1 / _ROUNDING)):
            require_array(values := getattr(self, name), name, (_FEATURES, *count))
            require(values.min() >= 0 and values.max() <= limit, f"{name} is out of range")

    def pair_cost(self, samples: Series) -> float:
        size = samples.items[0].itemsize if len(samples) else 4
        return float(0.005 * _FEATURES * self._count() * size)

    def prepare(self, landmarks: Series, dtype: DType, work: Work) -> Comparer[Series]:
        others = self._features(landmarks, work)
        if self._may_keep(landmarks, work):
            landmarks.memo.set(self.shapelets_, others)
        width, count = others.shape[1], len(landmarks)
        others = others.astype(dtype, copy=False)
        packed = _core.prepare_dense("linear", {}, None, others, work.run(others.size))

        def compare(samples: Series, work: Work) -> Blocks:
            check_channels(samples, len(self.scales_), "each training series")

            def produce(rows: Selection) -> _core.Producer:
                if (kept := samples.memo.get(self.shapelets_)) is not None:
                    return packed.against(np.asarray(kept[rows], dtype))
                numbers = row_numbers(rows)
                features = self._features(samples.take(numbers), work, numbers)
                return packed.against(features.astype(dtype, copy=False))

            cost, at_once = self.pair_cost(samples) * count, max(64, 4 * CHUNK_CELLS // width)
            return Blocks(produce, len(samples), count, dtype, cost, at_once)

        return compare

    def features(self, X: Any) -> Array:
        """Return the features whose inner products are the similarities.

        Parameters
        ----------
        X : series

        Returns
        -------
        ndarray of shape (series, 3, n_shapelets)
            Each shapelet's least distance, its place, and its share of near windows, standardised.
        """
        self._require_fitted()
        samples = self.read(X, np.dtype(np.float64), "X", Work())
        return self._features(samples, Work()).reshape(len(samples), *self.feature_means_.shape)

    def matches(self, series: Any) -> tuple[Array, Array]:
        """Say where each shapelet matches one series best.

        Parameters
        ----------
        series : one series

        Returns
        -------
        steps : ndarray of shape (n_shapelets, length)
            The step of the series that each value of a shapelet lies on.
        distances : ndarray of shape (n_shapelets,)
        """
        self._require_fitted()
        one = self.read([series], np.dtype(np.float64), "[series]", Work())
        distances, places, _ = self._match(self._channel_rows(one, Work()), Work())[0]
        steps = original_steps(len(one.items[0]), None, self.derivative)
        offsets = np.outer(self.dilations_, np.arange(self.length))
        starts = (places * np.maximum(len(steps) - offsets[:, -1], 1)).astype(np.int64)
        return steps[np.minimum(starts[:, None] + offsets, len(steps) - 1)], distances

    def _require_fitted(self) -> None:
        if not self._learned():
            raise NotFittedError("Shapelets are cut in a model's fit. Use its similarity_.")

    def _count(self) -> int:
        return defaults.SHAPELETS if isinstance(self.n_shapelets, str) else int(self.n_shapelets)

    def _may_keep(self, samples: Series, work: Work) -> bool:
        size = 4 * (self.feature_means_.size * len(samples) + samples.memo.n_values)
        return bool(size <= min(defaults.SHAPELET_MEMO_BYTES, work.max_bytes / 4))

    def _draw(self, series: tuple[Array, Array], work: Work) -> None:
        random, count = make_generator(self.random_state), self._count()
        lengths = np.diff(series[0])
        layout = _draw_layout(count, self.length, np.median(lengths), len(self.scales_), random)
        self.dilations_, self.normalized_, self.shapelet_channels_ = layout
        sources = random.integers(len(lengths), size=count)
        partners = (sources + random.integers(1, max(len(lengths), 2), size=count)) % len(lengths)
        self.shapelets_ = np.empty((*self.shapelet_channels_.shape, self.length))
        self.thresholds_ = np.empty(count)
        _core.cut_shapelets(
            self._layout(),
            series,
            sources,
            random.random(count),
            partners,
            defaults.SHAPELET_QUANTILE,
            self.shapelets_.reshape(count, -1),
            self.thresholds_,
            work.run(self.shapelets_.size * lengths.mean()),
        )
        # Windows that lie at the threshold must not fall on either side by rounding.
        self.thresholds_ += _ROUNDING * (1 + self.thresholds_ + np.abs(self.shapelets_).sum((1, 2)))

    def _layout(self) -> tuple[int, Array, Array, Array]:
        channels = np.ascontiguousarray(self.shapelet_channels_)
        return int(self.length), self.dilations_, self.normalized_, channels

    def _resampled(
        self, samples: Series, work: Work, numbers: Array | None = None
    ) -> tuple[Array, Array]:
        return resampled(samples, None, self.derivative, samples.items[0].dtype, work, numbers)

    def _channel_rows(
        self, samples: Series, work: Work, numbers: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the core's form: the series' offsets, and a row of scaled steps a channel."""
        check_channels(samples, len(self.scales_), "each training series")
        offsets, steps = self._resampled(samples.in_order(self.channel_names_, "X"), work, numbers)
        with np.errstate(over="ignore"):
            steps = (steps - self.centres_) / self.scales_
        require_in_range(offsets, steps, _LARGEST, "scaled values", numbers)
        return offsets, np.ascontiguousarray(steps.T)

    def _match(self, series: tuple[Array, Array], work: Work) -> Array:
        count = len(self.shapelets_)
        features = np.empty((len(series[0]) - 1, _FEATURES * count), np.float32)
        values = np.ascontiguousarray(self.shapelets_).reshape(count, -1)
        run = work.run(0.03 * values.size * series[0][-1])
        _core.match_shapelets(self._layout(), values, self.thresholds_, series, features, run)
        return features.reshape(-1, _FEATURES, count)

    def _scaled(self, centred: Array) -> Array:
        """Finish the features in place, so that a series' squares add up to about 1."""
        unit = 1 / np.sqrt(np.count_nonzero(self.feature_factors_) or 1)
        limit = np.float32(unit * defaults.SHAPELET_CLIP)
        centred *= (unit * self.feature_factors_).astype(np.float32)
        return np.clip(centred, -limit, limit, out=centred).reshape(len(centred), -1)

    def _features(self, samples: Series, work: Work, numbers: Array | None = None) -> Array:
        """`numbers` are those by which errors name the samples."""
        if isinstance(kept := samples.memo.get(self.shapelets_), np.ndarray):
            return kept
        if len(samples) == 0:
            return np.empty((0, self.feature_means_.size), np.float32)
        features = self._match(self._channel_rows(samples, work, numbers), work)
        features -= self.feature_means_.astype(np.float32)
        return self._scaled(features)


def _levels_and_spreads(offsets: Array, steps: Array) -> tuple[Array, Array]:
    """Return each channel's median level and spread over the series, which wild ones don't move."""
    overall = deviations(steps)
    overall, starts, lengths = np.where(overall > 0, overall, 1), offsets[:-1], np.diff(offsets)
    units = steps / overall
    levels = np.add.reduceat(units, starts) / lengths[:, None]
    squares = (units - np.repeat(levels, lengths, axis=0)) ** 2
    spreads = np.median(np.sqrt(np.add.reduceat(squares, starts) / lengths[:, None]), axis=0)
    # Where most series are constant, but for rounding, the others give the scale.
    level = np.median(levels, axis=0)
    is_flat = spreads <= 4 * np.finfo(steps.dtype).eps * np.abs(level) + 1e-12
    return overall * level, overall * np.where(is_flat, 1, spreads)


def _draw_layout(
    count: int, length: int, steps: float, n_channels: int, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Draw each shapelet's dilation, whether it is normalised, and its channels."""
    bundles = -(-count // _BUNDLE)
    # One draw from each of equal spans of the logarithm, so that no scale is missed.
    shares = (np.arange(bundles) + random.random(bundles)) / bundles
    dilations = (max(1, (steps - 1) / max(length - 1, 1)) ** shares).astype(np.int64)
    normalized = random.permutation(bundles) < defaults.NORMALIZED_SHAPELETS * bundles
    order = random.random((bundles, n_channels)).argsort(axis=1)
    channels = np.sort(order[:, : defaults.SHAPELET_CHANNELS], axis=1)
    # The core cuts a series' windows once for neighbours that are alike.
    chosen = np.repeat(np.lexsort((*channels.T, normalized, dilations)), _BUNDLE)[:count]
    return dilations[chosen], normalized[chosen], channels[chosen]
