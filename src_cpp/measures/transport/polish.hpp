// The last pivots of a transport problem whose potentials dwarf its optimum, as when a huge cost
// stands for a forbidden move. One double can't then tell which arcs would help, so each potential
// is held as the sum of two.
#pragma once

#include <vector>

#include "measures/transport/spanning_tree.hpp"

namespace csim {

class Polisher {
 public:
  // Sinks are the first nodes, and sources follow. Says whether an arc would lower the cost.
  bool find_arc(const SpanningTree& tree, View<const double> costs, Arc& arc) {
    potentials_.assign(tree.size(), {});
    double largest_low = 0;
    tree.descend([&](int node) {
      const Sum& above = potentials_[tree[node].parent];
      const Sum sum = exact_sum(above.high, tree[node].rise);
      potentials_[node] = {sum.high, sum.low + above.low};
      largest_low = std::max(largest_low, std::abs(potentials_[node].low));
    });
    tolerance_ = kTolerance * largest_low;
    double least = -tolerance_;
    for (Index i = 0; i < costs.rows; ++i) {
      const Sum& source = potentials_[costs.cols + i];
      for (Index j = 0; j < costs.cols; ++j) {
        const Sum gap = exact_sum(source.high, -potentials_[j].high);
        const double reduced =
            (gap.high + costs[i][j]) + (gap.low + (source.low - potentials_[j].low));
        if (reduced < least && -reduced > kTolerance * std::abs(gap.low)) {
          least = reduced;
          arc = {static_cast<int>(costs.cols + i), static_cast<int>(j), costs[i][j]};
        }
      }
    }
    return least < -tolerance_;
  }

  // How far from the optimum the last search may have left each unit of flow.
  double tolerance() const { return tolerance_; }

  // Of a reduced cost, as a share of the terms behind it: some hundreds of roundings.
  static constexpr double kTolerance = 0x1p-43;

 private:
  struct Sum {
    double high = 0;
    double low = 0;
  };

  // Knuth's two-sum.
  static Sum exact_sum(double a, double b) {
    const double sum = a + b;
    const double part = sum - a;
    return {sum, (a - (sum - part)) + (b - part)};
  }

  std::vector<Sum> potentials_;
  double tolerance_ = 0;
};

}  // namespace csim
