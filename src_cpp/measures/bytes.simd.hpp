// Exact sums of squared or absolute differences of bytes, several features to an instruction.
#pragma once

#include "linalg/panels.simd.hpp"
#include "runtime/bytes.simd.hpp"
#include "runtime/math.simd.hpp"

namespace csim::CSIM_LEVEL {

// A step takes one Pack of each row: several features, each in a Cell.
struct PairProducts {
  using Cell = std::uint16_t;
  using Pack = std::uint32_t;
  static constexpr bool kMultiplies = true;
  // What is taken from the landmarks' values.
  static constexpr Word kShift = 0;
  static CSIM_INLINE Words add(Words total, Words x, Words y) {
    return total + pair_products(x, y);
  }
};

struct QuadProducts {
  using Cell = std::uint8_t;
  using Pack = std::uint32_t;
  static constexpr bool kMultiplies = true;
  static constexpr Word kShift = 128;
  static CSIM_INLINE Words add(Words total, Words x, Words y) {
    return add_quad_products(total, x, y);
  }
};

struct ByteDistances {
  using Cell = std::uint8_t;
  using Pack = std::uint64_t;
  static constexpr bool kMultiplies = false;
  static constexpr Word kShift = 0;
  static CSIM_INLINE Words add(Words total, Words x, Words y) {
    return total + byte_distances(x, y);
  }
};

// What becomes of a sum.
struct ByteFinish {
  bool takes_root = false;
  bool decays = false;
  double halvings = 0;

  template <class T>
  void apply(T* values, Index count) const {
    const auto rate = splat<Vec<T>>(-std::min<double>(halvings, 1e20));
    for (Index j = 0; (takes_root || decays) && j < count; j += kLanes<T>) {
      const Vec<T> sums = load_first(values + j, count - j);
      store_first(values + j, takes_root ? sqrt(sums) : exp2_negative(rate * sums), count - j);
    }
  }
};

template <class T, class Step>
class PackedBytes final : public ByteLandmarks<T> {
 public:
  PackedBytes(ByteFinish finish, const ByteRows& landmarks, Run& run)
      : finish_(finish),
        count_(landmarks.bytes.rows),
        features_(landmarks.bytes.cols),
        depth_(ceil_div(features_, kCells)),
        panels_(ceil_div(count_, kWidth), depth_ * kWidth),
        norms_(round_up(count_, kWidth)) {
    parallel_for(run, panels_.view().rows, [&](Index panel, int /*worker*/) {
      std::vector<Pack> packs(depth_);
      for (Index lane = 0; lane < kWidth; ++lane) {
        const Index place = panel * kWidth + lane;
        norms_[place] = read(landmarks, std::min(place, count_ - 1), packs.data()).squares;
        for (Index k = 0; k < depth_; ++k)
          panels_[panel][k * kWidth + lane] = packs[k] ^ (Step::kShift * 0x01010101U);
      }
    });
  }

  Index features() const override { return features_; }

  ProducerPtr<T> against(const ByteRows& samples) const override {
    const Index bytes = depth_ * kBytes<Pack>;
    const Layout layout{samples.bytes.rows, count_, kWidth, bytes,
                        0.3 + 0.005 * static_cast<double>(bytes)};
    return std::make_shared<Comparison<T, PackedBytes, Worker, ByteRows>>(*this, samples, layout);
  }

 private:
  using Pack = typename Step::Pack;
  using Cell = typename Step::Cell;
  static constexpr Index kCells = kBytes<Pack> / kBytes<Cell>;
  static constexpr Index kWidth = kPanelVectors * kLanes<Pack>;
  static constexpr Index kRows = kVectorRegisters >= 32 ? 6 : 4;

  struct Sums {
    Word values = 0;
    Word squares = 0;
  };

  // Pads the last pack with zeros.
  Sums read(const ByteRows& rows, Index row, Pack* packs) const {
    constexpr Index kPiece = 256;
    const std::uint8_t* bytes = rows.bytes[row];
    const std::uint8_t sign_bit = rows.sign_bit;
    Sums sums;
    packs[depth_ - 1] = 0;
    for (Index first = 0; first < features_; first += kPiece) {
      const Index count = std::min(kPiece, features_ - first);
      Cell cells[kPiece];
      for (Index k = 0; k < count; ++k) {
        const Word value = bytes[first + k] ^ sign_bit;
        cells[k] = static_cast<Cell>(value);
        sums.values += value;
        sums.squares += value * value;
      }
      std::memcpy(packs + first / kCells, cells, count * sizeof(Cell));
    }
    return sums;
  }

  class Worker final : public Filler<T> {
   public:
    Worker(const PackedBytes& landmarks, const ByteRows& samples, Run& run)
        : landmarks_(landmarks), samples_(samples), run_(run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      prepare(rows);
      constexpr Index kCachedBytes = Index{128} << 10;
      const Index width = round_up(kCachedBytes / kBytes<Pack> / landmarks_.depth_ + 1, kWidth);
      for (Index piece = 0; piece < ceil_div(cols.size(), width); ++piece) {
        const Range some = Range{0, cols.size()}.piece(piece, width);
        for (Index group = 0; group < ceil_div(rows.size(), kRows); ++group) {
          const Range own = Range{0, rows.size()}.piece(group, kRows);
          for (Index col = some.begin; col < some.end; col += kWidth) {
            const Range strip{col, std::min(col + kWidth, some.end)};
            cross(group, cols.begin + col, out.part(own, strip));
          }
          for (Index i = own.begin; i < own.end; ++i)
            landmarks_.finish_.apply(out[i] + some.begin, some.size());
        }
        run_.checkpoint();
      }
    }

   private:
    void prepare(Range rows) {
      const Index groups = ceil_div(rows.size(), kRows);
      const Index depth = landmarks_.depth_;
      packs_.reshape(groups * kRows, depth);
      live_.reshape(groups, depth);
      starts_.resize(groups * kRows);
      counts_.assign(groups, 0);
      for (Index i = 0; i < groups * kRows; ++i) {
        const Index row = std::min(rows.begin + i, rows.end - 1);
        const Sums sums = landmarks_.read(samples_, row, packs_[i]);
        starts_[i] = sums.squares - 2 * Step::kShift * sums.values;
      }
      // Zeros add nothing to a product, and images have many.
      for (Index group = 0; group < groups; ++group) {
        Index count = 0;
        for (Index k = 0; k < depth; ++k) {
          Pack any = Step::kMultiplies ? 0 : 1;
          for (Index i = 0; i < kRows; ++i) any |= packs_[group * kRows + i][k];
          live_[group][count] = static_cast<std::int32_t>(k);
          count += any != 0;
        }
        counts_[group] = count;
      }
    }

    CSIM_NOINLINE void cross(Index group, Index first_col, View<T> out) const {
      using Packs = typename VectorOf<Pack>::Type;
      const Pack* panel = landmarks_.panels_[first_col / kWidth];
      const std::int32_t* live = live_[group];
      const Pack* own[kRows];
      for (Index i = 0; i < kRows; ++i) own[i] = packs_[group * kRows + i];
      Words totals[kRows][kPanelVectors] = {};
      for (Index step = 0, count = counts_[group]; step < count; ++step) {
        const Index k = live[step];
        Words columns[kPanelVectors];
        CSIM_UNROLL
        for (int v = 0; v < kPanelVectors; ++v)
          __builtin_memcpy(&columns[v], panel + k * kWidth + v * kLanes<Pack>, sizeof(Words));
        CSIM_UNROLL
        for (int i = 0; i < kRows; ++i) {
          const auto x = reinterpret_cast<Words>(Packs{} + own[i][k]);
          CSIM_UNROLL
          for (int v = 0; v < kPanelVectors; ++v)
            totals[i][v] = Step::add(totals[i][v], x, columns[v]);
        }
      }
      Packs sums[kRows][kPanelVectors];
      CSIM_UNROLL
      for (int i = 0; i < kRows; ++i) {
        CSIM_UNROLL
        for (int v = 0; v < kPanelVectors; ++v) sums[i][v] = reinterpret_cast<Packs>(totals[i][v]);
      }
      const Word* norms = &landmarks_.norms_[first_col];
      for (Index i = 0; i < out.rows; ++i) {
        Pack lanes[kWidth];
        __builtin_memcpy(lanes, sums[i], sizeof lanes);
        const Word start = starts_[group * kRows + i];
        T values[kWidth];
        for (Index j = 0; j < kWidth; ++j) {
          // The parts may wrap around, but their sum doesn't.
          const auto sum = static_cast<Word>(lanes[j]);
          const Word total = Step::kMultiplies ? start + norms[j] - 2 * sum : sum;
          values[j] = static_cast<T>(static_cast<std::int32_t>(total));
        }
        if (out.cols == kWidth) {
          __builtin_memcpy(out[i], values, sizeof values);
        } else {
          std::copy_n(values, out.cols, out[i]);
        }
      }
    }

    const PackedBytes& landmarks_;
    ByteRows samples_;
    Run& run_;
    Matrix<Pack> packs_;
    // For each group of rows, the packs to visit.
    Matrix<std::int32_t> live_;
    std::vector<Index> counts_;
    std::vector<Word> starts_;
  };

  ByteFinish finish_;
  Index count_;
  Index features_;
  Index depth_;
  Matrix<Pack> panels_;
  std::vector<Word> norms_;
};

template <class T>
std::shared_ptr<ByteLandmarks<T>> prepare_bytes(const DenseSpec& spec, const ByteRows& landmarks,
                                                Run& run) {
  const std::string& name = spec.formula;
  const bool decays = name == "gaussian" || name == "laplacian";
  const ByteFinish finish{name == "euclidean", decays,
                          decays ? spec.constants.at("gamma") / kLn2 : 0};
  if (name == "manhattan" || name == "laplacian")
    return std::make_shared<PackedBytes<T, ByteDistances>>(finish, landmarks, run);
  if (name != "euclidean" && name != "squared_euclidean" && name != "gaussian")
    throw std::invalid_argument(name + " has no kernel for bytes");
  if constexpr (kVectorBytes == 64) {
    if (has_quad_products())
      return std::make_shared<PackedBytes<T, QuadProducts>>(finish, landmarks, run);
  }
  return std::make_shared<PackedBytes<T, PairProducts>>(finish, landmarks, run);
}

}  // namespace csim::CSIM_LEVEL
