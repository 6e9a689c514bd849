// DSELECT's bookkeeping: how similar each candidate is to the landmarks chosen so far.
#pragma once

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "runtime/matrix.hpp"

namespace csim {

class Selector {
 public:
  // Among equally dissimilar candidates the one of lowest rank wins. A negative rank marks a
  // sample that can't be chosen. `sign` is -1 for distances.
  Selector(std::vector<Index> ranks, double sign, bool farthest)
      : ranks_(std::move(ranks)),
        closeness_(ranks_.size(), farthest ? -kInfinity : 0.0),
        sign_(sign),
        farthest_(farthest) {}

  Index size() const { return static_cast<Index>(ranks_.size()); }

  // Takes every sample's value against the landmark just chosen.
  template <class T>
  void add(Index chosen, const T* column) {
    exclude(chosen);
    for (Index i = 0; i < size(); ++i) {
      const double similarity = sign_ * column[i];
      closeness_[i] = farthest_ ? std::max(closeness_[i], similarity) : closeness_[i] + similarity;
    }
  }

  void exclude(Index sample) { ranks_[sample] = -1; }

  // The next landmark.
  Index best() const {
    Index best = -1;
    double least = kInfinity;
    for (Index i = 0; i < size(); ++i) {
      if (closeness_[i] > least || ranks_[i] < 0) continue;
      if (best < 0 || closeness_[i] < least || ranks_[i] < ranks_[best]) {
        best = i;
        least = closeness_[i];
      }
    }
    if (best < 0) throw std::out_of_range("no candidate is left");
    return best;
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  std::vector<Index> ranks_;
  std::vector<double> closeness_;
  double sign_;
  bool farthest_;
};

}  // namespace csim
