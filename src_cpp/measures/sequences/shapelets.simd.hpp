// Slides shapelets along series, with a different shapelet in each lane.
//
// Neighbours that read a series alike share its windows, which are cut and normalised once. That
// is done in double precision, so a window's level costs no digits. Distances are single.
#pragma once

#include "measures/sequences/lanes.simd.hpp"

namespace csim::CSIM_LEVEL {

// A run of windows, with a column for each and a row for each of their values.
class Windows {
 public:
  // They fit the first cache. An odd number of its lines keeps the rows in different sets.
  static constexpr Index kMost = 144;

  explicit Windows(const ShapeletLayout& layout)
      : layout_(layout), values_(layout.size() + 1, kMost), offsets_(layout.length) {
    std::fill_n(values_[0], (layout.size() + 1) * kMost, 0.0F);
  }

  const float* operator[](Index value) const { return values_[0] + value * kMost; }
  float* negated_sums() { return values_[layout_.size()]; }

  CSIM_NOINLINE void cut(Index shapelet, View<const double> series, Range starts) {
    for (Index k = 0; k < layout_.length; ++k) {
      offsets_[k] = std::min(k * layout_.dilations[shapelet], series.cols - 1);
    }
    const Index count = starts.size();
    std::fill_n(negated_sums(), kMost, 0.0F);
    for (Index c = 0; c < layout_.channels.cols; ++c) {
      const double* steps = series[layout_.channels[shapelet][c]] + starts.begin;
      for (Index t = 0; t < count; t += kLanes<double>) {
        // Spare lanes read on, as far as the series goes.
        const Index readable = series.cols - starts.begin - t;
        cut_lanes(steps + t, readable, layout_.normalized[shapelet],
                  values_[c * layout_.length] + t, negated_sums() + t);
      }
    }
  }

 private:
  using Narrow = float __attribute__((vector_size(kVectorBytes / 2)));

  CSIM_INLINE void cut_lanes(const double* steps, Index readable, bool is_normalized, float* to,
                             float* negated_sums) const {
    const Index length = layout_.length;
    const Index* offsets = offsets_.data();
    Doubles mean{};
    auto factor = splat<Doubles>(1);
    if (is_normalized) {
      // Counted from the first value, so that the squares don't cancel.
      const Doubles first = load_first(steps, readable);
      Doubles squares{};
      for (Index k = 1; k < length; ++k) {
        const Doubles change = load_first(steps + offsets[k], readable - offsets[k]) - first;
        mean += change;
        squares += change * change;
      }
      const double share = 1 / static_cast<double>(length);
      mean *= share;
      factor /= sqrt(squares * share - mean * mean + kLeastSpread * kLeastSpread);
      mean += first;
    }
    Narrow total;
    __builtin_memcpy(&total, negated_sums, sizeof total);
    for (Index k = 0; k < length; ++k) {
      const Narrow value = __builtin_convertvector(
          (load_first(steps + offsets[k], readable - offsets[k]) - mean) * factor, Narrow);
      __builtin_memcpy(to + k * kMost, &value, sizeof value);
      total -= value;
    }
    __builtin_memcpy(negated_sums, &total, sizeof total);
  }

  // A flatter window stays flat, or its rounding errors would become a shape.
  static constexpr double kLeastSpread = 1e-3;

  ShapeletLayout layout_;
  Matrix<float> values_;
  // Of a window's values from its start.
  std::vector<Index> offsets_;
};

// Writes each shapelet's values and threshold.
inline void cut_shapelets(const ShapeletLayout& layout, const ChannelRows& series,
                          const ShapeletSources& sources, View<double> values, double* thresholds,
                          Run& run) {
  const auto at_share = [](double share, Index count) {
    return std::min(count - 1, static_cast<Index>(share * static_cast<double>(count)));
  };
  parallel_for(run, layout.count(), [&](Index shapelet, int /*worker*/) {
    Windows windows(layout);
    const View<const double> source = series[sources.series[shapelet]];
    const Index start = at_share(sources.places[shapelet], layout.windows(shapelet, source.cols));
    windows.cut(shapelet, source, {start, start + 1});
    for (Index k = 0; k < layout.size(); ++k) values[shapelet][k] = windows[k][0];

    const View<const double> partner = series[sources.partners[shapelet]];
    const Range all{0, layout.windows(shapelet, partner.cols)};
    std::vector<float> distances(all.size());
    for (Index number = 0; number < ceil_div(all.size(), Windows::kMost); ++number) {
      const Range some = all.piece(number, Windows::kMost);
      windows.cut(shapelet, partner, some);
      for (Index k = 0; k < layout.size(); ++k) {
        const auto value = static_cast<float>(values[shapelet][k]);
        for (Index t = 0; t < some.size(); ++t) {
          distances[some.begin + t] += std::abs(windows[k][t] - value);
        }
      }
    }
    const auto chosen = distances.begin() + at_share(sources.quantile, all.size());
    std::nth_element(distances.begin(), chosen, distances.end());
    thresholds[shapelet] = *chosen;
  });
}

// Manhattan distances by |a - b| = 2 max(a, b) - a - b, in which only the maximum needs both sides.
class ShapeletMatcher {
 public:
  ShapeletMatcher(const ShapeletLayout& layout, View<const double> values, const double* thresholds)
      : layout_(layout) {
    for (Index i = 0; i < layout.count(); ++i) {
      const bool is_alike = i > 0 && layout.read_alike(i - 1, i);
      const auto next = static_cast<Index>(bundles_.size());
      if (!is_alike) groups_.push_back({next, next});
      if (!is_alike || bundles_.back().size() == kLanes<float>) {
        bundles_.push_back({i, i});
        ++groups_.back().end;
      }
      ++bundles_.back().end;
    }
    const Index size = layout.size();
    const View<float> packed =
        packed_.reshape(static_cast<Index>(bundles_.size()), (size + 2) * kLanes<float>);
    for (Index number = 0; number < packed.rows; ++number) {
      std::fill_n(packed[number], packed.cols, 0.0F);
      for (Index lane = 0; lane < bundles_[number].size(); ++lane) {
        const Index i = bundles_[number].begin + lane;
        double sum = 0;
        for (Index k = 0; k < size; ++k) {
          packed[number][k * kLanes<float> + lane] = static_cast<float>(values[i][k]);
          sum += values[i][k];
        }
        packed[number][size * kLanes<float> + lane] = static_cast<float>(sum);
        packed[number][(size + 1) * kLanes<float> + lane] = static_cast<float>(thresholds[i] + sum);
      }
    }
  }

  // Writes three runs of features: each shapelet's least distance, the first window that has it,
  // and the number of windows under its threshold. The last two are shares of all windows.
  void match(View<const double> series, float* features, Run& run) const {
    Windows windows(layout_);
    Pacer pacer(run);
    float* least = features;
    float* places = least + layout_.count();
    float* counts = places + layout_.count();
    std::fill_n(least, layout_.count(), kFar);
    std::fill_n(places, 2 * layout_.count(), 0.0F);
    for (const Range group : groups_) {
      const Index first = bundles_[group.begin].begin;
      const Range all{0, layout_.windows(first, series.cols)};
      for (Index piece = 0; piece < ceil_div(all.size(), Windows::kMost); ++piece) {
        const Range some = all.piece(piece, Windows::kMost);
        windows.cut(first, series, some);
        // Past the last window, the distance is infinite.
        float* starts = windows.negated_sums();
        std::fill(starts + some.size(), starts + round_up(some.size(), kAtOnce), kFar);
        for (Index number = group.begin; number < group.end; ++number) {
          const Index i = bundles_[number].begin;
          slide(number, windows, starts, some, least + i, places + i, counts + i);
          pacer.count(some.size() * layout_.size());
        }
      }
      const auto n_windows = static_cast<float>(all.size());
      for (Index number = group.begin; number < group.end; ++number) {
        const Range members = bundles_[number];
        const float* sums = packed_[number] + layout_.size() * kLanes<float>;
        for (Index i = members.begin; i < members.end; ++i) {
          least[i] = std::max(least[i] - sums[i - members.begin], 0.0F);
          places[i] = (places[i] + 0.5F) / n_windows;
          counts[i] /= n_windows;
        }
      }
    }
  }

 private:
  static constexpr Index kAtOnce = 8;
  static constexpr float kFar = std::numeric_limits<float>::infinity();

  // Distances here, and so `least`, still lack the subtraction of the shapelet's sum.
  CSIM_NOINLINE void slide(Index bundle, const Windows& windows, const float* starts, Range some,
                           float* least, float* places, float* counts) const {
    const Index size = layout_.size();
    const Index members = bundles_[bundle].size();
    const float* values = packed_[bundle];
    const Floats threshold = load(values + (size + 1) * kLanes<float>);
    Floats best = load_first(least, members);
    Floats place = load_first(places, members);
    Floats count = load_first(counts, members);
    auto here = splat<Floats>(some.begin);
    for (Index t = 0; t < some.size(); t += kAtOnce) {
      Floats distances[kAtOnce];
      CSIM_UNROLL
      for (int w = 0; w < kAtOnce; ++w) distances[w] = splat<Floats>(starts[t + w]);
      for (Index k = 0; k < size; ++k) {
        const Floats value = load(values + k * kLanes<float>);
        CSIM_UNROLL
        for (int w = 0; w < kAtOnce; ++w) {
          distances[w] += 2 * max(value, splat<Floats>(windows[k][t + w]));
        }
      }
      CSIM_UNROLL
      for (int w = 0; w < kAtOnce; ++w) {
        place = distances[w] < best ? here : place;
        best = min(distances[w], best);
        count = distances[w] < threshold ? count + 1 : count;
        here += 1;
      }
    }
    store_first(least, best, members);
    store_first(places, place, members);
    store_first(counts, count, members);
  }

  ShapeletLayout layout_;
  // Runs of shapelets that share a vector, and runs of those bundles that share their windows.
  std::vector<Range> bundles_;
  std::vector<Range> groups_;
  // A row for each bundle, with a vector for each value, for the sums, and for the thresholds.
  Matrix<float> packed_;
};

inline void match_shapelets(const ShapeletLayout& layout, View<const double> values,
                            const double* thresholds, const ChannelRows& series,
                            View<float> features, Run& run) {
  const ShapeletMatcher matcher(layout, values, thresholds);
  parallel_for(run, series.count,
               [&](Index i, int /*worker*/) { matcher.match(series[i], features[i], run); });
}

}  // namespace csim::CSIM_LEVEL
