"""Calls a user's Python code on blocks of samples, here or in joblib's processes."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from traceback import format_exception_only
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from narwhals.dependencies import is_pandas_like_dataframe
from scipy.sparse import issparse

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, DType, Selection, Work, row_numbers
from csim.samples.frames import as_frame, is_frame, is_series
from csim.samples.items import Items, count_items, read_items
from csim.samples.returned import check_returned, name_samples

# Few enough pairs that a progress bar keeps moving.
_CHUNK_PAIRS = 2**12
_TASKS_PER_JOB = 4


def read_objects(X: Any, name: str) -> Items:
    """Keep frames, sparse matrices and arrays as they are, and make a list of anything else."""
    if issparse(X) or is_frame(X):
        return Items(X.tocsr() if issparse(X) else X)
    if hasattr(X, "__array__") and not is_series(X):
        X = np.asarray(X)
        if X.ndim > 1 or (X.ndim == 1 and X.dtype.kind != "O"):
            return Items(X)
    return Items(read_items(X, name))


@dataclass(frozen=True)
class Callback:
    """f(sample, landmark), or if it is `batched` f(samples, landmarks), on fixed landmarks."""

    f: Callable[[Any, Any], Any]
    batched: bool
    landmarks: Any
    dtype: DType
    # Whether single pairs beyond the diagonal are left at 0.
    stops_at_diagonal: bool = False

    @staticmethod
    def of(
        f: Callable[[Any, Any], Any], batched: bool, landmarks: Items, dtype: DType
    ) -> "Callback":
        return Callback(f, batched, landmarks.items if batched else _each(landmarks.items), dtype)

    def __call__(self, samples: Items, work: Work) -> Blocks:
        n_landmarks, jobs = count_items(self.landmarks), work.processes()

        def produce(rows: Selection) -> _core.Producer:
            numbers = row_numbers(rows)
            if jobs == 1 or len(numbers) == 1:
                return _core.stored(self._block(samples.take(numbers), numbers), None, None)
            pieces = np.array_split(numbers, min(len(numbers), _TASKS_PER_JOB * jobs))
            # Read-only maps in place of large arrays would surprise a function in Cython.
            blocks = Parallel(jobs, max_nbytes=None)(
                delayed(self._block_in_worker)(samples.take(piece), piece) for piece in pieces
            )
            return _core.stored(np.concatenate(blocks), None, None)

        pairs = CHUNK_CELLS if self.batched else _CHUNK_PAIRS * (1 if jobs == 1 else 32 * jobs)
        chunk_rows = max(jobs, pairs // n_landmarks)
        # The cost is that of the native stages, since threads can't share the function's.
        return Blocks(produce, len(samples), n_landmarks, self.dtype, 0.5 * n_landmarks, chunk_rows)

    def _block(self, chunk: Items, numbers: Array) -> Array:
        values = (self._call_once if self.batched else self._call_for_pairs)(chunk, numbers)
        n_landmarks = count_items(self.landmarks)
        return check_returned(values, numbers, n_landmarks, self.dtype, "The function", "landmark")

    def _block_in_worker(self, chunk: Items, numbers: Array) -> Array:
        try:
            return self._block(chunk, numbers)
        except Exception as error:
            try:
                copy.copy(error)
            except Exception:
                # It can't be rebuilt in the caller's process, which would break the pool.
                raise RuntimeError("".join(format_exception_only(error)).strip()) from error
            raise

    def _call_once(self, chunk: Items, numbers: Array) -> Any:
        try:
            return self.f(chunk.items, self.landmarks)
        except Exception as error:
            count = count_items(self.landmarks)
            error.add_note(f"While comparing {name_samples(numbers)} with {count} landmarks.")
            raise

    def _call_for_pairs(self, chunk: Items, numbers: Array) -> list[list[float]]:
        block, f = [], self.f
        for number, sample in zip(numbers, _each(chunk.items), strict=True):
            row: list[float] = []
            for landmark in self.landmarks[: number + 1 if self.stops_at_diagonal else None]:
                try:
                    value = f(sample, landmark)
                except Exception as error:
                    error.add_note(f"While comparing sample {number} with landmark {len(row)}.")
                    raise
                row.append(value if type(value) is float else _as_number(value, number, len(row)))
            block.append(row + [0.0] * (len(self.landmarks) - len(row)))
        return block


def _as_number(value: Any, sample: int, landmark: int) -> float:
    if not isinstance(value, str | bytes | np.complexfloating):
        with suppress(TypeError, ValueError, OverflowError):
            return float(value.item() if isinstance(value, np.ndarray) else value)
    raise TypeError(
        f"The function must return one real number; it returned {value!r} on comparing sample "
        f"{sample} with landmark {landmark}."
    )


def _each(samples: Any) -> list[Any]:
    """Return the single samples. A row of pandas is a Series, and that of other frames a dict."""
    if is_pandas_like_dataframe(samples):
        # As objects, or a row would turn its integers into floats.
        frame = samples if samples.dtypes.nunique() == 1 else samples.astype(object)
        return [row for _label, row in frame.iterrows()]
    if is_frame(samples):
        return list(as_frame(samples).iter_rows(named=True))
    is_vector = isinstance(samples, np.ndarray) and samples.ndim == 1
    return list(samples.tolist() if is_vector else samples)
