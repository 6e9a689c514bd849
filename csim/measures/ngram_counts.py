"""Counts n-grams as `CountVectorizer` does, without a Python string for each occurrence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from csim.blocks import CHUNK_CELLS, Array

_SPACES, _WORD = re.compile(r"\s\s+"), re.compile(r"\w+")


@dataclass(frozen=True)
class NGramCounter:
    lengths: tuple[int, int]
    by_words: bool
    lowercase: bool

    def count(self, texts: Sequence[str], columns: dict[str, int], grows: bool) -> csr_array:
        """Return a row for each text. New n-grams are added to `columns`, or else ignored."""
        ends = np.cumsum([*map(len, texts)]) // CHUNK_CELLS
        cuts = [0, *np.flatnonzero(np.diff(ends)) + 1, len(texts)]
        parts = [self._count(texts[a:b], columns, grows) for a, b in pairwise(cuts)]
        for part in parts:
            part.resize(part.shape[0], len(columns))
        return csr_array(vstack(parts)) if len(parts) > 1 else parts[0]

    def _count(self, texts: Sequence[str], columns: dict[str, int], grows: bool) -> csr_array:
        rows, cols = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for grams, numbers, owners in self._occurrences(texts):
            found = (
                [columns.setdefault(gram, len(columns)) for gram in grams]
                if grows
                else [*map(columns.get, grams, repeat(-1))]
            )
            own = np.array(found, np.int64)[numbers]
            rows.append(owners[own >= 0])
            cols.append(own[own >= 0])
        places = np.concatenate(rows), np.concatenate(cols)
        return coo_array((np.ones(len(places[0])), places), (len(texts), len(columns))).tocsr()

    def _occurrences(self, texts: Sequence[str]) -> Iterator[tuple[list[str], Array, Array]]:
        """Yield for each length its n-grams, and each occurrence's n-gram and text."""
        texts = [text.lower() for text in texts] if self.lowercase else texts
        if self.by_words:
            pieces = [*map(_WORD.findall, texts)]
            words, known = [*chain.from_iterable(pieces)], dict[str, int]()
            tokens = np.array([known.setdefault(word, len(known)) for word in words], np.int64)
            sizes = [*map(len, pieces)]
        else:
            joined = "".join(texts := [_SPACES.sub(" ", text) for text in texts])
            tokens = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
            sizes = [*map(len, texts)]
        owners, ends = np.repeat(np.arange(len(texts)), sizes), np.cumsum(sizes)
        starts, numbers = np.arange(len(tokens)), np.zeros(len(tokens), np.int64)
        for length in range(1, min(self.lengths[1], max(sizes, default=0)) + 1):
            fits = starts + length <= ends[owners[starts]]
            starts, before = starts[fits], numbers[fits]
            # An n-gram is the one before it and a further token.
            keys = before << 32 | tokens[starts + (length - 1)]
            distinct, numbers = np.unique(keys, return_inverse=True)
            if length >= self.lengths[0]:
                examples = np.empty(len(distinct), np.int64)
                examples[numbers] = starts
                grams = [
                    " ".join(words[k : k + length]) if self.by_words else joined[k : k + length]
                    for k in examples.tolist()
                ]
                yield grams, numbers, owners[starts]
