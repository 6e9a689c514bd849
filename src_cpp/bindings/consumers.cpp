#include "bindings/arrays.hpp"
#include "consumers/nearest.hpp"
#include "consumers/select.hpp"
#include "consumers/store.hpp"
#include "levels/dispatch.hpp"

namespace csim::bindings {
namespace {

void store(const Handle& producer, const py::array& out, Run& run) {
  with_precision(producer, [&](const auto& typed) {
    const auto matrix = matrix_of<ValueOf<decltype(typed)>>(out);
    require(matrix.rows == typed->layout().rows && matrix.cols == typed->layout().cols,
            "the output has the wrong shape");
    without_gil([&] { store_all(*typed, matrix, run); });
  });
}

bool all_finite(const py::array& values, Run& run) {
  return with_precision(values, [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = matrix_of<const T>(values);
    return without_gil([&] { return kernels<T>().all_finite(matrix, run); });
  });
}

py::tuple summarize(const Handle& producer, Run& run) {
  const Summary summary = with_precision(producer, [&](const auto& typed) {
    using T = ValueOf<decltype(typed)>;
    return without_gil([&] { return kernels<T>().summarize(*typed, run); });
  });
  return py::make_tuple(summary.lowest, summary.highest, summary.sum, summary.absolute_sum);
}

py::array sum_moments(const Handle& producer, const OptionalArray& weights, const py::array& shift,
                      Run& run) {
  return to_array(with_precision(producer, [&](const auto& typed) {
    using T = ValueOf<decltype(typed)>;
    const auto* row_weights = vector_of<double>(weights, typed->layout().rows);
    const auto* shifts = vector_of<double>(shift, typed->layout().cols);
    return without_gil([&] { return kernels<T>().sum_moments(*typed, row_weights, shifts, run); });
  }));
}

void add_landmark(Selector& selector, Index chosen, const py::array& column) {
  require(chosen >= 0 && chosen < selector.size(), "an index is out of range");
  with_precision(column, [&](auto zero) {
    const auto* values = vector_of<decltype(zero)>(column, selector.size());
    without_gil([&] { selector.add(chosen, values); });
  });
}

void exclude(Selector& selector, const py::array& samples) {
  const Index* indices = indices_of(samples, selector.size());
  for (Index i = 0; i < samples.shape(0); ++i) selector.exclude(indices[i]);
}

void take_nearest(Nearest& nearest, const Handle& part, Index first_row, Index first_col,
                  Run& run) {
  with_precision(part, [&](const auto& typed) {
    require(first_row >= 0 && first_row + typed->layout().rows <= nearest.rows(),
            "a row is out of range");
    without_gil([&] { nearest.take(*typed, first_row, first_col, run); });
  });
}

py::tuple finish_nearest(Nearest& nearest) {
  py::array_t<double> values({nearest.rows(), nearest.k()});
  py::array_t<Index> indices({nearest.rows(), nearest.k()});
  nearest.write(values.mutable_data(), indices.mutable_data());
  return py::make_tuple(values, indices);
}

}  // namespace

void bind_consumers(py::module_& module) {
  module.def("store", store);
  module.def("all_finite", all_finite);
  module.def("summarize", summarize);
  module.def("sum_moments", sum_moments);
  py::class_<Nearest>(module, "Nearest")
      .def(py::init([](Index rows, Index k, bool distances) {
        require(rows >= 0 && k > 0, "a count is out of range");
        return Nearest(rows, k, distances);
      }))
      .def("take", take_nearest)
      .def("finish", finish_nearest);
  py::class_<Selector>(module, "Selector")
      .def(py::init([](const py::array& ranks, double sign, bool farthest) {
        const auto* first = data_of<const Index>(ranks, 1);
        return Selector({first, first + ranks.shape(0)}, sign, farthest);
      }))
      .def("add", add_landmark)
      .def("exclude", exclude)
      .def("best", &Selector::best);
}

}  // namespace csim::bindings
