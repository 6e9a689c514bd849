// The transport problem between some sources and sinks, by the network simplex method:
//
//   minimise the sum of flow_ij * cost_ij, where each source sends its supply and each sink gets
//   its demand.
//
// Sinks are the first nodes of the tree, and sources follow.
#pragma once

#include "measures/transport/small_tree.simd.hpp"

namespace csim::CSIM_LEVEL {

class TransportSolver {
 public:
  // The costs to fill in, none above 1e200 in size. Each row may be written up to its stride.
  View<double> reshape(Index sources, Index sinks) {
    const Index stride = round_up(sinks, kCacheLine / kBytes<double>);
    costs_ = {storage_.reshape(1, sources * stride).data, sources, sinks, stride};
    return costs_;
  }

  // A value that the least cost is not below, by a feasible solution of the dual problem.
  double lower_bound(const std::vector<Flow>& supplies, const std::vector<Flow>& demands) {
    const View<const double> costs = padded_costs();
    column_least_.assign(costs.stride, kInfinity);
    column_rest_.assign(costs.stride, kInfinity);
    Bound rows_first;
    Bound columns_first;
    for (Index i = 0; i < costs.rows; ++i) {
      V least = splat<V>(kInfinity);
      for (Index j = 0; j < costs.cols; j += kLanes<double>) least = min(least, load(costs[i] + j));
      const double row_least = least_lane(least);
      rows_first.add(supplies[i], row_least);
      for (Index j = 0; j < costs.cols; j += kLanes<double>) {
        const V cost = load(costs[i] + j);
        store(&column_least_[j], min(cost, load(&column_least_[j])));
        store(&column_rest_[j], min(cost - row_least, load(&column_rest_[j])));
      }
    }
    for (Index j = 0; j < costs.cols; ++j) {
      rows_first.add(demands[j], column_rest_[j]);
      columns_first.add(demands[j], column_least_[j]);
    }
    for (Index i = 0; i < costs.rows; ++i) {
      columns_first.add(supplies[i], row_minimum(costs[i], column_least_.data(), costs.cols));
    }
    return std::max(rows_first.safe(), columns_first.safe());
  }

  // The least cost, or NaN if it can't be found to kAccuracy. The supplies and the demands are
  // positive, and have the same sum.
  double solve(const std::vector<Flow>& supplies, const std::vector<Flow>& demands, Run& run) {
    const View<const double> costs = padded_costs();
    mass_ = static_cast<double>(std::accumulate(demands.begin(), demands.end(), Flow{0}));
    guess_prices(costs, supplies, demands);
    double least = kUnsolved;
    const bool solved = small_trees_.with_tree(costs.rows + costs.cols, [&](auto& tree) {
      start(tree, costs, supplies, demands);
      return improve(tree, costs, least, run) == Progress::kOptimal;
    });
    return solved ? least : solve_with_care(costs, supplies, demands, run);
  }

  // Has `solve` write down its solution.
  void record_in(TransportPlan& plan) { plan_ = &plan; }

 private:
  using V = Doubles;
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr double kUnsolved = std::numeric_limits<double>::quiet_NaN();
  static constexpr double kAccuracy = 5e-10;
  static constexpr Index kPivotsPerRound = 1024;
  static constexpr int kBlockRows = 4;
  static constexpr Index kMostCounted = 200;
  static constexpr Index kLongSearch = 1 << 18;

  // A sum, and that of its terms' sizes.
  struct Bound {
    double sum = 0;
    double size = 0;

    void add(Flow amount, double cost) {
      const double term = static_cast<double>(amount) * cost;
      sum += term;
      size += std::abs(term);
    }
    double safe() const { return sum - kAccuracy * size; }
  };

  View<const double> padded_costs() {
    const View<double> costs = costs_;
    for (Index j = costs.cols; j < round_up(costs.cols, kLanes<double>); ++j) {
      for (Index i = 0; i < costs.rows; ++i) costs[i][j] = kInfinity;
    }
    return costs.as_const();
  }

  enum class Progress : std::uint8_t { kOptimal, kUnfinished, kStalled };

  // For any size, and any range of costs.
  double solve_with_care(View<const double> costs, const std::vector<Flow>& supplies,
                         const std::vector<Flow>& demands, Run& run) {
    start(tree_, costs, supplies, demands);
    // Far more than any problem has needed. They bound the work if rounding should mislead it.
    const Index most_rounds = 100 + tree_.size();
    double least = kUnsolved;
    for (Index round = 0; round < most_rounds; ++round) {
      const Progress progress = improve(tree_, costs, least, run);
      if (progress == Progress::kOptimal) return least;
      if (progress == Progress::kStalled) break;
      tree_.refresh();
      run.checkpoint();
    }
    Arc arc;
    for (Index pivots = 0; polisher_.find_arc(tree_, costs, arc); ++pivots) {
      if (pivots > most_rounds * kPivotsPerRound) return kUnsolved;
      tree_.pivot(arc);
      run.checkpoint();
    }
    const Bound cost = cost_of(tree_);
    const double error = polisher_.tolerance() * mass_;
    return error <= kAccuracy * cost.size || cost.size == 0 ? cost.sum : kUnsolved;
  }

  // One round of pivots: few enough that the potentials drift much less than the tolerance.
  template <class Tree>
  Progress improve(Tree& tree, View<const double> costs, double& least, Run& run) {
    const double* potentials = tree.potentials();
    V largest{};
    for (Index node = 0; node < costs.rows + costs.cols; node += kLanes<double>) {
      largest = max(abs(load(potentials + node)), largest);
    }
    const double tolerance = -Polisher::kTolerance * least_lane(-largest);
    Arc arc;
    Index row = 0;
    Index pivots = 0;
    for (; find_arc(costs, potentials, tolerance, row, arc); ++pivots) {
      if (pivots == kPivotsPerRound) return Progress::kUnfinished;
      tree.pivot(arc);
      if (costs.rows * costs.cols > kLongSearch) run.checkpoint();
    }
    const Bound cost = cost_of(tree);
    least = cost.sum;
    if (tolerance * mass_ <= kAccuracy * cost.size) return Progress::kOptimal;
    return pivots == 0 ? Progress::kStalled : Progress::kUnfinished;
  }

  template <class Tree>
  Bound cost_of(Tree& tree) {
    if (plan_ != nullptr) {
      plan_->potentials.assign(tree.potentials(), tree.potentials() + costs_.cols + costs_.rows);
      plan_->flows.assign(costs_.rows * costs_.cols, 0);
      tree.each_arc([&](int a, int b, Flow flow, double) {
        plan_->flows[(std::max(a, b) - costs_.cols) * costs_.cols + std::min(a, b)] = flow;
      });
    }
    Bound total;
    tree.each_arc([&](int, int, Flow flow, double cost) { total.add(flow, cost); });
    return total;
  }

  // The least of costs[j] - prices[j].
  CSIM_INLINE static double row_minimum(const double* costs, const double* prices, Index count) {
    V least = splat<V>(kInfinity);
    for (Index j = 0; j < count; j += kLanes<double>)
      least = min(load(costs + j) - load(prices + j), least);
    return least_lane(least);
  }

  static constexpr std::uint64_t kTagBits = 0xFFFFFFFF;

  // The least of `count` values, to six digits, with its place as a tag in the low bits. A tag
  // turns an infinite value into a NaN, which min passes over.
  template <class ValuesAt>
  CSIM_INLINE static double least_tagged(Index count, const ValuesAt& values_at) {
    Bits<V> places = lane_numbers<V>();
    V least = splat<V>(kInfinity);
    for (Index j = 0; j < count; j += kLanes<double>, places += kLanes<double>)
      least = min(from_bits<V>((bits_of(values_at(j)) & ~kTagBits) | places), least);
    return least_lane(least);
  }

  CSIM_INLINE static int tag_of(double tagged) {
    return static_cast<int>(bits_of(splat<V>(tagged))[0] & kTagBits);
  }

  // Each source in turn fills its cheapest open sinks. A sink that is far from most of the supply
  // is made to look cheaper, and remote sources go first, so that few long arcs are left to the
  // end.
  template <class Tree>
  void start(Tree& tree, View<const double> costs, const std::vector<Flow>& supplies,
             const std::vector<Flow>& demands) {
    const auto sinks = static_cast<int>(costs.cols);
    tree.reset(static_cast<int>(costs.rows + costs.cols), kLanes<double>);
    open_prices_ = prices_;
    wanted_ = demands;
    int open = sinks;
    int sink = 0;
    for (const int i : order_) {
      for (Flow left = supplies[i];;) {
        const double* row = costs[i];
        sink = tag_of(least_tagged(
            costs.cols, [&](Index j) { return load(row + j) - load(&open_prices_[j]); }));
        // On a tie the sink closes, so that the source's empty arc points toward the root.
        if (left < wanted_[sink] || open == 1) {
          tree.attach(sinks + i, sink, left, costs[i][sink]);
          wanted_[sink] -= left;
          break;
        }
        tree.attach(sink, sinks + i, -wanted_[sink], costs[i][sink]);
        left -= wanted_[sink];
        // A whole vector, or the next search would stall on loading it.
        double* prices = &open_prices_[sink - sink % kLanes<double>];
        const V lanes = __builtin_convertvector(lane_numbers<V>(), V);
        store(prices,
              lanes == splat<V>(sink % kLanes<double>) ? splat<V>(-kInfinity) : load(prices));
        --open;
      }
    }
    tree.close(sink);
  }

  void guess_prices(View<const double> costs, const std::vector<Flow>& supplies,
                    const std::vector<Flow>& demands) {
    const double unit = 1 / mass_;
    prices_.assign(costs.stride, 0);
    shares_.assign(costs.stride, 0);
    for (Index j = 0; j < costs.cols; ++j) shares_[j] = unit * static_cast<double>(demands[j]);
    remoteness_.assign(round_up(costs.rows, kLanes<double>), -kInfinity);
    for (Index i = 0; i < costs.rows; ++i) {
      const double share = unit * static_cast<double>(supplies[i]);
      V mean{};
      for (Index j = 0; j < costs.cols; j += kLanes<double>) {
        const V cost = load(costs[i] + j);
        const V finite = cost < kInfinity ? cost : V{};
        store(&prices_[j], load(&prices_[j]) + share * finite);
        mean += finite * load(&shares_[j]);
      }
      remoteness_[i] = from_bits<V>((bits_of(splat<V>(sum_lanes(mean))) & ~kTagBits) | i)[0];
    }
    order_sources(costs.rows);
  }

  // The most remote first. Their tags keep any two from being equal.
  void order_sources(Index count) {
    order_.resize(count);
    if (count > kMostCounted) {
      std::sort(remoteness_.begin(), remoteness_.begin() + count, std::greater<>());
      std::transform(remoteness_.begin(), remoteness_.begin() + count, order_.begin(), tag_of);
      return;
    }
    // Counting the greater ones has no branch to mispredict.
    for (Index first = 0; first < count; first += kLanes<double>) {
      const V own = load(&remoteness_[first]);
      decltype(own < own) ranks{};
      for (Index i = 0; i < count; ++i) ranks -= own < remoteness_[i];
      for (Index i = first; i < std::min(count, first + kLanes<double>); ++i)
        order_[ranks[i - first]] = static_cast<int>(i);
    }
  }

  // Searches blocks of rows in turn, and takes the best arc of the first block that has a good one.
  CSIM_INLINE bool find_arc(View<const double> costs, const double* sinks, double tolerance,
                            Index& row, Arc& arc) {
    const double* sources = sinks + costs.cols;
    for (Index searched = 0; searched < costs.rows; searched += kBlockRows) {
      Index numbers[kBlockRows];
      CSIM_UNROLL
      for (Index& number : numbers) {
        number = row;
        row = row + 1 == costs.rows ? 0 : row + 1;
      }
      const double least = least_tagged(costs.cols, [&](Index j) __attribute__((always_inline)) {
        V column = load(costs[numbers[0]] + j) + sources[numbers[0]];
        CSIM_UNROLL
        for (int i = 1; i < kBlockRows; ++i)
          column = min(column, load(costs[numbers[i]] + j) + sources[numbers[i]]);
        return column - load(sinks + j);
      });
      if (!(least < -tolerance)) continue;
      const int sink = tag_of(least);
      Index best = 0;
      double lowest = kInfinity;
      CSIM_UNROLL
      for (const Index number : numbers) {
        const double value = costs[number][sink] + sources[number];
        best = value < lowest ? number : best;
        lowest = std::min(lowest, value);
      }
      arc = {static_cast<int>(costs.cols + best), sink, costs[best][sink]};
      return true;
    }
    return false;
  }

  Matrix<double> storage_;
  View<double> costs_;
  TransportPlan* plan_ = nullptr;
  double mass_ = 0;
  SmallTrees small_trees_;
  SpanningTree tree_;
  Polisher polisher_;
  std::vector<Flow> wanted_;
  std::vector<double> prices_;
  std::vector<double> open_prices_;
  std::vector<double> shares_;
  std::vector<double> column_least_;
  std::vector<double> column_rest_;
  std::vector<double> remoteness_;
  std::vector<int> order_;
};

}  // namespace csim::CSIM_LEVEL
