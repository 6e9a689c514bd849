// What the elastic distances are, and the plain dynamic program for one pair.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "measures/sequences/sequences.hpp"

namespace csim {

// A path pairs up the steps of two series, in order. The distance is the root of its least cost.
struct WarpingSpec {
  // Negative for no band.
  Index radius = -1;
  // A pair of steps costs the sum of |difference|^power over the channels.
  double power = 2;
  // For each move off the diagonal. DTW has none.
  double penalty = 0;
  // In MSM such a move costs, in place of the difference, how far the new value lies outside the
  // interval between the one before it and its partner. The power is 1.
  bool is_msm = false;
  Index channels = 1;
};

// The cells with lowest <= column - row <= highest. It widens by the difference in lengths, so
// that a path always exists.
struct Band {
  Index lowest;
  Index highest;

  Band(Index radius, Index rows, Index cols)
      : lowest(radius < 0 ? -rows : std::max(-rows, -radius - std::max<Index>(0, rows - cols))),
        highest(radius < 0 ? cols : std::min(cols, radius + std::max<Index>(0, cols - rows))) {}

  Range columns(Index row, Index cols) const {
    return {std::max<Index>(0, row + lowest), std::min(cols, row + highest + 1)};
  }
};

// The ways into a cell. Of equally good ones the first is taken.
enum Move : std::uint8_t { kDiagonal, kDown, kAcross };

// The cost of each Move into cell (i, j).
template <class T>
std::array<long double, 3> move_costs(const WarpingSpec& spec, Sequence<T> a, Sequence<T> b,
                                      Index i, Index j) {
  const auto outside = [](long double value, long double one, long double other) {
    return std::abs(value - std::clamp(value, std::min(one, other), std::max(one, other)));
  };
  std::array<long double, 3> costs{0, spec.penalty, spec.penalty};
  for (Index k = 0; k < spec.channels; ++k) {
    const auto at = [&](Sequence<T> series, Index step) -> long double {
      return series.items[std::max<Index>(step, 0) * spec.channels + k];
    };
    long double cost = std::abs(at(a, i) - at(b, j));
    if (spec.power != 1) cost = spec.power == 2 ? cost * cost : std::pow(cost, spec.power);
    costs[kDiagonal] += cost;
    costs[kDown] += spec.is_msm ? outside(at(a, i), at(a, i - 1), at(b, j)) : cost;
    costs[kAcross] += spec.is_msm ? outside(at(b, j), at(b, j - 1), at(a, i)) : cost;
  }
  return costs;
}

// One distance, in a type wide enough for the powers of any input. If `moves` is not null, it gets
// the best way into each cell of the band, row by row.
template <class T>
double warp_slowly(const WarpingSpec& spec, Sequence<T> a, Sequence<T> b, Run& run,
                   std::vector<Move>* moves = nullptr) {
  constexpr long double kFar = std::numeric_limits<long double>::infinity();
  constexpr Index kCheckedCells = Index{1} << 14;
  const Band band(spec.radius, a.length, b.length);
  std::vector<long double> cells(b.length + 1, kFar);
  cells[0] = 0;
  for (Index i = 0, unchecked = 0; i < a.length; ++i) {
    const Range cols = band.columns(i, b.length);
    long double corner = std::exchange(cells[cols.begin], kFar);
    for (Index j = cols.begin; j < cols.end; ++j) {
      auto totals = move_costs(spec, a, b, i, j);
      totals[kDiagonal] += corner;
      totals[kDown] += cells[j + 1];
      totals[kAcross] += cells[j];
      const auto best = std::min_element(totals.begin(), totals.end()) - totals.begin();
      if (moves != nullptr) moves->push_back(static_cast<Move>(best));
      corner = std::exchange(cells[j + 1], totals[best]);
    }
    unchecked += cols.size() * spec.channels;
    if (unchecked < kCheckedCells) continue;
    unchecked = 0;
    run.checkpoint();
  }
  const long double total = cells.back();
  return static_cast<double>(spec.power == 2 ? std::sqrt(total)
                                             : std::pow(total, 1.0L / spec.power));
}

// The steps of `a` and `b` that the best path pairs up, in turns. Empty if the distance overflows.
inline std::vector<Index> warping_path(const WarpingSpec& spec, Sequence<double> a,
                                       Sequence<double> b, Run& run) {
  std::vector<Move> moves;
  if (!std::isfinite(warp_slowly(spec, a, b, run, &moves))) return {};
  const Band band(spec.radius, a.length, b.length);
  std::vector<Index> path;
  auto row_end = static_cast<Index>(moves.size());
  for (Index i = a.length - 1, j = b.length - 1; i >= 0;) {
    path.insert(path.end(), {j, i});
    const Range cols = band.columns(i, b.length);
    const Move move = moves[row_end - cols.end + j];
    if (move != kDown) --j;
    if (move == kAcross) continue;
    --i;
    row_end -= cols.size();
  }
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace csim
