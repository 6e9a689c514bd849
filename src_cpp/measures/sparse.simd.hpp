// Turns any dense formula into a Producer for sparse rows.
//
// A sum of terms is what each row gives against zeros, corrected at the features that both have.
// The index finds those. Where the corrections cancel too much, the two rows are merged instead.
// Products need no correction, and take the faster way of overlap/.
#pragma once

#include "blocks/transfer.simd.hpp"
#include "measures/overlap/overlap.simd.hpp"

namespace csim::CSIM_LEVEL {

using SparseRow = RowEntries<double>;

// The landmarks under one formula, in double precision.
class SparseFormula {
 public:
  virtual ~SparseFormula() = default;
  // The values are right to a share `accuracy`. It says whether all are finite. `totals` is
  // scratch space for whole vectors, which is zero before and after.
  virtual bool compare(SparseRow sample, Range cols, double accuracy, double* totals,
                       double* values) const = 0;
};

template <class Formula>
class IndexedFormula final : public SparseFormula {
 public:
  IndexedFormula(Formula formula, const InvertedIndex& index, const std::vector<SparseRow>& rows)
      : formula_(std::move(formula)), index_(index), rows_(rows) {
    for (const SparseRow& row : rows) alone_.push_back(merged(row, {}));
  }

  bool compare(SparseRow sample, Range cols, double accuracy, double* totals,
               double* values) const override {
    const Index count = cols.size();
    if constexpr (std::is_same_v<Term, LargestDifference>) {
      for (Index j = 0; j < count; ++j) totals[j] = merged(sample, rows_[cols.begin + j]);
    } else {
      add_shared(sample, cols, totals);
      add_unshared(sample, cols, accuracy, totals);
    }
    V sum{};
    const Index whole = count - count % kLanes<double>;
    for (Index j = 0; j < whole; j += kLanes<double>) {
      const V value = formula_.finish(load(totals + j), V{}, V{});
      sum += value;
      store(totals + j, V{});
      store(values + j, value);
    }
    if (whole < count) {
      const V value = formula_.finish(load(totals + whole), V{}, V{});
      sum += value;
      store(totals + whole, V{});
      store_first(values + whole, value, count - whole);
    }
    // A sum that overflows costs only a needless look for repairs.
    if (std::isfinite(sum_lanes(sum))) return true;
    for (Index j = 0; j < count; ++j) {
      if (std::isfinite(values[j])) continue;
      const auto walk = [&](const auto& visit) {
        merge_rows(sample, rows_[cols.begin + j], visit);
      };
      values[j] = static_cast<double>(slow_value(formula_, walk));
    }
    return std::all_of(values, values + count, [](double value) { return std::isfinite(value); });
  }

 private:
  using V = Doubles;
  using Term = typename Formula::Term;
  static_assert(!Formula::kUsesNorms);

  CSIM_INLINE double term(double x, double y, Index feature) const {
    return formula_.term.add(0.0, x, y, feature);
  }

  double merged(SparseRow x, SparseRow y) const {
    double total = 0;
    merge_rows(x, y,
               [&](double a, double b, Index k) { total = formula_.term.add(total, a, b, k); });
    return total;
  }

  void add_shared(SparseRow sample, Range cols, double* totals) const {
    for (Index i = 0; i < sample.size; ++i) __builtin_prefetch(index_[sample.columns[i]].first);
    for (Index i = 0; i < sample.size; ++i) {
      const Index k = sample.columns[i];
      const double x = sample.values[i];
      const double own = term(x, 0, k);
      auto [at, last] = index_[k];
      if (cols.size() < static_cast<Index>(rows_.size())) {
        at = std::partition_point(at, last, [&](auto each) { return each.landmark < cols.begin; });
        last = std::partition_point(at, last, [&](auto each) { return each.landmark < cols.end; });
      }
      for (; at < last; ++at) {
        const double both = term(x, at->value, k);
        totals[at->landmark - cols.begin] += both - own - term(0, at->value, k);
      }
    }
  }

  void add_unshared(SparseRow sample, Range cols, double accuracy, double* totals) const {
    const double own = merged(sample, {});
    const double least_share = 16 * std::numeric_limits<double>::epsilon() / accuracy;
    for (Index j = 0; j < cols.size(); ++j) {
      const double apart = own + alone_[cols.begin + j];
      totals[j] += apart;
      if (std::abs(totals[j]) >= least_share * std::abs(apart)) continue;
      totals[j] = merged(sample, rows_[cols.begin + j]);
    }
  }

  Formula formula_;
  const InvertedIndex& index_;
  const std::vector<SparseRow>& rows_;
  std::vector<double> alone_;
};

template <class T>
class IndexedLandmarks final : public SparseLandmarks<T> {
 public:
  IndexedLandmarks(const DenseSpec& spec, const SparseRows<T>& landmarks)
      : features_(landmarks.cols),
        index_(landmarks),
        values_(landmarks.values, landmarks.values + landmarks.offsets[landmarks.rows]) {
    for (Index j = 0; j < landmarks.rows; ++j) {
      const Range own = landmarks.entries(j);
      rows_.push_back({landmarks.columns + own.begin, values_.data() + own.begin, own.size()});
    }
    formula_ = with_formula<double>(spec, [&](auto formula) -> std::unique_ptr<SparseFormula> {
      using Formula = decltype(formula);
      if constexpr (std::is_same_v<typename Formula::Term, Product>) {
        throw std::logic_error("products are not indexed here");
      } else {
        return std::make_unique<IndexedFormula<Formula>>(std::move(formula), index_, rows_);
      }
    });
  }

  Index features() const override { return features_; }

  ProducerPtr<T> against(const SparseRows<T>& samples) const override {
    const double entries =
        static_cast<double>(samples.size()) / static_cast<double>(samples.rows + 1);
    const Layout layout{samples.rows, static_cast<Index>(rows_.size()), 1, 0, 2 + 0.1 * entries};
    return std::make_shared<Comparison<T, IndexedLandmarks, Worker, SparseRows<T>>>(*this, samples,
                                                                                    layout);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const IndexedLandmarks& landmarks, const SparseRows<T>& samples, Run& run)
        : formula_(*landmarks.formula_), samples_(samples), run_(run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      totals_.resize(round_up(cols.size(), kLanes<double>));
      for (Index i = 0; i < rows.size(); ++i) {
        const Range own = samples_.entries(rows.begin + i);
        if (!compare(own, cols, out[i])) {
          require_finite(out.part({i, i + 1}, {0, out.cols}), rows.begin + i, cols.begin,
                         "measure");
        }
        if (own.size() > 256) run_.checkpoint();
      }
    }

   private:
    bool compare(Range entries, Range cols, T* out) {
      const Index* columns = samples_.columns + entries.begin;
      if constexpr (std::is_same_v<T, double>) {
        const SparseRow sample{columns, samples_.values + entries.begin, entries.size()};
        return formula_.compare(sample, cols, 1e-13, totals_.data(), out);
      } else {
        sample_.assign(samples_.values + entries.begin, samples_.values + entries.end);
        found_.resize(cols.size());
        formula_.compare({columns, sample_.data(), entries.size()}, cols, 1e-8, totals_.data(),
                         found_.data());
        std::copy_n(found_.data(), cols.size(), out);
        FiniteProbe<Vec<T>> probe;
        for (Index j = 0; j < cols.size(); j += kLanes<T>)
          probe.add(load_first(out + j, cols.size() - j));
        return probe.all_finite();
      }
    }

    const SparseFormula& formula_;
    SparseRows<T> samples_;
    Run& run_;
    std::vector<double> sample_;
    std::vector<double> totals_;
    std::vector<double> found_;
  };

  Index features_;
  InvertedIndex index_;
  std::vector<double> values_;
  std::vector<SparseRow> rows_;
  std::unique_ptr<SparseFormula> formula_;
};

template <class T>
std::shared_ptr<SparseLandmarks<T>> prepare_sparse(const DenseSpec& spec,
                                                   const SparseRows<T>& landmarks, Run& run) {
  if (4 * landmarks.size() / landmarks.rows < landmarks.cols) {
    if (auto finisher = overlap_finisher<T>(spec)) {
      return std::make_shared<OverlapLandmarks<T>>(std::move(finisher), landmarks, run);
    }
    return std::make_shared<IndexedLandmarks<T>>(spec, landmarks);
  }
  Matrix<T> spread(landmarks.rows, landmarks.cols);
  landmarks.spread({0, landmarks.rows}, {0, landmarks.cols}, 0, spread.view());
  return std::make_shared<CrowdedLandmarks<T>>(prepare_dense<T>(spec, spread.as_const(), run));
}

}  // namespace csim::CSIM_LEVEL
