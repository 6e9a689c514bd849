"""A linear model's scores, split into their terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator

from csim.blocks import Array, Work, require_memory
from csim.estimators.part_scores import part_scores
from csim.estimators.series_evidence import Closest, Match, SeriesEvidence, series_parts
from csim.measures.combined import Combined
from csim.model.cells import CellModel
from csim.model.landmarks import Landmarks
from csim.model.linear import LinearModel
from csim.samples.base import Samples
from csim.samples.matrices import dense_rows
from csim.support.parameters import check_count
from csim.support.printing import format_table

_PRINTED_SAMPLES = 5


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """What `explain` gives. A term is a landmark, a pair of landmarks or a plain feature.

    Attributes
    ----------
    scores : array
        Those of `decision_function`, or of `predict` for a model without one.
    intercept : number or array
    contributions : array
        It has one more axis than `scores`, over the terms, whose sum plus `intercept` is the score.
    outputs : array
        For each sample, the column of `scores` that `top` is about: that of the predicted class.
    values : array
        The measure's own value for each sample and each of the model's `landmarks_`.
    term, names : str and array
        What the terms are, and for each column of `scores` a row of their names.
    parts : dict of arrays shaped like `scores`
        Under a `Combined`, what each part adds to the score of a sample that is neither like nor
        unlike any landmark. Otherwise it is empty.
    """

    scores: Array
    intercept: Array | float
    outputs: Array
    term: str
    names: Array
    # For each problem: the features, a typical row of them, and their weights.
    _features: list[Array]
    _centres: Array
    _coef: Array
    # With cells, the values against all landmarks are many, and so are made only if asked for.
    _values: Array | Callable[[], Array]
    _parts: Callable[[], dict[str, Array]] = dict
    _series: SeriesEvidence | None = None

    @cached_property
    def parts(self) -> dict[str, Array]:
        return {name: added.reshape(self.scores.shape) for name, added in self._parts().items()}

    @cached_property
    def values(self) -> Array:
        return self._values() if callable(self._values) else self._values

    @cached_property
    def contributions(self) -> Array:
        n_terms = self._coef.shape[1]
        require_memory(self.scores.size, n_terms, 8, "Explain fewer samples, or use top().")
        terms = zip(self._features, self._centres, self._coef, strict=True)
        stacked = np.stack([(dense_rows(f) - c) * w for f, c, w in terms], axis=1)
        return stacked.reshape(*self.scores.shape, n_terms)

    def top(self, k: int = 5, output: int | None = None) -> tuple[Array, Array]:
        """Return the k terms that moved each sample's score most, the strongest first.

        Parameters
        ----------
        k : int
        output : int or None
            A column of `scores`. None is `outputs`.

        Returns
        -------
        terms, contributions : arrays with a row for each sample
            The terms are columns of the model's `coef_`, and so for single landmarks positions
            in `landmarks_` and `landmark_indices_`.
        """
        outputs = self.outputs if output is None else np.full(len(self.outputs), output)
        count = min(check_count("k", k), self._coef.shape[1])
        if issparse(features := self._features[0]):
            return _top_of_sparse(features, self._coef, outputs, count)
        chosen = np.empty((len(outputs), self._coef.shape[1]))
        for each in np.unique(outputs):
            rows = outputs == each
            chosen[rows] = (self._features[each][rows] - self._centres[each]) * self._coef[each]
        terms = np.argsort(-np.abs(chosen), axis=1, kind="stable")[:, :count]
        return terms, np.take_along_axis(chosen, terms, axis=1)

    def closest(self, sample: int = 0) -> Closest:
        """Return a time series beside the landmark that is closest to it, and their warping path.

        The path is that of the elastic measure with the most weight, or else of `ADTW`.

        Parameters
        ----------
        sample : int
            Its position among the explained samples.

        Returns
        -------
        named tuple
            `sample` and `series`, both as (time, channels); the position `landmark`; the training
            `row`; and `path`, with a row for each pair of steps.
        """
        return self._evidence().closest(range(len(self.outputs))[sample])

    def shapelets(self, sample: int = 0, k: int = 5, output: int | None = None) -> list[Match]:
        """Return the k shapelets that moved a time series' score most, the strongest first.

        One may count by matching well, by matching badly, or by where and how often it matches.

        Parameters
        ----------
        sample : int
            Its position among the explained samples.
        k, output
            As in `top`.

        Returns
        -------
        list of named tuples, which is empty if the measure has no shapelets
            `part` and `shapelet` say which it is; `channels` and `steps` where it matches best;
            and `contribution` is its share of what `parts` gives.
        """
        sample = range(len(self.outputs))[sample]
        column = int(self.outputs[sample]) if output is None else output
        return self._evidence().shapelets(sample, column, check_count("k", k))

    def _evidence(self) -> SeriesEvidence:
        if self._series is None:
            raise ValueError("This needs a linear model on time series, such as with TimeSeries().")
        return self._series

    def __repr__(self) -> str:
        rows = []
        for sample, (terms, sizes) in enumerate(zip(*self.top(3), strict=True)):
            if sample == _PRINTED_SAMPLES:
                rows.append(["...", "", "", *[""] * len(self.parts)])
                break
            output = self.outputs[sample]
            named = zip(self.names[output][terms], sizes, strict=True)
            score = float(np.atleast_1d(self.scores[sample])[output])
            added = (f"{np.atleast_1d(own[sample])[output]:+.3g}" for own in self.parts.values())
            most = ", ".join(f"{n} ({s:+.3g})" for n, s in named)
            rows.append([str(sample), f"{score:.3g}", *added, most])
        titles = ["sample", "score", *self.parts, f"{self.term} that moved it most"]
        return format_table(titles, rows, len(titles))


def with_details(
    explained: Explanation, model: LinearModel | CellModel, samples: Samples, work: Work
) -> Explanation:
    """Add what only some measures can tell. It is computed when it is asked for."""
    if isinstance(measure := model.landmarks.measure, Combined):
        explained = replace(explained, _parts=partial(part_scores, model, samples, work))
    if any(series_parts(measure)):
        explained = replace(explained, _series=SeriesEvidence(model, samples, work))
    return explained


def explain_scores(
    model: BaseEstimator,
    features: list[Array],
    centres: Array,
    values: Array,
    intercept: Array | float,
) -> Explanation:
    """Explain a fitted estimator's scores, given each problem's features and their centre."""
    coef = np.atleast_2d(model.coef_)
    shifted = intercept + (coef * centres).sum(axis=1)
    sums = [(f - c) @ w for f, c, w in zip(features, centres, coef, strict=True)]
    return _explanation(model, np.column_stack(sums) + shifted, shifted, features, centres, values)


def _explanation(
    model: BaseEstimator,
    scores: Array,
    intercept: Array,
    features: list[Array],
    centres: Array,
    values: Array | Callable[[], Array],
) -> Explanation:
    coef, is_classifier = np.atleast_2d(model.coef_), hasattr(model, "classes_")
    shifted: Array | float = intercept
    outputs = scores.argmax(axis=1) if is_classifier else np.zeros(len(scores), np.int64)
    if len(coef) == 1 and (is_classifier or np.ndim(model.coef_) == 1):
        scores, shifted = (
            scores[:, 0],
            float(intercept[0]) if intercept.ndim == 1 else intercept[:, 0],
        )
    term, names = _name_terms(model, coef.shape[1] if callable(values) else values.shape[1])
    each = np.broadcast_to(names.reshape(-1, coef.shape[1]), coef.shape)
    return Explanation(scores, shifted, outputs, term, each, features, centres, coef, values)


def explain_cells(
    estimator: BaseEstimator, model: CellModel, samples: Samples, centred: bool, work: Work
) -> Explanation:
    landmarks, coef = model.landmarks, np.atleast_2d(model.coef)
    features = model.cells.features(landmarks, samples, work, centred)
    scores = model.scores_of(samples, work) + model.task.score_offset
    intercept = scores - features @ coef.T if centred else np.atleast_1d(model.intercept)
    values = partial(_values_against, landmarks, samples, work)
    return _explanation(
        estimator, scores, intercept, [features] * len(coef), np.zeros((len(coef), 1)), values
    )


def _top_of_sparse(
    features: csr_array, coef: Array, outputs: Array, count: int
) -> tuple[Array, Array]:
    """Like `top`. A sample with too few entries is filled up with terms that add nothing."""
    lengths = np.diff(features.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(rows)) - features.indptr[rows]
    shape = len(lengths), max(count, lengths.max(initial=0))
    terms, sizes = np.zeros(shape, np.int64), np.zeros(shape)
    terms[rows, places] = features.indices
    sizes[rows, places] = features.data * coef[outputs[rows], features.indices]
    for row in np.flatnonzero(lengths < count):
        others = np.setdiff1d(np.arange(count), terms[row, : lengths[row]])
        terms[row, lengths[row] : count] = others[: count - lengths[row]]
    order = np.argsort(-np.abs(sizes), axis=1, kind="stable")[:, :count]
    return np.take_along_axis(terms, order, axis=1), np.take_along_axis(sizes, order, axis=1)


def _values_against(landmarks: Landmarks, samples: Samples, work: Work) -> Array:
    distinct, positions = landmarks.samples.distinct()
    return (
        replace(landmarks, samples=distinct).compare(samples, work).take_cols(positions).store(work)
    )


def _name_terms(model: BaseEstimator, n_columns: int) -> tuple[str, Array]:
    if not hasattr(model, "landmarks_"):
        return "features", np.array(getattr(model, "feature_names_in_", range(n_columns)), object)
    rows = model.landmark_indices_
    names = np.arange(n_columns) if rows is None else rows
    noun = "landmarks" if rows is None else "training rows"
    if not hasattr(model, "pairs_"):
        return noun, names
    return f"pairs of {noun}", np.array([f"{a} against {b}" for a, b in names[model.pairs_]])
