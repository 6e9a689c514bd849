// The stage that applies a transfer function to each value.
#pragma once

#include "runtime/math.simd.hpp"

namespace csim::CSIM_LEVEL {

// Throws for the first value of the block that is not finite, if there is one.
template <class T>
void require_finite(View<T> block, Index first_row, Index first_col, const char* stage) {
  for (Index i = 0; i < block.rows; ++i) {
    for (Index j = 0; j < block.cols; ++j) {
      if (!std::isfinite(block[i][j])) throw NotFinite(first_row + i, first_col + j, stage);
    }
  }
}

template <Transfer::Curve kCurve, class V>
CSIM_INLINE V curve_at(V t) {
  using Curve = Transfer::Curve;
  const V one = splat<V>(1);
  if constexpr (kCurve == Curve::kExp) return exp(t);
  if constexpr (kCurve == Curve::kLog) return with_sign_of(log1p(abs(t)), t);
  if constexpr (kCurve == Curve::kClip) return max(-one, min(one, t));
  if constexpr (kCurve == Curve::kSign) return t == V{} ? V{} : with_sign_of(one, t);
  return t;
}

// Works in place, and says whether all results are finite.
template <class T, Transfer::Curve kCurve>
bool apply_curve(const Transfer& transfer, View<T> block) {
  using V = Vec<T>;
  const V slope = splat<V>(transfer.slope);
  const V offset = splat<V>(transfer.offset);
  const V ceiling = splat<V>(transfer.ceiling);
  const V gain = splat<V>(transfer.gain);
  FiniteProbe<V> probe;
  const Index whole = block.cols - block.cols % kLanes<T>;
  for (Index i = 0; i < block.rows; ++i) {
    T* row = block[i];
    CSIM_PRAGMA(GCC unroll 2)
    for (Index j = 0; j < whole; j += kLanes<T>) {
      const V value = gain * curve_at<kCurve>(min(ceiling, slope * load(row + j) + offset));
      probe.add(value);
      store(row + j, value);
    }
    if (whole == block.cols) continue;
    const V last = load_first(row + whole, block.cols - whole);
    const V value = gain * curve_at<kCurve>(min(ceiling, slope * last + offset));
    probe.add(value);
    store_first(row + whole, value, block.cols - whole);
  }
  return probe.all_finite();
}

template <class T>
bool apply_transfer(const Transfer& transfer, View<T> block) {
  using Curve = Transfer::Curve;
  switch (transfer.curve) {
    case Curve::kLinear:
      return apply_curve<T, Curve::kLinear>(transfer, block);
    case Curve::kExp:
      return apply_curve<T, Curve::kExp>(transfer, block);
    case Curve::kLog:
      return apply_curve<T, Curve::kLog>(transfer, block);
    case Curve::kClip:
      return apply_curve<T, Curve::kClip>(transfer, block);
    case Curve::kSign:
      return apply_curve<T, Curve::kSign>(transfer, block);
  }
  throw std::invalid_argument("unknown curve");
}

template <class T>
class Transferred final : public Producer<T> {
 public:
  Transferred(ProducerPtr<T> input, Transfer transfer)
      : Producer<T>(input->layout()), input_(std::move(input)), transfer_(transfer) {}

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  class Worker final : public Filler<T> {
   public:
    Worker(const Transferred& stage, Run& run)
        : input_(stage.input_->filler(run)), transfer_(stage.transfer_) {}

    void fill(Range rows, Range cols, View<T> out) override {
      input_->fill(rows, cols, out);
      if (!apply_transfer(transfer_, out)) require_finite(out, rows.begin, cols.begin, "transfer");
    }

   private:
    std::unique_ptr<Filler<T>> input_;
    Transfer transfer_;
  };

  ProducerPtr<T> input_;
  Transfer transfer_;
};

template <class T>
ProducerPtr<T> make_transferred(ProducerPtr<T> input, Transfer transfer) {
  return std::make_shared<Transferred<T>>(std::move(input), transfer);
}

}  // namespace csim::CSIM_LEVEL
