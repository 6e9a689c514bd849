#pragma once

#include "runtime/matrix.hpp"

namespace csim {

// The targets and weights of some rows, for several linear problems on the same features.
struct Targets {
  // One column of class numbers if `classes`, otherwise a column for each output.
  View<const double> values;
  bool classes = false;
  // Null when all are 1.
  const double* weights = nullptr;
  // For each problem, its positive class or its column.
  const Index* outputs = nullptr;
  Index problems = 0;

  double target(Index row, Index problem) const {
    if (!classes) return values[row][outputs[problem]];
    return values[row][0] == static_cast<double>(outputs[problem]) ? 1 : -1;
  }
  double weight(Index row) const { return weights != nullptr ? weights[row] : 1; }
};

}  // namespace csim
