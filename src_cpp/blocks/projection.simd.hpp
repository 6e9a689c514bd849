// The stage that gives (row - centre) . weights[j] + bias[j] for each j: a model's scores, or
// whitened features.
#pragma once

#include "blocks/transfer.simd.hpp"
#include "linalg/dots.simd.hpp"
#include "linalg/panels.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
class Projected final : public Producer<T> {
 public:
  // `centre` and `bias` may be null.
  Projected(ProducerPtr<T> input, View<const T> weights, const T* centre, const T* bias)
      : Producer<T>(layout_for(input->layout(), weights)),
        input_(std::move(input)),
        wide_(weights.rows * 4 >= kPanelWidth<T> * 3),
        bias_(round_up(weights.rows, kPanelWidth<T>)) {
    if (centre != nullptr) {
      centre_.assign(centre, centre + weights.cols);
      centre_.resize(round_up(weights.cols, kLanes<T>));
    }
    if (bias != nullptr) std::copy_n(bias, weights.rows, bias_.begin());
    if (wide_) {
      panels_ = Panels<T>(weights.rows, weights.cols);
      for (Index panel = 0; panel < panels_.size(); ++panel) {
        Index depth = 0;
        for (Index lane = 0; lane < kPanelWidth<T>; ++lane) {
          const T* vector = weights[panels_.vector_at(panel, lane)];
          panels_.set(panel, lane, vector);
          Index used = weights.cols;
          while (used > depth && vector[used - 1] == 0) --used;
          depth = used;
        }
        depths_.push_back(depth);
      }
    } else {
      vectors_.reshape(weights.rows, weights.cols);
      for (Index j = 0; j < weights.rows; ++j) std::copy_n(weights[j], weights.cols, vectors_[j]);
    }
  }

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const Projected& stage, Run& run) : stage_(stage), input_(*stage.input_, run) {}

    void fill(Range rows, Range /*cols*/, View<T> out) override {
      const View<T> block = input_.read(rows);
      if (!stage_.centre_.empty() && !stage_.centres_in_passing()) {
        const T* centre = stage_.centre_.data();
        for (Index i = 0; i < block.rows; ++i) {
          T* row = block[i];
          CSIM_PRAGMA(GCC unroll 4)
          for (Index k = 0; k < block.cols; k += kLanes<T>)
            store(row + k, load(row + k) - load(centre + k));
        }
      }
      const bool finite = stage_.wide_ ? stage_.by_panels(block.as_const(), out)
                                       : stage_.by_dots(block.as_const(), out);
      if (!finite) require_finite(out, rows.begin, 0, "projection");
    }

   private:
    const Projected& stage_;
    RowReader<T> input_;
  };

  static Layout layout_for(const Layout& input, View<const T> weights) {
    const double own_cost = 0.005 * static_cast<double>(weights.cols * kBytes<T>);
    Layout layout = row_stage_layout<T>(input, weights.rows, own_cost);
    // Each block reads all the weights, so those that outgrow the cache need many rows to pay.
    if (weights.rows * weights.cols * kBytes<T> > (1 << 20) && 2 * own_cost > layout.cost)
      layout.least_rows = std::max<Index>(layout.least_rows, 10 * Index{kPanelRows});
    return layout;
  }

  // One output reads each value once, so a pass of its own for the centre would cost as much again.
  bool centres_in_passing() const { return !centre_.empty() && this->layout().cols == 1; }

  bool by_panels(View<const T> block, View<T> out) const {
    FiniteProbe<Vec<T>> probe;
    Strip<T> totals[kPanelRows];
    for (Index panel = 0; panel < panels_.size(); ++panel) {
      const Range cols = Range{0, out.cols}.piece(panel, kPanelWidth<T>);
      for (Index first = 0; first < block.rows; first += kPanelRows) {
        const Range rows{first, std::min(block.rows, first + kPanelRows)};
        accumulate<T>(Product{}, block.part(rows, {0, depths_[panel]}), panels_[panel], totals,
                      {&bias_[cols.begin]});
        for (Index i = 0; i < rows.size(); ++i) {
          for (const Vec<T>& total : totals[i]) probe.add(total);
          store_strip(out[first + i] + cols.begin, totals[i], cols.size());
        }
      }
    }
    return probe.all_finite();
  }

  bool by_dots(View<const T> block, View<T> out) const {
    bool finite = true;
    T products[kPanelWidth<T> * kDotRows];
    for (Index first = 0; first < block.rows; first += kDotRows) {
      const Range rows{first, std::min(block.rows, first + kDotRows)};
      const View<const T> group = block.part(rows, {0, block.cols});
      if (centres_in_passing()) {
        dot_products<true>(group, vectors_.as_const(), products, centre_.data());
      } else {
        dot_products(group, vectors_.as_const(), products);
      }
      for (Index i = 0; i < rows.size(); ++i) {
        for (Index j = 0; j < out.cols; ++j) {
          const T value = products[j * kDotRows + i] + bias_[j];
          finite &= std::isfinite(value);
          out[first + i][j] = value;
        }
      }
    }
    return finite;
  }

  ProducerPtr<T> input_;
  bool wide_;  // Whether there are enough outputs to fill most of a panel.
  std::vector<T> centre_;
  std::vector<T> bias_;
  Panels<T> panels_;
  // Each panel's weights are zero from here on, which halves the work for a triangular matrix.
  std::vector<Index> depths_;
  Matrix<T> vectors_;
};

template <class T>
ProducerPtr<T> make_projected(ProducerPtr<T> input, View<const T> weights, const T* centre,
                              const T* bias) {
  return std::make_shared<Projected<T>>(std::move(input), weights, centre, bias);
}

}  // namespace csim::CSIM_LEVEL
