// Finds the features in which a group of rows is not all zero. Images and flags leave out many.
#pragma once

#include "linalg/panels.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
class LiveFeatures {
 public:
  // `needed` is null, or not 0 at the features that count even where the rows are zero.
  void find(View<const T> rows, int group_rows, const T* needed) {
    const Index groups = ceil_div(rows.rows, group_rows);
    lists_.assign(groups, {});
    if (rows.cols < kFewestFeatures || rows.cols > std::numeric_limits<std::int32_t>::max()) return;
    numbers_.reshape(groups, rows.cols);
    flags_.resize(rows.cols);
    for (Index group = 0; group < groups; ++group) {
      const Range some = Range{0, rows.rows}.piece(group, group_rows);
      if (has_few_zeros(rows[some.begin], rows.cols)) continue;
      std::int32_t* __restrict flags = flags_.data();
      for (Index k = 0; k < rows.cols; ++k) flags[k] = needed != nullptr && needed[k] != 0;
      for (Index i = some.begin; i < some.end; ++i) {
        const T* __restrict row = rows[i];
        for (Index k = 0; k < rows.cols; ++k) flags[k] |= row[k] != 0;
      }
      Index count = 0;
      for (Index k = 0; k < rows.cols; count += flags[k++])
        numbers_[group][count] = static_cast<std::int32_t>(k);
      if (8 * count < 7 * rows.cols) lists_[group] = {numbers_[group], count};
    }
  }

  FeatureList operator[](Index group) const { return lists_[group]; }

 private:
  static constexpr Index kFewestFeatures = 32;

  static bool has_few_zeros(const T* row, Index count) {
    std::int32_t zeros = 0;
    for (Index k = 0; k < count; ++k) zeros += row[k] == 0;
    return 6 * Index{zeros} < count;
  }

  Matrix<std::int32_t> numbers_;
  std::vector<std::int32_t> flags_;
  std::vector<FeatureList> lists_;
};

}  // namespace csim::CSIM_LEVEL
