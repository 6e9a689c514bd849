// Inner products with the features across the lanes: the shape that suits a few long vectors.
// Every row must be padded with zeros as Matrix pads it.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

constexpr int kDotRows = 4;
constexpr int kDotVectors = kVectorRegisters >= 32 ? 4 : 2;

template <int kVectors, bool kCentred, class T>
CSIM_INLINE void dot_tile(const T* const* rows, const T* centre, View<const T> vectors,
                          T* products) {
  Vec<T> sums[kVectors * kDotRows] = {};
  for (Index k = 0; k < vectors.cols; k += kLanes<T>) {
    Vec<T> x[kDotRows];
    CSIM_UNROLL
    for (int i = 0; i < kDotRows; ++i)
      x[i] = kCentred ? load(rows[i] + k) - load(centre + k) : load(rows[i] + k);
    CSIM_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec<T> y = load(vectors[v] + k);
      CSIM_UNROLL
      for (int i = 0; i < kDotRows; ++i) sums[v * kDotRows + i] += x[i] * y;
    }
  }
  sum_lanes<kVectors * kDotRows, T>(sums, products);
}

// products[v * kDotRows + i] = <rows[i] - centre, vectors[v]>, for one to kDotRows rows.
template <bool kCentred = false, class T>
CSIM_NOINLINE void dot_products(View<const T> rows, View<const T> vectors, T* products,
                                const T* centre = nullptr) {
  const T* starts[kDotRows];
  for (Index i = 0; i < kDotRows; ++i) starts[i] = rows[std::min(i, rows.rows - 1)];
  const Range features{0, vectors.cols};
  Index v = 0;
  for (; v + kDotVectors <= vectors.rows; v += kDotVectors) {
    dot_tile<kDotVectors, kCentred>(starts, centre, vectors.part({v, v + kDotVectors}, features),
                                    products + v * kDotRows);
  }
  for (; v < vectors.rows; ++v) {
    dot_tile<1, kCentred>(starts, centre, vectors.part({v, v + 1}, features),
                          products + v * kDotRows);
  }
}

// This one needs no padding.
template <class T>
CSIM_INLINE T squared_norm(const T* values, Index count) {
  Vec<T> sums[4] = {};
  Index k = 0;
  for (; k + 4 * kLanes<T> <= count; k += 4 * kLanes<T>) {
    CSIM_UNROLL
    for (int v = 0; v < 4; ++v)
      sums[v] += load(values + k + v * kLanes<T>) * load(values + k + v * kLanes<T>);
  }
  for (; k + kLanes<T> <= count; k += kLanes<T>) sums[0] += load(values + k) * load(values + k);
  T total = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; k < count; ++k) total += values[k] * values[k];
  return total;
}

}  // namespace csim::CSIM_LEVEL
