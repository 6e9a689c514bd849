// One pass that makes each block, applies it to some vectors, and applies its transpose.
#pragma once

#include <functional>

#include "runtime/matrix.hpp"

namespace csim {

template <class T>
struct FusedPass {
  // A row's scores are (row - centre) . vectors[j].
  View<const T> vectors;
  const T* centre = nullptr;
  // Turns some rows' scores into their factors, with a column for each row of the sums. It may add
  // to `extras`, the columns of the sums that follow the features'. Threads call it at once.
  std::function<void(Range rows, View<const T> scores, View<T> factors, View<double> extras)> weigh;
};

}  // namespace csim
