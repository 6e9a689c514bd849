// The tangent distance as a Producer.
//
// Each image becomes a few vectors: itself, smoothed and centred, and its orthonormal directions.
// A pair's distance follows from their inner products. Where those cancel, it is taken from the
// residual image instead; and where even that can't be trusted, from the definition.
#pragma once

#include "linalg/live_features.simd.hpp"
#include "measures/dense_formulas.simd.hpp"
#include "measures/tangent/closest.simd.hpp"
#include "measures/tangent/plane.simd.hpp"

namespace csim::CSIM_LEVEL {

template <class T>
class TangentLandmarks final : public DenseLandmarks<T> {
 public:
  // It refers to the images, which must outlive it.
  TangentLandmarks(TangentSpec spec, View<const T> images, Run& run)
      : spec_(std::move(spec)),
        images_(images),
        vectors_(1 + static_cast<Index>(spec_.moves.size())),
        own_products_(kMostVectors, round_up(images.rows, kPanelWidth<T>)) {
    Plane centre(spec_, kRankTolerance);
    centre.smooth(spec_.centre.data());
    centre_.assign(centre.image(), centre.image() + images.cols);
    for (Index v = 0; v < vectors_; ++v) panels_.emplace_back(images.rows, images.cols);
    parallel_for(run, panels_[0].size(), [&](Index panel, int /*worker*/) { pack(panel); });
  }

  Index features() const override { return images_.cols; }

  ProducerPtr<T> against(View<const T> samples) const override {
    return std::make_shared<Comparison<T, TangentLandmarks, Worker>>(*this, samples,
                                                                     layout(samples.rows));
  }

 private:
  using V = Vec<T>;
  using Points = ClosestPoints<V>;
  static constexpr Index kMostVectors = 1 + TangentSpec::kMoves;
  // The samples' vectors that meet a panel while it is in cache.
  static constexpr Index kBatchVectors = 96;
  static constexpr bool kSingle = std::is_same_v<T, float>;
  // A little above the rounding of the input.
  static constexpr double kRankTolerance = kSingle ? 1e-5 : 1e-11;
  static constexpr T kLeastPivot = kSingle ? 1e-4 : 1e-9;
  // The least share of the terms' sizes that a squared distance may be, to come from the inner
  // products, and from the residual. They keep about 4 digits in float, and 10 in double.
  static constexpr T kProductShare = kSingle ? 1.0 / 64 : 1e-4;
  static constexpr T kResidualShare = kSingle ? 2e-7 : 1e-11;

  Index sample_vectors() const { return spec_.two_sided ? vectors_ : 1; }

  Layout layout(Index rows) const {
    const auto work = static_cast<double>(vectors_ * sample_vectors() * images_.cols * kBytes<T>);
    return {rows, images_.rows,     kPanelWidth<T>,
            0,    5 + 0.005 * work, kBatchVectors / sample_vectors()};
  }

  // Writes an image's vectors, and the products of its first with all kMostVectors.
  void prepare(Plane& plane, const T* image, View<T> vectors, T* products) const {
    plane.smooth(image);
    if (vectors.rows > 1) plane.add_tangents();
    for (Index k = 0; k < vectors.cols; ++k)
      vectors[0][k] = static_cast<T>(plane.image()[k] - centre_[k]);
    for (Index v = 1; v < vectors.rows; ++v) {
      if (v <= plane.rank()) {
        std::copy_n(plane.direction(v - 1), vectors.cols, vectors[v]);
      } else {
        std::fill_n(vectors[v], vectors.cols, 0);
      }
    }
    std::fill_n(products, kMostVectors, 0);
    const Range pixels{0, vectors.cols};
    for (Index v = 0; v < vectors.rows; v += kDotRows) {
      T found[kDotRows];
      const Range some{v, std::min(vectors.rows, v + kDotRows)};
      dot_products(vectors.as_const().part(some, pixels), vectors.as_const().part({0, 1}, pixels),
                   found);
      std::copy_n(found, some.size(), products + v);
    }
  }

  void pack(Index panel) {
    Plane plane(spec_, kRankTolerance);
    Matrix<T> vectors(vectors_, images_.cols);
    for (Index lane = 0; lane < kPanelWidth<T>; ++lane) {
      T products[kMostVectors];
      prepare(plane, images_[panels_[0].vector_at(panel, lane)], vectors.view(), products);
      for (Index v = 0; v < vectors_; ++v) panels_[v].set(panel, lane, vectors[v]);
      for (Index v = 0; v < kMostVectors; ++v)
        own_products_[v][panel * kPanelWidth<T> + lane] = products[v];
    }
  }

  class Worker final : public Filler<T> {
   public:
    Worker(const TangentLandmarks& landmarks, View<const T> samples, Run& run)
        : landmarks_(landmarks),
          samples_(samples),
          run_(run),
          each_(landmarks.sample_vectors()),
          plane_(landmarks.spec_, kRankTolerance),
          careful_(landmarks.spec_, kRankTolerance),
          one_sample_(each_, samples.cols),
          vectors_(kBatchVectors, samples.cols),
          own_products_(kBatchVectors, kMostVectors),
          products_(kMostVectors, kBatchVectors * kPanelWidth<T>) {}

    void fill(Range rows, Range cols, View<T> out) override {
      for (Index number = 0; number < ceil_div(rows.size(), kBatchVectors / each_); ++number) {
        const Range batch = rows.piece(number, kBatchVectors / each_);
        lay_out(batch);
        for (Index col = cols.begin; col < cols.end; col += kPanelWidth<T>) {
          multiply(col / kPanelWidth<T>);
          for (Index i = 0; i < batch.size(); ++i) {
            for (Index first = col; first < std::min(cols.end, col + kPanelWidth<T>);
                 first += kLanes<T>) {
              const Index row = batch.begin + i;
              const Range lanes{first, std::min(cols.end, first + kLanes<T>)};
              finish(i, row, lanes, out[row - rows.begin] + first - cols.begin);
            }
          }
          run_.checkpoint();
        }
      }
    }

   private:
    // Where a vector of the batch's i-th sample lies. A sample's last ones make a group of their
    // own, whose products skip the blank paper around that image.
    CSIM_INLINE Index place(Index i, Index vector) const {
      const Index grouped = each_ >= kPanelRows ? kPanelRows : 0;
      const Index others = each_ - grouped;
      return vector >= others ? i * grouped + vector - others
                              : count_ * grouped + i * others + vector;
    }

    void lay_out(Range batch) {
      count_ = batch.size();
      for (Index i = 0; i < count_; ++i) {
        landmarks_.prepare(plane_, samples_[batch.begin + i], one_sample_.view(), own_products_[i]);
        for (Index v = 0; v < each_; ++v)
          std::copy_n(one_sample_[v], samples_.cols, vectors_[place(i, v)]);
      }
      live_.find(vectors_.as_const().part({0, count_ * each_}, {0, samples_.cols}), kPanelRows,
                 nullptr);
    }

    void multiply(Index panel) {
      const std::vector<Panels<T>>& panels = landmarks_.panels_;
      const Index groups = ceil_div(count_ * each_, kPanelRows);
      // The panels outgrow the cache, so each group of rows fetches its share of the next.
      const Index share = samples_.cols * kPanelWidth<T> / groups;
      for (Index v = 0; v < landmarks_.vectors_; ++v) {
        auto* totals = reinterpret_cast<Strip<T>*>(products_[v]);
        const T* next = v + 1 < landmarks_.vectors_ ? panels[v + 1][panel]
                                                    : panels[0][(panel + 1) % panels[0].size()];
        for (Index number = 0; number < groups; ++number) {
          const Fetch fetch{next + number * share, share * kBytes<T>};
          const Range group = Range{0, count_ * each_}.piece(number, kPanelRows);
          accumulate<T>(Product{}, vectors_.as_const().part(group, {0, samples_.cols}),
                        panels[v][panel], totals + group.begin, {}, fetch, live_[number]);
        }
      }
    }

    // Of a vector of the batch's i-th sample with one of each landmark from `col` on.
    CSIM_INLINE V product(Index i, Index its_vector, Index col, Index their_vector) const {
      if (its_vector >= each_ || their_vector >= landmarks_.vectors_) return V{};
      return load(products_[their_vector] + place(i, its_vector) * kPanelWidth<T> +
                  col % kPanelWidth<T>);
    }

    CSIM_NOINLINE void finish(Index i, Index row, Range cols, T* out) {
      const Index col = cols.begin;
      V size = own_products_[i][0] + load(landmarks_.own_products_[0] + col);
      Points points;
      points.squared_distance = size - 2 * product(i, 0, col, 0);
      for (int k = 0; k < Points::kSize; ++k) {
        points.a[k] = own_products_[i][k + 1] - product(i, k + 1, col, 0);
        points.b[k] = product(i, 0, col, k + 1) - load(landmarks_.own_products_[k + 1] + col);
      }
      if (each_ == 1) {
        points.project();
      } else {
        V overlaps[Points::kSize][Points::kSize];
        for (int k = 0; k < Points::kSize; ++k) {
          for (int l = 0; l < Points::kSize; ++l) overlaps[k][l] = product(i, k + 1, col, l + 1);
        }
        points.solve(overlaps);
      }
      for (const V& along : points.b) size += along * along;
      // NaN fails every test below.
      size = max(smallest_trusted<V>() / kResidualShare, size) + size * V{};
      size = points.least_pivot >= kLeastPivot ? size : not_a_number<V>();

      V squared = points.squared_distance;
      if (all_at_least(squared, kProductShare * size))
        return store_first(out, sqrt(squared), cols.size());
      const V residual = squared_residual(i, col, points);
      const V checked =
          residual * points.least_pivot >= kResidualShare * size ? residual : not_a_number<V>();
      store_first(out, sqrt(squared >= kProductShare * size ? squared : checked), cols.size());
      for (Index j = 0; j < cols.size(); ++j) {
        if (std::isfinite(out[j])) continue;
        const double value = careful_.between(samples_[row], landmarks_.images_[col + j]);
        if (!(value <= std::numeric_limits<T>::max())) throw NotFinite(row, col + j, "measure");
        out[j] = static_cast<T>(value);
      }
    }

    // An error in the closest points changes this only in the second order.
    CSIM_NOINLINE V squared_residual(Index i, Index col, const Points& points) const {
      const T* theirs[kMostVectors];
      for (Index v = 0; v < landmarks_.vectors_; ++v)
        theirs[v] = landmarks_.panels_[v][col / kPanelWidth<T>] + col % kPanelWidth<T>;
      const T* own[kMostVectors] = {vectors_[place(i, 0)]};
      for (Index v = 1; v < each_; ++v) own[v] = vectors_[place(i, v)];
      V sum{};
      for (Index k = 0; k < samples_.cols; ++k) {
        const Index at = k * kPanelWidth<T>;
        V residual = own[0][k] - load(theirs[0] + at);
        for (Index v = 1; v < each_; ++v) residual -= points.a[v - 1] * own[v][k];
        for (Index v = 1; v < landmarks_.vectors_; ++v)
          residual -= points.b[v - 1] * load(theirs[v] + at);
        sum += residual * residual;
      }
      return sum;
    }

    const TangentLandmarks& landmarks_;
    View<const T> samples_;
    Run& run_;
    // The number of vectors of each sample.
    Index each_;
    Plane plane_;
    CarefulTangentDistance careful_;
    // The number of samples in the batch.
    Index count_ = 0;
    Matrix<T> one_sample_;
    Matrix<T> vectors_;
    LiveFeatures<T> live_;
    Matrix<T> own_products_;
    // For each of the landmarks' vectors, a strip for each of the batch's.
    Matrix<T> products_;
  };

  TangentSpec spec_;
  View<const T> images_;
  Index vectors_;
  std::vector<double> centre_;
  std::vector<Panels<T>> panels_;
  Matrix<T> own_products_;
};

template <class T>
std::shared_ptr<DenseLandmarks<T>> prepare_tangent(TangentSpec spec, View<const T> images,
                                                   Run& run) {
  return std::make_shared<TangentLandmarks<T>>(std::move(spec), images, run);
}

}  // namespace csim::CSIM_LEVEL
