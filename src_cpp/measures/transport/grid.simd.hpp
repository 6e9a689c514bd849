// Transport on a grid under the Manhattan distance. Mass can then move between neighbours alone, so
// there are a few arcs for each bin and not one for each pair. Potentials are whole, and so exact.
#pragma once

#include "measures/transport/small_tree.simd.hpp"

namespace csim::CSIM_LEVEL {

class GridSolver {
 public:
  explicit GridSolver(const std::vector<Index>& shape) {
    for (const Index length : shape) bins_ *= length;
    Index stride = bins_;
    for (const Index length : shape) {
      stride /= length;
      Axis axis{stride, std::vector<int>(bins_), std::vector<double>(round_up(bins_, kBlock)),
                std::vector<Flow>(length)};
      for (Index bin = 0; bin < bins_; ++bin) {
        axis.place[bin] = static_cast<int>(bin / stride % length);
        axis.has_next[bin] = axis.place[bin] + 1 < length ? 1 : 0;
      }
      axes_.push_back(std::move(axis));
    }
  }

  // The least cost of evening out each bin's excess, which must sum to 0 and is used up.
  double solve(std::vector<Flow>& excess, Run& run) {
    double cost = 0;
    const auto solve_with = [&](auto& tree) {
      start(tree, excess);
      Arc arc;
      Index first = 0;
      for (Index pivots = 1; find_arc(tree.potentials(), first, arc); ++pivots) {
        tree.pivot(arc);
        if (pivots % 128 == 0) run.checkpoint();
      }
      tree.each_arc([&](int, int, Flow flow, double) { cost += static_cast<double>(flow); });
      return true;
    };
    if (!small_trees_.with_tree(bins_, solve_with)) solve_with(tree_);
    return cost;
  }

 private:
  using V = Doubles;
  static constexpr Index kBlock = 32;

  struct Axis {
    Index stride;
    std::vector<int> place;
    std::vector<double> has_next;
    // The net flow that has yet to cross from each slice to the next.
    std::vector<Flow> crossing;
  };

  // Each bin in turn passes its excess to a later neighbour, along the axis that needs it most.
  template <class Tree>
  void start(Tree& tree, std::vector<Flow>& excess) {
    tree.reset(static_cast<int>(bins_), static_cast<int>(axes_[0].stride + kBlock));
    for (Axis& axis : axes_) {
      std::fill(axis.crossing.begin(), axis.crossing.end(), 0);
      for (Index bin = 0; bin < bins_; ++bin) axis.crossing[axis.place[bin]] += excess[bin];
      std::partial_sum(axis.crossing.begin(), axis.crossing.end(), axis.crossing.begin());
    }
    for (int bin = 0; bin + 1 < bins_; ++bin) {
      const Flow flow = excess[bin];
      Axis* best = &axes_[0];
      Flow least = std::numeric_limits<Flow>::max();
      for (Axis& axis : axes_) {
        const Flow needed = axis.crossing[axis.place[bin]];
        const Flow growth = std::abs(needed - flow) - std::abs(needed);
        if (axis.has_next[bin] != 0 && growth < least) {
          least = growth;
          best = &axis;
        }
      }
      best->crossing[best->place[bin]] -= flow;
      excess[bin + best->stride] += flow;
      tree.attach(bin, static_cast<int>(bin + best->stride), flow, 1);
    }
    tree.close(static_cast<int>(bins_ - 1));
  }

  // Searches blocks of bins in turn for the neighbours whose potentials differ most, if by over 1.
  bool find_arc(const double* potentials, Index& first, Arc& arc) {
    for (Index searched = 0; searched < bins_; searched += kBlock) {
      // Each candidate is its gap, with its bin and axis in the lowest bits.
      V largest{};
      for (std::size_t number = 0; number < axes_.size(); ++number) {
        const Axis& axis = axes_[number];
        Bits<V> labels = lane_numbers<V>() + number * kBlock;
        for (Index bin = first; bin < first + kBlock;
             bin += kLanes<double>, labels += kLanes<double>) {
          const V gap = abs(load(potentials + bin) - load(potentials + bin + axis.stride));
          largest = max(largest, from_bits<V>(bits_of(gap * load(&axis.has_next[bin])) | labels));
        }
      }
      const double best = -least_lane(-largest);
      const Index block = first;
      first = first + kBlock < bins_ ? first + kBlock : 0;
      if (best < 2) continue;
      const auto label = static_cast<Index>(bits_of(splat<V>(best))[0] & 0xFFFF);
      const auto bin = static_cast<int>(block + label % kBlock);
      const auto neighbour = static_cast<int>(bin + axes_[label / kBlock].stride);
      arc =
          potentials[bin] < potentials[neighbour] ? Arc{bin, neighbour, 1} : Arc{neighbour, bin, 1};
      return true;
    }
    return false;
  }

  Index bins_ = 1;
  std::vector<Axis> axes_;
  SmallTrees small_trees_;
  SpanningTree tree_;
};

}  // namespace csim::CSIM_LEVEL
