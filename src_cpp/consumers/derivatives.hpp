// Losses and their derivatives by the scores, for the solvers that follow the gradient.
#pragma once

#include <vector>

#include "blocks/tiling.hpp"
#include "solvers/losses.hpp"
#include "solvers/targets.hpp"

namespace csim {

// Each row's loss is a sum over its problem's offsets, at the score plus that offset. There is one
// offset, or for ranks one for each threshold: the k-th asks whether the rank is above k.
struct Offsets {
  View<const double> values;
  bool ranks = false;
};

// Weighted, with a row for each sample.
template <class T>
struct Derivatives {
  // A column for each problem.
  View<T> slopes;
  // A column for each problem and offset. It may be absent.
  View<double> curvatures;
};

// Gives for each problem the sum of the smoothed losses, that of the true ones, and that of the
// slopes at each offset.
template <class T>
std::vector<double> differentiate(const Producer<T>& scores, const Offsets& offsets,
                                  const Targets& targets, const LossSpec& spec, double smoothing,
                                  Derivatives<T> out, Run& run) {
  const Index terms = offsets.values.cols;
  return with_loss(spec, [&](auto loss) {
    const auto smooth = smoothed(loss, smoothing);
    const auto add_row = [&](Index row, const T* row_scores, double* sums) {
      const double weight = targets.weight(row);
      for (Index j = 0; j < targets.problems; ++j, sums += 2 + terms) {
        double total = 0;
        for (Index k = 0; k < terms; ++k) {
          const double p = row_scores[j] + offsets.values[j][k];
          const double above = targets.values[row][0] > static_cast<double>(k) ? 1 : -1;
          const double y = offsets.ranks ? above : targets.target(row, j);
          const double value = loss.value(p, y);
          const double slope = weight * smooth.slope(p, y);
          sums[0] += weight * smooth.value(value);
          sums[1] += weight * value;
          sums[2 + k] += slope;
          total += slope;
          if (out.curvatures.data != nullptr)
            out.curvatures[row][j * terms + k] = weight * smooth.curvature(p, y);
        }
        // Subnormal slopes would slow the sums that follow.
        out.slopes[row][j] = std::abs(total) < 1e-30 && targets.classes ? 0 : static_cast<T>(total);
      }
    };
    return sum_over_rows(scores, targets.problems * (2 + terms), run,
                         [&](View<const T> block, Range rows, double* sums) {
                           for (Index i = 0; i < block.rows; ++i)
                             add_row(rows.begin + i, block[i], sums);
                         });
  });
}

}  // namespace csim
