"""The table of all measures, and the way from what was given as `similarity` to one of them."""

from typing import Any

from csim.measures import numeric
from csim.measures.adtw import ADTW
from csim.measures.alignment import Alignment
from csim.measures.automatic import starting_measure
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.compiled import Compiled
from csim.measures.dtw import DTW
from csim.measures.emd import EMD
from csim.measures.fingerprints import MinMax, Tanimoto
from csim.measures.function import Function
from csim.measures.gower import Gower
from csim.measures.levenshtein import Levenshtein
from csim.measures.msm import MSM
from csim.measures.ngrams import NGrams
from csim.measures.precomputed import Precomputed
from csim.measures.shapelets import Shapelets
from csim.measures.table_distance import TableDistance
from csim.measures.tangent import TangentDistance
from csim.measures.time_series import TimeSeries
from csim.support.parameters import invalid_parameter, is_word

# A line here gives a measure its name in `similarity="..."`, and a place in saved models.
MEASURES: dict[str, type[Measure]] = {
    "adtw": ADTW,
    "alignment": Alignment,
    "auto": TableDistance,
    "chebyshev": numeric.Chebyshev,
    "chi_squared": numeric.ChiSquared,
    "combined": Combined,
    "compiled": Compiled,
    "cosine": numeric.Cosine,
    "dtw": DTW,
    "emd": EMD,
    "euclidean": numeric.Euclidean,
    "function": Function,
    "gaussian": numeric.Gaussian,
    "gower": Gower,
    "histogram_intersection": numeric.HistogramIntersection,
    "laplacian": numeric.Laplacian,
    "levenshtein": Levenshtein,
    "linear": numeric.Linear,
    "manhattan": numeric.Manhattan,
    "minkowski": numeric.Minkowski,
    "minmax": MinMax,
    "msm": MSM,
    "ngrams": NGrams,
    "polynomial": numeric.Polynomial,
    "precomputed": Precomputed,
    "shapelets": Shapelets,
    "sigmoid": numeric.Sigmoid,
    "squared_euclidean": numeric.SquaredEuclidean,
    "tangent_distance": TangentDistance,
    "tanimoto": Tanimoto,
    "time_series": TimeSeries,
}
# A class's name in lower case serves too.
_SPELLINGS = {name.replace("_", ""): name for name in MEASURES} | {
    "cityblock": "manhattan",
    "rbf": "gaussian",
    "sqeuclidean": "squared_euclidean",
    "tangent": "tangent_distance",
}
_AMBIGUOUS = {
    "combined": "Say of what: csim.Combined([(name, measure, columns), ...]).",
    "compiled": "Say which function: csim.Compiled(f, kind).",
    "function": "Say which function: csim.Function(f, kind).",
    "cosine": "It is a similarity in some libraries and a distance in others. "
    "csim.Cosine() is the similarity.",
    "chi2": "It is a kernel in some libraries and a distance in others. csim.ChiSquared() is the "
    "distance; with transfer=csim.Exponential(rate) it acts as the kernel.",
    "precomputed": "Say what the matrix holds: csim.Precomputed('similarity') or "
    "csim.Precomputed('distance').",
}


def as_measure(similarity: Any, X: Any = None) -> Measure:
    """Return a measure with checked parameters. X tells which one "auto" starts from."""
    if is_word(similarity, "auto"):
        similarity = starting_measure(X)
    if isinstance(similarity, Measure):
        similarity.check_parameters()
        return similarity if X is None else similarity.for_input(X)
    if isinstance(similarity, str):
        if similarity in _AMBIGUOUS:
            raise ValueError(f"similarity={similarity!r} is ambiguous. {_AMBIGUOUS[similarity]}")
        if make := MEASURES.get(_SPELLINGS.get(similarity, similarity)):
            return as_measure(make(), X)
    elif isinstance(similarity, type) and issubclass(similarity, Measure):
        raise ValueError(f"similarity needs an instance: csim.{similarity.__name__}(...).")
    elif callable(similarity):
        raise ValueError(
            "similarity is a bare function, which doesn't say whether larger means closer. Wrap "
            "it: csim.Function(f, kind='similarity') or csim.Function(f, kind='distance')."
        )
    names = ", ".join(map(repr, sorted(MEASURES.keys() - _AMBIGUOUS.keys())))
    raise invalid_parameter(
        "similarity", similarity, "a measure, such as csim.Gaussian(),", f"one of {names}"
    )


def measure_to_fit(similarity: Any, X: Any) -> Measure:
    """Like `as_measure`, but a fitted `Combined` reads all its parts again."""
    has_parts = isinstance(similarity, Combined)
    return as_measure(similarity.unfitted() if has_parts else similarity, X)
