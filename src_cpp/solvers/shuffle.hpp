#pragma once

#include <cstdint>

#include "runtime/matrix.hpp"

namespace csim {

// Steele, Lea and Flood's SplitMix64. The standard generators would take a tenth of an epoch.
inline std::uint64_t next_random(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Writes `epochs` random orders of 0 .. rows - 1, one after another. Unlike std::shuffle, it gives
// the same orders with every standard library.
inline void write_shuffles(Index rows, Index epochs, std::uint64_t seed, Index* order) {
  for (Index epoch = 0; epoch < epochs; ++epoch, order += rows) {
    for (Index i = 0; i < rows; ++i) {
      const auto place =
          static_cast<Index>((static_cast<__uint128_t>(next_random(seed)) * (i + 1)) >> 64);
      order[i] = i;
      order[i] = order[place];
      order[place] = i;
    }
  }
}

}  // namespace csim
