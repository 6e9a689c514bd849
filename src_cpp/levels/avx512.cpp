#if defined(__x86_64__) && !defined(CSIM_BASELINE_ONLY)
#include "levels/prelude.hpp"

#define CSIM_LEVEL avx512
#define CSIM_LEVEL_NAME "avx512"
#define CSIM_VECTOR_BYTES 64
#define CSIM_VECTOR_REGISTERS 32
#ifdef CSIM_EMULATE_AVX512  // The same lanes and tiles, to be tested on a CPU without AVX-512.
CSIM_BEGIN_TARGET("avx2,fma")
#else
CSIM_BEGIN_TARGET("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")
#endif
#include "levels/kernels.simd.hpp"
CSIM_END_TARGET

const csim::Level csim::avx512::kLevel = kThisLevel;
#endif
