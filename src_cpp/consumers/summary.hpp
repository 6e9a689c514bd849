#pragma once

#include <algorithm>
#include <limits>

namespace csim {

// Of all the values of a matrix.
struct Summary {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
  double sum = 0;
  double absolute_sum = 0;

  void merge(const Summary& other) {
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    sum += other.sum;
    absolute_sum += other.absolute_sum;
  }
};

}  // namespace csim
