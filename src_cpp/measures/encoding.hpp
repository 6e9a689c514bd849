// Turns the rows of a table into the numbers that its distance compares.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "runtime/matrix.hpp"

namespace csim {

// What each column of the table has in its row of `TableEncoding::places`. −1 is none.
enum Place : std::uint8_t { kNumber, kFirstFlag, kLevels, kWarp, kPlaces };
// And in its row of `constants`. The limits are those of the centred number.
enum Constant : std::uint8_t { kCentre, kUnit, kLeast, kGreatest, kConstants };

struct TableEncoding {
  View<const Index> places;
  View<const double> constants;
  // A row for each warp, of ascending values and of what they become.
  View<const double> knots;
  View<const double> images;
  // A row for each number and flag. Their sums under these weights are further encoded columns.
  View<const double> directions;
  const double* factors = nullptr;
};

// Linear between the knots, and level beyond them.
inline double warped(double value, const double* knots, const double* images, Index count) {
  if (value < knots[0]) return images[0];
  if (value >= knots[count - 1]) return images[count - 1];
  const double* below = knots;
  for (Index left = count - 1; left > 1; left -= left / 2)
    below += below[left / 2] <= value ? left / 2 : 0;
  // In halves, whose differences can't overflow.
  const double width = below[1] / 2 - below[0] / 2;
  const double share = width > 0 ? (value / 2 - below[0] / 2) / width : 0;
  const double* image = images + (below - knots);
  return image[0] + share * (image[1] - image[0]);
}

// `out` starts as zeros.
inline void encode_cell(const TableEncoding& encoding, Index column, double value, double* out) {
  // In spreads. Further out, a value is simply far from everything.
  constexpr double kFarthest = 1e9;
  const Index* place = encoding.places[column];
  const bool is_known = place[kLevels] < 0
                            ? !std::isnan(value)
                            : value >= 0 && value < static_cast<double>(place[kLevels]);
  if (place[kNumber] < 0) {
    if (is_known) out[place[kFirstFlag] + static_cast<Index>(value)] = 1;
    return;
  }
  if (!is_known) {
    if (place[kFirstFlag] >= 0) out[place[kFirstFlag]] = 1;
    return;
  }
  if (const Index warp = place[kWarp]; warp >= 0)
    value = warped(value, encoding.knots[warp], encoding.images[warp], encoding.knots.cols);
  const double* own = encoding.constants[column];
  value = std::min(std::max(value - own[kCentre], own[kLeast]), own[kGreatest]) * own[kUnit];
  out[place[kNumber]] = std::min(std::max(value, -kFarthest), kFarthest);
}

template <class In, class Out>
void encode_rows(const TableEncoding& encoding, View<const In> rows, View<Out> out) {
  const View<const double> directions = encoding.directions;
  std::vector<double> row(out.cols);
  for (Index i = 0; i < rows.rows; ++i) {
    std::fill(row.begin(), row.end(), 0.0);
    for (Index column = 0; column < rows.cols; ++column)
      encode_cell(encoding, column, rows[i][column], row.data());
    for (Index j = 0; j < directions.cols; ++j) {
      double sum = 0;
      for (Index k = 0; k < directions.rows; ++k) sum += row[k] * directions[k][j];
      row[directions.rows + j] = sum;
    }
    for (Index k = 0; k < out.cols; ++k) out[i][k] = static_cast<Out>(row[k] * encoding.factors[k]);
  }
}

}  // namespace csim
