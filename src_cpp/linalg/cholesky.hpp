// Cholesky factors, and the products that leave-one-out losses need of them.
#pragma once

#include "runtime/parallel.hpp"

namespace csim {

// A factor is U, with UᵀU the matrix, in a layout that only the level which made it can read.
template <class T>
struct CholeskyKernels {
  // The columns of a factor's storage.
  Index width;
  Index (*storage_rows)(Index size);
  // Both read the upper triangle, add the ridge, and say whether that is positive definite.
  bool (*factor_single)(View<const float>, double ridge, T* factor, Run&);
  bool (*factor_double)(View<const double>, double ridge, T* factor, Run&);
  void (*solve)(const T* factor, View<double> columns, Run&);
  // For some ascending rows of U⁻¹: their squared norms, and unless `root` is empty, themselves.
  void (*invert_rows)(const T* factor, Index size, const Index* rows, Index count, double* squares,
                      View<T> root, Run&);
  void (*invert)(const T* factor, View<T> inverse, Run&);
  // leftᵀ right, which must be symmetric.
  void (*symmetric_product)(View<const T> left, View<const T> right, View<T> product, Run&);
};

}  // namespace csim
