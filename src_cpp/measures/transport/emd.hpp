// The earth mover's distance.
#pragma once

#include <cstdint>
#include <vector>

#include "blocks/stored.hpp"

namespace csim {

// Histograms or weighted point sets, one after another. Each has a finite total above 0.
struct Signatures {
  // Signature i has the masses from offsets[i] up to offsets[i + 1].
  const Index* offsets = nullptr;
  Index count = 0;
  const double* masses = nullptr;
  // A row for each mass; none for histograms. On a line, each signature's points ascend.
  View<const double> points;
};

struct EmdSpec {
  enum class Ground : std::uint8_t { kEuclidean, kSquaredEuclidean, kManhattan };

  Ground ground = Ground::kEuclidean;
  // Histograms have the costs between their bins, or their bins' places on a grid, or both.
  View<const double> costs;
  View<const double> places;
  std::vector<Index> grid;
  // Whether mass that two histograms share may stay where it is.
  bool cancels = false;
  bool normalize = true;
};

// A solution with its proof: the potentials are a solution of the dual problem with the same cost.
struct TransportPlan {
  double cost = 0;
  std::vector<std::int64_t> flows;
  // Of the sinks, and then of the sources.
  std::vector<double> potentials;
};

}  // namespace csim
