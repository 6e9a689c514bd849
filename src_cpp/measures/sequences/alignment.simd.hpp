// Alignment scores. A pair starts in the narrowest lanes, and moves to wider ones if it overflows.
#pragma once

#include "measures/sequences/gotoh.simd.hpp"

namespace csim::CSIM_LEVEL {

class Aligner {
 public:
  using Item = Letter;
  using Packed = LetterBundle;

  explicit Aligner(const AlignmentSpec& spec)
      : scoring_(spec), first_(spec.mode == AlignmentSpec::Mode::kLocal ? 0 : 1) {
    while (!kWidths[first_].suits(scoring_, 1, 1)) ++first_;
  }

  Index lanes() const { return kWidths[first_].lanes; }
  double nanoseconds_per_cell() const { return 1.2 / static_cast<double>(lanes()); }
  Index packed_bytes(Index length) const {
    return ceil_div(length, kStripColumns) * scoring_.strip_bytes();
  }

  Packed pack(std::vector<Sequence<Letter>> members, bool swapped) const {
    Packed bundle{std::move(members), swapped, {}};
    if (packed_bytes(bundle.length()) > kLongestPacked) return bundle;
    const View<std::byte> strips =
        bundle.strips.reshape(ceil_div(bundle.length(), kStripColumns), scoring_.strip_bytes());
    for (Index number = 0; number < strips.rows; ++number) {
      kWidths[first_].write_strip(scoring_, bundle, number, strips[number]);
    }
    return bundle;
  }

  class Workspace {
   public:
    Workspace(const Aligner& aligner, Run& run) : aligner_(aligner), scratch_{{}, {}, Pacer(run)} {}

    void compare(const Packed& bundle, Sequence<Letter> query, double* values) {
      align(aligner_.first_, bundle, query, values);
      for (std::size_t lane = 0; lane < bundle.members.size(); ++lane) {
        values[lane] *= aligner_.scoring_.unit;
      }
    }

   private:
    void align(int width, const Packed& bundle, Sequence<Letter> query, double* values) {
      const auto count = static_cast<Index>(bundle.members.size());
      if (kWidths[width].suits(aligner_.scoring_, query.length, bundle.length())) {
        kWidths[width].align(aligner_.scoring_, bundle, query, scratch_, values);
      } else {
        std::fill_n(values, count, std::nan(""));
      }
      if (width + 1 == kWidthCount) return;
      for (Index lane = 0; lane < count;) {
        Packed wider{{}, bundle.swapped, {}};
        Index places[kVectorBytes];
        Index taken = 0;
        for (; lane < count && taken < kWidths[width + 1].lanes; ++lane) {
          if (!std::isnan(values[lane])) continue;
          wider.members.push_back(bundle.members[lane]);
          places[taken++] = lane;
        }
        if (taken == 0) return;
        double found[kVectorBytes];
        align(width + 1, wider, query, found);
        for (Index i = 0; i < taken; ++i) values[places[i]] = found[i];
      }
    }

    const Aligner& aligner_;
    GotohScratch scratch_;
  };

 private:
  struct Width {
    Index lanes;
    bool (*suits)(const Scoring&, Index, Index);
    void (*write_strip)(const Scoring&, const LetterBundle&, Index, std::byte*);
    void (*align)(const Scoring&, const LetterBundle&, Sequence<Letter>, GotohScratch&, double*);
  };
  template <class S>
  static constexpr Width kWidth{kLanes<S>, Gotoh<S>::suits, Gotoh<S>::write_strip, Gotoh<S>::align};
  static constexpr int kWidthCount = 4;
  static constexpr Width kWidths[kWidthCount] = {kWidth<std::int8_t>, kWidth<std::int16_t>,
                                                 kWidth<std::int32_t>, kWidth<double>};
  // In bytes. A longer bundle's scores are written strip by strip, as they are needed.
  static constexpr Index kLongestPacked = Index{8} << 20;

  Scoring scoring_;
  int first_;
};

template <class T>
std::shared_ptr<SequenceLandmarks<T, Letter>> prepare_alignment(const AlignmentSpec& spec,
                                                                const Sequences<Letter>& landmarks,
                                                                Run& run) {
  return std::make_shared<LaneLandmarks<T, Aligner>>(Aligner(spec), landmarks, run);
}

// Each sequence's score against itself.
inline void align_with_themselves(const AlignmentSpec& spec, const Sequences<Letter>& sequences,
                                  double* scores, Run& run) {
  const Aligner aligner(spec);
  const Range all{0, sequences.size()};
  parallel_for(run, ceil_div(all.size(), 16), [&](Index task, int /*worker*/) {
    Aligner::Workspace workspace(aligner, run);
    const Range some = all.piece(task, 16);
    for (Index i = some.begin; i < some.end; ++i) {
      workspace.compare({{sequences[i]}, false, {}}, sequences[i], scores + i);
    }
  });
}

}  // namespace csim::CSIM_LEVEL
