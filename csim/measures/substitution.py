"""Substitution matrices: those that csim ships, files in NCBI's format, and mappings."""

import math
import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from csim.blocks import Array
from csim.support.parameters import invalid_parameter

NAMES = ("BLOSUM62", "BLOSUM50", "PAM250", "NUC.4.4")
MOST_LETTERS = 1024
LARGEST_SCORE = 1e100
_LARGEST_FILE = 2**24
_NUCLEOTIDES = {*"ACGTRYSWKMBDHVNX*-"}


@dataclass(frozen=True)
class Substitutions:
    """scores[i, j] is for letter i in the sample and letter j in the landmark."""

    alphabet: tuple[Hashable, ...]
    scores: Array
    # The letter that U scores as, unless the matrix has a row for it.
    selenocysteine: str = "C"

    def numbers(self) -> dict[Hashable, int]:
        """Return each letter's row. Case is ignored, and rare amino acids have stand-ins."""
        numbers = {letter: number for number, letter in enumerate(self.alphabet)}
        # Among nucleotides U is uracil, which is nothing like C.
        is_protein = "C" in numbers and not {*"ACGT"} <= numbers.keys() <= _NUCLEOTIDES
        for rare, usual in {"U": self.selenocysteine if is_protein else "X", "O": "X"}.items():
            if usual in numbers and rare not in map(_upper, self.alphabet):
                numbers[rare] = numbers[usual]
        return {k.swapcase(): n for k, n in numbers.items() if isinstance(k, str)} | numbers


def read_substitutions(matrix: Any) -> Substitutions:
    if isinstance(matrix, str) and matrix.upper() in NAMES:
        return _shipped(matrix.upper())
    if isinstance(matrix, str | os.PathLike):
        return _read_file(Path(matrix))
    if hasattr(matrix, "keys"):
        return _read_mapping(matrix)
    accepted = (", ".join(map(repr, NAMES)), "a file", "a mapping of pairs", "(match, mismatch)")
    raise invalid_parameter("matrix", matrix, *accepted)


def parse_ncbi(text: str) -> Substitutions:
    """Parse a line of letters, and then a row of scores for each, perhaps after its letter."""
    numbered = enumerate((line.partition("#")[0].split() for line in text.splitlines()), 1)
    lines = [(number, words) for number, words in numbered if words]
    if not lines:
        raise ValueError("it has no line of letters")
    (number, header), *rows = lines
    # Case tells letters apart only in a matrix that has both cases of one.
    fold = _upper if len({*map(_upper, header)}) == len(header) else str
    letters = [*map(fold, header)]
    if not len({*letters}) == len("".join(letters)) == len(letters) <= MOST_LETTERS:
        raise ValueError(
            f"line {number} must list up to {MOST_LETTERS} different letters, with spaces between"
        )
    scores: dict[str, list[float]] = {}
    for number, words in rows:
        is_named = len(rows[0][1]) != len(letters) or not _is_score(rows[0][1][0])
        if not is_named and len(scores) == len(letters):
            raise ValueError(f"line {number} is a row too many")
        letter, values = (fold(words[0]), words[1:]) if is_named else (letters[len(scores)], words)
        if letter not in letters or letter in scores:
            raise ValueError(f"line {number} starts with {words[0][:20]!r}, not with a new letter")
        if len(values) != len(letters):
            raise ValueError(f"line {number} has {len(values)} scores for {len(letters)} letters")
        if wrong := [value for value in values if not _is_score(value)]:
            raise ValueError(f"line {number} has {wrong[0][:20]!r} in place of a score")
        scores[letter] = [*map(float, values)]
    if absent := [letter for letter in letters if letter not in scores]:
        raise ValueError(f"it has no row for {absent[0]!r}")
    return Substitutions(tuple(letters), np.array([scores[letter] for letter in letters]))


@cache
def _shipped(name: str) -> Substitutions:
    return _read_file(Path(__file__).with_name("matrices") / f"{name}.txt")


def _read_file(path: Path) -> Substitutions:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LARGEST_FILE + 1)
    except (FileNotFoundError, IsADirectoryError):
        raise ValueError(
            f"matrix={str(path)!r} is no file, and none of {', '.join(NAMES)}."
        ) from None
    try:
        if len(text) > _LARGEST_FILE:
            raise ValueError(f"it is over {_LARGEST_FILE >> 20} MB")
        if "\0" in text:
            raise ValueError("it is not text in UTF-8")
        return parse_ncbi(text)
    except ValueError as error:
        raise ValueError(f"{path} is no matrix in NCBI's format: {error}.") from None


def _read_mapping(mapping: Any) -> Substitutions:
    """Read scores by pair. One that is given in one order only serves for both."""
    pairs = {}
    for key, value in mapping.items():
        if hasattr(value, "items"):
            pairs.update({(key, second): score for second, score in value.items()})
        elif isinstance(key, tuple | str) and len(key) == 2:
            pairs[key[0], key[1]] = value
        else:
            raise invalid_parameter("each key of matrix", key, "a pair of letters")
    alphabet = tuple(dict.fromkeys(letter for pair in pairs for letter in pair))
    if not 0 < len(alphabet) <= MOST_LETTERS:
        raise ValueError(f"matrix has {len(alphabet)} letters; it may have 1 to {MOST_LETTERS}.")
    scores = np.empty((len(alphabet),) * 2)
    for i, j in np.ndindex(scores.shape):
        pair = alphabet[i], alphabet[j]
        score = pairs.get(pair, pairs.get(pair[::-1]))
        if not (isinstance(score, Real) and _is_score(score)):
            raise invalid_parameter(f"The matrix's score for {pair}", score, "a finite number")
        scores[i, j] = score
    return Substitutions(alphabet, scores)


def _is_score(value: Any) -> bool:
    try:
        return math.fabs(float(value)) <= LARGEST_SCORE and "_" not in str(value)
    except (ValueError, OverflowError):
        return False


def _upper(letter: Any) -> Any:
    return letter.upper() if isinstance(letter, str) and letter.isascii() else letter
