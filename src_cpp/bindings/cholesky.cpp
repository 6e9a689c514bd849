#include "bindings/arrays.hpp"
#include "levels/dispatch.hpp"

namespace csim::bindings {
namespace {

// It keeps the kernels that made it, in case the level changes.
template <class T>
class Factor {
 public:
  // NumPy's memory comes in huge pages, which spares most of the page faults.
  explicit Factor(Index size)
      : kernels_(kernels<T>().cholesky),
        size_(size),
        storage_(kernels_.storage_rows(size) * kernels_.width + kCacheLine) {
    void* first = storage_.mutable_data();
    auto room = static_cast<std::size_t>(storage_.nbytes());
    upper_ = static_cast<T*>(std::align(kCacheLine, sizeof(T), first, room));
  }

  bool factor(const py::array& matrix, double ridge, Run& run) {
    if (py::isinstance<py::array_t<float>>(matrix)) {
      const auto values = shaped<const float>(matrix, size_, size_);
      return without_gil([&] { return kernels_.factor_single(values, ridge, upper_, run); });
    }
    const auto values = shaped<const double>(matrix, size_, size_);
    return without_gil([&] { return kernels_.factor_double(values, ridge, upper_, run); });
  }

  void solve(const py::array& columns, Run& run) const {
    const auto values = matrix_of<double>(columns);
    require(values.rows == size_, "an array has the wrong shape");
    without_gil([&] { kernels_.solve(upper_, values, run); });
  }

  py::array invert_rows(const py::array& rows, const OptionalArray& root, Run& run) const {
    const Index* wanted = indices_of(rows, size_);
    const Index count = rows.shape(0);
    require(std::is_sorted(wanted, wanted + count), "the rows must ascend");
    const auto out = root ? shaped<T>(*root, count, size_) : View<T>{};
    std::vector<double> squares(count);
    without_gil(
        [&] { kernels_.invert_rows(upper_, size_, wanted, count, squares.data(), out, run); });
    return to_array(squares);
  }

  void invert(const py::array& inverse, Run& run) const {
    const auto out = shaped<T>(inverse, size_, size_);
    without_gil([&] { kernels_.invert(upper_, out, run); });
  }

  static void bind(py::module_& module, const char* name) {
    py::class_<Factor>(module, name)
        .def("solve", &Factor::solve)
        .def("invert_rows", &Factor::invert_rows)
        .def("invert", &Factor::invert);
  }

 private:
  CholeskyKernels<T> kernels_;
  Index size_;
  py::array_t<T> storage_;
  T* upper_;
};

py::object cholesky(const py::array& matrix, double ridge, bool single, Run& run) {
  require(matrix.ndim() == 2, "an array has the wrong number of dimensions");
  return with_precision(single, [&](auto zero) -> py::object {
    Factor<decltype(zero)> factor(matrix.shape(0));
    if (!factor.factor(matrix, ridge, run)) return py::none();
    return py::cast(std::move(factor));
  });
}

void symmetric_product(const py::array& left, const py::array& right, const py::array& product,
                       Run& run) {
  with_precision(left, [&](auto zero) {
    using T = decltype(zero);
    const auto first = matrix_of<const T>(left);
    const auto second = shaped<const T>(right, first.rows, first.cols);
    const auto out = shaped<T>(product, first.cols, first.cols);
    without_gil([&] { kernels<T>().cholesky.symmetric_product(first, second, out, run); });
  });
}

}  // namespace

void bind_cholesky(py::module_& module) {
  Factor<float>::bind(module, "SingleFactor");
  Factor<double>::bind(module, "DoubleFactor");
  module.def("cholesky", cholesky, "matrix"_a, "ridge"_a, "single"_a, "run"_a);
  module.def("symmetric_product", symmetric_product);
}

}  // namespace csim::bindings
