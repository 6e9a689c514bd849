// Measures on fingerprints: rows of bits or of counts, which are mostly zeros.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

#include "blocks/sparse_rows.hpp"
#include "measures/overlap/feature_index.hpp"

namespace csim {

// Rows in one of the forms that they come in.
template <class T>
struct FingerprintRows {
  Index rows = 0;
  Index cols = 0;
  View<const std::uint8_t> bytes;
  View<const T> numbers;
  SparseRows<T> sparse;

  bool is_sparse() const { return sparse.offsets != nullptr; }

  // Calls use(view) with the rows, which must be dense.
  template <class Use>
  auto with_dense(const Use& use) const {
    return bytes.data != nullptr ? use(bytes) : use(numbers);
  }
};

// Room for the entries of dense rows.
template <class T>
class Compressor {
 public:
  // The result numbers these rows from 0, and lasts until the next call.
  SparseRows<T> compress(const FingerprintRows<T>& all, Range rows) {
    if (all.is_sparse()) {
      const SparseRows<T>& sparse = all.sparse;
      return {sparse.offsets + rows.begin, sparse.columns, sparse.values, rows.size(), all.cols};
    }
    offsets_.assign(1, 0);
    for (Index i = rows.begin; i < rows.end; ++i)
      all.with_dense([&](auto dense) { append(dense[i], all.cols); });
    return {offsets_.data(), columns_.data(), values_.data(), rows.size(), all.cols};
  }

 private:
  template <class Cell>
  void append(const Cell* row, Index width) {
    const Index first = offsets_.back();
    if (const auto room = static_cast<std::size_t>(first + width); room > columns_.size()) {
      columns_.resize(room);
      values_.resize(room);
    }
    // First the groups of cells that have an entry, and then the entries. Neither step branches,
    // which scattered entries would make unpredictable.
    constexpr Index kGroup = 8;
    groups_.resize(width / kGroup + 1);
    Index* groups = groups_.data();
    Index n_groups = 0;
    for (Index k = 0; k + kGroup <= width; k += kGroup) {
      std::uint64_t any = 0;
      for (Index part = 0; part < kBytes<Cell>; ++part) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, row + k + part * (kGroup / kBytes<Cell>), sizeof bits);
        any |= bits;
      }
      groups[n_groups] = k;
      n_groups += any != 0;
    }
    Index* columns = columns_.data();
    Index end = first;
    const auto look_at = [&](Index k) {
      columns[end] = k;
      end += row[k] != 0;
    };
    for (Index group = 0; group < n_groups; ++group) {
      const Index start = groups[group];
      for (Index k = 0; k < kGroup; ++k) look_at(start + k);
    }
    for (Index k = width - width % kGroup; k < width; ++k) look_at(k);
    for (Index at = first; at < end; ++at) values_[at] = row[columns[at]];
    offsets_.push_back(end);
  }

  std::vector<Index> groups_;
  std::vector<Index> offsets_;
  std::vector<Index> columns_;
  std::vector<T> values_;
};

// Landmarks, prepared once. They refer to their own rows, and a producer to them and the samples.
template <class T>
class FingerprintLandmarks {
 public:
  virtual ~FingerprintLandmarks() = default;
  virtual Index features() const = 0;
  virtual ProducerPtr<T> against(const FingerprintRows<T>& samples) const = 0;
};

}  // namespace csim
