"""The measure that `similarity="auto"` starts from, by the kind of the samples."""

import re
from typing import Any

from scipy.sparse import issparse

from csim import defaults
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.fingerprints import MinMax
from csim.measures.ngrams import NGrams
from csim.measures.numeric import Euclidean
from csim.measures.parts import RESERVED_NAMES
from csim.measures.table_distance import TableDistance
from csim.samples.fingerprints import fingerprint_columns, holds_fingerprints
from csim.samples.frames import column_names
from csim.samples.matrices import is_crowded
from csim.samples.texts import free_text_columns, holds_texts


def starting_measure(X: Any) -> Measure:
    if issparse(X) and X.shape[-1] > defaults.NARROW_COLUMNS and not is_crowded(X):
        return Euclidean()
    if holds_texts(X):
        return NGrams()
    if holds_fingerprints(X):
        return MinMax()
    own: dict[int, Measure] = {position: NGrams() for position in free_text_columns(X)}
    own |= {position: MinMax() for position in fingerprint_columns(X)}
    return _with_parts(X, own) if own else TableDistance()


def _with_parts(X: Any, own: dict[int, Measure]) -> Combined:
    """Give each of these columns a part, under its own name if a part can have that."""
    labels, others = column_names(X), [k for k in range(X.shape[1]) if k not in own]
    parts: dict[str, tuple[Any, Any]] = {"table": ("auto", others)} if others else {}
    for position, measure in sorted(own.items()):
        name = re.sub("_+", "_", str(labels[position])) if labels else ""
        while not name or name in parts or name in RESERVED_NAMES:
            name = f"{name or 'column'} {position}"
        parts[name] = measure, position
    return Combined([(name, *part) for name, part in parts.items()])
