// Consumers that reduce a matrix to a few numbers.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
bool rows_are_finite(View<const T> values) {
  FiniteProbe<Vec<T>> probe;
  if (values.stride == values.cols) values = {values.data, 1, values.rows * values.cols, 0};
  for (Index i = 0; i < values.rows; ++i) {
    const T* row = values[i];
    Index j = 0;
    for (; j + 2 * kLanes<T> <= values.cols; j += 2 * kLanes<T>) {
      probe.add(load(row + j) * Vec<T>{} + load(row + j + kLanes<T>));
    }
    for (; j < values.cols; j += kLanes<T>) probe.add(load_first(row + j, values.cols - j));
  }
  return probe.all_finite();
}

template <class T>
bool all_finite(View<const T> values, Run& run) {
  const Index rows_per_task = ceil_div(Index{1} << 17, std::max<Index>(values.cols, 1));
  std::atomic<bool> finite{true};
  parallel_for(run, ceil_div(values.rows, rows_per_task), [&](Index task, int /*worker*/) {
    const Range rows = Range{0, values.rows}.piece(task, rows_per_task);
    if (!rows_are_finite(values.part(rows, {0, values.cols}))) finite = false;
  });
  return finite;
}

template <class T>
Summary summarize_block(View<const T> block) {
  using V = Vec<T>;
  // Each row is summed as a mean, which can't overflow.
  const V share = splat<V>(1 / static_cast<double>(block.cols));
  V lowest = splat<V>(block[0][0]);
  V highest = lowest;
  Summary summary;
  for (Index i = 0; i < block.rows; ++i) {
    V mean{};
    V absolute_mean{};
    for (Index j = 0; j < block.cols; j += kLanes<T>) {
      const V real = load_first(block[i] + j, block.cols - j);
      lowest = min(lowest, real);
      highest = max(highest, real);
      const V padded = load(block[i] + j);
      mean += share * padded;
      absolute_mean += share * abs(padded);
    }
    summary.sum += sum_lanes(mean) * static_cast<double>(block.cols);
    summary.absolute_sum += sum_lanes(absolute_mean) * static_cast<double>(block.cols);
  }
  for (Index lane = 0; lane < kLanes<T>; ++lane) summary.merge({lowest[lane], highest[lane], 0, 0});
  return summary;
}

template <class T>
Summary summarize(const Producer<T>& producer, Run& run) {
  const auto tiling = Tiling<T>::whole_rows(producer.layout());
  std::vector<Summary> partial(tiling.tasks());
  tiling.walk(
      run, [&] { return RowReader<T>(producer, run); },
      [&](RowReader<T>& reader, Index task, Range rows, Range /*cols*/) {
        partial[task].merge(summarize_block(reader.read(rows).as_const()));
      });
  Summary summary;
  for (const Summary& part : partial) summary.merge(part);
  return summary;
}

template <int kRows, class T>
void add_moments(View<const T> block, Index first_row, const double* weights, const double* shift,
                 double* sums) {
  double factors[kRows];
  for (int i = 0; i < kRows; ++i) factors[i] = weights != nullptr ? weights[first_row + i] : 1;
  double* __restrict first = sums;
  double* __restrict second = sums + block.cols;
  const T* __restrict rows = block[first_row];
  for (Index j = 0; j < block.cols; ++j) {
    CSIM_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const double value = rows[i * block.stride + j] - shift[j];
      first[j] += factors[i] * value;
      second[j] += factors[i] * value * value;
    }
  }
}

// The weighted sums of (value - shift) for each column, followed by those of its square. A shift
// near the data keeps the variance from cancelling. `weights` may be null.
template <class T>
std::vector<double> sum_moments(const Producer<T>& producer, const double* weights,
                                const double* shift, Run& run) {
  return sum_over_rows(producer, 2 * producer.layout().cols, run,
                       [&](View<const T> block, Range rows, double* sums) {
                         const double* own = weights != nullptr ? weights + rows.begin : nullptr;
                         Index i = 0;
                         for (; i + 4 <= block.rows; i += 4)
                           add_moments<4>(block, i, own, shift, sums);
                         for (; i < block.rows; ++i) add_moments<1>(block, i, own, shift, sums);
                       });
}

}  // namespace csim::CSIM_LEVEL
