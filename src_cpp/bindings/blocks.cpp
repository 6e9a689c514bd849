#include "bindings/sparse.hpp"
#include "blocks/column_means.hpp"
#include "blocks/shifted.hpp"
#include "blocks/some_columns.hpp"
#include "blocks/sort_rows.hpp"
#include "blocks/stored.hpp"
#include "levels/dispatch.hpp"

namespace csim::bindings {
namespace {

Handle stored(const py::array& values, const OptionalArray& rows, const OptionalArray& cols) {
  return with_precision(values, [&](auto zero) -> Handle {
    using T = decltype(zero);
    const auto matrix = matrix_of<const T>(values);
    return std::make_shared<Stored<T>>(matrix, selection_of(rows, matrix.rows),
                                       selection_of(cols, matrix.cols));
  });
}

Handle stored_sparse(const SparseArrays& arrays, double absent) {
  return with_precision(std::get<2>(arrays), [&](auto zero) -> Handle {
    using T = decltype(zero);
    return std::make_shared<StoredSparse<T>>(sparse_rows_of<T>(arrays), static_cast<T>(absent));
  });
}

bool sort_sparse_rows(const SparseArrays& arrays, const py::array& columns, const py::array& values,
                      Run& run) {
  return with_precision(values, [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = unsorted_rows_of<T>(arrays);
    require(std::min(columns.size(), values.size()) >= matrix.offsets[matrix.rows],
            "the output is too short");
    auto* sorted_columns = data_of<Index>(columns, 1);
    T* sorted_values = data_of<T>(values, 1);
    return without_gil([&] { return sort_rows(matrix, sorted_columns, sorted_values, run); });
  });
}

Handle transferred(const Handle& input, Transfer::Curve curve, double slope, double offset,
                   double ceiling, double gain) {
  return with_precision(input, [&](const auto& typed) {
    using T = ValueOf<decltype(typed)>;
    return to_python(kernels<T>().transferred(typed, {curve, slope, offset, ceiling, gain}));
  });
}

// A tuple, since keeping it alive must keep its producers' arrays alive too.
Handle summed(const py::tuple& inputs) {
  require(!inputs.empty(), "there is nothing to add");
  return with_precision(inputs[0].cast<Handle>(), [&](const auto& first) {
    using T = ValueOf<decltype(first)>;
    std::vector<ProducerPtr<T>> terms;
    for (const auto& input : inputs) {
      auto term = std::dynamic_pointer_cast<const Producer<T>>(input.cast<Handle>());
      require(term && term->layout().rows == first->layout().rows &&
                  term->layout().cols == first->layout().cols,
              "the terms differ in shape or precision");
      terms.push_back(std::move(term));
    }
    return to_python(kernels<T>().summed(std::move(terms)));
  });
}

Handle pair_differences(const Handle& input, const py::array& first, const py::array& second) {
  return with_precision(input, [&](const auto& typed) {
    using T = ValueOf<decltype(typed)>;
    const Index* firsts = indices_of(first, typed->layout().cols);
    const Index* seconds = indices_of(second, typed->layout().cols);
    const Index count = first.shape(0);
    require(count > 0 && count == second.shape(0), "pairs need as many seconds as firsts");
    return to_python(
        kernels<T>().pair_differences(typed, {firsts, firsts + count}, {seconds, seconds + count}));
  });
}

Handle projected(const Handle& input, const py::array& weights, const OptionalArray& centre,
                 const OptionalArray& bias) {
  return with_precision(input, [&](const auto& typed) {
    using T = ValueOf<decltype(typed)>;
    const auto matrix = matrix_of<const T>(weights);
    require(matrix.rows > 0 && matrix.cols == typed->layout().cols, "weights have the wrong shape");
    return to_python(kernels<T>().projected(typed, matrix, vector_of<T>(centre, matrix.cols),
                                            vector_of<T>(bias, matrix.rows)));
  });
}

Handle some_columns(const Handle& input, const py::array& cols) {
  return with_precision(input, [&](const auto& typed) -> Handle {
    require(cols.size() > 0, "there are no columns");
    return std::make_shared<SomeColumns<ValueOf<decltype(typed)>>>(
        typed, selection_of(cols, typed->layout().cols));
  });
}

Handle column_means(const Handle& input, const py::array& cols, const py::array& offsets) {
  return with_precision(input, [&](const auto& typed) -> Handle {
    using T = ValueOf<decltype(typed)>;
    const Index count = offsets.size();
    require(count > 0 && cols.size() > 0 && cols.size() % count == 0, "the groups are unequal");
    const T* first = vector_of<T>(offsets, count);
    return std::make_shared<ColumnMeans<T>>(typed, selection_of(cols, typed->layout().cols),
                                            std::vector<T>(first, first + count));
  });
}

Handle less_columns(const Handle& input, const py::array& origins) {
  return with_precision(input, [&](const auto& typed) -> Handle {
    using T = ValueOf<decltype(typed)>;
    const T* first = vector_of<T>(origins, typed->layout().cols);
    return std::make_shared<Shifted<T>>(typed, Origin::kColumns,
                                        std::vector<T>(first, first + typed->layout().cols));
  });
}

Handle less_closest(const Handle& input, bool distances) {
  return with_precision(input, [&](const auto& typed) -> Handle {
    using T = ValueOf<decltype(typed)>;
    return std::make_shared<Shifted<T>>(typed, distances ? Origin::kRowLeast : Origin::kRowGreatest,
                                        std::vector<T>());
  });
}

void bind_not_finite(py::module_& module) {
  static const py::handle type = py::exception<NotFinite>(module, "NotFinite").release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const NotFinite& error) {
      PyErr_SetObject(type.ptr(), py::make_tuple(error.row, error.col, error.stage).ptr());
    }
  });
}

}  // namespace

void bind_blocks(py::module_& module) {
  bind_not_finite(module);
  const py::class_<AnyProducer, Handle> producer(module, "Producer");
  py::enum_<Transfer::Curve>(module, "Curve")
      .value("linear", Transfer::Curve::kLinear)
      .value("exp", Transfer::Curve::kExp)
      .value("log", Transfer::Curve::kLog)
      .value("clip", Transfer::Curve::kClip)
      .value("sign", Transfer::Curve::kSign);

  module.def("stored", stored, py::keep_alive<0, 1>(), py::keep_alive<0, 2>(),
             py::keep_alive<0, 3>());
  module.def("stored_sparse", stored_sparse, py::keep_alive<0, 1>());
  module.def("sort_rows", sort_sparse_rows);
  module.def("transferred", transferred, "values"_a, "curve"_a, "slope"_a, "offset"_a, "ceiling"_a,
             "gain"_a, py::keep_alive<0, 1>());
  module.def("summed", summed, py::keep_alive<0, 1>());
  module.def("pair_differences", pair_differences, py::keep_alive<0, 1>());
  module.def("some_columns", some_columns, py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
  module.def("column_means", column_means, py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
  module.def("less_columns", less_columns, py::keep_alive<0, 1>());
  module.def("less_closest", less_closest, py::keep_alive<0, 1>());
  module.def("projected", projected, py::keep_alive<0, 1>());
}

}  // namespace csim::bindings
