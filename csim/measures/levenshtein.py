"""The edit distance, which RapidFuzz computes."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import pairwise
from threading import Thread
from types import ModuleType
from typing import Any

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection, Work, row_numbers
from csim.measures.base import Comparer, Measure
from csim.samples.items import take_items
from csim.samples.ragged import offsets_of, typical_length
from csim.samples.sequences import (
    Sequences,
    Tokens,
    are_all_text,
    number_tokens,
    read_sequences,
    vocabulary_of,
)
from csim.support.constructors import with_parameters
from csim.support.extras import import_extra
from csim.support.parameters import check_flag

# Ctrl-C waits for the end of a chunk, unless it has more pairs of letters than this.
_CHUNK_NANOSECONDS = 2e8
_AWAITED_CELLS = 1e8


@with_parameters
class Levenshtein(Measure[Sequences]):
    """The fewest insertions, deletions and substitutions that turn one sequence into another.

    It takes the samples that `Alignment` takes, and needs the extra `csim-learn[levenshtein]`.

    Parameters
    ----------
    normalize : bool
        Whether to divide by the length of the longer sequence.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise(["kitten"], ["sitting"], csim.Levenshtein())
    array([[3.]])
    """

    kind = "distance"
    symmetric = True

    normalize: bool = False

    def check_parameters(self) -> None:
        check_flag("normalize", self.normalize)
        _rapidfuzz()

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Sequences:
        return read_sequences(X, name)

    def pair_cost(self, samples: Sequences) -> float:
        length = typical_length(samples)
        return 50 + 3 * length * (1 + length / 64)

    def prepare(self, landmarks: Sequences, dtype: DType, work: Work) -> Comparer[Sequences]:
        return partial(self._blocks, landmarks, dtype)

    def _blocks(self, landmarks: Sequences, dtype: DType, samples: Sequences, work: Work) -> Blocks:
        rapidfuzz = _rapidfuzz()
        metric = rapidfuzz.distance.Levenshtein
        scorer = metric.normalized_distance if self.normalize else metric.distance
        row_cost = (self.pair_cost(samples) * self.pair_cost(landmarks)) ** 0.5 * len(landmarks)
        own, others = _for_rapidfuzz(samples.items, landmarks.items)
        letters = sum(map(len, others))

        def produce(rows: Selection) -> _core.Producer:
            some = take_items(own, row_numbers(rows))
            workers = work.threads(len(some) * row_cost)
            call = partial(
                rapidfuzz.process.cdist,
                some,
                others,
                scorer=scorer,
                dtype=dtype.type,
                workers=workers,
            )
            is_long = sum(map(len, some)) * letters > _AWAITED_CELLS
            values = _on_another_thread(call) if is_long else call()
            return _core.stored(values, None, None)

        at_once = max(1, min(CHUNK_CELLS // len(landmarks), int(_CHUNK_NANOSECONDS / row_cost)))
        return Blocks(produce, len(samples), len(landmarks), dtype, 0.5 * len(landmarks), at_once)


def _on_another_thread(call: Callable[[], Array]) -> Array:
    """Wait where Ctrl-C is heard. RapidFuzz can't be stopped, so its thread is then left to end."""
    result: Future[Array] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    (thread := Thread(target=run, daemon=True)).start()
    while not result.done():  # A signal that another thread receives ends no wait.
        thread.join(0.1)
    return result.result()


def _rapidfuzz() -> ModuleType:
    return import_extra("rapidfuzz", "levenshtein", "Levenshtein")


def _for_rapidfuzz(samples: list[Tokens], landmarks: list[Tokens]) -> list[list[Tokens]]:
    """Number the tokens, since RapidFuzz compares hashes and so confuses "a" with 97."""
    if are_all_text(samples) and are_all_text(landmarks):
        return [samples, landmarks]
    numbers = vocabulary_of(landmarks)
    sides: list[list[Tokens]] = []
    for side in (samples, landmarks):
        tokens, offsets = number_tokens(side, numbers, len(numbers)).tolist(), offsets_of(side)
        sides.append([tuple(tokens[first:last]) for first, last in pairwise(offsets.tolist())])
    return sides
