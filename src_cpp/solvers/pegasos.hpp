// Pegasos: stochastic steps on
//
//   mean of weight_i * loss(<w, x_i - centre> + b, y_i) + alpha / 2 * |w|^2,  |w| <= radius,
//
// for several problems at once. The caller owns the state and feeds it one block after another.
#pragma once

#include <cstdint>
#include <limits>

#include "runtime/matrix.hpp"
#include "solvers/losses.hpp"
#include "solvers/targets.hpp"

namespace csim {

// The columns of PegasosState::scalars.
enum PegasosScalar : std::uint8_t {
  kAlpha,
  kTargetScale,  // The size of a typical target.
  kSlopeEnergy,  // The sum of the squared slopes so far.
  kIntercept,
  kMeanIntercept,  // Averaged over the steps.
  kPegasosScalars
};

// A row for each problem.
struct PegasosState {
  View<double> weights;
  View<double> mean_weights;
  View<double> scalars;
  Index steps_taken = 0;
};

struct PegasosSettings {
  LossSpec loss;
  double radius = std::numeric_limits<double>::infinity();
  bool fit_intercept = true;
  // The root mean square length of a centred row.
  double row_length = 1;
};

template <class T>
struct TrainingBlock {
  View<const T> features;
  const T* centre = nullptr;
  Targets targets;
  // The rows to step on, in turn.
  const Index* order = nullptr;
  Index steps = 0;
};

}  // namespace csim
