// Reads whole rows of a producer that may be too wide for the cache.
#pragma once

#include <algorithm>
#include <memory>

#include "blocks/producer.hpp"

namespace csim {

// A measure reads all its landmarks for each block. So where that is the greater cost, a block has
// many rows although it outgrows the cache, and is filled in pieces that don't.
template <class T>
class TallReader {
 public:
  TallReader(const Producer<T>& producer, Run& run, Index least_rows)
      : filler_(producer.filler(run)), cols_{0, producer.layout().cols} {
    const Layout& layout = producer.layout();
    const bool is_costly = layout.cost > kCheapValue;
    const Index cached = kCacheBytes / (layout.cols * kBytes<T> + layout.scratch_per_row);
    const Index rows = std::clamp(cached, is_costly ? kTallRows : kRowStep, kTallRows);
    height_ = round_up(std::max({rows - rows % kRowStep, least_rows, layout.least_rows}), kRowStep);
    width_ = is_costly ? round_up(kWidth, layout.column_step) : layout.cols;
  }

  Index height() const { return height_; }

  // The rows are aligned and padded with zeros, and last until the next call.
  View<T> read(Range rows) {
    const View<T> block = scratch_.reshape(rows.size(), cols_.size());
    for (Index number = 0; number < ceil_div(cols_.size(), width_); ++number) {
      const Range cols = cols_.piece(number, width_);
      filler_->fill(rows, cols, block.part({0, block.rows}, cols));
    }
    return block;
  }

 private:
  static constexpr double kCheapValue = 2;
  static constexpr Index kCacheBytes = Index{384} << 10;
  static constexpr Index kWidth = 512;
  static constexpr Index kRowStep = 12;
  static constexpr Index kTallRows = 120;

  std::unique_ptr<Filler<T>> filler_;
  Range cols_;
  Index height_;
  Index width_;
  Matrix<T> scratch_;
};

}  // namespace csim
