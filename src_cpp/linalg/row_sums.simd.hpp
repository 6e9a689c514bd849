// Weighted sums of the rows of a matrix: a gradient, or a column of a covariance.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

// Adds up to four rows to each sum. Most factors of a margin loss are zero.
template <class T>
void add_rows(View<const T> rows, View<const T> next, const T* centre, View<const T> factors,
              View<T> sums) {
  constexpr int kRows = 4;
  const T* starts[kRows];
  for (Index i = 0; i < kRows; ++i) starts[i] = rows[std::min(i, rows.rows - 1)];
  for (Index j = 0; j < sums.rows; ++j) {
    T scale[kRows] = {};
    for (Index i = 0; i < rows.rows; ++i) scale[i] = factors[i][j];
    if (std::all_of(scale, scale + kRows, [](T value) { return value == 0; })) continue;
    T* sum = sums[j];
    // Only the first sum would wait on memory, so each fetches half a row of the next four.
    const T* upcoming = next[j / 2 % next.rows] + j % 2 * (rows.cols / 2);
    Index k = 0;
    for (; k + kLanes<T> <= rows.cols; k += kLanes<T>) {
      __builtin_prefetch(upcoming + k / 2, 0, 2);
      const Vec<T> middle = load(centre + k);
      Vec<T> total = load(sum + k);
      CSIM_UNROLL
      for (int i = 0; i < kRows; ++i) total += scale[i] * (load(starts[i] + k) - middle);
      store(sum + k, total);
    }
    for (; k < rows.cols; ++k) {
      for (int i = 0; i < kRows; ++i) sum[k] += scale[i] * (starts[i][k] - centre[k]);
    }
  }
}

// factors' (rows - centre), with a row for each column of the factors.
template <class T>
std::vector<double> sum_rows(View<const T> rows, const T* centre, View<const T> factors, Run& run) {
  // Rounding builds up in T over only so many rows.
  constexpr Index kRun = 128;
  const Index rows_per_task = round_up(ceil_div(std::max<Index>(rows.rows, 1), 16), kRun);
  const Index tasks = ceil_div(rows.rows, rows_per_task);
  const Index count = factors.cols * rows.cols;
  std::vector<std::vector<double>> partial(tasks);
  parallel_for(run, tasks, [&](Index task, int /*worker*/) {
    const Range own = Range{0, rows.rows}.piece(task, rows_per_task);
    partial[task].resize(count);
    Matrix<T> sums(factors.cols, rows.cols);
    for (Index number = 0; number < ceil_div(own.size(), kRun); ++number) {
      const Range some = own.piece(number, kRun);
      for (Index j = 0; j < factors.cols; ++j) std::fill_n(sums[j], rows.cols, 0);
      for (Index i = 0; i < ceil_div(some.size(), 4); ++i) {
        const Range four = some.piece(i, 4);
        const Range next =
            four.end < own.end ? Range{four.end, std::min(own.end, four.end + 4)} : four;
        add_rows(rows.part(four, {0, rows.cols}), rows.part(next, {0, rows.cols}), centre,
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
