// Turns any dense formula into a Producer.
#pragma once

#include "linalg/live_features.simd.hpp"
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
    if constexpr (Formula::kUsesNorms) {
      xx = formula.term.add(xx, x, x, k);
      yy = formula.term.add(yy, y, y, k);
    }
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
    if (Expanded::kApplies && landmarks.cols >= Expanded::kFewestFeatures) {
      expansion_ = std::make_unique<Expanded>(landmarks, spec.feature_scale, run);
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
  using Term = typename Formula::Term;
  using Expanded = Expansion<Term, T>;
  static constexpr bool kIsProduct = std::is_same_v<Term, Product>;

  class Worker final : public Filler<T> {
   public:
    Worker(const FormulaLandmarks& landmarks, View<const T> samples, Run& run)
        : landmarks_(landmarks),
          expansion_(landmarks.expansion_.get()),
          group_rows_(expansion_ ? kRowsFor<typename Expanded::Inner> : kRowsFor<Term>),
          samples_(samples),
          run_(run) {}

    // Each group of rows crosses as many panels as stay in cache, and so writes in long runs.
    void fill(Range rows, Range cols, View<T> out) override {
      const View<const T> batch = samples_.part(rows, {0, samples_.cols});
      prepare(batch);
      const Index width = round_up(kCachedBytes / kBytes<T> / batch.cols + 1, kPanelWidth<T>);
      for (Index piece = 0; piece < ceil_div(cols.size(), width); ++piece) {
        for (Index number = 0; number < ceil_div(batch.rows, group_rows_); ++number) {
          const Range group = Range{0, batch.rows}.piece(number, group_rows_);
          const View<T> part = out.part(group, Range{0, out.cols}.piece(piece, width));
          const Index first_col = cols.begin + piece * width;
          if (!cross(batch, group, live_[number], first_col / kPanelWidth<T>, part)) {
            repair(part, rows.begin + group.begin, first_col);
          }
        }
        if (batch.rows * batch.cols >= kLongBatch) run_.checkpoint();
      }
    }

   private:
    static constexpr Index kCachedBytes = Index{160} << 10;
    static constexpr Index kLongBatch = Index{1} << 14;

    void prepare(View<const T> batch) {
      norms_.resize(batch.rows);
      for (Index i = 0; Formula::kUsesNorms && i < batch.rows; ++i)
        norms_[i] = Formula::norm(trusted_squared_norm(batch[i], batch.cols));
      if (Expanded::kApplies && expansion_ != nullptr) {
        expansion_->centre(batch, centred_);
        return live_.find(centred_.values.as_const(), group_rows_, expansion_->needed_features());
      }
      live_.find(batch.part({0, batch.rows}, {0, kIsProduct ? batch.cols : 0}), group_rows_,
                 nullptr);
    }

    // Writes a group's values, and says whether all of them are surely finite.
    CSIM_NOINLINE bool cross(View<const T> batch, Range group, FeatureList live, Index panel,
                             View<T> out) const {
      // A copy stays in registers, where a reference would be read again after each store.
      const std::conditional_t<std::is_trivially_copyable_v<Formula>, Formula, const Formula&>
          formula = landmarks_.formula_;
      const T* sample_norms = &norms_[group.begin];
      const View<const T> rows = batch.part(group, {0, batch.cols});
      using Group = typename Expanded::Group;
      const Group centred = Expanded::kApplies && expansion_ ? Group(centred_, group) : Group();
      Strip<T> totals[kPanelRows] = {};
      V checksum{};
      FetchBelow<T> below(out);
      for (Index col = 0; col < out.cols; col += kPanelWidth<T>, ++panel) {
        const Fetch fetch = below.next();
        if constexpr (kIsProduct) {
          accumulate<T>(formula.term, rows, landmarks_.panels_[panel], totals, {}, fetch, live);
        } else if (!Expanded::kApplies || expansion_ == nullptr) {
          accumulate<T>(formula.term, rows, landmarks_.panels_[panel], totals, {}, fetch);
        } else if (!expansion_->estimate(centred, live, fetch, panel, totals)) {
          expansion_->mend(formula.term, batch, centred_, group, landmarks_.panels_, panel, totals);
        }
        Strip<T> norms = {};
        if constexpr (Formula::kUsesNorms)
          std::memcpy(norms, &landmarks_.norms_[panel * kPanelWidth<T>], sizeof norms);
        for (Index i = 0; i < out.rows; ++i) {
          __builtin_prefetch(out[i] + col + 2 * kPanelWidth<T>, 1);
          Strip<T> values;
          CSIM_UNROLL
          for (int v = 0; v < kPanelVectors; ++v)
            values[v] = formula.finish(totals[i][v], splat<V>(sample_norms[i]), norms[v]);
          // A sum that overflows costs only a needless look for repairs.
          V sum = values[0];
          CSIM_UNROLL
          for (int v = 1; v < kPanelVectors; ++v) sum += values[v];
          checksum += sum;
          store_strip(out[i] + col, values, out.cols - col);
        }
      }
      return all_at_least(checksum * V{}, V{});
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
    const Expanded* expansion_;
    int group_rows_;
    View<const T> samples_;
    Run& run_;
    typename Expanded::Rows centred_;
    LiveFeatures<T> live_;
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

  long double slow_value_of(const T* sample, Index landmark) const {
    return slow_value(formula_, [&](const auto& visit) {
      for (Index k = 0; k < features(); ++k) visit(sample[k], panels_.feature(landmark, k), k);
    });
  }

  Formula formula_;
  Index count_;
  Panels<T> panels_;
  std::vector<T> norms_;
  std::unique_ptr<Expanded> expansion_;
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
