#include "bindings/arrays.hpp"
#include "consumers/loss_sums.hpp"
#include "levels/dispatch.hpp"
#include "solvers/shuffle.hpp"

namespace csim::bindings {
namespace {

// The tuple (values, classes, weights, outputs).
using TargetArrays = std::tuple<py::array, bool, OptionalArray, py::array>;

Targets targets_of(const TargetArrays& arrays, Index rows) {
  const auto& [values, classes, weights, outputs] = arrays;
  const auto matrix = matrix_of<const double>(values);
  require(matrix.rows == rows && matrix.cols > 0, "the targets have the wrong shape");
  const Index limit = classes ? std::numeric_limits<Index>::max() : matrix.cols;
  const Index* columns = indices_of(outputs, limit);
  require(outputs.shape(0) > 0, "there is no problem to solve");
  return {matrix, classes, vector_of<double>(weights, rows), columns, outputs.shape(0)};
}

py::array sum_losses_of(const Handle& scores, const TargetArrays& arrays, const LossSpec& loss,
                        Run& run) {
  return to_array(with_precision(scores, [&](const auto& typed) {
    const Targets targets = targets_of(arrays, typed->layout().rows);
    require(targets.problems == typed->layout().cols, "each problem needs a column of scores");
    return without_gil([&] { return sum_losses(*typed, targets, loss, run); });
  }));
}

py::array shuffles(Index rows, Index epochs, std::uint64_t seed) {
  require(rows >= 0 && epochs >= 0, "a count is negative");
  py::array_t<Index> order(rows * epochs);
  Index* data = order.mutable_data();
  without_gil([&] { write_shuffles(rows, epochs, seed, data); });
  return order;
}

View<double> state_of(const py::array& array, Index rows, Index cols) {
  const auto matrix = matrix_of<double>(array);
  require(matrix.rows == rows && matrix.cols == cols, "the state has the wrong shape");
  return matrix;
}

void pegasos_steps(const PegasosSettings& settings, const py::array& features,
                   const py::array& centre, const TargetArrays& arrays, const py::array& order,
                   const py::array& weights, const py::array& mean_weights,
                   const py::array& scalars, Index steps_taken, Run& run) {
  with_precision(features, [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = matrix_of<const T>(features);
    const TrainingBlock<T> block{matrix, vector_of<T>(centre, matrix.cols),
                                 targets_of(arrays, matrix.rows), indices_of(order, matrix.rows),
                                 order.shape(0)};
    const Index problems = block.targets.problems;
    const PegasosState state{state_of(weights, problems, matrix.cols),
                             state_of(mean_weights, problems, matrix.cols),
                             state_of(scalars, problems, kPegasosScalars), steps_taken};
    without_gil([&] { kernels<T>().pegasos_steps(settings, block, state, run); });
  });
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::class_<LossSpec>(module, "Loss").def(py::init<std::string, double>());
  py::class_<PegasosSettings>(module, "PegasosSettings")
      .def(py::init<LossSpec, double, bool, double>());
  module.def("sum_losses", sum_losses_of);
  module.def("shuffles", shuffles);
  module.def("pegasos_steps", pegasos_steps);
}

}  // namespace csim::bindings
