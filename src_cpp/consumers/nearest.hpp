// Keeps each row's k closest columns. Their order is total, so it doesn't matter in which order
// the blocks arrive.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "blocks/tiling.hpp"

namespace csim {

class Nearest {
 public:
  // A distance, or minus a similarity, and its column.
  using Entry = std::pair<double, Index>;

  Nearest(Index rows, Index k, bool distances)
      : rows_(rows), k_(k), sign_(distances ? 1 : -1), heaps_(rows * k, {kInfinity, 0}) {}

  Index rows() const { return rows_; }
  Index k() const { return k_; }

  // Takes in a part of the whole matrix, whose corner is at (first_row, first_col).
  template <class T>
  void take(const Producer<T>& part, Index first_row, Index first_col, Run& run) {
    if (sign_ > 0 && part.pruner(run) != nullptr) {
      take_pruned(part, first_row, first_col, run);
    } else {
      take_blocks(part, first_row, first_col, run);
    }
  }

  // Closest first. Nothing can be taken in afterwards.
  void write(double* values, Index* indices) {
    for (Index row = 0; row < rows_; ++row) std::sort_heap(heap(row), heap(row) + k_);
    for (const auto& [key, index] : heaps_) {
      *values++ = sign_ * key;
      *indices++ = index;
    }
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  // The farthest that is kept comes first.
  Entry* heap(Index row) { return &heaps_[row * k_]; }

  void offer(Entry* kept, Entry entry) const {
    if (entry >= kept[0]) return;
    std::pop_heap(kept, kept + k_);
    kept[k_ - 1] = entry;
    std::push_heap(kept, kept + k_);
  }

  // Few values get in, so runs of them are first tested together, which vectorises.
  template <class T>
  void take_row(const T* values, Index count, Index first_col, Entry* kept) const {
    constexpr Index kRun = 64;
    const auto sign = static_cast<T>(sign_);
    for (Index first = 0; first < count; first += kRun) {
      const Index end = std::min(first + kRun, count);
      const auto limit = static_cast<T>(kept[0].first);
      std::conditional_t<sizeof(T) == 4, int, T> any = 0;
      for (Index j = first; j < end; ++j) any = sign * values[j] <= limit ? 1 : any;
      for (Index j = first; any != 0 && j < end; ++j) {
        const double key = sign_ * values[j];
        if (key <= kept[0].first) offer(kept, {key, first_col + j});
      }
    }
  }

  template <class T>
  void take_blocks(const Producer<T>& part, Index first_row, Index first_col, Run& run) {
    using State = std::pair<std::unique_ptr<Filler<T>>, Matrix<T>>;
    std::array<std::mutex, 251> locks;
    Tiling<T>::any_shape(part.layout())
        .walk(
            run, [&] { return State(part.filler(run), Matrix<T>()); },
            [&](State& state, Index /*task*/, Range rows, Range cols) {
              const View<T> block = state.second.reshape(rows.size(), cols.size());
              state.first->fill(rows, cols, block);
              const std::scoped_lock lock(locks[rows.begin % locks.size()]);
              for (Index i = 0; i < block.rows; ++i)
                take_row(block[i], block.cols, first_col + cols.begin,
                         heap(first_row + rows.begin + i));
            });
  }

  // Visits each row's columns from the lowest bound up, until no other can be among the closest.
  template <class T>
  void take_pruned(const Producer<T>& part, Index first_row, Index first_col, Run& run) {
    struct State {
      std::unique_ptr<Pruner<T>> pruner;
      std::vector<double> bounds;
      std::vector<Entry> waiting;
    };
    const Layout& layout = part.layout();
    // With fewer rows than threads, each row's columns are dealt out among several.
    const Index shares = ceil_div(run.threads(), std::max<Index>(layout.rows, 1));
    std::vector<State> states(run.threads());
    std::array<std::mutex, 251> locks;
    parallel_for(run, layout.rows * shares, [&](Index task, int worker) {
      auto& [pruner, bounds, waiting] = states[worker];
      if (!pruner) pruner = part.pruner(run);
      const Index row = task / shares;
      bounds.resize(layout.cols);
      pruner->bound(row, bounds.data());
      waiting.clear();
      for (Index col = task % shares; col < layout.cols; col += shares)
        waiting.emplace_back(bounds[col], col);
      const auto count = static_cast<Index>(waiting.size());
      std::make_heap(waiting.begin(), waiting.end(), std::greater<>());
      Entry* kept = heap(first_row + row);
      for (double limit = kInfinity; !waiting.empty() && waiting[0].first <= limit;
           waiting.pop_back()) {
        const Index col = waiting[0].second;
        std::pop_heap(waiting.begin(), waiting.end(), std::greater<>());
        const T value = pruner->distance(col, limit);
        run.checkpoint();
        const std::scoped_lock lock(locks[row % locks.size()]);
        offer(kept, {value, first_col + col});
        // Anything above this rounds to more than the farthest kept, so it can't tie.
        limit = std::nextafter(static_cast<T>(kept[0].first), std::numeric_limits<T>::infinity());
      }
      run.advance(count);
    });
  }

  Index rows_;
  Index k_;
  double sign_;
  std::vector<Entry> heaps_;
};

}  // namespace csim
