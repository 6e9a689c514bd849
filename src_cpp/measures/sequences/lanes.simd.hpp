// Turns a dynamic program into a Producer, with a different pair in each vector lane.
//
// Sequences of about one length form a bundle, which an Engine lays across the lanes once. Each
// sequence of the other side then sweeps the whole bundle. An Engine has:
//
//   Item, Packed
//   lanes(), nanoseconds_per_cell(), packed_bytes(length)
//   pack(members, swapped)   `swapped` says that the members are samples, and not landmarks
//   Workspace(engine, run).compare(packed, sequence, values)
#pragma once

#include "runtime/vector.simd.hpp"

namespace csim::CSIM_LEVEL {

// Calls run.checkpoint() after every so many cells.
class Pacer {
 public:
  explicit Pacer(Run& run) : run_(run) {}

  CSIM_INLINE void count(Index cells) {
    cells_ += cells;
    if (cells_ < kCells) return;
    cells_ = 0;
    run_.checkpoint();
  }

 private:
  static constexpr Index kCells = Index{1} << 18;
  Run& run_;
  Index cells_ = 0;
};

template <class T, class Engine>
class LaneLandmarks final : public SequenceLandmarks<T, typename Engine::Item> {
 public:
  using Item = typename Engine::Item;

  LaneLandmarks(Engine engine, const Sequences<Item>& landmarks, Run& run)
      : engine_(std::move(engine)), landmarks_(landmarks) {
    Index bytes = 0;
    for (Index window = 0; window < ceil_div(landmarks.size(), kWindow); ++window) {
      for (Members& members :
           bundle(landmarks, Range{0, landmarks.size()}.piece(window, kWindow))) {
        bytes += engine_.packed_bytes(landmarks[members.back()].length);
        bundles_.push_back(std::move(members));
      }
    }
    if (bytes > kKeptBytes) return;
    packed_.resize(bundles_.size());
    parallel_for(run, static_cast<Index>(bundles_.size()), [&](Index number, int /*worker*/) {
      packed_[number] = pack(landmarks_, bundles_[number], false);
    });
  }

  ProducerPtr<T> against(const Sequences<Item>& samples) const override {
    return std::make_shared<Comparison<T, LaneLandmarks, Worker, Sequences<Item>>>(*this, samples,
                                                                                   layout(samples));
  }

 private:
  // Positions among the sequences, shortest first.
  using Members = std::vector<Index>;
  using Packed = typename Engine::Packed;
  // Landmarks are sorted by length within runs of this many, so a block need span only one run.
  static constexpr Index kWindow = 1024;
  static constexpr Index kKeptBytes = Index{256} << 20;

  class Worker final : public Filler<T> {
   public:
    Worker(const LaneLandmarks& owner, const Sequences<Item>& samples, Run& run)
        : owner_(owner),
          samples_(samples),
          workspace_(owner.engine_, run),
          values_(owner.engine_.lanes()) {}

    void fill(Range rows, Range cols, View<T> out) override {
      if (owner_.swaps(samples_)) return fill_swapped(rows, cols, out);
      const Index lanes = owner_.engine_.lanes();
      for (Index number = cols.begin / lanes; number < ceil_div(cols.end, lanes); ++number) {
        const Members& members = owner_.bundles_[number];
        const bool is_kept = !owner_.packed_.empty();
        const Packed fresh = is_kept ? Packed() : owner_.pack(owner_.landmarks_, members, false);
        for (Index row = rows.begin; row < rows.end; ++row) {
          workspace_.compare(is_kept ? owner_.packed_[number] : fresh, samples_[row],
                             values_.data());
          for (std::size_t lane = 0; lane < members.size(); ++lane) {
            out[row - rows.begin][members[lane] - cols.begin] =
                finish(values_[lane], row, members[lane]);
          }
        }
      }
    }

   private:
    void fill_swapped(Range rows, Range cols, View<T> out) {
      for (const Members& members : owner_.bundle(samples_, rows)) {
        const Packed packed = owner_.pack(samples_, members, true);
        for (Index col = cols.begin; col < cols.end; ++col) {
          workspace_.compare(packed, owner_.landmarks_[col], values_.data());
          for (std::size_t lane = 0; lane < members.size(); ++lane) {
            out[members[lane] - rows.begin][col - cols.begin] =
                finish(values_[lane], members[lane], col);
          }
        }
      }
    }

    CSIM_INLINE T finish(double value, Index row, Index col) const {
      if (samples_.self_scores != nullptr) {
        const double own = samples_.self_scores[samples_.chosen[row]];
        const double other = owner_.landmarks_.self_scores[col];
        value = own > 0 && other > 0 ? value / std::sqrt(own * other) : 0;
      }
      if (!(std::abs(value) <= std::numeric_limits<T>::max())) throw NotFinite(row, col, "measure");
      return static_cast<T>(value);
    }

    const LaneLandmarks& owner_;
    Sequences<Item> samples_;
    typename Engine::Workspace workspace_;
    std::vector<double> values_;
  };

  // A few landmarks would leave most lanes idle, so the samples take the lanes.
  bool swaps(const Sequences<Item>& samples) const {
    return 2 * landmarks_.size() <= engine_.lanes() && samples.size() > 2 * landmarks_.size();
  }

  Layout layout(const Sequences<Item>& samples) const {
    const double cells = (samples.mean_length() + 4) * (landmarks_.mean_length() + 4);
    const Index lanes = engine_.lanes();
    const Index bundled = round_up(std::clamp(samples.size() / 8, lanes, 8 * lanes), lanes);
    const Index least_rows = swaps(samples) ? bundled : (packed_.empty() ? lanes : 1);
    return {samples.size(), landmarks_.size(), kWindow, 0, cells * engine_.nanoseconds_per_cell(),
            least_rows};
  }

  std::vector<Members> bundle(const Sequences<Item>& sequences, Range range) const {
    std::vector<std::pair<Index, Index>> by_length;
    for (Index i = range.begin; i < range.end; ++i) by_length.emplace_back(sequences[i].length, i);
    std::sort(by_length.begin(), by_length.end());
    std::vector<Members> bundles(ceil_div(range.size(), engine_.lanes()));
    // The shortest ones get the bundle that is not full.
    const Index spare = round_up(range.size(), engine_.lanes()) - range.size();
    for (Index i = 0; i < range.size(); ++i) {
      bundles[(i + spare) / engine_.lanes()].push_back(by_length[i].second);
    }
    return bundles;
  }

  Packed pack(const Sequences<Item>& sequences, const Members& members, bool swapped) const {
    std::vector<Sequence<Item>> chosen;
    for (const Index member : members) chosen.push_back(sequences[member]);
    return engine_.pack(std::move(chosen), swapped);
  }

  Engine engine_;
  Sequences<Item> landmarks_;
  std::vector<Members> bundles_;
  // Empty if they would take too much memory.
  std::vector<Packed> packed_;
};

}  // namespace csim::CSIM_LEVEL
