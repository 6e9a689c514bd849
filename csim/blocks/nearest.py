"""The consumer that keeps each row's closest columns."""

from collections.abc import Iterable
from functools import partial

from csim import _core
from csim.blocks import Array, Blocks, DType, Work, require_memory


def closest(
    parts: Iterable[Blocks], shape: tuple[int, int], kind: str, dtype: DType, work: Work
) -> tuple[Array, Array]:
    """Return the values and columns of each row's closest, in arrays of this shape."""
    # A value and an index for each, in the search and in its result.
    require_memory(*shape, 32, "Ask for fewer neighbours, or fewer samples at a time.")
    search = _core.Nearest(*shape, kind == "distance")

    def take(first_col: int, producer: _core.Producer, rows: slice, run: _core.Run) -> None:
        search.take(producer, rows.start, first_col, run)

    for part in parts:
        part.consume(partial(take, part.first_col), work, "searching")
    values, indices = search.finish()
    return values.astype(dtype, copy=False), indices
