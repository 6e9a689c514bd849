#pragma once

#include <limits>
#include <tuple>

#include "bindings/arrays.hpp"
#include "solvers/targets.hpp"

namespace csim::bindings {

// The tuple (values, classes, weights, outputs).
using TargetArrays = std::tuple<py::array, bool, OptionalArray, py::array>;

inline Targets targets_of(const TargetArrays& arrays, Index rows) {
  const auto& [values, classes, weights, outputs] = arrays;
  const auto matrix = matrix_of<const double>(values);
  require(matrix.rows == rows && matrix.cols > 0, "the targets have the wrong shape");
  const Index limit = classes ? std::numeric_limits<Index>::max() : matrix.cols;
  const Index* columns = indices_of(outputs, limit);
  require(outputs.shape(0) > 0, "there is no problem to solve");
  return {matrix, classes, vector_of<double>(weights, rows), columns, outputs.shape(0)};
}

}  // namespace csim::bindings
