"""A weighted sum of measures."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import InputTags

from csim import defaults
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, Measure
from csim.measures.parts import Part, as_measure, check_parts, check_weights, is_part
from csim.measures.plan import Plan
from csim.measures.precomputed import Precomputed
from csim.measures.terms import Scaling, Term, affordable_rows, naming_part, values_among
from csim.samples.base import Samples
from csim.samples.outliers import scattered_rows
from csim.samples.records import Records, part_of
from csim.support.constructors import with_parameters
from csim.support.parameters import is_word
from csim.support.state import require


@with_parameters
class Combined(Measure[Samples]):
    """A weighted sum of similarities, each on some columns of a sample or on all of it.

    Each part is first put on a common scale, so distances and similarities in any units can be
    added. A grid search reaches a part's parameter as `similarity__name__gamma`.

    Parameters
    ----------
    parts : list of (name, measure, columns) or (name, measure)
        Columns are names, positions, a slice or a mask, as in `ColumnTransformer`. One name or
        position gives that column's cells: strings, vectors, series or any objects. A measure may
        be "auto". `Precomputed` parts take a layer each of an (n, n, k) array: in turn, or by
        number in place of the columns.
    weights : "learn", "equal" or a mapping by name
        "learn" minimises a held-out loss within an estimator that has labels, and is otherwise
        "equal". A part with the weight 0 is never computed afterwards.

    Attributes
    ----------
    weights_ : dict
        By name. They sum to 1.
    parts_ : dict
        The fitted measures, by name.

    Examples
    --------
    >>> import csim
    >>> parts = [("size", csim.Manhattan(), 0), ("shape", csim.Cosine(), [1, 2])]
    >>> csim.pairwise([[1, 3, 4]], [[0, 1, 0], [2, 0, 1]], csim.Combined(parts)).round(2)
    array([[0.78, 0.88]])
    """

    kind = "similarity"
    saved_attributes: ClassVar[tuple[str, ...]] = (
        "terms_",
        "column_names_",
        "n_columns_",
        "feature_importances_",
    )
    # The rate at which a distance decays, unless one is learned.
    first_rate: ClassVar[float] = defaults.PART_RATE
    # How far the logarithms of learned weights are expected to lie from those they start at.
    weight_deviation: ClassVar[float] = defaults.PART_WEIGHT_DEVIATION
    # Whether csim has chosen the parts, so that none needs to be tested for being noise.
    has_known_parts: ClassVar[bool] = False

    parts: Any
    weights: Any = "learn"

    @property
    def weights_(self) -> dict[str, float]:
        return {term.name: term.weight for term in self.terms_}

    @property
    def parts_(self) -> dict[str, Measure]:
        return {term.name: term.measure for term in self.terms_}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, and with `deep` each part's measure and its parameters too.

        Parameters
        ----------
        deep : bool

        Returns
        -------
        dict
        """
        params: dict[str, Any] = super().get_params(deep=False)
        for name, measure, _columns in self._settable() if deep else ():
            own = measure.get_params() if isinstance(measure, Measure) else {}
            params |= {name: measure} | {f"{name}__{key}": value for key, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A part's name sets its measure, and `name__gamma` a parameter of that.

        Parameters
        ----------
        **params : values by name

        Returns
        -------
        self
        """
        if "parts" in params:
            super().set_params(parts=params.pop("parts"))
        for position, (name, given, _columns) in enumerate(self._settable()):
            measure = params.pop(name, given)
            if isinstance(measure, str) and any(key.startswith(f"{name}__") for key in params):
                measure = as_measure(measure)
            if measure is not given:
                self.parts = [*self.parts]
                self.parts[position] = (name, measure, *self.parts[position][2:])
        return super().set_params(**params)

    def check_parameters(self) -> None:
        parts = check_parts(self.parts)
        check_weights(self.weights, [part.name for part in parts])
        if len({measure.n_matrices > 0 for measure in self._measures(parts)}) > 1:
            raise ValueError(
                "Precomputed parts take the layers of an (n, n, k) array, which has no columns for "
                "other parts. Make those layers too, with csim.pairwise, or look the values up "
                "with a csim.Function on a column of ids."
            )

    def describe_input(self, tags: InputTags) -> None:
        for measure in self._measures(check_parts(self.parts)):
            measure.describe_input(tags)

    def for_input(self, X: Any) -> Self:
        if self._learned():
            return self
        planned = copy.copy(self)
        planned.first_plan = Plan.of(check_parts(self.parts), X)
        return planned

    def for_samples(self, samples: Samples) -> Self:
        """Return the measure with whatever depends on the training samples' size settled."""
        return self

    def unfitted(self) -> Self:
        measure = super().unfitted()
        # A fitted one among its parts would not read those of its own that have no weight.
        for name, part, _columns in self._settable():
            if isinstance(part, Combined):
                measure.set_params(**{name: part.unfitted()})
        return measure

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Samples:
        return self.plan.read(X, dtype, name, lambda t, own: t.measure.read(own, dtype, name, work))

    def read_by_position(self, X: Any, dtype: DType, name: str, work: Work) -> Records:
        def read(term: Term, own: Any) -> Samples:
            assert isinstance(term.measure, Precomputed | Combined)
            return term.measure.read_by_position(own, dtype, name, work)

        return self.plan.read(X, dtype, name, read)

    def read_landmarks(
        self, X: Any, width: int | None, dtype: DType, name: str, work: Work
    ) -> Samples:
        if self.n_matrices:
            return Precomputed(self.kind).read_landmarks(X, width, dtype, name, work)
        return self.plan.read(
            X, dtype, name, lambda t, own: t.measure.read_landmarks(own, t.width, dtype, name, work)
        )

    def learn(self, samples: Samples, work: Work) -> None:
        self._learn(samples, work, lambda measure, own: measure.fitted_on(own, work))

    def with_constants(self, samples: Samples, work: Work) -> Self:
        if self._learned():
            return self
        fitted = self.unfitted()
        fitted._learn(samples, work, lambda measure, own: measure.with_constants(own, work))
        return fitted

    def with_terms(self, terms: Sequence[Term], samples: Samples) -> Self:
        """Return a copy with these fitted terms."""
        fitted = self.unfitted()
        fitted._adopt(terms, samples)
        return fitted

    def restore(self, width: int | None) -> None:
        terms, names, count = self.terms_, self.column_names_, self.n_columns_
        check_parts([(term.name, term.measure) for term in terms])
        require(abs(sum(self.weights_.values()) - 1) < 1e-6, "the weights are wrong")
        require(count == width and (names is None or type(names) is tuple), "the columns are wrong")
        for term in terms:
            is_inside = term.last_column < (count or 0)
            require(is_inside or self.n_matrices, "a part's columns are out of range")
            term.measure.restore(term.width)

    def pair_cost(self, samples: Samples) -> float:
        return sum(0.3 + t.measure.pair_cost(part_of(samples, t.name)) for t in self.active_terms)

    def overshoot(self, samples: Samples) -> Array | float:
        terms = self.active_terms
        return sum(t.weight * t.measure.overshoot(part_of(samples, t.name)) for t in terms)

    def prepare(self, landmarks: Samples, dtype: DType, work: Work) -> Comparer[Samples]:
        comparers = [self.prepare_term(term, landmarks, dtype, work) for term in self.active_terms]
        return lambda samples, work: Blocks.sum([compare(samples, work) for compare in comparers])

    @staticmethod
    def prepare_term(term: Term, landmarks: Samples, dtype: DType, work: Work) -> Comparer[Samples]:
        """Like `prepare`, for what one part adds to the sum."""
        prepare = partial(term.measure.prepare, part_of(landmarks, term.name), dtype)
        # A user's function may write to its landmarks, so it is not given the same ones twice.
        prepared = None if term.measure.runs_python else prepare(work)

        def compare(samples: Samples, work: Work) -> Blocks:
            with naming_part(term.name):
                values = (prepared or prepare(work))(part_of(samples, term.name), work)
            return term.similarities(values)

        return compare

    @property
    def plan(self) -> Plan:
        """The fitted one, or else the one that `for_input` has made."""
        if self._learned():
            return Plan(self.terms_, self.column_names_, self.n_columns_)
        plan: Plan = self.first_plan
        return plan

    @property
    def n_matrices(self) -> int:  # type: ignore[override]
        return sum(each.n_matrices for each in self._in_use())

    @property
    def active_terms(self) -> list[Term]:
        return [term for term in self.plan.terms if term.weight]

    @property
    def given_weights(self) -> Array:
        return check_weights(self.weights, [term.name for term in self.plan.terms])

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return all(each.symmetric for each in self._in_use())

    @property
    def is_definite(self) -> bool:  # type: ignore[override]
        return all(each.is_definite for each in self._in_use())

    @property
    def is_bounded(self) -> bool:  # type: ignore[override]
        return all(each.is_bounded or each.sign < 0 for each in self._in_use())

    @property
    def is_sparse(self) -> bool:  # type: ignore[override]
        return any(each.is_sparse for each in self._in_use())

    @property
    def rearranges(self) -> bool:  # type: ignore[override]
        return any(each.rearranges for each in self._in_use())

    @property
    def is_mirrored(self) -> bool:
        return self.symmetric and any(each.is_mirrored for each in self._in_use())

    @property
    def runs_python(self) -> bool:
        return any(each.runs_python for each in self._in_use())

    @property
    def needs_labels(self) -> bool:
        return any(each.needs_labels for each in self._in_use())

    @property
    def uses_labels(self) -> bool:
        is_open = any(is_word(part.measure, "auto") for part in check_parts(self.parts))
        return is_open or self.learns_weights or any(m.uses_labels for m in self._in_use())

    @property
    def learns_weights(self) -> bool:
        return is_word(self.weights, "learn")

    def _settable(self) -> list[Part]:
        """Return the parts, or none if they are malformed, which `fit` reports."""
        is_sound = isinstance(self.parts, list | tuple) and all(map(is_part, self.parts))
        return [Part(*part) for part in self.parts] if is_sound else []

    @staticmethod
    def _measures(parts: list[Part]) -> Iterator[Measure]:
        for part in parts:
            with naming_part(part.name):
                measure = as_measure(part.measure)
            yield measure

    def _in_use(self) -> list[Measure]:
        if self._learned() or hasattr(self, "first_plan"):
            return [term.measure for term in self.active_terms]
        return [*self._measures(check_parts(self.parts))]

    def _learn(
        self, samples: Samples, work: Work, fit: Callable[[Measure, Samples], Measure]
    ) -> None:
        terms, planned = [], self.for_samples(samples)
        dtype = samples.dtype if isinstance(samples, Records) else np.dtype(np.float64)
        self.first_plan = planned.plan
        for term, weight in zip(self.plan.terms, self.given_weights, strict=True):
            own = part_of(samples, term.name)
            with naming_part(term.name):
                measure = fit(term.measure, own)
                count = affordable_rows(measure.pair_cost(own), defaults.PART_SCALE_ROWS)
                values = values_among(measure, own, scattered_rows(len(own), count), dtype, work)
            scaling = Scaling.of(values, measure.sign, own.can_be_landmarks, self.first_rate)
            terms.append(term.fitted(measure, own, scaling, weight))
        self._adopt(terms, samples)

    def _adopt(self, terms: Sequence[Term], samples: Samples) -> None:
        self.column_names_, self.n_columns_ = self.first_plan.names, samples.width
        self.terms_: tuple[Term, ...] = tuple(terms)
