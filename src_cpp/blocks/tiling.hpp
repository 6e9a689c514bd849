// Cuts a Producer into cache-sized blocks and groups them into tasks. The cut depends on the
// layout alone, so sums over tasks come out the same at any thread count.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "blocks/producer.hpp"

namespace csim {

template <class T>
class Tiling {
 public:
  // Blocks that span all columns.
  static Tiling whole_rows(const Layout& layout) { return {layout, layout.cols}; }

  static Tiling any_shape(const Layout& layout) {
    // With few rows, wide blocks keep the cost of starting a block small.
    const Index widest =
        std::max(kWidth, kCacheBytes / kBytes<T> / std::max<Index>(layout.rows, 1));
    const auto affordable = static_cast<Index>(kBlockCost / layout.cost) + 1;
    const Index pieces = std::max<Index>(ceil_div(layout.cols, std::min(widest, affordable)), 1);
    return {layout, round_up(ceil_div(layout.cols, pieces), layout.column_step)};
  }

  Index tasks() const { return ceil_div(blocks_, blocks_per_task_); }

  // Calls visit(state, task, rows, cols) for every block, with one State for each thread.
  template <class MakeState, class Visit>
  void walk(Run& run, const MakeState& make_state, const Visit& visit) const {
    std::vector<std::optional<decltype(make_state())>> states(run.threads());
    parallel_for(run, tasks(), [&](Index task, int worker) {
      auto& slot = states[worker];
      auto& state = slot ? *slot : slot.emplace(make_state());
      const Range blocks = Range{0, blocks_}.piece(task, blocks_per_task_);
      for (Index block = blocks.begin; block < blocks.end; ++block) {
        const Range rows = rows_.piece(block / blocks_across_, height_);
        const Range cols = cols_.piece(block % blocks_across_, width_);
        visit(state, task, rows, cols);
        run.advance(rows.size() * cols.size());
        run.checkpoint();
      }
    });
  }

 private:
  static constexpr Index kCacheBytes = Index{384} << 10;
  static constexpr Index kWidth = 1024;
  static constexpr Index kMostRows = 192;
  // Multiples of the rows that most kernels, and that all, hold in registers.
  static constexpr Index kRowStep = 12;
  static constexpr Index kLongStep = 60;
  static constexpr double kBlockCost = 4e6;
  // Threads that write to one fresh huge page wait on each other, so a task spans several.
  static constexpr Index kTaskBytes = Index{4} << 20;
  static constexpr Index kFewestTasks = 32;
  static constexpr Index kMostTasks = 4096;

  Tiling(const Layout& layout, Index width)
      : rows_{0, layout.rows}, cols_{0, layout.cols}, width_(std::max<Index>(width, 1)) {
    const Index row_bytes = width_ * kBytes<T>;
    const double row_cost = layout.cost * static_cast<double>(width_);
    const Index cached = kCacheBytes / (row_bytes + layout.scratch_per_row);
    const auto affordable = static_cast<Index>(kBlockCost / row_cost) + 1;
    height_ = std::min(std::clamp(cached, kRowStep, kMostRows), affordable);
    if (height_ > kRowStep) height_ -= height_ % (height_ > kLongStep ? kLongStep : kRowStep);
    height_ = std::max(height_, layout.least_rows);

    blocks_across_ = ceil_div(layout.cols, width_);
    blocks_ = blocks_across_ * ceil_div(layout.rows, height_);
    const Index page_sized = kTaskBytes / (row_bytes * height_);
    const auto short_enough = static_cast<Index>(kBlockCost / row_cost) / height_;
    blocks_per_task_ = std::max({std::min({page_sized, short_enough, blocks_ / kFewestTasks}),
                                 ceil_div(blocks_, kMostTasks), Index{1}});
  }

  Range rows_;
  Range cols_;
  Index width_;
  Index height_;
  Index blocks_across_;
  Index blocks_;
  Index blocks_per_task_;
};

// Sums `count` numbers over all rows: add(block, rows, sums) adds a block's share to `sums`.
template <class T, class Add>
std::vector<double> sum_over_rows(const Producer<T>& producer, Index count, Run& run,
                                  const Add& add) {
  const auto tiling = Tiling<T>::whole_rows(producer.layout());
  Matrix<double> partial(tiling.tasks(), count);
  for (Index task = 0; task < tiling.tasks(); ++task) std::fill_n(partial[task], count, 0.0);
  tiling.walk(
      run, [&] { return RowReader<T>(producer, run); },
      [&](RowReader<T>& reader, Index task, Range rows, Range /*cols*/) {
        add(reader.read(rows).as_const(), rows, partial[task]);
      });
  std::vector<double> sums(count);
  for (Index task = 0; task < tiling.tasks(); ++task) {
    for (Index i = 0; i < count; ++i) sums[i] += partial[task][i];
  }
  return sums;
}

}  // namespace csim
