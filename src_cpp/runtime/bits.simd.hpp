// The population count of each lane of a vector.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

using Word = std::uint32_t;
using Words = Bits<Floats>;

CSIM_INLINE Words load_words(const Word* from) {
  Words words;
  __builtin_memcpy(&words, from, sizeof words);
  return words;
}

// Adds up ever wider fields.
CSIM_INLINE Words count_by_shifts(Words words) {
  words -= (words >> 1) & 0x55555555U;
  words = (words & 0x33333333U) + ((words >> 2) & 0x33333333U);
  words = (words + (words >> 4)) & 0x0F0F0F0FU;
  words += words >> 8;
  return (words + (words >> 16)) & 0x3FU;
}

#if defined(__x86_64__) && CSIM_VECTOR_BYTES == 64 && !defined(CSIM_EMULATE_AVX512)
// Some CPUs of this level lack the instruction.
inline bool counts_natively() { return __builtin_cpu_supports("avx512vpopcntdq"); }
// In assembly, so that the compiler is never allowed to use that extension by itself. Being
// volatile, it can't be moved ahead of the check.
CSIM_INLINE Words count_natively(Words words) {
  __asm__ volatile("vpopcntd %0, %0" : "+v"(words));
  return words;
}
#else
inline bool counts_natively() { return false; }
CSIM_INLINE Words count_natively(Words words) { return count_by_shifts(words); }
#endif

}  // namespace csim::CSIM_LEVEL
