"""Turns what was given as `similarity` into a measure."""

from collections.abc import Callable
from typing import Any

from scipy.sparse import issparse

from csim.parameters import is_word, refuse
from csim.runtime import Work
from csim.similarities import numeric
from csim.similarities.alignment import Alignment
from csim.similarities.dtw import DTW
from csim.similarities.emd import EMD
from csim.similarities.gower import Gower
from csim.similarities.levenshtein import Levenshtein
from csim.similarities.measure import Measure, Samples
from csim.similarities.precomputed import Precomputed
from csim.similarities.table_distance import TableDistance
from csim.similarities.tangent import TangentDistance
from csim.similarities.vector import VECTOR_MEASURES

_NARROW = 64
_BY_NAME: dict[str, Callable[[], Measure]] = {
    "auto": TableDistance,
    "alignment": Alignment,
    "cityblock": numeric.Manhattan,
    "dtw": DTW,
    "emd": EMD,
    "gower": Gower,
    "levenshtein": Levenshtein,
    "rbf": numeric.Gaussian,
    "tangent_distance": TangentDistance,
    **VECTOR_MEASURES,
}
# A class's name in lower case serves too.
_SPELLINGS = {name.replace("_", ""): name for name in _BY_NAME} | {
    "sqeuclidean": "squared_euclidean",
    "tangent": "tangent_distance",
}

_AMBIGUOUS = {
    "cosine": "It is a similarity in some libraries and a distance in others. "
    "csim.Cosine() is the similarity.",
    "chi2": "It is a kernel in some libraries and a distance in others. csim.ChiSquared() is the "
    "distance; with transfer=csim.Exponential(rate) it acts as the kernel.",
    "precomputed": "Say what the matrix holds: csim.Precomputed('similarity') or "
    "csim.Precomputed('distance').",
}


def as_measure(similarity: Any, X: Any = None) -> Measure:
    """Its parameters are checked. A measure is returned as it is. X tells what "auto" starts as."""
    # A narrow or crowded sparse matrix is a table that happens to be stored so.
    is_wide = issparse(X) and X.shape[-1] > _NARROW and 4 * X.nnz < X.shape[0] * X.shape[-1]
    if is_word(similarity, "auto") and is_wide:
        return numeric.Euclidean()
    if isinstance(similarity, Measure):
        similarity._check_parameters()
        return similarity
    if isinstance(similarity, str):
        if similarity in _AMBIGUOUS:
            raise ValueError(f"similarity={similarity!r} is ambiguous. {_AMBIGUOUS[similarity]}")
        if make := _BY_NAME.get(_SPELLINGS.get(similarity, similarity)):
            return make()
    elif isinstance(similarity, type) and issubclass(similarity, Measure):
        raise ValueError(f"similarity needs an instance: csim.{similarity.__name__}(...).")
    elif callable(similarity):
        raise ValueError(
            "similarity is a bare function, which doesn't say whether larger means closer. Wrap "
            "it: csim.Function(f, kind='similarity') or csim.Function(f, kind='distance')."
        )
    names = ", ".join(map(repr, sorted(_BY_NAME.keys() - _AMBIGUOUS.keys())))
    raise refuse("similarity", similarity, "a measure, such as csim.Gaussian(),", f"one of {names}")


def with_constants(measure: Measure, samples: Samples, work: Work) -> Measure:
    """For use without a model. A fitted measure keeps the constants that it has."""
    if measure._learned() and not isinstance(measure, Precomputed):
        return measure
    if measure._needs_labels:
        raise ValueError(
            "feature_scale='learn' is learned by an estimator. Fit one, and pass its similarity_."
        )
    return measure._fitted_on(samples, work)
