// The code that is compiled once for each SIMD level, and the choice among the levels.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "blocks/producer.hpp"
#include "blocks/transfer.hpp"
#include "consumers/fused_pass.hpp"
#include "consumers/sketch.hpp"
#include "consumers/summary.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/cross_products.hpp"
#include "measures/bytes.hpp"
#include "measures/dense.hpp"
#include "measures/overlap/fingerprints.hpp"
#include "measures/sequences/sequences.hpp"
#include "measures/sequences/shapelets.hpp"
#include "measures/sequences/warping.hpp"
#include "measures/sparse.hpp"
#include "measures/tangent/tangent.hpp"
#include "measures/transport/emd.hpp"
#include "solvers/pegasos.hpp"

namespace csim {

template <class T>
struct Kernels {
  std::shared_ptr<DenseLandmarks<T>> (*prepare_dense)(const DenseSpec&, View<const T>, Run&);
  std::shared_ptr<ByteLandmarks<T>> (*prepare_bytes)(const DenseSpec&, const ByteRows&, Run&);
  std::shared_ptr<DenseLandmarks<T>> (*prepare_tangent)(TangentSpec, View<const T>, Run&);
  std::shared_ptr<DenseLandmarks<T>> (*prepare_gower)(const GowerSpec&, View<const T>);
  std::shared_ptr<SparseLandmarks<T>> (*prepare_sparse)(const DenseSpec&, const SparseRows<T>&,
                                                        Run&);
  std::shared_ptr<FingerprintLandmarks<T>> (*prepare_fingerprints)(const DenseSpec&,
                                                                   const FingerprintRows<T>&, Run&);
  std::shared_ptr<SequenceLandmarks<T, Letter>> (*prepare_alignment)(const AlignmentSpec&,
                                                                     const Sequences<Letter>&,
                                                                     Run&);
  std::shared_ptr<SequenceLandmarks<T, T>> (*prepare_warping)(const WarpingSpec&,
                                                              const Sequences<T>&, Run&);
  ProducerPtr<T> (*earth_movers)(EmdSpec, const Signatures& samples, Selection rows,
                                 const Signatures& landmarks, double cost);
  ProducerPtr<T> (*transferred)(ProducerPtr<T>, Transfer);
  ProducerPtr<T> (*summed)(std::vector<ProducerPtr<T>>);
  ProducerPtr<T> (*pair_differences)(ProducerPtr<T>, std::vector<Index>, std::vector<Index>);
  ProducerPtr<T> (*projected)(ProducerPtr<T>, View<const T> weights, const T* centre,
                              const T* bias);
  void (*add_fused_pass)(const Producer<T>&, const FusedPass<T>&, View<double> sums, Run&);
  void (*add_to_sketch)(const Producer<T>&, const SketchedRows<T>&, View<T> sketch, Run&);
  bool (*all_finite)(View<const T>, Run&);
  Summary (*summarize)(const Producer<T>&, Run&);
  std::vector<double> (*sum_moments)(const Producer<T>&, const double* weights, const double* shift,
                                     Run&);
  std::vector<double> (*sum_rows)(View<const T> rows, const T* centre, View<const T> factors, Run&);
  void (*sum_cross_products)(const JoinedRows<T>&, View<double> sums, Run&);
  void (*pegasos_steps)(const PegasosSettings&, const TrainingBlock<T>&, const PegasosState&, Run&);
  CholeskyKernels<T> cholesky;
};

struct Level {
  const char* name;
  Kernels<float> single_precision;
  Kernels<double> double_precision;
  std::vector<double> (*sum_differences)(View<const double> samples, View<const double> landmarks,
                                         View<const double> slopes, const double* caps,
                                         bool squared, Run&);
  void (*sum_signs)(View<const float> points, View<const float> slopes, View<float> sums);
  void (*align_with_themselves)(const AlignmentSpec&, const Sequences<Letter>&, double* scores,
                                Run&);
  bool (*is_metric)(View<const double> costs, Run&);
  TransportPlan (*transport_plan)(View<const double> costs,
                                  const std::vector<std::int64_t>& supplies,
                                  const std::vector<std::int64_t>& demands, Run&);
  void (*cut_shapelets)(const ShapeletLayout&, const ChannelRows&, const ShapeletSources&,
                        View<double> values, double* thresholds, Run&);
  void (*match_shapelets)(const ShapeletLayout&, View<const double> values,
                          const double* thresholds, const ChannelRows&, View<float> features, Run&);
};

namespace baseline {
extern const Level kLevel;
}
namespace avx2 {
extern const Level kLevel;
}
namespace avx512 {
extern const Level kLevel;
}

// The levels that this CPU can run, slowest first.
std::vector<std::string> available_levels();
// The fastest proven one, unless use_level has named another.
const Level& active_level();
void use_level(const std::string& name);

template <class T>
const Kernels<T>& kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return active_level().single_precision;
  } else {
    return active_level().double_precision;
  }
}

}  // namespace csim
