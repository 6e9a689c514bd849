// Distances between rows of 8-bit integers.
#pragma once

#include <cstdint>

#include "measures/dense.hpp"

namespace csim {

struct ByteRows {
  // Up to this many features, a sum of squares fits in 31 bits.
  static constexpr Index kMostFeatures = Index{1} << 15;

  View<const std::uint8_t> bytes;
  // 0x80 for signed bytes. Flipping it adds 128 to each, which changes no difference.
  std::uint8_t sign_bit = 0;
};

template <class T>
class ByteLandmarks {
 public:
  virtual ~ByteLandmarks() = default;
  virtual Index features() const = 0;
  // The producer refers to these landmarks and to the samples, which must outlive it.
  virtual ProducerPtr<T> against(const ByteRows& samples) const = 0;
};

}  // namespace csim
