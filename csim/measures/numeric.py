"""Similarities and distances between rows of numbers."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import InputTags

from csim import defaults
from csim.blocks import Array, DType, Work
from csim.measures.coordinates import Coordinates

# Released pickles look for it in this module.
from csim.measures.fingerprints import Tanimoto as Tanimoto
from csim.measures.scales import ScaledMeasure
from csim.measures.vector import VectorMeasure
from csim.samples.matrices import dense_rows, refuse_negative
from csim.samples.outliers import wild_bounds
from csim.samples.rows import Rows
from csim.support.constructors import with_parameters
from csim.support.parameters import check_not_negative, check_number, check_positive, is_word
from csim.support.state import require, require_finite


class Linear(VectorMeasure):
    """The similarity ⟨x, y⟩.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Linear())
    array([[16.]])
    """

    kind = "similarity"
    formula = "linear"
    is_definite = True


class Cosine(VectorMeasure):
    """The similarity ⟨x, y⟩ / (‖x‖ ‖y‖), and 0 if either row is zero.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Cosine()).round(3)
    array([[0.992]])
    """

    kind = "similarity"
    formula = "cosine"
    is_definite = True
    is_bounded = True


class HistogramIntersection(VectorMeasure):
    """The similarity Σ min(xᵢ, yᵢ).

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.HistogramIntersection())
    array([[3.]])
    """

    kind = "similarity"
    formula = "histogram_intersection"


class _WithGamma(VectorMeasure):
    kind = "similarity"
    constants: ClassVar[tuple[str, ...]] = ("gamma_",)
    saved_attributes = ("gamma_",)
    gamma: float | str | None

    def _spread(self, variances: Array) -> float:
        """Return the typical size of what gamma multiplies."""
        return float(variances.sum())

    def check_parameters(self) -> None:
        if self.gamma is not None and not is_word(self.gamma, "auto"):
            check_not_negative("gamma", self.gamma, "'auto'", "None")

    def learn(self, samples: Rows, work: Work) -> None:
        if self.gamma is None:
            self.gamma_ = 1 / samples.width
        elif isinstance(self.gamma, str):
            variances = _without_empty_columns(samples).robust_variances(work, defaults.WILD_SHARE)
            spread = self._spread(variances)
            self.gamma_ = 1 / spread if spread > np.finfo(np.float64).tiny else 1.0
        else:
            self.gamma_ = float(self.gamma)

    def restore(self, width: int | None) -> None:
        super().restore(width)
        require_finite("gamma_", self.gamma_)
        require(self.gamma_ >= 0, "gamma_ is negative")


def _without_empty_columns(samples: Rows) -> Rows:
    """Drop the columns that have no entry. Hashed features can have far more than entries."""
    if not isinstance(matrix := samples.values, csr_array):
        return samples
    used, columns = np.unique(matrix.indices, return_inverse=True)
    return Rows(csr_array((matrix.data, columns, matrix.indptr), (len(samples), len(used) + 1)))


@with_parameters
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

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Gaussian(gamma=0.04)).round(3)
    array([[0.368]])
    """

    formula = "gaussian"
    is_bounded = is_definite = True

    gamma: float | str | None = "auto"


@with_parameters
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

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Laplacian(gamma=0.1)).round(3)
    array([[0.497]])
    """

    formula = "laplacian"
    is_bounded = is_definite = True

    gamma: float | str | None = "auto"

    def _spread(self, variances: Array) -> float:
        return float(np.sqrt(variances).sum())


@with_parameters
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

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Sigmoid(gamma=0.1, coef0=-1)).round(3)
    array([[0.537]])
    """

    formula = "sigmoid"
    is_bounded = True
    constants = ("gamma_", "coef0")

    gamma: float | str | None = None
    coef0: float = 1.0

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("coef0", self.coef0)


@with_parameters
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

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Polynomial(degree=2, gamma=0.5))
    array([[81.]])
    """

    formula = "polynomial"
    constants = ("gamma_", "coef0", "degree")

    degree: float = 3
    gamma: float | str | None = None
    coef0: float = 1.0

    def check_parameters(self) -> None:
        super().check_parameters()
        check_positive("degree", self.degree)
        check_number("coef0", self.coef0)


@with_parameters
class _WithFeatureScale(ScaledMeasure[Rows], VectorMeasure):
    feature_scale: Any = None

    def learn(self, samples: Rows, work: Work) -> None:
        self.feature_scale_ = None
        if self.needs_labels and samples.is_sparse:
            self.feature_scale_ = np.ones(samples.width)
        elif isinstance(self.feature_scale, str):
            deviations, first = np.sqrt(samples.robust_variances(work)), samples.first_row()
            # A column that varies by rounding alone counts as constant.
            varies = deviations > np.finfo(first.dtype).eps * np.abs(first)
            self.feature_scale_ = 1 / np.where(varies, deviations, 1)
        elif self.feature_scale is not None:
            self.feature_scale_ = np.array(self.feature_scale, np.float64)

    def coordinates(self, samples: Rows) -> tuple[Coordinates, Array]:
        positions, matrix = np.arange(samples.width), samples.unwrap()
        if isinstance(matrix, csr_array):
            counts = np.bincount(matrix.indices, minlength=len(positions))
            commonest = np.argsort(-counts, kind="stable")[: defaults.SCALE_SPARSE_FEATURES]
            positions = np.sort(commonest)
        values = dense_rows(matrix[:, positions]).astype(np.float64)
        values = np.clip(values, *wild_bounds(values))
        values = (values - values.mean(axis=0)) * self._factors[positions]
        values = np.ascontiguousarray(values / (values.std() or 1))
        return Coordinates(values, self.formula), positions

    def importances(self, samples: Rows) -> Array:
        importances: Array = self._factors * np.sqrt(samples.robust_variances(Work(1)))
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

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Euclidean())
    array([[5.]])
    """

    formula = "euclidean"
    is_definite = True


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

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Manhattan())
    array([[7.]])
    """

    formula = "manhattan"
    is_definite = True


class SquaredEuclidean(VectorMeasure):
    """The distance Σ (xᵢ − yᵢ)².

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.SquaredEuclidean())
    array([[25.]])
    """

    kind = "distance"
    formula = "squared_euclidean"
    is_definite = True


class Chebyshev(VectorMeasure):
    """The distance max `|xᵢ − yᵢ|`.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Chebyshev())
    array([[4.]])
    """

    kind = "distance"
    formula = "chebyshev"


@with_parameters
class Minkowski(VectorMeasure):
    """The distance (Σ `|xᵢ − yᵢ|` ** p) ** (1 / p).

    Parameters
    ----------
    p : float
        Above 0, infinity included.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Minkowski(p=3)).round(3)
    array([[4.498]])
    """

    kind = "distance"
    formula = "minkowski"

    p: float = 2.0

    def check_parameters(self) -> None:
        if not (isinstance(self.p, Real) and self.p == np.inf):
            check_positive("p", self.p, "infinity")

    def _formula(self) -> tuple[str, dict[str, float]]:
        special = {1.0: "manhattan", 2.0: "euclidean", np.inf: "chebyshev"}
        return special.get(float(self.p), self.formula), {"p": float(self.p)}

    def pair_cost(self, samples: Rows) -> float:
        return super().pair_cost(samples) * (20 if self._formula()[0] == self.formula else 1)


class ChiSquared(VectorMeasure):
    """The distance Σ (xᵢ − yᵢ)² / (xᵢ + yᵢ), with 0 / 0 = 0. No value may be negative.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.ChiSquared())
    array([[3.8]])
    """

    kind = "distance"
    formula = "chi_squared"

    def describe_input(self, tags: InputTags) -> None:
        tags.sparse = tags.positive_only = True

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Rows:
        samples = super().read(X, dtype, name, work)
        refuse_negative(samples.values, X, name, "ChiSquared")
        return samples

    def pair_cost(self, samples: Rows) -> float:
        return 5 * super().pair_cost(samples)
