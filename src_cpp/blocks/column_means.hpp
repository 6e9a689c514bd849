// The stage that averages groups of columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "blocks/stored.hpp"

namespace csim {

// With k offsets, column j becomes the mean of cols[j], cols[k + j], ..., plus the j-th offset.
template <class T>
class ColumnMeans final : public Producer<T> {
 public:
  ColumnMeans(ProducerPtr<T> input, Selection cols, std::vector<T> offsets)
      : Producer<T>(row_stage_layout<T>(input->layout(), static_cast<Index>(offsets.size()), 2)),
        input_(std::move(input)),
        cols_(cols),
        offsets_(std::move(offsets)) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const ColumnMeans& stage, Run& run) : input_(*stage.input_, run), stage_(stage) {}

    void fill(Range rows, Range /*cols*/, View<T> out) override {
      const View<T> block = input_.read(rows);
      const Selection cols = stage_.cols_;
      const T share = static_cast<T>(out.cols) / static_cast<T>(cols.count);
      for (Index i = 0; i < out.rows; ++i) {
        const T* row = block[i];
        T* means = out[i];
        std::copy_n(stage_.offsets_.data(), out.cols, means);
        for (Index first = 0; first < cols.count; first += out.cols) {
          for (Index j = 0; j < out.cols; ++j) means[j] += share * row[cols[first + j]];
        }
        for (Index j = 0; j < out.cols; ++j) {
          if (!std::isfinite(means[j])) throw NotFinite(rows.begin + i, j, "projection");
        }
      }
    }

   private:
    RowReader<T> input_;
    const ColumnMeans& stage_;
  };

  ProducerPtr<T> input_;
  Selection cols_;
  std::vector<T> offsets_;
};

}  // namespace csim
