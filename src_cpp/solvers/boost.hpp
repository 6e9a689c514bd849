// DBoost for one class against the rest: AdaBoost over stumps that vote for the class where
// K(x, positive) - K(x, negative) exceeds a threshold.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/parallel.hpp"
#include "solvers/shuffle.hpp"
#include "solvers/targets.hpp"

namespace csim {

struct Stump {
  Index positive = 0;
  Index negative = 0;
  double threshold = 0;
  double weight = 0;
};

struct BoostSettings {
  Index rounds = 0;
  Index candidates = 0;
  // The training row of each landmark. Without them, the candidates are among `pairs`.
  const Index* landmark_rows = nullptr;
  View<const Index> pairs;
};

template <class T>
class Booster {
 public:
  // `similarities` has a row for each landmark.
  Booster(View<const T> similarities, const Targets& targets, Index problem,
          const BoostSettings& settings, std::uint64_t seed)
      : similarities_(similarities),
        settings_(settings),
        seed_(seed),
        signed_weights_(similarities.cols),
        differences_(similarities.cols),
        sorted_(similarities.cols) {
    for (Index i = 0; i < similarities.cols; ++i) {
      signed_weights_[i] = targets.weight(i) * targets.target(i, problem);
    }
  }

  // Leaves the weight 0 in rounds that find nothing better than chance, or that aren't needed.
  void boost(Stump* stumps, Run& run) {
    for (Index round = 0; round < settings_.rounds; ++round, run.advance(1)) {
      normalize();
      Stump stump = best_candidate(run);
      double edge = set_threshold(stump);
      if (edge <= 1e-12) {
        // Under an indefinite measure, a class may be known by being unlike its own members.
        std::swap(stump.positive, stump.negative);
        edge = set_threshold(stump);
      }
      if (edge <= 1e-12) continue;
      const double error = std::max((1 - edge) / 2, 1e-12);
      stump.weight = std::log((1 - error) / error) / 2;
      stumps[round] = stump;
      if (error <= 1e-12) return run.advance(settings_.rounds - round);
      const double growth = std::exp(2 * stump.weight);
      for (std::size_t i = 0; i < signed_weights_.size(); ++i) {
        if ((differences_[i] > stump.threshold) != (signed_weights_[i] > 0))
          signed_weights_[i] *= growth;
      }
    }
  }

 private:
  static constexpr int kBins = 256;

  void normalize() {
    double total = 0;
    for (const double signed_weight : signed_weights_) total += std::abs(signed_weight);
    for (double& signed_weight : signed_weights_) {
      // The floor keeps a row from vanishing for good.
      if (signed_weight != 0)
        signed_weight =
            std::copysign(std::max(std::abs(signed_weight) / total, 1e-200), signed_weight);
    }
    if (settings_.landmark_rows == nullptr) return;
    for (int side = 0; side < 2; ++side) {
      cumulative_[side].resize(similarities_.rows);
      double sum = 0;
      for (Index j = 0; j < similarities_.rows; ++j) {
        const double signed_weight = signed_weights_[settings_.landmark_rows[j]];
        cumulative_[side][j] = sum += std::max(side == 0 ? signed_weight : -signed_weight, 0.0);
      }
    }
  }

  double uniform() { return static_cast<double>(next_random(seed_) >> 11) * 0x1p-53; }

  // A landmark of one side, with a chance in proportion to its weight.
  Index draw(int side) {
    const std::vector<double>& sums = cumulative_[side];
    return std::upper_bound(sums.begin(), sums.end() - 1, uniform() * sums.back()) - sums.begin();
  }

  Stump draw_pair() {
    if (settings_.landmark_rows != nullptr) return {draw(0), draw(1)};
    const Index* pair =
        settings_.pairs[static_cast<Index>(uniform() * static_cast<double>(settings_.pairs.rows))];
    return {pair[0], pair[1]};
  }

  void subtract(const Stump& stump) {
    const T* positive = similarities_[stump.positive];
    const T* negative = similarities_[stump.negative];
    for (Index i = 0; i < similarities_.cols; ++i) differences_[i] = positive[i] - negative[i];
  }

  // Candidates are compared at evenly spaced thresholds, which needs no sorting.
  Stump best_candidate(Run& run) {
    Stump best;
    double least = std::numeric_limits<double>::infinity();
    for (Index number = 0; number < settings_.candidates; ++number) {
      const Stump stump = draw_pair();
      subtract(stump);
      // Some of the rows set the range, and those beyond it go in the end bins.
      T low = differences_[0];
      T high = low;
      for (Index i = 0; i < similarities_.cols; i += 1 + similarities_.cols / kBins) {
        low = std::min(low, differences_[i]);
        high = std::max(high, differences_[i]);
      }
      const double scale = kBins / std::max<double>(high - low, 1e-300);
      std::array<double, kBins> bins{};
      for (std::size_t i = 0; i < signed_weights_.size(); ++i) {
        const double place =
            std::min<double>(kBins - 1, std::max(0.0, (differences_[i] - low) * scale));
        bins[static_cast<int>(place)] += signed_weights_[i];
      }
      // The edge is the sum of all signed weights, less twice those under the threshold.
      std::partial_sum(bins.begin(), bins.end(), bins.begin());
      const double under = *std::min_element(bins.begin(), bins.end());
      if (under < least) {
        least = under;
        best = stump;
      }
      run.checkpoint();
    }
    return best;
  }

  // Sets the best threshold of all, and gives the weight that it gets right less that it gets
  // wrong.
  double set_threshold(Stump& stump) {
    constexpr T kBeyond = std::numeric_limits<T>::max() / 4;
    subtract(stump);
    double total = 0;
    for (std::size_t i = 0; i < signed_weights_.size(); ++i) {
      if (!(std::abs(differences_[i]) < kBeyond))
        throw std::domain_error("A difference of similarities overflows. Rescale the data.");
      sorted_[i] = {differences_[i], signed_weights_[i]};
      total += signed_weights_[i];
    }
    std::sort(sorted_.begin(), sorted_.end());
    double under = 0;
    double least = 0;
    stump.threshold = -kBeyond;
    for (std::size_t i = 0; i < sorted_.size(); ++i) {
      under += sorted_[i].second;
      const T value = sorted_[i].first;
      const T next = i + 1 < sorted_.size() ? sorted_[i + 1].first : 2 * kBeyond;
      // A gap of a few roundings would not survive another way of computing the values.
      if (under >= least ||
          next - value <= 64 * std::numeric_limits<T>::epsilon() * std::abs(value))
        continue;
      least = under;
      // Just past the middle, so that a whole-numbered measure never meets it exactly.
      stump.threshold = static_cast<T>(value + (next - value) * T{0.51});
    }
    return total - 2 * least;
  }

  View<const T> similarities_;
  const BoostSettings& settings_;
  std::uint64_t seed_;
  // Each row's weight, times its label of +1 or -1.
  std::vector<double> signed_weights_;
  std::vector<T> differences_;
  std::vector<std::pair<T, double>> sorted_;
  std::array<std::vector<double>, 2> cumulative_;
};

// Gives each problem's rounds in turn.
template <class T>
std::vector<Stump> boost(View<const T> similarities, const Targets& targets,
                         const BoostSettings& settings, std::uint64_t seed, Run& run) {
  std::vector<Stump> stumps(targets.problems * settings.rounds);
  std::vector<std::uint64_t> seeds(targets.problems);
  for (std::uint64_t& each : seeds) each = next_random(seed);
  parallel_for(run, targets.problems, [&](Index problem, int /*worker*/) {
    Booster<T>(similarities, targets, problem, settings, seeds[problem])
        .boost(&stumps[problem * settings.rounds], run);
  });
  return stumps;
}

}  // namespace csim
