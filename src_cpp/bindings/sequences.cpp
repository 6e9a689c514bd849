#include "bindings/arrays.hpp"
#include "levels/dispatch.hpp"
#include "measures/compiled.hpp"
#include "measures/sequences/resampling.hpp"

namespace csim::bindings {
namespace {

// The tuple (offsets, items with a row for each step, self-scores).
using SequenceArrays = std::tuple<py::array, py::array, OptionalArray>;

// Some of the sequences, or all for None. Each has at least `shortest` steps.
template <class Item>
Sequences<Item> sequences_of(const SequenceArrays& arrays, const OptionalArray& rows,
                             Index shortest) {
  const auto& [offsets, items, self_scores] = arrays;
  const auto steps = matrix_of<const Item>(items);
  require(steps.cols > 0 && (steps.rows <= 1 || steps.stride == steps.cols),
          "the items are not contiguous");
  const Index count = offsets.size() - 1;
  require(count >= 0, "the offsets are empty");
  const Sequences<Item> sequences{indices_of(offsets, steps.rows + 1), selection_of(rows, count),
                                  steps.data, steps.cols, vector_of<double>(self_scores, count)};
  for (Index i = 0; i < sequences.size(); ++i) {
    require(sequences[i].length >= shortest, "a sequence is too short");
  }
  return sequences;
}

Sequences<Letter> letters_of(const SequenceArrays& arrays, const OptionalArray& rows,
                             Index alphabet) {
  const auto sequences = sequences_of<Letter>(arrays, rows, 0);
  require(sequences.channels == 1, "letters have one channel");
  bool known = true;
  for (Index i = 0; i < sequences.size(); ++i) {
    const auto [letters, length] = sequences[i];
    for (Index k = 0; k < length; ++k) known &= letters[k] >= 0 && letters[k] < alphabet;
  }
  require(known, "a letter is not in the alphabet");
  return sequences;
}

AlignmentSpec alignment_spec(AlignmentSpec::Mode mode, Index alphabet, const OptionalArray& scores,
                             double match, double mismatch, double open, double extend) {
  AlignmentSpec spec{mode, alphabet, {}, match, mismatch, open, extend};
  require(alphabet > 0 && extend >= 0 && open >= extend, "a constant is out of range");
  if (const auto* table = vector_of<double>(scores, alphabet * alphabet)) {
    spec.scores.assign(table, table + alphabet * alphabet);
  }
  return spec;
}

// Prepared landmarks of any type, with the check that their samples need.
struct Prepared {
  std::function<Handle(const SequenceArrays&, const OptionalArray& rows)> against;
};

Prepared prepare_alignment(const AlignmentSpec& spec, const SequenceArrays& landmarks, bool single,
                           Run& run) {
  const auto letters = letters_of(landmarks, std::nullopt, spec.alphabet);
  require(letters.size() > 0, "there are no landmarks");
  return with_precision(single, [&](auto zero) {
    const auto prepared = without_gil(
        [&] { return kernels<decltype(zero)>().prepare_alignment(spec, letters, run); });
    return Prepared{[prepared, letters, alphabet = spec.alphabet](auto& arrays, auto& rows) {
      const auto samples = letters_of(arrays, rows, alphabet);
      require((samples.self_scores == nullptr) == (letters.self_scores == nullptr),
              "both sides need self-scores, or neither");
      return to_python(prepared->against(samples));
    }};
  });
}

py::array align_with_themselves(const AlignmentSpec& spec, const SequenceArrays& arrays, Run& run) {
  const auto letters = letters_of(arrays, std::nullopt, spec.alphabet);
  std::vector<double> scores(letters.size());
  without_gil([&] { active_level().align_with_themselves(spec, letters, scores.data(), run); });
  return to_array(scores);
}

WarpingSpec warping_spec(Index radius, double power, double penalty, bool is_msm) {
  require(power > 0 && penalty >= 0 && (power == 1 || !is_msm), "a constant is out of range");
  return {radius, power, penalty, is_msm};
}

Prepared prepare_warping(WarpingSpec spec, const SequenceArrays& landmarks, Run& run) {
  return with_precision(std::get<1>(landmarks), [&](auto zero) {
    using T = decltype(zero);
    const auto series = sequences_of<T>(landmarks, std::nullopt, 1);
    require(series.size() > 0, "there are no landmarks");
    spec.channels = series.channels;
    const auto prepared =
        without_gil([&] { return kernels<T>().prepare_warping(spec, series, run); });
    return Prepared{[prepared, spec](auto& arrays, auto& rows) {
      const auto samples = sequences_of<T>(arrays, rows, 1);
      require(samples.channels == spec.channels && samples.self_scores == nullptr,
              "the samples don't suit the landmarks");
      return to_python(prepared->against(samples));
    }};
  });
}

py::array_t<Index> path_of_pair(WarpingSpec spec, const SequenceArrays& arrays, Run& run) {
  const auto pair = sequences_of<double>(arrays, std::nullopt, 1);
  require(pair.size() == 2, "a path needs two series");
  spec.channels = pair.channels;
  const auto path = without_gil([&] { return warping_path(spec, pair[0], pair[1], run); });
  return py::array_t<Index>(static_cast<py::ssize_t>(path.size()), path.data());
}

// Fills `out`, whose offsets give the lengths that are wanted.
void resample_series(const SequenceArrays& arrays, Index longest, bool derivative,
                     const SequenceArrays& out, Run& run) {
  with_precision(std::get<1>(arrays), [&](auto zero) {
    using T = decltype(zero);
    const auto series = sequences_of<T>(arrays, std::nullopt, 1);
    const auto places = sequences_of<T>(out, std::nullopt, 1);
    const Resampling resampling{longest, derivative};
    bool fits = longest > 0 && places.size() == series.size() && places.channels == series.channels;
    for (Index i = 0; fits && i < series.size(); ++i) {
      fits = places[i].length == resampling.length(series[i].length);
    }
    require(fits, "the output has the wrong shape");
    T* steps = matrix_of<T>(std::get<1>(out)).data;
    without_gil([&] { resample(resampling, series, places.offsets, steps, run); });
  });
}

// The tuple (offsets, steps with a row for each channel).
using ChannelArrays = std::tuple<py::array, py::array>;
// The tuple (length, dilations, which are normalized, channels).
using LayoutArrays = std::tuple<Index, py::array, py::array, py::array>;

ChannelRows channel_rows_of(const ChannelArrays& arrays) {
  const auto& [offsets, items] = arrays;
  const auto steps = matrix_of<const double>(items);
  const ChannelRows series{indices_of(offsets, steps.cols + 1), offsets.size() - 1, steps};
  require(series.count >= 0, "the offsets are empty");
  for (Index i = 0; i < series.count; ++i) require(series[i].cols > 0, "a series is empty");
  return series;
}

ShapeletLayout layout_of(const LayoutArrays& arrays, Index n_channels) {
  constexpr Index kLongest = Index{1} << 30;
  const auto& [length, dilations, normalized, channel_array] = arrays;
  const auto channels = matrix_of<const Index>(channel_array);
  require(length > 0 && length < kLongest && channels.cols > 0 && dilations.size() == channels.rows,
          "the shapelets have the wrong shape");
  for (Index i = 0; i < channels.rows; ++i) {
    for (Index k = 0; k < channels.cols; ++k) {
      require(channels[i][k] >= 0 && channels[i][k] < n_channels, "a channel is out of range");
    }
  }
  return {length, indices_of(dilations, kLongest), vector_of<bool>(normalized, channels.rows),
          channels};
}

void cut_shapelets(const LayoutArrays& layout_arrays, const ChannelArrays& arrays,
                   const py::array& sources, const py::array& places, const py::array& partners,
                   double quantile, const py::array& values, const py::array& thresholds,
                   Run& run) {
  const auto series = channel_rows_of(arrays);
  const auto layout = layout_of(layout_arrays, series.steps.rows);
  const Index count = layout.count();
  require(sources.size() == count && partners.size() == count && thresholds.size() == count,
          "an array has the wrong length");
  const ShapeletSources from{indices_of(sources, series.count), vector_of<double>(places, count),
                             indices_of(partners, series.count), quantile};
  const auto is_share = [](double share) { return share >= 0 && share < 1; };
  require(is_share(quantile) && std::all_of(from.places, from.places + count, is_share),
          "a share is out of range");
  const auto pieces = shaped<double>(values, count, layout.size());
  auto* limits = data_of<double>(thresholds, 1);
  without_gil([&] { active_level().cut_shapelets(layout, series, from, pieces, limits, run); });
}

void match_shapelets(const LayoutArrays& layout_arrays, const py::array& values,
                     const py::array& thresholds, const ChannelArrays& arrays,
                     const py::array& features, Run& run) {
  const auto series = channel_rows_of(arrays);
  const auto layout = layout_of(layout_arrays, series.steps.rows);
  const auto pieces = shaped<const double>(values, layout.count(), layout.size());
  const auto* limits = vector_of<double>(thresholds, layout.count());
  const auto out = shaped<float>(features, series.count, 3 * layout.count());
  without_gil([&] { active_level().match_shapelets(layout, pieces, limits, series, out, run); });
}

template <class Item>
Prepared prepare_compiled_for(std::uintptr_t address, const SequenceArrays& landmarks, bool single,
                              double cost) {
  const auto others = sequences_of<Item>(landmarks, std::nullopt, 0);
  return {[=](auto& arrays, auto& rows) {
    return with_precision(single, [&](auto zero) -> Handle {
      using Measure = CompiledFunction<decltype(zero), Item>;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds a function as its address.
      const auto function = reinterpret_cast<typename Measure::Function>(address);
      return std::make_shared<Measure>(function, sequences_of<Item>(arrays, rows, 0), others, cost);
    });
  }};
}

Prepared prepare_compiled(std::uintptr_t address, const SequenceArrays& landmarks, bool single,
                          double cost) {
  require(address != 0, "the function is null");
  const py::array& items = std::get<1>(landmarks);
  auto* prepare = prepare_compiled_for<double>;
  if (py::isinstance<py::array_t<float>>(items)) prepare = prepare_compiled_for<float>;
  if (py::isinstance<py::array_t<std::int64_t>>(items))
    prepare = prepare_compiled_for<std::int64_t>;
  if (py::isinstance<py::array_t<std::uint8_t>>(items))
    prepare = prepare_compiled_for<std::uint8_t>;
  return prepare(address, landmarks, single, cost);
}

}  // namespace

void bind_sequences(py::module_& module) {
  py::enum_<AlignmentSpec::Mode>(module, "AlignmentMode")
      .value("local", AlignmentSpec::Mode::kLocal)
      .value("end_to_end", AlignmentSpec::Mode::kGlobal)
      .value("semi_global", AlignmentSpec::Mode::kSemiGlobal);
  py::class_<AlignmentSpec>(module, "AlignmentSpec")
      .def(py::init(&alignment_spec), "mode"_a, "alphabet"_a, "scores"_a, "match"_a, "mismatch"_a,
           "gap_open"_a, "gap_extend"_a);
  py::class_<WarpingSpec>(module, "WarpingSpec")
      .def(py::init(&warping_spec), "radius"_a, "power"_a, "penalty"_a, "is_msm"_a);
  py::class_<Prepared>(module, "SequenceLandmarks")
      .def(
          "against",
          [](const Prepared& landmarks, const SequenceArrays& samples, const OptionalArray& rows) {
            return landmarks.against(samples, rows);
          },
          py::keep_alive<0, 1>(), py::keep_alive<0, 2>(), py::keep_alive<0, 3>());
  module.def("prepare_alignment", prepare_alignment, py::keep_alive<0, 2>());
  module.def("align_with_themselves", align_with_themselves);
  module.def("prepare_warping", prepare_warping, py::keep_alive<0, 2>());
  module.def("warping_path", path_of_pair);
  module.def("resample_series", resample_series);
  module.def("cut_shapelets", cut_shapelets);
  module.def("match_shapelets", match_shapelets);
  module.def("prepare_compiled", prepare_compiled, py::keep_alive<0, 2>());
}

}  // namespace csim::bindings
