// exp, log and their relatives on vectors, good to a few units in the last place.
//
// An infinite argument gives NaN. It can only come from an overflow on the way here, and a tidy
// limit such as exp(-inf) = 0 would hide that from the caller's check.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

constexpr double kLn2 = 0.693147180559945309417;
// ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
constexpr double kLn2High = 355.0 / 512.0;
constexpr double kLn2Low = -2.12194440054690582768e-4;

template <class V>
constexpr int kMantissaBits = Limits<V>::digits - 1;
template <class V>
constexpr int kExponentBias = Limits<V>::max_exponent - 1;
template <class V>
constexpr double kMantissaRange = static_cast<double>(std::uint64_t{1} << kMantissaBits<V>);
template <class V>
constexpr bool kIsSingle = std::is_same_v<Lane<V>, float>;

template <class V>
CSIM_INLINE V not_a_number() {
  return splat<V>(Limits<V>::quiet_NaN());
}

constexpr double inverse_factorial(int k) { return k <= 1 ? 1.0 : inverse_factorial(k - 1) / k; }

// The sum of r^(k - kFirst) / k! for k from kFirst to kLast.
template <int kFirst, int kLast, class V>
CSIM_INLINE V exp_series(V r) {
  constexpr double kCoefficient = inverse_factorial(kFirst);
  if constexpr (kFirst == kLast) {
    return splat<V>(kCoefficient);
  } else {
    return exp_series<kFirst + 1, kLast>(r) * r + splat<V>(kCoefficient);
  }
}

// e^x = power * e^rest, with |rest| <= ln(2) / 2. The power is 0 below the normal range, which
// also keeps slow subnormal numbers out of later stages.
template <class V>
struct SplitExponent {
  V power;
  V rest;

  CSIM_INLINE explicit SplitExponent(V x) {
    // Adding this rounds to an integer, and leaves the biased exponent in the lowest bits.
    const V shifter = splat<V>(1.5 * kMantissaRange<V> + kExponentBias<V>);
    const V shifted = x * splat<V>(1 / kLn2) + shifter;
    const V exponent = shifted - shifter;
    rest = (x - exponent * splat<V>(kLn2High)) - exponent * splat<V>(kLn2Low);
    const V lowest = splat<V>((Limits<V>::min_exponent - 1) * kLn2);
    power = x >= lowest ? from_bits<V>(bits_of(shifted) << kMantissaBits<V>) : V{};
  }
};

// 2^x for x that is not above 0, and 0 below the normal range.
template <class V>
CSIM_INLINE V exp2_negative(V x) {
  const V shifter = splat<V>(1.5 * kMantissaRange<V> + kExponentBias<V>);
  const V shifted = x + shifter;
  const V rest = x - (shifted - shifter);
  const V floored = max(shifted, splat<V>(1.5 * kMantissaRange<V>));
  const V power = from_bits<V>(bits_of(floored) << kMantissaBits<V>);
  if constexpr (kIsSingle<V>) {
    // The polynomial with the least relative error on [-1/2, 1/2] among those that are 1 at 0.
    V series = splat<V>(0.00132647291);
    for (const double coefficient : {0.00967151264, 0.05550733737, 0.2402224209, 0.6931469776, 1.0})
      series = series * rest + splat<V>(coefficient);
    return power * series;
  } else {
    return power * exp_series<0, 12>(rest * splat<V>(kLn2));
  }
}

template <class V>
CSIM_INLINE V exp(V x) {
  const V limit = splat<V>(kExponentBias<V> * kLn2);
  constexpr int kDegree = kIsSingle<V> ? 6 : 12;
  const SplitExponent<V> split(max(-2 * limit, x));
  const V value = split.power * exp_series<0, kDegree>(split.rest) + x * V{};
  return x > limit ? splat<V>(Limits<V>::infinity()) : value;
}

template <class V>
CSIM_INLINE V tanh(V x) {
  constexpr int kDegree = kIsSingle<V> ? 7 : 13;
  const SplitExponent<V> split(max(splat<V>(-80), -2 * abs(x)));
  // e^(-2|x|) - 1, without the cancellation near zero.
  const V decay =
      split.power * (split.rest * exp_series<1, kDegree>(split.rest)) + (split.power - 1);
  return with_sign_of(abs(decay / (decay + 2)), x) + x * V{};
}

// For x > 0.
template <class V>
CSIM_INLINE V log(V x) {
  const auto subnormal = x < splat<V>(Limits<V>::min());
  const V normal = subnormal ? x * splat<V>(kMantissaRange<V>) : x;
  // x = 2^exponent * mantissa, with the mantissa between the roots of 1/2 and 2.
  const Bits<V> one = bits_of(splat<V>(1));
  const Bits<V> biased =
      (bits_of(normal) + (one - bits_of(splat<V>(0.70710678118654752)))) >> kMantissaBits<V>;
  const V mantissa = from_bits<V>(bits_of(normal) - (biased << kMantissaBits<V>)+one);
  const V shifter = splat<V>(kMantissaRange<V>);
  const V bias = splat<V>(kExponentBias<V>) + (subnormal ? splat<V>(kMantissaBits<V>) : V{});
  const V exponent = (from_bits<V>(biased | bits_of(shifter)) - shifter) - bias;

  // log m = 2 artanh s = 2 (s + s^3 / 3 + s^5 / 5 + ...).
  const V s = (mantissa - 1) / (mantissa + 1);
  constexpr int kLastPower = kIsSingle<V> ? 9 : 21;
  V series = splat<V>(2.0 / kLastPower);
  CSIM_UNROLL
  for (int k = kLastPower - 2; k > 0; k -= 2) series = series * (s * s) + splat<V>(2.0 / k);
  return exponent * splat<V>(kLn2) + (s * series + x * V{});
}

// For x >= 0.
template <class V>
CSIM_INLINE V log1p(V x) {
  const V sum = x + 1;
  return log(sum) + (x - (sum - 1)) / sum;
}

// For a positive exponent. A negative base gives NaN, unless the exponent is small and whole.
template <class V>
CSIM_INLINE V pow(V base, double exponent) {
  if (exponent <= 64 && exponent == std::floor(exponent)) {
    V result = splat<V>(1);
    for (int bits = static_cast<int>(exponent); bits > 0; bits >>= 1) {
      if ((bits & 1) != 0) result *= base;
      base *= base;
    }
    return result;
  }
  const V otherwise = base == V{} ? V{} : not_a_number<V>();
  return base > V{} ? exp(splat<V>(exponent) * log(base)) : otherwise;
}

CSIM_INLINE long double exp2_negative(long double x) { return std::exp2(x) + x * 0; }
CSIM_INLINE long double tanh(long double x) { return std::tanh(x) + x * 0; }
CSIM_INLINE double pow(double base, double exponent) { return std::pow(base, exponent); }
CSIM_INLINE long double pow(long double base, double exponent) {
  return std::pow(base, static_cast<long double>(exponent));
}

}  // namespace csim::CSIM_LEVEL
