// The stage that subtracts each pair's second column from its first.
#pragma once

#include "blocks/transfer.simd.hpp"

namespace csim::CSIM_LEVEL {

// Columns to read, a vector at a time.
template <class T>
class ColumnList {
 public:
  explicit ColumnList(std::vector<Index> columns) : columns_(std::move(columns)) {
    const Index last = columns_.back();
    columns_.resize(round_up(static_cast<Index>(columns_.size()), kLanes<T>), last);
  }

  // Where the columns start, if the first `count` follow one another; otherwise -1.
  Index run_start(Index count) const {
    for (Index j = 1; j < count; ++j) {
      if (columns_[j] != columns_[0] + j) return -1;
    }
    return columns_[0];
  }

  CSIM_INLINE Vec<T> read(const T* row, Index first) const {
    return gather(row, &columns_[first], std::make_integer_sequence<int, kLanes<T>>{});
  }

 private:
  template <int... kLane>
  CSIM_INLINE static Vec<T> gather(const T* row, const Index* columns,
                                   std::integer_sequence<int, kLane...> /*lanes*/) {
    return Vec<T>{row[columns[kLane]]...};
  }

  std::vector<Index> columns_;
};

template <class T>
class PairDifferences final : public Producer<T> {
 public:
  PairDifferences(ProducerPtr<T> input, std::vector<Index> first, std::vector<Index> second)
      : Producer<T>(row_stage_layout<T>(input->layout(), static_cast<Index>(first.size()), 1)),
        input_(std::move(input)),
        first_(std::move(first)),
        second_(std::move(second)) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const PairDifferences& stage, Run& run) : stage_(stage), input_(*stage.input_, run) {}

    void fill(Range rows, Range /*cols*/, View<T> out) override {
      const View<T> block = input_.read(rows);
      const Index first = stage_.first_.run_start(out.cols);
      const Index second = stage_.second_.run_start(out.cols);
      // A user's own pairs lie in two runs, which need no gathering.
      const Index in_runs = first >= 0 && second >= 0 ? out.cols - out.cols % kLanes<T> : 0;
      FiniteProbe<Vec<T>> probe;
      for (Index i = 0; i < out.rows; ++i) {
        const T* row = block[i];
        T* to = out[i];
        Index j = 0;
        for (; j < in_runs; j += kLanes<T>) {
          const Vec<T> difference = load(row + first + j) - load(row + second + j);
          probe.add(difference);
          store(to + j, difference);
        }
        for (; j < out.cols; j += kLanes<T>) {
          const Vec<T> difference = stage_.first_.read(row, j) - stage_.second_.read(row, j);
          probe.add(difference);
          store_first(to + j, difference, out.cols - j);
        }
      }
      if (!probe.all_finite()) require_finite(out, rows.begin, 0, "difference");
    }

   private:
    const PairDifferences& stage_;
    RowReader<T> input_;
  };

  ProducerPtr<T> input_;
  ColumnList<T> first_;
  ColumnList<T> second_;
};

template <class T>
ProducerPtr<T> make_pair_differences(ProducerPtr<T> input, std::vector<Index> first,
                                     std::vector<Index> second) {
  return std::make_shared<PairDifferences<T>>(std::move(input), std::move(first),
                                              std::move(second));
}

}  // namespace csim::CSIM_LEVEL
