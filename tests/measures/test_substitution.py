import numpy as np
import pytest
from Bio.Align import substitution_matrices
from numpy.testing import assert_array_equal

import csim

pytestmark = pytest.mark.native

PLAIN = "# A comment.\n   A  C  G\nA  5 -4 -3\nC -2  6 -1\nG  0  1  7\n"
SCORES = [[5, -4, -3], [-2, 6, -1], [0, 1, 7]]


def scores_in(path):
    return csim.pairwise(list("ACG"), None, csim.Alignment(path, mode="global"))


@pytest.mark.parametrize("name", ["BLOSUM62", "BLOSUM50", "PAM250"])
def test_the_shipped_matrices_agree_with_biopythons_on_the_amino_acids(name):
    letters, theirs = list("ARNDCQEGHILKMFPSTWYV"), substitution_matrices.load(name)
    ours = csim.pairwise(letters, None, csim.Alignment(name.lower(), mode="global"))
    assert_array_equal(ours, [[theirs[a, b] for b in letters] for a in letters])


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.replace("  ", "\t").encode(),
        PLAIN.lower().rstrip().encode(),
        PLAIN.replace("\n", "  # déjà vu\n \n").encode("cp1252"),
        b"A C G\nG 0 1.0 +7\nA 5 -4 -3\nC -2 6 -1",
        b"A C G\n5 -4 -3\n-2 6 -1\n0 1 7",
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "matrix").write_bytes(saved)
    assert_array_equal(scores_in(tmp_path / "matrix"), SCORES)
    assert_array_equal(scores_in(str(tmp_path / "matrix")), SCORES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Nothing.", "no line of letters"),
        (PLAIN.replace(" 6 ", " "), "line 4 has 2 scores for 3 letters"),
        (PLAIN.replace("6", "nan"), "line 4 has 'nan'"),
        (PLAIN.replace("6", "6,5"), "line 4 has '6,5'"),
        (PLAIN.replace("G  0", "T  0"), "line 5 starts with 'T'"),
        (PLAIN.replace("G  0", "A  0"), "line 5 starts with 'A'"),
        (PLAIN[: PLAIN.index("G  0")], "no row for 'G'"),
        (PLAIN.replace("A  C", "A  A"), "line 2 must list"),
        ("A\n1\n2", "a row too many"),
        ("A\0", "not text in UTF-8"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "broken").write_text(text)
    with pytest.raises(ValueError, match=f"broken is no matrix.*{message}"):
        scores_in(tmp_path / "broken")


def test_a_fitted_model_needs_no_file(tmp_path):
    (tmp_path / "matrix").write_text(PLAIN)
    model = csim.NeighborsClassifier(csim.Alignment(tmp_path / "matrix")).fit(["AA", "GG"], [0, 1])
    (tmp_path / "matrix").unlink()
    assert_array_equal(model.predict(["GGA", "A"]), [1, 0])


def test_the_matrix_of_nucleotides_is_biopythons():
    theirs = substitution_matrices.load("NUC.4.4")
    ours = csim.pairwise(list(theirs.alphabet), None, csim.Alignment("nuc.4.4", mode="global"))
    assert_array_equal(ours, np.array(theirs))
    with pytest.raises(ValueError, match="'U' at position 1"):
        csim.pairwise(["AU"], None, csim.Alignment("NUC.4.4"))
