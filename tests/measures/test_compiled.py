import copy
import ctypes
import pickle

import cffi
import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import csim

pytestmark = pytest.mark.native

DECLARATION = "int(const {0}*, int64_t, const {0}*, int64_t, double*)"


def excess(x, nx, y, ny, value):
    """Asymmetric, and defined for any lengths."""
    value[0] = 1000 * (nx - ny) + x[nx - 1] - 2 * y[0]
    return 1


def by_ctypes(function, item=ctypes.c_double, size=ctypes.c_int64):
    side = (ctypes.POINTER(item), size)
    return ctypes.CFUNCTYPE(ctypes.c_int, *side, *side, ctypes.POINTER(ctypes.c_double))(function)


def by_numba(function):
    pointer = numba.types.CPointer(numba.float64)
    return numba.cfunc(numba.intc(pointer, numba.int64, pointer, numba.int64, pointer))(function)


FROM_CTYPES = by_ctypes(excess)
FROM_NUMBA = by_numba(excess)
FROM_CFFI = cffi.FFI().callback(DECLARATION.format("double"), excess)


@pytest.mark.parametrize("f", [FROM_CTYPES, FROM_NUMBA, FROM_CFFI, f"{__name__}:FROM_NUMBA"])
def test_each_source_and_its_copies(f, dtype):
    measure = csim.Compiled(f, "similarity")
    for each in (
        measure,
        clone(measure),
        copy.deepcopy(measure),
        pickle.loads(pickle.dumps(measure)),
    ):
        assert each.get_params() == measure.get_params()
        found = csim.pairwise([[1], [2, 3]], [[5], [7, 0, 0]], each, dtype=dtype)
        assert_array_equal(found, [[-9, -2013], [993, -1011]])


@pytest.mark.parametrize("item", ["float", "int64_t", "uint8_t", "unsigned char"])
def test_other_item_types(item):
    measure = csim.Compiled(cffi.FFI().callback(DECLARATION.format(item), excess), "distance")
    assert_array_equal(csim.pairwise(np.array([[1, 2], [3, 4]]), [[5, 6]], measure), [[-8], [-6]])


def test_text_arrives_as_utf8():
    measure = csim.Compiled(by_ctypes(excess, ctypes.c_uint8), "distance")
    assert csim.pairwise(["é"], [b"\xff"], measure) == 1000 + 0xA9 - 2 * 0xFF
    with pytest.raises(ValueError, match="Sample 0 of X has 300, which is no uint8"):
        csim.pairwise([[300]], None, measure)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (by_ctypes(excess, size=ctypes.c_int), r"signature int32\(float64\*, int32,"),
        (by_ctypes(excess, item=ctypes.c_short), "where T is double"),
        (numba.cfunc("float64(float64)")(lambda x: x), r"signature float64\(float64\)"),
        (cffi.FFI().callback("void()", lambda: None), "signature void"),
        (type(FROM_CTYPES)(), "null pointer"),
        (ctypes.CDLL(None).strlen, "Set the argtypes"),
        (excess, "goes in csim.Function"),
        (12345, "must be a C function"),
        ("math:nothing", "math has no function nothing"),
    ],
)
def test_the_signature_is_checked(f, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise([[1]], None, csim.Compiled(f, "distance"))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_exception_in_numba_is_no_number():
    @by_numba
    def fails(x, nx, y, ny, value):
        value[0] = 0
        if x[0] == 2 and y[0] == 1:
            raise ValueError
        return 1

    with pytest.raises(ValueError, match="failed on sample 2 and landmark 1"):
        csim.pairwise([[0], [1], [2]], None, csim.Compiled(fails, "distance"))


@pytest.mark.parametrize("returns", [True, False])
def test_a_ctypes_callback_that_fails_after_writing_is_no_number(returns, capsys):
    def fails(x, nx, y, ny, value):
        value[0] = 0
        if x[0] == 2 and y[0] == 1:
            return None if returns else 1 / 0
        return 1

    callback = by_ctypes(fails)
    for f in (callback, ctypes.cast(callback, type(callback))):
        with pytest.raises(ValueError, match="failed on sample 2 and landmark 1"):
            csim.pairwise([[0], [1], [2]], None, csim.Compiled(f, "distance"))
        assert returns or "ZeroDivisionError" in capsys.readouterr().err


def test_a_value_that_is_not_written_is_no_number():
    with pytest.raises(ValueError, match="sample 0 and landmark 0 is undefined"):
        csim.pairwise([[0]], None, csim.Compiled(by_ctypes(lambda *_: 1), "distance"))


def test_a_function_without_a_name_clones_but_does_not_pickle():
    model = clone(csim.NeighborsClassifier(csim.Compiled(by_ctypes(excess), "distance")))
    assert model.fit([[0], [1]], [0, 1]).predict([[0]]) == 1
    with pytest.raises(pickle.PicklingError, match="can be imported"):
        pickle.dumps(model)
