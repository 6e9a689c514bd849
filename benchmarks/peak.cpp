// Loops that run as fast as this machine can, for limits.py. It is built for the CPU at hand.
#include <cstdint>

#ifdef __AVX512F__
constexpr int kBytes = 64;
#elif defined(__AVX__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif
using V = float __attribute__((vector_size(kBytes)));
constexpr std::int64_t kLanes = kBytes / 4;
// Enough independent chains to hide the latency, and few enough for the registers.
constexpr int kChains = 12;

#ifdef __aarch64__
#define OPAQUE(value) asm volatile("" : "+w"(value))
#else
#define OPAQUE(value) asm volatile("" : "+v"(value))
#endif

// Gives the number of lanes that it has stepped.
template <class Term>
std::int64_t add_terms(std::int64_t rounds, Term term) {
  V sums[kChains] = {};
  V x = V{} + 1e-3F;
  V y = x + x;
  OPAQUE(y);
  for (std::int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (V& sum : sums) {
      OPAQUE(x);
      sum += term(x, y);
      OPAQUE(sum);
    }
  }
  return rounds * kChains * kLanes;
}

extern "C" {

std::int64_t multiply_and_add(std::int64_t rounds) {
  return add_terms(rounds, [](V x, V y) { return x * y; });
}

// The product makes the addition a fused one, which on AMD's CPUs runs beside the minimum.
std::int64_t compare_and_add(std::int64_t rounds) {
  return add_terms(rounds, [](V x, V y) { return (x < y ? x : y) * y; });
}

// Four streams, since one leaves a core's prefetchers idle. These two give the bytes moved.
std::int64_t read_memory(const V* values, std::int64_t bytes) {
  const std::int64_t quarter = bytes / kBytes / 4;
  V sums[4] = {};
  for (std::int64_t i = 0; i < quarter; ++i) {
    for (int stream = 0; stream < 4; ++stream) sums[stream] += values[stream * quarter + i];
  }
  V total = sums[0] + sums[1] + sums[2] + sums[3];
  OPAQUE(total);
  return bytes;
}

std::int64_t write_memory(V* values, std::int64_t bytes) {
  const std::int64_t quarter = bytes / kBytes / 4;
  for (std::int64_t i = 0; i < quarter; ++i) {
    for (int stream = 0; stream < 4; ++stream) values[stream * quarter + i] = V{} + 1;
  }
  return bytes;
}
}
