"""A similarity of texts and sequences by the short runs of letters or words that they share."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.utils import InputTags

from csim import defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, Measure
from csim.measures.ngram_counts import NGramCounter
from csim.measures.numeric import Linear
from csim.samples.outliers import scattered_rows
from csim.samples.ragged import typical_length
from csim.samples.rows import Rows
from csim.samples.texts import Texts, read_texts
from csim.support.constructors import with_parameters
from csim.support.parameters import (
    check_choice,
    check_count,
    check_flag,
    invalid_parameter,
    is_word,
)
from csim.support.state import require, require_array

_ACCEPTED = "'auto'", "a pair (shortest, longest)"


@with_parameters
class NGrams(Measure[Texts]):
    """The cosine of TF-IDF counts of n-grams, for text, k-mers and SMILES.

    A count c becomes 1 + log c. N-grams that no training text has are ignored, and a text with
    none but those has the similarity 0 to all.

    Parameters
    ----------
    n : int, (shortest, longest) or "auto"
        One number is that length alone. "auto" takes single words, or characters from 1 up to the
        length at which n-grams become rare: 4 for English and for proteins, and more for DNA.
    unit : "char" or "word"
    lowercase : bool
        Turn it off where case has meaning, as in SMILES.

    Attributes
    ----------
    n_ : (shortest, longest)
    vocabulary_ : tuple of str
    idf_ : array
        Each n-gram's weight, 1 + log((1 + texts) / (1 + texts that have it)).

    Examples
    --------
    >>> import csim
    >>> csim.pairwise(["ab"], ["ac", "bc"], csim.NGrams(n=1)).round(3)
    array([[0.576, 0.576]])
    """

    kind = "similarity"
    symmetric = is_definite = is_bounded = is_sparse = True
    saved_attributes = ("n_", "vocabulary_", "idf_")

    n: int | tuple[int, int] | str = "auto"
    unit: str = "char"
    lowercase: bool = True

    def check_parameters(self) -> None:
        if not is_word(self.n, "auto"):
            _as_range(self.n)
        check_choice("unit", self.unit, ("char", "word"))
        check_flag("lowercase", self.lowercase)

    def describe_input(self, tags: InputTags) -> None:
        tags.string = tags.one_d_array = True

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Texts:
        return read_texts(X, name)

    def learn(self, samples: Texts, work: Work) -> None:
        self.n_ = self._automatic_range(samples) if is_word(self.n, "auto") else _as_range(self.n)
        columns: dict[str, int] = {}
        counts = self._counter.count(samples.items, columns, grows=True)
        if not columns:
            raise ValueError(f"No text is long enough for an n-gram of {self.n_[0]} {self.unit}s.")
        self.vocabulary_ = tuple(sorted(columns))
        counts = counts[:, [*map(columns.get, self.vocabulary_)]]
        self.idf_: Array = 1 + np.log((1 + len(samples)) / (1 + np.bincount(counts.indices)))
        samples.memo.set(self.idf_, self._weighted(counts))

    def restore(self, width: int | None) -> None:
        super().restore(width)
        _as_range(self.n_)
        words = self.vocabulary_
        are_words = type(words) is tuple and {*map(type, words)} == {str}
        require(are_words and len({*words}) == len(words), "vocabulary_ is wrong")
        require_array(self.idf_, "idf_", (len(words),))

    def pair_cost(self, samples: Texts) -> float:
        return 1 + 0.05 * typical_length(samples)

    def prepare(self, landmarks: Texts, dtype: DType, work: Work) -> Comparer[Texts]:
        columns, products = {gram: k for k, gram in enumerate(self.vocabulary_)}, Linear()

        def rows(texts: Texts) -> Rows:
            if (features := texts.memo.get(self.idf_)) is None:
                features = self._weighted(self._counter.count(texts.items, columns, grows=False))
                texts.memo.set(self.idf_, features)
            return Rows(features.astype(dtype, copy=False))

        compare_rows = products.prepare(rows(landmarks), dtype, work)

        def compare(samples: Texts, work: Work) -> Blocks:
            return compare_rows(rows(samples), work)

        return compare

    @property
    def _counter(self) -> NGramCounter:
        return NGramCounter(self.n_, self.unit == "word", bool(self.lowercase))

    def _weighted(self, counts: csr_array) -> csr_array:
        counts.sort_indices()
        counts.data = (1 + np.log(counts.data)) * self.idf_[counts.indices]
        return csr_array(normalize(counts, copy=False)) if counts.nnz else counts

    def _automatic_range(self, samples: Texts) -> tuple[int, int]:
        if self.unit == "word":
            return 1, 1
        text = "".join(samples.take(scattered_rows(len(samples), defaults.TEXT_ROWS)).items)
        text = text.lower() if self.lowercase else text
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        shares = np.unique(points, return_counts=True)[1] / max(len(points), 1)
        bits = max(-float(shares @ np.log2(shares)), 1)
        return 1, int(np.clip(round(defaults.NGRAM_BITS / bits), *defaults.LONGEST_NGRAMS))


def _as_range(n: Any) -> tuple[int, int]:
    ends = n if isinstance(n, tuple | list) and len(n) == 2 else (n, n)
    shortest, longest = (check_count("n", each, *_ACCEPTED) for each in ends)
    if shortest > longest:
        raise invalid_parameter("n", n, "a positive integer", *_ACCEPTED)
    return shortest, longest
