// Sums over the bytes and half words within each lane of a vector.
#pragma once

#include "runtime/bits.simd.hpp"

namespace csim::CSIM_LEVEL {

// pair_products: for each word, the two products of its 16-bit halves, which are below 2^15.
// byte_distances: for each two words, the sum of their eight bytes' absolute differences, and 0.
#if defined(__x86_64__) && CSIM_VECTOR_BYTES == 64 && !defined(CSIM_EMULATE_AVX512)
CSIM_INLINE Words pair_products(Words a, Words b) {
  return reinterpret_cast<Words>(
      _mm512_madd_epi16(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b)));
}
CSIM_INLINE Words byte_distances(Words a, Words b) {
  return reinterpret_cast<Words>(
      _mm512_sad_epu8(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b)));
}
#elif defined(__x86_64__) && CSIM_VECTOR_BYTES == 32
CSIM_INLINE Words pair_products(Words a, Words b) {
  return reinterpret_cast<Words>(
      _mm256_madd_epi16(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
}
CSIM_INLINE Words byte_distances(Words a, Words b) {
  return reinterpret_cast<Words>(
      _mm256_sad_epu8(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
}
#elif defined(__x86_64__) && CSIM_VECTOR_BYTES == 16
CSIM_INLINE Words pair_products(Words a, Words b) {
  return reinterpret_cast<Words>(
      _mm_madd_epi16(reinterpret_cast<__m128i>(a), reinterpret_cast<__m128i>(b)));
}
CSIM_INLINE Words byte_distances(Words a, Words b) {
  return reinterpret_cast<Words>(
      _mm_sad_epu8(reinterpret_cast<__m128i>(a), reinterpret_cast<__m128i>(b)));
}
#else
CSIM_INLINE Words pair_products(Words a, Words b) {
  return (a & 0xFFFFU) * (b & 0xFFFFU) + (a >> 16) * (b >> 16);
}
CSIM_INLINE Words byte_distances(Words a, Words b) {
  using Bytes = VectorOf<std::uint8_t>::Type;
  using Longs = VectorOf<std::uint64_t>::Type;
  const auto x = reinterpret_cast<Bytes>(a);
  const auto y = reinterpret_cast<Bytes>(b);
  auto sums = reinterpret_cast<Longs>(max(x, y) - min(x, y));
  sums = (sums & 0x00FF00FF00FF00FFU) + ((sums >> 8) & 0x00FF00FF00FF00FFU);
  sums += sums >> 16;
  return reinterpret_cast<Words>((sums + (sums >> 32)) & 0xFFFFU);
}
#endif

// Adds to each word the four products of its unsigned bytes in `a` and its signed ones in `b`.
#if defined(__x86_64__) && CSIM_VECTOR_BYTES == 64 && !defined(CSIM_EMULATE_AVX512)
// Some CPUs of this level lack the instruction, so it is in assembly, as `count_natively` is.
inline bool has_quad_products() { return __builtin_cpu_supports("avx512vnni"); }
CSIM_INLINE Words add_quad_products(Words total, Words a, Words b) {
  __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
  return total;
}
#else
// The emulated level takes this route, to test it.
inline bool has_quad_products() { return kVectorBytes == 64; }
CSIM_INLINE Words add_quad_products(Words total, Words a, Words b) {
  for (int shift = 0; shift < 32; shift += 8)
    total += ((a >> shift) & 0xFFU) * ((((b >> shift) & 0xFFU) ^ 0x80U) - 0x80U);
  return total;
}
#endif

}  // namespace csim::CSIM_LEVEL
