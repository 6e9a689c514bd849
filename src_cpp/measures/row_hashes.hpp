// Hashes that tell which rows of numbers are equal.
#pragma once

#include <cstdint>
#include <cstring>

#include "runtime/matrix.hpp"

namespace csim {

// Sums each row's 32-bit words times their factors, modulo 2^64.
template <class T>
void hash_rows(View<const T> rows, const std::uint64_t* factors, std::uint64_t* hashes) {
  constexpr Index kWords = kBytes<T> / 4;
  for (Index i = 0; i < rows.rows; ++i) {
    std::uint64_t sum = 0;
    for (Index k = 0; k < rows.cols; ++k) {
      const T value = rows[i][k] + T{0};  // Turns -0 into 0.
      std::uint32_t words[kWords];
      std::memcpy(words, &value, sizeof value);
      for (Index w = 0; w < kWords; ++w) sum += words[w] * factors[k * kWords + w];
    }
    hashes[i] = sum;
  }
}

}  // namespace csim
