// Turns any dense formula into a Producer.
#pragma once

#include "measures/expansion.simd.hpp"

namespace csim::CSIM_LEVEL {

// NaN if underflow has spoilt it, which sends the row's pairs down the slow path.
template <class T>
T trusted_squared_norm(const T* row, Index depth) {
  const T norm = squared_norm(row, depth);
  if (norm >= smallest_trusted<Vec<T>>()[0]) return norm;
  for (Index k = 0; k < depth; ++k) {
    if (row[k] != 0) return std::numeric_limits<T>::quiet_NaN();
  }
  return 0;
}

// One pair, in a type wide enough for the squares of any input. walk(visit) must call
// visit(x, y, feature) for each feature in which they are not both 0.
template <class Formula, class Walk>
long double slow_value(const Formula& formula, const Walk& walk) {
  using Wide = long double;
  Wide unit = 1;
  if constexpr (Formula::kHomogeneous) {
    unit = 0;
    walk([&](Wide x, Wide y, Index k) { unit = LargestDifference{}.add(unit, x, y, k); });
    if (unit == 0) return 0;
  }
  Wide total = 0;
  Wide xx = 0;
  Wide yy = 0;
  walk([&](Wide x, Wide y, Index k) {
    total = Formula::kHomogeneous ? formula.term.add(total, (x - y) / unit, 0.0L, k)
                                  : formula.term.add(total, x, y, k);
    xx += x * x;
    yy += y * y;
  });
  return unit * formula.finish(total, Formula::norm(xx), Formula::norm(yy));
}

template <class T, class Formula>
class FormulaLandmarks final : public DenseLandmarks<T> {
 public:
  FormulaLandmarks(Formula formula, const DenseSpec& spec, View<const T> landmarks, Run& run)
      : formula_(std::move(formula)),
        count_(landmarks.rows),
        panels_(landmarks.rows, landmarks.cols),
        norms_(Formula::kUsesNorms ? panels_.size() * kPanelWidth<T> : 0) {
    parallel_for(run, panels_.size(), [&](Index panel, int /*worker*/) { pack(landmarks, panel); });
    if (kExpands && landmarks.cols >= Expansion<T>::kFewestFeatures) {
      expansion_ = std::make_unique<Expansion<T>>(landmarks, spec.feature_scale, run);
    }
  }

  Index features() const override { return panels_.depth(); }

  ProducerPtr<T> against(View<const T> samples) const override {
    const Index bytes = samples.cols * kBytes<T>;
    const Layout layout{samples.rows, count_, kPanelWidth<T>, bytes,
                        0.3 + 0.005 * static_cast<double>(bytes)};
    return std::make_shared<Comparison<T, FormulaLandmarks, Worker>>(*this, samples, layout);
  }

 private:
  using V = Vec<T>;
  static constexpr bool kExpands = kExpandable<typename Formula::Term, T>;

  class Worker final : public Filler<T> {
   public:
    Worker(const FormulaLandmarks& landmarks, View<const T> samples, Run& run)
        : landmarks_(landmarks), samples_(samples), run_(run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      const View<const T> batch = samples_.part(rows, {0, samples_.cols});
      prepare(batch);
      Strip<T> totals[kPanelRows];
      for (Index first_col = cols.begin; first_col < cols.end; first_col += kPanelWidth<T>) {
        const Index panel = first_col / kPanelWidth<T>;
        const Range strip =
            Range{0, out.cols}.piece(panel - cols.begin / kPanelWidth<T>, kPanelWidth<T>);
        for (Index first = 0; first < batch.rows; first += kPanelRows) {
          const Range group{first, std::min(batch.rows, first + kPanelRows)};
          const View<T> tile = out.part(group, strip);
          sum_terms(batch, group, panel, totals);
          if (!landmarks_.finish(totals, &norms_[first], panel, tile)) {
            repair(tile, rows.begin + first, first_col);
          }
        }
        if (batch.rows * batch.cols >= kLongPanel) run_.checkpoint();
      }
    }

   private:
    static constexpr Index kLongPanel = Index{1} << 14;

    void prepare(View<const T> batch) {
      norms_.resize(batch.rows);
      if (landmarks_.expansion_) centred_.reshape(batch.rows, batch.cols);
      for (Index i = 0; i < batch.rows; ++i) {
        if (landmarks_.expansion_)
          norms_[i] = landmarks_.expansion_->centre_row(batch[i], centred_[i]);
        if constexpr (Formula::kUsesNorms)
          norms_[i] = Formula::norm(trusted_squared_norm(batch[i], batch.cols));
      }
    }

    CSIM_INLINE void sum_terms(View<const T> batch, Range group, Index panel,
                               Strip<T>* totals) const {
      const auto& term = landmarks_.formula_.term;
      const Range features{0, batch.cols};
      if constexpr (kExpands) {
        if (landmarks_.expansion_) {
          landmarks_.expansion_->distances(term, batch.part(group, features),
                                           centred_.as_const().part(group, features),
                                           &norms_[group.begin], landmarks_.panels_, panel, totals);
          return;
        }
      }
      accumulate<T>(term, batch.part(group, features), landmarks_.panels_[panel], nullptr, nullptr,
                    totals);
    }

    CSIM_NOINLINE void repair(View<T> tile, Index first_row, Index first_col) const {
      for (Index i = 0; i < tile.rows; ++i) {
        for (Index j = 0; j < tile.cols; ++j) {
          if (std::isfinite(tile[i][j])) continue;
          const long double value =
              landmarks_.slow_value_of(samples_[first_row + i], first_col + j);
          if (!(std::fabs(value) <= std::numeric_limits<T>::max())) {
            throw NotFinite(first_row + i, first_col + j, "measure");
          }
          tile[i][j] = static_cast<T>(value);
        }
        run_.checkpoint();
      }
    }

    const FormulaLandmarks& landmarks_;
    View<const T> samples_;
    Run& run_;
    Matrix<T> centred_;
    std::vector<T> norms_;
  };

  void pack(View<const T> landmarks, Index panel) {
    for (Index lane = 0; lane < kPanelWidth<T>; ++lane) {
      const T* landmark = landmarks[panels_.vector_at(panel, lane)];
      panels_.set(panel, lane, landmark);
      if constexpr (Formula::kUsesNorms) {
        norms_[panel * kPanelWidth<T> + lane] =
            Formula::norm(trusted_squared_norm(landmark, landmarks.cols));
      }
    }
  }

  // Writes the tile, and says whether all of it is surely finite.
  CSIM_NOINLINE bool finish(const Strip<T>* totals, const T* sample_norms, Index panel,
                            View<T> tile) const {
    // A copy stays in registers, where a reference would be read again after each store.
    const std::conditional_t<std::is_trivially_copyable_v<Formula>, Formula, const Formula&>
        formula = formula_;
    Strip<T> norms = {};
    if constexpr (Formula::kUsesNorms)
      std::memcpy(norms, &norms_[panel * kPanelWidth<T>], sizeof norms);
    FiniteProbe<V> probe;
    for (Index i = 0; i < tile.rows; ++i) {
      Strip<T> values;
      CSIM_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        values[v] = formula.finish(totals[i][v], splat<V>(sample_norms[i]), norms[v]);
      }
      // A sum that overflows costs only a needless look for repairs.
      V sum = values[0];
      CSIM_UNROLL
      for (int v = 1; v < kPanelVectors; ++v) sum += values[v];
      probe.add(sum);
      store_strip(tile[i], values, tile.cols);
    }
    return probe.all_finite();
  }

  long double slow_value_of(const T* sample, Index landmark) const {
    return slow_value(formula_, [&](const auto& visit) {
      for (Index k = 0; k < features(); ++k) visit(sample[k], panels_.feature(landmark, k), k);
    });
  }

  Formula formula_;
  Index count_;
  Panels<T> panels_;
  std::vector<T> norms_;
  std::unique_ptr<Expansion<T>> expansion_;
};

template <class T>
std::shared_ptr<DenseLandmarks<T>> prepare_dense(const DenseSpec& spec, View<const T> landmarks,
                                                 Run& run) {
  return with_formula<T>(spec, [&](auto formula) -> std::shared_ptr<DenseLandmarks<T>> {
    return std::make_shared<FormulaLandmarks<T, decltype(formula)>>(std::move(formula), spec,
                                                                    landmarks, run);
  });
}

}  // namespace csim::CSIM_LEVEL
