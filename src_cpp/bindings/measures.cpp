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

py::object prepare_tangent(Index height, Index width, const std::vector<double>& smoothing,
                           std::optional<double> background, const std::vector<int>& moves,
                           bool two_sided, const py::array& centre, const py::array& landmarks,
                           Run& run) {
  require(height > 0 && width > 0 && smoothing.size() % 2 == 1, "a size is wrong");
  require(moves.size() <= TangentSpec::kMoves, "there are too many transformations");
  const auto* typical = vector_of<double>(centre, height * width);
  TangentSpec spec{
      height, width, smoothing, background, {}, two_sided, {typical, typical + height * width}};
  for (const int move : moves) {
    require(move >= 0 && move < TangentSpec::kMoves, "a transformation is unknown");
    spec.moves.push_back(static_cast<TangentSpec::Move>(move));
  }
  return with_precision(landmarks, [&](auto zero) {
    using T = decltype(zero);
    const auto rows = matrix_of<const T>(landmarks);
    require(rows.rows > 0 && rows.cols == height * width, "the landmarks have the wrong shape");
    return py::cast(without_gil([&] { return kernels<T>().prepare_tangent(spec, rows, run); }));
  });
}

}  // namespace

void bind_measures(py::module_& module) {
  bind_dense_landmarks<float>(module, "DenseLandmarks32");
  bind_dense_landmarks<double>(module, "DenseLandmarks64");
  module.def("prepare_dense", prepare_dense);
  module.def("prepare_tangent", prepare_tangent, py::keep_alive<0, 8>());
}

}  // namespace csim::bindings
