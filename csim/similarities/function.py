"""A measure written in Python."""

import copy
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from traceback import format_exception_only
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import issparse

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, Rows, row_numbers
from csim.inputs.frames import is_frame
from csim.inputs.items import join_items, read_items, take_items
from csim.inputs.returned import check_returned, name_samples
from csim.parameters import check_flag, refuse
from csim.runtime import Work
from csim.similarities.measure import Comparer, Measure, Samples

# Few enough pairs that a progress bar keeps moving.
_CHUNK_PAIRS = 2**12
_TASKS_PER_JOB = 4


class Function(Measure):
    """Your own function, on samples of any type.

    It runs on the calling thread, or in joblib's processes if `n_jobs` asks for more than one.

    Parameters
    ----------
    f : callable
        `f(sample, landmark)` gives a number. A sample is an item of X, or a row if X is an array
        or a DataFrame.
    kind : "similarity" or "distance"
        Whether a larger value means closer or farther.
    symmetric : bool
        Whether swapping the arguments leaves the value unchanged.
    batched : bool
        If True, `f(samples, landmarks)` gives a matrix with a row for each sample.
    """

    _lends_landmarks = True

    def __init__(
        self,
        f: Callable[[Any, Any], Any],
        kind: str,
        symmetric: bool = False,
        batched: bool = False,
    ) -> None:
        self.f = f
        self.kind = kind
        self.symmetric = symmetric
        self.batched = batched

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not callable(self.f):
            raise refuse("f", self.f, "callable")
        check_flag("symmetric", self.symmetric)
        check_flag("batched", self.batched)

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Samples:
        if issparse(X):
            return X.tocsr()
        if is_frame(X):
            return X
        if isinstance(X, np.ndarray) or (hasattr(X, "__array__") and not hasattr(X, "iloc")):
            X = np.asarray(X)
            if X.ndim > 1 or (X.ndim == 1 and X.dtype.kind != "O"):
                return X
        return read_items(X, name)

    def _pair_cost(self, samples: Samples) -> float:
        return 200.0 if self.batched else 30_000.0

    def _take_landmarks(self, samples: Samples, indices: Array) -> Samples:
        return take_items(samples, indices)

    def _join_landmarks(self, first: Samples, second: Samples) -> Samples:
        return join_items([first, second])

    def _prepare(self, landmarks: Samples, dtype: np.dtype[Any], work: Work) -> Comparer:
        return partial(self._blocks, landmarks if self.batched else _items(landmarks), dtype)

    def _blocks(
        self, others: Samples, dtype: np.dtype[Any], samples: Samples, work: Work
    ) -> Blocks:
        n_landmarks, jobs = self._count(others), work.processes()

        def produce(rows: Rows) -> _core.Producer:
            numbers = row_numbers(rows)
            if jobs == 1 or len(numbers) == 1:
                block = self._block(take_items(samples, numbers), numbers, others, dtype)
                return _core.stored(block, None, None)
            pieces = np.array_split(numbers, min(len(numbers), _TASKS_PER_JOB * jobs))
            # Read-only maps in place of large arrays would surprise a function in Cython.
            blocks = Parallel(jobs, max_nbytes=None)(
                delayed(self._block_in_worker)(take_items(samples, piece), piece, others, dtype)
                for piece in pieces
            )
            return _core.stored(np.concatenate(blocks), None, None)

        pairs = CHUNK_CELLS if self.batched else _CHUNK_PAIRS * (1 if jobs == 1 else 32 * jobs)
        chunk_rows = max(jobs, pairs // n_landmarks)
        # The cost is that of the native stages, since threads can't share the function's.
        cost = 0.5 * n_landmarks
        return Blocks(produce, self._count(samples), n_landmarks, dtype, cost, chunk_rows)

    def _block(
        self, chunk: Samples, numbers: Array, landmarks: Samples, dtype: np.dtype[Any]
    ) -> Array:
        values = (self._at_once if self.batched else self._each)(chunk, landmarks, numbers)
        n_landmarks = self._count(landmarks)
        return check_returned(values, numbers, n_landmarks, dtype, "The function", "landmark")

    def _block_in_worker(self, *arguments: Any) -> Array:
        try:
            return self._block(*arguments)
        except Exception as error:
            try:
                copy.copy(error)
            except Exception:
                # It can't be rebuilt in the caller's process, which would break the pool.
                raise RuntimeError("".join(format_exception_only(error)).strip()) from error
            raise

    def _at_once(self, chunk: Samples, landmarks: Samples, numbers: Array) -> Any:
        try:
            return self.f(chunk, landmarks)
        except Exception as error:
            error.add_note(
                f"While comparing {name_samples(numbers)} with {self._count(landmarks)} landmarks."
            )
            raise

    def _each(self, chunk: Samples, landmarks: list[Any], numbers: Array) -> list[list[float]]:
        block, f = [], self.f
        for number, sample in zip(numbers, _items(chunk), strict=True):
            row: list[float] = []
            for landmark in landmarks:
                try:
                    value = f(sample, landmark)
                except Exception as error:
                    error.add_note(f"While comparing sample {number} with landmark {len(row)}.")
                    raise
                row.append(value if type(value) is float else _as_number(value, number, len(row)))
            block.append(row)
        return block


def _as_number(value: Any, sample: int, landmark: int) -> float:
    if not isinstance(value, str | bytes | np.complexfloating):
        with suppress(TypeError, ValueError, OverflowError):
            return float(value.item() if isinstance(value, np.ndarray) else value)
    raise TypeError(
        f"The function must return one real number; it returned {value!r} on comparing sample "
        f"{sample} with landmark {landmark}."
    )


def _items(samples: Samples) -> list[Any]:
    if is_frame(samples):
        # As objects, or a row would turn its integers into floats.
        frame = samples if samples.dtypes.nunique() == 1 else samples.astype(object)
        return [row for _label, row in frame.iterrows()]
    if isinstance(samples, np.ndarray) and samples.ndim == 1:
        return list(samples.tolist())
    return list(samples)
