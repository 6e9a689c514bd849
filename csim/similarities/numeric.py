"""Similarities and distances between rows of numbers."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import InputTags

from csim.blocks import Array
from csim.inputs.frames import column_name
from csim.inputs.matrices import dense_rows, first_place
from csim.inputs.spread import feature_variances
from csim.parameters import check_not_negative, check_number, check_positive, is_word
from csim.runtime import Work
from csim.similarities.coordinates import Coordinates
from csim.similarities.measure import Samples
from csim.similarities.scales import ScaledMeasure
from csim.similarities.vector import VectorMeasure, without_empty_columns

# Of sparse rows, only the commonest features get a learned factor.
_MOST_SPARSE_FACTORS = 512


class Linear(VectorMeasure):
    """The similarity ⟨x, y⟩."""

    kind = "similarity"
    _name = "linear"


class Cosine(VectorMeasure):
    """The similarity ⟨x, y⟩ / (‖x‖ ‖y‖), and 0 if either row is zero."""

    kind = "similarity"
    _name = "cosine"


class Tanimoto(VectorMeasure):
    """The similarity ⟨x, y⟩ / (‖x‖² + ‖y‖² − ⟨x, y⟩), and 0 if both rows are zero.

    On rows of zeros and ones it is the Jaccard index.
    """

    kind = "similarity"
    _name = "tanimoto"


class HistogramIntersection(VectorMeasure):
    """The similarity Σ min(xᵢ, yᵢ)."""

    kind = "similarity"
    _name = "histogram_intersection"


class _WithGamma(VectorMeasure):
    kind = "similarity"
    _constants: ClassVar[tuple[str, ...]] = ("gamma_",)
    gamma: float | str | None

    def _spread(self, variances: Array) -> float:
        """The typical size of what gamma multiplies."""
        return float(variances.sum())

    def _check_parameters(self) -> None:
        if self.gamma is not None and not is_word(self.gamma, "auto"):
            check_not_negative("gamma", self.gamma, "'auto'", "None")

    def _learn(self, samples: Array, work: Work) -> None:
        if self.gamma is None:
            self.gamma_ = 1 / self._width(samples)
        elif isinstance(self.gamma, str):
            spread = self._spread(feature_variances(without_empty_columns(samples), work))
            self.gamma_ = 1 / spread if spread > np.finfo(np.float64).tiny else 1.0
        else:
            self.gamma_ = float(self.gamma)


class Gaussian(_WithGamma):
    """The similarity exp(−gamma ‖x − y‖²), also called the RBF kernel.

    Parameters
    ----------
    gamma : float, "auto" or None
        "auto" is 1 over the sum of the features' variances, and None is 1 over their number.

    Attributes
    ----------
    gamma_ : float
        The value used.
    """

    _name = "gaussian"

    def __init__(self, gamma: float | str | None = "auto") -> None:
        self.gamma = gamma


class Laplacian(_WithGamma):
    """The similarity exp(−gamma ‖x − y‖₁).

    Parameters
    ----------
    gamma : float, "auto" or None
        "auto" is 1 over the sum of the features' standard deviations, and None is 1 over their
        number.

    Attributes
    ----------
    gamma_ : float
        The value used.
    """

    _name = "laplacian"

    def __init__(self, gamma: float | str | None = "auto") -> None:
        self.gamma = gamma

    def _spread(self, variances: Array) -> float:
        return float(np.sqrt(variances).sum())


class Sigmoid(_WithGamma):
    """The indefinite similarity tanh(gamma ⟨x, y⟩ + coef0).

    Parameters
    ----------
    gamma : float, "auto" or None
        As in `Gaussian`.
    coef0 : float

    Attributes
    ----------
    gamma_ : float
        The value used.
    """

    _name = "sigmoid"
    _constants = ("gamma_", "coef0")

    def __init__(self, gamma: float | str | None = None, coef0: float = 1.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("coef0", self.coef0)


class Polynomial(_WithGamma):
    """The similarity (gamma ⟨x, y⟩ + coef0) ** degree.

    Parameters
    ----------
    degree : float
        Above 0. Unless it is a whole number, the base must not be negative.
    gamma : float, "auto" or None
        As in `Gaussian`.
    coef0 : float

    Attributes
    ----------
    gamma_ : float
        The value used.
    """

    _name = "polynomial"
    _constants = ("gamma_", "coef0", "degree")

    def __init__(
        self, degree: float = 3, gamma: float | str | None = None, coef0: float = 1.0
    ) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_positive("degree", self.degree)
        check_number("coef0", self.coef0)


class _WithFeatureScale(ScaledMeasure, VectorMeasure):
    def __init__(self, feature_scale: Any = None) -> None:
        self.feature_scale = feature_scale

    def _learn(self, samples: Samples, work: Work) -> None:
        self.feature_scale_ = None
        if self._needs_labels and issparse(samples):
            self.feature_scale_ = np.ones(samples.shape[1])
        elif isinstance(self.feature_scale, str):
            deviations = np.sqrt(feature_variances(samples, work))
            # A column that varies by rounding alone counts as constant.
            varies = deviations > np.finfo(samples.dtype).eps * np.abs(dense_rows(samples[:1])[0])
            self.feature_scale_ = 1 / np.where(varies, deviations, 1)
        elif self.feature_scale is not None:
            self.feature_scale_ = np.array(self.feature_scale, np.float64)

    def _coordinates(self, samples: Samples) -> tuple[Coordinates, Array]:
        positions = np.arange(samples.shape[1])
        if issparse(samples):
            counts = np.bincount(samples.indices, minlength=len(positions))
            positions = np.sort(np.argsort(-counts, kind="stable")[:_MOST_SPARSE_FACTORS])
        values = dense_rows(samples[:, positions]).astype(np.float64)
        values = (values - values.mean(axis=0)) * self.feature_scale_[positions]
        return Coordinates(
            np.ascontiguousarray(values / (values.std() or 1)), self._name
        ), positions

    def _importances(self, samples: Samples) -> Array:
        importances: Array = self.feature_scale_ * np.sqrt(feature_variances(samples, Work(1)))
        return importances


class Euclidean(_WithFeatureScale):
    """The distance ‖s ∘ (x − y)‖₂.

    Parameters
    ----------
    feature_scale : array, "standardize", "learn" or None
        The factor s for each feature. "standardize" is 1 over its standard deviation, or 1 if it
        is constant. "learn" goes on from there by gradient, within an estimator that has labels,
        and keeps the result if validation favours it.

    Attributes
    ----------
    feature_scale_ : array or None
        The factors used.
    """

    _name = "euclidean"


class Manhattan(_WithFeatureScale):
    """The distance ‖s ∘ (x − y)‖₁.

    Parameters
    ----------
    feature_scale : array, "standardize", "learn" or None
        As in `Euclidean`.

    Attributes
    ----------
    feature_scale_ : array or None
        The factors used.
    """

    _name = "manhattan"


class SquaredEuclidean(VectorMeasure):
    """The distance Σ (xᵢ − yᵢ)²."""

    kind = "distance"
    _name = "squared_euclidean"


class Chebyshev(VectorMeasure):
    """The distance max |xᵢ − yᵢ|."""

    kind = "distance"
    _name = "chebyshev"


class Minkowski(VectorMeasure):
    """The distance (Σ |xᵢ − yᵢ| ** p) ** (1 / p).

    Parameters
    ----------
    p : float
        Above 0, infinity included.
    """

    kind = "distance"
    _name = "minkowski"

    def __init__(self, p: float = 2.0) -> None:
        self.p = p

    def _check_parameters(self) -> None:
        if not (isinstance(self.p, Real) and self.p == np.inf):
            check_positive("p", self.p, "infinity")

    def _formula(self) -> tuple[str, dict[str, float]]:
        special = {1.0: "manhattan", 2.0: "euclidean", np.inf: "chebyshev"}
        return special.get(float(self.p), self._name), {"p": float(self.p)}

    def _pair_cost(self, samples: Array) -> float:
        return super()._pair_cost(samples) * (20 if self._formula()[0] == self._name else 1)


class ChiSquared(VectorMeasure):
    """The distance Σ (xᵢ − yᵢ)² / (xᵢ + yᵢ), with 0 / 0 = 0. No value may be negative."""

    kind = "distance"
    _name = "chi_squared"

    def _describe_input(self, tags: InputTags) -> None:
        tags.sparse = tags.positive_only = True

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Samples:
        samples = super()._read(X, dtype, name, work)
        if samples.size and samples.min() < 0:
            row, col = first_place(samples, lambda values: values < 0)
            raise ValueError(
                f"Negative values in data passed to ChiSquared: {name} has {samples[row, col]} in "
                f"row {row}, column {column_name(X, col)}."
            )
        return samples

    def _pair_cost(self, samples: Array) -> float:
        return 5 * super()._pair_cost(samples)
