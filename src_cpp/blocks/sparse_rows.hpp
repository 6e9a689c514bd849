// Compressed sparse rows, and the Producer of their values.
#pragma once

#include <algorithm>
#include <memory>

#include "blocks/producer.hpp"

namespace csim {

// Row i has the entries from offsets[i] up to offsets[i + 1]. Their columns ascend.
template <class T>
struct SparseRows {
  const Index* offsets = nullptr;
  const Index* columns = nullptr;
  const T* values = nullptr;
  Index rows = 0;
  Index cols = 0;

  Range entries(Index row) const { return {offsets[row], offsets[row + 1]}; }
  Index size() const { return offsets[rows] - offsets[0]; }

  // Writes a block, with `absent` where there is no entry.
  void spread(Range some_rows, Range some_cols, T absent, View<T> out) const {
    for (Index i = 0; i < some_rows.size(); ++i) {
      std::fill_n(out[i], some_cols.size(), absent);
      const Range own = entries(some_rows.begin + i);
      Index at =
          std::lower_bound(columns + own.begin, columns + own.end, some_cols.begin) - columns;
      for (; at < own.end && columns[at] < some_cols.end; ++at) {
        out[i][columns[at] - some_cols.begin] = values[at];
      }
    }
  }
};

template <class T>
class StoredSparse final : public Producer<T> {
 public:
  StoredSparse(SparseRows<T> matrix, T absent)
      : Producer<T>({matrix.rows, matrix.cols, 1, 0, 0.5}), spreader_(matrix, absent) {}

  std::unique_ptr<Filler<T>> filler(Run& /*run*/) const override {
    return std::make_unique<Spreader>(spreader_);
  }

 private:
  class Spreader final : public Filler<T> {
   public:
    Spreader(SparseRows<T> matrix, T absent) : matrix_(matrix), absent_(absent) {}
    void fill(Range rows, Range cols, View<T> out) override {
      matrix_.spread(rows, cols, absent_, out);
    }

   private:
    SparseRows<T> matrix_;
    T absent_;
  };

  Spreader spreader_;
};

}  // namespace csim
