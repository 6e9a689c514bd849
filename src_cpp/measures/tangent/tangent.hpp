// The tangent distance between images.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/matrix.hpp"

namespace csim {

struct TangentSpec {
  enum class Move : std::uint8_t { kShiftX, kShiftY, kRotate, kScale, kStretch, kShear, kThicken };
  static constexpr int kMoves = 7;

  Index height = 0;
  Index width = 0;
  // An odd number of weights, to smooth each axis with.
  std::vector<double> smoothing;
  // What smoothing finds beyond the borders. Without it, they are mirrors.
  std::optional<double> background;
  // No two alike.
  std::vector<Move> moves;
  // If not, only the landmark has a plane.
  bool two_sided = true;
  // A typical image. Any will do, but fewer pairs need a second look around a good one.
  std::vector<double> centre;
};

}  // namespace csim
