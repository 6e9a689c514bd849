// The seam between measures and everything that uses them.
//
//   measure or stored array -> stages (transfer, pairs, projection) -> consumer
//
// A Producer stands for a matrix that is never held whole: it fills any block of it on request. A
// stage is a Producer that reads another one. Consumers walk a Producer in cache-sized blocks
// inside the parallel loop, and know nothing of what is behind it.
#pragma once

#include <memory>
#include <stdexcept>

#include "runtime/matrix.hpp"
#include "runtime/parallel.hpp"

namespace csim {

struct Layout {
  Index rows = 0;
  Index cols = 0;
  // A block's first column must be a multiple of this.
  Index column_step = 1;
  // Bytes that filling a block keeps in cache for each of its rows, besides the block.
  Index scratch_per_row = 0;
  // Rough nanoseconds for one value, which sizes the tasks.
  double cost = 1;
  // Fewer rows in a block would waste what the filler does once for them all.
  Index least_rows = 1;
};

// A value that is NaN, or too large for its type.
struct NotFinite : std::runtime_error {
  Index row;
  Index col;
  const char* stage;

  NotFinite(Index row, Index col, const char* stage)
      : std::runtime_error("not a finite number"), row(row), col(col), stage(stage) {}
};

// One thread's workspace for a Producer.
template <class T>
class Filler {
 public:
  virtual ~Filler() = default;
  // Writes finite values or throws. A value never depends on which block it is part of.
  virtual void fill(Range rows, Range cols, View<T> out) = 0;
};

// One thread's workspace for a costly distance that has cheap lower bounds.
template <class T>
class Pruner {
 public:
  virtual ~Pruner() = default;
  // Turns to a row, and writes for each column a number that the distance is not below.
  virtual void bound(Index row, double* bounds) = 0;
  // In that row. For a distance above `limit`, any value from `limit` up will do.
  virtual T distance(Index col, double limit) = 0;
};

class AnyProducer {
 public:
  explicit AnyProducer(Layout layout) : layout_(layout) {}
  virtual ~AnyProducer() = default;
  const Layout& layout() const { return layout_; }

 private:
  Layout layout_;
};

template <class T>
class Producer : public AnyProducer {
 public:
  using Value = T;
  using AnyProducer::AnyProducer;
  virtual std::unique_ptr<Filler<T>> filler(Run& run) const = 0;
  // Null unless it has bounds.
  virtual std::unique_ptr<Pruner<T>> pruner(Run& /*run*/) const { return nullptr; }
};

template <class T>
using ProducerPtr = std::shared_ptr<const Producer<T>>;

// Samples against prepared landmarks, filled by a Worker(landmarks, samples, run).
template <class T, class Landmarks, class Worker, class Samples = View<const T>>
class Comparison final : public Producer<T> {
 public:
  Comparison(const Landmarks& landmarks, const Samples& samples, Layout layout)
      : Producer<T>(layout), landmarks_(landmarks), samples_(samples) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(landmarks_, samples_, run);
  }

 private:
  const Landmarks& landmarks_;
  Samples samples_;
};

// The layout of a stage that turns each whole row of `input` into `cols` values.
template <class T>
Layout row_stage_layout(const Layout& input, Index cols, double own_cost) {
  const double input_cost = input.cost * static_cast<double>(input.cols);
  return {input.rows,
          cols,
          cols,
          input.scratch_per_row + input.cols * kBytes<T>,
          own_cost + input_cost / static_cast<double>(cols),
          input.least_rows};
}

// Fills whole rows of a producer into scratch space.
template <class T>
class RowReader {
 public:
  RowReader(const Producer<T>& producer, Run& run)
      : filler_(producer.filler(run)), cols_(producer.layout().cols) {}

  // The rows are aligned and padded with zeros, and last until the next call.
  View<T> read(Range rows) {
    const View<T> block = scratch_.reshape(rows.size(), cols_);
    filler_->fill(rows, {0, cols_}, block);
    return block;
  }

 private:
  std::unique_ptr<Filler<T>> filler_;
  Index cols_;
  Matrix<T> scratch_;
};

}  // namespace csim
