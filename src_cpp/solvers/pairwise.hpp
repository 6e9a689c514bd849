// The ranking loss: for each query, the mean of max(0, 1 - (p_i - p_j))^2 over the pairs in which i
// has the higher grade. A sweep over the sorted scores sums it without listing the pairs.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "consumers/derivatives.hpp"

namespace csim {

// Query q has the rows order[offsets[q]] up to order[offsets[q + 1]], by ascending grade.
struct Queries {
  const Index* order = nullptr;
  const Index* offsets = nullptr;
  Index count = 0;
};

class QueryLoss {
 public:
  // A pair weighs the product of its rows' weights, and the query the sum of all of them.
  void set_query(const Index* rows, Index count, const Targets& targets) {
    items_.resize(count);
    double total = 0;
    double below = 0;
    double pairs = 0;
    levels_ = 0;
    for (Index i = 0; i < count; ++i) {
      if (i == 0 || targets.values[rows[i]][0] > targets.values[rows[i - 1]][0]) {
        below = total;
        ++levels_;
      }
      items_[i] = {rows[i], levels_ - 1, targets.weight(rows[i])};
      pairs += items_[i].weight * below;
      total += items_[i].weight;
    }
    factor_ = pairs > 0 ? total / pairs : 0;
  }

  // The curvatures are the diagonal of the Hessian.
  template <class T>
  double differentiate(View<const T> scores, Index problem, Derivatives<T> out) {
    const double origin = scores[items_[0].row][problem];
    for (Item& item : items_)
      item = {item.row, item.level, item.weight, scores[item.row][problem] - origin};
    std::sort(items_.begin(), items_.end(), [](const Item& a, const Item& b) {
      return a.score != b.score ? a.score > b.score : a.row < b.row;
    });
    const double loss = sweep(1);
    // Turning scores and grades upside down gives each row's share as the lower of a pair.
    std::reverse(items_.begin(), items_.end());
    sweep(-1);
    for (const Item& item : items_) {
      out.slopes[item.row][problem] = static_cast<T>(factor_ * item.slope);
      if (out.curvatures.data != nullptr)
        out.curvatures[item.row][problem] = factor_ * item.curvature;
    }
    return factor_ * loss;
  }

 private:
  struct Item {
    Index row = 0;
    Index level = 0;
    double weight = 0;
    double score = 0;
    double slope = 0;
    double curvature = 0;
  };
  struct Moments {
    double weight = 0;
    double first = 0;
    double second = 0;
  };

  // From the top score down, with the rows that are within the margin in a Fenwick tree by grade.
  double sweep(double sign) {
    tree_.assign(levels_ + 1, {});
    const auto level_of = [&](const Item& item) {
      return sign > 0 ? item.level : levels_ - 1 - item.level;
    };
    double loss = 0;
    auto next = items_.begin();
    for (Item& item : items_) {
      const double gap = 1 - sign * item.score;
      for (; next != items_.end() && gap + sign * next->score > 0; ++next) {
        const double score = sign * next->score;
        for (Index node = level_of(*next) + 1; node <= levels_; node += node & -node) {
          tree_[node].weight += next->weight;
          tree_[node].first += next->weight * score;
          tree_[node].second += next->weight * score * score;
        }
      }
      Moments lower;
      for (Index node = level_of(item); node > 0; node -= node & -node) {
        lower = {lower.weight + tree_[node].weight, lower.first + tree_[node].first,
                 lower.second + tree_[node].second};
      }
      loss += item.weight * (gap * (gap * lower.weight + 2 * lower.first) + lower.second);
      item.slope -= 2 * sign * item.weight * (gap * lower.weight + lower.first);
      item.curvature += 2 * item.weight * lower.weight;
    }
    return loss;
  }

  std::vector<Item> items_;
  std::vector<Moments> tree_;
  Index levels_ = 0;
  double factor_ = 0;
};

// Gives each query's loss for each problem.
template <class T>
std::vector<double> differentiate_pairs(View<const T> scores, const Queries& queries,
                                        const Targets& targets, Derivatives<T> out, Run& run) {
  constexpr Index kQueriesPerTask = 32;
  std::vector<double> losses(queries.count * scores.cols);
  parallel_for(run, ceil_div(queries.count, kQueriesPerTask), [&](Index task, int /*worker*/) {
    QueryLoss loss;
    const Range some = Range{0, queries.count}.piece(task, kQueriesPerTask);
    for (Index q = some.begin; q < some.end; ++q) {
      loss.set_query(queries.order + queries.offsets[q],
                     queries.offsets[q + 1] - queries.offsets[q], targets);
      for (Index j = 0; j < scores.cols; ++j)
        losses[q * scores.cols + j] = loss.differentiate(scores, j, out);
      run.checkpoint();
    }
  });
  return losses;
}

}  // namespace csim
