"""Finds the address and the signature of a C function that Cython, numba, cffi or ctypes holds."""

import ctypes
import re
import sys
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np

from csim.blocks import DType

SIGNATURE = "int f(const T *x, int64_t nx, const T *y, int64_t ny, double *value)"
_ITEM_TYPES = ("float64", "float32", "int64", "uint8", "int8")
_C_TYPES = {
    "double": "float64",
    "float": "float32",
    "int": "int32",
    "char": "int8",
    "signed char": "int8",
    "unsigned char": "uint8",
    "long": np.dtype(ctypes.c_long).name,
    "long long": "int64",
    "PY_LONG_LONG": "int64",
    "Py_ssize_t": np.dtype(ctypes.c_ssize_t).name,
    "ssize_t": np.dtype(ctypes.c_ssize_t).name,
}
# Cython exports C functions in capsules.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True)
class Pointer:
    address: int
    # Of the samples' items.
    dtype: DType
    # The object that holds the function.
    source: Any


def read_pointer(f: Any) -> Pointer:
    f = find_by_name(f) if isinstance(f, str) else f
    f = f.function if type(f).__name__ == "LowLevelCallable" else f
    address, types = _describe(f)
    item = types[1].removesuffix("*") if len(types) > 1 else ""
    expected = ["int32", f"{item}*", "int64", f"{item}*", "int64", "float64*"]
    if types != expected or item not in _ITEM_TYPES:
        raise ValueError(
            f"f has the signature {types[0]}({', '.join(types[1:])}), but Compiled needs "
            f"{SIGNATURE}, where T is double, float, int64_t or uint8_t."
        )
    if not address:
        raise ValueError("f is a null pointer.")
    return Pointer(address, np.dtype("uint8" if item == "int8" else item), f)


def find_by_name(name: str) -> Any:
    """Import "module:function", which is an attribute or a function that Cython exports."""
    module_name, colon, path = name.partition(":")
    if not colon:
        raise ValueError(f"A name for f must have the form 'module:function'; got {name!r}.")
    module = import_module(module_name)
    try:
        return getattr(module, "__pyx_capi__", {}).get(path) or reduce(
            getattr, path.split("."), module
        )
    except AttributeError:
        raise ValueError(
            f"{module_name} has no function {path}. Cython exports only those declared `cdef api`."
        ) from None


def name_of(f: Any) -> str | None:
    """Return a name that `find_by_name` takes, if some module holds f."""
    # Other processes have another __main__, so it comes last.
    modules = sorted(sys.modules.copy().items(), key=lambda item: item[0].endswith("main__"))
    for module_name, module in modules:
        members = getattr(module, "__dict__", {})
        for name, value in [*members.get("__pyx_capi__", {}).items(), *members.items()]:
            if value is f:
                return f"{module_name}:{name}"
    return None


def _describe(f: Any) -> tuple[int | None, list[str]]:
    """Return the address, and the types of the result and the arguments."""
    if type(f).__name__ == "PyCapsule":
        signature = _capsule_name(f)
        parts = re.split(r"[(,]", (signature or b"").decode(errors="replace").rstrip(")"))
        return _capsule_pointer(f, signature), [*map(_c_type, parts)]
    if type(f).__module__.startswith("numba.") and hasattr(f, "ctypes"):
        f = f.ctypes
    if isinstance(f, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        if f.argtypes is None:
            raise ValueError(f"Set the argtypes of f, so that they can be checked: {SIGNATURE}.")
        address = ctypes.cast(f, ctypes.c_void_p).value
        return address, [*map(_ctypes_type, (f.restype, *f.argtypes))]
    if type(f).__module__ == "_cffi_backend":
        ffi = import_module("_cffi_backend").FFI()
        if (kind := ffi.typeof(f)).kind == "function":
            names = [each.cname for each in (kind.result, *kind.args)]
            return int(ffi.cast("uintptr_t", f)), [*map(_c_type, names)]
    raise ValueError(
        f"f must be a C function, but it is a {type(f).__name__}. Pass numba's cfunc, a ctypes "
        "function, cffi's ffi.addressof(lib, name), or 'module:name' for Cython's `cdef api`. A "
        "Python function goes in csim.Function."
    )


def _c_type(declaration: str) -> str:
    base = " ".join(re.sub(r"\bconst\b|\*", " ", declaration).split())
    if sized := re.fullmatch(r"(?:\w+_)?(u?int\d+|float\d+)_t", base):
        base = sized[1]
    return _C_TYPES.get(base, base) + "*" * declaration.count("*")


def _ctypes_type(kind: Any) -> str:
    if kind is ctypes.c_char_p:
        return "int8*"
    inner = getattr(kind, "_type_", None)
    if isinstance(inner, type):
        return _ctypes_type(inner) + "*"
    if inner == "c":
        return "int8"
    return (
        np.dtype(inner).name
        if inner in tuple("bBhHiIlLqQfd")
        else getattr(kind, "__name__", "void")
    )
