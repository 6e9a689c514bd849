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
};

// Its loss is least at w = 0, so its value is the count of mistakes, and its steps are whole.
struct Perceptron {
  static double value(double p, double y) { return y * p <= 0 ? 1 : 0; }
  static double slope(double p, double y, double /*reach*/) { return y * p <= 0 ? -y : 0; }
};

struct Squared {
  static double value(double p, double y) { return (p - y) * (p - y) / 2; }
  static double slope(double p, double y, double reach) { return (p - y) / (1 + reach); }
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
  if (spec.name == "epsilon_insensitive") return use(EpsilonInsensitive{spec.epsilon});
  throw std::invalid_argument("unknown loss " + spec.name);
}

}  // namespace csim
