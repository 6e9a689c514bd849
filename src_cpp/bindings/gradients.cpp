#include "bindings/targets.hpp"
#include "levels/dispatch.hpp"
#include "solvers/newton.hpp"
#include "solvers/pairwise.hpp"

namespace csim::bindings {
namespace {

template <class T>
Derivatives<T> derivatives_of(const py::array& slopes, const OptionalArray& curvatures, Index rows,
                              Index problems, Index terms) {
  return {shaped<T>(slopes, rows, problems),
          curvatures ? shaped<double>(*curvatures, rows, problems * terms) : View<double>{}};
}

py::array differentiate_rows(const Handle& scores, const py::array& offsets, bool ranks,
                             const TargetArrays& arrays, const LossSpec& loss, double smoothing,
                             const py::array& slopes, const OptionalArray& curvatures, Run& run) {
  return to_array(with_precision(scores, [&](const auto& typed) {
    const Layout& layout = typed->layout();
    const Targets targets = targets_of(arrays, layout.rows);
    const Offsets added{matrix_of<const double>(offsets), ranks};
    require(targets.problems == layout.cols && added.values.rows == layout.cols,
            "each problem needs scores and offsets");
    const auto out = derivatives_of<ValueOf<decltype(typed)>>(slopes, curvatures, layout.rows,
                                                              layout.cols, added.values.cols);
    return without_gil(
        [&] { return differentiate(*typed, added, targets, loss, smoothing, out, run); });
  }));
}

py::array differentiate_queries(const py::array& scores, const py::array& order,
                                const py::array& offsets, const TargetArrays& arrays,
                                const py::array& slopes, const OptionalArray& curvatures,
                                Run& run) {
  return to_array(with_precision(scores, [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = matrix_of<const T>(scores);
    const Queries queries{indices_of(order, matrix.rows), indices_of(offsets, order.shape(0) + 1),
                          offsets.shape(0) - 1};
    for (Index q = 0; q < queries.count; ++q)
      require(queries.offsets[q] < queries.offsets[q + 1], "a query is empty");
    const Targets targets = targets_of(arrays, matrix.rows);
    const auto out = derivatives_of<T>(slopes, curvatures, matrix.rows, matrix.cols, 1);
    return without_gil([&] { return differentiate_pairs(matrix, queries, targets, out, run); });
  }));
}

py::array sum_rows(const py::array& rows, const py::array& centre, const py::array& factors,
                   Run& run) {
  return to_array(with_precision(rows, [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = matrix_of<const T>(rows);
    const auto scales = matrix_of<const T>(factors);
    const T* middle = vector_of<T>(centre, matrix.cols);
    require(scales.rows == matrix.rows && matrix.cols > 0, "each row needs its factors");
    return without_gil([&] { return kernels<T>().sum_rows(matrix, middle, scales, run); });
  }));
}

void sum_cross_products(const py::array& features, const py::array& centre, double unit,
                        const py::array& extras, const py::array& factors, const py::array& sums,
                        Run& run) {
  with_precision(features, [&](auto zero) {
    using T = decltype(zero);
    const auto matrix = matrix_of<const T>(features);
    const JoinedRows<T> rows{matrix, vector_of<double>(centre, matrix.cols), unit,
                             matrix_of<const double>(extras),
                             vector_of<double>(factors, matrix.rows)};
    require(rows.extras.rows == matrix.rows && matrix.cols > 0, "each row needs its extras");
    const auto out = shaped<double>(sums, rows.cols(), rows.cols());
    without_gil([&] { kernels<T>().sum_cross_products(rows, out, run); });
  });
}

void add_newton_terms(const Handle& features, const py::array& centre, const py::array& vectors,
                      const py::array& intercepts, bool hessian, const TargetArrays& arrays,
                      const LossSpec& loss, double smoothing, double damping, const py::array& sums,
                      Run& run) {
  with_precision(features, [&](const auto& typed) {
    using T = ValueOf<decltype(typed)>;
    const Layout& layout = typed->layout();
    FusedPass<T> pass{matrix_of<const T>(vectors), vector_of<T>(centre, layout.cols), {}};
    const NewtonTerms terms{targets_of(arrays, layout.rows), loss, smoothing, damping,
                            vector_of<double>(intercepts, pass.vectors.rows)};
    const Index problems = terms.targets.problems;
    require(pass.vectors.rows == problems || (hessian && pass.vectors.rows == 2 * problems),
            "each problem needs its vectors");
    require(pass.vectors.cols == layout.cols && layout.cols > 0, "a vector has the wrong length");
    const auto out = shaped<double>(sums, problems, layout.cols + 2);
    hessian ? weigh_for_hessian(terms, pass) : weigh_for_gradient(terms, pass);
    without_gil([&] { kernels<T>().add_fused_pass(*typed, pass, out, run); });
  });
}

void add_to_sketch(const Handle& features, const py::array& centre, const py::array& factors,
                   std::uint64_t seed, const py::array& sketch, Run& run) {
  with_precision(features, [&](const auto& typed) {
    using T = ValueOf<decltype(typed)>;
    const Layout& layout = typed->layout();
    const SketchedRows<T> rows{vector_of<T>(centre, layout.cols),
                               vector_of<double>(factors, layout.rows), seed};
    const auto out = matrix_of<T>(sketch);
    require(out.rows >= 8 && out.cols == layout.cols + 1 && layout.cols > 0,
            "the sketch has the wrong shape");
    without_gil([&] { kernels<T>().add_to_sketch(*typed, rows, out, run); });
  });
}

}  // namespace

void bind_gradients(py::module_& module) {
  module.def("differentiate_rows", differentiate_rows, "scores"_a, "offsets"_a, "ranks"_a,
             "targets"_a, "loss"_a, "smoothing"_a, "slopes"_a, "curvatures"_a, "run"_a);
  module.def("differentiate_queries", differentiate_queries, "scores"_a, "order"_a, "offsets"_a,
             "targets"_a, "slopes"_a, "curvatures"_a, "run"_a);
  module.def("add_newton_terms", add_newton_terms, "features"_a, "centre"_a, "vectors"_a,
             "intercepts"_a, "hessian"_a, "targets"_a, "loss"_a, "smoothing"_a, "damping"_a,
             "sums"_a, "run"_a);
  module.def("add_to_sketch", add_to_sketch, "features"_a, "centre"_a, "factors"_a, "seed"_a,
             "sketch"_a, "run"_a);
  module.def("sum_rows", sum_rows);
  module.def("sum_cross_products", sum_cross_products, "features"_a, "centre"_a, "unit"_a,
             "extras"_a, "factors"_a, "sums"_a, "run"_a);
}

}  // namespace csim::bindings
