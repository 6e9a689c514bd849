"""Wraps the C functions that the core can't safely call as they are, because they run Python."""

import _thread
import ctypes
import faulthandler
import gc
import os
import re
import resource
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from csim.blocks import Array
from csim.measures.pointers import Pointer, name_of
from csim.support.warn import warn

_TYPES = (ctypes.c_int, *(ctypes.c_void_p, ctypes.c_int64) * 2, ctypes.c_void_p)
_Unlocked, _Locked = ctypes.CFUNCTYPE(*_TYPES), ctypes.PYFUNCTYPE(*_TYPES)
_TRIAL_SECONDS = 2
# By address, for Cython's functions, which are never unloaded.
_crashes: dict[int, bool] = {}


def guard_of(pointer: Pointer, sample: Array) -> Any:
    """Return a ctypes function to call in the place of this one, or None if it needs none."""
    f = pointer.source
    if type(f).__name__ == "PyCapsule":
        is_nogil = _is_declared_nogil(f)
        if is_nogil or (is_nogil is None and not _crashes_unlocked(pointer.address, sample)):
            return None
        warn(
            "This Cython function is not declared `nogil`, so it runs under Python's lock, on one "
            "core. Declare it `noexcept nogil`, with any use of Python inside `with gil:`."
        )
        return _Unlocked(_guarded(_Locked(pointer.address)))
    # ctypes returns garbage when a callback raises, and shows the callback only to the collector.
    for kept in (getattr(f, "_objects", None) or {}).values():
        for each in gc.get_referents(kept) if type(kept).__name__ == "CThunkObject" else ():
            if callable(each) and not isinstance(each, type):
                return type(f)(_guarded(each))
    return None


def _guarded(function: Callable[..., object]) -> Callable[..., int]:
    def call(*arguments: object) -> int:
        try:
            return int(function(*arguments) == 1)
        except KeyboardInterrupt:
            _thread.interrupt_main()
        except BaseException:
            traceback.print_exc()  # As numba and cffi do. The core then names the pair.
        return 0

    return call


@cache
def _is_declared_nogil(capsule: object) -> bool | None:
    """Read the source, if it lies beside the module. What Cython exports doesn't tell."""
    module, _, name = (name_of(capsule) or "").partition(":")
    with suppress(OSError, KeyError, AttributeError, TypeError):
        binary = Path(sys.modules[module].__file__ or "")
        source = (binary.parent / f"{binary.name.partition('.')[0]}.pyx").read_text("latin-1")
        header = rf"^cdef\b.*\b{re.escape(name)}\s*\([^:]*:"
        if found := re.search(header, re.sub("#.*", "", source), re.MULTILINE):
            return bool(re.search(r"\b(no|with\s+)gil\b", found[0]))
    return None


def _crashes_unlocked(address: int, sample: Array) -> bool:
    """Try one pair in a forked process, where a crash does no harm."""
    if address not in _crashes:
        pair, value = (sample.ctypes.data, sample.size) * 2, ctypes.c_double()
        with warnings.catch_warnings(action="ignore"):  # Of forking beside threads.
            child = os.fork()
        if child == 0:
            try:
                faulthandler.disable()
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(_TRIAL_SECONDS)
                _Unlocked(address)(*pair, ctypes.addressof(value))
            finally:
                os.kill(os.getpid(), signal.SIGKILL)  # So that none of the parent's clean-up runs.
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        _crashes[address] = -status in (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT)
    return _crashes[address]
