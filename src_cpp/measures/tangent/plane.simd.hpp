// An image's tangent plane, in double precision: the smoothed image, and orthonormal directions.
#pragma once

#include "linalg/dots.simd.hpp"

namespace csim::CSIM_LEVEL {

// Of rows that are padded as Matrix pads them.
inline double padded_dot(const double* a, const double* b, Index count) {
  constexpr Index kLine = kCacheLine / kBytes<double>;
  Doubles sums[kLine / kLanes<double>] = {};
  for (Index line = 0; line < count; line += kLine) {
    CSIM_UNROLL
    for (Index k = 0; k < kLine; k += kLanes<double>)
      sums[k / kLanes<double>] += load(a + line + k) * load(b + line + k);
  }
  for (Index v = 1; v < kLine / kLanes<double>; ++v) sums[0] += sums[v];
  return sum_lanes(sums[0]);
}

inline double largest_size(const double* values, Index count) {
  Doubles largest{};
  for (Index k = 0; k < count; k += kLanes<double>) largest = max(abs(load(values + k)), largest);
  return -least_lane(-largest);
}

class Plane {
 public:
  // A direction is dropped when less than `tolerance` of it lies outside the earlier ones. There is
  // room for two images' directions.
  Plane(const TangentSpec& spec, double tolerance)
      : spec_(spec),
        tolerance_(tolerance),
        pixels_(spec.height * spec.width),
        radius_(static_cast<Index>(spec.smoothing.size()) / 2),
        image_(1, pixels_),
        slopes_(2, pixels_),
        directions_(Index{2} * TangentSpec::kMoves, pixels_),
        framed_((spec.height + 2 * radius_) * (spec.width + 2 * radius_) + 2 * radius_),
        partly_smooth_(framed_.size()),
        rows_(reflections(spec.height, radius_)),
        columns_(reflections(spec.width, radius_)) {
    for (Index row = 0; row < spec.height; ++row) {
      for (Index col = 0; col < spec.width; ++col) {
        xs_.push_back(static_cast<double>(2 * col + 1 - spec.width) / 2);
        ys_.push_back(static_cast<double>(2 * row + 1 - spec.height) / 2);
      }
    }
  }

  Index pixels() const { return pixels_; }
  const double* image() const { return image_[0]; }
  Index rank() const { return rank_; }
  const double* direction(Index number) const { return directions_[number]; }

  // Moves to an image, with no directions yet.
  template <class T>
  void smooth(const T* image) {
    rank_ = 0;
    const Index width = spec_.width;
    const Index stride = width + 2 * radius_;
    if (spec_.background) {
      std::fill(framed_.begin(), framed_.end(), *spec_.background);
      for (Index row = 0; row < spec_.height; ++row) {
        std::copy_n(image + row * width, width, &framed_[(row + radius_) * stride + radius_]);
      }
    } else {
      for (Index row = 0; row < spec_.height + 2 * radius_; ++row) {
        const T* from = image + rows_[row] * width;
        for (Index col = 0; col < stride; ++col) framed_[row * stride + col] = from[columns_[col]];
      }
    }
    convolve(framed_.data(), stride, spec_.height * stride, partly_smooth_.data());
    convolve(partly_smooth_.data(), 1, spec_.height * stride, framed_.data());
    for (Index row = 0; row < spec_.height; ++row)
      std::copy_n(&framed_[row * stride], width, image_[0] + row * width);
  }

  void add_tangents() {
    if (!find_slopes()) return;
    for (const TangentSpec::Move move : spec_.moves) {
      write_tangent(move, directions_[rank_]);
      keep_if_new();
    }
  }

  void add_directions_of(const Plane& other) {
    for (Index number = 0; number < other.rank_; ++number) {
      std::copy_n(other.direction(number), pixels_, directions_[rank_]);
      keep_if_new();
    }
  }

  // Leaves the part of a padded vector that is orthogonal to the plane, and gives its length.
  double remove_from(double* vector, double length) const {
    // Once most of a vector has cancelled, what is left needs another pass.
    for (int pass = 0; pass < 2; ++pass) {
      for (Index number = 0; number < rank_; ++number) {
        const double* along = direction(number);
        const double share = padded_dot(vector, along, pixels_);
        for (Index k = 0; k < pixels_; k += kLanes<double>)
          store(vector + k, load(vector + k) - share * load(along + k));
      }
      const double before = std::exchange(length, std::sqrt(padded_dot(vector, vector, pixels_)));
      if (length > before / 16) break;
    }
    return length;
  }

 private:
  // For each place from -radius on, the pixel that is there when the borders are mirrors.
  static std::vector<Index> reflections(Index length, Index radius) {
    std::vector<Index> places;
    for (Index place = -radius; place < length + radius; ++place) {
      const Index within = (place % (2 * length) + 2 * length) % (2 * length);
      places.push_back(within < length ? within : 2 * length - 1 - within);
    }
    return places;
  }

  void convolve(const double* __restrict from, Index step, Index count,
                double* __restrict to) const {
    std::fill_n(to, count, 0);
    for (const double weight : spec_.smoothing) {
      for (Index k = 0; k < count; ++k) to[k] += weight * from[k];
      from += step;
    }
  }

  // Central differences, scaled to at most 1 so that no square overflows. False for a flat image.
  bool find_slopes() {
    const Index width = spec_.width;
    const double* image = image_[0];
    for (Index first = 0; first < pixels_; first += width) {
      const double* row = image + first;
      const double* above = first > 0 ? row - width : row;
      const double* below = first + width < pixels_ ? row + width : row;
      double* across = slopes_[0] + first;
      for (Index col = 1; col + 1 < width; ++col) across[col] = row[col + 1] / 2 - row[col - 1] / 2;
      across[0] = row[std::min<Index>(1, width - 1)] / 2 - row[0] / 2;
      across[width - 1] = row[width - 1] / 2 - row[std::max<Index>(0, width - 2)] / 2;
      for (Index col = 0; col < width; ++col)
        slopes_[1][first + col] = below[col] / 2 - above[col] / 2;
    }
    const double noise = std::max(4 * Limits<Doubles>::epsilon() * largest_size(image, pixels_),
                                  Limits<Doubles>::min());
    const double steepest[] = {largest_size(slopes_[0], pixels_),
                               largest_size(slopes_[1], pixels_)};
    const double largest = std::max(steepest[0], steepest[1]);
    if (largest <= noise) return false;
    for (Index axis = 0; axis < 2; ++axis) {
      const double scale = steepest[axis] > noise ? 1 / largest : 0;
      for (Index k = 0; k < pixels_; ++k) slopes_[axis][k] *= scale;
    }
    return true;
  }

  void write_tangent(TangentSpec::Move move, double* __restrict tangent) const {
    using Move = TangentSpec::Move;
    const double* dx = slopes_[0];
    const double* dy = slopes_[1];
    if (move == Move::kShiftX || move == Move::kShiftY) {
      std::copy_n(move == Move::kShiftX ? dx : dy, pixels_, tangent);
      return;
    }
    // The tangent is first * dx + sign * second * dy.
    const bool crossed = move == Move::kRotate || move == Move::kShear;
    const double* first = move == Move::kThicken ? dx : (crossed ? ys_ : xs_).data();
    const double* second = move == Move::kThicken ? dy : (crossed ? xs_ : ys_).data();
    const double sign = move == Move::kRotate || move == Move::kStretch ? -1 : 1;
    for (Index k = 0; k < pixels_; ++k) tangent[k] = first[k] * dx[k] + sign * second[k] * dy[k];
  }

  void keep_if_new() {
    double* vector = directions_[rank_];
    const double length = std::sqrt(padded_dot(vector, vector, pixels_));
    const double rest = remove_from(vector, length);
    // The slopes reach 1, so a tangent far shorter than that is rounding.
    if (!(rest > tolerance_ * std::max(length, 1.0))) return;
    const double scale = 1 / rest;
    for (Index k = 0; k < pixels_; ++k) vector[k] *= scale;
    ++rank_;
  }

  const TangentSpec& spec_;
  double tolerance_;
  Index pixels_;
  Index radius_;
  Index rank_ = 0;
  Matrix<double> image_;
  Matrix<double> slopes_;
  Matrix<double> directions_;
  std::vector<double> framed_;
  std::vector<double> partly_smooth_;
  std::vector<Index> rows_;
  std::vector<Index> columns_;
  std::vector<double> xs_;
  std::vector<double> ys_;
};

// One pair from the definition, for any images at all.
class CarefulTangentDistance {
 public:
  CarefulTangentDistance(const TangentSpec& spec, double tolerance)
      : two_sided_(spec.two_sided),
        sample_(spec, tolerance),
        landmark_(spec, tolerance),
        gap_(1, sample_.pixels()) {}

  template <class T>
  double between(const T* sample, const T* landmark) {
    const Index pixels = sample_.pixels();
    if (std::equal(sample, sample + pixels, landmark)) return 0;
    sample_.smooth(sample);
    landmark_.smooth(landmark);
    landmark_.add_tangents();
    if (two_sided_) sample_.add_tangents();
    landmark_.add_directions_of(sample_);
    double* gap = gap_[0];
    for (Index k = 0; k < pixels; ++k) gap[k] = sample_.image()[k] - landmark_.image()[k];
    const double unit = largest_size(gap, pixels);
    if (unit == 0) return 0;
    for (Index k = 0; k < pixels; ++k) gap[k] /= unit;
    return unit * landmark_.remove_from(gap, std::sqrt(padded_dot(gap, gap, pixels)));
  }

 private:
  bool two_sided_;
  Plane sample_;
  Plane landmark_;
  Matrix<double> gap_;
};

}  // namespace csim::CSIM_LEVEL
