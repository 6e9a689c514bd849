// The recurrences of the elastic distances, with a different pair in each lane. Each has:
//
//   kPlanes                  how many of a Step's fields it reads
//   start(wall)              a cell's Costs before any channel; `wall` is infinite outside the band
//   add(costs, row, column)  adds one channel
//   cell(costs, corner, above, left)
#pragma once

#include "runtime/math.simd.hpp"

namespace csim::CSIM_LEVEL {

// One value of a series, with MSM's view of the change that led to it.
template <class V>
struct Step {
  V value;
  // 1 or -1.
  V direction;
  // The most that a split or a merge can cost here: the penalty, and the size of the change.
  V limit;

  CSIM_INLINE static Step after(V before, V value, V penalty) {
    const V change = value - before;
    return {value, change < V{} ? V{} - 1 : V{} + 1, penalty + max(change, -change)};
  }
};

// A factor that the compiler can't leave out. It makes an addition a fused multiply-add, which on
// AMD's CPUs with AVX-512 doesn't wait for the units that take the minimum. On older ones it would.
template <class V>
CSIM_INLINE V opaque_one(const WarpingSpec& spec) {
  return splat<V>(kVectorBytes < 64 || spec.channels > 0 ? 1 : 0);
}

struct Square {
  template <class V>
  CSIM_INLINE static V of(V difference, double /*power*/) {
    return difference * difference;
  }
};

struct Size {
  template <class V>
  CSIM_INLINE static V of(V difference, double /*power*/) {
    return abs(difference);
  }
};

struct AnyPower {
  template <class V>
  CSIM_NOINLINE static V of(V difference, double power) {
    const V far = splat<V>(Limits<V>::infinity());
    const V size = abs(difference);
    const V cost = power == 0.5 ? sqrt(size) : pow(size, power);
    return size < far ? min(cost, far) : far;  // An overflow must not be NaN.
  }
};

template <class V>
struct Dtw {
  using Costs = V;
  static constexpr Index kPlanes = 1;
  // Without a band.
  static constexpr Lane<V> kNoWall = 0;

  CSIM_INLINE explicit Dtw(const WarpingSpec& /*spec*/) {}
  CSIM_INLINE V start(V wall) const { return wall; }
  CSIM_INLINE void add(V& cost, const Step<V>& row, const Step<V>& column) const {
    cost += Square::of(row.value - column.value, 2);
  }
  CSIM_INLINE V cell(V cost, V corner, V above, V left) const {
    return cost + min(min(corner, above), left);
  }
};

template <class V, class Power>
struct Adtw {
  using Costs = V;
  static constexpr Index kPlanes = 1;
  // The compiler leaves out an addition of -0, but not one of 0.
  static constexpr Lane<V> kNoWall =
      std::is_same_v<Power, Square> && kVectorBytes == 64 ? 0.0 : -0.0;
  V one;
  V penalty;
  double power;

  CSIM_INLINE explicit Adtw(const WarpingSpec& spec)
      : one(opaque_one<V>(spec)), penalty(splat<V>(spec.penalty)), power(spec.power) {}
  CSIM_INLINE V start(V wall) const { return wall; }
  CSIM_INLINE void add(V& cost, const Step<V>& row, const Step<V>& column) const {
    cost += Power::of(row.value - one * column.value, power);
  }
  CSIM_INLINE V cell(V cost, V corner, V above, V left) const {
    return cost + min(min(corner, one * above + penalty), left + penalty);
  }
};

template <class V>
struct Msm {
  struct Costs {
    V diagonal;
    V down;
    V across;
  };
  static constexpr Index kPlanes = 3;
  static constexpr Lane<V> kNoWall = -0.0;
  V one;
  // Each channel's share.
  V penalty;

  CSIM_INLINE explicit Msm(const WarpingSpec& spec)
      : one(opaque_one<V>(spec)),
        penalty(splat<V>(spec.penalty / static_cast<double>(spec.channels))) {}
  CSIM_INLINE Costs start(V wall) const { return {wall, wall, wall}; }
  // A value lies outside the interval if it moved away from its partner: by the smaller of the
  // change and the difference.
  CSIM_INLINE void add(Costs& costs, const Step<V>& row, const Step<V>& column) const {
    const V difference = row.value - one * column.value;
    costs.diagonal += abs(difference);
    costs.down += max(penalty, min(penalty + difference * row.direction, row.limit));
    costs.across += max(penalty, min(penalty - difference * column.direction, column.limit));
  }
  CSIM_INLINE V cell(const Costs& costs, V corner, V above, V left) const {
    return min(min(one * corner + costs.diagonal, one * above + costs.down), left + costs.across);
  }
};

}  // namespace csim::CSIM_LEVEL
