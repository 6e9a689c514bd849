// A sparse sign embedding: each row is added, with random signs, to a few rows of a shorter matrix,
// whose columns then have about the same inner products.
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

constexpr Index kSketchCopies = 8;

// Adds the rows of a block to `out`, which has at least kSketchCopies rows.
template <class T>
void scatter_rows(View<const T> block, const T* centre, const double* factors, std::uint64_t& state,
                  View<T> out) {
  // So many columns of `out` stay in the cache.
  constexpr Index kBand = 1024 / kBytes<T>;
  struct Copy {
    T* to;
    T scale;
  };
  std::vector<Copy> copies;
  for (Index i = 0; i < block.rows; ++i) {
    const auto scale = static_cast<T>(factors[i] / std::sqrt(double{kSketchCopies}));
    // One in each stretch of the rows, so that no two coincide.
    for (Index copy = 0; copy < kSketchCopies; ++copy) {
      const Range stretch{copy * out.rows / kSketchCopies, (copy + 1) * out.rows / kSketchCopies};
      const std::uint64_t bits = next_random(state);
      T* to = out[stretch.begin + static_cast<Index>(bits >> 1) % stretch.size()];
      copies.push_back({to, (bits & 1) != 0 ? scale : -scale});
      to[block.cols] += copies.back().scale;
    }
  }
  T centred[kBand];
  for (Index first = 0; first < block.cols; first += kBand) {
    const Index count = std::min(kBand, block.cols - first);
    for (Index i = 0; i < block.rows; ++i) {
      for (Index k = 0; k < count; ++k) centred[k] = block[i][first + k] - centre[first + k];
      for (Index copy = 0; copy < kSketchCopies; ++copy) {
        const Copy own = copies[i * kSketchCopies + copy];
        T* __restrict to = own.to + first;
        for (Index k = 0; k < count; ++k) to[k] += own.scale * centred[k];
      }
    }
  }
}

// Each task adds its own run of the rows to its own run of `out`, so the rows should come shuffled.
template <class T>
void add_to_sketch(const Producer<T>& producer, const SketchedRows<T>& rows, View<T> out,
                   Run& run) {
  // With fewer rows of the sketch, a task might get more than its share of those that matter.
  constexpr Index kRowsPerTask = 256;
  constexpr Index kBlockRows = 120;
  const Index tasks = std::max<Index>(out.rows / kRowsPerTask, 1);
  const Index count = producer.layout().rows;
  std::vector<std::unique_ptr<TallReader<T>>> readers(run.threads());
  parallel_for(run, tasks, [&](Index task, int worker) {
    auto& reader = readers[worker];
    if (!reader) reader = std::make_unique<TallReader<T>>(producer, run, kBlockRows);
    const Range own{task * count / tasks, (task + 1) * count / tasks};
    const View<T> part =
        out.part({task * out.rows / tasks, (task + 1) * out.rows / tasks}, {0, out.cols});
    std::uint64_t start = rows.seed + task;
    std::uint64_t state = next_random(start);
    for (Index number = 0; number < ceil_div(own.size(), reader->height()); ++number) {
      const Range some = own.piece(number, reader->height());
      scatter_rows(reader->read(some).as_const(), rows.centre, rows.factors + some.begin, state,
                   part);
      run.advance(some.size() * producer.layout().cols);
      run.checkpoint();
    }
  });
}

}  // namespace csim::CSIM_LEVEL
