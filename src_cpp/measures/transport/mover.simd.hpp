// One pair's earth mover's distance, by the cheapest exact method that its structure allows.
#pragma once

#include "measures/transport/grid.simd.hpp"
#include "measures/transport/ground.simd.hpp"
#include "measures/transport/simplex.simd.hpp"

namespace csim::CSIM_LEVEL {

// One thread's workspace. It allocates only when a pair is larger than all before it.
class Mover {
 public:
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  Mover(const EmdSpec& spec, Run& run) : spec_(spec), run_(run), ground_(spec) {
    if (spec.grid.size() > 1 && spec.ground == EmdSpec::Ground::kManhattan) {
      grid_ = std::make_unique<GridSolver>(spec.grid);
    }
  }

  // The cost for each unit moved, or NaN if it can't be solved. Once the cost is sure to be above
  // the limit, a smaller value above the limit may be given.
  double distance(const Signature& from, const Signature& to, double limit) {
    flows_.weigh(from, to, spec_.normalize);
    const auto moved = static_cast<double>(flows_.moved);
    if (from.points.cols == 1 && flows_.surplus == 0) return along_line(from, to);
    if (spec_.cancels) {
      for (Index bin = 0; bin < from.size; ++bin) {
        flows_.first[bin] -= flows_.second[bin];
        flows_.second[bin] = -flows_.first[bin];
      }
    }
    sources_.collect(flows_.first);
    sinks_.collect(flows_.second);
    if (sources_.size() == 0 || sinks_.size() == 0) return 0;
    if (grid_ && flows_.surplus == 0 && grid_is_faster(from.size)) {
      return grid_->solve(flows_.first, run_) / moved;
    }

    const int exponent = set_costs(from, to);
    if (limit < kNoLimit) {
      const double bound =
          std::ldexp(solver_.lower_bound(sources_.amounts, sinks_.amounts) / moved, exponent);
      if (bound > limit) return bound;
    }
    return std::ldexp(solver_.solve(sources_.amounts, sinks_.amounts, run_) / moved, exponent);
  }

 private:
  // On a mostly empty grid, the few occupied bins make the smaller problem.
  bool grid_is_faster(Index bins) const {
    constexpr Index kMostCosts = 1 << 24;
    return 5 * (sources_.size() + sinks_.size()) > 2 * bins ||
           sources_.size() * sinks_.size() > kMostCosts;
  }

  // What the heavier signature has over goes, for free, to one more node.
  int set_costs(const Signature& from, const Signature& to) {
    if (flows_.surplus > 0) sinks_.amounts.push_back(flows_.surplus);
    if (flows_.surplus < 0) sources_.amounts.push_back(-flows_.surplus);
    const View<double> costs = solver_.reshape(static_cast<Index>(sources_.amounts.size()),
                                               static_cast<Index>(sinks_.amounts.size()));
    const int exponent = ground_.fill(from, sources_, to, sinks_, costs, run_);
    if (flows_.surplus < 0) std::fill_n(costs[costs.rows - 1], costs.cols, 0);
    if (flows_.surplus > 0) {
      for (Index i = 0; i < costs.rows; ++i) costs[i][costs.cols - 1] = 0;
    }
    return exponent;
  }

  // Every ground is convex, so on a line it is best to match the masses in order.
  double along_line(const Signature& from, const Signature& to) {
    const bool squared = spec_.ground == EmdSpec::Ground::kSquaredEuclidean;
    const double unit = 1 / static_cast<double>(flows_.moved);
    Flow* const supplies = flows_.first.data();
    Flow* const demands = flows_.second.data();
    double cost = 0;
    for (Index i = 0, j = 0; i < from.size && j < to.size;) {
      const Flow flow = std::min(supplies[i], demands[j]);
      const double length = std::abs(from.points[i][0] - to.points[j][0]);
      cost += unit * static_cast<double>(flow) * length * (squared ? length : 1);
      supplies[i] -= flow;
      demands[j] -= flow;
      const bool sink_is_full = demands[j] == 0;
      i += supplies[i] == 0 ? 1 : 0;
      j += sink_is_full ? 1 : 0;
    }
    return cost;
  }

  const EmdSpec& spec_;
  Run& run_;
  PairFlows flows_;
  Sites sources_;
  Sites sinks_;
  GroundCosts ground_;
  TransportSolver solver_;
  std::unique_ptr<GridSolver> grid_;
};

// Solves one problem, and shows the solution.
inline TransportPlan transport_plan(View<const double> costs, const std::vector<Flow>& supplies,
                                    const std::vector<Flow>& demands, Run& run) {
  TransportPlan plan;
  const auto solver = std::make_unique<TransportSolver>();
  const View<double> own = solver->reshape(costs.rows, costs.cols);
  for (Index i = 0; i < costs.rows; ++i) std::copy_n(costs[i], costs.cols, own[i]);
  solver->record_in(plan);
  plan.cost = solver->solve(supplies, demands, run);
  return plan;
}

}  // namespace csim::CSIM_LEVEL
