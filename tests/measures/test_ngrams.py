from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer

import csim
from csim.measures.ngram_counts import NGramCounter

TEXTS = ["The cat sat", "the CAT sat on a mat", "dogs bark", "", "naïve café ☕", "a\x00b"]


def reference(samples, landmarks, pieces):
    """The cosine of (1 + log count) · idf, by dictionaries."""
    seen = Counter(gram for text in landmarks for gram in {*pieces(text)})

    def vector(text):
        counts = Counter(gram for gram in pieces(text) if gram in seen)
        idf = {gram: 1 + np.log((1 + len(landmarks)) / (1 + seen[gram])) for gram in counts}
        own = np.array([(1 + np.log(counts[g])) * idf[g] if g in counts else 0 for g in seen])
        return own / (np.linalg.norm(own) or 1)

    return np.array([*map(vector, samples)]) @ np.array([*map(vector, landmarks)]).T


@pytest.mark.parametrize(
    ("measure", "pieces"),
    [
        (csim.NGrams(2, lowercase=False), lambda t: [t[k : k + 2] for k in range(len(t) - 1)]),
        (
            csim.NGrams((1, 2)),
            lambda t: [*t.lower(), *(t.lower()[k : k + 2] for k in range(len(t) - 1))],
        ),
        (
            csim.NGrams(unit="word"),
            lambda t: t.lower().replace("\x00", " ").replace("☕", "").split(),
        ),
    ],
)
def test_values(measure, pieces):
    new = ["a cat", "zzz", "", *TEXTS]
    assert_allclose(csim.pairwise(new, TEXTS, measure), reference(new, TEXTS, pieces), atol=1e-12)


def test_containers():
    expected = csim.pairwise(TEXTS, None, "auto")
    assert_allclose(expected, csim.pairwise(TEXTS, None, "ngrams"))
    encoded = [text.encode() for text in TEXTS]
    for given in (np.array(TEXTS), pd.Series(TEXTS), pl.Series(TEXTS), (*TEXTS,), encoded):
        assert_allclose(csim.pairwise(given, None, "auto"), expected)
    assert_allclose(csim.pairwise(pd.DataFrame({"text": TEXTS}), None, csim.NGrams()), expected)


@pytest.mark.parametrize(("letters", "longest"), [("ACGT", 8), ("ACDEFGHIKLMNPQRSTVWY", 4)])
def test_smaller_alphabets_get_longer_ngrams(letters, longest, tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = ["".join(random.choice([*letters], 30)) + "GATTACAGATT" * label for label in y]
    model = csim.LandmarkClassifier(random_state=0).fit(X[:60], y[:60])
    assert model.similarity_.n_ == (1, longest)
    csim.save(model, tmp_path / "model")
    assert csim.load(tmp_path / "model").score(X[60:], y[60:]) == 1


@pytest.mark.parametrize(
    ("X", "measure", "message"),
    [
        (["a", None], csim.NGrams(), "missing value .* as item 1"),
        (["a", ["b"]], csim.NGrams(), "Sample 1 of X is a list, not a string"),
        (["a", b"\xff"], csim.NGrams(), "Sample 1 of X is not UTF-8"),
        (["ab", "c"], csim.NGrams(3), "No text is long enough"),
        (["", " "], csim.NGrams(unit="word"), "No text is long enough"),
        ("abc", csim.NGrams(), "must be a sequence of samples"),
        (["a"], csim.NGrams((3, 2)), "n must be"),
        (["a"], csim.NGrams(unit="byte"), "unit must be"),
    ],
)
def test_bad_input(X, measure, message):
    with pytest.raises((ValueError, TypeError), match=message):
        csim.pairwise(X, None, measure)


@pytest.mark.parametrize("unit", ["char", "word"])
@pytest.mark.parametrize("lengths", [(1, 1), (1, 4), (3, 5)])
def test_the_counts_are_those_of_count_vectorizer(unit, lengths, random, monkeypatch):
    monkeypatch.setattr("csim.measures.ngram_counts.CHUNK_CELLS", 500)
    letters = [*"abİ  \t\n.😀\x00"]
    texts = ["".join(letters[k] for k in random.integers(10, size=n)) for n in range(90)]
    pattern = r"\w+" if unit == "word" else None
    peer = CountVectorizer(analyzer=unit, ngram_range=lengths, token_pattern=pattern)
    counter, columns = NGramCounter(lengths, unit == "word", True), {}
    peer.fit(texts[::2])
    counter.count(texts[::2], columns, grows=True)
    assert columns.keys() == peer.vocabulary_.keys()
    found = counter.count(texts, peer.vocabulary_, grows=False)
    np.testing.assert_array_equal(found.toarray(), peer.transform(texts).toarray())
