// The kernel of DTW, ADTW and MSM, which differ only in their recurrence.
//
// The table has a row for each step of the query and a column for each of a member's. It is swept
// in strips of a few columns, and only the column at the strip's edge is kept.
#pragma once

#include "measures/sequences/lanes.simd.hpp"
#include "measures/sequences/recurrences.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
class Warper {
  using V = Vec<T>;
  struct Kernel {
    void (*sweep)(const WarpingSpec&, const T*, const T*, Range, const T*, T*, V*);
    Index planes;
    bool has_walls;
  };

 public:
  using Item = T;
  struct Packed {
    std::vector<Sequence<T>> members;
    // A row for each strip, with a vector for each channel, column and plane.
    Matrix<T> strips;
  };

  explicit Warper(WarpingSpec spec) : spec_(spec), kernel_(choose_kernel(spec)) {}

  Index lanes() const { return kLanes<T>; }
  double nanoseconds_per_cell() const {
    return (0.4 + 0.3 * static_cast<double>(spec_.channels * kernel_.planes)) / kLanes<T>;
  }
  Index packed_bytes(Index length) const {
    return length * spec_.channels * kernel_.planes * kVectorBytes;
  }

  Packed pack(std::vector<Sequence<T>> members, bool /*swapped*/) const {
    Packed packed{std::move(members), {}};
    const Index channels = spec_.channels;
    const Index planes = kernel_.planes;
    const T penalty = share_of_penalty(spec_);
    const View<T> strips = packed.strips.reshape(ceil_div(packed.members.back().length, kColumns),
                                                 channels * kColumns * planes * kLanes<T>);
    for (Index number = 0; number < strips.rows; ++number)
      std::fill_n(strips[number], strips.cols, 0);
    for (Index lane = 0; lane < static_cast<Index>(packed.members.size()); ++lane) {
      const Sequence<T> member = packed.members[lane];
      for (Index j = 0; j < member.length; ++j) {
        for (Index k = 0; k < channels; ++k) {
          T* place = strips[j / kColumns] + (k * kColumns + j % kColumns) * planes * kLanes<T>;
          place[lane] = member.items[j * channels + k];
          if (planes == 1) continue;
          const T before = member.items[std::max<Index>(j - 1, 0) * channels + k];
          const auto step = Step<T>::after(before, place[lane], penalty);
          place[kLanes<T> + lane] = step.direction;
          place[2 * kLanes<T> + lane] = step.limit;
        }
      }
    }
    return packed;
  }

  class Workspace {
   public:
    Workspace(const Warper& warper, Run& run)
        : spec_(warper.spec_), kernel_(warper.kernel_), run_(run), pacer_(run) {}

    void compare(const Packed& packed, Sequence<T> query, double* values) {
      const auto count = static_cast<Index>(packed.members.size());
      const Index lowest = Band(spec_.radius, query.length, packed.members[0].length).lowest;
      const Index highest = Band(spec_.radius, query.length, packed.members.back().length).highest;
      const T* walls = kernel_.has_walls ? build_walls(packed, query, lowest, highest) : nullptr;
      T* edge = edge_.reshape(1, query.length * kLanes<T>)[0];
      std::fill_n(edge, query.length * kLanes<T>, kFar);
      for (Index first = 0, ended = 0; ended < count; first += kColumns) {
        const Range rows{std::max<Index>(0, first - highest),
                         std::min(query.length, first + kColumns - lowest)};
        V cells[kColumns + 1];
        std::fill_n(cells, kColumns + 1, splat<V>(kFar));
        if (first == 0) cells[0] = V{};
        if (rows.begin > 0) cells[0] = load(edge + (rows.begin - 1) * kLanes<T>);
        kernel_.sweep(spec_, packed.strips[first / kColumns], query.items, rows,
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
      const bool underflowed =
          total < kTrusted && (has_tiny_penalty() || has_tiny(query) || has_tiny(member));
      if (underflowed || total == kFar) return warp_slowly(spec_, query, member, run_);
      if (spec_.power == 2) return std::sqrt(total);
      return spec_.power == 1 ? total : std::pow(static_cast<double>(total), 1 / spec_.power);
    }

    bool has_tiny_penalty() const { return spec_.penalty > 0 && spec_.penalty < kTrusted; }

    // Without such values, no difference is small enough for its power to underflow.
    bool has_tiny(Sequence<T> series) const {
      const double tiny = 4 * std::pow(std::numeric_limits<T>::min(), 1 / spec_.power) /
                          std::numeric_limits<T>::epsilon();
      for (Index i = 0; i < series.length * spec_.channels; ++i) {
        if (series.items[i] != 0 && std::abs(series.items[i]) < tiny) return true;
      }
      return false;
    }

    WarpingSpec spec_;
    Kernel kernel_;
    Run& run_;
    Pacer pacer_;
    Matrix<T> edge_;
    Matrix<T> walls_;
  };

 private:
  static constexpr Index kColumns = 6;
  static constexpr T kFar = std::numeric_limits<T>::infinity();
  static constexpr T kTrusted = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();

  static T share_of_penalty(const WarpingSpec& spec) {
    return static_cast<T>(spec.penalty / static_cast<double>(spec.channels));
  }

  static Kernel choose_kernel(const WarpingSpec& spec) {
    if (spec.is_msm) return kernel_of<Msm<V>>(spec);
    if (spec.power == 1) return kernel_of<Adtw<V, Size>>(spec);
    if (spec.power != 2) return {sweep_strip<Adtw<V, AnyPower>, true, false>, 1, true};
    return spec.penalty == 0 ? kernel_of<Dtw<V>>(spec) : kernel_of<Adtw<V, Square>>(spec);
  }

  template <class Recurrence>
  static Kernel kernel_of(const WarpingSpec& spec) {
    constexpr Index kPlanes = Recurrence::kPlanes;
    const bool is_banded = spec.radius >= 0;
    if (spec.channels > 1) {
      return {
          is_banded ? sweep_strip<Recurrence, true, false> : sweep_strip<Recurrence, false, false>,
          kPlanes, is_banded};
    }
    return {is_banded ? sweep_strip<Recurrence, true, true> : sweep_strip<Recurrence, false, true>,
            kPlanes, is_banded};
  }

  CSIM_INLINE static Step<V> row_step(const T* channel, Index i, Index channels, V penalty) {
    const V before = splat<V>(channel[std::max<Index>(i - 1, 0) * channels]);
    return Step<V>::after(before, splat<V>(channel[i * channels]), penalty);
  }

  template <Index kPlanes>
  CSIM_INLINE static Step<V> column_step(const T* strip, Index position) {
    const T* place = strip + position * kPlanes * kLanes<T>;
    Step<V> column{load(place), V{}, V{}};
    if constexpr (kPlanes > 1) {
      column.direction = load(place + kLanes<T>);
      column.limit = load(place + 2 * kLanes<T>);
    }
    return column;
  }

  // Takes the row above the strip in `cells`, and leaves the last row there.
  template <class Recurrence, bool kBanded, bool kSingle>
  CSIM_NOINLINE static void sweep_strip(const WarpingSpec& spec, const T* strip, const T* query,
                                        Range rows, const T* walls, T* edge, V* cells) {
    constexpr Index kPlanes = Recurrence::kPlanes;
    const Recurrence recurrence(spec);
    const Index channels = kSingle ? 1 : spec.channels;
    const Index last = channels - 1;
    const V penalty = splat<V>(share_of_penalty(spec));
    V next_corner = cells[0];
    V above[kColumns];
    CSIM_UNROLL
    for (int c = 0; c < kColumns; ++c) above[c] = cells[c + 1];
    for (Index i = rows.begin; i < rows.end; ++i) {
      typename Recurrence::Costs costs[kColumns];
      CSIM_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        costs[c] = recurrence.start(kBanded ? load(walls + (c - i) * kLanes<T>)
                                            : splat<V>(Recurrence::kNoWall));
      }
      for (Index k = 0; k < last; ++k) {
        const Step<V> row = row_step(query + k, i, channels, penalty);
        CSIM_UNROLL
        for (int c = 0; c < kColumns; ++c)
          recurrence.add(costs[c], row, column_step<kPlanes>(strip, k * kColumns + c));
      }
      // The last channel is added cell by cell, so that its costs need not all be in registers.
      const Step<V> row = row_step(query + last, i, channels, penalty);
      V corner = next_corner;
      V left = next_corner = load(edge + i * kLanes<T>);
      CSIM_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        recurrence.add(costs[c], row, column_step<kPlanes>(strip, last * kColumns + c));
        left = recurrence.cell(costs[c], corner, above[c], left);
        corner = above[c];
        above[c] = left;
      }
      store(edge + i * kLanes<T>, left);
    }
    CSIM_UNROLL
    for (int c = 0; c < kColumns; ++c) cells[c + 1] = above[c];
  }

  WarpingSpec spec_;
  Kernel kernel_;
};

template <class T>
std::shared_ptr<SequenceLandmarks<T, T>> prepare_warping(const WarpingSpec& spec,
                                                         const Sequences<T>& landmarks, Run& run) {
  return std::make_shared<LaneLandmarks<T, Warper<T>>>(Warper<T>(spec), landmarks, run);
}

}  // namespace csim::CSIM_LEVEL
