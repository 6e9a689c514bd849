// The stage that subtracts a number from each value: one for each column, or each row's least or
// greatest value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "blocks/producer.hpp"

namespace csim {

enum class Origin : std::uint8_t { kColumns, kRowLeast, kRowGreatest };

template <class T>
class Shifted final : public Producer<T> {
 public:
  Shifted(ProducerPtr<T> input, Origin origin, std::vector<T> columns)
      : Producer<T>(row_stage_layout<T>(input->layout(), input->layout().cols, 0.5)),
        input_(std::move(input)),
        origin_(origin),
        columns_(std::move(columns)) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const Shifted& stage, Run& run) : stage_(stage), input_(stage.input_->filler(run)) {}

    void fill(Range rows, Range cols, View<T> out) override {
      input_->fill(rows, cols, out);
      for (Index i = 0; i < out.rows; ++i) {
        T* row = out[i];
        if (stage_.origin_ == Origin::kColumns) {
          for (Index j = 0; j < out.cols; ++j) row[j] = difference(row[j], stage_.columns_[j]);
          continue;
        }
        const T origin = stage_.origin_ == Origin::kRowLeast
                             ? *std::min_element(row, row + out.cols)
                             : *std::max_element(row, row + out.cols);
        for (Index j = 0; j < out.cols; ++j) row[j] = difference(row[j], origin);
      }
    }

   private:
    // It stops at the end of the range. A sign or a decay follows, for which that is far enough.
    static T difference(T a, T b) {
      return std::min(std::max(a - b, std::numeric_limits<T>::lowest()),
                      std::numeric_limits<T>::max());
    }

    const Shifted& stage_;
    std::unique_ptr<Filler<T>> input_;
  };

  ProducerPtr<T> input_;
  Origin origin_;
  std::vector<T> columns_;
};

}  // namespace csim
