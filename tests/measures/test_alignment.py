from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord
from numpy.testing import assert_allclose, assert_array_equal

import csim
from tests.reference.sequences import alignment, matrix_of

pytestmark = pytest.mark.native

MATRICES = Path(csim.__file__).parent / "measures" / "matrices"
MODES = ["local", "global", "semi-global"]
AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"


def sequences(random, count, longest, letters=AMINO_ACIDS, shortest=1):
    lengths = random.integers(shortest, longest + 1, count)
    return ["".join(random.choice(list(letters), length)) for length in lengths]


def biopython(matrix, gap_open, gap_extend, mode):
    aligner = PairwiseAligner(
        mode="local" if mode == "local" else "global",
        open_gap_score=-gap_open,
        extend_gap_score=-gap_extend,
    )
    if isinstance(matrix, str):
        aligner.substitution_matrix = substitution_matrices.read(MATRICES / f"{matrix}.txt")
    else:
        aligner.match_score, aligner.mismatch_score = matrix
    if mode == "semi-global":
        aligner.end_gap_score = 0
    return aligner.score


def one(a, b, *arguments, **keywords):
    return csim.pairwise([a], [b], csim.Alignment(*arguments, **keywords))[0, 0]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "scoring",
    [
        ("BLOSUM62", 11, 1),
        ("BLOSUM50", 10, 0.5),
        ("PAM250", 3, 3),
        ("BLOSUM62", 200, 0),
        ("BLOSUM62", 0, 0),
        ((2, -3), 5, 2),
        ((3, 1), 2, 1),
        ((1000, -700), 900, 40),
        ((3e9, -1e9), 2e9, 1e9),
    ],
    ids=str,
)
def test_scores_equal_biopythons(level, random, scoring, mode):
    Y = sequences(random, 70, 90, AMINO_ACIDS + "BZX*")
    X = [*sequences(random, 6, 120), Y[3], Y[4][2:] + "W", Y[40] + Y[41]]
    measure = csim.Alignment(*scoring, mode)
    expected = matrix_of(biopython(*scoring, mode), X, Y)
    assert_array_equal(csim.pairwise(X, Y, measure), expected)
    assert_array_equal(csim.pairwise(Y, X[-2:], measure), expected[-2:].T)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("unit", [1, 0.3])
@pytest.mark.parametrize("counts", [(3, 35), (35, 2)])
def test_an_asymmetric_matrix_and_empty_sequences(level, random, mode, unit, counts):
    table = {(a, b): unit * int(random.integers(-6, 6)) for a in "ABC" for b in "ABC"}
    X, Y = (["", *sequences(random, count, 9, "ABC")] for count in counts)
    measure = csim.Alignment(table, 3 * unit, unit, mode)
    expected = matrix_of(alignment, X, Y, lambda *pair: table[pair], 3 * unit, unit, mode)
    assert_allclose(csim.pairwise(X, Y, measure), expected, atol=1e-12)
    assert not measure.symmetric


@pytest.mark.parametrize("mode", MODES)
def test_narrow_lanes_widen(level, random, mode):
    long = "".join(random.choice(list("WCHY"), 4000))
    Y = [long[:size] for size in (9, 24, 25, 26, 300)] + [long[:2000] + long[2003:], "A"]
    expected = matrix_of(biopython("BLOSUM62", 11, 1, mode), [long], Y)
    assert expected.max() > 2**15
    assert_array_equal(csim.pairwise([long], Y, csim.Alignment(mode=mode)), expected)


def test_scores_around_the_top_of_a_byte(level):
    X = ["A" * size for size in range(200, 270)]
    lengths = np.arange(200, 270)
    found = csim.pairwise(X, None, csim.Alignment((1, -1), 1, 1))
    assert_array_equal(found, np.minimum.outer(lengths, lengths))


def test_a_very_long_landmark_and_many_landmarks(random):
    Y = [*sequences(random, 1100, 12), "A" * 50_000 + "MKWWY"]
    expected = matrix_of(biopython("BLOSUM62", 11, 1, "local"), ["MKWWY", "HC"], Y)
    assert_array_equal(csim.pairwise(["MKWWY", "HC"], Y, "alignment"), expected)


def test_worked_values():
    assert one("mkw", "MKW", mode="global") == 21
    assert one("MUW", "MAW", mode="global") == one("MCW", "MAW", mode="global") == 16
    assert one("MoW", "MAW", mode="global") == 15
    assert one("U", "u") == one("U", "C") == 9
    bases = {(a, b): float(a == b) for a in "ACGT" for b in "ACGT"}
    with pytest.raises(ValueError, match="'U' at position 1, which the matrix lacks"):
        one("AU", "AC", matrix=bases)
    assert one("", "MK", mode="global") == -12
    assert one("", "MK") == one("XXX", "XXX", normalize=True) == 0
    assert one("AACCCGG", "AAGG", (2, -3), 5, 1, "global") == 1


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("matrix", ["BLOSUM62", (2, -1)], ids=str)
def test_normalisation(random, dtype, matrix, mode):
    X = sequences(random, 20, 80)
    raw = matrix_of(biopython(matrix, 11, 1, mode), X, X)
    measure = csim.Alignment(matrix, mode=mode, normalize=True)
    found = csim.pairwise(X, None, measure, dtype=dtype)
    assert_allclose(found, raw / np.sqrt(np.outer(raw.diagonal(), raw.diagonal())), rtol=1e-6)
    assert_array_equal(found.diagonal(), 1)
    assert_array_equal(csim.pairwise(X, X[7:8], measure, dtype=dtype), found[:, 7:8])


@pytest.mark.parametrize(
    "convert", [str.encode, Seq, MutableSeq, lambda s: SeqRecord(Seq(s)), list, tuple, np.str_]
)
@pytest.mark.parametrize("matrix", ["BLOSUM62", (1, -1)], ids=str)
def test_kinds_of_sequence(convert, matrix):
    X, measure = ["MKWV", "MKV", "HHW"], csim.Alignment(matrix, 2, 1)
    assert_array_equal(csim.pairwise([*map(convert, X)], X, measure), csim.pairwise(X, X, measure))


def test_a_single_column_holds_sequences():
    frame = pd.DataFrame({"protein": ["MKWV", "MKV"]})
    for X in (frame, frame.to_numpy(), frame.to_numpy().astype(str)):
        assert_array_equal(csim.pairwise(X, ["MKW"], "alignment"), [[21], [10]])
    with pytest.raises(ValueError, match="table of 2 columns"):
        csim.pairwise(frame.assign(name="a"), None, "alignment")


@pytest.mark.parametrize("size", [250, 256, 257, 70_000])
def test_alphabets_of_any_size(level, size):
    measure = csim.Alignment((1, -1), 1, 1)
    X = [[0, 1, 2], [size - 1], [size + 256], [-1], ["0"]]
    Y = [range(size), [0]]
    assert_array_equal(csim.pairwise(X, Y, measure), [[3, 1], [1, 0], [0, 0], [0, 0], [0, 0]])


def test_unicode():
    assert one("naïve 🙂 café", "ïve 🙂 cafe", (1, -1), 1, 1) == 9
    assert one("a", "A", (1, -1)) == 0


def test_mappings():
    blosum = substitution_matrices.read(MATRICES / "BLOSUM62.txt")
    assert one("MKW", "MRW", blosum) == 18
    triangle = {"AA": 2, "AB": -1, "BB": 3}
    assert one("BAB", "AAB", triangle, mode="global") == 4
    assert one("A", "B", {"A": {"A": 1, "B": 7}, "B": {"B": 1}}) == 7


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        (["MK", "M1K"], {}, "Sample 1 of X has '1' at position 1"),
        (["MK", None], {}, "item 1"),
        (["MK", 3], {}, "Sample 1 of X is no sequence"),
        ([["M", np.nan]], {"matrix": (1, -1)}, "missing token"),
        (["MK"], {"gap_open": 1, "gap_extend": 2}, "at least gap_extend"),
        (["MK"], {"gap_open": -11}, "cost of at least 0"),
        (["MK"], {"mode": "glocal"}, "mode must be"),
        (["MK"], {"matrix": "BLOSUM63"}, "no file, and none of BLOSUM62"),
        (["MK"], {"matrix": (-1, 2)}, "a match above"),
        (["MK"], {"matrix": {"MM": 1, "KK": 1}}, r"score for \('M', 'K'\)"),
        (["MK"], {"matrix": 4}, "matrix must be"),
    ],
)
def test_errors(X, parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        csim.pairwise(X, None, csim.Alignment(**parameters))
