"""A damaged substitution matrix is refused by name, or gives the scores that it holds."""

from pathlib import Path

import numpy as np

import csim
from fuzz.mutation import mutated
from tests.reference.sequences import alignment, matrix_of

_FILE = b"# Small.\n   A  C  G  X\nA  5 -4 -3 0\nC -2  6 -1 0\nG  0  1  7 0\nX -1 -1 -1 -1\n"
_WORDS = [
    b" ",
    b"\n",
    b"\r",
    b"#",
    b"-",
    b".5",
    b"nan",
    b"inf",
    b"1e99",
    b"1e999",
    b"127",
    b"40000",
]
_WORDS += [b"a", b"1", b"\0", "ß".encode(), "İ".encode(), "٣".encode(), b"\xef\xbb\xbf"]


def try_case(random: np.random.Generator, folder: Path) -> str:
    path, mode = folder / "matrix", str(random.choice(["local", "global", "semi-global"]))
    path.write_bytes(mutated(_FILE, random, _WORDS))
    try:
        measure = csim.LandmarkEmbedding(csim.Alignment(path, 3, 1, mode)).fit([""]).similarity_
    except ValueError as error:
        if "is no matrix in NCBI's format" not in str(error):
            raise
        return "refused"
    places = [random.integers(len(measure.alphabet_), size=length) for length in (1, 4, 9)]
    words = [[measure.alphabet_[k] for k in each] for each in places]
    expected = matrix_of(alignment, places, places, lambda a, b: measure.scores_[a, b], 3, 1, mode)
    slack = 1e-12 * np.abs(measure.scores_).max()
    np.testing.assert_allclose(csim.pairwise(words, None, measure), expected, atol=slack)
    return "read"
