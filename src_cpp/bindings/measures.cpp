#include "bindings/sparse.hpp"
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

template <class T>
void bind_sparse_landmarks(py::module_& module, const char* name) {
  py::class_<SparseLandmarks<T>, std::shared_ptr<SparseLandmarks<T>>>(module, name)
      .def(
          "against",
          [](const SparseLandmarks<T>& landmarks, const SparseArrays& samples) {
            const auto rows = sparse_rows_of<T>(samples);
            require(rows.cols == landmarks.features(), "samples and landmarks differ in width");
            return to_python(landmarks.against(rows));
          },
          py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
}

ByteRows byte_rows_of(const py::array& bytes, bool is_signed) {
  return {matrix_of<const std::uint8_t>(bytes), static_cast<std::uint8_t>(is_signed ? 0x80 : 0)};
}

template <class T>
void bind_byte_landmarks(py::module_& module, const char* name) {
  py::class_<ByteLandmarks<T>, std::shared_ptr<ByteLandmarks<T>>>(module, name)
      .def(
          "against",
          [](const ByteLandmarks<T>& landmarks, const py::array& samples, bool is_signed) {
            const ByteRows rows = byte_rows_of(samples, is_signed);
            require(rows.bytes.cols == landmarks.features(),
                    "samples and landmarks differ in width");
            return to_python(landmarks.against(rows));
          },
          py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
}

// From the tuple of a sparse matrix, or a matrix of uint8 or of T.
template <class T>
FingerprintRows<T> fingerprints_of(const py::object& given) {
  if (py::isinstance<py::tuple>(given)) {
    // A cast would convert anything else, into arrays that nothing keeps alive.
    const auto parts = given.cast<py::tuple>();
    for (int k = 0; k < 3; ++k) require(py::isinstance<py::array>(parts[k]), "an array is needed");
    const auto rows = sparse_rows_of<T>(given.cast<SparseArrays>());
    return {rows.rows, rows.cols, {}, {}, rows};
  }
  require(py::isinstance<py::array>(given), "an array is needed");
  if (py::isinstance<py::array_t<std::uint8_t>>(given)) {
    const auto rows = matrix_of<const std::uint8_t>(given);
    return {rows.rows, rows.cols, rows, {}, {}};
  }
  const auto rows = matrix_of<const T>(given);
  return {rows.rows, rows.cols, {}, rows, {}};
}

template <class T>
void bind_fingerprint_landmarks(py::module_& module, const char* name) {
  py::class_<FingerprintLandmarks<T>, std::shared_ptr<FingerprintLandmarks<T>>>(module, name)
      .def(
          "against",
          [](const FingerprintLandmarks<T>& landmarks, const py::object& samples) {
            const auto rows = fingerprints_of<T>(samples);
            require(rows.cols == landmarks.features(), "samples and landmarks differ in width");
            return to_python(landmarks.against(rows));
          },
          py::keep_alive<0, 1>(), py::keep_alive<0, 2>());
}

// Empty for None.
std::vector<double> copy_of(const OptionalArray& array, Index length) {
  const auto* values = vector_of<double>(array, length);
  return {values, values == nullptr ? values : values + length};
}

py::object prepare_dense(const std::string& formula, const std::map<std::string, double>& constants,
                         const OptionalArray& feature_scale, const py::array& landmarks, Run& run) {
  return with_precision(landmarks, [&](auto zero) {
    using T = decltype(zero);
    const auto rows = matrix_of<const T>(landmarks);
    require(rows.rows > 0 && rows.cols > 0, "there are no landmarks");
    const DenseSpec spec{formula, constants, copy_of(feature_scale, rows.cols)};
    return py::cast(without_gil([&] { return kernels<T>().prepare_dense(spec, rows, run); }));
  });
}

py::object prepare_bytes(const std::string& formula, const std::map<std::string, double>& constants,
                         const py::array& landmarks, bool is_signed, bool single, Run& run) {
  const ByteRows rows = byte_rows_of(landmarks, is_signed);
  require(rows.bytes.rows > 0 && rows.bytes.cols > 0, "there are no landmarks");
  require(rows.bytes.cols <= ByteRows::kMostFeatures, "the rows are too wide");
  return with_precision(single, [&](auto zero) {
    using T = decltype(zero);
    const DenseSpec spec{formula, constants, {}};
    return py::cast(without_gil([&] { return kernels<T>().prepare_bytes(spec, rows, run); }));
  });
}

py::object prepare_sparse(const std::string& formula,
                          const std::map<std::string, double>& constants,
                          const OptionalArray& feature_scale, const SparseArrays& landmarks,
                          Run& run) {
  return with_precision(std::get<2>(landmarks), [&](auto zero) {
    using T = decltype(zero);
    const auto rows = sparse_rows_of<T>(landmarks);
    require(rows.rows > 0 && rows.cols > 0, "there are no landmarks");
    const DenseSpec spec{formula, constants, copy_of(feature_scale, rows.cols)};
    return py::cast(without_gil([&] { return kernels<T>().prepare_sparse(spec, rows, run); }));
  });
}

py::object prepare_fingerprints(const std::string& formula, const py::object& landmarks,
                                bool single, Run& run) {
  require(formula == "tanimoto" || formula == "minmax", "the formula is not for fingerprints");
  return with_precision(single, [&](auto zero) {
    using T = decltype(zero);
    const auto rows = fingerprints_of<T>(landmarks);
    require(rows.rows > 0 && rows.cols > 0, "there are no landmarks");
    const DenseSpec spec{formula, {}, {}};
    return py::cast(
        without_gil([&] { return kernels<T>().prepare_fingerprints(spec, rows, run); }));
  });
}

py::object prepare_gower(const py::array& feature_scale, const py::array& caps, double fill_value,
                         const py::array& landmarks) {
  return with_precision(landmarks, [&](auto zero) {
    using T = decltype(zero);
    const auto rows = matrix_of<const T>(landmarks);
    require(rows.rows > 0 && rows.cols > 0, "there are no landmarks");
    const GowerSpec spec{copy_of(feature_scale, rows.cols), copy_of(caps, rows.cols), fill_value};
    return py::cast(without_gil([&] { return kernels<T>().prepare_gower(spec, rows); }));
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

py::array sum_differences(const py::array& samples, const py::array& landmarks,
                          const py::array& slopes, const py::array& caps, bool squared, Run& run) {
  const auto rows = matrix_of<const double>(samples);
  const auto columns = matrix_of<const double>(landmarks);
  require(columns.rows == rows.cols, "samples and landmarks differ in width");
  const auto factors = shaped<const double>(slopes, rows.rows, columns.cols);
  const auto* limits = vector_of<double>(caps, rows.cols);
  return to_array(without_gil([&] {
    return active_level().sum_differences(rows, columns, factors, limits, squared, run);
  }));
}

}  // namespace

void bind_measures(py::module_& module) {
  bind_dense_landmarks<float>(module, "DenseLandmarks32");
  bind_dense_landmarks<double>(module, "DenseLandmarks64");
  bind_byte_landmarks<float>(module, "ByteLandmarks32");
  bind_byte_landmarks<double>(module, "ByteLandmarks64");
  bind_sparse_landmarks<float>(module, "SparseLandmarks32");
  bind_sparse_landmarks<double>(module, "SparseLandmarks64");
  bind_fingerprint_landmarks<float>(module, "FingerprintLandmarks32");
  bind_fingerprint_landmarks<double>(module, "FingerprintLandmarks64");
  module.def("prepare_fingerprints", prepare_fingerprints, py::keep_alive<0, 2>());
  module.def("prepare_dense", prepare_dense);
  module.def("prepare_bytes", prepare_bytes);
  module.attr("MOST_BYTE_FEATURES") = ByteRows::kMostFeatures;
  module.def("prepare_sparse", prepare_sparse, py::keep_alive<0, 4>());
  module.def("sum_differences", sum_differences, "samples"_a, "landmarks"_a, "slopes"_a, "caps"_a,
             "squared"_a, "run"_a);
  module.def("prepare_gower", prepare_gower);
  module.def("prepare_tangent", prepare_tangent, "height"_a, "width"_a, "smoothing"_a,
             "background"_a, "moves"_a, "two_sided"_a, "centre"_a, "landmarks"_a, "run"_a,
             py::keep_alive<0, 8>());
}

}  // namespace csim::bindings
