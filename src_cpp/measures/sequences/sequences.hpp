// Samples of unequal lengths, and the measures on them.
#pragma once

#include <cstdint>
#include <vector>

#include "blocks/stored.hpp"

namespace csim {

template <class Item>
struct Sequence {
  const Item* items = nullptr;
  // In steps, each of which has an item for every channel.
  Index length = 0;
};

// Sequences one after another.
template <class Item>
struct Sequences {
  // Sequence i has the steps from offsets[i] up to offsets[i + 1].
  const Index* offsets = nullptr;
  Selection chosen;
  const Item* items = nullptr;
  Index channels = 1;
  // If not null, a pair's value is divided by the geometric mean of these.
  const double* self_scores = nullptr;

  Index size() const { return chosen.count; }
  Sequence<Item> operator[](Index i) const {
    const Index* bounds = offsets + chosen[i];
    return {items + bounds[0] * channels, bounds[1] - bounds[0]};
  }
  double mean_length() const {
    double total = 0;
    for (Index i = 0; i < size(); ++i) total += static_cast<double>((*this)[i].length);
    return total / static_cast<double>(std::max<Index>(size(), 1));
  }
};

// Landmarks, prepared once for any number of batches of samples.
template <class T, class Item>
class SequenceLandmarks {
 public:
  virtual ~SequenceLandmarks() = default;
  // The producer refers to these landmarks and to the samples, which must outlive it.
  virtual ProducerPtr<T> against(const Sequences<Item>& samples) const = 0;
};

using Letter = std::int32_t;

struct AlignmentSpec {
  enum class Mode : std::uint8_t { kLocal, kGlobal, kSemiGlobal };

  Mode mode = Mode::kLocal;
  // Letters are numbered from 0 up to this.
  Index alphabet = 0;
  // A row for each letter of a sample. If it is empty, equal letters match and others don't.
  std::vector<double> scores;
  double match = 0;
  double mismatch = 0;
  // A gap of k letters costs open + (k - 1) * extend, with 0 <= extend <= open.
  double open = 0;
  double extend = 0;
};

}  // namespace csim
