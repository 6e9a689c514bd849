# For `from csim cimport CSIM_OK`. csim.h describes the functions.
from libc.stdint cimport int64_t, uint8_t

cdef extern from "csim.h" nogil:
    enum:
        CSIM_OK
        CSIM_FAILED

    ctypedef int (*csim_double_function)(
        const double*, int64_t, const double*, int64_t, double*) noexcept
    ctypedef int (*csim_float_function)(
        const float*, int64_t, const float*, int64_t, double*) noexcept
    ctypedef int (*csim_int64_function)(
        const int64_t*, int64_t, const int64_t*, int64_t, double*) noexcept
    ctypedef int (*csim_bytes_function)(
        const uint8_t*, int64_t, const uint8_t*, int64_t, double*) noexcept
