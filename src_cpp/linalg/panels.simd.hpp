// The kernel behind dense measures and wide products: a few rows against a panel of columns, with
// all their running totals in registers.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

constexpr int kPanelRows = 6;
constexpr int kPanelVectors = kVectorRegisters >= 32 ? 4 : 2;
template <class T>
constexpr Index kPanelWidth = kPanelVectors * kLanes<T>;

// One row's values against one panel.
template <class T>
using Strip = Vec<T>[kPanelVectors];

// Vectors of `depth` features, regrouped so that one feature of kPanelWidth of them is contiguous.
template <class T>
class Panels {
 public:
  Panels() = default;
  Panels(Index count, Index depth)
      : count_(count), depth_(depth), values_(size(), depth * kPanelWidth<T>) {}

  Index size() const { return ceil_div(count_, kPanelWidth<T>); }
  Index depth() const { return depth_; }
  const T* operator[](Index panel) const { return values_[panel]; }

  // The last panel is padded with copies of the last vector, which behave as real ones do.
  Index vector_at(Index panel, Index lane) const {
    return std::min(panel * kPanelWidth<T> + lane, count_ - 1);
  }
  void set(Index panel, Index lane, const T* features) {
    T* to = values_[panel] + lane;
    for (Index k = 0; k < depth_; ++k) to[k * kPanelWidth<T>] = features[k];
  }
  T feature(Index vector, Index k) const {
    return values_[vector / kPanelWidth<T>][k * kPanelWidth<T> + vector % kPanelWidth<T>];
  }

 private:
  Index count_ = 0;
  Index depth_ = 0;
  Matrix<T> values_;
};

struct Product {
  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    return total + x * y;
  }
};

// totals[i] = start + row_starts[i], followed by term.add over the features of rows[i] and the
// panel. A null start or row_starts counts as zeros.
template <int kRows, class T, class Term>
CSIM_NOINLINE void accumulate_rows(const Term& term, View<const T> rows, const T* panel,
                                   const T* start, const T* row_starts, Strip<T>* totals) {
  using V = Vec<T>;
  V sums[kRows][kPanelVectors];
  CSIM_UNROLL
  for (int i = 0; i < kRows; ++i) {
    const V row_start = row_starts != nullptr ? splat<V>(row_starts[i]) : V{};
    CSIM_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      sums[i][v] = start != nullptr ? load(start + v * kLanes<T>) + row_start : row_start;
    }
  }
  for (Index k = 0; k < rows.cols; ++k, panel += kPanelWidth<T>) {
    V columns[kPanelVectors];
    CSIM_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) columns[v] = load(panel + v * kLanes<T>);
    CSIM_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const V x = splat<V>(rows[i][k]);
      CSIM_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) sums[i][v] = term.add(sums[i][v], x, columns[v], k);
    }
  }
  CSIM_UNROLL
  for (int i = 0; i < kRows; ++i) {
    CSIM_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) totals[i][v] = sums[i][v];
  }
}

// The same for any number of rows up to kPanelRows.
template <class T, class Term>
CSIM_INLINE void accumulate(const Term& term, View<const T> rows, const T* panel, const T* start,
                            const T* row_starts, Strip<T>* totals) {
  if (rows.rows == kPanelRows) {
    accumulate_rows<kPanelRows>(term, rows, panel, start, row_starts, totals);
    return;
  }
  for (Index i = 0; i < rows.rows; ++i) {
    accumulate_rows<1>(term, rows.part({i, i + 1}, {0, rows.cols}), panel, start,
                       row_starts != nullptr ? row_starts + i : nullptr, totals + i);
  }
}

// Writes the first `count` values of a strip.
template <class T>
CSIM_INLINE void store_strip(T* to, const Strip<T>& strip, Index count) {
  if (count < kPanelWidth<T>) {
    std::memcpy(to, strip, count * sizeof(T));
    return;
  }
  CSIM_UNROLL
  for (int v = 0; v < kPanelVectors; ++v) store(to + v * kLanes<T>, strip[v]);
}

}  // namespace csim::CSIM_LEVEL
