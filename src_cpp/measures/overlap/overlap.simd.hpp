// Sparse rows under a formula to which only the features that both rows have add anything: one of
// products, or of the minima of values that are not negative.
//
// A sum runs over the common features, with a panel of landmarks in registers, and then over the
// rare ones, a posting at a time. Which are common depends on the landmarks alone.
#pragma once

#include "measures/dense.simd.hpp"
#include "measures/merge.simd.hpp"

namespace csim::CSIM_LEVEL {

// What a formula makes of the sums.
template <class T>
class Finisher {
 public:
  virtual ~Finisher() = default;
  // From a row's sum against itself.
  virtual T norm(T own_sum) const = 0;
  // Works in place, and says whether all values are surely finite. `norms` has whole vectors.
  virtual bool finish(T* sums, Index count, T sample_norm, const T* norms) const = 0;
  virtual long double slow(RowEntries<T> x, RowEntries<T> y) const = 0;

  bool uses_norms = false;
  bool takes_minima = false;
};

template <class T, class Formula>
class FormulaFinisher final : public Finisher<T> {
 public:
  explicit FormulaFinisher(Formula formula) : formula_(formula) {
    this->uses_norms = Formula::kUsesNorms;
    this->takes_minima = std::is_same_v<typename Formula::Term, Smaller>;
  }

  T norm(T own_sum) const override { return Formula::norm(own_sum); }

  bool finish(T* sums, Index count, T sample_norm, const T* norms) const override {
    const Formula formula = formula_;
    FiniteProbe<Vec<T>> probe;
    for (Index j = 0; j < count; j += kLanes<T>) {
      const Vec<T> values = formula.finish(load_first(sums + j, count - j),
                                           splat<Vec<T>>(sample_norm), load(norms + j));
      probe.add(values);
      store_first(sums + j, values, count - j);
    }
    return probe.all_finite();
  }

  long double slow(RowEntries<T> x, RowEntries<T> y) const override {
    return slow_value(formula_, [&](const auto& visit) { merge_rows(x, y, visit); });
  }

 private:
  Formula formula_;
};

// Null for a formula that needs the other features too.
template <class T>
std::unique_ptr<Finisher<T>> overlap_finisher(const DenseSpec& spec) {
  if (spec.formula == "minmax") return std::make_unique<FormulaFinisher<T, MinMax>>(MinMax{});
  return with_formula<T>(spec, [](const auto& formula) -> std::unique_ptr<Finisher<T>> {
    using Formula = std::decay_t<decltype(formula)>;
    if constexpr (std::is_same_v<typename Formula::Term, Product>) {
      return std::make_unique<FormulaFinisher<T, Formula>>(formula);
    } else {
      return nullptr;
    }
  });
}

template <class T>
class OverlapLandmarks final : public SparseLandmarks<T> {
 public:
  static constexpr int kVectors = 8;
  static constexpr Index kWidth = kVectors * kLanes<T>;

  OverlapLandmarks(std::unique_ptr<Finisher<T>> finisher, const SparseRows<T>& landmarks, Run& run)
      : finisher_(std::move(finisher)),
        rows_(landmarks),
        index_(landmarks, kWidth, kLeastInPanel, run),
        norms_(landmarks.rows + kLanes<T>) {
    if (!finisher_->uses_norms) return;
    parallel_for(run, ceil_div(rows_.rows, kBlockRows), [&](Index task, int /*worker*/) {
      Worker(*this, rows_, run).find_norms(Range{0, rows_.rows}.piece(task, kBlockRows), norms_);
    });
  }

  Index features() const override { return rows_.cols; }

  Layout layout(Index samples) const {
    const double entries = static_cast<double>(rows_.size()) / static_cast<double>(rows_.rows);
    // Wide blocks read each list of postings in one go, and tall ones fetch each panel less often.
    const Index step = std::min<Index>(round_up(rows_.rows, kWidth), 8192);
    const Index tall = std::clamp<Index>(kBlockBytes / kBytes<T> / rows_.rows, 1, kBlockRows);
    const double cost = 0.8 + 0.01 * kBytes<T> * entries;
    return {samples, rows_.rows, step, 0, cost, index_.n_common() > 0 ? tall : 1};
  }

  ProducerPtr<T> against(const SparseRows<T>& samples) const override {
    return std::make_shared<Comparison<T, OverlapLandmarks, Worker, SparseRows<T>>>(
        *this, samples, layout(samples.rows));
  }

  // A block may start at any multiple of kWidth.
  class Worker final : public Filler<T> {
   public:
    Worker(const OverlapLandmarks& landmarks, const SparseRows<T>& samples, Run& run)
        : landmarks_(landmarks), finisher_(*landmarks.finisher_), samples_(samples), run_(run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      fill_from(samples_, rows, cols, out);
    }

    void fill_from(const SparseRows<T>& samples, Range rows, Range cols, View<T> out) {
      split(samples, rows);
      if (finisher_.takes_minima) {
        add_common(Smaller{}, cols, out);
      } else {
        add_common(Product{}, cols, out);
      }
      for (Index i = 0; i < rows.size(); ++i) {
        if (finisher_.takes_minima) {
          add_rare<true>(i, cols, out[i]);
        } else {
          add_rare<false>(i, cols, out[i]);
        }
        if (!finisher_.finish(out[i], cols.size(), norm(i), &landmarks_.norms_[cols.begin])) {
          repair(samples, rows.begin + i, cols, out[i]);
        }
        if (ends_[i + 1].rare - ends_[i].rare > 256) run_.checkpoint();
      }
    }

    void find_norms(Range rows, std::vector<T>& norms) {
      split(samples_, rows);
      for (Index i = 0; i < rows.size(); ++i) norms[rows.begin + i] = norm(i);
    }

   private:
    using V = Vec<T>;
    using Posting = typename FeatureIndex<T>::Posting;
    struct Common {
      std::int32_t column;
      T value;
    };
    struct Rare {
      const Posting* first;
      std::int32_t count;
      T value;
    };
    struct Ends {
      Index common;
      Index rare;
    };

    void split(const SparseRows<T>& samples, Range rows) {
      // The prefetch of postings looks a little past the last entry.
      const auto room = static_cast<std::size_t>(samples.offsets[rows.end] -
                                                 samples.offsets[rows.begin] + kAhead);
      if (room > rare_.size()) {
        common_.resize(room);
        rare_.resize(room);
      }
      ends_.assign(1, {0, 0});
      const FeatureIndex<T>& index = landmarks_.index_;
      Ends end{0, 0};
      for (Index i = rows.begin; i < rows.end; ++i) {
        const RowEntries<T> row = row_of(samples, i);
        for (Index k = 0; k < row.size; ++k) {
          const auto feature = index[row.columns[k]];
          // Written to both lists and kept in one, since a branch would be unpredictable.
          common_[end.common] = {feature.column, row.values[k]};
          rare_[end.rare] = {index.postings() + feature.first, feature.count, row.values[k]};
          end.common += feature.column >= 0;
          end.rare += feature.column < 0;
        }
        ends_.push_back(end);
      }
    }

    // In the order of the sums, so that a row's sum against its copy is the same number.
    T norm(Index i) const {
      if (!finisher_.uses_norms) return 0;
      const bool takes_minima = finisher_.takes_minima;
      T sum = 0;
      bool is_zero = true;
      const auto add = [&](T value) {
        sum += value * (takes_minima ? 1 : value);
        is_zero &= value == 0;
      };
      for (Index k = ends_[i].common; k < ends_[i + 1].common; ++k) add(common_[k].value);
      for (Index k = ends_[i].rare; k < ends_[i + 1].rare; ++k) add(rare_[k].value);
      const bool is_trusted = is_zero || sum >= smallest_trusted<V>()[0];
      return finisher_.norm(is_trusted ? sum : std::numeric_limits<T>::quiet_NaN());
    }

    template <class Term>
    CSIM_NOINLINE void add_common(Term term, Range cols, View<T> out) const {
      const FeatureIndex<T>& index = landmarks_.index_;
      // The next panel is fetched a little with each entry, or its first reads would all wait.
      const Index panel_bytes = index.n_common() * kWidth * kBytes<T>;
      const Index fetch_step = std::min(kCacheLine, panel_bytes / (ends_.back().common + 1));
      for (Index col = 0; col < cols.size(); col += kWidth) {
        const T* panel = index.panel((cols.begin + col) / kWidth);
        const bool is_last = col + kWidth >= cols.size();
        const char* wanted = reinterpret_cast<const char*>(panel) + (is_last ? 0 : panel_bytes);
        for (Index i = 0; i < out.rows; ++i) {
          V sums[kVectors] = {};
          const Common* last = common_.data() + ends_[i + 1].common;
          for (const Common* at = common_.data() + ends_[i].common; at < last; ++at) {
            __builtin_prefetch(wanted, 0, 2);
            wanted += fetch_step;
            const T* column = panel + at->column * kWidth;
            const V x = splat<V>(at->value);
            CSIM_UNROLL
            for (int v = 0; v < kVectors; ++v)
              sums[v] = term.add(sums[v], x, load(column + v * kLanes<T>), 0);
          }
          T spare[kWidth];
          T* to = col + kWidth <= cols.size() ? out[i] + col : spare;
          CSIM_UNROLL
          for (int v = 0; v < kVectors; ++v) store(to + v * kLanes<T>, sums[v]);
          if (to == spare) std::copy_n(spare, cols.size() - col, out[i] + col);
        }
        if (ends_.back().common > 4096) run_.checkpoint();
      }
    }

    template <bool kMinima>
    CSIM_NOINLINE void add_rare(Index i, Range cols, T* sums) const {
      for (Index j = 0; j < cols.size(); j += kCacheLine / kBytes<T>)
        __builtin_prefetch(sums + j, 1);
      const bool is_part = cols.size() < landmarks_.rows_.rows;
      for (Index k = ends_[i].rare; k < ends_[i + 1].rare; ++k) {
        // The lists are too short for the CPU to see them coming.
        const Rare& next = rare_[k + kAhead];
        for (Index at = 0; at < (is_part ? 1 : next.count); at += kCacheLine / kBytes<Posting>)
          __builtin_prefetch(next.first + at);
        const Posting* at = rare_[k].first;
        const Posting* last = at + rare_[k].count;
        if (is_part) {
          at = std::partition_point(at, last, [&](auto one) { return one.landmark < cols.begin; });
          last = std::partition_point(at, last, [&](auto one) { return one.landmark < cols.end; });
        }
        const T x = rare_[k].value;
        CSIM_PRAGMA(GCC unroll 4)
        for (; at < last; ++at)
          sums[at->landmark - cols.begin] += kMinima ? min(x, at->value) : x * at->value;
      }
    }

    CSIM_NOINLINE void repair(const SparseRows<T>& samples, Index row, Range cols,
                              T* values) const {
      for (Index j = 0; j < cols.size(); ++j) {
        if (std::isfinite(values[j])) continue;
        const long double value =
            finisher_.slow(row_of(samples, row), row_of(landmarks_.rows_, cols.begin + j));
        if (!(std::fabs(value) <= std::numeric_limits<T>::max())) {
          throw NotFinite(row, cols.begin + j, "measure");
        }
        values[j] = static_cast<T>(value);
      }
      run_.checkpoint();
    }

    static constexpr Index kAhead = 4;
    const OverlapLandmarks& landmarks_;
    const Finisher<T>& finisher_;
    SparseRows<T> samples_;
    Run& run_;
    // The block's entries. Those of its row i lie between ends_[i] and ends_[i + 1].
    std::vector<Common> common_;
    std::vector<Rare> rare_;
    std::vector<Ends> ends_;
  };

 private:
  // A posting costs about as much as a vector of a dense column.
  static constexpr Index kLeastInPanel = kVectors;
  static constexpr Index kBlockRows = 120;
  static constexpr Index kBlockBytes = Index{4} << 20;

  std::unique_ptr<Finisher<T>> finisher_;
  SparseRows<T> rows_;
  FeatureIndex<T> index_;
  std::vector<T> norms_;
};

}  // namespace csim::CSIM_LEVEL
