#pragma once

#include <cstdint>

namespace csim {

// The function gain * curve(slope * value + offset), applied to each value of a block.
struct Transfer {
  // kLog is sign(t) log(1 + |t|), and kClip clips to [-1, 1].
  enum class Curve : std::uint8_t { kLinear, kExp, kLog, kClip, kSign };
  // kExp levels off here, so that one outlier among new samples doesn't overflow.
  static constexpr double kLargestExponent = 20;

  Curve curve = Curve::kLinear;
  double slope = 1;
  double offset = 0;
  double gain = 1;
};

}  // namespace csim
