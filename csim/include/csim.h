/* The functions that csim.Compiled takes. csim.get_include() gives this file's folder.
 *
 * One compares a sample x of nx items with a landmark y of ny items. It writes *value and returns
 * CSIM_OK; any other status stops the work with an error. It is called from several threads at
 * once, without Python's lock, and must not change or keep x and y.
 */
#ifndef CSIM_H
#define CSIM_H

#include <stdint.h>

/* Success is not 0, because numba, cffi and Cython return 0 after an exception. */
#define CSIM_OK 1
#define CSIM_FAILED 0

typedef int (*csim_double_function)(const double* x, int64_t nx, const double* y, int64_t ny,
                                    double* value);
typedef int (*csim_float_function)(const float* x, int64_t nx, const float* y, int64_t ny,
                                   double* value);
typedef int (*csim_int64_function)(const int64_t* x, int64_t nx, const int64_t* y, int64_t ny,
                                   double* value);
/* Text arrives as UTF-8, with no 0 at its end. */
typedef int (*csim_bytes_function)(const uint8_t* x, int64_t nx, const uint8_t* y, int64_t ny,
                                   double* value);

#endif
