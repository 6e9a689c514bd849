"""A measure written in Python."""

from collections.abc import Callable
from typing import Any

from csim.blocks import DType, Work
from csim.measures.base import Comparer, Measure
from csim.measures.callbacks import Callback
from csim.samples.items import Items
from csim.support.constructors import with_parameters
from csim.support.parameters import check_flag, invalid_parameter


@with_parameters
class Function(Measure[Items]):
    """Your own function, on samples of any type.

    It runs on the calling thread, or in joblib's processes if `n_jobs` asks for more than one.

    Parameters
    ----------
    f : callable
        `f(sample, landmark)` gives a number. A sample is an item of X, or a row if X is an array
        or a frame: a Series from pandas, and a dict from polars or Arrow.
    kind : "similarity" or "distance"
        Whether a larger value means closer or farther.
    symmetric : bool
        Whether swapping the arguments leaves the value unchanged. If so, only half of a square
        matrix is computed.
    batched : bool
        If True, `f(samples, landmarks)` gives a matrix with a row for each sample.

    Examples
    --------
    >>> import csim
    >>> shared = csim.Function(lambda a, b: len(set(a) & set(b)), kind="similarity")
    >>> csim.pairwise(["abc"], ["bcd", "xyz"], shared)
    array([[2., 0.]])
    """

    f: Callable[[Any, Any], Any]
    kind: str
    symmetric: bool = False
    batched: bool = False

    def check_parameters(self) -> None:
        super().check_parameters()
        if not callable(self.f):
            raise invalid_parameter("f", self.f, "callable")
        check_flag("symmetric", self.symmetric)
        check_flag("batched", self.batched)

    @property
    def is_mirrored(self) -> bool:
        return bool(self.symmetric)

    @property
    def runs_python(self) -> bool:
        return True

    def pair_cost(self, samples: Items) -> float:
        return super().pair_cost(samples) if self.batched else 30_000.0

    def prepare(self, landmarks: Items, dtype: DType, work: Work) -> Comparer[Items]:
        return Callback.of(self.f, self.batched, landmarks, dtype)
