// The sums of the products of each two columns, in double precision: a covariance, or the
// statistics of least squares. Threads share out the result, so it doesn't depend on their number.
#pragma once

#include "linalg/panels.simd.hpp"

namespace csim::CSIM_LEVEL {

// A run of rows, laid out for both sides of the panel kernel.
class ColumnRun {
 public:
  // A multiple of any panel's rows and width.
  static constexpr Index kBand = kPanelWidth<double> > 8 ? 96 : 24;

  ColumnRun(Index cols, Index most_rows)
      : cols_(cols),
        columns_(round_up(cols, kBand), most_rows),
        panels_(round_up(cols, kBand) / kWidth, most_rows * kWidth) {}

  template <class T>
  void pack(const JoinedRows<T>& rows, Range some, Index band) {
    const Index first = band * kBand;
    const Index features = std::clamp<Index>(rows.features.cols - first, 0, kBand);
    const Index filled = std::min(cols_ - first, kBand);
    double values[kBand] = {};
    for (Index i = some.begin; i < some.end; ++i) {
      const T* own = rows.features[i];
      const double factor = rows.factors[i];
      if (features > 0)
        __builtin_prefetch(rows.features[std::min(i + 8, some.end - 1)] + first + features - 1);
      for (Index j = 0; j < features; ++j)
        values[j] = (own[first + j] - rows.centre[first + j]) / rows.unit * factor;
      for (Index j = features; j < filled; ++j)
        values[j] = rows.extras[i][first + j - rows.features.cols] * factor;
      const Index k = i - some.begin;
      for (Index j = 0; j < kBand; ++j) columns_[first + j][k] = values[j];
      for (Index j = 0; j < kBand; j += kWidth)
        std::copy_n(values + j, kWidth, panels_[(first + j) / kWidth] + k * kWidth);
    }
  }

  // To the band's rows of `sums`, up to the diagonal.
  void add_products(Index depth, Index band, View<double> sums) const {
    const Range own = Range{0, cols_}.piece(band, kBand);
    Strip<double> totals[kPanelRows];
    for (Index col = 0; col < own.end; col += kWidth) {
      const Index count = std::min(kWidth, cols_ - col);
      for (Index number = 0; number < ceil_div(own.size(), kPanelRows); ++number) {
        const Range group = own.piece(number, kPanelRows);
        if (group.end <= col) continue;
        for (Index i = group.begin; i < group.end; ++i)
          __builtin_prefetch(sums[i] + col + count - 1, 1);
        accumulate<double>(Product{}, columns_.as_const().part(group, {0, depth}),
                           panels_[col / kWidth], totals);
        for (Index i = 0; i < group.size(); ++i) {
          for (Index j = 0; j < count; j += kLanes<double>) {
            double* to = sums[group.begin + i] + col + j;
            store_first(to, load_first(to, count - j) + totals[i][j / kLanes<double>], count - j);
          }
        }
      }
    }
  }

 private:
  static constexpr Index kWidth = kPanelWidth<double>;

  Index cols_;
  Matrix<double> columns_;
  Matrix<double> panels_;
};

// `sums` is square, and starts as zeros.
template <class T>
void sum_cross_products(const JoinedRows<T>& rows, View<double> sums, Run& run) {
  const Range all{0, rows.features.rows};
  const Index bands = ceil_div(rows.cols(), ColumnRun::kBand);
  // An odd number of cache lines keeps the columns out of each other's way.
  const Index depth = 8 * (std::clamp<Index>(16384 / rows.cols(), 31, 255) | 1);
  ColumnRun columns(rows.cols(), depth);
  for (Index number = 0; number < ceil_div(all.size(), depth); ++number) {
    const Range some = all.piece(number, depth);
    parallel_for(run, bands, [&](Index band, int /*worker*/) { columns.pack(rows, some, band); });
    parallel_for(run, bands, [&](Index task, int /*worker*/) {
      columns.add_products(some.size(), bands - 1 - task, sums);
    });
  }
  parallel_for(run, bands, [&](Index band, int /*worker*/) {
    const Range own = Range{0, sums.rows}.piece(band, ColumnRun::kBand);
    for (Index j = own.begin; j < sums.cols; ++j) {
      for (Index i = own.begin; i < std::min(own.end, j); ++i) sums[i][j] = sums[j][i];
    }
  });
}

}  // namespace csim::CSIM_LEVEL
