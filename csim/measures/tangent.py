"""The tangent distance between images."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, Measure
from csim.measures.vector import RowMeasure
from csim.samples.matrices import read_grids
from csim.samples.rows import Rows
from csim.support.constructors import with_parameters
from csim.support.parameters import (
    check_choice,
    check_not_negative,
    check_number,
    check_shape,
    invalid_parameter,
    is_word,
)
from csim.support.state import require

# In the order of TangentSpec::Move.
_TRANSFORMATIONS = ("shift_x", "shift_y", "rotate", "scale", "stretch", "shear", "thicken")
# An image with its tangents takes eight times its own memory.
_PART_BYTES = 2**26
_ALL_AT_ONCE_BYTES = 2**29
_WIDEST_SIGMA = 100


@with_parameters
class TangentDistance(RowMeasure):
    """The least distance between the planes that small transformations sweep out from two images.

    Images are rows of pixels, or an array of shape (n, height, width).

    Parameters
    ----------
    shape : (height, width) or None
        None takes it from the images, and takes flat rows to be square.
    sigma : float
        The width, in pixels, of the Gaussian that smooths the images. 0 leaves them as they are.
    sides : 1 or 2
        With 1, only the landmark is transformed, which is faster and asymmetric.
    transformations : "all" or a list
        Some of "shift_x", "shift_y", "rotate", "scale", "stretch", "shear" and "thicken".
    background : float or None
        The value of blank paper, which smoothing then takes to go on beyond the borders. None
        mirrors the image there. Give it for images that are cropped tight.

    Examples
    --------
    >>> import csim
    >>> measure = csim.TangentDistance(shape=(1, 3), sigma=0, sides=1, transformations=["shift_x"])
    >>> csim.pairwise([[1, 2, 3]], [[0, 1, 2]], measure).round(3)
    array([[0.577]])
    """

    kind = "distance"
    saved_attributes = ("shape_",)

    shape: tuple[int, int] | None = None
    sigma: float = 0.75
    sides: int = 2
    transformations: Any = "all"
    background: float | None = None

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.sides == 2

    def check_parameters(self) -> None:
        if self.shape is not None and len(check_shape("shape", self.shape)) != 2:
            raise invalid_parameter("shape", self.shape, "(height, width)", "None")
        if check_not_negative("sigma", self.sigma) > _WIDEST_SIGMA:
            raise invalid_parameter("sigma", self.sigma, f"at most {_WIDEST_SIGMA} pixels")
        if isinstance(self.sides, bool) or self.sides not in (1, 2):
            raise invalid_parameter("sides", self.sides, "1", "2")
        if self.background is not None:
            check_number("background", self.background, "None")
        self._moves()

    def _moves(self) -> list[int]:
        names = self.transformations
        if is_word(names, "all"):
            names = _TRANSFORMATIONS
        elif not isinstance(names, list | tuple | set | frozenset):
            raise invalid_parameter("transformations", names, "'all'", "a list of names")
        chosen = {check_choice("each of transformations", name, _TRANSFORMATIONS) for name in names}
        return sorted(map(_TRANSFORMATIONS.index, chosen))

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Rows:
        shape = getattr(self, "shape_", None if self.shape is None else tuple(self.shape))
        rows, shape = read_grids(X, shape, dtype, name, work, lazily=True)
        if len(shape) == 1 and (side := math.isqrt(shape[0])) ** 2 == shape[0]:
            shape = (side, side)
        if len(shape) != 2:
            raise ValueError(
                f"The samples of {name} have shape {shape}. They must be grey images: an array of "
                "shape (n, height, width), or flat rows with shape=(height, width)."
            )
        return Rows(rows.reshape(len(rows), *shape))

    def learn(self, samples: Rows, work: Work) -> None:
        self.shape_ = samples.values.shape[1:]

    def restore(self, width: int | None) -> None:
        super().restore(width)
        lengths = self.shape_ if type(self.shape_) is tuple else ()
        require([*map(type, lengths)] == [int, int], "shape_ is wrong")

    def pair_cost(self, samples: Rows) -> float:
        vectors = 1 + len(self._moves())
        return super().pair_cost(samples) * vectors * (vectors if self.symmetric else 1)

    def prepare(self, landmarks: Rows, dtype: DType, work: Work) -> Comparer[Rows]:
        images = landmarks.unwrap()
        return self._prepare_part(images, _median_image(images), 0, work)

    def prepare_in_parts(
        self, landmarks: Rows, dtype: DType, work: Work
    ) -> Iterator[Comparer[Rows]]:
        images = landmarks.unwrap()
        # One centre for all parts, so that equal landmarks get equal values.
        centre, count = _median_image(images), max(64, _PART_BYTES // (8 * images[0].nbytes))
        for first in range(0, len(images), count):
            yield self._prepare_part(images[first : first + count], centre, first, work)

    def column_function(self, samples: Rows, dtype: DType, work: Work) -> Callable[[int], Array]:
        if 8 * samples.values.nbytes <= _ALL_AT_ONCE_BYTES:
            return super().column_function(samples, dtype, work)
        return Measure.column_function(self, samples, dtype, work)

    def _prepare_part(self, images: Array, centre: Array, first: int, work: Work) -> Comparer[Rows]:
        radius = int(4 * self.sigma + 0.5)
        steps = np.arange(-radius, radius + 1) / (self.sigma if radius else 1)
        weights = np.exp(-0.5 * steps**2)
        packed = _core.prepare_tangent(
            height=self.shape_[0],
            width=self.shape_[1],
            smoothing=(weights / weights.sum()).tolist(),
            background=None if self.background is None else float(self.background),
            moves=self._moves(),
            two_sided=self.sides == 2,
            centre=centre,
            landmarks=images.reshape(len(images), -1),
            run=work.run(40 * images.size),
        )

        def compare(samples: Rows, _work: Work) -> Blocks:
            if (shape := samples.values.shape[1:]) != self.shape_:
                raise ValueError(f"The images differ in shape: {shape} and {self.shape_}.")
            blocks = self._dense_blocks(samples, packed, len(images))
            return replace(blocks, row_cost=blocks.row_cost + 40 * samples.width, first_col=first)

        return compare


def _median_image(images: Array) -> Array:
    some = images[:: math.ceil(len(images) / 128)]
    median: Array = np.sort(some, axis=0)[len(some) // 2].astype(np.float64).ravel()
    return median
