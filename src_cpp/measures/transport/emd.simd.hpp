// The earth mover's distance as a Producer.
#pragma once

#include "measures/transport/mover.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
class EarthMovers final : public Producer<T> {
 public:
  EarthMovers(EmdSpec spec, const Signatures& samples, Selection rows, const Signatures& landmarks,
              double cost)
      : Producer<T>({rows.count, landmarks.count, 1, 0, cost}),
        spec_(std::move(spec)),
        samples_(samples),
        rows_(rows) {
    landmarks_.reserve(landmarks.count);
    for (Index j = 0; j < landmarks.count; ++j) landmarks_.emplace_back(landmarks, j, spec_);
  }

  std::unique_ptr<Filler<T>> filler(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }
  std::unique_ptr<Pruner<T>> pruner(Run& run) const override {
    return std::make_unique<Worker>(*this, run);
  }

 private:
  class Worker final : public Filler<T>, public Pruner<T> {
   public:
    Worker(const EarthMovers& measure, Run& run)
        : measure_(measure), run_(run), mover_(measure.spec_, run) {}

    void fill(Range rows, Range cols, View<T> out) override {
      for (Index i = 0; i < rows.size(); ++i) {
        turn_to(rows.begin + i);
        for (Index j = 0; j < cols.size(); ++j)
          out[i][j] = distance(cols.begin + j, Mover::kNoLimit);
      }
    }

    // Moving one signature onto another moves its centre of mass as far, and every ground is
    // convex.
    void bound(Index row, double* bounds) override {
      const Signature& sample = turn_to(row);
      const auto count = static_cast<Index>(measure_.landmarks_.size());
      const Index dimensions = sample.points.cols;
      if (dimensions == 0 || !measure_.spec_.normalize) {
        std::fill_n(bounds, count, -Mover::kNoLimit);
        return;
      }
      if (centres_.empty()) {
        centres_.resize((count + 1) * dimensions);
        for (Index j = 0; j < count; ++j)
          find_centre(measure_.landmarks_[j], &centres_[j * dimensions]);
      }
      double* centre = &centres_[count * dimensions];
      find_centre(sample, centre);
      const EmdSpec::Ground ground = measure_.spec_.ground;
      const bool squared = ground == EmdSpec::Ground::kSquaredEuclidean;
      for (Index j = 0; j < count; ++j) {
        const double apart = ground_distance(squared ? EmdSpec::Ground::kEuclidean : ground, centre,
                                             &centres_[j * dimensions], dimensions);
        const double rounding = 1e-10 * static_cast<double>(dimensions) *
                                (sample.extent + measure_.landmarks_[j].extent);
        // Outside this range the squares are not to be trusted.
        const double safe =
            apart > 1e-140 && apart < 1e140 ? std::max(0.0, apart * (1 - 1e-8) - rounding) : 0;
        bounds[j] = squared ? safe * safe : safe;
      }
    }

    T distance(Index col, double limit) override {
      const Signature& landmark = measure_.landmarks_[col];
      const double value = mover_.distance(sample_, landmark, limit);
      if (std::isnan(value)) throw NotFinite(row_, col, "transport");
      if (std::abs(value) > std::numeric_limits<T>::max()) throw NotFinite(row_, col, "measure");
      // Sizes vary, so a block may take far longer than was estimated.
      if (sample_.size + landmark.size > 200) run_.checkpoint();
      return static_cast<T>(value);
    }

   private:
    const Signature& turn_to(Index row) {
      row_ = row;
      sample_ = Signature(measure_.samples_, measure_.rows_[row], measure_.spec_);
      return sample_;
    }

    static void find_centre(const Signature& signature, double* centre) {
      std::fill_n(centre, signature.points.cols, 0);
      for (Index i = 0; i < signature.size; ++i) {
        const double share = signature.masses[i] / signature.total;
        for (Index k = 0; k < signature.points.cols; ++k)
          centre[k] += share * signature.points[i][k];
      }
    }

    const EarthMovers& measure_;
    Run& run_;
    Mover mover_;
    Index row_ = 0;
    Signature sample_;
    // The landmarks', and then the sample's.
    std::vector<double> centres_;
  };

  EmdSpec spec_;
  Signatures samples_;
  Selection rows_;
  std::vector<Signature> landmarks_;
};

template <class T>
ProducerPtr<T> make_earth_movers(EmdSpec spec, const Signatures& samples, Selection rows,
                                 const Signatures& landmarks, double cost) {
  return std::make_shared<EarthMovers<T>>(std::move(spec), samples, rows, landmarks, cost);
}

}  // namespace csim::CSIM_LEVEL
