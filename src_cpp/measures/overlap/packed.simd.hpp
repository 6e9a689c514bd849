// The Jaccard index of rows of zeros and ones, packed into bits.
#pragma once

#include "runtime/bits.simd.hpp"

namespace csim::CSIM_LEVEL {

// Columns are packed in groups. Column k of a group is bit k / 64 of its byte k % 64, an order in
// which packing needs no shuffles.
constexpr Index kGroupBytes = 64;
constexpr Index kGroupBits = 8 * kGroupBytes;

// Says whether all cells were 0 or 1.
template <class Cell>
CSIM_INLINE bool pack_group(const Cell* cells, std::uint8_t* to) {
  // As wide as a cell, so that the loop stays in one kind of vector.
  using Field =
      std::conditional_t<sizeof(Cell) == 1, std::uint8_t,
                         std::conditional_t<sizeof(Cell) == 4, std::uint32_t, std::uint64_t>>;
  using Fields = typename VectorOf<Field>::Type;
  using Cells = typename VectorOf<Cell>::Type;
  Fields valid = ~Fields{};
  for (Index k = 0; k < kGroupBytes; k += kLanes<Cell>) {
    Fields packed{};
    CSIM_UNROLL
    for (int bit = 0; bit < 8; ++bit) {
      Cells some;
      std::memcpy(&some, cells + bit * kGroupBytes + k, sizeof some);
      const auto is_one = reinterpret_cast<Fields>(some == 1);
      valid &= is_one | reinterpret_cast<Fields>(some == 0);
      const auto mask = static_cast<Field>(std::uint64_t{1} << bit);
      packed |= is_one & mask;
    }
    typedef std::uint8_t Bytes __attribute__((vector_size(kLanes<Cell>)));
    const Bytes bytes = __builtin_convertvector(packed, Bytes);
    std::memcpy(to + k, &bytes, sizeof bytes);
  }
  std::uint64_t parts[kVectorBytes / 8];
  std::memcpy(parts, &valid, sizeof parts);
  std::uint64_t all = ~std::uint64_t{};
  for (const std::uint64_t part : parts) all &= part;
  return ~all == 0;
}

template <class Cell>
CSIM_NOINLINE bool pack_dense(const Cell* row, Index width, std::uint8_t* to) {
  Cell last[kGroupBits];
  for (Index first = 0; first < width; first += kGroupBits) {
    const Cell* cells = row + first;
    if (width - first < kGroupBits) {
      std::fill(std::copy(cells, row + width, last), last + kGroupBits, Cell{});
      cells = last;
    }
    if (!pack_group(cells, to + first / 8)) return false;
  }
  return true;
}

inline Index words_for(Index width) { return round_up(width, kGroupBits) / 32; }

// Returns the number of ones, or -1 if the row has other values than 0 and 1.
template <class T>
std::int32_t pack_row(const FingerprintRows<T>& rows, Index row, Word* words) {
  auto* bytes = reinterpret_cast<std::uint8_t*>(words);
  const Index count = words_for(rows.cols);
  if (rows.is_sparse()) {
    std::fill_n(words, count, 0);
    for (Index at = rows.sparse.offsets[row]; at < rows.sparse.offsets[row + 1]; ++at) {
      const Index k = rows.sparse.columns[at];
      if (rows.sparse.values[at] == 0) continue;
      if (rows.sparse.values[at] != 1) return -1;
      bytes[k / kGroupBits * kGroupBytes + k % kGroupBytes] |= 1U << (k % kGroupBits / kGroupBytes);
    }
  } else if (rows.bytes.data != nullptr ? !pack_dense(rows.bytes[row], rows.cols, bytes)
                                        : !pack_dense(rows.numbers[row], rows.cols, bytes)) {
    return -1;
  }
  Words ones{};
  for (Index k = 0; k < count; k += kLanes<Word>) ones += count_by_shifts(load_words(words + k));
  Word total = 0;
  for (Index lane = 0; lane < kLanes<Word>; ++lane) total += ones[lane];
  return static_cast<std::int32_t>(total);
}

constexpr int kBitVectors = 8;
// A panel has the same word of this many landmarks side by side.
constexpr Index kBitPanel = kBitVectors * kLanes<Word>;
// The adders take this many words at a time.
constexpr Index kAdderWords = 8;

// A sample's word, and where the landmarks' own begin in a panel.
struct PlacedWord {
  std::uint32_t place;
  Word bits;
};

CSIM_INLINE void count_shared_natively(const PlacedWord* words, Index count, const Word* panel,
                                       std::int32_t* shared) {
  Words counts[kBitVectors] = {};
  for (Index k = 0; k < count; ++k) {
    const Word* column = panel + words[k].place;
    CSIM_UNROLL
    for (int v = 0; v < kBitVectors; ++v)
      counts[v] += count_natively(load_words(column + v * kLanes<Word>) & words[k].bits);
  }
  CSIM_UNROLL
  for (int v = 0; v < kBitVectors; ++v) {
    const Words some = counts[v];
    std::memcpy(shared + v * kLanes<Word>, &some, sizeof some);
  }
}

// Adds two bits to each bit of `sum`, and returns the carries.
CSIM_INLINE Words add_bits(Words& sum, Words a, Words b) {
  const Words odd = a ^ b;
  const Words carries = (a & b) | (odd & sum);
  sum ^= odd;
  return carries;
}

// Harley and Seal's way: carry-save adders leave one word in eight to be counted.
CSIM_NOINLINE inline void count_shared_by_adders(const PlacedWord* words, Index count,
                                                 const Word* panel, std::int32_t* shared) {
  for (Index lane = 0; lane < kBitPanel; lane += kLanes<Word>) {
    Words ones{};
    Words twos{};
    Words fours{};
    Words eights{};
    for (Index k = 0; k < count; k += kAdderWords) {
      Words carries[4];
      CSIM_UNROLL
      for (Index pair = 0; pair < 4; ++pair) {
        const PlacedWord* two = words + k + 2 * pair;
        carries[pair] = add_bits(ones, load_words(panel + two[0].place + lane) & two[0].bits,
                                 load_words(panel + two[1].place + lane) & two[1].bits);
      }
      const Words first = add_bits(twos, carries[0], carries[1]);
      const Words second = add_bits(twos, carries[2], carries[3]);
      eights += count_by_shifts(add_bits(fours, first, second));
    }
    const Words total = (eights << 3) + (count_by_shifts(fours) << 2) +
                        (count_by_shifts(twos) << 1) + count_by_shifts(ones);
    std::memcpy(shared + lane, &total, sizeof total);
  }
}

// A block of samples, by their words that are not zero. In a Morgan fingerprint half of them are.
class PackedSamples {
 public:
  // Says whether all values were 0 or 1.
  template <class T>
  bool pack(const FingerprintRows<T>& all, Range rows) {
    const Index depth = words_for(all.cols);
    row_.resize(depth);
    words_.reshape(rows.size(), depth + kAdderWords);
    counts_.resize(rows.size());
    ones_.resize(rows.size());
    for (Index i = 0; i < rows.size(); ++i) {
      ones_[i] = pack_row(all, rows.begin + i, row_.data());
      if (ones_[i] < 0) return false;
      PlacedWord* words = words_[i];
      Index count = 0;
      for (Index k = 0; k < depth; ++k) {
        const Word bits = row_[k];
        words[count] = {static_cast<std::uint32_t>(k * kBitPanel), bits};
        count += bits != 0;
      }
      std::fill_n(words + count, kAdderWords, PlacedWord{});
      counts_[i] = count;
    }
    return true;
  }

  // They are followed by kAdderWords zeros.
  const PlacedWord* words(Index row) const { return words_[row]; }
  Index count(Index row) const { return counts_[row]; }
  std::int32_t ones(Index row) const { return ones_[row]; }

 private:
  std::vector<Word> row_;
  Matrix<PlacedWord> words_;
  std::vector<Index> counts_;
  std::vector<std::int32_t> ones_;
};

class BitPanels {
 public:
  // The landmarks must be all zeros and ones.
  template <class T>
  BitPanels(const FingerprintRows<T>& landmarks, Run& run)
      : panels_(ceil_div(landmarks.rows, kBitPanel), words_for(landmarks.cols) * kBitPanel),
        ones_(round_up(landmarks.rows, kBitPanel)) {
    const Index depth = words_for(landmarks.cols);
    parallel_for(run, ceil_div(landmarks.rows, kBitPanel), [&](Index panel, int /*worker*/) {
      const Range own = Range{0, landmarks.rows}.piece(panel, kBitPanel);
      std::vector<Word> words(depth);
      std::fill_n(panels_[panel], depth * kBitPanel, 0);
      for (Index lane = 0; lane < own.size(); ++lane) {
        ones_[own.begin + lane] = pack_row(landmarks, own.begin + lane, words.data());
        for (Index k = 0; k < depth; ++k) panels_[panel][k * kBitPanel + lane] = words[k];
      }
    });
  }

  // The first column must be a multiple of kBitPanel.
  template <class T>
  void fill(const PackedSamples& samples, Range cols, View<T> out) const {
    const bool is_native = counts_natively();
    for (Index col = 0; col < cols.size(); col += kBitPanel) {
      const Word* panel = panels_[(cols.begin + col) / kBitPanel];
      const Index width = std::min(kBitPanel, cols.size() - col);
      for (Index i = 0; i < out.rows; ++i) {
        for (Index j = 0; j < width; j += kCacheLine / kBytes<T>)
          __builtin_prefetch(out[i] + col + j, 1);
        alignas(kCacheLine) std::int32_t shared[kBitPanel];
        if (is_native) {
          count_shared_natively(samples.words(i), samples.count(i), panel, shared);
        } else {
          count_shared_by_adders(samples.words(i), samples.count(i), panel, shared);
        }
        divide(shared, samples.ones(i), &ones_[cols.begin + col], width, out[i] + col);
      }
    }
  }

 private:
  template <class T>
  CSIM_INLINE static void divide(const std::int32_t* shared, std::int32_t own,
                                 const std::int32_t* others, Index count, T* out) {
    typedef std::int32_t Counts __attribute__((vector_size(4 * kLanes<T>)));
    for (Index j = 0; j < count; j += kLanes<T>) {
      Counts both;
      Counts other;
      std::memcpy(&both, shared + j, sizeof both);
      std::memcpy(&other, others + j, sizeof other);
      const auto either = __builtin_convertvector(own + other - both, Vec<T>);
      const auto values = __builtin_convertvector(both, Vec<T>) / max(either, splat<Vec<T>>(1));
      store_first(out + j, values, count - j);
    }
  }

  Matrix<Word> panels_;
  std::vector<std::int32_t> ones_;
};

}  // namespace csim::CSIM_LEVEL
