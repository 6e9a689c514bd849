// Turns two signatures' masses into whole flows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "measures/transport/emd.hpp"
#include "measures/transport/spanning_tree.hpp"

namespace csim {

struct Signature {
  const double* masses = nullptr;
  Index size = 0;
  // No rows, if the bins have no places.
  View<const double> points;
  double total = 0;
  Index heaviest = 0;
  bool whole = true;
  // The largest size of a coordinate.
  double extent = 0;

  Signature() = default;
  Signature(const Signatures& signatures, Index number, const EmdSpec& spec)
      : masses(signatures.masses + signatures.offsets[number]),
        size(signatures.offsets[number + 1] - signatures.offsets[number]),
        points(spec.places) {
    for (Index i = 0; i < size; ++i) {
      total += masses[i];
      if (masses[i] > masses[heaviest]) heaviest = i;
      whole = whole && masses[i] == std::floor(masses[i]);
    }
    for (const Index length : spec.grid) extent = std::max(extent, static_cast<double>(length));
    if (signatures.points.data == nullptr) return;
    points = signatures.points.part({signatures.offsets[number], signatures.offsets[number + 1]},
                                    {0, signatures.points.cols});
    for (Index i = 0; i < size; ++i) {
      for (Index k = 0; k < points.cols; ++k) extent = std::max(extent, std::abs(points[i][k]));
    }
  }
};

struct PairFlows {
  std::vector<Flow> first;
  std::vector<Flow> second;
  // How much is moved, and how much more the first signature has than the second.
  Flow moved = 0;
  Flow surplus = 0;

  // Counts stay exact. Other masses are rounded to 2^-51 of the total.
  void weigh(const Signature& a, const Signature& b, bool normalize) {
    constexpr auto kTotal = static_cast<double>(kMostFlow) / 2;
    if (normalize) {
      const double common = a.whole && b.whole ? std::min(a.total * b.total, kTotal) : kTotal;
      moved = static_cast<Flow>(common);
      surplus = 0;
      const Flow first_error = moved - round_into(first, a, common / a.total, a.total);
      const Flow second_error = moved - round_into(second, b, common / b.total, b.total);
      first[a.heaviest] += first_error;
      second[b.heaviest] += second_error;
      return;
    }
    // No bin can give more than the lighter signature takes, so a far heavier one costs no
    // precision.
    const double lighter = std::min(a.total, b.total);
    const double most = std::min(std::max(a.total, b.total),
                                 lighter * static_cast<double>(std::max(a.size, b.size)));
    const double factor = std::ldexp(1.0, std::ilogb(kTotal / most));
    const Flow first_sum = round_into(first, a, factor, lighter);
    const Flow second_sum = round_into(second, b, factor, lighter);
    moved = std::min(first_sum, second_sum);
    surplus = first_sum - second_sum;
  }

 private:
  // Gives the sum.
  static Flow round_into(std::vector<Flow>& flows, const Signature& signature, double factor,
                         double cap) {
    // Adding 2^52 leaves the nearest integer in the low bits. Unlike a cast, that vectorises.
    constexpr double kShifter = 0x1p52;
    constexpr Flow kShifterBits = 0x4330000000000000;
    flows.resize(signature.size);
    Flow* const out = flows.data();
    const double* const masses = signature.masses;
    Flow sum = 0;
    for (Index i = 0, size = signature.size; i < size; ++i) {
      const double shifted = std::min(masses[i], cap) * factor + kShifter;
      Flow bits = 0;
      std::memcpy(&bits, &shifted, sizeof bits);
      out[i] = bits - kShifterBits;
      sum += bits - kShifterBits;
    }
    return sum;
  }
};

}  // namespace csim
