// The Producer for values that already exist: a precomputed matrix, a Python function's results,
// or similarities kept from an earlier pass. They must be finite.
#pragma once

#include <algorithm>
#include <memory>

#include "blocks/producer.hpp"

namespace csim {

// Some positions along an axis, or the first `count` of them when `indices` is null.
struct Selection {
  const Index* indices = nullptr;
  Index count = 0;

  Index operator[](Index i) const { return indices != nullptr ? indices[i] : i; }
};

template <class T>
class Stored final : public Producer<T> {
 public:
  Stored(View<const T> values, Selection rows, Selection cols)
      : Producer<T>({rows.count, cols.count, 1, 0, 0.5}), copier_(values, rows, cols) {}

  std::unique_ptr<Filler<T>> filler(Run& /*run*/) const override {
    return std::make_unique<Copier>(copier_);
  }

 private:
  class Copier final : public Filler<T> {
   public:
    Copier(View<const T> values, Selection rows, Selection cols)
        : values_(values), rows_(rows), cols_(cols) {}

    void fill(Range rows, Range cols, View<T> out) override {
      for (Index i = 0; i < rows.size(); ++i) {
        const T* row = values_[rows_[rows.begin + i]];
        if (cols_.indices == nullptr) {
          std::copy(row + cols.begin, row + cols.end, out[i]);
        } else {
          for (Index j = 0; j < cols.size(); ++j) out[i][j] = row[cols_.indices[cols.begin + j]];
        }
      }
    }

   private:
    View<const T> values_;
    Selection rows_;
    Selection cols_;
  };

  Copier copier_;
};

}  // namespace csim
