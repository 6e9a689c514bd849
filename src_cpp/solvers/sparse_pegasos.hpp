// The steps of Pegasos on sparse rows, which are not centred. A step costs as much as its entries.
#pragma once

#include <numeric>

#include "blocks/sparse_rows.hpp"
#include "solvers/pace.hpp"

namespace csim {

template <class T>
struct SparseTrainingBlock {
  SparseRows<T> features;
  Targets targets;
  const Index* order = nullptr;
  Index steps = 0;
};

template <class T, class Loss>
void train_sparse_problem(const Loss& loss, const PegasosSettings& settings,
                          const SparseTrainingBlock<T>& block, const PegasosState& state,
                          Index problem, Run& run) {
  const SparseRows<T>& features = block.features;
  const Index depth = features.cols;
  double* direction = state.weights[problem];
  double* mean = state.mean_weights[problem];
  Pace<Loss> pace(state.scalars[problem]);
  double squared_length = 0;
  const auto absorb_scale = [&] {
    for (Index k = 0; k < depth; ++k) direction[k] *= pace.scale;
    squared_length = std::inner_product(direction, direction + depth, direction, 0.0);
    pace.scale = 1;
  };
  // Averaging visits every weight, so it waits until the steps have cost about as much.
  const Index round_length = 4 + depth / (8 + features.size() / features.rows);
  absorb_scale();
  for (Index number = 0; number < ceil_div(block.steps, round_length); ++number) {
    const Range round = Range{0, block.steps}.piece(number, round_length);
    for (Index step = round.begin; step < round.end; ++step) {
      if ((step - round.begin) % 4 == 0) {
        pace.set(settings, state.steps_taken + step + 4, std::sqrt(squared_length), depth);
      }
      const Index row = block.order[step];
      const Range own = features.entries(row);
      double product = 0;
      double square = 0;
      for (Index at = own.begin; at < own.end; ++at) {
        const double value = features.values[at];
        product += value * direction[features.columns[at]];
        square += value * value;
      }
      const double prediction = pace.scale * product + pace.intercept;
      const double target = block.targets.target(row, problem);
      if (const double slope = loss.slope(prediction, target, 0); slope != 0) {
        const double factor =
            pace.step(loss, prediction, target, block.targets.weight(row), slope, square);
        for (Index at = own.begin; at < own.end; ++at) {
          direction[features.columns[at]] += factor * features.values[at];
        }
        squared_length = std::max(0.0, squared_length + factor * (2 * product + factor * square));
      }
      pace.scale *= pace.shrinkage(1);
      if (!pace.kPerceptron && std::isfinite(settings.radius)) {
        pace.scale = std::min(pace.scale, settings.radius / std::sqrt(squared_length));
      }
      if (pace.scale < 1e-30) absorb_scale();
    }
    absorb_scale();
    const double share = pace.record(round.size(), state.steps_taken + round.end);
    for (Index k = 0; k < depth; ++k) mean[k] += share * (direction[k] - mean[k]);
    run.checkpoint();
  }
}

template <class T>
void sparse_pegasos_steps(const PegasosSettings& settings, const SparseTrainingBlock<T>& block,
                          const PegasosState& state, Run& run) {
  parallel_for(run, block.targets.problems, [&](Index problem, int /*worker*/) {
    with_loss(settings.loss,
              [&](auto loss) { train_sparse_problem(loss, settings, block, state, problem, run); });
  });
}

}  // namespace csim
