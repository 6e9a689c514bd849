#pragma once

#include "linalg/dots.simd.hpp"
#include "linalg/row_sums.simd.hpp"

namespace csim::CSIM_LEVEL {

// One thread's workspace.
template <class T>
class FusedWorker {
 public:
  FusedWorker(const Producer<T>& producer, const FusedPass<T>& pass, View<const T> vectors,
              Index outputs, Run& run)
      : pass_(pass),
        vectors_(vectors),
        reader_(producer, run, 1),
        zeros_(vectors.cols),
        products_(vectors.rows * kDotRows),
        scores_(kDotRows, vectors.rows),
        factors_(kDotRows, outputs),
        // An odd number of cache lines keeps the sums out of each other's way.
        recent_(outputs, round_up(vectors.cols, kLine) | kLine) {}

  void add(Range rows, View<double> sums, Run& run) {
    const Index cols = vectors_.cols;
    const View<double> extras = sums.part({0, sums.rows}, {cols, sums.cols});
    const Index length = round_up(kRun, reader_.height());
    for (Index number = 0; number < ceil_div(rows.size(), length); ++number) {
      const Range some = rows.piece(number, length);
      for (Index j = 0; j < sums.rows; ++j) std::fill_n(recent_[j], cols, 0);
      for (Index i = 0; i < ceil_div(some.size(), reader_.height()); ++i) {
        add_block(some.piece(i, reader_.height()), extras);
        run.checkpoint();
      }
      for (Index j = 0; j < sums.rows; ++j) {
        for (Index k = 0; k < cols; ++k) sums[j][k] += recent_[j][k];
      }
      run.advance(some.size() * cols);
    }
  }

 private:
  static_assert(kDotRows == RowAdder<T>::kRows);
  // Rounding builds up in T over only about so many rows.
  static constexpr Index kRun = 120;
  static constexpr Index kLine = kCacheLine / kBytes<T>;

  void add_block(Range rows, View<double> extras) {
    const View<T> block = reader_.read(rows);
    const Range all{0, block.rows};
    const Range cols{0, block.cols};
    const Index groups = ceil_div(block.rows, kDotRows);
    for (Index number = 0; number < groups; ++number) {
      const View<T> group = block.part(all.piece(number, kDotRows), cols);
      const View<T> next = block.part(all.piece(std::min(number + 1, groups - 1), kDotRows), cols);
      const View<T> factors = factors_.view().part({0, group.rows}, {0, extras.rows});
      score(group);
      pass_.weigh(rows.piece(number, kDotRows), scores_.as_const(), factors, extras);
      adder_.add(group.as_const(), next.as_const(), zeros_.data(), factors.as_const(),
                 recent_.view());
    }
  }

  // Centres the rows, too.
  void score(View<T> group) {
    const T* __restrict centre = pass_.centre;
    for (Index i = 0; i < group.rows; ++i) {
      T* __restrict row = group[i];
      for (Index k = 0; k < group.cols; ++k) row[k] -= centre[k];
    }
    dot_products(group.as_const(), vectors_, products_.data());
    for (Index i = 0; i < group.rows; ++i) {
      for (Index j = 0; j < vectors_.rows; ++j) scores_[i][j] = products_[j * kDotRows + i];
    }
  }

  const FusedPass<T>& pass_;
  View<const T> vectors_;
  TallReader<T> reader_;
  RowAdder<T> adder_;
  std::vector<T> zeros_;
  std::vector<T> products_;
  Matrix<T> scores_;
  Matrix<T> factors_;
  Matrix<T> recent_;
};

// Adds factors' (rows - centre) to the first columns of `sums`. The tasks depend on the shapes
// alone, so the result is the same at any thread count.
template <class T>
void add_fused_pass(const Producer<T>& producer, const FusedPass<T>& pass, View<double> sums,
                    Run& run) {
  constexpr Index kPartialCells = Index{1} << 21;
  const Range all{0, producer.layout().rows};
  Matrix<T> padded(pass.vectors.rows, pass.vectors.cols);
  for (Index j = 0; j < pass.vectors.rows; ++j)
    std::copy_n(pass.vectors[j], pass.vectors.cols, padded[j]);
  const Index most = std::clamp<Index>(kPartialCells / (sums.rows * sums.cols), 16, 64);
  const Index rows_per_task = round_up(ceil_div(std::max<Index>(all.size(), 1), most), 60);
  const Index tasks = ceil_div(all.size(), rows_per_task);
  std::vector<std::vector<double>> partial(tasks);
  std::vector<std::unique_ptr<FusedWorker<T>>> workers(run.threads());
  parallel_for(run, tasks, [&](Index task, int worker) {
    auto& own = workers[worker];
    if (!own)
      own = std::make_unique<FusedWorker<T>>(producer, pass, padded.as_const(), sums.rows, run);
    partial[task].resize(sums.rows * sums.cols);
    own->add(all.piece(task, rows_per_task),
             {partial[task].data(), sums.rows, sums.cols, sums.cols}, run);
  });
  for (const std::vector<double>& part : partial) {
    for (Index j = 0; j < sums.rows; ++j) {
      for (Index k = 0; k < sums.cols; ++k) sums[j][k] += part[j * sums.cols + k];
    }
  }
}

}  // namespace csim::CSIM_LEVEL
