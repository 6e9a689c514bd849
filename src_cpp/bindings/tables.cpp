#include "bindings/arrays.hpp"
#include "levels/dispatch.hpp"
#include "measures/encoding.hpp"
#include "measures/row_hashes.hpp"

namespace csim::bindings {
namespace {

void check_places(const TableEncoding& encoding) {
  const Index width = encoding.directions.rows;
  for (Index column = 0; column < encoding.places.rows; ++column) {
    const Index* place = encoding.places[column];
    const bool is_category = place[kNumber] < 0;
    const Index flags = is_category ? place[kLevels] : 1;
    require(!is_category || (place[kFirstFlag] >= 0 && flags >= 0), "a category has no flags");
    require(place[kNumber] < width && flags <= width && place[kFirstFlag] <= width - flags,
            "a column's place is out of range");
    require(place[kWarp] < 0 || (place[kWarp] < encoding.knots.rows && encoding.knots.cols > 0),
            "a warp is out of range");
  }
}

void encode_table(const py::array& values, const py::array& places, const py::array& constants,
                  const py::array& knots, const py::array& images, const py::array& directions,
                  const py::array& factors, const py::array& out) {
  with_precision(values, [&](auto given) {
    with_precision(out, [&](auto wanted) {
      const auto rows = matrix_of<const decltype(given)>(values);
      TableEncoding encoding;
      encoding.places = shaped<const Index>(places, rows.cols, kPlaces);
      encoding.constants = shaped<const double>(constants, rows.cols, kConstants);
      encoding.knots = matrix_of<const double>(knots);
      encoding.images = shaped<const double>(images, encoding.knots.rows, encoding.knots.cols);
      encoding.directions = matrix_of<const double>(directions);
      const Index width = encoding.directions.rows + encoding.directions.cols;
      encoding.factors = vector_of<double>(factors, width);
      check_places(encoding);
      const auto encoded = shaped<decltype(wanted)>(out, rows.rows, width);
      without_gil([&] { encode_rows(encoding, rows, encoded); });
    });
  });
}

py::array sum_signs(const py::array& points, const py::array& slopes) {
  const auto rows = matrix_of<const float>(points);
  const auto factors = shaped<const float>(slopes, rows.rows, rows.rows);
  py::array sums = py::array_t<float>({rows.rows, rows.cols});
  const auto out = matrix_of<float>(sums);
  without_gil([&] { active_level().sum_signs(rows, factors, out); });
  return sums;
}

py::array hashes_of_rows(const py::array& values, const py::array& factors) {
  return with_precision(values, [&](auto zero) -> py::array {
    const auto rows = matrix_of<const decltype(zero)>(values);
    const auto* own = vector_of<std::uint64_t>(factors, rows.cols * kBytes<decltype(zero)> / 4);
    py::array_t<std::uint64_t> hashes(rows.rows);
    auto* out = hashes.mutable_data();
    without_gil([&] { hash_rows(rows, own, out); });
    return hashes;
  });
}

}  // namespace

void bind_tables(py::module_& module) {
  module.def("encode_table", encode_table);
  module.def("hash_rows", hashes_of_rows);
  module.def("sum_signs", sum_signs);
}

}  // namespace csim::bindings
