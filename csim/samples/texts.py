"""Reads texts, and tells a column of free text from one of categories or ids."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from csim import defaults
from csim.samples.columns import cells_with_gaps, take_columns
from csim.samples.frames import cells_of, is_frame, is_series, numpy_dtypes, text_columns
from csim.samples.items import Items, read_items, take_items
from csim.samples.outliers import scattered_rows
from csim.samples.sequences import as_text, only_column

# Letters between spaces and punctuation, or one sign of a script that has no spaces.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|(?<![\w-])[^\W\d_]{2,}(?![\w-])")
_NUMBER = re.compile(r"\d+")


class Texts(Items):
    items: list[str]


def read_texts(X: Any, name: str) -> Texts:
    texts = read_items(only_column(X, name), name)
    for number, item in enumerate(texts):
        if type(item) is not str:
            is_bytes = isinstance(item, bytes | bytearray)
            try:
                texts[number] = item.decode() if is_bytes else as_text(item)
            except UnicodeDecodeError:
                raise ValueError(f"Sample {number} of {name} is not UTF-8. Decode it.") from None
            if texts[number] is None:
                raise TypeError(
                    f"Sample {number} of {name} is a {type(item).__name__}, not a string. Convert "
                    "it, and join a list of tokens with spaces."
                )
    return Texts(texts)


def filled_texts(column: Any) -> list[Any]:
    """Return a table's column for `read_texts`. A gap is empty, and a parsed number is text."""
    cells = cells_with_gaps(only_column(column, "The column"))
    return [str(c) if isinstance(c, int | float) else "" if c is None else c for c in cells]


def holds_texts(X: Any) -> bool:
    """Whether X is a flat sequence of strings, going by its first that is no gap."""
    is_flat = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    if not (is_flat or is_series(X)):
        return False
    cells = cells_with_gaps(take_items(X, np.arange(min(len(X), defaults.TEXT_ROWS))))
    return as_text(next((cell for cell in cells if cell is not None), None)) is not None


def are_mostly_distinct(column: Any) -> bool:
    """Whether a column of strings has too many different ones to be a category's."""
    texts = _some_texts(column)
    return len({*texts}) > max(defaults.DISTINCT_SHARE * len(texts), 1)


def is_free_text(column: Any) -> bool:
    """Whether a column holds words, in more arrangements than a category has levels."""
    distinct = {*(texts := _some_texts(column))}
    # "Order 17" and "Order 18" are ids, not two texts.
    if len({_NUMBER.sub("", text) for text in distinct}) <= defaults.FEW_LEVELS:
        return False
    words, numbers = (_mean_count(each, distinct) for each in (_WORD, _NUMBER))
    are_varied = len(distinct) > defaults.DISTINCT_SHARE * len(texts)
    return words >= defaults.FREE_TEXT_WORDS or (
        are_varied and words >= defaults.SHORT_TEXT_WORDS and words > numbers
    )


def free_text_columns(X: Any) -> list[int]:
    """Return the positions of a table's columns of free text. A categorical type rules one out."""
    candidates: Sequence[int] = ()
    if is_frame(X):
        candidates = () if numpy_dtypes(X) is not None else text_columns(X)
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUT":
        candidates = range(X.shape[1])
    return [position for position in candidates if is_free_text(take_columns(X, position))]


def _some_texts(column: Any) -> list[str]:
    some = take_items(column, scattered_rows(len(column), defaults.TEXT_ROWS))
    if is_series(some) and cells_of(some).levels is not None:
        return []
    return [cell for cell in cells_with_gaps(some) if isinstance(cell, str) and cell.strip()]


def _mean_count(pattern: re.Pattern[str], texts: Iterable[str]) -> float:
    return float(np.mean([len(pattern.findall(text[:200])) for text in texts]))
