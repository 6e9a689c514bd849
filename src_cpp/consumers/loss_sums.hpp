#pragma once

#include <vector>

#include "blocks/tiling.hpp"
#include "solvers/losses.hpp"
#include "solvers/targets.hpp"

namespace csim {

// The weighted sum of losses for each problem, given a producer with a column of scores for each.
template <class T>
std::vector<double> sum_losses(const Producer<T>& scores, const Targets& targets,
                               const LossSpec& spec, Run& run) {
  return with_loss(spec, [&](auto loss) {
    return sum_over_rows(
        scores, targets.problems, run, [&](View<const T> block, Range rows, double* sums) {
          for (Index i = 0; i < block.rows; ++i) {
            const Index row = rows.begin + i;
            for (Index j = 0; j < block.cols; ++j) {
              sums[j] += targets.weight(row) * loss.value(block[i][j], targets.target(row, j));
            }
          }
        });
  });
}

}  // namespace csim
