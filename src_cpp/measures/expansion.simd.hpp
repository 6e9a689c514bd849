// Sums of differences in half the steps:
//
//   sum (x - y)^2 = sum x^2 + sum y^2 - 2 sum x y
//   sum |x - y| = sum x + sum y - 2 sum min(x, y)
//
// These cancel when two points are close to each other and far from the origin. So both sides are
// first centred on the landmarks' median, and pairs that are still close are done again from their
// differences. A median, unlike a mean, keeps whole numbers whole and common zeros zero.
#pragma once

#include "linalg/dots.simd.hpp"
#include "measures/dense_formulas.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class Difference, class Term, class T>
constexpr bool kIsOrScales =
    std::is_same_v<Term, Difference> || std::is_same_v<Term, Scaled<Difference, T>>;

template <class Term, class T>
class Expansion {
  static constexpr bool kSquared = kIsOrScales<SquaredDifference, Term, T>;

 public:
  static constexpr bool kApplies = kSquared || kIsOrScales<AbsoluteDifference, Term, T>;
  // In fewer dimensions too many pairs are close for the expansion to pay.
  static constexpr Index kFewestFeatures = 16;
  using Inner = std::conditional_t<kSquared, Product, Smaller>;

  // Samples, centred and scaled.
  struct Rows {
    Matrix<T> values;
    std::vector<T> sums;
    // A pair is close if its total is under the sum of its two sides' slacks.
    std::vector<T> slacks;
  };

  Expansion(View<const T> landmarks, const std::vector<double>& feature_scale, Run& run)
      : centre_(medians(landmarks)),
        scale_(feature_scale.begin(), feature_scale.end()),
        panels_(landmarks.rows, landmarks.cols),
        sums_(panels_.size() * kPanelWidth<T>),
        slacks_(sums_.size()) {
    scale_.resize(landmarks.cols, 1);
    parallel_for(run, panels_.size(), [&](Index panel, int /*worker*/) { pack(landmarks, panel); });
    if constexpr (kSquared) return;
    below_centre_.resize(landmarks.cols);
    for (Index j = 0; j < landmarks.rows; ++j) {
      for (Index k = 0; k < landmarks.cols; ++k)
        below_centre_[k] += landmarks[j][k] < centre_[k] ? T{1} : T{0};
    }
  }

  // As LiveFeatures takes them.
  const T* needed_features() const { return kSquared ? nullptr : below_centre_.data(); }

  void centre(View<const T> samples, Rows& rows) const {
    rows.values.reshape(samples.rows, samples.cols);
    rows.sums.resize(samples.rows);
    rows.slacks.resize(samples.rows);
    for (Index i = 0; i < samples.rows; ++i)
      centre_row(samples[i], rows.values[i], rows.sums[i], rows.slacks[i]);
  }

  // Some of the rows, with what stays the same from panel to panel.
  struct Group {
    View<const T> values;
    const T* sums = nullptr;
    T largest_slack = 0;

    Group() = default;
    Group(const Rows& rows, Range some)
        : values(rows.values.as_const().part(some, {0, rows.values.as_const().cols})),
          sums(&rows.sums[some.begin]),
          largest_slack(
              *std::max_element(rows.slacks.data() + some.begin, rows.slacks.data() + some.end)) {}
  };

  // A group's totals against one panel. Says whether no pair can be close.
  CSIM_INLINE bool estimate(const Group& group, FeatureList live, Fetch fetch, Index panel,
                            Strip<T>* totals) const {
    const Start<T> start{&sums_[panel * kPanelWidth<T>], group.sums};
    accumulate(inner_, group.values, panels_[panel], totals, start, fetch, live);
    bool apart = true;
    CSIM_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      Vec<T> least = totals[0][v];
      if (group.values.rows > 1) {
        CSIM_UNROLL
        for (int i = 1; i < kRowsFor<Inner>; ++i) least = min(least, totals[i][v]);
      }
      apart &= all_at_least(least, limit(group.largest_slack, panel, v));
    }
    return apart;
  }

  // Replaces the close pairs' totals by sums of differences.
  CSIM_NOINLINE void mend(const Term& term, View<const T> samples, const Rows& rows, Range group,
                          const Panels<T>& landmarks, Index panel, Strip<T>* totals) const {
    Range close{group.end, group.begin};
    for (Index row = group.begin; row < group.end; ++row) {
      for (int v = 0; v < kPanelVectors; ++v) {
        if (all_at_least(totals[row - group.begin][v], limit(rows.slacks[row], panel, v))) continue;
        close = {std::min(close.begin, row), row + 1};
      }
    }
    if (close.size() <= 0) return;
    Strip<T> direct[kPanelRows];
    accumulate(term, samples.part(close, {0, samples.cols}), landmarks[panel], direct);
    for (Index row = close.begin; row < close.end; ++row) {
      for (int v = 0; v < kPanelVectors; ++v) {
        Vec<T>& total = totals[row - group.begin][v];
        total = total >= limit(rows.slacks[row], panel, v) ? total : direct[row - close.begin][v];
      }
    }
  }

 private:
  // Cancellation costs a total above this share of both sides' sizes at most 4 bits in float, and
  // 7 in double.
  static constexpr T kCloseShare = std::is_same_v<T, float> ? T{1} / 16 : T{1} / 128;

  // The centre affects only speed, so a few landmarks are enough to place it.
  static std::vector<T> medians(View<const T> landmarks) {
    constexpr Index kMost = 31;
    const Index step = ceil_div(landmarks.rows, kMost);
    const Index count = ceil_div(landmarks.rows, step);
    std::vector<T> found(landmarks.cols);
    Vec<T> sorted[kMost];
    for (Index k = 0; k < landmarks.cols; k += kLanes<T>) {
      for (Index j = 0; j < count; ++j) {
        Vec<T> rest = load_first(landmarks[j * step] + k, landmarks.cols - k);
        for (Index i = 0; i < j; ++i) {
          const Vec<T> smaller = min(sorted[i], rest);
          rest = max(sorted[i], rest);
          sorted[i] = smaller;
        }
        sorted[j] = rest;
      }
      store_first(&found[k], sorted[count / 2], landmarks.cols - k);
    }
    return found;
  }

  CSIM_INLINE Vec<T> limit(T slack, Index panel, int vector) const {
    return load(&slacks_[panel * kPanelWidth<T> + vector * kLanes<T>]) + slack;
  }

  // `centred` is padded as Matrix pads it.
  void centre_row(const T* row, T* __restrict centred, T& sum, T& slack) const {
    const Index depth = panels_.depth();
    const T* centre = centre_.data();
    const T* scale = scale_.data();
    for (Index k = 0; k < depth; ++k) centred[k] = (row[k] - centre[k]) * scale[k];
    if constexpr (kSquared) {
      sum = squared_norm(centred, depth);
      slack = kCloseShare * sum;
    } else {
      Vec<T> sums{};
      Vec<T> sizes{};
      for (Index k = 0; k < depth; k += kLanes<T>) {
        sums += load(centred + k);
        sizes += abs(load(centred + k));
      }
      sum = sum_lanes(sums);
      slack = kCloseShare * sum_lanes(sizes);
    }
  }

  void pack(View<const T> landmarks, Index panel) {
    Matrix<T> row(1, landmarks.cols);
    for (Index lane = 0; lane < kPanelWidth<T>; ++lane) {
      const Index place = panel * kPanelWidth<T> + lane;
      centre_row(landmarks[panels_.vector_at(panel, lane)], row[0], sums_[place], slacks_[place]);
      for (Index k = 0; kSquared && k < landmarks.cols; ++k) row[0][k] *= -2;
      panels_.set(panel, lane, row[0]);
    }
  }

  static Inner inner_term() {
    if constexpr (kSquared) {
      return {};
    } else {
      return {-2};
    }
  }

  Inner inner_ = inner_term();
  std::vector<T> centre_;
  std::vector<T> scale_;
  Panels<T> panels_;
  std::vector<T> sums_;
  std::vector<T> slacks_;
  // For each feature, how many landmarks lie under the centre.
  std::vector<T> below_centre_;
};

}  // namespace csim::CSIM_LEVEL
