#pragma once

#include <cstdint>
#include <random>

#include "runtime/matrix.hpp"

namespace csim {

// Writes `epochs` random orders of 0 .. rows - 1, one after another. Unlike std::shuffle, it gives
// the same orders with every standard library.
inline void write_shuffles(Index rows, Index epochs, std::uint64_t seed, Index* order) {
  std::mt19937_64 random(seed);
  for (Index epoch = 0; epoch < epochs; ++epoch, order += rows) {
    for (Index i = 0; i < rows; ++i) {
      const auto place = static_cast<Index>((static_cast<__uint128_t>(random()) * (i + 1)) >> 64);
      order[i] = i;
      order[i] = order[place];
      order[place] = i;
    }
  }
}

}  // namespace csim
