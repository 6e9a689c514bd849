// Gotoh's recurrence for alignments with affine gaps, in lanes of one type S.
//
// The table has a row for each letter of the query and a column for each of a member's. It is
// swept in strips of a few columns, and only the column at the strip's edge is kept. Past a
// member's end every score is 0, which raises no maximum.
#pragma once

#include "measures/sequences/lanes.simd.hpp"

namespace csim::CSIM_LEVEL {

constexpr Index kStripColumns = 4;

// An AlignmentSpec in whole numbers, if a power of two makes it so.
struct Scoring : AlignmentSpec {
  std::vector<double> transposed;
  double unit = 1;
  bool is_whole = false;
  double lowest = 0;
  double highest = 0;

  explicit Scoring(const AlignmentSpec& spec) : AlignmentSpec(spec) {
    std::vector<double*> numbers{&open, &extend, &match, &mismatch};
    for (double& score : scores) numbers.push_back(&score);
    for (int factor = 1; factor <= 64 && !is_whole; factor *= 2) {
      is_whole = true;
      for (const double* number : numbers) is_whole &= std::fmod(*number * factor, 1) == 0;
      if (is_whole) unit = 1.0 / factor;
    }
    for (double* number : numbers) *number /= unit;
    for (std::size_t i = 2; i < numbers.size(); ++i) {
      lowest = std::min(lowest, *numbers[i]);
      highest = std::max(highest, *numbers[i]);
    }
    for (Index i = 0; i < static_cast<Index>(scores.size()); ++i) {
      transposed.push_back(scores[i % alphabet * alphabet + i / alphabet]);
    }
  }

  bool has_matrix() const { return !scores.empty(); }
  // Of the scores for one strip: a vector for each column and letter, or two for each column.
  Index strip_bytes() const { return kStripColumns * kVectorBytes * (has_matrix() ? alphabet : 2); }
  double edge(Index letters) const {
    if (mode != Mode::kGlobal || letters == 0) return 0;
    return -(open + static_cast<double>(letters - 1) * extend);
  }
};

// Sequences side by side, shortest first.
struct LetterBundle {
  std::vector<Sequence<Letter>> members;
  bool swapped = false;
  // A row of scores for each strip, if they were written in advance.
  Matrix<std::byte> strips;

  Index length() const { return members.back().length; }
};

struct GotohScratch {
  Matrix<std::byte> edge;
  Matrix<std::byte> strip;
  Pacer pacer;
};

template <class S>
class Gotoh {
 public:
  // Whether no cell can leave the range of S unnoticed, for sequences of these lengths.
  static bool suits(const Scoring& scoring, Index rows, Index cols) {
    if constexpr (kIsInteger) {
      const auto most = static_cast<double>(std::numeric_limits<S>::max());
      const bool tells_letters =
          scoring.has_matrix() || scoring.alphabet <= 2 * static_cast<Index>(most);
      const double step = margin(scoring) + scoring.highest;
      if (!scoring.is_whole || !tells_letters || step > most) return false;
      if (scoring.mode == Scoring::Mode::kLocal) return true;
      const double rise = scoring.highest * static_cast<double>(std::min(rows, cols));
      const double fall = scoring.extend * static_cast<double>(rows + cols + kStripColumns);
      return std::max(rise, fall + 2 * scoring.open) + step <= most;
    }
    return true;
  }

  static void write_strip(const Scoring& scoring, const LetterBundle& bundle, Index number,
                          std::byte* strip) {
    std::memset(strip, 0, scoring.strip_bytes());
    const auto put = [strip](Index vector, Index lane, S value) {
      std::memcpy(strip + vector * kVectorBytes + lane * kBytes<S>, &value, sizeof value);
    };
    const std::vector<double>& by_member = bundle.swapped ? scoring.scores : scoring.transposed;
    for (Index lane = 0; lane < kLanes<S>; ++lane) {
      const bool is_used = lane < static_cast<Index>(bundle.members.size());
      const Sequence<Letter> member = is_used ? bundle.members[lane] : Sequence<Letter>{};
      for (Index c = 0; c < kStripColumns; ++c) {
        const Index column = number * kStripColumns + c;
        const bool inside = column < member.length;
        if (!scoring.has_matrix()) {
          put(c, lane, static_cast<S>(inside ? member.items[column] : -1));
          put(kStripColumns + c, lane, static_cast<S>(inside ? scoring.mismatch : 0));
        } else if (inside) {
          const Index alphabet = scoring.alphabet;
          const double* scores = &by_member[member.items[column] * alphabet];
          for (Index a = 0; a < alphabet; ++a)
            put(a * kStripColumns + c, lane, static_cast<S>(scores[a]));
        }
      }
    }
  }

  // Writes each member's score, or NaN if it is too large for S.
  static void align(const Scoring& scoring, const LetterBundle& bundle, Sequence<Letter> query,
                    GotohScratch& scratch, double* values) {
    if (scoring.mode == Scoring::Mode::kLocal) {
      (scoring.has_matrix() ? sweep<true, true> : sweep<true, false>)(scoring, bundle, query,
                                                                      scratch, values);
    } else if constexpr (sizeof(S) > 1) {
      (scoring.has_matrix() ? sweep<false, true> : sweep<false, false>)(scoring, bundle, query,
                                                                        scratch, values);
    }
  }

 private:
  static constexpr bool kIsInteger = std::is_integral_v<S>;
  using V = typename VectorOf<S>::Type;

  // How far a cell's candidates can lie below the least cell.
  static double margin(const Scoring& scoring) {
    return std::max(scoring.open + scoring.extend, -scoring.lowest);
  }

  CSIM_INLINE static V all(double value) { return static_cast<S>(value) - V{}; }
  CSIM_INLINE static V read(const std::byte* from, Index vector) {
    V v;
    __builtin_memcpy(&v, from + vector * kVectorBytes, sizeof v);
    return v;
  }
  CSIM_INLINE static void write(std::byte* to, Index vector, V v) {
    __builtin_memcpy(to + vector * kVectorBytes, &v, sizeof v);
  }
  // Lanes that have overflowed go on, so their sums must wrap and not be undefined.
  CSIM_INLINE static V plus(V a, V b) {
    if constexpr (kIsInteger) {
      using Wrapping = typename VectorOf<std::make_unsigned_t<S>>::Type;
      return reinterpret_cast<V>(reinterpret_cast<Wrapping>(a) + reinterpret_cast<Wrapping>(b));
    } else {
      return a + b;
    }
  }

  struct Constants {
    V zero;
    V open;
    V extend;
    V match;
  };

  // Takes the row above the strip in `cells`, and leaves the last row there.
  template <bool kLocal, bool kMatrix>
  CSIM_NOINLINE static void sweep_strip(const Constants& constants, const std::byte* strip,
                                        Sequence<Letter> query, std::byte* edge, V* cells,
                                        V& highest) {
    const auto [zero, open, extend, match] = constants;
    V best = highest;
    V next_corner = cells[0];
    V above[kStripColumns];
    V down[kStripColumns];
    CSIM_UNROLL
    for (int c = 0; c < kStripColumns; ++c) {
      above[c] = cells[c + 1];
      down[c] = plus(above[c], open);
    }
    for (Index i = 0; i < query.length; ++i) {
      const Index letter = query.items[i];
      V corner = next_corner;
      next_corner = read(edge, 2 * i);
      V across = read(edge, 2 * i + 1);
      CSIM_UNROLL
      for (int c = 0; c < kStripColumns; ++c) {
        V cell;
        if constexpr (kMatrix) {
          cell = plus(corner, read(strip, letter * kStripColumns + c));
        } else {
          const auto same = read(strip, c) == static_cast<S>(letter);
          cell = plus(corner, same ? match : read(strip, kStripColumns + c));
        }
        if constexpr (kLocal) {
          cell = max(cell, zero);
          best = max(best, cell);
        }
        cell = max(max(cell, down[c]), across);
        corner = above[c];
        above[c] = cell;
        const V opened = plus(cell, open);
        across = max(plus(across, extend), opened);
        down[c] = max(plus(down[c], extend), opened);
      }
      write(edge, 2 * i, above[kStripColumns - 1]);
      write(edge, 2 * i + 1, across);
    }
    highest = best;
    CSIM_UNROLL
    for (int c = 0; c < kStripColumns; ++c) cells[c + 1] = above[c];
  }

  template <bool kLocal, bool kMatrix>
  static void sweep(const Scoring& scoring, const LetterBundle& bundle, Sequence<Letter> query,
                    GotohScratch& scratch, double* values) {
    // Local scores are never negative, so they count up from near the bottom of the range.
    const double zero = kLocal && kIsInteger ? std::numeric_limits<S>::min() + margin(scoring) : 0;
    const double limit = static_cast<double>(std::numeric_limits<S>::max()) - scoring.highest;
    const Constants constants{all(zero), all(-scoring.open), all(-scoring.extend),
                              all(scoring.match)};
    const auto count = static_cast<Index>(bundle.members.size());
    std::byte* edge = scratch.edge.reshape(1, 2 * query.length * kVectorBytes)[0];
    for (Index i = 0; i < query.length; ++i) {
      const V cell = kLocal ? constants.zero : all(scoring.edge(i + 1));
      write(edge, 2 * i, cell);
      write(edge, 2 * i + 1, plus(cell, constants.open));
    }
    std::fill_n(values, count, scoring.edge(query.length));
    V best = constants.zero;
    Index ended = 0;
    Index overflowed = 0;
    for (Index number = 0; number < ceil_div(bundle.length(), kStripColumns); ++number) {
      const Index first = number * kStripColumns;
      V cells[kStripColumns + 1];
      for (Index c = 0; c <= kStripColumns; ++c)
        cells[c] = kLocal ? constants.zero : all(scoring.edge(first + c));
      sweep_strip<kLocal, kMatrix>(constants, strip_of(scoring, bundle, number, scratch), query,
                                   edge, cells, best);
      scratch.pacer.count(kStripColumns * query.length);
      if constexpr (kLocal) {
        while (overflowed < count && best[overflowed] > limit) ++overflowed;
        if (overflowed == count) break;
      } else {
        for (Index c = 1; c <= kStripColumns; ++c) best = max(best, cells[c]);
        for (; ended < count && bundle.members[ended].length <= first + kStripColumns; ++ended) {
          const Index length = bundle.members[ended].length;
          if (length > 0) values[ended] = cells[length - first][ended];
        }
      }
    }
    if (scoring.mode == Scoring::Mode::kGlobal) return;
    // A path that ends at a member's last column runs on for free to the last row or this edge.
    for (Index i = 0; !kLocal && i < query.length; ++i) best = max(best, read(edge, 2 * i));
    for (Index lane = 0; lane < count; ++lane) {
      values[lane] = best[lane] > limit ? std::nan("") : best[lane] - zero;
    }
  }

  static const std::byte* strip_of(const Scoring& scoring, const LetterBundle& bundle, Index number,
                                   GotohScratch& scratch) {
    if (bundle.strips.as_const().rows > 0) return bundle.strips[number];
    std::byte* strip = scratch.strip.reshape(1, scoring.strip_bytes())[0];
    write_strip(scoring, bundle, number, strip);
    return strip;
  }
};

}  // namespace csim::CSIM_LEVEL
