// Sorts the entries of each sparse row by column. Text vectorisers leave them unsorted.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "blocks/sparse_rows.hpp"

namespace csim {

// Writes the position of the least column, of the next, and so on. Counting the smaller ones has
// no branch to mispredict, which makes it the fastest way for a short row.
inline void order_columns(const Index* columns, Index count, bool are_narrow, Index* order) {
  constexpr Index kShort = 64;
  if (count > kShort || !are_narrow) {
    std::iota(order, order + count, 0);
    std::sort(order, order + count, [&](Index a, Index b) { return columns[a] < columns[b]; });
    return;
  }
  using Keys = std::int32_t __attribute__((vector_size(16)));
  Keys keys[kShort / 4];
  std::fill_n(order, count, 0);
  keys[count / 4 % (kShort / 4)] = Keys{};
  for (Index i = 0; i < count; ++i) keys[i / 4][i % 4] = static_cast<std::int32_t>(columns[i]);
  for (Index first = 0; first < count; first += 4) {
    Keys ranks{};
    for (Index i = 0; i < count; ++i) ranks -= keys[i / 4][i % 4] < keys[first / 4];
    for (Index i = first; i < std::min(count, first + 4); ++i) order[ranks[i % 4]] = i;
  }
}

// Says whether it succeeded, which it doesn't if a row has a column twice.
template <class T>
bool sort_rows(const SparseRows<T>& matrix, Index* columns, T* values, Run& run) {
  constexpr Index kRows = 256;
  const bool are_narrow = matrix.cols <= std::numeric_limits<std::int32_t>::max();
  std::atomic<bool> repeats{false};
  parallel_for(run, ceil_div(matrix.rows, kRows), [&](Index task, int /*worker*/) {
    const Range rows = Range{0, matrix.rows}.piece(task, kRows);
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Range own = matrix.entries(row);
      order_columns(matrix.columns + own.begin, own.size(), are_narrow, columns + own.begin);
      for (Index at = own.begin; at < own.end; ++at) {
        const Index from = own.begin + columns[at];
        values[at] = matrix.values[from];
        columns[at] = matrix.columns[from];
        if (at > own.begin && columns[at - 1] >= columns[at]) repeats = true;
      }
    }
  });
  return !repeats;
}

}  // namespace csim
