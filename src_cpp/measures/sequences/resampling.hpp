// Shortens series by averaging, and takes their slopes.
#pragma once

#include <algorithm>
#include <vector>

#include "measures/sequences/sequences.hpp"

namespace csim {

struct Resampling {
  // A longer series is averaged down to this many steps.
  Index longest;
  // Keogh and Pazzani's slopes come next. The two ends have none, unless they are all there is.
  bool derivative;

  Index length(Index given) const {
    const Index shortened = std::min(given, longest);
    return derivative ? std::max<Index>(shortened - 2, 1) : shortened;
  }
};

// The means of one channel over equal spans of time. A step on a border counts on both sides.
template <class T>
void average(Sequence<T> series, Index channels, std::vector<double>& means) {
  const auto spans = static_cast<Index>(means.size());
  for (Index span = 0; span < spans; ++span) {
    // In units of 1 / spans of a step.
    const Range time{span * series.length, (span + 1) * series.length};
    const Index first = time.begin / spans;
    // Counted from the first value, so that a constant stays one.
    const double base = series.items[first * channels];
    double mean = base;
    for (Index i = first + 1; i * spans < time.end; ++i) {
      const double share = static_cast<double>(std::min(spans, time.end - i * spans)) /
                           static_cast<double>(series.length);
      mean += share * (series.items[i * channels] - base);
    }
    means[span] = mean;
  }
}

// Series i goes to `out` from step offsets[i] on. The caller looks for values that overflowed.
template <class T>
void resample(const Resampling& resampling, const Sequences<T>& all, const Index* offsets, T* out,
              Run& run) {
  const Index channels = all.channels;
  parallel_for(run, all.size(), [&](Index number, int /*worker*/) {
    const Sequence<T> series = all[number];
    const Index length = std::min(series.length, resampling.longest);
    std::vector<double> values(length);
    for (Index k = 0; k < channels; ++k) {
      average<T>({series.items + k, series.length}, channels, values);
      for (Index i = 0; i < resampling.length(series.length); ++i) {
        double value = values[i];
        if (resampling.derivative) {
          value = length < 3 ? values.back() - value
                             : (values[i + 1] - value) / 2 + (values[i + 2] - value) / 4;
        }
        out[(offsets[number] + i) * channels + k] = static_cast<T>(value);
      }
    }
  });
}

}  // namespace csim
