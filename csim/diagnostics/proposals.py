"""The measures that are worth comparing on some samples, going by their form."""

import re
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.sparse import issparse

from csim import defaults
from csim.blocks import Array, Work
from csim.measures.adtw import ADTW
from csim.measures.alignment import Alignment
from csim.measures.automatic import starting_measure
from csim.measures.combined import Combined
from csim.measures.dtw import DTW
from csim.measures.fingerprints import MinMax, Tanimoto
from csim.measures.gower import Gower
from csim.measures.levenshtein import Levenshtein
from csim.measures.ngrams import NGrams
from csim.measures.numeric import ChiSquared, Cosine, Euclidean, Manhattan
from csim.measures.shapelets import Shapelets
from csim.measures.tangent import TangentDistance
from csim.measures.time_series import TimeSeries
from csim.samples.fingerprints import holds_fingerprints
from csim.samples.frames import holds_only_numbers, is_frame, pandas_dtypes
from csim.samples.items import count_items, take_items
from csim.samples.outliers import scattered_rows
from csim.samples.series import read_series
from csim.samples.texts import holds_texts, read_texts

_NUCLEOTIDES = re.compile("[ACGTUN]+", re.IGNORECASE)
_RESIDUES = re.compile("[A-Z*]+")
_FLOAT = np.dtype(np.float64)


def propose(X: Any) -> list[Any]:
    if holds_texts(X):
        return _for_strings(read_texts(_some(X), "X").items)
    if holds_fingerprints(X):
        return [Tanimoto(), MinMax(), Cosine()]
    if issparse(X):
        return ["auto", Cosine(), *_for_amounts(X.tocsr().data, False)]
    if isinstance(starting_measure(X), Combined):
        return ["auto"]
    try:
        series = read_series(X, False, _FLOAT, "X", Work())
    except (ValueError, TypeError):  # It has text or gaps, as only a table may.
        return ["auto", Gower()]
    shapes = {each.shape for each in series.items}
    if len(shape := min(shapes)) == 2:
        return _for_arrays(shape, len(shapes) == 1 and not is_frame(X))
    if len(shapes) > 1:
        # Gaps at the ends of rows are padding, or else a table's last column has them.
        is_table = max(shapes)[0] < defaults.FEWEST_STEPS and len(getattr(X, "shape", ())) == 2
        return ["auto", Gower()] if is_table else _for_series("last", max(shapes)[0])
    if is_frame(X) and not holds_only_numbers(X, pandas_dtypes(X)):
        return ["auto", Gower()]
    return _for_rows(np.asarray(_some(series.items)))


def _some(X: Any) -> Any:
    return take_items(X, scattered_rows(count_items(X), defaults.PROPOSAL_ROWS))


def _for_strings(texts: list[str]) -> list[Any]:
    length, joined = np.median([*map(len, texts)]), "".join(texts)
    if length >= defaults.SEQUENCE_LETTERS and _NUCLEOTIDES.fullmatch(joined):
        return [NGrams(), Alignment("NUC.4.4")]
    if length >= defaults.SEQUENCE_LETTERS and _RESIDUES.fullmatch(joined):
        return [NGrams(), Alignment()]
    has_words = joined.count(" ") >= len(texts)
    found: list[Any] = [NGrams(), NGrams(unit="word") if has_words else NGrams(lowercase=False)]
    if length <= defaults.SHORT_STRING_LETTERS and find_spec("rapidfuzz"):
        found.append(Levenshtein(normalize=True))
    return found


def _for_rows(rows: Array) -> list[Any]:
    found = ["auto", Euclidean("standardize"), Manhattan("standardize"), Cosine()]
    totals = rows.sum(axis=1)
    found += _for_amounts(rows, bool(np.allclose(totals, totals[0], rtol=1e-3)))
    return found + (_for_series("last", rows.shape[1]) if _are_smooth(rows) else [])


def _for_amounts(values: Array, are_shares: bool) -> list[Any]:
    if np.isin(values, (0, 1)).all():
        return [Tanimoto()]
    is_counted = are_shares or (values == np.round(values)).all()
    return [MinMax(), ChiSquared()] if is_counted and (values >= 0).all() else []


def _for_arrays(shape: tuple[int, ...], may_be_images: bool) -> list[Any]:
    """Take the longer axis for time, unless the samples differ in length or have named columns."""
    is_turned = may_be_images and shape[0] < shape[1]
    found = _for_series("first" if is_turned else "last", shape[1 if is_turned else 0])
    low, high = defaults.IMAGE_SIDES
    is_image = may_be_images and low <= min(shape) and max(shape) <= high
    return [*found, TangentDistance()] if is_image else found


def _for_series(channels: str, length: int) -> list[Any]:
    most = defaults.SERIES_STEPS[1]
    elastic: dict[str, Any] = {"channels": channels, "max_length": most if length > most else None}
    return [
        TimeSeries(channels=channels),
        Shapelets(channels=channels),
        ADTW(**elastic),
        DTW(**elastic),
    ]


def _are_smooth(rows: Array) -> bool:
    """Whether columns are like their neighbours, as the steps of a series are."""
    if rows.shape[1] < defaults.FEWEST_STEPS:
        return False
    scores = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + np.finfo(_FLOAT).tiny)
    return bool(np.mean(scores[:, 1:] * scores[:, :-1]) > defaults.SMOOTH_CORRELATION)
