#pragma once

#include "bindings/arrays.hpp"
#include "blocks/sparse_rows.hpp"

namespace csim::bindings {

// The tuple (offsets, columns, values, width).
using SparseArrays = std::tuple<py::array, py::array, py::array, Index>;

template <class T>
SparseRows<T> unsorted_rows_of(const SparseArrays& arrays) {
  const auto& [offsets, columns, values, width] = arrays;
  const SparseRows<T> matrix{indices_of(offsets, columns.size() + 1), indices_of(columns, width),
                             vector_of<T>(values, columns.size()), offsets.size() - 1, width};
  require(matrix.rows >= 0 && width >= 0, "a sparse matrix has no shape");
  require(std::is_sorted(matrix.offsets, matrix.offsets + matrix.rows + 1), "the offsets descend");
  return matrix;
}

template <class T>
SparseRows<T> sparse_rows_of(const SparseArrays& arrays) {
  const auto matrix = unsorted_rows_of<T>(arrays);
  // The columns may fall only where a row starts.
  Index falls = 0;
  for (Index at = matrix.offsets[0] + 1; at < matrix.offsets[matrix.rows]; ++at) {
    falls += matrix.columns[at - 1] >= matrix.columns[at];
  }
  for (Index row = 1; row < matrix.rows; ++row) {
    const auto [at, end] = matrix.entries(row);
    if (at > matrix.offsets[0] && at < end) falls -= matrix.columns[at - 1] >= matrix.columns[at];
  }
  require(falls == 0, "the columns don't ascend");
  return matrix;
}

}  // namespace csim::bindings
