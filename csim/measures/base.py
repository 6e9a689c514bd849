"""The base class of all measures."""

import copy
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeAlias, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import InputTags

from csim import _core
from csim.blocks import Array, Blocks, DType, Selection, Work, row_numbers
from csim.measures.callbacks import Callback, read_objects
from csim.samples.base import Samples
from csim.samples.items import Items
from csim.support.parameters import check_choice

if TYPE_CHECKING:  # So that a plain `Measure` is a complete annotation.
    import typing_extensions

    S = typing_extensions.TypeVar("S", bound=Samples, default=Any)
else:
    S = TypeVar("S")

# Compares any samples with the landmarks that it was prepared for.
Comparer: TypeAlias = Callable[[S, Work], Blocks]


class Measure(BaseEstimator, Generic[S]):
    """The base class of similarities and distances.

    For a measure of your own, set `kind` and define `compare(samples, landmarks)`, which returns a
    matrix with a row for each sample. It gets its samples as a batched `Function` does.
    Parameters follow scikit-learn's rules, so that a grid search can reach them.

    The other methods connect csim's own measures to the core. They take internal types, and may
    change between releases.

    Attributes
    ----------
    kind : "similarity" or "distance"
        Whether a larger value means closer or farther.
    symmetric : bool
        Whether swapping a sample and a landmark leaves the value unchanged. If so, only half of
        a square matrix is computed.

    Examples
    --------
    >>> import csim
    >>> import numpy as np
    >>> class Gap(csim.Measure):
    ...     kind = "distance"
    ...     def compare(self, samples, landmarks):
    ...         return np.abs(np.subtract.outer(samples, landmarks))
    >>> csim.pairwise([1, 5], [2], Gap())
    array([[1.],
           [3.]])
    """

    kind: str
    symmetric = False
    compare: Callable[[Any, Any], Any]
    # The fitted attributes that a saved model holds.
    saved_attributes: ClassVar[tuple[str, ...]] = ()
    # Whether `read` may regroup or reorder a frame by its index, so that it comes before a split.
    rearranges = False
    # The number of matrices that X holds, if its values were computed elsewhere.
    n_matrices = 0
    # Whether a sample is a row of a table, so that a column of numbers is a table of one column.
    takes_tables: ClassVar[bool] = False
    # Whether its values stay within a fixed range, however wild a sample is.
    is_bounded = False
    # Whether it is a positive semidefinite kernel, or a distance whose every exp(−rate · d) is one.
    is_definite = False
    # Whether a sample is like few others, so that a model needs most samples as landmarks.
    is_sparse = False
    # Whether it is a plain distance between rows that `encoded` makes of the samples.
    is_encoded: ClassVar[bool] = False

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and forget whatever was learned from data.

        Parameters
        ----------
        **params : values by name

        Returns
        -------
        self
        """
        super().set_params(**params)
        self._forget()
        return self

    def check_parameters(self) -> None:
        check_choice("kind", getattr(self, "kind", None), ("similarity", "distance"))
        if type(self).prepare is Measure.prepare and not hasattr(self, "compare"):
            raise TypeError(f"{type(self).__name__} must define compare(samples, landmarks).")

    def describe_input(self, tags: InputTags) -> None:
        """Tell scikit-learn what the measure takes."""
        tags.sparse = True

    def for_input(self, X: Any) -> Self:
        """Return the measure with whatever depends on the form of X settled."""
        return self

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> S:
        """Check a user's samples, and put them in the measure's container."""
        return cast(S, read_objects(X, name))

    def read_landmarks(self, X: Any, width: int | None, dtype: DType, name: str, work: Work) -> S:
        """Like `read`, for landmarks that go with samples of this width."""
        landmarks = self.read(X, dtype, name, work)
        if landmarks.width != width:
            raise ValueError(f"{name} has {landmarks.width} features, but X has {width}.")
        return landmarks

    def learn(self, samples: S, work: Work) -> None:
        """Set the fitted attributes."""

    def restore(self, width: int | None) -> None:
        """Check the parameters and attributes that a file has given, and derive any others."""
        self.check_parameters()

    def pair_cost(self, samples: S) -> float:
        """Return rough nanoseconds for one value."""
        return 200.0

    def prepare(self, landmarks: S, dtype: DType, work: Work) -> Comparer[S]:
        """Do all the work that depends on the landmarks alone."""
        return cast(Comparer[S], Callback.of(self.compare, True, cast(Items, landmarks), dtype))

    def prepare_in_parts(self, landmarks: S, dtype: DType, work: Work) -> Iterator[Comparer[S]]:
        """Prepare runs of landmarks in turn, if all at once would take much memory."""
        yield self.prepare(landmarks, dtype, work)

    def column_function(self, samples: S, dtype: DType, work: Work) -> Callable[[int], Array]:
        """Return a function that compares all the samples with one of them."""

        def column(index: int) -> Array:
            landmark = samples.as_landmarks(np.array([index], np.int64))
            try:
                return self.blocks(samples, cast(S, landmark), dtype, work).store(work)[:, 0]
            except ValueError as error:
                error.add_note(f"Landmark 0 was sample {index}.")
                raise

        return column

    def blocks(self, samples: S, landmarks: S, dtype: DType, work: Work) -> Blocks:
        """Return the values, with a row for each sample and a column for each landmark."""
        return self.prepare(landmarks, dtype, work)(samples, work)

    def encoded(
        self, samples: S, dtype: DType, are_new: bool = False
    ) -> tuple["Measure[Any]", Samples]:
        """Return a measure and samples with the same values, which are cheaper to compare often."""
        return self, samples

    def overshoot(self, samples: S) -> Array | float:
        """Return how far outside the training range samples lie, where their values can't show it.

        The unit is that range.
        """
        return 0.0

    def fitted_on(self, samples: S, work: Work) -> Self:
        """Return a copy that has learned its constants from these samples."""
        fitted = self.unfitted()
        fitted.learn(samples, work)
        return fitted

    def unfitted(self) -> Self:
        """Return a copy that has learned nothing."""
        # Not `clone`, which would deep-copy a user's function and all that it refers to.
        measure = copy.copy(self)
        measure._forget()
        return measure

    def with_constants(self, samples: S, work: Work) -> Self:
        """Like `fitted_on`, for use without a model. A fitted measure keeps its constants."""
        if self._learned():
            return self
        if self.needs_labels:
            raise ValueError(
                "feature_scale='learn' is learned by an estimator. Fit one, and pass its "
                "similarity_. The same goes for warp=True."
            )
        return self.fitted_on(samples, work)

    @property
    def sign(self) -> float:
        """The factor that turns the measure's values into similarities."""
        return -1.0 if self.kind == "distance" else 1.0

    @property
    def suits_least_squares(self) -> bool:
        """Whether it is known that kernel ridge regression does well on its values."""
        return self.is_definite

    @property
    def is_mirrored(self) -> bool:
        """Whether half of a square matrix is copied from the other. Native kernels gain little."""
        return bool(hasattr(self, "compare") and self.symmetric)

    @property
    def runs_python(self) -> bool:
        """Whether its values come from a user's Python code."""
        return hasattr(self, "compare")

    @property
    def needs_labels(self) -> bool:
        """Whether some of what it learns depends on y."""
        return False

    @property
    def uses_labels(self) -> bool:
        """Whether it learns from y, if there is one."""
        return self.needs_labels

    @property
    def learns_variances(self) -> bool:
        """Whether it learns from the columns' variances, and from nothing else."""
        return False

    def _learned(self) -> list[str]:
        return [name for name in vars(self) if name.endswith("_")]

    def _forget(self) -> None:
        for name in self._learned():
            delattr(self, name)


def sequence_blocks(
    samples: "_core.SequenceArrays",
    prepared: _core.SequenceLandmarks,
    n_landmarks: int,
    dtype: DType,
    pair_cost: float,
) -> Blocks:
    """Return the blocks of a native measure on samples of unequal lengths."""

    def produce(rows: Selection) -> _core.Producer:
        return prepared.against(samples, row_numbers(rows))

    return Blocks(produce, len(samples[0]) - 1, n_landmarks, dtype, pair_cost * n_landmarks)
