// Weighted sums of the rows of a matrix: a gradient, or a column of a covariance.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

// Adds up to four rows to each sum, and meanwhile fetches the next four.
template <class T>
class RowAdder {
 public:
  static constexpr int kRows = 4;

  void add(View<const T> rows, View<const T> next, const T* centre, View<const T> factors,
           View<T> sums) {
    // Most factors of a margin loss are zero.
    active_.clear();
    for (Index j = 0; j < sums.rows; ++j) {
      Term term{sums[j], {}};
      for (Index i = 0; i < rows.rows; ++i) term.scale[i] = factors[i][j];
      if (std::any_of(term.scale, term.scale + kRows, [](T value) { return value != 0; }))
        active_.push_back(term);
    }
    if (active_.empty()) return;
    const T* starts[kRows];
    const T* upcoming[kRows];
    for (Index i = 0; i < kRows; ++i) {
      starts[i] = rows[std::min(i, rows.rows - 1)];
      upcoming[i] = next[std::min(i, next.rows - 1)];
    }
    Index k = 0;
    for (; k + 2 * kLanes<T> <= rows.cols; k += 2 * kLanes<T>) {
      for (const T* row : upcoming) __builtin_prefetch(row + k, 0, 2);
      add_vectors<2>(starts, centre, k);
    }
    for (; k + kLanes<T> <= rows.cols; k += kLanes<T>) add_vectors<1>(starts, centre, k);
    for (const Term& term : active_) {
      for (Index at = k; at < rows.cols; ++at) {
        for (int i = 0; i < kRows; ++i)
          term.sum[at] += term.scale[i] * (starts[i][at] - centre[at]);
      }
    }
  }

 private:
  struct Term {
    T* sum;
    T scale[kRows];
  };

  template <int kVectors>
  CSIM_INLINE void add_vectors(const T* const* rows, const T* centre, Index k) const {
    Vec<T> centred[kRows][kVectors];
    CSIM_UNROLL
    for (int i = 0; i < kRows; ++i) {
      CSIM_UNROLL
      for (int v = 0; v < kVectors; ++v)
        centred[i][v] = load(rows[i] + k + v * kLanes<T>) - load(centre + k + v * kLanes<T>);
    }
    for (const Term& term : active_) {
      T* sum = term.sum + k;
      Vec<T> totals[kVectors];
      CSIM_UNROLL
      for (int v = 0; v < kVectors; ++v) totals[v] = load(sum + v * kLanes<T>);
      CSIM_UNROLL
      for (int i = 0; i < kRows; ++i) {
        CSIM_UNROLL
        for (int v = 0; v < kVectors; ++v) totals[v] += term.scale[i] * centred[i][v];
      }
      CSIM_UNROLL
      for (int v = 0; v < kVectors; ++v) store(sum + v * kLanes<T>, totals[v]);
    }
  }

  std::vector<Term> active_;
};

// factors' (rows - centre), with a row for each column of the factors.
template <class T>
std::vector<double> sum_rows(View<const T> rows, const T* centre, View<const T> factors, Run& run) {
  // Rounding builds up in T over only so many rows.
  constexpr Index kRun = 128;
  constexpr Index kLine = kCacheLine / kBytes<T>;
  const Index rows_per_task = round_up(ceil_div(std::max<Index>(rows.rows, 1), 16), kRun);
  const Index tasks = ceil_div(rows.rows, rows_per_task);
  const Index count = factors.cols * rows.cols;
  std::vector<std::vector<double>> partial(tasks);
  parallel_for(run, tasks, [&](Index task, int /*worker*/) {
    const Range own = Range{0, rows.rows}.piece(task, rows_per_task);
    partial[task].resize(count);
    // An odd number of cache lines keeps the sums out of each other's way.
    Matrix<T> sums(factors.cols, round_up(rows.cols, kLine) | kLine);
    RowAdder<T> adder;
    for (Index number = 0; number < ceil_div(own.size(), kRun); ++number) {
      const Range some = own.piece(number, kRun);
      for (Index j = 0; j < factors.cols; ++j) std::fill_n(sums[j], rows.cols, 0);
      for (Index i = 0; i < ceil_div(some.size(), 4); ++i) {
        const Range four = some.piece(i, 4);
        const Range next =
            four.end < own.end ? Range{four.end, std::min(own.end, four.end + 4)} : four;
        adder.add(rows.part(four, {0, rows.cols}), rows.part(next, {0, rows.cols}), centre,
                  factors.part(four, {0, factors.cols}), sums.view());
      }
      for (Index j = 0; j < factors.cols; ++j) {
        double* to = &partial[task][j * rows.cols];
        for (Index k = 0; k < rows.cols; ++k) to[k] += sums[j][k];
      }
      run.checkpoint();
    }
  });
  std::vector<double> sums(count);
  for (const std::vector<double>& part : partial) {
    for (Index k = 0; k < count; ++k) sums[k] += part[k];
  }
  return sums;
}

}  // namespace csim::CSIM_LEVEL
