// Chooses the route of Tanimoto and MinMax: packed bits, or sums over the entries.
//
// On zeros and ones both formulas are the Jaccard index, and both routes count exactly and divide
// once. So a value is the same whichever route its block takes.
#pragma once

#include "measures/overlap/overlap.simd.hpp"
#include "measures/overlap/packed.simd.hpp"

namespace csim::CSIM_LEVEL {

struct Census {
  Index entries = 0;
  Index ones = 0;

  template <class Cell>
  void add(const Cell* cells, Index count) {
    constexpr Index kPiece = Index{1} << 15;  // Narrow counters fill the vectors better.
    for (Index first = 0; first < count; first += kPiece) {
      std::uint16_t some_entries = 0;
      std::uint16_t some_ones = 0;
      for (Index k = first; k < std::min(count, first + kPiece); ++k) {
        some_entries += cells[k] != 0;
        some_ones += cells[k] == 1;
      }
      entries += some_entries;
      ones += some_ones;
    }
  }
};

template <class T>
Census census_of(const FingerprintRows<T>& rows, Run& run) {
  Census census;
  for (Index i = 0; i < rows.rows; ++i) {
    if (rows.bytes.data != nullptr) {
      census.add(rows.bytes[i], rows.cols);
    } else {
      const auto row = rows.is_sparse() ? row_of(rows.sparse, i)
                                        : RowEntries<T>{nullptr, rows.numbers[i], rows.cols};
      census.add(row.values, row.size);
    }
    if (i % 1024 == 0) run.checkpoint();
  }
  return census;
}

template <class T>
class RoutedFingerprints final : public FingerprintLandmarks<T> {
 public:
  RoutedFingerprints(DenseSpec spec, const FingerprintRows<T>& landmarks, bool packs, Run& run)
      : spec_(std::move(spec)), rows_(landmarks) {
    if (packs) {
      bits_ = std::make_unique<BitPanels>(landmarks, run);
    } else {
      index(run);
    }
  }

  Index features() const override { return rows_.cols; }

  ProducerPtr<T> against(const FingerprintRows<T>& samples) const override {
    Layout layout;
    if (bits_) {
      const Index bytes = words_for(rows_.cols) * kBytes<Word>;
      layout = {samples.rows, rows_.rows, std::max(kBitPanel, Overlap::kWidth), bytes,
                0.4 + 0.008 * static_cast<double>(bytes)};
    } else {
      layout = overlap_->layout(samples.rows);
    }
    return std::make_shared<Comparison<T, RoutedFingerprints, Worker, FingerprintRows<T>>>(
        *this, samples, layout);
  }

 private:
  using Overlap = OverlapLandmarks<T>;

  class Worker final : public Filler<T> {
   public:
    Worker(const RoutedFingerprints& landmarks, const FingerprintRows<T>& samples, Run& run)
        : landmarks_(landmarks), samples_(samples), run_(run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      if (landmarks_.bits_ && packed_.pack(samples_, rows)) {
        return landmarks_.bits_->fill(packed_, cols, out);
      }
      if (!summer_) {
        Run alone(1, [](Index /*done*/) {});  // This is inside the parallel loop already.
        summer_ = std::make_unique<Summer>(landmarks_.index(alone), SparseRows<T>{}, run_);
      }
      try {
        summer_->fill_from(compressor_.compress(samples_, rows), {0, rows.size()}, cols, out);
      } catch (const NotFinite& error) {
        throw NotFinite(rows.begin + error.row, error.col, error.stage);
      }
    }

   private:
    using Summer = typename Overlap::Worker;

    const RoutedFingerprints& landmarks_;
    FingerprintRows<T> samples_;
    Run& run_;
    PackedSamples packed_;
    Compressor<T> compressor_;
    std::unique_ptr<Summer> summer_;
  };

  // Packed landmarks are indexed only once a sample has other values than 0 and 1.
  const Overlap& index(Run& run) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!overlap_) {
      overlap_ = std::make_unique<Overlap>(overlap_finisher<T>(spec_),
                                           entries_.compress(rows_, {0, rows_.rows}), run);
    }
    return *overlap_;
  }

  DenseSpec spec_;
  FingerprintRows<T> rows_;
  std::unique_ptr<BitPanels> bits_;
  mutable std::mutex mutex_;
  mutable Compressor<T> entries_;
  mutable std::unique_ptr<Overlap> overlap_;
};

// Null where the dense kernel is faster. For "minmax", no value may be negative.
template <class T>
std::shared_ptr<FingerprintLandmarks<T>> prepare_fingerprints(const DenseSpec& spec,
                                                              const FingerprintRows<T>& landmarks,
                                                              Run& run) {
  // Up to here, float32 holds the sum of two rows' ones exactly.
  constexpr Index kMostBits = Index{1} << 23;
  const Census census = census_of(landmarks, run);
  const Index entries = census.entries / landmarks.rows;
  // The bits that are counted in the time that one entry takes.
  const Index bits_per_entry = kBytes<T> * (counts_natively() ? 32 : 2);
  const bool packs = census.ones == census.entries &&
                     landmarks.cols <= std::min(kMostBits, kGroupBits + entries * bits_per_entry);
  if (!packs && spec.formula != "minmax" && 4 * entries >= landmarks.cols) return nullptr;
  return std::make_shared<RoutedFingerprints<T>>(spec, landmarks, packs, run);
}

}  // namespace csim::CSIM_LEVEL
