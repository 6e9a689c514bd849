// One problem's step sizes in Pegasos, and the part of a step that doesn't touch the weights.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "solvers/pegasos.hpp"

namespace csim {

template <class Loss>
struct Pace {
  static constexpr bool kPerceptron = std::is_same_v<Loss, Perceptron>;

  double scale = 1;  // w = scale * direction, so that shrinking w costs one multiplication.
  double rate = 0;
  double intercept_rate = 0;
  double intercept;
  double slope_energy;
  // The problem's row of PegasosState::scalars.
  double* scalars;

  explicit Pace(double* scalars)
      : intercept(scalars[kIntercept]), slope_energy(scalars[kSlopeEnergy]), scalars(scalars) {}

  // The rate is 1 / (alpha t + inertia). The first part is Pegasos's own, and takes over in the
  // end. Alone it starts far too fast for a small alpha, so the second limits the steps to what
  // would carry w a few times its own length, given the slopes met so far.
  void set(const PegasosSettings& settings, Index steps, double direction_length, Index depth) {
    const double row_length = settings.row_length;
    if constexpr (kPerceptron) {
      rate = 1 / (row_length * row_length);
      intercept_rate = settings.fit_intercept ? 1 / std::sqrt(static_cast<double>(depth)) : 0;
      return;
    }
    const double length = scale * direction_length;
    const double span = std::max(kFirstSpan * scalars[kTargetScale] / row_length, kSpan * length);
    const double slopes = std::sqrt(slope_energy);
    rate = 1 / (scalars[kAlpha] * static_cast<double>(steps) + slopes * row_length / span);
    const double intercept_span =
        kInterceptSpan * std::max(scalars[kTargetScale], std::abs(intercept));
    intercept_rate = settings.fit_intercept ? intercept_span / slopes : 0;
  }

  // Moves the intercept, and gives the multiple of the row to add to the direction.
  double step(const Loss& loss, double prediction, double target, double weight, double full_slope,
              double squared_length) {
    const double reach = weight * (rate * squared_length + intercept_rate);
    const double slope = weight * loss.slope(prediction, target, reach);
    slope_energy += weight * weight * full_slope * full_slope;
    intercept -= intercept_rate * slope;
    return -rate * slope / scale;
  }

  // The penalty's factor on w for some steps.
  double shrinkage(Index steps) const {
    return kPerceptron ? 1 : 1 / (1 + static_cast<double>(steps) * rate * scalars[kAlpha]);
  }

  // Saves the scalars, and gives the share of the average that the present weights are to have.
  // Later iterates count more, as their step number to the power kRecency - 1.
  double record(Index new_steps, Index steps) const {
    const double share =
        std::min(1.0, kRecency * static_cast<double>(new_steps) / static_cast<double>(steps));
    scalars[kMeanIntercept] += share * (intercept - scalars[kMeanIntercept]);
    scalars[kIntercept] = intercept;
    scalars[kSlopeEnergy] = slope_energy;
    return share;
  }

 private:
  // How far the steps may carry w: in its own lengths, and at first in the lengths that would
  // just fit a typical target. Convergence changes little within a factor of two of these.
  static constexpr double kSpan = 3;
  static constexpr double kFirstSpan = 5;
  static constexpr double kInterceptSpan = 0.4;
  static constexpr double kRecency = 6;
};

}  // namespace csim
