#include "bindings/arrays.hpp"
#include "levels/dispatch.hpp"

namespace csim::bindings {

void bind_runtime(py::module_& module) {
  py::class_<Run>(module, "Run")
      .def(py::init([](int threads, const py::object& report) {
             return std::make_unique<Run>(threads, [report = report](Index done) {
               const py::gil_scoped_acquire acquire;
               if (PyErr_CheckSignals() != 0) throw py::error_already_set();
               if (!report.is_none()) report(done);
             });
           }),
           py::arg("threads"), py::arg("report") = py::none())
      .def_property_readonly("done", &Run::done);

  module.def("has_openmp", has_openmp);
  module.def("max_threads", max_threads);
  module.def("available_levels", available_levels);
  module.def("active_level", [] { return active_level().name; });
  module.def("use_level", use_level);
#ifdef __clang__
  module.attr("compiler") = "Clang " __clang_version__;
#else
  module.attr("compiler") = "GCC " __VERSION__;
#endif
}

}  // namespace csim::bindings

PYBIND11_MODULE(_core, module) {
  module.doc() = "The native core of csim. It is private: csim checks the input first.";
  csim::bindings::bind_runtime(module);
  csim::bindings::bind_blocks(module);
  csim::bindings::bind_measures(module);
  csim::bindings::bind_tables(module);
  csim::bindings::bind_sequences(module);
  csim::bindings::bind_transport(module);
  csim::bindings::bind_consumers(module);
  csim::bindings::bind_cholesky(module);
  csim::bindings::bind_solvers(module);
  csim::bindings::bind_gradients(module);
}
