"""The tangent distance between images."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks
from csim.inputs.matrices import read_grids
from csim.parameters import (
    check_choice,
    check_not_negative,
    check_number,
    check_shape,
    is_word,
    refuse,
)
from csim.runtime import Work
from csim.similarities.dense import DenseMeasure
from csim.similarities.measure import Comparer, Measure

# In the order of TangentSpec::Move.
_TRANSFORMATIONS = ("shift_x", "shift_y", "rotate", "scale", "stretch", "shear", "thicken")
# An image with its tangents takes eight times its own memory.
_PART_BYTES = 2**26
_ALL_AT_ONCE_BYTES = 2**29
_WIDEST_SIGMA = 100


class TangentDistance(DenseMeasure):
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
    """

    kind = "distance"

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        sigma: float = 0.75,
        sides: int = 2,
        transformations: Any = "all",
        background: float | None = None,
    ) -> None:
        self.shape = shape
        self.sigma = sigma
        self.sides = sides
        self.transformations = transformations
        self.background = background

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        return self.sides == 2

    def _check_parameters(self) -> None:
        if self.shape is not None and len(check_shape("shape", self.shape)) != 2:
            raise refuse("shape", self.shape, "(height, width)", "None")
        if check_not_negative("sigma", self.sigma) > _WIDEST_SIGMA:
            raise refuse("sigma", self.sigma, f"at most {_WIDEST_SIGMA} pixels")
        if isinstance(self.sides, bool) or self.sides not in (1, 2):
            raise refuse("sides", self.sides, "1", "2")
        if self.background is not None:
            check_number("background", self.background, "None")
        self._moves()

    def _moves(self) -> list[int]:
        names = self.transformations
        if is_word(names, "all"):
            names = _TRANSFORMATIONS
        elif not isinstance(names, list | tuple | set | frozenset):
            raise refuse("transformations", names, "'all'", "a list of names")
        chosen = {check_choice("each of transformations", name, _TRANSFORMATIONS) for name in names}
        return sorted(map(_TRANSFORMATIONS.index, chosen))

    def _read(self, X: Any, dtype: np.dtype[Any], name: str, work: Work) -> Array:
        shape = getattr(self, "shape_", None if self.shape is None else tuple(self.shape))
        rows, shape = read_grids(X, shape, dtype, name, work, lazily=True)
        if len(shape) == 1 and (side := math.isqrt(shape[0])) ** 2 == shape[0]:
            shape = (side, side)
        if len(shape) != 2:
            raise ValueError(
                f"The samples of {name} have shape {shape}. They must be grey images: an array of "
                "shape (n, height, width), or flat rows with shape=(height, width)."
            )
        return rows.reshape(len(rows), *shape)

    def _learn(self, samples: Array, work: Work) -> None:
        self.shape_ = samples.shape[1:]

    def _pair_cost(self, samples: Array) -> float:
        vectors = 1 + len(self._moves())
        return super()._pair_cost(samples) * vectors * (vectors if self.symmetric else 1)

    def _pack(
        self, landmarks: Array, work: Work, centre: Array | None = None
    ) -> "_core._Landmarks":
        radius = int(4 * self.sigma + 0.5)
        weights = np.exp(
            -0.5 * (np.arange(-radius, radius + 1) / (self.sigma if radius else 1)) ** 2
        )
        return _core.prepare_tangent(
            self.shape_[0],
            self.shape_[1],
            (weights / weights.sum()).tolist(),
            None if self.background is None else float(self.background),
            self._moves(),
            self.sides == 2,
            _typical(landmarks) if centre is None else centre,
            self._flat(landmarks),
            work.run(40 * landmarks.size),
        )

    def _blocks(self, samples: Array, prepared: "_core._Landmarks", n_landmarks: int) -> Blocks:
        if samples.shape[1:] != self.shape_:
            raise ValueError(f"The images differ in shape: {samples.shape[1:]} and {self.shape_}.")
        blocks = super()._blocks(samples, prepared, n_landmarks)
        return replace(blocks, row_cost=blocks.row_cost + 40 * self._width(samples))

    def _prepare_in_parts(
        self, landmarks: Array, dtype: np.dtype[Any], work: Work
    ) -> Iterator[Comparer]:
        # One centre for all parts, so that equal landmarks get equal values.
        centre = _typical(landmarks)
        count = max(64, _PART_BYTES // (8 * landmarks[0].nbytes))

        def prepare(first: int) -> Comparer:
            part = landmarks[first : first + count]
            packed = self._pack(part, work, centre)
            return lambda X, _work: replace(self._blocks(X, packed, len(part)), first_col=first)

        return map(prepare, range(0, len(landmarks), count))

    def _columns(self, samples: Array, dtype: np.dtype[Any], work: Work) -> Callable[[int], Array]:
        if 8 * samples.nbytes <= _ALL_AT_ONCE_BYTES:
            return super()._columns(samples, dtype, work)
        return Measure._columns(self, samples, dtype, work)


def _typical(images: Array) -> Array:
    some = images[:: math.ceil(len(images) / 128)]
    median: Array = np.sort(some, axis=0)[len(some) // 2].astype(np.float64).ravel()
    return median
