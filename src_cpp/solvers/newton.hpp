// What a fused pass does with the scores, to give a gradient or the Hessian times a direction.
//
// A row's term is its weight times loss(score + intercept) + damping / 2 * score^2. The second part
// is a penalty by the features' covariance.
#pragma once

#include <cmath>

#include "consumers/fused_pass.hpp"
#include "solvers/losses.hpp"
#include "solvers/targets.hpp"

namespace csim {

struct NewtonTerms {
  Targets targets;
  LossSpec loss;
  double smoothing = 1;
  double damping = 0;
  // One for each of the pass's vectors.
  const double* intercepts = nullptr;
};

// The vectors are the problems' weights. The extras are the slope by the intercept, and the value.
template <class T>
void weigh_for_gradient(const NewtonTerms& terms, FusedPass<T>& pass) {
  with_loss(terms.loss, [&](auto loss) {
    pass.weigh = [terms, smooth = smoothed(loss, terms.smoothing)](
                     Range rows, View<const T> scores, View<T> factors, View<double> extras) {
      for (Index i = 0; i < rows.size(); ++i) {
        const double weight = terms.targets.weight(rows.begin + i);
        for (Index j = 0; j < factors.cols; ++j) {
          const double score = scores[i][j];
          const double p = score + terms.intercepts[j];
          const double y = terms.targets.target(rows.begin + i, j);
          const double slope = smooth.slope(p, y);
          const double value = smooth.value(smooth.loss.value(p, y));
          const double factor = weight * (slope + terms.damping * score);
          // Subnormal factors would slow the sums that follow.
          const bool is_tiny = terms.targets.classes && std::abs(factor) < 1e-30;
          factors[i][j] = is_tiny ? 0 : static_cast<T>(factor);
          extras[j][0] += weight * slope;
          extras[j][1] += weight * (value + terms.damping / 2 * score * score);
        }
      }
    };
  });
}

// The vectors are the problems' directions, and then their weights, unless the loss has the same
// curvature everywhere. The first extra is the product's entry for the intercept.
template <class T>
void weigh_for_hessian(const NewtonTerms& terms, FusedPass<T>& pass) {
  with_loss(terms.loss, [&](auto loss) {
    pass.weigh = [terms, smooth = smoothed(loss, terms.smoothing)](
                     Range rows, View<const T> scores, View<T> factors, View<double> extras) {
      const Index first_point = scores.cols - factors.cols;
      for (Index i = 0; i < rows.size(); ++i) {
        const double weight = terms.targets.weight(rows.begin + i);
        for (Index j = 0; j < factors.cols; ++j) {
          const double p = scores[i][first_point + j] + terms.intercepts[first_point + j];
          const double curvature = smooth.curvature(p, terms.targets.target(rows.begin + i, j));
          // Likewise.
          const double change =
              curvature < 1e-20 ? 0 : curvature * (scores[i][j] + terms.intercepts[j]);
          factors[i][j] = static_cast<T>(weight * (change + terms.damping * scores[i][j]));
          extras[j][0] += weight * change;
        }
      }
    };
  });
}

}  // namespace csim
