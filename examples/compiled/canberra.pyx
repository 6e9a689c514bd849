# cython: language_level=3, cdivision=True
"""The Canberra distance, for csim.Compiled."""

from csim cimport CSIM_FAILED, CSIM_OK
from libc.math cimport fabs
from libc.stdint cimport int64_t


cdef api int canberra(
    const double* x, int64_t nx, const double* y, int64_t ny, double* value
) noexcept nogil:
    if nx != ny:
        return CSIM_FAILED
    cdef double total = 0, size
    cdef int64_t k
    for k in range(nx):
        size = fabs(x[k]) + fabs(y[k])
        if size > 0:
            total += fabs(x[k] - y[k]) / size
    value[0] = total
    return CSIM_OK
