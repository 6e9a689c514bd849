#pragma once

#include <cstdint>

#include "runtime/matrix.hpp"

namespace csim {

// What is sketched: each row is (features - centre) and then a 1, all times the row's factor.
template <class T>
struct SketchedRows {
  const T* centre = nullptr;
  const double* factors = nullptr;
  std::uint64_t seed = 0;
};

}  // namespace csim
