// NumPy arrays as views. Nothing is converted or copied: an array that doesn't fit is refused.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "blocks/stored.hpp"

namespace csim::bindings {

namespace py = pybind11;
using namespace py::literals;

using OptionalArray = std::optional<py::array>;
using Handle = std::shared_ptr<AnyProducer>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Calls use(float{}) or use(double{}).
template <class Use>
auto with_precision(bool single, const Use& use) {
  return single ? use(float{}) : use(double{});
}

template <class Use>
auto with_precision(const py::array& array, const Use& use) {
  return with_precision(py::isinstance<py::array_t<float>>(array), use);
}

// Calls use(typed), where typed is the same producer as a ProducerPtr<float> or <double>.
template <class Use>
auto with_precision(const Handle& producer, const Use& use) {
  require(producer != nullptr, "a producer is needed");
  if (auto single = std::dynamic_pointer_cast<const Producer<float>>(producer)) return use(single);
  return use(std::dynamic_pointer_cast<const Producer<double>>(producer));
}

template <class Pointer>
using ValueOf = typename std::decay_t<Pointer>::element_type::Value;

// pybind11 can't hold a pointer to const. A producer has no method that changes it.
inline Handle to_python(const std::shared_ptr<const AnyProducer>& producer) {
  return std::const_pointer_cast<AnyProducer>(producer);
}

template <class T>
T* data_of(const py::array& array, py::ssize_t dimensions) {
  using Value = std::remove_const_t<T>;
  require(py::isinstance<py::array_t<Value>>(array), "an array has the wrong dtype");
  require(array.ndim() == dimensions, "an array has the wrong number of dimensions");
  require(array.size() == 0 || array.shape(dimensions - 1) == 1 ||
              array.strides(dimensions - 1) == kBytes<T>,
          "an array's last axis is not contiguous");
  require(reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0,
          "an array is not aligned");
  if constexpr (std::is_const_v<T>) {
    return static_cast<T*>(array.data());
  } else {
    return static_cast<T*>(py::array(array).mutable_data());
  }
}

template <class T>
View<T> matrix_of(const py::array& array) {
  T* data = data_of<T>(array, 2);
  require(array.shape(0) <= 1 || array.strides(0) % kBytes<T> == 0, "an array is not aligned");
  return {data, array.shape(0), array.shape(1), array.strides(0) / kBytes<T>};
}

template <class T>
View<T> shaped(const py::array& array, Index rows, Index cols) {
  const auto matrix = matrix_of<T>(array);
  require(matrix.rows == rows && matrix.cols == cols, "an array has the wrong shape");
  return matrix;
}

// Null for None.
template <class T>
const T* vector_of(const OptionalArray& array, Index length) {
  if (!array) return nullptr;
  const T* data = data_of<const T>(*array, 1);
  require(array->shape(0) == length, "an array has the wrong length");
  return data;
}

inline const Index* indices_of(const py::array& array, Index limit) {
  const auto* indices = data_of<const Index>(array, 1);
  for (Index i = 0; i < array.shape(0); ++i) {
    require(indices[i] >= 0 && indices[i] < limit, "an index is out of range");
  }
  return indices;
}

// All of them for None.
inline Selection selection_of(const OptionalArray& indices, Index size) {
  if (!indices) return {nullptr, size};
  return {indices_of(*indices, size), indices->shape(0)};
}

inline py::array_t<double> to_array(const std::vector<double>& values) {
  return py::array_t<double>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

void bind_runtime(py::module_& module);
void bind_blocks(py::module_& module);
void bind_measures(py::module_& module);
void bind_tables(py::module_& module);
void bind_sequences(py::module_& module);
void bind_transport(py::module_& module);
void bind_consumers(py::module_& module);
void bind_gradients(py::module_& module);
void bind_cholesky(py::module_& module);
void bind_solvers(py::module_& module);

}  // namespace csim::bindings
