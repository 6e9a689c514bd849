"""A measure written in Python."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse, vstack

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, Rows, row_numbers
from csim.parameters import check_flag, refuse
from csim.runtime import Work
from csim.similarities.measure import Measure, Samples
from csim.tables import is_frame, read_items

# Few enough pairs that a progress bar keeps moving.
_CHUNK_PAIRS = 2**12


class Function(Measure):
    """Your own function, on samples of any type. It runs on the calling thread.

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

    def _count(self, samples: Samples) -> int:
        return int(samples.shape[0]) if issparse(samples) else len(samples)

    def _pair_cost(self, samples: Samples) -> float:
        return 200.0 if self.batched else 5000.0

    def _take_landmarks(self, samples: Samples, indices: Array) -> Samples:
        return _take(samples, indices)

    def _join_landmarks(self, first: Samples, second: Samples) -> Samples:
        if issparse(first):
            return vstack([first, second], format="csr")
        if is_frame(first):
            import pandas as pd

            return pd.concat([first, second])
        if isinstance(first, np.ndarray) and np.shape(first)[1:] == np.shape(second[0]):
            return np.concatenate([first, second])
        return [*first, *second]

    def _compare(
        self, samples: Samples, landmarks: Samples, dtype: np.dtype[Any], work: Work
    ) -> Blocks:
        n_landmarks = self._count(landmarks)
        others = landmarks if self.batched else _items(landmarks)

        def produce(rows: Rows) -> _core.Producer:
            numbers = row_numbers(rows)
            chunk = _take(samples, numbers)
            values = self.f(chunk, others) if self.batched else self._each(chunk, others, numbers)
            block = check_returned(values, numbers, n_landmarks, dtype, "The function", "landmark")
            return _core.stored(block, None, None)

        chunk_rows = max(1, (CHUNK_CELLS if self.batched else _CHUNK_PAIRS) // n_landmarks)
        # The cost is that of the native stages, since threads can't share the function's.
        cost = 0.5 * n_landmarks
        return Blocks(produce, self._count(samples), n_landmarks, dtype, cost, chunk_rows)

    def _each(self, chunk: Samples, landmarks: list[Any], numbers: Array) -> list[list[float]]:
        block = []
        for number, sample in zip(numbers, _items(chunk), strict=True):
            row: list[float] = []
            try:
                for landmark in landmarks:
                    row.append(_as_number(self.f(sample, landmark)))
            except Exception as error:
                error.add_note(f"While comparing sample {number} with landmark {len(row)}.")
                raise
            block.append(row)
        return block


def check_returned(
    values: Any, samples: Array, n_cols: int, dtype: np.dtype[Any], source: str, column: str
) -> Array:
    """Checks a block of values that a user's code gave for the numbered samples."""
    block = np.asarray(values.toarray() if issparse(values) else values)
    if block.shape != (len(samples), n_cols) or block.dtype.kind not in "biuf":
        raise ValueError(
            f"{source} must return real numbers of shape {(len(samples), n_cols)}; "
            f"it returned {block.dtype} of shape {block.shape}."
        )
    with np.errstate(over="ignore"):
        converted = np.array(block, dtype, order="C")
    if not np.isfinite(converted).all():
        row, col = np.argwhere(~np.isfinite(converted))[0]
        raise ValueError(
            f"{source} returned {block[row, col]} for sample {samples[row]} and {column} {col}, "
            f"which is not a finite {dtype}."
        )
    return converted


def _as_number(value: Any) -> float:
    if type(value) is float:
        return value
    if isinstance(value, str | bytes | np.complexfloating) or getattr(value, "size", 1) != 1:
        raise TypeError(f"The function must return one real number; it returned {value!r}.")
    return float(value.item() if isinstance(value, np.ndarray) else value)


def _take(samples: Samples, indices: Array) -> Samples:
    if isinstance(samples, list):
        return [samples[index] for index in indices]
    return samples.iloc[indices] if is_frame(samples) else samples[indices]


def _items(samples: Samples) -> list[Any]:
    if is_frame(samples):
        # As objects, or a row would turn its integers into floats.
        frame = samples if samples.dtypes.nunique() == 1 else samples.astype(object)
        return [row for _label, row in frame.iterrows()]
    if isinstance(samples, np.ndarray) and samples.ndim == 1:
        return list(samples.tolist())
    return list(samples)
