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

// A term that keeps a constant in a register leaves room for a row fewer.
template <class Term>
constexpr int kRowsFor = kPanelRows;

// What the totals start from: a value for each column of the panel, plus one for each row.
template <class T>
struct Start {
  const T* columns = nullptr;
  const T* rows = nullptr;
};

// The features to visit, if not all: the others add exactly nothing.
struct FeatureList {
  const std::int32_t* numbers = nullptr;
  Index count = 0;
};

// Memory to fetch, a little with each feature. Asked for all at once, it would stall the sums.
struct Fetch {
  const void* first = nullptr;
  Index bytes = 0;
};

// Rows past the last repeat it.
template <int kRows, bool kListed, class T, class Term>
CSIM_NOINLINE void accumulate_rows(const Term& term, const View<const T>& rows, const T* panel,
                                   Start<T> start, FeatureList list, Fetch fetch,
                                   Strip<T>* totals) {
  using V = Vec<T>;
  V sums[kRows][kPanelVectors];
  const T* own[kRows];
  CSIM_UNROLL
  for (int i = 0; i < kRows; ++i) {
    const Index row = std::min<Index>(i, rows.rows - 1);
    own[i] = rows[row];
    const V row_start = start.rows != nullptr ? splat<V>(start.rows[row]) : V{};
    CSIM_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      sums[i][v] =
          start.columns != nullptr ? load(start.columns + v * kLanes<T>) + row_start : row_start;
    }
  }
  const Index count = kListed ? list.count : rows.cols;
  const auto* wanted = static_cast<const char*>(fetch.first != nullptr ? fetch.first : panel);
  const Index bytes_apart = fetch.bytes / std::max<Index>(count, 1);
  CSIM_PRAGMA(GCC unroll 2)
  for (Index step = 0; step < count; ++step) {
    // Narrower vectors leave memory the time to keep up.
    if constexpr (kVectorBytes == 64) __builtin_prefetch(wanted + step * bytes_apart, 0, 2);
    const Index k = kListed ? list.numbers[step] : step;
    V columns[kPanelVectors];
    CSIM_UNROLL
    for (int v = 0; v < kPanelVectors; ++v)
      columns[v] = load(panel + k * kPanelWidth<T> + v * kLanes<T>);
    CSIM_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const V x = splat<V>(own[i][k]);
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

// totals[i] = the start, followed by term.add over the features of rows[i] and the panel. There are
// up to kRowsFor<Term> rows, and `totals` must have room for that many.
template <class T, class Term>
CSIM_INLINE void accumulate(const Term& term, const View<const T>& rows, const T* panel,
                            Strip<T>* totals, Start<T> start = {}, Fetch fetch = {}) {
  if (rows.rows == 1) return accumulate_rows<1, false>(term, rows, panel, start, {}, fetch, totals);
  accumulate_rows<kRowsFor<Term>, false>(term, rows, panel, start, {}, fetch, totals);
}

template <class T, class Term>
CSIM_INLINE void accumulate(const Term& term, const View<const T>& rows, const T* panel,
                            Strip<T>* totals, Start<T> start, Fetch fetch, FeatureList list) {
  if (list.numbers == nullptr) return accumulate(term, rows, panel, totals, start, fetch);
  if (rows.rows == 1)
    return accumulate_rows<1, true>(term, rows, panel, start, list, fetch, totals);
  accumulate_rows<kRowsFor<Term>, true>(term, rows, panel, start, list, fetch, totals);
}

// Shares out the rows that follow `out`, as many again, among the panels that fill it.
template <class T>
class FetchBelow {
 public:
  explicit FetchBelow(View<T> out)
      : out_(out),
        parts_(std::max<Index>(ceil_div(out.cols, kPanelWidth<T>) / out.rows, 1)),
        width_(out.cols / parts_) {}

  CSIM_INLINE Fetch next() {
    if (row_ == out_.rows) return {};
    const Fetch fetch{out_[out_.rows + row_] + part_ * width_, width_ * kBytes<T>};
    if (++part_ == parts_) {
      part_ = 0;
      ++row_;
    }
    return fetch;
  }

 private:
  View<T> out_;
  Index parts_;
  Index width_;
  Index row_ = 0;
  Index part_ = 0;
};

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
