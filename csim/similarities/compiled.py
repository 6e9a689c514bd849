"""A measure written in C, or in anything that compiles to a C function."""

import copy
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array, Blocks
from csim.inputs.frames import is_frame
from csim.inputs.items import holds_objects, read_items
from csim.inputs.matrices import dense_rows, read_numbers
from csim.inputs.tokens import as_text
from csim.parameters import check_flag
from csim.runtime import Work
from csim.similarities.measure import Comparer, Samples
from csim.similarities.pointers import find_by_name, name_of, read_pointer
from csim.similarities.ragged import ListMeasure, pack_steps, sequence_blocks, typical_length


def get_include() -> str:
    """The folder of `csim.h` and `csim.pxd`, for building a function for `Compiled`.

    Returns
    -------
    str
    """
    return str(Path(__file__).parents[1] / "include")


class Compiled(ListMeasure):
    """Your own C function, run on all cores without Python's lock.

    Its signature is `int f(const T *x, int64_t nx, const T *y, int64_t ny, double *value)`, where T
    is double, float, int64_t or uint8_t. It writes the value, and returns 1 for success. x is the
    sample and y the landmark: arrays of any lengths, flattened, or for uint8_t also text.

    Parameters
    ----------
    f : C function or "module:name"
        numba's `cfunc`, a function pointer of ctypes or cffi, or Cython's `cdef api` function by
        name. The measure pickles if f can be imported.
    kind, symmetric
        As in `Function`.
    """

    def __init__(self, f: Any, kind: str, symmetric: bool = False) -> None:
        self.f = f
        self.kind = kind
        self.symmetric = symmetric

    # A pointer can't be copied or pickled, so copies share it and pickles name it.
    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def __copy__(self) -> Self:
        twin = self.__sklearn_clone__()
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        name = self.f if isinstance(self.f, str) else name_of(self.f)
        if name is None:
            raise pickle.PicklingError(
                "Compiled pickles only if its function can be imported. Assign the function to a "
                "name at the top of a module."
            )
        return {**vars(self), "f": name, "was_named": name is self.f}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if not self.__dict__.pop("was_named"):
            # A failure can wait for the first use, where a worker process can report it.
            with suppress(ImportError, ValueError):
                self.f = find_by_name(self.f)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag("symmetric", self.symmetric)
        read_pointer(self.f)

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Samples:
        item_type = read_pointer(self.f).dtype
        if issparse(X) or is_frame(X):
            X = read_numbers(dense_rows(X), item_type, name)
        if isinstance(X, np.ndarray) and X.ndim > 1 and X.size and not holds_objects(X):
            return read_numbers(X, item_type, name).reshape(len(X), -1)
        items = enumerate(read_items(X, name))
        return [_read_item(item, item_type, f"Sample {n} of {name}") for n, item in items]

    def _pair_cost(self, samples: Samples) -> float:
        return 60 + 2 * typical_length(samples)

    def _prepare(self, landmarks: Samples, dtype: np.dtype[Any], work: Work) -> Comparer:
        pointer, cost = read_pointer(self.f), self._pair_cost(landmarks)
        others = pack_steps(landmarks, 1, pointer.dtype)
        packed = _core.prepare_compiled(pointer.address, others, bool(dtype == np.float32), cost)

        def compare(samples: Samples, _work: Work) -> Blocks:
            own = pack_steps(samples, 1, pointer.dtype)
            # The function may be far slower than the guess, so even a few pairs get threads.
            return sequence_blocks(own, packed, len(landmarks), dtype, 100 * cost)

        return compare


def _read_item(item: Any, dtype: np.dtype[Any], name: str) -> Array:
    if (text := as_text(item)) is None:
        return read_numbers(item, dtype, name).ravel()
    if dtype != np.uint8:
        raise ValueError(f"{name} is text, but the function takes {dtype}, not uint8_t.")
    return np.frombuffer(text.encode("utf-8" if isinstance(item, str) else "latin-1"), np.uint8)
