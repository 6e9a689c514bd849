// The formula of each dense measure: a Term, accumulated over the features, and a `finish`.
//
// V is a vector of pairs, or one number. A pair whose vector result is NaN or infinite is
// computed again in long double, so a formula answers NaN wherever it can't trust its range.
#pragma once

#include "linalg/panels.simd.hpp"
#include "runtime/math.simd.hpp"

namespace csim::CSIM_LEVEL {

// Below this, a sum may have lost terms to underflow.
template <class V>
CSIM_INLINE V smallest_trusted() {
  if constexpr (std::is_same_v<V, long double>) return 0;
  return splat<V>(Limits<V>::min() / Limits<V>::epsilon());
}

template <class V>
CSIM_INLINE V unless_underflowed(V total, V value) {
  return total >= smallest_trusted<V>() ? value : not_a_number<V>();
}

struct SquaredDifference {
  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    return total + (x - y) * (x - y);
  }
};

struct AbsoluteDifference {
  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    return total + abs(x - y);
  }
};

struct LargestDifference {
  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    return max(total, abs(x - y));
  }
};

struct PoweredDifference {
  double p;

  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    return total + pow(abs(x - y), p);
  }
};

struct Smaller {
  // Even 1 pays: on AMD's CPUs a plain addition would wait for the units that take the minimum.
  double factor = 1;

  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    return total + splat<V>(factor) * min(x, y);
  }
};

template <>
inline constexpr int kRowsFor<Smaller> = kPanelRows - 1;

struct ChiSquaredTerm {
  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    const V sum = x + y;
    const V share = (x - y) / (sum > V{} ? sum : splat<V>(1));
    return total + (x - y) * (share + sum * V{});  // The zero exposes a sum that overflowed.
  }
};

// Scales the difference, not the two values, which would round before they cancel.
template <class Term, class T>
struct Scaled {
  std::vector<T> scale;

  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index feature) const {
    return Term{}.add(total, (x - y) * splat<V>(scale[feature]), V{}, feature);
  }
};

// The accumulated term as it is; the base of all formulas.
template <class TermType>
struct Total {
  using Term = TermType;
  // Whether `finish` reads what `norm` makes of the sample and of the landmark.
  static constexpr bool kUsesNorms = false;
  // Whether the measure grows in proportion to its input, which lets the slow path rescale it.
  static constexpr bool kHomogeneous = false;
  Term term;

  template <class Number>
  static Number norm(Number squared_length) {
    return squared_length;
  }

  template <class V>
  CSIM_INLINE V finish(V total, V /*xx*/, V /*yy*/) const {
    return total;
  }
};

template <class Term>
struct Root : Total<Term> {
  template <class V>
  CSIM_INLINE V finish(V total, V /*xx*/, V /*yy*/) const {
    return unless_underflowed(total, sqrt(total));
  }
};

template <class Term>
struct Decay : Total<Term> {
  double halvings;  // gamma / ln 2

  template <class V>
  CSIM_INLINE V finish(V total, V /*xx*/, V /*yy*/) const {
    return exp2_negative(splat<V>(-halvings) * total);
  }
};

struct Polynomial : Total<Product> {
  double gamma;
  double coef0;
  double degree;

  template <class V>
  CSIM_INLINE V finish(V dot, V /*xx*/, V /*yy*/) const {
    return pow(splat<V>(gamma) * dot + splat<V>(coef0), degree);
  }
};

struct Sigmoid : Total<Product> {
  double gamma;
  double coef0;

  template <class V>
  CSIM_INLINE V finish(V dot, V /*xx*/, V /*yy*/) const {
    return tanh(splat<V>(gamma) * dot + splat<V>(coef0));
  }
};

struct Cosine : Total<Product> {
  static constexpr bool kUsesNorms = true;

  template <class Number>
  static Number norm(Number squared_length) {
    return squared_length == 0 ? 0 : 1 / std::sqrt(squared_length) + squared_length * 0;
  }

  template <class V>
  CSIM_INLINE V finish(V dot, V x_inverse, V y_inverse) const {
    const V one = splat<V>(1);
    const V cosine = dot * x_inverse * y_inverse;
    return max(-one, min(one, cosine)) + cosine * V{};
  }
};

struct Tanimoto : Total<Product> {
  static constexpr bool kUsesNorms = true;

  template <class V>
  CSIM_INLINE V finish(V dot, V xx, V yy) const {
    const V either = xx + yy - dot;
    return either == V{} ? V{} : min(splat<V>(1), dot / either + either * V{});
  }
};

// The same ratio, of minima: Σ max = Σ x + Σ y − Σ min. It runs in overlap/ alone.
struct MinMax : Total<Smaller> {
  static constexpr bool kUsesNorms = true;

  template <class V>
  CSIM_INLINE V finish(V minima, V x_sum, V y_sum) const {
    return Tanimoto{}.finish(minima, x_sum, y_sum);
  }
};

struct Minkowski : Total<PoweredDifference> {
  static constexpr bool kHomogeneous = true;

  template <class V>
  CSIM_INLINE V finish(V total, V /*xx*/, V /*yy*/) const {
    return unless_underflowed(total, pow(total, 1 / term.p));
  }
};

// Calls use(formula) with the formula that the spec names.
template <class T, class Use>
auto with_formula(const DenseSpec& spec, const Use& use) {
  const std::string& name = spec.formula;
  const std::map<std::string, double>& constants = spec.constants;
  if (!spec.feature_scale.empty()) {
    const std::vector<T> scale(spec.feature_scale.begin(), spec.feature_scale.end());
    if (name == "euclidean") return use(Root<Scaled<SquaredDifference, T>>{{{scale}}});
    if (name == "manhattan") return use(Total<Scaled<AbsoluteDifference, T>>{{scale}});
    throw std::invalid_argument(name + " takes no feature scale");
  }
  if (name == "linear") return use(Total<Product>{});
  if (name == "polynomial") {
    return use(
        Polynomial{{}, constants.at("gamma"), constants.at("coef0"), constants.at("degree")});
  }
  if (name == "sigmoid") return use(Sigmoid{{}, constants.at("gamma"), constants.at("coef0")});
  if (name == "gaussian") return use(Decay<SquaredDifference>{{}, constants.at("gamma") / kLn2});
  if (name == "laplacian") return use(Decay<AbsoluteDifference>{{}, constants.at("gamma") / kLn2});
  if (name == "cosine") return use(Cosine{});
  if (name == "histogram_intersection") return use(Total<Smaller>{});
  if (name == "tanimoto") return use(Tanimoto{});
  if (name == "euclidean") return use(Root<SquaredDifference>{});
  if (name == "squared_euclidean") return use(Total<SquaredDifference>{});
  if (name == "manhattan") return use(Total<AbsoluteDifference>{});
  if (name == "chebyshev") return use(Total<LargestDifference>{});
  if (name == "minkowski") return use(Minkowski{{{constants.at("p")}}});
  if (name == "chi_squared") return use(Total<ChiSquaredTerm>{});
  throw std::invalid_argument("unknown formula " + name);
}

}  // namespace csim::CSIM_LEVEL
