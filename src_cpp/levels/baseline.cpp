// SSE2 or NEON, which every 64-bit CPU of its family has.
#include "levels/prelude.hpp"

#define CSIM_LEVEL baseline
#define CSIM_LEVEL_NAME "baseline"
#define CSIM_VECTOR_BYTES 16
#ifdef __aarch64__
#define CSIM_VECTOR_REGISTERS 32
#else
#define CSIM_VECTOR_REGISTERS 16
#endif
#include "levels/kernels.simd.hpp"

const csim::Level csim::baseline::kLevel = kThisLevel;
