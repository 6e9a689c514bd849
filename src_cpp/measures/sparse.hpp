// Measures on sparse rows: an index of the landmarks by feature, and the path for crowded rows.
#pragma once

#include <algorithm>
#include <memory>
#include <tuple>
#include <vector>

#include "blocks/sparse_rows.hpp"
#include "measures/dense.hpp"

namespace csim {

// Landmarks, prepared once. They refer to their own rows, and a producer to them and the samples.
template <class T>
class SparseLandmarks {
 public:
  virtual ~SparseLandmarks() = default;
  virtual Index features() const = 0;
  virtual ProducerPtr<T> against(const SparseRows<T>& samples) const = 0;
};

// For each feature, the landmarks that have it. Its size follows the entries, whatever the width.
class InvertedIndex {
 public:
  struct Posting {
    Index landmark;
    double value;
  };
  struct Postings {
    const Posting* first;
    const Posting* last;
  };

  template <class T>
  explicit InvertedIndex(const SparseRows<T>& landmarks) {
    while ((landmarks.cols >> shift_) > 4 * landmarks.size() + 1024) ++shift_;
    starts_.resize((landmarks.cols >> shift_) + 2);
    const Range all{landmarks.offsets[0], landmarks.offsets[landmarks.rows]};
    for (Index at = all.begin; at < all.end; ++at) ++starts_[(landmarks.columns[at] >> shift_) + 1];
    for (std::size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    std::vector<std::tuple<Index, Index, double>> entries(all.size());
    std::vector<Index> next = starts_;
    for (Index row = 0; row < landmarks.rows; ++row) {
      for (Index at = landmarks.offsets[row]; at < landmarks.offsets[row + 1]; ++at) {
        const Index feature = landmarks.columns[at];
        entries[next[feature >> shift_]++] = {feature, row, landmarks.values[at]};
      }
    }
    for (std::size_t i = 1; shift_ > 0 && i < starts_.size(); ++i) {
      std::sort(entries.begin() + starts_[i - 1], entries.begin() + starts_[i]);
    }
    for (const auto& [feature, row, value] : entries) {
      features_.push_back(feature);
      postings_.push_back({row, value});
    }
  }

  // The landmarks ascend.
  Postings operator[](Index feature) const {
    const Index* first = features_.data() + starts_[feature >> shift_];
    const Index* last = features_.data() + starts_[(feature >> shift_) + 1];
    if (shift_ > 0) std::tie(first, last) = std::equal_range(first, last, feature);
    return {postings_.data() + (first - features_.data()),
            postings_.data() + (last - features_.data())};
  }

 private:
  // Features that agree but for this many low bits share a start.
  int shift_ = 0;
  std::vector<Index> starts_;
  std::vector<Index> features_;
  std::vector<Posting> postings_;
};

// For landmarks with few zeros the dense kernel is faster, on a few spread rows at a time.
template <class T>
class CrowdedLandmarks final : public SparseLandmarks<T> {
 public:
  explicit CrowdedLandmarks(std::shared_ptr<DenseLandmarks<T>> dense) : dense_(std::move(dense)) {}

  Index features() const override { return dense_->features(); }

  ProducerPtr<T> against(const SparseRows<T>& samples) const override {
    const Layout layout = dense_->against({nullptr, samples.rows, samples.cols, 0})->layout();
    return std::make_shared<Comparison<T, CrowdedLandmarks, Worker, SparseRows<T>>>(*this, samples,
                                                                                    layout);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const CrowdedLandmarks& landmarks, const SparseRows<T>& samples, Run& run)
        : dense_(*landmarks.dense_), samples_(samples), run_(run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      const View<T> spread = spread_.reshape(rows.size(), samples_.cols);
      samples_.spread(rows, {0, samples_.cols}, 0, spread);
      try {
        dense_.against(spread.as_const())->filler(run_)->fill({0, rows.size()}, cols, out);
      } catch (const NotFinite& error) {
        throw NotFinite(rows.begin + error.row, error.col, error.stage);
      }
    }

   private:
    const DenseLandmarks<T>& dense_;
    SparseRows<T> samples_;
    Run& run_;
    Matrix<T> spread_;
  };

  std::shared_ptr<DenseLandmarks<T>> dense_;
};

}  // namespace csim
