"""A measure written in C, or in anything that compiles to a C function."""

import copy
import ctypes
import pickle
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array, Blocks, DType, Selection, Work
from csim.measures.base import Comparer, Measure, sequence_blocks
from csim.measures.guards import guard_of
from csim.measures.pointers import find_by_name, name_of, read_pointer
from csim.samples.frames import is_frame
from csim.samples.items import holds_objects, read_items
from csim.samples.matrices import dense_rows, read_numbers
from csim.samples.ragged import Ragged, typical_length
from csim.samples.sequences import as_text
from csim.support.constructors import with_parameters
from csim.support.parameters import check_flag


def get_include() -> str:
    """Return the folder of `csim.h` and `csim.pxd`, for building a function for `Compiled`.

    Returns
    -------
    str

    Examples
    --------
    >>> import csim
    >>> from pathlib import Path
    >>> Path(csim.get_include(), "csim.h").exists()
    True
    """
    return str(Path(__file__).parents[1] / "include")


@with_parameters
class Compiled(Measure[Ragged]):
    """Your own C function, run on all cores without Python's lock.

    Its signature is `int f(const T *x, int64_t nx, const T *y, int64_t ny, double *value)`, where T
    is double, float, int64_t or uint8_t. It writes the value, and returns 1 for success. x is the
    sample and y the landmark: arrays of any lengths, flattened, or for uint8_t also text.

    Parameters
    ----------
    f : C function or "module:name"
        numba's `cfunc`, a function pointer of ctypes or cffi, or Cython's `cdef api` function by
        name, which should be `nogil`. The measure pickles if f can be imported.
    kind, symmetric
        As in `Function`.

    Examples
    --------
    >>> import csim
    >>> import ctypes
    >>> doubles, size = ctypes.POINTER(ctypes.c_double), ctypes.c_int64
    >>> @ctypes.CFUNCTYPE(ctypes.c_int, doubles, size, doubles, size, doubles)
    ... def first_gap(x, nx, y, ny, value):
    ...     value[0] = abs(x[0] - y[0])
    ...     return 1
    >>> csim.pairwise([[1, 2]], [[4, 6]], csim.Compiled(first_gap, "distance"))
    array([[3.]])
    """

    f: Any
    kind: str
    symmetric: bool = False

    # A pointer can't be copied or pickled, so copies share it and pickles name it.
    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))

    def __copy__(self) -> Self:
        twin = self.__sklearn_clone__()
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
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

    def check_parameters(self) -> None:
        super().check_parameters()
        check_flag("symmetric", self.symmetric)
        read_pointer(self.f)

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Ragged:
        item_type = read_pointer(self.f).dtype
        if issparse(X) or is_frame(X):
            X = read_numbers(dense_rows(X), item_type, name)
        if isinstance(X, np.ndarray) and X.ndim > 1 and X.size and not holds_objects(X):
            return Ragged(read_numbers(X, item_type, name).reshape(len(X), -1))
        items = enumerate(read_items(X, name))
        return Ragged([_read_item(item, item_type, f"Sample {n} of {name}") for n, item in items])

    @property
    def is_mirrored(self) -> bool:
        return bool(self.symmetric)

    def pair_cost(self, samples: Ragged) -> float:
        return 60 + 2 * typical_length(samples)

    def prepare(self, landmarks: Ragged, dtype: DType, work: Work) -> Comparer[Ragged]:
        pointer, cost = read_pointer(self.f), self.pair_cost(landmarks)
        others = landmarks.pack(1, pointer.dtype)
        guard = guard_of(pointer, others[1][: others[0][1]])
        address = ctypes.cast(guard or pointer.address, ctypes.c_void_p).value or 0
        packed = _core.prepare_compiled(address, others, bool(dtype == np.float32), cost)

        def compare(samples: Ragged, _work: Work) -> Blocks:
            own = samples.pack(1, pointer.dtype)
            # The function may be far slower than the guess, so even a few pairs get threads.
            blocks = sequence_blocks(own, packed, len(landmarks), dtype, 100 * cost)

            # The core holds only the guard's address, so the blocks keep it alive.
            def produce(rows: Selection, _guard: object = guard) -> _core.Producer:
                return blocks.produce(rows)

            return replace(blocks, produce=produce)

        return compare


def _read_item(item: Any, dtype: DType, name: str) -> Array:
    if (text := as_text(item)) is None:
        return read_numbers(item, dtype, name).ravel()
    if dtype != np.uint8:
        raise ValueError(f"{name} is text, but the function takes {dtype}, not uint8_t.")
    return np.frombuffer(text.encode("utf-8" if isinstance(item, str) else "latin-1"), np.uint8)
