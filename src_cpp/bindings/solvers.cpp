#include "bindings/sparse.hpp"
#include "bindings/targets.hpp"
#include "levels/dispatch.hpp"
#include "solvers/boost.hpp"
#include "solvers/shuffle.hpp"
#include "solvers/sparse_pegasos.hpp"

namespace csim::bindings {
namespace {

py::array shuffles(Index rows, Index epochs, std::uint64_t seed) {
  require(rows >= 0 && epochs >= 0, "a count is negative");
  py::array_t<Index> order(rows * epochs);
  Index* data = order.mutable_data();
  without_gil([&] { write_shuffles(rows, epochs, seed, data); });
  return order;
}

// The tuple (weights, mean weights, scalars, steps taken).
using StateArrays = std::tuple<py::array, py::array, py::array, Index>;

PegasosState state_of(const StateArrays& arrays, Index problems, Index cols) {
  const auto& [weights, mean_weights, scalars, steps_taken] = arrays;
  return {shaped<double>(weights, problems, cols), shaped<double>(mean_weights, problems, cols),
          shaped<double>(scalars, problems, kPegasosScalars), steps_taken};
}

void pegasos_steps(const PegasosSettings& settings, const py::array& features,
                   const py::array& centre, const TargetArrays& targets, const py::array& order,
                   const StateArrays& arrays, Run& run) {
  with_precision(features, [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = matrix_of<const T>(features);
    const TrainingBlock<T> block{matrix, vector_of<T>(centre, matrix.cols),
                                 targets_of(targets, matrix.rows), indices_of(order, matrix.rows),
                                 order.shape(0)};
    const PegasosState state = state_of(arrays, block.targets.problems, matrix.cols);
    without_gil([&] { kernels<T>().pegasos_steps(settings, block, state, run); });
  });
}

void step_on_sparse_rows(const PegasosSettings& settings, const SparseArrays& features,
                         const TargetArrays& targets, const py::array& order,
                         const StateArrays& arrays, Run& run) {
  with_precision(std::get<2>(features), [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = sparse_rows_of<T>(features);
    require(matrix.rows > 0, "there are no rows");
    const SparseTrainingBlock<T> block{matrix, targets_of(targets, matrix.rows),
                                       indices_of(order, matrix.rows), order.shape(0)};
    const PegasosState state = state_of(arrays, block.targets.problems, matrix.cols);
    without_gil([&] { sparse_pegasos_steps(settings, block, state, run); });
  });
}

py::array boost_stumps(const py::array& similarities, const TargetArrays& arrays,
                       const OptionalArray& landmark_rows, const py::array& pairs, Index rounds,
                       Index candidates, std::uint64_t seed, Run& run) {
  const std::vector<Stump> stumps = with_precision(similarities, [&](auto zero) {
    const auto matrix = matrix_of<const decltype(zero)>(similarities);
    const Targets targets = targets_of(arrays, matrix.cols);
    const BoostSettings settings{rounds,
                                 candidates,
                                 vector_of<Index>(landmark_rows, matrix.rows),
                                 {indices_of(pairs, matrix.rows), pairs.shape(0) / 2, 2, 2}};
    if (landmark_rows) indices_of(*landmark_rows, matrix.cols);
    require(matrix.rows > 0 && matrix.cols > 0 && rounds > 0 && candidates > 0,
            "a count is not positive");
    require(landmark_rows || settings.pairs.rows > 0, "there are no pairs");
    return without_gil([&] { return boost(matrix, targets, settings, seed, run); });
  });
  std::vector<double> table;
  for (const Stump& stump : stumps) {
    table.insert(table.end(), {static_cast<double>(stump.positive),
                               static_cast<double>(stump.negative), stump.threshold, stump.weight});
  }
  return to_array(table);
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::class_<LossSpec>(module, "Loss").def(py::init<std::string, double>());
  py::class_<PegasosSettings>(module, "PegasosSettings")
      .def(py::init<LossSpec, double, bool, double>(), "loss"_a, "radius"_a, "fit_intercept"_a,
           "row_length"_a);
  module.def("boost_stumps", boost_stumps, "similarities"_a, "targets"_a, "landmark_rows"_a,
             "pairs"_a, "rounds"_a, "candidates"_a, "seed"_a, "run"_a);
  module.def("shuffles", shuffles);
  module.def("pegasos_steps", pegasos_steps, "settings"_a, "features"_a, "centre"_a, "targets"_a,
             "order"_a, "state"_a, "run"_a);
  module.def("sparse_pegasos_steps", step_on_sparse_rows, "settings"_a, "features"_a, "targets"_a,
             "order"_a, "state"_a, "run"_a);
}

}  // namespace csim::bindings
