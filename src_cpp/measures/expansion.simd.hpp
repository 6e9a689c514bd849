// Squared distances as |x|^2 + |y|^2 - 2<x, y>, which takes half the work of differences.
//
// That sum cancels when two points are close to each other and far from the origin. So both sides
// are first centred on the landmarks' mean, and pairs that are still close are done again from
// their differences.
#pragma once

#include "linalg/dots.simd.hpp"
#include "measures/dense_formulas.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class Term, class T>
constexpr bool kExpandable =
    std::is_same_v<Term, SquaredDifference> || std::is_same_v<Term, Scaled<SquaredDifference, T>>;

template <class T>
class Expansion {
 public:
  // In fewer dimensions too many pairs are close for the expansion to pay.
  static constexpr Index kFewestFeatures = 16;

  Expansion(View<const T> landmarks, const std::vector<double>& feature_scale, Run& run)
      : centre_(landmarks.cols),
        scale_(feature_scale.begin(), feature_scale.end()),
        panels_(landmarks.rows, landmarks.cols),
        norms_(panels_.size() * kPanelWidth<T>) {
    scale_.resize(landmarks.cols, 1);
    // The centre affects only speed, so some of the landmarks are enough to place it.
    const Index step = ceil_div(landmarks.rows, 256);
    const T share = T{1} / static_cast<T>(ceil_div(landmarks.rows, step));
    for (Index j = 0; j < landmarks.rows; j += step) {
      for (Index k = 0; k < landmarks.cols; ++k) centre_[k] += share * landmarks[j][k];
    }
    parallel_for(run, panels_.size(), [&](Index panel, int /*worker*/) { pack(landmarks, panel); });
  }

  // Writes the centred, scaled row, and returns its squared norm.
  T centre_row(const T* row, T* centred) const {
    const auto depth = static_cast<Index>(centre_.size());
    const T* centre = centre_.data();
    const T* scale = scale_.data();
    for (Index k = 0; k < depth; ++k) centred[k] = (row[k] - centre[k]) * scale[k];
    return squared_norm(centred, depth);
  }

  // The squared distances of `rows`, given also centred and with their norms, to one panel.
  template <class Term>
  CSIM_INLINE void distances(const Term& term, View<const T> rows, View<const T> centred,
                             const T* norms, const Panels<T>& landmarks, Index panel,
                             Strip<T>* totals) const {
    accumulate(Product{}, centred, panels_[panel], &norms_[panel * kPanelWidth<T>], norms, totals);
    for (Index i = 0; i < rows.rows; ++i) {
      const auto trusted = splat<Vec<T>>(kCloseShare) * splat<Vec<T>>(norms[i]);
      Vec<T> least = totals[i][0];
      CSIM_UNROLL
      for (int v = 1; v < kPanelVectors; ++v) least = min(least, totals[i][v]);
      if (all_at_least(least, trusted)) continue;

      Strip<T> direct;
      accumulate_rows<1, T>(term, rows.part({i, i + 1}, {0, rows.cols}), landmarks[panel], nullptr,
                            nullptr, &direct);
      for (int v = 0; v < kPanelVectors; ++v) {
        totals[i][v] = totals[i][v] >= trusted ? totals[i][v] : direct[v];
      }
    }
  }

 private:
  // A squared distance above this share of the sample's squared norm is at least half that share
  // of both norms together, so cancellation has cost it at most 4 bits in float and 7 in double.
  static constexpr T kCloseShare = std::is_same_v<T, float> ? T{1} / 8 : T{1} / 64;

  void pack(View<const T> landmarks, Index panel) {
    std::vector<T> row(landmarks.cols);
    for (Index lane = 0; lane < kPanelWidth<T>; ++lane) {
      norms_[panel * kPanelWidth<T> + lane] =
          centre_row(landmarks[panels_.vector_at(panel, lane)], row.data());
      for (T& value : row) value *= -2;
      panels_.set(panel, lane, row.data());
    }
  }

  std::vector<T> centre_;
  std::vector<T> scale_;
  Panels<T> panels_;
  std::vector<T> norms_;
};

}  // namespace csim::CSIM_LEVEL
