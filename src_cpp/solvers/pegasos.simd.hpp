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
        paces_(problems.size()),
        products_(problems.size() * kDotRows) {
    for (Index j = 0; j < problems.size(); ++j) {
      std::copy_n(state.weights[problems.begin + j], depth_, directions_[j]);
      paces_[j].intercept = state.scalars[problems.begin + j][kIntercept];
      paces_[j].slope_energy = state.scalars[problems.begin + j][kSlopeEnergy];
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
  static constexpr bool kPerceptron = std::is_same_v<Loss, Perceptron>;
  static constexpr Index kPrefetchRows = 8;
  // How far the steps may carry w: in its own lengths, and at first in the lengths that would
  // just fit a typical target. Convergence changes little within a factor of two of these.
  static constexpr double kSpan = 3;
  static constexpr double kFirstSpan = 5;
  static constexpr double kInterceptSpan = 0.4;
  static constexpr double kRecency = 6;

  struct Pace {
    double scale = 1;  // w = scale * direction, so that shrinking w costs one multiplication.
    double rate = 0;
    double intercept_rate = 0;
    double shrinkage = 1;  // Over a whole batch.
    double intercept = 0;
    double slope_energy = 0;
  };

  // The rate is 1 / (alpha t + inertia). The first part is Pegasos's own, and takes over in the
  // end. Alone it starts far too fast for a small alpha, so the second limits the steps to what
  // would carry w a few times its own length, given the slopes met so far.
  void set_pace(Index j, Index steps) {
    const double* scalars = state_.scalars[problems_.begin + j];
    Pace& pace = paces_[j];
    if (pace.scale < 1e-3) {
      for (Index k = 0; k < depth_; ++k) directions_[j][k] *= static_cast<T>(pace.scale);
      pace.scale = 1;
    }
    const double row_length = settings_.row_length;
    if constexpr (kPerceptron) {
      pace.rate = 1 / (row_length * row_length);
      pace.intercept_rate =
          settings_.fit_intercept ? 1 / std::sqrt(static_cast<double>(depth_)) : 0;
      return;
    }
    const double length = pace.scale * std::sqrt(squared_norm(directions_[j], depth_));
    const double span = std::max(kFirstSpan * scalars[kTargetScale] / row_length, kSpan * length);
    const double slopes = std::sqrt(pace.slope_energy);
    pace.rate =
        1 / (scalars[kAlpha] * static_cast<double>(steps) + slopes * row_length / span);
    pace.shrinkage = 1 / (1 + kDotRows * pace.rate * scalars[kAlpha]);
    const double intercept_span = kInterceptSpan * std::max(scalars[kTargetScale], std::abs(pace.intercept));
    pace.intercept_rate = settings_.fit_intercept ? intercept_span / slopes : 0;
  }

  // Later iterates count more, as their step number to the power kRecency - 1.
  void average(Index j, Index new_steps, Index steps) {
    const Pace& pace = paces_[j];
    const double share =
        std::min(1.0, kRecency * static_cast<double>(new_steps) / static_cast<double>(steps));
    double* __restrict mean = state_.mean_weights[problems_.begin + j];
    const T* __restrict direction = directions_[j];
    const double scale = pace.scale;
    for (Index k = 0; k < depth_; ++k) mean[k] += share * (scale * direction[k] - mean[k]);
    double* scalars = state_.scalars[problems_.begin + j];
    scalars[kMeanIntercept] += share * (pace.intercept - scalars[kMeanIntercept]);
    scalars[kIntercept] = pace.intercept;
    scalars[kSlopeEnergy] = pace.slope_energy;
  }

  void gather(Range steps) {
    const T* __restrict centre = block_.centre;
    for (Index i = 0; i < kDotRows; ++i) {
      const Index position = std::min(steps.begin + i, steps.end - 1);
      const Index later = block_.order[std::min(position + kPrefetchRows, block_.steps - 1)];
      const T* upcoming = block_.features[later];
      const T* __restrict row = block_.features[block_.order[position]];
      T* __restrict centred = batch_[i];
      Index k = 0;
      for (; k + kLanes<T> <= depth_; k += kLanes<T>) {
        __builtin_prefetch(upcoming + k, 0, 2);
        store(centred + k, load(row + k) - load(centre + k));
      }
      for (; k < depth_; ++k) centred[k] = row[k] - centre[k];
      __builtin_prefetch(upcoming + depth_ - 1, 0, 2);
      __builtin_prefetch(block_.targets.values[later]);
      if (block_.targets.weights != nullptr) __builtin_prefetch(block_.targets.weights + later);
    }
  }

  void step(Range steps) {
    gather(steps);
    T gram[kDotRows * kDotRows];
    dot_products(batch_.as_const(), batch_.as_const(), gram);
    dot_products(batch_.as_const(), directions_.as_const(), products_.data());
    const Index* rows = block_.order + steps.begin;
    for (Index j = 0; j < problems_.size(); ++j) {
      Pace& pace = paces_[j];
      T* products = &products_[j * kDotRows];
      T moves[kDotRows] = {};
      bool moved = false;
      for (Index i = 0; i < steps.size(); ++i) {
        const double prediction = pace.scale * products[i] + pace.intercept;
        const double target = block_.targets.target(rows[i], problems_.begin + j);
        const double full_slope = loss_.slope(prediction, target, 0);
        if (full_slope == 0) continue;
        const double weight = block_.targets.weight(rows[i]);
        const T* overlaps = &gram[i * kDotRows];
        const double reach = weight * (pace.rate * overlaps[i] + pace.intercept_rate);
        const double slope = weight * loss_.slope(prediction, target, reach);
        pace.slope_energy += weight * weight * full_slope * full_slope;
        pace.intercept -= pace.intercept_rate * slope;
        moves[i] = static_cast<T>(-pace.rate * slope / pace.scale);
        for (Index later = i + 1; later < kDotRows; ++later)
          products[later] += moves[i] * overlaps[later];
        moved = true;
      }
      if (moved) move(directions_[j], moves);
      shrink(j, steps.size());
    }
  }

  CSIM_INLINE void move(T* direction, const T* moves) {
    const View<const T> batch = batch_.as_const();
    Vec<T> factors[kDotRows];
    for (int i = 0; i < kDotRows; ++i) factors[i] = splat<Vec<T>>(moves[i]);
    for (Index k = 0; k < batch.cols; k += kLanes<T>) {
      Vec<T> change = factors[0] * load(batch[0] + k);
      CSIM_UNROLL
      for (int i = 1; i < kDotRows; ++i) change += factors[i] * load(batch[i] + k);
      store(direction + k, load(direction + k) + change);
    }
  }

  // The penalty's share of the steps, and the projection on the ball.
  CSIM_INLINE void shrink(Index j, Index steps) {
    if constexpr (kPerceptron) return;
    Pace& pace = paces_[j];
    pace.scale *= steps == kDotRows
                      ? pace.shrinkage
                      : 1 / (1 + (1 / pace.shrinkage - 1) * static_cast<double>(steps) / kDotRows);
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
  std::vector<Pace> paces_;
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
