"""The edit distance, which RapidFuzz computes."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Blocks, Rows, row_numbers
from csim.extras import import_extra
from csim.inputs.items import take_items
from csim.inputs.tokens import Tokens, are_all_text, number_tokens, read_sequences, vocabulary_of
from csim.parameters import check_flag
from csim.runtime import Work
from csim.similarities.measure import Comparer
from csim.similarities.ragged import ListMeasure, offsets_of, typical_length

# Ctrl-C waits for the end of a chunk.
_CHUNK_NANOSECONDS = 2e8


class Levenshtein(ListMeasure):
    """The fewest insertions, deletions and substitutions that turn one sequence into another.

    It takes the samples that `Alignment` takes, and needs the extra `csim-learn[levenshtein]`.

    Parameters
    ----------
    normalize : bool
        Whether to divide by the length of the longer sequence.
    """

    kind = "distance"
    symmetric = True

    def __init__(self, normalize: bool = False) -> None:
        self.normalize = normalize

    def _check_parameters(self) -> None:
        check_flag("normalize", self.normalize)
        _rapidfuzz()

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> list[Tokens]:
        return read_sequences(X, name)

    def _pair_cost(self, samples: list[Tokens]) -> float:
        length = typical_length(samples)
        return 50 + 3 * length * (1 + length / 64)

    def _prepare(self, landmarks: list[Tokens], dtype: np.dtype[Any], work: Work) -> Comparer:
        return partial(self._blocks, landmarks, dtype)

    def _blocks(
        self, landmarks: list[Tokens], dtype: np.dtype[Any], samples: list[Tokens], work: Work
    ) -> Blocks:
        rapidfuzz = _rapidfuzz()
        metric = rapidfuzz.distance.Levenshtein
        scorer = metric.normalized_distance if self.normalize else metric.distance
        row_cost = (self._pair_cost(samples) * self._pair_cost(landmarks)) ** 0.5 * len(landmarks)
        own, others = _as_rapidfuzz_takes(samples, landmarks)

        def produce(rows: Rows) -> _core.Producer:
            some = take_items(own, row_numbers(rows))
            workers = work.threads(len(some) * row_cost)
            values = rapidfuzz.process.cdist(
                some, others, scorer=scorer, dtype=dtype.type, workers=workers
            )
            return _core.stored(values, None, None)

        at_once = max(1, min(CHUNK_CELLS // len(landmarks), int(_CHUNK_NANOSECONDS / row_cost)))
        return Blocks(produce, len(samples), len(landmarks), dtype, 0.5 * len(landmarks), at_once)


def _rapidfuzz() -> Any:
    return import_extra("rapidfuzz", "levenshtein", "Levenshtein")


def _as_rapidfuzz_takes(samples: list[Tokens], landmarks: list[Tokens]) -> list[list[Any]]:
    """It compares tokens by their hashes, which confuses "a" with 97, so they get numbers."""
    if are_all_text(samples) and are_all_text(landmarks):
        return [samples, landmarks]
    numbers = vocabulary_of(landmarks)
    sides = []
    for side in (samples, landmarks):
        tokens, offsets = number_tokens(side, numbers, len(numbers)).tolist(), offsets_of(side)
        sides.append([tokens[first:last] for first, last in pairwise(offsets.tolist())])
    return sides
