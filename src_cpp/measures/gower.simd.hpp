// Gower's distance: the mean of a term over the columns that both rows have. A gap is NaN.
#pragma once

#include "linalg/panels.simd.hpp"

namespace csim::CSIM_LEVEL {

// scale * min(|x - y|, cap). Categories are coded at least 1 apart, and have the cap 1.
template <class T>
struct CappedDifference {
  std::vector<T> scale;
  std::vector<T> caps;

  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index feature) const {
    // A NaN passes the min and falls to the max.
    return total + splat<V>(scale[feature]) * max(min(splat<V>(caps[feature]), abs(x - y)), V{});
  }
};

struct BothPresent {
  template <class V>
  CSIM_INLINE V add(V total, V x, V y, Index /*feature*/) const {
    return total + (abs(x - y) >= V{} ? splat<V>(1) : V{});
  }
};

template <class T>
class GowerLandmarks final : public DenseLandmarks<T> {
 public:
  GowerLandmarks(const GowerSpec& spec, View<const T> landmarks)
      : term_{{spec.feature_scale.begin(), spec.feature_scale.end()},
              {spec.caps.begin(), spec.caps.end()}},
        fill_value_(spec.fill_value),
        count_(landmarks.rows),
        has_gaps_(has_gaps(landmarks)),
        panels_(landmarks.rows, landmarks.cols) {
    for (Index panel = 0; panel < panels_.size(); ++panel) {
      for (Index lane = 0; lane < kPanelWidth<T>; ++lane) {
        panels_.set(panel, lane, landmarks[panels_.vector_at(panel, lane)]);
      }
    }
  }

  Index features() const override { return panels_.depth(); }

  ProducerPtr<T> against(View<const T> samples) const override {
    const Index bytes = samples.cols * kBytes<T>;
    const Layout layout{samples.rows, count_, kPanelWidth<T>, bytes,
                        0.5 + 0.02 * static_cast<double>(bytes)};
    return std::make_shared<Comparison<T, GowerLandmarks, Worker>>(*this, samples, layout);
  }

 private:
  using V = Vec<T>;

  class Worker final : public Filler<T> {
   public:
    Worker(const GowerLandmarks& landmarks, View<const T> samples, Run& /*run*/)
        : landmarks_(landmarks), samples_(samples) {}

    void fill(Range rows, Range cols, View<T> out) override {
      for (Index i = 0; i < ceil_div(rows.size(), kPanelRows); ++i) {
        const Range group = rows.piece(i, kPanelRows);
        const View<const T> batch = samples_.part(group, {0, samples_.cols});
        const bool gaps = landmarks_.has_gaps_ || has_gaps(batch);
        for (Index j = 0; j < ceil_div(cols.size(), kPanelWidth<T>); ++j) {
          const View<T> tile = out.part(Range{0, out.rows}.piece(i, kPanelRows),
                                        Range{0, out.cols}.piece(j, kPanelWidth<T>));
          landmarks_.fill_tile(batch, group.begin, cols.begin / kPanelWidth<T> + j, gaps, tile);
        }
      }
    }

   private:
    const GowerLandmarks& landmarks_;
    View<const T> samples_;
  };

  static bool has_gaps(View<const T> rows) {
    bool found = false;
    for (Index i = 0; i < rows.rows; ++i) {
      for (Index k = 0; k < rows.cols; ++k) found |= std::isnan(rows[i][k]);
    }
    return found;
  }

  void fill_tile(View<const T> batch, Index first_row, Index panel, bool gaps, View<T> tile) const {
    Strip<T> totals[kPanelRows];
    Strip<T> shared[kPanelRows];
    accumulate<T>(term_, batch, panels_[panel], totals);
    if (gaps) accumulate<T>(BothPresent{}, batch, panels_[panel], shared);
    for (Index i = 0; i < batch.rows; ++i) {
      FiniteProbe<V> probe;
      for (int v = 0; v < kPanelVectors; ++v) {
        const V count = gaps ? shared[i][v] : splat<V>(batch.cols);
        totals[i][v] = count > V{} ? totals[i][v] / count : splat<V>(fill_value_);
        probe.add(totals[i][v]);
      }
      store_strip(tile[i], totals[i], tile.cols);
      for (Index j = 0; !probe.all_finite() && j < tile.cols; ++j) {
        if (std::isfinite(tile[i][j])) continue;
        throw NotFinite(first_row + i, panel * kPanelWidth<T> + j,
                        std::isnan(tile[i][j]) ? "gaps" : "measure");
      }
    }
  }

  CappedDifference<T> term_;
  double fill_value_;
  Index count_;
  bool has_gaps_;
  Panels<T> panels_;
};

template <class T>
std::shared_ptr<DenseLandmarks<T>> prepare_gower(const GowerSpec& spec, View<const T> landmarks) {
  return std::make_shared<GowerLandmarks<T>>(spec, landmarks);
}

}  // namespace csim::CSIM_LEVEL
