// The stage that keeps some columns.
#pragma once

#include <utility>

#include "blocks/stored.hpp"

namespace csim {

template <class T>
class SomeColumns final : public Producer<T> {
 public:
  SomeColumns(ProducerPtr<T> input, Selection cols)
      : Producer<T>(row_stage_layout<T>(input->layout(), cols.count, 0.5)),
        input_(std::move(input)),
        cols_(cols) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const SomeColumns& stage, Run& run) : input_(*stage.input_, run), cols_(stage.cols_) {}

    void fill(Range rows, Range /*cols*/, View<T> out) override {
      const View<T> block = input_.read(rows);
      for (Index i = 0; i < out.rows; ++i) {
        for (Index j = 0; j < out.cols; ++j) out[i][j] = block[i][cols_[j]];
      }
    }

   private:
    RowReader<T> input_;
    Selection cols_;
  };

  ProducerPtr<T> input_;
  Selection cols_;
};

}  // namespace csim
