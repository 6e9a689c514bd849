// The stage that adds up several producers, one block at a time.
#pragma once

#include "blocks/transfer.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
class Sum final : public Producer<T> {
 public:
  explicit Sum(std::vector<ProducerPtr<T>> terms)
      : Producer<T>(layout_of(terms)), terms_(std::move(terms)) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  static Layout layout_of(const std::vector<ProducerPtr<T>>& terms) {
    Layout sum = terms.front()->layout();
    for (std::size_t k = 1; k < terms.size(); ++k) {
      const Layout& term = terms[k]->layout();
      // A step of all the columns allows only whole rows, which suit every term.
      sum.column_step = std::min(std::lcm(sum.column_step, term.column_step), sum.cols);
      sum.scratch_per_row = std::max(sum.scratch_per_row, term.scratch_per_row);
      sum.least_rows = std::max(sum.least_rows, term.least_rows);
      sum.cost += term.cost;
    }
    return sum;
  }

  class Worker final : public Filler<T> {
   public:
    Worker(const Sum& stage, Run& run) {
      for (const auto& term : stage.terms_) terms_.push_back(term->filler(run));
    }

    void fill(Range rows, Range cols, View<T> out) override {
      terms_.front()->fill(rows, cols, out);
      for (std::size_t k = 1; k < terms_.size(); ++k) {
        const View<T> term = scratch_.reshape(out.rows, out.cols);
        terms_[k]->fill(rows, cols, term);
        if (!add(term, out)) require_finite(out, rows.begin, cols.begin, "measure");
      }
    }

   private:
    // Says whether all the sums are finite.
    static bool add(View<T> term, View<T> out) {
      FiniteProbe<Vec<T>> probe;
      const Index rest = out.cols % kLanes<T>;
      const Index whole = out.cols - rest;
      for (Index i = 0; i < out.rows; ++i) {
        T* row = out[i];
        const T* other = term[i];
        for (Index j = 0; j < whole; j += kLanes<T>) {
          const Vec<T> sum = load(row + j) + load(other + j);
          probe.add(sum);
          store(row + j, sum);
        }
        if (rest == 0) continue;
        const Vec<T> sum = load_first(row + whole, rest) + load_first(other + whole, rest);
        probe.add(sum);
        store_first(row + whole, sum, rest);
      }
      return probe.all_finite();
    }

    std::vector<std::unique_ptr<Filler<T>>> terms_;
    Matrix<T> scratch_;
  };

  std::vector<ProducerPtr<T>> terms_;
};

template <class T>
ProducerPtr<T> make_sum(std::vector<ProducerPtr<T>> terms) {
  return std::make_shared<Sum<T>>(std::move(terms));
}

}  // namespace csim::CSIM_LEVEL
