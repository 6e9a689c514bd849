"""The measures on sequences, series and sparse rows, and a user's own function."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import csim
from benchmarks.data import Datasets
from benchmarks.race import Rival, race, same_values

BLOSUM62 = Path(csim.__file__).parent / "measures" / "matrices" / "BLOSUM62.txt"


def smith_waterman(datasets: Datasets) -> Iterator[bool]:
    import parasail
    import pyopal
    from Bio.Align import PairwiseAligner, substitution_matrices
    from scoring_matrices import ScoringMatrix

    proteins = np.random.default_rng(0).permutation(datasets.arrays("scop40")["X"]).tolist()
    X, Y = proteins[:500], proteins[500:1012]
    table = substitution_matrices.read(BLOSUM62)
    matrix = ScoringMatrix(np.array(table), alphabet=table.alphabet)
    opal = pyopal.Aligner(matrix, gap_open=11, gap_extend=1)
    theirs = parasail.Matrix(str(BLOSUM62))
    aligner = PairwiseAligner(
        mode="local", substitution_matrix=table, open_gap_score=-11, extend_gap_score=-1
    )

    def by_opal(overflow: str) -> np.ndarray:
        order = np.argsort([len(y) for y in Y])[::-1]  # It is fastest with the longest first.
        database = pyopal.Database([Y[j] for j in order], alphabet=table.alphabet)
        found = [[r.score for r in opal.align(x, database, overflow=overflow)] for x in X]
        return np.array(found)[:, np.argsort(order)]

    def by_parasail(method: str, width: str) -> np.ndarray:
        align = getattr(parasail, f"sw_{method}_profile_{width}")
        profiles = (getattr(parasail, f"profile_create_{width}")(x, theirs) for x in X[:100])
        return np.array([[align(profile, y, 11, 1).score for y in Y] for profile in profiles])

    def share(count: int) -> float:
        return sum(map(len, X[:count])) / sum(map(len, X))

    cells = sum(map(len, X)) * sum(map(len, Y))
    yield race(
        f"Smith-Waterman, BLOSUM62, 500 x 512 SCOP40 domains, {cells / 1e9:.1f} billion cells",
        lambda: csim.pairwise(X, Y, csim.Alignment()),
        [
            *(
                Rival(
                    f"pyopal, {way}", partial(by_opal, way), 3, headline="Smith–Waterman (pyopal)"
                )
                for way in ("buckets", "simple")
            ),
            *(
                Rival(
                    f"parasail, {method} {width}",
                    partial(by_parasail, method, width),
                    4,
                    share(100),
                )
                for method in ("striped", "scan")
                for width in ("sat", "16")
            ),
            Rival(
                "Biopython",
                lambda: np.array([[aligner.score(x, y) for y in Y] for x in X[:3]]),
                share=share(3),
            ),
        ],
        same_values(0),
        one_thread=True,
    )


def dtw(datasets: Datasets) -> Iterator[bool]:
    from dtaidistance.dtw import distance_matrix_fast

    arrays = datasets.arrays("ucr_trace")
    both = np.vstack([arrays["X_test"], arrays["X_train"]])
    block = ((0, 100), (100, 200))

    def theirs() -> np.ndarray:
        return np.reshape(distance_matrix_fast(both, block=block, compact=True), (100, 100))

    for dtype, target, tolerance in ((np.float32, 20, 1e-5), (np.float64, 10, 1e-12)):
        X, Y = np.split(both.astype(dtype), 2)
        yield race(
            f"DTW, UCR Trace, 100 x 100 series of 275 steps, {dtype.__name__}",
            partial(csim.pairwise, X, Y, "dtw"),
            [
                Rival(
                    "dtaidistance, parallel C",
                    theirs,
                    target,
                    headline="Dynamic time warping (dtaidistance)",
                )
            ],
            same_values(tolerance),
            one_thread=True,
        )


def sparse_cosine(datasets: Datasets) -> Iterator[bool]:
    texts = datasets.arrays("sms_spam")["X"]
    words = TfidfVectorizer().fit_transform(texts)
    letters = TfidfVectorizer(analyzer="char", ngram_range=(1, 4)).fit_transform(texts[:4500])
    some = np.random.default_rng(0).choice(len(texts), 512, replace=False)
    for unit, X, Y in (
        ("words", words, words[some]),
        ("words", words[:4500], None),
        ("1- to 4-grams", letters, None),
        ("1- to 4-grams", letters.astype(np.float32), None),
    ):
        shape = f"{X.shape[0]} x {(X if Y is None else Y).shape[0]}"
        yield race(
            f"Cosine, TF-IDF of the SMS set's {unit}, {shape}, {X.shape[1]} columns, {X.dtype}",
            partial(csim.pairwise, X, Y, csim.Cosine()),
            [Rival("cosine_similarity", partial(cosine_similarity, X, Y), 2)],
            same_values(1e-12 if X.dtype == np.float64 else 1e-5),
            one_thread=True,
        )


def compiled(_datasets: Datasets) -> Iterator[bool]:
    def canberra(x: list[float], y: list[float]) -> float:
        total = 0.0
        for a, b in zip(x, y, strict=True):
            if size := abs(a) + abs(b):
                total += abs(a - b) / size
        return total

    X = np.random.default_rng(0).normal(size=(4000, 16))
    # Lists of floats are Python's fastest form for rows this short.
    rows, in_python = X.tolist(), csim.Function(canberra, "distance")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            Path(__file__).parents[1] / "examples" / "compiled", folder, dirs_exist_ok=True
        )
        build = [sys.executable, "setup.py", "build_ext", "--inplace"]
        subprocess.run(build, cwd=folder, check=True, capture_output=True)
        sys.path.append(folder)
        yield race(
            "The Canberra distance in Cython, through Compiled, 4000 x 512, 16 dimensions",
            lambda: csim.pairwise(X, X[:512], csim.Compiled("canberra:canberra", "distance")),
            [
                Rival(
                    "Python, Function",
                    lambda: csim.pairwise(rows[:400], rows[:512], in_python),
                    50,
                    0.1,
                ),
                Rival(
                    "the same in two processes",
                    lambda: csim.pairwise(rows[:1000], rows[:512], in_python, n_jobs=2),
                    share=0.25,
                ),
            ],
            same_values(1e-12),
            one_thread=True,
        )


SUITES = (smith_waterman, dtw, sparse_cosine, compiled)
