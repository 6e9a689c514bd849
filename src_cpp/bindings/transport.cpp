#include <numeric>

#include "bindings/arrays.hpp"
#include "levels/dispatch.hpp"
#include "measures/transport/spanning_tree.hpp"

namespace csim::bindings {
namespace {

// The tuple (offsets, masses, points).
using SignatureArrays = std::tuple<py::array, py::array, OptionalArray>;

View<const double> matrix_or_none(const OptionalArray& array) {
  return array ? matrix_of<const double>(*array) : View<const double>{};
}

// `bins` is 0 for point sets.
Signatures signatures_of(const SignatureArrays& arrays, Index bins) {
  const auto& [offsets, masses, points] = arrays;
  const auto* values = data_of<const double>(masses, 1);
  const Signatures signatures{indices_of(offsets, masses.shape(0) + 1), offsets.shape(0) - 1,
                              values, matrix_or_none(points)};
  require(signatures.count >= 0 && points.has_value() == (bins == 0),
          "the signatures don't suit the ground");
  require(!points || (signatures.points.rows == masses.shape(0) && signatures.points.cols > 0),
          "each mass needs a point");
  for (Index i = 0; i < signatures.count; ++i) {
    const Index size = signatures.offsets[i + 1] - signatures.offsets[i];
    require(bins == 0 ? size > 0 : size == bins, "a signature has the wrong size");
  }
  return signatures;
}

Handle earth_movers(const SignatureArrays& samples, const py::array& rows,
                    const SignatureArrays& landmarks, const OptionalArray& costs,
                    const OptionalArray& places, const std::vector<Index>& grid,
                    EmdSpec::Ground ground, bool cancels, bool normalize, bool single,
                    double cost) {
  const EmdSpec spec{ground,   matrix_or_none(costs), matrix_or_none(places), grid, cancels,
                     normalize};
  const Index bins = std::max(spec.costs.rows, spec.places.rows);
  const Index cells = std::accumulate(grid.begin(), grid.end(), Index{1}, std::multiplies<>());
  require(!costs || (spec.costs.rows == bins && spec.costs.cols == bins),
          "the costs have the wrong shape");
  require(places ? spec.places.rows == bins && cells == bins : grid.empty(),
          "the grid has the wrong shape");
  require(bins > 0 || !cancels, "only histograms can cancel");
  const Signatures from = signatures_of(samples, bins);
  const Signatures to = signatures_of(landmarks, bins);
  require(from.points.cols == to.points.cols, "the points differ in dimension");
  const Selection chosen{indices_of(rows, from.count), rows.shape(0)};
  if (single) return to_python(kernels<float>().earth_movers(spec, from, chosen, to, cost));
  return to_python(kernels<double>().earth_movers(spec, from, chosen, to, cost));
}

bool is_metric(const py::array& costs, Run& run) {
  const auto matrix = matrix_of<const double>(costs);
  require(matrix.rows == matrix.cols, "the costs have the wrong shape");
  return without_gil([&] { return active_level().is_metric(matrix, run); });
}

py::tuple transport_plan(const py::array& costs, const std::vector<Flow>& supplies,
                         const std::vector<Flow>& demands, Run& run) {
  const auto matrix = matrix_of<const double>(costs);
  const auto total = [](const std::vector<Flow>& amounts, Index count) {
    require(count > 0 && static_cast<Index>(amounts.size()) == count,
            "the costs have the wrong shape");
    require(*std::min_element(amounts.begin(), amounts.end()) > 0, "an amount is not positive");
    return std::accumulate(amounts.begin(), amounts.end(), 0.0);
  };
  const double supply = total(supplies, matrix.rows);
  require(supply == total(demands, matrix.cols) && supply <= kMostFlow,
          "the amounts don't balance");
  const TransportPlan plan =
      without_gil([&] { return active_level().transport_plan(matrix, supplies, demands, run); });
  return py::make_tuple(plan.cost, plan.flows, plan.potentials);
}

}  // namespace

void bind_transport(py::module_& module) {
  py::enum_<EmdSpec::Ground>(module, "Ground")
      .value("euclidean", EmdSpec::Ground::kEuclidean)
      .value("squared_euclidean", EmdSpec::Ground::kSquaredEuclidean)
      .value("manhattan", EmdSpec::Ground::kManhattan);
  module.def("earth_movers", earth_movers, "samples"_a, "rows"_a, "landmarks"_a, "costs"_a,
             "places"_a, "grid"_a, "ground"_a, "cancels"_a, "normalize"_a, "single"_a,
             "nanoseconds"_a, py::keep_alive<0, 1>(), py::keep_alive<0, 2>(),
             py::keep_alive<0, 3>(), py::keep_alive<0, 4>(), py::keep_alive<0, 5>());
  module.def("is_metric", is_metric);
  module.def("transport_plan", transport_plan);
}

}  // namespace csim::bindings
