// Everything that the *.simd.hpp files use from outside, to be included before a level's target
// pragma. The linker keeps one copy of each shared inline function, so a header first read after
// the pragma could put wide instructions into code that every CPU runs. For that reason a
// *.simd.hpp file includes only others of its kind.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "blocks/tall_reader.hpp"
#include "blocks/tiling.hpp"
#include "levels/dispatch.hpp"
#include "measures/transport/masses.hpp"
#include "measures/transport/polish.hpp"
#include "solvers/pace.hpp"
#include "solvers/shuffle.hpp"

#define CSIM_INLINE inline __attribute__((always_inline))
#define CSIM_NOINLINE __attribute__((noinline))
#define CSIM_PRAGMA(text) _Pragma(#text)
#define CSIM_UNROLL CSIM_PRAGMA(GCC unroll 32)

#ifdef __clang__
#define CSIM_BEGIN_TARGET(features) \
  CSIM_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define CSIM_END_TARGET CSIM_PRAGMA(clang attribute pop)
#else
#define CSIM_BEGIN_TARGET(features) CSIM_PRAGMA(GCC push_options) CSIM_PRAGMA(GCC target(features))
#define CSIM_END_TARGET CSIM_PRAGMA(GCC pop_options)
#endif
