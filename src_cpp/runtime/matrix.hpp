// Index ranges, matrix views and aligned storage.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

namespace csim {

using Index = std::int64_t;

constexpr Index kCacheLine = 64;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

template <class T>
constexpr Index kBytes = static_cast<Index>(sizeof(T));

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  // The `number`-th piece, when the range is cut into pieces of `length`.
  Range piece(Index number, Index length) const {
    const Index first = begin + number * length;
    return {first, std::min(end, first + length)};
  }
};

// A row-major matrix that someone else owns.
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;

  T* operator[](Index row) const { return data + row * stride; }
  View part(Range row_range, Range col_range) const {
    return {(*this)[row_range.begin] + col_range.begin, row_range.size(), col_range.size(), stride};
  }
  View<const T> as_const() const { return {data, rows, cols, stride}; }
};

// An owned matrix whose rows start on a cache line and are padded with zeros to the next one, so
// that kernels may read whole vectors past `cols`.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols) { reshape(rows, cols); }

  // Leaves the cells undefined, and reuses the storage when it is large enough.
  View<T> reshape(Index rows, Index cols) {
    if (rows == view_.rows && cols == view_.cols) return view_;
    const Index stride = round_up(cols, kCacheLine / kBytes<T>);
    if (rows * stride > capacity_) {
      storage_.reset(static_cast<T*>(::operator new(rows * stride * sizeof(T), kAlignment)));
      capacity_ = rows * stride;
    }
    view_ = {storage_.get(), rows, cols, stride};
    for (Index i = 0; i < rows; ++i) std::fill(view_[i] + cols, view_[i] + stride, T{});
    return view_;
  }

  T* operator[](Index row) { return view_[row]; }
  const T* operator[](Index row) const { return view_[row]; }
  View<T> view() { return view_; }
  View<const T> as_const() const { return view_.as_const(); }

 private:
  static_assert(std::is_trivial_v<T>);
  static constexpr std::align_val_t kAlignment{kCacheLine};
  struct Release {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<T, Release> storage_;
  Index capacity_ = 0;
  View<T> view_;
};

}  // namespace csim
