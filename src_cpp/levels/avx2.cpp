#if defined(__x86_64__) && !defined(CSIM_BASELINE_ONLY)
#include "levels/prelude.hpp"

#define CSIM_LEVEL avx2
#define CSIM_LEVEL_NAME "avx2"
#define CSIM_VECTOR_BYTES 32
#define CSIM_VECTOR_REGISTERS 16
CSIM_BEGIN_TARGET("avx2,fma")
#include "levels/kernels.simd.hpp"
CSIM_END_TARGET

const csim::Level csim::avx2::kLevel = kThisLevel;
#endif
