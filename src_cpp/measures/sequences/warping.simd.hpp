// Dynamic time warping: the root of the least sum of squared differences along a monotone path.
//
// The table has a row for each step of the query and a column for each of a member's. It is swept
// in strips of a few columns, and only the column at the strip's edge is kept.
#pragma once

#include "measures/sequences/lanes.simd.hpp"

namespace csim::CSIM_LEVEL {

// The cells with lowest <= column - row <= highest. It widens by the difference in lengths, so
// that a path always exists.
struct Band {
  Index lowest;
  Index highest;

  Band(Index radius, Index rows, Index cols)
      : lowest(radius < 0 ? -rows : std::max(-rows, -radius - std::max<Index>(0, rows - cols))),
        highest(radius < 0 ? cols : std::min(cols, radius + std::max<Index>(0, cols - rows))) {}
};

// One pair, in a type wide enough for the squares of any input.
template <class T>
CSIM_NOINLINE double warp_slowly(const WarpingSpec& spec, Sequence<T> a, Sequence<T> b,
                                 Pacer& pacer) {
  constexpr long double kFar = std::numeric_limits<long double>::infinity();
  const Band band(spec.radius, a.length, b.length);
  std::vector<long double> cells(b.length + 1, kFar);
  cells[0] = 0;
  for (Index i = 0; i < a.length; ++i) {
    const Range cols{std::max<Index>(0, i + band.lowest), std::min(b.length, i + band.highest + 1)};
    long double corner = std::exchange(cells[cols.begin], kFar);
    for (Index j = cols.begin; j < cols.end; ++j) {
      long double cell = std::min({corner, cells[j], cells[j + 1]});
      for (Index k = 0; k < spec.channels; ++k) {
        const long double x = a.items[i * spec.channels + k];
        const long double difference = x - b.items[j * spec.channels + k];
        cell += difference * difference;
      }
      corner = std::exchange(cells[j + 1], cell);
    }
    pacer.count(cols.size() * spec.channels);
  }
  return static_cast<double>(std::sqrt(cells.back()));
}

template <class T>
class Warper {
 public:
  using Item = T;
  struct Packed {
    std::vector<Sequence<T>> members;
    // A row for each strip, with a vector for each channel and column.
    Matrix<T> strips;
  };

  explicit Warper(WarpingSpec spec) : spec_(spec) {}

  Index lanes() const { return kLanes<T>; }
  double nanoseconds_per_cell() const {
    return (0.4 + 0.3 * static_cast<double>(spec_.channels)) / kLanes<T>;
  }
  Index packed_bytes(Index length) const { return length * spec_.channels * kVectorBytes; }

  Packed pack(std::vector<Sequence<T>> members, bool /*swapped*/) const {
    Packed packed{std::move(members), {}};
    const View<T> strips = packed.strips.reshape(ceil_div(packed.members.back().length, kColumns),
                                                 spec_.channels * kColumns * kLanes<T>);
    for (Index number = 0; number < strips.rows; ++number)
      std::fill_n(strips[number], strips.cols, 0);
    for (Index lane = 0; lane < static_cast<Index>(packed.members.size()); ++lane) {
      const Sequence<T> member = packed.members[lane];
      for (Index j = 0; j < member.length; ++j) {
        for (Index k = 0; k < spec_.channels; ++k) {
          strips[j / kColumns][(k * kColumns + j % kColumns) * kLanes<T> + lane] =
              member.items[j * spec_.channels + k];
        }
      }
    }
    return packed;
  }

  class Workspace {
   public:
    Workspace(const Warper& warper, Run& run) : spec_(warper.spec_), pacer_(run) {}

    void compare(const Packed& packed, Sequence<T> query, double* values) {
      const auto count = static_cast<Index>(packed.members.size());
      const Index lowest = Band(spec_.radius, query.length, packed.members[0].length).lowest;
      const Index highest = Band(spec_.radius, query.length, packed.members.back().length).highest;
      const T* walls = spec_.radius < 0 ? nullptr : build_walls(packed, query, lowest, highest);
      T* edge = edge_.reshape(1, query.length * kLanes<T>)[0];
      std::fill_n(edge, query.length * kLanes<T>, kFar);
      const bool is_single = spec_.channels == 1;
      const auto sweep = walls == nullptr
                             ? (is_single ? sweep_strip<false, true> : sweep_strip<false, false>)
                             : (is_single ? sweep_strip<true, true> : sweep_strip<true, false>);
      for (Index first = 0, ended = 0; ended < count; first += kColumns) {
        const Range rows{std::max<Index>(0, first - highest),
                         std::min(query.length, first + kColumns - lowest)};
        V cells[kColumns + 1];
        std::fill_n(cells, kColumns + 1, splat<V>(kFar));
        if (first == 0) cells[0] = V{};
        if (rows.begin > 0) cells[0] = load(edge + (rows.begin - 1) * kLanes<T>);
        sweep(packed.strips[first / kColumns], query.items, spec_.channels, rows,
              walls == nullptr ? nullptr : walls + first * kLanes<T>, edge, cells);
        pacer_.count(kColumns * rows.size() * spec_.channels);
        for (; ended < count && packed.members[ended].length <= first + kColumns; ++ended) {
          const Sequence<T> member = packed.members[ended];
          values[ended] = root(cells[member.length - first][ended], query, member);
        }
      }
    }

   private:
    // Gives a vector for each column - row, which is infinite in the lanes whose band lacks it.
    const T* build_walls(const Packed& packed, Sequence<T> query, Index lowest, Index highest) {
      const Index first = lowest - kColumns;
      const Index count = highest + kColumns - first;
      T* walls = walls_.reshape(1, count * kLanes<T>)[0];
      std::fill_n(walls, count * kLanes<T>, kFar);
      for (Index lane = 0; lane < static_cast<Index>(packed.members.size()); ++lane) {
        const Band band(spec_.radius, query.length, packed.members[lane].length);
        for (Index d = band.lowest; d <= band.highest; ++d)
          walls[(d - first) * kLanes<T> + lane] = 0;
      }
      return walls - first * kLanes<T>;
    }

    double root(T total, Sequence<T> query, Sequence<T> member) {
      constexpr T kTrusted = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
      const bool underflowed = total < kTrusted && (has_tiny(query) || has_tiny(member));
      if (underflowed || total == kFar) return warp_slowly(spec_, query, member, pacer_);
      return std::sqrt(total);
    }

    // Without such values, no difference is small enough for its square to underflow.
    bool has_tiny(Sequence<T> series) const {
      const T tiny =
          4 * std::sqrt(std::numeric_limits<T>::min()) / std::numeric_limits<T>::epsilon();
      for (Index i = 0; i < series.length * spec_.channels; ++i) {
        if (series.items[i] != 0 && std::abs(series.items[i]) < tiny) return true;
      }
      return false;
    }

    WarpingSpec spec_;
    Pacer pacer_;
    Matrix<T> edge_;
    Matrix<T> walls_;
  };

 private:
  using V = Vec<T>;
  static constexpr Index kColumns = 6;
  static constexpr T kFar = std::numeric_limits<T>::infinity();

  // Takes the row above the strip in `cells`, and leaves the last row there.
  template <bool kBanded, bool kSingle>
  CSIM_NOINLINE static void sweep_strip(const T* strip, const T* query, Index channels, Range rows,
                                        const T* walls, T* edge, V* cells) {
    V next_corner = cells[0];
    V above[kColumns];
    CSIM_UNROLL
    for (int c = 0; c < kColumns; ++c) above[c] = cells[c + 1];
    for (Index i = rows.begin; i < rows.end; ++i) {
      V costs[kColumns];
      CSIM_UNROLL
      for (int c = 0; c < kColumns; ++c)
        costs[c] = kBanded ? load(walls + (c - i) * kLanes<T>) : V{};
      for (Index k = 0; k < (kSingle ? 1 : channels); ++k) {
        const V x = splat<V>(query[kSingle ? i : i * channels + k]);
        CSIM_UNROLL
        for (int c = 0; c < kColumns; ++c) {
          const V difference = x - load(strip + (k * kColumns + c) * kLanes<T>);
          costs[c] += difference * difference;
        }
      }
      V corner = next_corner;
      V left = next_corner = load(edge + i * kLanes<T>);
      CSIM_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        left = costs[c] + min(min(corner, above[c]), left);
        corner = above[c];
        above[c] = left;
      }
      store(edge + i * kLanes<T>, left);
    }
    CSIM_UNROLL
    for (int c = 0; c < kColumns; ++c) cells[c + 1] = above[c];
  }

  WarpingSpec spec_;
};

template <class T>
std::shared_ptr<SequenceLandmarks<T, T>> prepare_warping(const WarpingSpec& spec,
                                                         const Sequences<T>& landmarks, Run& run) {
  return std::make_shared<LaneLandmarks<T, Warper<T>>>(Warper<T>(spec), landmarks, run);
}

}  // namespace csim::CSIM_LEVEL
