// A user's C function as a Producer. csim/include/csim.h describes it to them.
#pragma once

#include <cmath>
#include <limits>

#include "measures/sequences/sequences.hpp"

namespace csim {

template <class T, class Item>
class CompiledFunction final : public Producer<T> {
 public:
  using Function = int (*)(const Item*, std::int64_t, const Item*, std::int64_t, double*);

  CompiledFunction(Function function, const Sequences<Item>& samples,
                   const Sequences<Item>& landmarks, double cost)
      : Producer<T>({samples.size(), landmarks.size(), 1, 0, cost}),
        function_(function),
        samples_(samples),
        landmarks_(landmarks) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  // Not 0, which is what numba, cffi and Cython return after an exception.
  static constexpr int kSuccess = 1;

  class Worker final : public Filler<T> {
   public:
    Worker(const CompiledFunction& measure, Run& run) : measure_(measure), run_(run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const Sequence<Item> x = measure_.samples_[row];
        for (Index col = cols.begin; col < cols.end; ++col) {
          const Sequence<Item> y = measure_.landmarks_[col];
          double value = std::numeric_limits<double>::quiet_NaN();
          if (measure_.function_(x.items, x.length, y.items, y.length, &value) != kSuccess) {
            throw NotFinite(row, col, "status");
          }
          if (!(std::abs(value) <= std::numeric_limits<T>::max())) {
            throw NotFinite(row, col, "measure");
          }
          out[row - rows.begin][col - cols.begin] = static_cast<T>(value);
          if (--until_checkpoint_ == 0) checkpoint();
        }
      }
    }

   private:
    // The function's cost is unknown, so the calls between looks at the clock follow it.
    void checkpoint() {
      run_.checkpoint();
      const auto now = std::chrono::steady_clock::now();
      calls_ = now - last_ < std::chrono::microseconds(100) ? std::min(2 * calls_, 64) : 1;
      until_checkpoint_ = calls_;
      last_ = now;
    }

    const CompiledFunction& measure_;
    Run& run_;
    int calls_ = 1;
    int until_checkpoint_ = 1;
    std::chrono::steady_clock::time_point last_;
  };

  Function function_;
  Sequences<Item> samples_;
  Sequences<Item> landmarks_;
};

}  // namespace csim
