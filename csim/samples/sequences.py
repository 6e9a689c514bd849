"""Reads sequences of letters or tokens, and numbers their items."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set, Sized
from itertools import chain, repeat
from typing import Any, TypeAlias

import numpy as np

from csim.blocks import Array
from csim.samples.frames import as_frame, is_frame
from csim.samples.items import Items, is_missing, read_items
from csim.support.limits import LONGEST_SEQUENCE, check_limit

Tokens: TypeAlias = str | tuple[Hashable, ...]


class Sequences(Items):
    """Strings, or tuples of tokens."""

    items: list[Tokens]


def only_column(X: Any, name: str) -> Any:
    """Return the column of a table that has one, and anything but a table as it is."""
    if is_frame(X):
        if X.shape[1] != 1:
            raise ValueError(
                f"{name} is a table of {X.shape[1]} columns. Pass the one that holds the sequences."
            )
        return as_frame(X)[:, 0].to_native()
    if isinstance(X, np.ndarray) and X.shape[1:] == (1,) and X.dtype.kind in "OSU":
        return X[:, 0]
    return X


def read_sequences(X: Any, name: str) -> Sequences:
    sequences = read_items(only_column(X, name), name)
    for number, item in enumerate(sequences):
        if isinstance(item, Sized) and len(item) > LONGEST_SEQUENCE:
            check_limit(len(item), LONGEST_SEQUENCE, f"Sample {number} of {name}", "items")
        if type(item) is not str:
            try:
                sequences[number] = _as_tokens(item)
            except (TypeError, ValueError) as error:
                raise type(error)(f"Sample {number} of {name} is no sequence: {error}.") from None
    return Sequences(sequences)


def as_text(item: Any) -> str | None:
    """Return the letters of a str, of bytes, or of Biopython's Seq or SeqRecord."""
    if records := sys.modules.get("Bio.SeqRecord"):
        item = item.seq if isinstance(item, records.SeqRecord) else item
    if seq := sys.modules.get("Bio.Seq"):
        item = bytes(item) if isinstance(item, seq.Seq | seq.MutableSeq) else item
    if isinstance(item, bytes | bytearray):
        return item.decode("latin-1")
    return str.__str__(item) if isinstance(item, str) else None


def number_tokens(
    sequences: Sequence[Tokens], numbers: Mapping[Hashable, int], other: int
) -> Array:
    """Return the number of each token in turn, or `other` if it has none."""
    if not are_all_text(sequences):
        found = map(numbers.get, chain.from_iterable(sequences), repeat(other))
        return np.fromiter(found, np.int32, sum(map(len, sequences)))
    text = "".join(map(str, sequences))
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    table = np.full(int(points.max(initial=0)) + 1, other, np.int32)
    for token, number in numbers.items():
        if isinstance(token, str) and len(token) == 1 and ord(token) < len(table):
            table[ord(token)] = number
    return table.take(points)


def vocabulary_of(sequences: Iterable[Tokens]) -> dict[Hashable, int]:
    return {token: n for n, token in enumerate(dict.fromkeys(chain.from_iterable(sequences)))}


def are_all_text(sequences: Sequence[Tokens]) -> bool:
    return set(map(type, sequences)) <= {str}


def _as_tokens(item: Any) -> Tokens:
    if (text := as_text(item)) is not None:
        return text
    if isinstance(item, Mapping | Set) or not isinstance(item, Iterable):
        raise TypeError(f"it is a {type(item).__name__}, not a string or a list of tokens")
    tokens = tuple(item.tolist() if hasattr(item, "tolist") else item)
    for token in set(tokens):
        if is_missing(token):
            raise ValueError(f"it has a missing token ({token})")
    return tokens
