// The vector type, and the few operations that the compiler's vector extensions lack. Only this
// folder has intrinsics. The overloads on scalars let one formula serve the vector kernel,
// sparse rows, and the slow path for values that overflow.
#pragma once

namespace csim::CSIM_LEVEL {

constexpr int kVectorBytes = CSIM_VECTOR_BYTES;
constexpr int kVectorRegisters = CSIM_VECTOR_REGISTERS;

using Floats = float __attribute__((vector_size(kVectorBytes)));
using Doubles = double __attribute__((vector_size(kVectorBytes)));

// For lanes of any type, integers too.
template <class S>
struct VectorOf {
  typedef S Type __attribute__((vector_size(kVectorBytes)));
};

template <class V>
struct Traits;
template <>
struct Traits<Floats> {
  using Lane = float;
  using Bits = std::uint32_t __attribute__((vector_size(kVectorBytes)));
};
template <>
struct Traits<Doubles> {
  using Lane = double;
  using Bits = std::uint64_t __attribute__((vector_size(kVectorBytes)));
};
template <>
struct Traits<double> {
  using Lane = double;
};
template <>
struct Traits<long double> {
  using Lane = long double;
};

template <class T>
using Vec = std::conditional_t<std::is_same_v<T, float>, Floats, Doubles>;
template <class V>
using Lane = typename Traits<V>::Lane;
template <class V>
using Bits = typename Traits<V>::Bits;
template <class V>
using Limits = std::numeric_limits<Lane<V>>;
template <class T>
constexpr Index kLanes = kVectorBytes / kBytes<T>;

template <class V, class Scalar>
CSIM_INLINE V splat(Scalar value) {
  return static_cast<Lane<V>>(value) - V{};  // Unlike adding zero, this compiles to nothing.
}

template <class T>
CSIM_INLINE Vec<T> load(const T* from) {
  Vec<T> v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class T>
CSIM_INLINE void store(T* to, Vec<T> v) {
  __builtin_memcpy(to, &v, sizeof v);
}

// The first `count` lanes from memory; the others repeat the first, so they hold no surprise.
template <class T>
CSIM_INLINE Vec<T> load_first(const T* from, Index count) {
  if (count >= kLanes<T>) return load(from);
  auto v = splat<Vec<T>>(from[0]);
  for (Index lane = 1; lane < count; ++lane) v[lane] = from[lane];
  return v;
}

template <class T>
CSIM_INLINE void store_first(T* to, Vec<T> v, Index count) {
  if (count >= kLanes<T>) return store(to, v);
  for (Index lane = 0; lane < count; ++lane) to[lane] = v[lane];
}

// With a NaN in either argument, min and max give `b`, and all_at_least gives false.
#if defined(__x86_64__) && CSIM_VECTOR_BYTES == 64 && !defined(CSIM_EMULATE_AVX512)
// The masked forms, because g++ 12 warns about an uninitialised value inside the plain ones.
CSIM_INLINE Floats min(Floats a, Floats b) { return _mm512_maskz_min_ps(0xFFFF, a, b); }
CSIM_INLINE Doubles min(Doubles a, Doubles b) { return _mm512_maskz_min_pd(0xFF, a, b); }
CSIM_INLINE Floats max(Floats a, Floats b) { return _mm512_maskz_max_ps(0xFFFF, a, b); }
CSIM_INLINE Doubles max(Doubles a, Doubles b) { return _mm512_maskz_max_pd(0xFF, a, b); }
CSIM_INLINE Floats sqrt(Floats a) { return _mm512_maskz_sqrt_ps(0xFFFF, a); }
CSIM_INLINE Doubles sqrt(Doubles a) { return _mm512_maskz_sqrt_pd(0xFF, a); }
CSIM_INLINE bool all_at_least(Floats a, Floats b) {
  return _mm512_cmp_ps_mask(a, b, _CMP_NGE_UQ) == 0;
}
CSIM_INLINE bool all_at_least(Doubles a, Doubles b) {
  return _mm512_cmp_pd_mask(a, b, _CMP_NGE_UQ) == 0;
}
#elif defined(__x86_64__) && CSIM_VECTOR_BYTES == 32
CSIM_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
CSIM_INLINE Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
CSIM_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
CSIM_INLINE Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
CSIM_INLINE Floats sqrt(Floats a) { return _mm256_sqrt_ps(a); }
CSIM_INLINE Doubles sqrt(Doubles a) { return _mm256_sqrt_pd(a); }
CSIM_INLINE bool all_at_least(Floats a, Floats b) {
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NGE_UQ)) == 0;
}
CSIM_INLINE bool all_at_least(Doubles a, Doubles b) {
  return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_NGE_UQ)) == 0;
}
#elif defined(__x86_64__) && CSIM_VECTOR_BYTES == 16
CSIM_INLINE Floats min(Floats a, Floats b) { return _mm_min_ps(a, b); }
CSIM_INLINE Doubles min(Doubles a, Doubles b) { return _mm_min_pd(a, b); }
CSIM_INLINE Floats max(Floats a, Floats b) { return _mm_max_ps(a, b); }
CSIM_INLINE Doubles max(Doubles a, Doubles b) { return _mm_max_pd(a, b); }
CSIM_INLINE Floats sqrt(Floats a) { return _mm_sqrt_ps(a); }
CSIM_INLINE Doubles sqrt(Doubles a) { return _mm_sqrt_pd(a); }
CSIM_INLINE bool all_at_least(Floats a, Floats b) {
  return _mm_movemask_ps(_mm_cmpnge_ps(a, b)) == 0;
}
CSIM_INLINE bool all_at_least(Doubles a, Doubles b) {
  return _mm_movemask_pd(_mm_cmpnge_pd(a, b)) == 0;
}
#else
template <class V>
CSIM_INLINE V sqrt(V a) {
  for (Index lane = 0; lane < kLanes<Lane<V>>; ++lane) a[lane] = std::sqrt(a[lane]);
  return a;
}
template <class V>
CSIM_INLINE bool all_at_least(V a, V b) {
  bool all = true;
  for (Index lane = 0; lane < kLanes<Lane<V>>; ++lane) all &= a[lane] >= b[lane];
  return all;
}
#endif

template <class V>
CSIM_INLINE V min(V a, V b) {
  return a < b ? a : b;
}
template <class V>
CSIM_INLINE V max(V a, V b) {
  return a > b ? a : b;
}
CSIM_INLINE long double sqrt(long double a) { return std::sqrt(a); }

template <class V>
CSIM_INLINE Bits<V> bits_of(V v) {
  return reinterpret_cast<Bits<V>>(v);
}
template <class V>
CSIM_INLINE V from_bits(Bits<V> bits) {
  return reinterpret_cast<V>(bits);
}

template <class V>
CSIM_INLINE V abs(V v) {
  return from_bits<V>(bits_of(v) & (~Bits<V>{} >> 1));
}
CSIM_INLINE double abs(double a) { return std::fabs(a); }
CSIM_INLINE long double abs(long double a) { return std::fabs(a); }

// `magnitude` must not be negative.
template <class V>
CSIM_INLINE V with_sign_of(V magnitude, V sign) {
  return from_bits<V>(bits_of(magnitude) | (bits_of(sign) & ~(~Bits<V>{} >> 1)));
}

// Notices NaN and infinity: zero times either is NaN. Its bits are gathered by OR, which unlike a
// sum doesn't make each vector wait for the one before.
template <class V>
class FiniteProbe {
 public:
  CSIM_INLINE void add(V v) { bits_ |= bits_of(v * V{}); }
  CSIM_INLINE bool all_finite() const { return all_at_least(from_bits<V>(bits_), V{}); }

 private:
  Bits<V> bits_{};
};

// Sums of neighbouring lanes: those of `a`, then those of `b`.
template <class V, int... kLane>
CSIM_INLINE V add_neighbours(V a, V b, std::integer_sequence<int, kLane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, 2 * kLane...) +
         __builtin_shufflevector(a, b, (2 * kLane + 1)...);
#else
  return __builtin_shuffle(a, b, Bits<V>{2 * kLane...}) +
         __builtin_shuffle(a, b, Bits<V>{(2 * kLane + 1)...});
#endif
}

// sums[i] = the sum of the lanes of vectors[i]. kCount is a power of two. The order of additions
// doesn't depend on it, so a result doesn't depend on what it was computed beside.
template <int kCount, class T, Index kLanesEach = kLanes<T>>
CSIM_INLINE void sum_lanes(const Vec<T>* vectors, T* sums) {
  if constexpr (kLanesEach == 1) {
    __builtin_memcpy(sums, vectors, kCount * sizeof(T));
  } else {
    constexpr Index kInputs = ceil_div(kCount * kLanesEach, kLanes<T>);
    Vec<T> halved[ceil_div(kInputs, 2)];
    CSIM_UNROLL
    for (Index i = 0; i < kInputs; i += 2) {
      halved[i / 2] = add_neighbours(vectors[i], vectors[kInputs > 1 ? i + 1 : i],
                                     std::make_integer_sequence<int, kLanes<T>>{});
    }
    sum_lanes<kCount, T, kLanesEach / 2>(halved, sums);
  }
}

template <class V>
CSIM_INLINE Lane<V> sum_lanes(V v) {
  Lane<V> sum;
  sum_lanes<1, Lane<V>>(&v, &sum);
  return sum;
}

// Each lane swapped with the one kDistance away.
template <int kDistance, class V, int... kLane>
CSIM_INLINE V swap_lanes(V v, std::integer_sequence<int, kLane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(v, v, (kLane ^ kDistance)...);
#else
  return __builtin_shuffle(v, Bits<V>{(kLane ^ kDistance)...});
#endif
}

template <class V, int kDistance = kLanes<Lane<V>> / 2>
CSIM_INLINE Lane<V> least_lane(V v) {
  if constexpr (kDistance == 0) {
    return v[0];
  } else {
    const V swapped = swap_lanes<kDistance>(v, std::make_integer_sequence<int, kLanes<Lane<V>>>{});
    return least_lane<V, kDistance / 2>(min(v, swapped));
  }
}

template <class V>
CSIM_INLINE Bits<V> lane_numbers() {
  Bits<V> numbers{};
  for (int lane = 0; lane < kLanes<Lane<V>>; ++lane) numbers[lane] = lane;
  return numbers;
}

}  // namespace csim::CSIM_LEVEL
