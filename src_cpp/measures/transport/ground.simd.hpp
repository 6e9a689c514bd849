// The costs of moving mass.
#pragma once

#include "measures/dense_formulas.simd.hpp"

namespace csim::CSIM_LEVEL {

// Of two points.
inline double ground_distance(EmdSpec::Ground ground, const double* a, const double* b,
                              Index dimensions) {
  const bool manhattan = ground == EmdSpec::Ground::kManhattan;
  double sum = 0;
  for (Index k = 0; k < dimensions; ++k)
    sum += manhattan ? std::abs(a[k] - b[k]) : (a[k] - b[k]) * (a[k] - b[k]);
  return ground == EmdSpec::Ground::kEuclidean ? std::sqrt(sum) : sum;
}

// Whether the diagonal is zero, and no detour is cheaper than the direct move. Symmetry isn't
// needed.
inline bool is_metric(View<const double> costs, Run& run) {
  std::atomic<bool> holds{true};
  parallel_for(run, costs.rows, [&](Index from, int /*worker*/) {
    const double* direct = costs[from];
    if (direct[from] != 0) holds = false;
    for (Index via = 0; via < costs.rows && holds; ++via) {
      Doubles least{};
      for (Index to = 0; to < costs.cols; to += kLanes<double>) {
        const Doubles detour = direct[via] + load_first(costs[via] + to, costs.cols - to);
        // The slack is for distances that were rounded.
        least = min(least, detour + 1e-14 * abs(detour) - load_first(direct + to, costs.cols - to));
      }
      if (least_lane(least) < 0) holds = false;
    }
  });
  return holds;
}

// Some of a signature's bins or points, by their numbers.
struct Sites {
  std::vector<int> numbers;
  std::vector<Flow> amounts;

  Index size() const { return static_cast<Index>(numbers.size()); }

  // Those whose flow is positive.
  void collect(const std::vector<Flow>& flows) {
    numbers.resize(flows.size());
    amounts.resize(flows.size());
    std::size_t count = 0;
    for (std::size_t i = 0; i < flows.size(); ++i) {
      numbers[count] = static_cast<int>(i);
      amounts[count] = flows[i];
      count += flows[i] > 0 ? 1 : 0;
    }
    numbers.resize(count);
    amounts.resize(count);
  }
};

class GroundCosts {
 public:
  explicit GroundCosts(const EmdSpec& spec) : spec_(spec) {}

  // Writes the costs, and gives the power of two by which they are too small.
  int fill(const Signature& from, const Sites& sources, const Signature& to, const Sites& sinks,
           View<double> costs, Run& run) {
    if (spec_.costs.data != nullptr) {
      const int* columns = sinks.numbers.data();
      for (Index i = 0; i < sources.size(); ++i) {
        const double* row = spec_.costs[sources.numbers[i]];
        for (Index j = 0; j < sinks.size(); ++j) costs[i][j] = row[columns[j]];
      }
      return 0;
    }
    // Squares of coordinates outside this range could overflow or vanish.
    const double extent = std::max(from.extent, to.extent);
    const bool extreme = extent > 1e90 || (extent < 1e-90 && extent > 0);
    const int exponent = extreme ? std::max(std::ilogb(extent), -1000) : 0;
    pack(from.points, sources, to.points, sinks, extreme ? std::ldexp(1.0, -exponent) : 1);
    switch (spec_.ground) {
      case EmdSpec::Ground::kEuclidean:
        compare<SquaredDifference, true>(sinks.size(), costs, run);
        return exponent;
      case EmdSpec::Ground::kSquaredEuclidean:
        compare<SquaredDifference, false>(sinks.size(), costs, run);
        return 2 * exponent;
      default:
        compare<AbsoluteDifference, false>(sinks.size(), costs, run);
        return exponent;
    }
  }

 private:
  static constexpr Index kWidth = kPanelWidth<double>;

  void pack(View<const double> from, const Sites& sources, View<const double> to,
            const Sites& sinks, double scale) {
    const Index depth = from.cols;
    coordinates_.resize(sources.size() * depth);
    rows_ = {coordinates_.data(), sources.size(), depth, depth};
    for (Index i = 0; i < sources.size(); ++i) {
      for (Index k = 0; k < depth; ++k)
        coordinates_[i * depth + k] = scale * from[sources.numbers[i]][k];
    }
    const View<double> panels = panels_.reshape(ceil_div(sinks.size(), kWidth), depth * kWidth);
    for (Index j = 0; j < panels.rows * kWidth; ++j) {
      const double* point = to[sinks.numbers[std::min(j, sinks.size() - 1)]];
      for (Index k = 0; k < depth; ++k)
        panels[j / kWidth][k * kWidth + j % kWidth] = scale * point[k];
    }
  }

  template <class Term, bool kRoot>
  void compare(Index sinks, View<double> costs, Run& run) const {
    Strip<double> totals[kPanelRows];
    for (Index j = 0; j < sinks; j += kWidth) {
      for (Index first = 0; first < rows_.rows; first += kPanelRows) {
        const Range group{first, std::min(rows_.rows, first + kPanelRows)};
        accumulate<double>(Term{}, rows_.part(group, {0, rows_.cols}), panels_[j / kWidth], totals);
        for (Index i = 0; i < group.size(); ++i) {
          if constexpr (kRoot) {
            for (Doubles& total : totals[i]) total = sqrt(total);
          }
          store_strip(costs[first + i] + j, totals[i], costs.stride - j);
        }
      }
      if (rows_.rows > 1000) run.checkpoint();
    }
  }

  const EmdSpec& spec_;
  std::vector<double> coordinates_;
  View<const double> rows_;
  Matrix<double> panels_;
};

}  // namespace csim::CSIM_LEVEL
