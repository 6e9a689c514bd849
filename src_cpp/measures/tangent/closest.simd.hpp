// The closest points of two planes, from inner products alone, with a pair in each vector lane.
//
// The planes are x + A a and y + B b, with orthonormal columns in A and in B. Let d = x - y,
// p = A'd, q = B'd and C = A'B. Then |d - A a - B b| is least where
//
//   (I - C'C) b = q - C'p  and  a = p - C b,  and its square is  |d|^2 - |p|^2 - (q - C'p) . b.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

// A direction that a plane lacks is a vector of zeros.
template <class V>
struct ClosestPoints {
  static constexpr int kSize = TangentSpec::kMoves;

  // These start as |d|^2, p and q.
  V squared_distance;
  V a[kSize];
  V b[kSize];
  // Near 0 where the planes have a direction almost in common.
  V least_pivot;

  // For a sample without a plane.
  CSIM_INLINE void project() {
    least_pivot = splat<V>(1);
    for (const V& along : b) squared_distance -= along * along;
  }

  CSIM_INLINE void solve(const V (&c)[kSize][kSize]) {
    // L D L' = I - C'C, a row at a time, with the forward substitution beside it.
    V lower[kSize][kSize];
    V inverse_pivots[kSize];
    least_pivot = splat<V>(1);
    CSIM_UNROLL
    for (int i = 0; i < kSize; ++i) {
      V row[kSize];
      CSIM_UNROLL
      for (int j = 0; j <= i; ++j) {
        row[j] = splat<V>(i == j ? 1 : 0);
        CSIM_UNROLL
        for (int k = 0; k < kSize; ++k) row[j] -= c[k][i] * c[k][j];
        CSIM_UNROLL
        for (int k = 0; k < j; ++k) row[j] -= row[k] * lower[j][k];
        if (j < i) lower[i][j] = row[j] * inverse_pivots[j];
      }
      least_pivot = min(row[i], least_pivot);
      inverse_pivots[i] = 1 / row[i];
      CSIM_UNROLL
      for (int k = 0; k < kSize; ++k) b[i] -= c[k][i] * a[k];
      CSIM_UNROLL
      for (int k = 0; k < i; ++k) b[i] -= lower[i][k] * b[k];
      squared_distance -= a[i] * a[i] + b[i] * b[i] * inverse_pivots[i];
    }
    CSIM_UNROLL
    for (int i = kSize - 1; i >= 0; --i) {
      b[i] *= inverse_pivots[i];
      CSIM_UNROLL
      for (int k = i + 1; k < kSize; ++k) b[i] -= lower[k][i] * b[k];
      CSIM_UNROLL
      for (int k = 0; k < kSize; ++k) a[k] -= c[k][i] * b[i];
    }
  }
};

}  // namespace csim::CSIM_LEVEL
