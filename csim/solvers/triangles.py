"""Work on a square matrix's triangles in place, where a second such matrix may not fit."""

from collections.abc import Iterator

import numpy as np

from csim.blocks import Array

_TILE = 256


def tiles(size: int) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and columns of tiles that cover the lower triangle, with the diagonal."""
    cuts = [slice(first, min(size, first + _TILE)) for first in range(0, size, _TILE)]
    for number, cols in enumerate(cuts):
        yield from ((rows, cols) for rows in cuts[number:])


def symmetrize(matrix: Array) -> None:
    for rows, cols in tiles(len(matrix)):
        mean = matrix[rows, cols] / 2 + matrix[cols, rows].T / 2
        matrix[rows, cols], matrix[cols, rows] = mean, mean.T


def fill_lower(matrix: Array, scale: float, added: Array | None = None, share: float = 0) -> None:
    """Below the diagonal, write scale · the upper triangle + share · the symmetric `added`."""
    for rows, cols in tiles(len(matrix) if added is None else len(added)):
        tile = scale * matrix[cols, rows].T
        if added is not None:
            tile += np.multiply(added[cols, rows].T, share, dtype=np.float64)
        where = np.tri(len(tile), k=-1, dtype=bool) if rows == cols else True
        np.copyto(matrix[rows, cols], tile, where=where)
    # `added` may leave out the last rows and columns.
    for row in range(len(matrix if added is None else added), len(matrix)):
        matrix[row, :row] = scale * matrix[:row, row]
