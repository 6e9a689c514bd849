// Sparse landmarks by feature: a dense column for each common one, and a list for each rare one.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

#include "blocks/sparse_rows.hpp"

namespace csim {

// Numbers the features in use, in memory that follows the entries, whatever the width.
class FeatureNumbers {
 public:
  FeatureNumbers(const Index* columns, Index entries, Index width) : size_(width) {
    if (width <= entries + 4096) return;  // Each feature is its own number.
    while ((Index{1} << (64 - shift_)) < 2 * entries) --shift_;
    table_.assign(std::size_t{1} << (64 - shift_), -1);
    for (Index at = 0; at < entries; ++at) {
      Index& number = table_[place_of(columns[at])];
      if (number >= 0) continue;
      number = static_cast<Index>(features_.size());
      features_.push_back(columns[at]);
    }
    size_ = static_cast<Index>(features_.size());
  }

  Index size() const { return size_; }

  // size() for a feature that has no number.
  Index operator[](Index feature) const {
    if (table_.empty()) return feature;
    const Index number = table_[place_of(feature)];
    return number < 0 ? size_ : number;
  }

 private:
  // Fibonacci hashing, with linear probing.
  std::size_t place_of(Index feature) const {
    std::size_t place = static_cast<std::uint64_t>(feature) * 0x9E3779B97F4A7C15U >> shift_;
    while (table_[place] >= 0 && features_[table_[place]] != feature)
      place = (place + 1) & (table_.size() - 1);
    return place;
  }

  Index size_;
  int shift_ = 60;
  std::vector<Index> table_;
  std::vector<Index> features_;
};

template <class T>
class FeatureIndex {
 public:
  struct Posting {
    std::int32_t landmark;
    T value;
  };
  struct Feature {
    // Its postings, by ascending landmark. A common feature has none.
    Index first = 0;
    std::int32_t count = 0;
    // Its place in each panel, or -1 for a rare feature.
    std::int32_t column = -1;
  };

  // A feature is common if each panel has `least_in_panel` landmarks with it, on average.
  FeatureIndex(const SparseRows<T>& landmarks, Index panel_width, Index least_in_panel, Run& run)
      : numbers_(landmarks.columns + landmarks.offsets[0], landmarks.size(), landmarks.cols),
        features_(numbers_.size() + 1) {
    if (landmarks.rows > std::numeric_limits<std::int32_t>::max()) {
      throw std::invalid_argument("there are too many landmarks");
    }
    const Index panels = ceil_div(landmarks.rows, panel_width);
    for (Index at = landmarks.offsets[0]; at < landmarks.offsets[landmarks.rows]; ++at)
      ++features_[numbers_[landmarks.columns[at]]].count;
    Index postings = 0;
    for (Feature& feature : features_) {
      feature.first = postings;
      if (feature.count >= panels * least_in_panel) {
        feature.column = n_common_++;
      } else {
        postings += feature.count;
      }
      feature.count = 0;
    }
    postings_.reshape(1, postings);
    panels_.reshape(panels, n_common_ * panel_width);
    for (Index row = 0; row < landmarks.rows; ++row) {
      T* panel = panels_[row / panel_width];
      if (row % panel_width == 0) {
        std::fill_n(panel, n_common_ * panel_width, T{});
        run.checkpoint();
      }
      add(landmarks, row, panel + row % panel_width, panel_width);
    }
  }

  const Feature& operator[](Index feature) const { return features_[numbers_[feature]]; }
  const Posting* postings() const { return postings_[0]; }
  Index n_common() const { return n_common_; }
  // For each common feature in turn, the values of `panel_width` landmarks.
  const T* panel(Index number) const { return panels_[number]; }

 private:
  void add(const SparseRows<T>& landmarks, Index row, T* lane, Index panel_width) {
    for (Index at = landmarks.offsets[row]; at < landmarks.offsets[row + 1]; ++at) {
      Feature& feature = features_[numbers_[landmarks.columns[at]]];
      const T value = landmarks.values[at];
      if (feature.column >= 0) {
        lane[feature.column * panel_width] = value;
      } else {
        postings_[0][feature.first + feature.count++] = {static_cast<std::int32_t>(row), value};
      }
    }
  }

  FeatureNumbers numbers_;
  std::vector<Feature> features_;
  std::int32_t n_common_ = 0;
  Matrix<Posting> postings_;
  Matrix<T> panels_;
};

}  // namespace csim
