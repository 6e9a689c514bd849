// One level's table of kernels.
#pragma once

#include "blocks/pairs.simd.hpp"
#include "blocks/projection.simd.hpp"
#include "blocks/sum.simd.hpp"
#include "blocks/transfer.simd.hpp"
#include "consumers/fused_pass.simd.hpp"
#include "consumers/sketch.simd.hpp"
#include "consumers/statistics.simd.hpp"
#include "linalg/cholesky.simd.hpp"
#include "linalg/cross_products.simd.hpp"
#include "linalg/row_sums.simd.hpp"
#include "measures/bytes.simd.hpp"
#include "measures/dense.simd.hpp"
#include "measures/gower.simd.hpp"
#include "measures/overlap/fingerprints.simd.hpp"
#include "measures/scale_gradient.simd.hpp"
#include "measures/sequences/alignment.simd.hpp"
#include "measures/sequences/shapelets.simd.hpp"
#include "measures/sequences/warping.simd.hpp"
#include "measures/sparse.simd.hpp"
#include "measures/tangent/tangent.simd.hpp"
#include "measures/transport/emd.simd.hpp"
#include "solvers/pegasos.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
constexpr Kernels<T> kKernels{
    prepare_dense<T>,     prepare_bytes<T>,      prepare_tangent<T>,
    prepare_gower<T>,     prepare_sparse<T>,     prepare_fingerprints<T>,
    prepare_alignment<T>, prepare_warping<T>,    make_earth_movers<T>,
    make_transferred<T>,  make_sum<T>,           make_pair_differences<T>,
    make_projected<T>,    add_fused_pass<T>,     add_to_sketch<T>,
    all_finite<T>,        summarize<T>,          sum_moments<T>,
    sum_rows<T>,          sum_cross_products<T>, pegasos_steps<T>,
    kCholesky<T>,
};

constexpr Level kThisLevel{
    CSIM_LEVEL_NAME,       kKernels<float>, kKernels<double>, sum_differences, sum_signs,
    align_with_themselves, is_metric,       transport_plan,   cut_shapelets,   match_shapelets};

}  // namespace csim::CSIM_LEVEL
