// A matrix lies in panels of a few columns, which are both operands of one kernel as they are. So
// nothing is packed or copied on the way, which is most of LAPACK's time below a thousand rows.
// No sum's order depends on the number of threads.
#pragma once

#include "linalg/cholesky.hpp"
#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
class Cholesky {
 public:
  static constexpr int kVectors = 3;
  static constexpr Index kWidth = kVectors * kLanes<T>;

  // Panel p has the rows down to the diagonal's, and the identity beyond the matrix.
  static Index storage_rows(Index size) { return offset(ceil_div(size, kWidth)) / kWidth; }

  template <class Source>
  static bool factor(View<const Source> matrix, double ridge, T* upper, Run& run) {
    const Range all{0, ceil_div(matrix.rows, kWidth)};
    for (Index number = 0; number < ceil_div(all.size(), kBand); ++number) {
      const Range band = all.piece(number, kBand);
      const Range above{0, band.begin * kWidth};
      parallel_for(run, all.end - band.begin, [&](Index task, int /*worker*/) {
        const Index p = band.begin + task;
        const Range tiles{band.begin, std::min(band.end, p + 1)};
        read(matrix, ridge, {above.end, tiles.end * kWidth}, p, upper + offset(p));
        subtract_above(upper, tiles, above, upper + offset(p));
      });
      for (Index p = band.begin; p < band.end; ++p) {
        substitute(upper, {band.begin, p}, upper + offset(p));
        if (!factor_tile(above.end, p, upper + offset(p))) return false;
      }
      parallel_for(run, all.end - band.end, [&](Index task, int /*worker*/) {
        substitute(upper, band, upper + offset(band.end + task));
      });
    }
    return true;
  }

  static void solve(const T* upper, View<double> columns, Run& run) {
    const Range panels{0, ceil_div(columns.rows, kWidth)};
    parallel_for(run, ceil_div(columns.cols, kLanes<T>), [&](Index task, int /*worker*/) {
      const View<double> own =
          columns.part({0, columns.rows}, Range{0, columns.cols}.piece(task, kLanes<T>));
      Matrix<T> storage = zeros(panels.end * kWidth * kLanes<T>);
      T* x = storage[0];
      for (Index i = 0; i < own.rows; ++i) std::copy_n(own[i], own.cols, x + i * kLanes<T>);
      forward<1>(upper, panels, x, run);
      backward(upper, panels, x);
      for (Index i = 0; i < own.rows; ++i) std::copy_n(x + i * kLanes<T>, own.cols, own[i]);
    });
  }

  static void invert_rows(const T* upper, Index size, const Index* rows, Index count,
                          double* squares, View<T> root, Run& run) {
    const Index height = round_up(size, kWidth);
    Matrix<T> storage(run.threads(), height * kWidth);
    parallel_for(run, ceil_div(count, kWidth), [&](Index task, int worker) {
      const Range own = Range{0, count}.piece(task, kWidth);
      T* x = storage[worker];
      const Index first = solve_units(upper, height, rows + own.begin, own.size(), x, run);
      double sums[kWidth] = {};
      for (Index k = first; k < size; ++k) {
        for (Index j = 0; j < kWidth; ++j)
          sums[j] += static_cast<double>(x[k * kWidth + j]) * x[k * kWidth + j];
      }
      std::copy_n(sums, own.size(), squares + own.begin);
      for (Index j = 0; j < own.size() && root.data != nullptr; ++j) {
        T* row = root[own.begin + j];
        std::fill_n(row, first, T{});
        for (Index k = first; k < size; ++k) row[k] = x[k * kWidth + j];
      }
    });
  }

  static void invert(const T* upper, View<T> inverse, Run& run) {
    const Index height = round_up(inverse.rows, kWidth);
    Matrix<T> root(height / kWidth, height * kWidth);
    parallel_for(run, height / kWidth, [&](Index p, int /*worker*/) {
      Index rows[kWidth];
      std::iota(rows, rows + kWidth, p * kWidth);
      solve_units(upper, height, rows, kWidth, root[p], run);
    });
    multiply(root, root, inverse.rows, true, inverse, run);
  }

  static void symmetric_product(View<const T> left, View<const T> right, View<T> product,
                                Run& run) {
    multiply(in_panels(left), in_panels(right), left.rows, false, product, run);
  }

 private:
  using V = Vec<T>;
  // A group of rows divides a tile, and its sums fill the registers.
  static constexpr int kGroup = kVectorRegisters >= 32 && kWidth % 8 == 0 ? 8
                                : kWidth % 4 == 0                         ? 4
                                                                          : 3;
  // So many rows of a panel stay in the first cache, and so many tiles share them there.
  static constexpr Index kDepth = 16384 / (kWidth * kBytes<T>);
  static constexpr Index kBand = 192 / kWidth;

  static constexpr Index offset(Index panel) { return panel * (panel + 1) / 2 * kWidth * kWidth; }

  static Matrix<T> zeros(Index count) {
    Matrix<T> storage(1, count);
    std::fill_n(storage[0], count, T{});
    return storage;
  }

  // out[i] -= Σ a(i, k) b[k], for a group of rows of kCount vectors. a(i, k) is a tile's cell in
  // row k and column i, or with kByRows the other way round.
  template <int kCount, bool kByRows = false>
  CSIM_NOINLINE static void subtract(const T* a, const T* b, Index depth, T* out) {
    V sums[kGroup][kCount] = {};
    for (Index k = 0; k < depth; ++k) {
      V row[kCount];
      CSIM_UNROLL
      for (int v = 0; v < kCount; ++v) row[v] = load(b + (k * kCount + v) * kLanes<T>);
      CSIM_UNROLL
      for (int i = 0; i < kGroup; ++i) {
        const V factor = splat<V>(kByRows ? a[i * kWidth + k] : a[k * kWidth + i]);
        CSIM_UNROLL
        for (int v = 0; v < kCount; ++v) sums[i][v] += factor * row[v];
      }
    }
    CSIM_UNROLL
    for (int i = 0; i < kGroup; ++i) {
      CSIM_UNROLL
      for (int v = 0; v < kCount; ++v) {
        T* to = out + (i * kCount + v) * kLanes<T>;
        store(to, load(to) - sums[i][v]);
      }
    }
  }

  // tile -= aᵀb, over some rows of two panels.
  template <int kCount = kVectors>
  static void subtract_tile(const T* a, const T* b, Range rows, T* tile) {
    constexpr Index kCols = kCount * kLanes<T>;
    for (Index number = 0; number < ceil_div(rows.size(), kDepth); ++number) {
      const Range some = rows.piece(number, kDepth);
      for (Index i = 0; i < kWidth; i += kGroup) {
        subtract<kCount>(a + some.begin * kWidth + i, b + some.begin * kCols, some.size(),
                         tile + i * kCols);
      }
    }
  }

  static void subtract_above(const T* upper, Range tiles, Range rows, T* x) {
    for (Index number = 0; number < ceil_div(rows.size(), kDepth); ++number) {
      for (Index q = tiles.begin; q < tiles.end; ++q)
        subtract_tile(upper + offset(q), x, rows.piece(number, kDepth), x + q * kWidth * kWidth);
    }
  }

  // Row i of x, less its multiples of the rows before it in its group. `own` is U's column i.
  template <int kCount>
  CSIM_INLINE static void eliminate(const T* own, Index i, const T* x, V* row) {
    CSIM_UNROLL
    for (int v = 0; v < kCount; ++v) row[v] = load(x + (i * kCount + v) * kLanes<T>);
    for (Index k = i - i % kGroup; k < i; ++k) {
      CSIM_UNROLL
      for (int v = 0; v < kCount; ++v)
        row[v] -= own[k * kWidth] * load(x + (k * kCount + v) * kLanes<T>);
    }
  }

  // Solves Uᵀx = x for the rows of tile q, where those from `first` on have yet to be subtracted.
  template <int kCount>
  static void solve_tile(const T* upper, Index first, Index q, T* x) {
    constexpr Index kCols = kCount * kLanes<T>;
    const Index top = q * kWidth;
    const T* panel = upper + offset(q);
    subtract_tile<kCount>(panel, x, {first, top}, x + top * kCols);
    const T* tile = panel + top * kWidth;
    x += top * kCols;
    for (Index i = 0; i < kWidth; ++i) {
      if (i % kGroup == 0 && i > 0) subtract<kCount>(tile + i, x, i, x + i * kCols);
      V row[kCount];
      eliminate<kCount>(tile + i, i, x, row);
      CSIM_UNROLL
      for (int v = 0; v < kCount; ++v)
        store(x + i * kCols + v * kLanes<T>, row[v] * tile[i * kWidth + i]);
    }
  }

  static void substitute(const T* upper, Range tiles, T* x) {
    for (Index q = tiles.begin; q < tiles.end; ++q)
      solve_tile<kVectors>(upper, tiles.begin * kWidth, q, x);
  }

  template <int kCount>
  static void forward(const T* upper, Range tiles, T* x, Run& run) {
    for (Index q = tiles.begin; q < tiles.end; ++q) {
      solve_tile<kCount>(upper, tiles.begin * kWidth, q, x);
      if (q % kBand == 0) run.checkpoint();
    }
  }

  // Solves Ux = x, for rows of one vector.
  static void backward(const T* upper, Range tiles, T* x) {
    for (Index p = tiles.end - 1; p >= tiles.begin; --p) {
      const T* panel = upper + offset(p);
      const T* tile = panel + p * kWidth * kWidth;
      T* own = x + p * kWidth * kLanes<T>;
      for (Index k = kWidth - 1; k >= 0; --k) {
        const V solved = load(own + k * kLanes<T>) * tile[k * kWidth + k];
        store(own + k * kLanes<T>, solved);
        for (Index i = 0; i < k; ++i)
          store(own + i * kLanes<T>, load(own + i * kLanes<T>) - tile[i * kWidth + k] * solved);
      }
      for (Index i = 0; i < p * kWidth; i += kGroup)
        subtract<1, true>(panel + i * kWidth, own, kWidth, x + i * kLanes<T>);
    }
  }

  // The diagonal holds its reciprocals, since every later step divides by it.
  static bool factor_tile(Index first, Index p, T* panel) {
    T* tile = panel + p * kWidth * kWidth;
    subtract_tile(panel, panel, {first, p * kWidth}, tile);
    for (Index i = 0; i < kWidth; ++i) {
      T* own = tile + i * kWidth;
      if (i % kGroup == 0 && i > 0) subtract<kVectors>(tile + i, tile, i, own);
      V row[kVectors];
      eliminate<kVectors>(tile + i, i, tile, row);
      std::memcpy(own, row, sizeof row);
      if (!(own[i] > 0 && own[i] <= std::numeric_limits<T>::max())) return false;
      const T reciprocal = 1 / std::sqrt(own[i]);
      for (int v = 0; v < kVectors; ++v) store(own + v * kLanes<T>, row[v] * reciprocal);
      std::fill_n(own, i, T{});
      own[i] = reciprocal;
    }
    return true;
  }

  template <class Source>
  static void read(View<const Source> matrix, double ridge, Range rows, Index p, T* panel) {
    const Range cols = Range{0, matrix.cols}.piece(p, kWidth);
    for (Index i = rows.begin; i < rows.end; ++i) {
      T* to = panel + i * kWidth;
      const Index count = i < matrix.rows ? cols.size() : 0;
      if (count > 0) std::copy_n(matrix[i] + cols.begin, count, to);
      std::fill(to + count, to + kWidth, T{});
      if (i >= cols.begin) to[i - cols.begin] += count > 0 ? static_cast<T>(ridge) : 1;
    }
  }

  // Fills a panel with these columns of U⁻ᵀ. They are 0 above the row that it returns, and those
  // rows are left as they were.
  static Index solve_units(const T* upper, Index height, const Index* rows, Index count, T* x,
                           Run& run) {
    const Index first = rows[0] - rows[0] % kWidth;
    std::fill(x + first * kWidth, x + height * kWidth, T{});
    for (Index j = 0; j < count; ++j) x[rows[j] * kWidth + j] = 1;
    forward<kVectors>(upper, {first / kWidth, height / kWidth}, x, run);
    return first;
  }

  static Matrix<T> in_panels(View<const T> matrix) {
    Matrix<T> panels(ceil_div(matrix.cols, kWidth), matrix.rows * kWidth);
    for (Index p = 0; p * kWidth < matrix.cols; ++p) {
      const Range cols = Range{0, matrix.cols}.piece(p, kWidth);
      for (Index k = 0; k < matrix.rows; ++k) {
        T* to = panels[p] + k * kWidth;
        std::fill(std::copy_n(matrix[k] + cols.begin, cols.size(), to), to + kWidth, T{});
      }
    }
    return panels;
  }

  static void multiply(const Matrix<T>& left, const Matrix<T>& right, Index depth, bool are_lower,
                       View<T> product, Run& run) {
    const Range all{0, product.rows};
    const Index count = ceil_div(all.size(), kWidth);
    parallel_for(run, count, [&](Index task, int /*worker*/) {
      const Index p = count - 1 - task;
      const Range cols = all.piece(p, kWidth);
      for (Index q = 0; q <= p; ++q) {
        alignas(kCacheLine) T tile[kWidth][kWidth] = {};
        subtract_tile(left[q], right[p], {are_lower ? cols.begin : 0, depth}, &tile[0][0]);
        const Range rows = all.piece(q, kWidth);
        for (Index i = 0; i < rows.size(); ++i) {
          for (Index j = 0; j < cols.size(); ++j)
            product[rows.begin + i][cols.begin + j] = -tile[i][j];
        }
        for (Index j = 0; j < cols.size(); ++j) {
          for (Index i = 0; i < (q < p ? kWidth : j); ++i)
            product[cols.begin + j][rows.begin + i] = -tile[i][j];
        }
      }
    });
  }
};

template <class T>
constexpr CholeskyKernels<T> kCholesky{Cholesky<T>::kWidth,
                                       Cholesky<T>::storage_rows,
                                       Cholesky<T>::template factor<float>,
                                       Cholesky<T>::template factor<double>,
                                       Cholesky<T>::solve,
                                       Cholesky<T>::invert_rows,
                                       Cholesky<T>::invert,
                                       Cholesky<T>::symmetric_product};

}  // namespace csim::CSIM_LEVEL
