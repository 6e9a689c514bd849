// The steps of Pegasos.
//
// Rows are taken four at a time, so that each weight vector is read once for all four. The steps
// still follow one another: the inner products among the four rows tell how each step changes the
// predictions for the rest.
#pragma once

#include "linalg/dots.simd.hpp"

namespace csim::CSIM_LEVEL {

// One thread's share of the problems.
template <class T, class Loss>
class PegasosWorker {
 public:
  PegasosWorker(Loss loss, const PegasosSettings& settings, const TrainingBlock<T>& block,
                const PegasosState& state, Range problems)
      : loss_(loss),
        settings_(settings),
        block_(block),
        state_(state),
        problems_(problems),
        depth_(block.features.cols),
        directions_(problems.size(), depth_),
        batch_(kDotRows, depth_),
        shrinkages_(problems.size()),
        products_(problems.size() * kDotRows) {
    for (Index j = 0; j < problems.size(); ++j) {
      std::copy_n(state.weights[problems.begin + j], depth_, directions_[j]);
      paces_.emplace_back(state.scalars[problems.begin + j]);
    }
  }

  void train(Run& run) {
    for (Index done = 0; done < block_.steps;) {
      // Step sizes are set, and the average updated, once a round. Iterates that close together
      // differ too little to be worth averaging one by one.
      const Index taken = state_.steps_taken + done;
      const Index length = kDotRows * std::clamp<Index>(taken / 1024, 1, 16);
      const Range round{done, std::min(block_.steps, done + length)};
      for (Index j = 0; j < problems_.size(); ++j) set_pace(j, taken + round.size());
      for (Index i = 0; i < ceil_div(round.size(), kDotRows); ++i) step(round.piece(i, kDotRows));
      for (Index j = 0; j < problems_.size(); ++j) average(j, round.size(), taken + round.size());
      done = round.end;
      run.checkpoint();
    }
    for (Index j = 0; j < problems_.size(); ++j) {
      double* weights = state_.weights[problems_.begin + j];
      for (Index k = 0; k < depth_; ++k) weights[k] = paces_[j].scale * directions_[j][k];
    }
  }

 private:
  static constexpr Index kPrefetchRows = 8;
  static constexpr Index kLine = kCacheLine / kBytes<T>;

  // The multiples of a batch's rows to add to one direction.
  struct Moves {
    const T* rows[kDotRows] = {};
    T factors[kDotRows] = {};
    int count = 0;
  };

  void set_pace(Index j, Index steps) {
    Pace<Loss>& pace = paces_[j];
    if (pace.scale < 1e-3) {
      for (Index k = 0; k < depth_; ++k) directions_[j][k] *= static_cast<T>(pace.scale);
      pace.scale = 1;
    }
    pace.set(settings_, steps, std::sqrt(squared_norm(directions_[j], depth_)), depth_);
    shrinkages_[j] = pace.shrinkage(kDotRows);
  }

  void average(Index j, Index new_steps, Index steps) {
    const double share = paces_[j].record(new_steps, steps);
    double* __restrict mean = state_.mean_weights[problems_.begin + j];
    const T* __restrict direction = directions_[j];
    const double scale = paces_[j].scale;
    for (Index k = 0; k < depth_; ++k) mean[k] += share * (scale * direction[k] - mean[k]);
  }

  // Centres the rows into the batch. The loop waits on memory, which is fastest with the four rows
  // side by side, so the first problem's products come free.
  void gather(Range steps) {
    const T* rows[kDotRows];
    const T* upcoming[kDotRows];
    for (Index i = 0; i < kDotRows; ++i) {
      const Index position = std::min(steps.begin + i, steps.end - 1);
      const Index later = block_.order[std::min(position + kPrefetchRows, block_.steps - 1)];
      rows[i] = block_.features[block_.order[position]];
      upcoming[i] = block_.features[later];
      __builtin_prefetch(upcoming[i] + depth_ - 1, 0, 2);
      __builtin_prefetch(block_.targets.values[later]);
      if (block_.targets.weights != nullptr) __builtin_prefetch(block_.targets.weights + later);
    }
    const View<T> batch = batch_.view();
    const T* direction = directions_[0];
    const T* centre = block_.centre;
    Vec<T> sums[kDotRows] = {};
    Index k = 0;
    for (; k + kLine <= batch.cols; k += kLine) {
      CSIM_UNROLL
      for (int i = 0; i < kDotRows; ++i) {
        __builtin_prefetch(upcoming[i] + k, 0, 2);
        CSIM_UNROLL
        for (Index at = k; at < k + kLine; at += kLanes<T>) {
          const Vec<T> centred = load(rows[i] + at) - load(centre + at);
          store(batch[i] + at, centred);
          sums[i] += centred * load(direction + at);
        }
      }
    }
    for (int i = 0; i < kDotRows; ++i) {
      for (Index at = k; at < batch.cols; ++at) batch[i][at] = rows[i][at] - centre[at];
    }
    for (; k < batch.cols; k += kLanes<T>) {
      CSIM_UNROLL
      for (int i = 0; i < kDotRows; ++i) sums[i] += load(batch[i] + k) * load(direction + k);
    }
    sum_lanes<kDotRows, T>(sums, products_.data());
  }

  void step(Range steps) {
    gather(steps);
    const View<const T> batch = batch_.as_const();
    const Range features{0, depth_};
    if (problems_.size() > 1) {
      dot_products(batch, directions_.as_const().part({1, problems_.size()}, features),
                   &products_[kDotRows]);
    }
    // A row's products with the batch are needed only once it makes a step, and most make none.
    T overlaps[kDotRows][kDotRows];
    bool known[kDotRows] = {};
    const Index* rows = block_.order + steps.begin;
    for (Index j = 0; j < problems_.size(); ++j) {
      Pace<Loss>& pace = paces_[j];
      T* products = &products_[j * kDotRows];
      Moves moves;
      for (Index i = 0; i < steps.size(); ++i) {
        const double prediction = pace.scale * products[i] + pace.intercept;
        const double target = block_.targets.target(rows[i], problems_.begin + j);
        const double full_slope = loss_.slope(prediction, target, 0);
        if (full_slope == 0) continue;
        if (!std::exchange(known[i], true)) find_overlaps(i, overlaps[i]);
        const double weight = block_.targets.weight(rows[i]);
        const auto factor = static_cast<T>(
            pace.step(loss_, prediction, target, weight, full_slope, overlaps[i][i]));
        for (Index later = i + 1; later < kDotRows; ++later)
          products[later] += factor * overlaps[i][later];
        moves.rows[moves.count] = batch[i];
        moves.factors[moves.count++] = factor;
      }
      if (moves.count > 0) move<kDotRows>(directions_[j], moves);
      shrink(j, steps.size());
    }
  }

  // The products of one row of the batch with itself and the later ones.
  template <int kFirst = 0>
  CSIM_INLINE void find_overlaps(Index row, T* overlaps) const {
    if constexpr (kFirst + 1 < kDotRows) {
      if (row > kFirst) return find_overlaps<kFirst + 1>(row, overlaps);
    }
    const View<const T> batch = batch_.as_const();
    Vec<T> sums[kLine / kLanes<T>][kDotRows] = {};
    for (Index line = 0; line < batch.cols; line += kLine) {
      CSIM_UNROLL
      for (Index v = 0; v < kLine / kLanes<T>; ++v) {
        const Index k = line + v * kLanes<T>;
        CSIM_UNROLL
        for (int i = kFirst; i < kDotRows; ++i)
          sums[v][i] += load(batch[kFirst] + k) * load(batch[i] + k);
      }
    }
    for (Index v = 1; v < kLine / kLanes<T>; ++v) {
      for (int i = kFirst; i < kDotRows; ++i) sums[0][i] += sums[v][i];
    }
    sum_lanes<kDotRows, T>(sums[0], overlaps);
    if (!std::isfinite(overlaps[kFirst]))
      throw std::domain_error("The squares of the features overflow. Rescale them.");
  }

  template <int kCount>
  CSIM_INLINE void move(T* direction, const Moves& moves) const {
    if constexpr (kCount > 1) {
      if (moves.count < kCount) return move<kCount - 1>(direction, moves);
    }
    Vec<T> factors[kCount];
    const T* rows[kCount];
    for (int i = 0; i < kCount; ++i) {
      factors[i] = splat<Vec<T>>(moves.factors[i]);
      rows[i] = moves.rows[i];
    }
    const Index depth = depth_;
    for (Index line = 0; line < depth; line += kLine) {
      CSIM_UNROLL
      for (Index k = line; k < line + kLine; k += kLanes<T>) {
        Vec<T> moved = load(direction + k);
        CSIM_UNROLL
        for (int i = 0; i < kCount; ++i) moved += factors[i] * load(rows[i] + k);
        store(direction + k, moved);
      }
    }
  }

  // The penalty's share of the steps, and the projection on the ball.
  CSIM_INLINE void shrink(Index j, Index steps) {
    if constexpr (Pace<Loss>::kPerceptron) return;
    Pace<Loss>& pace = paces_[j];
    pace.scale *= steps == kDotRows ? shrinkages_[j] : pace.shrinkage(steps);
    if (std::isfinite(settings_.radius)) {
      const double length = std::sqrt(squared_norm(directions_[j], depth_));
      if (pace.scale * length > settings_.radius) pace.scale = settings_.radius / length;
    }
  }

  Loss loss_;
  const PegasosSettings& settings_;
  const TrainingBlock<T>& block_;
  const PegasosState& state_;
  Range problems_;
  Index depth_;
  Matrix<T> directions_;
  Matrix<T> batch_;
  std::vector<Pace<Loss>> paces_;
  // Over a whole batch.
  std::vector<double> shrinkages_;
  std::vector<T> products_;
};

// Threads share out the problems. No problem's result depends on which others it is trained with.
template <class T>
void pegasos_steps(const PegasosSettings& settings, const TrainingBlock<T>& block,
                   const PegasosState& state, Run& run) {
  const Range problems{0, block.targets.problems};
  const Index share = ceil_div(problems.size(), run.threads());
  parallel_for(run, ceil_div(problems.size(), share), [&](Index task, int /*worker*/) {
    with_loss(settings.loss, [&](auto loss) {
      PegasosWorker<T, decltype(loss)>(loss, settings, block, state, problems.piece(task, share))
          .train(run);
    });
  });
}

}  // namespace csim::CSIM_LEVEL
