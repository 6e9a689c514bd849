// Shapelets: short pieces of series, whose values lie some steps apart.
#pragma once

#include <algorithm>

#include "runtime/matrix.hpp"

namespace csim {

// Series one after another, with a row for each channel. Their usual spread is about 1.
struct ChannelRows {
  const Index* offsets;
  Index count;
  View<const double> steps;

  View<const double> operator[](Index i) const {
    return steps.part({0, steps.rows}, {offsets[i], offsets[i + 1]});
  }
};

// How each shapelet reads a window of a series.
struct ShapeletLayout {
  // The values in each of a shapelet's channels.
  Index length;
  // The steps from one value to the next.
  const Index* dilations;
  // Whether each channel of a window is z-normalised.
  const bool* normalized;
  // A row for each shapelet.
  View<const Index> channels;

  Index count() const { return channels.rows; }
  Index size() const { return channels.cols * length; }
  // A series that is too short has one window, in which its last value repeats.
  Index windows(Index shapelet, Index steps) const {
    return std::max<Index>(1, steps - (length - 1) * dilations[shapelet]);
  }
  bool read_alike(Index a, Index b) const {
    return dilations[a] == dilations[b] && normalized[a] == normalized[b] &&
           std::equal(channels[a], channels[a] + channels.cols, channels[b]);
  }
};

// Where each shapelet comes from.
struct ShapeletSources {
  const Index* series;
  // Its window, as a share of that series' windows.
  const double* places;
  // Its threshold is this quantile of its distances along this series.
  const Index* partners;
  double quantile;
};

}  // namespace csim
