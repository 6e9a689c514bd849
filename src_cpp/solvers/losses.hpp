// The losses of a prediction p for a target y, which is -1 or +1 in classification.
//
// slope(p, y, 0) is the derivative in p. A gradient step moves p by -reach * slope, and
// slope(p, y, reach) is the derivative where that step ends. Stepping by it never overshoots the
// sample's own minimum, so no scale of features or weights makes a solver diverge.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace csim {

struct Hinge {
  static double value(double p, double y) { return std::max(0.0, 1 - y * p); }
  static double slope(double p, double y, double reach) {
    const double gap = 1 - y * p;
    if (gap <= 0) return 0;
    return gap >= reach ? -y : -y * gap / reach;
  }
};

struct SquaredHinge {
  static double value(double p, double y) { return Hinge::value(p, y) * Hinge::value(p, y); }
  static double slope(double p, double y, double reach) {
    const double gap = 1 - y * p;
    return gap <= 0 ? 0 : -2 * y * gap / (1 + 2 * reach);
  }
  static double curvature(double p, double y) { return y * p < 1 ? 2 : 0; }
};

struct Logistic {
  static double value(double p, double y) {
    return std::max(0.0, -y * p) + std::log1p(std::exp(-std::abs(p)));
  }
  // One Newton step toward the end point, with a bound on the curvature along the way.
  static double slope(double p, double y, double reach) {
    const double odds = std::exp(y * p);
    return -y / (odds < 3 ? (1 + odds) * (1 + reach / 4) : 1 + odds + reach);
  }
  static double curvature(double p, double /*y*/) {
    const double odds = std::exp(-std::abs(p));
    return odds / ((1 + odds) * (1 + odds));
  }
};

// Its loss is least at w = 0, so its value is the count of mistakes, and its steps are whole.
struct Perceptron {
  static double value(double p, double y) { return y * p <= 0 ? 1 : 0; }
  static double slope(double p, double y, double /*reach*/) { return y * p <= 0 ? -y : 0; }
};

struct Squared {
  static double value(double p, double y) { return (p - y) * (p - y) / 2; }
  static double slope(double p, double y, double reach) { return (p - y) / (1 + reach); }
  static double curvature(double /*p*/, double /*y*/) { return 1; }
};

struct Huber {
  double epsilon;

  double value(double p, double y) const {
    const double near = std::min(std::abs(p - y), epsilon);
    return near * (std::abs(p - y) - near / 2);
  }
  double slope(double p, double y, double reach) const {
    return std::clamp((p - y) / (1 + reach), -epsilon, epsilon);
  }
  double curvature(double p, double y) const { return std::abs(p - y) < epsilon ? 1 : 0; }
};

struct EpsilonInsensitive {
  double epsilon;

  double value(double p, double y) const { return std::max(0.0, std::abs(p - y) - epsilon); }
  double slope(double p, double y, double reach) const {
    const double gap = value(p, y);
    if (gap <= 0) return 0;
    return std::copysign(gap >= reach ? 1 : gap / reach, p - y);
  }
};

// A loss with its corners rounded off: it is a parabola until its value reaches `width`. A loss
// without corners stays as it is.
template <class Loss>
struct Smoothed {
  static constexpr bool kCorners = std::is_same_v<Loss, Hinge> ||
                                   std::is_same_v<Loss, EpsilonInsensitive> ||
                                   std::is_same_v<Loss, Perceptron>;
  Loss loss;
  double width;

  // Given the true value, which it is never above.
  double value(double exact) const {
    if (!kCorners) return exact;
    return exact >= width ? exact - width / 2 : exact * exact / (2 * width);
  }
  double slope(double p, double y) const { return loss.slope(p, y, kCorners ? width : 0); }
  double curvature(double p, double y) const {
    if constexpr (kCorners) {
      const double exact = loss.value(p, y);
      return exact > 0 && exact < width ? 1 / width : 0;
    } else {
      return loss.curvature(p, y);
    }
  }
};

template <class Loss>
Smoothed<Loss> smoothed(Loss loss, double width) {
  return {loss, width};
}

struct LossSpec {
  std::string name;
  double epsilon = 0;
};

// Calls use(loss) with the loss that the spec names.
template <class Use>
auto with_loss(const LossSpec& spec, const Use& use) {
  if (spec.name == "hinge") return use(Hinge{});
  if (spec.name == "squared_hinge") return use(SquaredHinge{});
  if (spec.name == "logistic") return use(Logistic{});
  if (spec.name == "perceptron") return use(Perceptron{});
  if (spec.name == "squared") return use(Squared{});
  if (spec.name == "huber") return use(Huber{spec.epsilon});
  if (spec.name == "epsilon_insensitive") return use(EpsilonInsensitive{spec.epsilon});
  throw std::invalid_argument("unknown loss " + spec.name);
}

}  // namespace csim
