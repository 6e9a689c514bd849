// How a loss changes with the factors and the coordinates of a distance that sums over features.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

// For each feature, the sum over all pairs of slopes[i][j] * min(|x - l|, cap), or with `squared`
// of slopes[i][j] * (x - l)^2. A gap adds nothing. `landmarks` has a row for each feature.
inline std::vector<double> sum_differences(View<const double> samples, View<const double> landmarks,
                                           View<const double> slopes, const double* caps,
                                           bool squared, Run& run) {
  using V = Floats;
  constexpr Index kRows = 4;
  constexpr Index kTaskRows = 64;
  Matrix<float> columns(landmarks.rows, landmarks.cols);
  for (Index k = 0; k < landmarks.rows; ++k) std::copy_n(landmarks[k], landmarks.cols, columns[k]);
  const Index tasks = ceil_div(samples.rows, kTaskRows);
  Matrix<double> partial(tasks, samples.cols);
  parallel_for(run, tasks, [&](Index task, int /*worker*/) {
    const Range rows = Range{0, samples.rows}.piece(task, kTaskRows);
    Matrix<float> own(round_up(rows.size(), kRows), slopes.cols);
    for (Index i = 0; i < own.view().rows; ++i) {
      for (Index j = 0; j < slopes.cols; ++j)
        own[i][j] = i < rows.size() ? static_cast<float>(slopes[rows.begin + i][j]) : 0;
    }
    for (Index k = 0; k < samples.cols; ++k) {
      const V cap = splat<V>(caps[k]);
      V sums[kRows] = {};
      for (Index first = 0; first < rows.size(); first += kRows) {
        V x[kRows];
        for (Index i = 0; i < kRows; ++i)
          x[i] = splat<V>(samples[std::min(rows.begin + first + i, rows.end - 1)][k]);
        for (Index j = 0; j < slopes.cols; j += kLanes<float>) {
          const V landmark = load(columns[k] + j);
          CSIM_UNROLL
          for (int i = 0; i < kRows; ++i) {
            const V apart = x[i] - landmark;
            const V term = squared ? apart * apart : max(min(cap, abs(apart)), V{});
            sums[i] += load(own[first + i] + j) * term;
          }
        }
      }
      partial[task][k] = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    }
  });
  std::vector<double> sums(samples.cols);
  for (Index task = 0; task < tasks; ++task) {
    for (Index k = 0; k < samples.cols; ++k) sums[k] += partial[task][k];
  }
  return sums;
}

// sums[i][k] becomes the sum over j of slopes[i][j] * sign(points[i][k] - points[j][k]).
inline void sum_signs(View<const float> points, View<const float> slopes, View<float> sums) {
  using V = Floats;
  constexpr Index kColumns = 4;
  Matrix<float> columns(points.cols, points.rows);
  for (Index i = 0; i < points.rows; ++i) {
    for (Index k = 0; k < points.cols; ++k) columns[k][i] = points[i][k];
  }
  Matrix<float> own(1, points.rows);
  for (Index i = 0; i < points.rows; ++i) {
    std::copy_n(slopes[i], points.rows, own[0]);
    for (Index first = 0; first < points.cols; first += kColumns) {
      V totals[kColumns] = {};
      V x[kColumns];
      const float* others[kColumns];
      for (Index k = 0; k < kColumns; ++k) {
        others[k] = columns[std::min(first + k, points.cols - 1)];
        x[k] = splat<V>(others[k][i]);
      }
      for (Index j = 0; j < points.rows; j += kLanes<float>) {
        const V slope = load(own[0] + j);
        CSIM_UNROLL
        for (int k = 0; k < kColumns; ++k) {
          const V other = load(others[k] + j);
          totals[k] += (x[k] > other ? slope : V{}) - (x[k] < other ? slope : V{});
        }
      }
      for (Index k = first; k < std::min(first + kColumns, points.cols); ++k)
        sums[i][k] = sum_lanes(totals[k - first]);
    }
  }
}

}  // namespace csim::CSIM_LEVEL
