#pragma once

#include <cstdint>
#include <limits>

namespace csim {

// The function gain * curve(min(slope * value + offset, ceiling)), applied to each value of a
// block.
struct Transfer {
  // kLog is sign(t) log(1 + |t|), and kClip clips to [-1, 1].
  enum class Curve : std::uint8_t { kLinear, kExp, kLog, kClip, kSign };

  Curve curve = Curve::kLinear;
  double slope = 1;
  double offset = 0;
  double ceiling = std::numeric_limits<double>::infinity();
  double gain = 1;
};

}  // namespace csim
