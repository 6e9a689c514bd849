#include "bindings/arrays.hpp"
#include "levels/dispatch.hpp"

namespace csim::bindings {
namespace {

template <class T>
void bind_dense_landmarks(py::module_& module, const char* name) {
  py::class_<DenseLandmarks<T>, std::shared_ptr<DenseLandmarks<T>>>(module, name)
      .def(
          "against",
          [](const DenseLandmarks<T>& landmarks, const py::array& samples) {
            const auto rows = matrix_of<const T>(samples);
            require(rows.cols == landmarks.features(), "samples and landmarks differ in width");
            return to_python(landmarks.against(rows));
          },
          py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
}

py::object prepare_dense(const std::string& formula, const std::map<std::string, double>& constants,
                         const OptionalArray& feature_scale, const py::array& landmarks, Run& run) {
  return with_precision(landmarks, [&](auto zero) {
    using T = decltype(zero);
    const auto rows = matrix_of<const T>(landmarks);
    require(rows.rows > 0 && rows.cols > 0, "there are no landmarks");
    DenseSpec spec{formula, constants, {}};
    if (const auto* scale = vector_of<double>(feature_scale, rows.cols)) {
      spec.feature_scale.assign(scale, scale + rows.cols);
    }
    return py::cast(without_gil([&] { return kernels<T>().prepare_dense(spec, rows, run); }));
  });
}

}  // namespace

void bind_measures(py::module_& module) {
  bind_dense_landmarks<float>(module, "DenseLandmarks32");
  bind_dense_landmarks<double>(module, "DenseLandmarks64");
  module.def("prepare_dense", prepare_dense);
}

}  // namespace csim::bindings
