#pragma once

#include "runtime/matrix.hpp"

namespace csim {

// Each row is (features - centre) / unit and then the extras, all times the row's factor.
template <class T>
struct JoinedRows {
  View<const T> features;
  const double* centre = nullptr;
  double unit = 1;
  View<const double> extras;
  const double* factors = nullptr;

  Index cols() const { return features.cols + extras.cols; }
};

}  // namespace csim
