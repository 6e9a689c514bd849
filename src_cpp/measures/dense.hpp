// Measures on dense rows of numbers.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "blocks/producer.hpp"

namespace csim {

struct DenseSpec {
  std::string formula;
  std::map<std::string, double> constants;
  // Multiplies the difference in each feature. Empty for none.
  std::vector<double> feature_scale;
};

struct GowerSpec {
  std::vector<double> feature_scale;
  // The most that each column's difference counts for.
  std::vector<double> caps;
  // For two rows that share no column. NaN makes that an error.
  double fill_value = 0;
};

// Landmarks, prepared once for any number of batches of samples.
template <class T>
class DenseLandmarks {
 public:
  virtual ~DenseLandmarks() = default;
  virtual Index features() const = 0;
  // The producer refers to these landmarks and to the samples, which must outlive it.
  virtual ProducerPtr<T> against(View<const T> samples) const = 0;
};

}  // namespace csim
