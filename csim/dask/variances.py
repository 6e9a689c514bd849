"""The columns' means and variances over all chunks, without wild values or rows of weight 0."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from csim import defaults
from csim.blocks import Array
from csim.blocks.sparse import blocks_of
from csim.dask.chunks import Delayed, Payload, call, compute, shared
from csim.dask.source import ONE_TASK, Chunk
from csim.samples.matrices import dense_rows
from csim.samples.outliers import usual_variances, wild_bounds
from csim.samples.rows import Rows

Reader = Callable[[Any], Rows]

# Enough rows to tell a doubled variance.
_REFERENCE_ROWS = 512
# Sparse columns are made dense to be judged, so only those that vary most are.
_SPARSE_SUSPECTS = 16


@np.errstate(over="ignore", invalid="ignore")
def mean_and_variance(chunks: list[Delayed], read: Reader, sample: Rows) -> Array:
    """Return them as two rows. `sample` is a random part of the chunks' rows."""

    def moments(shift: Array, columns: Array | None, reference: Array | None) -> Array:
        job = shared((read, shift, columns, reference))
        total, square, count, unusual = np.sum(compute([call(_sum, job, c) for c in chunks]), 0)
        is_lone = (unusual == 1) & (count >= defaults.FEWEST_SAMPLES)
        return np.array([shift + total / count, square / count - (total / count) ** 2, is_lone])

    found = moments(sample.first_row().astype(np.float64), None, None)
    some = sample.take(np.arange(0, len(sample), 1 + len(sample) // _REFERENCE_ROWS)).unwrap()
    # Finding wild values takes a sort, so it is kept for the columns that may have some.
    if isinstance(some, csr_array):
        suspects = np.argsort(np.nan_to_num(found[1], nan=np.inf))[-_SPARSE_SUSPECTS:]
    else:
        suspects = np.flatnonzero(~(found[1] <= 2 * usual_variances(some)))
    if len(suspects):
        reference = dense_rows(some[:, suspects]).astype(np.float64)
        found[:, suspects] = moments(np.median(reference, axis=0), suspects, reference)
    # One value alone has nothing in its column to be judged by.
    is_lone = found[2] > 0
    rest = found[1, ~is_lone].sum() or np.inf
    found[:2, is_lone & (found[1] > defaults.WILD_GAP**2 * rest)] = 0
    return found[:2]


def _sum(job: Payload[tuple[Reader, Array, Array | None, Array]], chunk: Chunk) -> Array:
    """Return each column's two moments, its rows, and if it is judged, those off the shift."""
    (read, shift, columns, reference), sums = job.content, np.zeros((4, len(job.content[1])))
    if len(usable := np.flatnonzero(np.asarray(chunk[1].content.weights))):
        rows = read(chunk[0])
        rows = rows if len(usable) == len(rows) else rows.take(usable)
        if columns is not None:
            # Beside the reference, since a chunk may be tiny, or hold one end of sorted data.
            both = np.vstack([reference, dense_rows(rows.unwrap()[:, columns])])
            rows = Rows(np.ascontiguousarray(np.clip(both, *wild_bounds(both))[len(reference) :]))
            sums[3] = np.count_nonzero(rows.values != shift, axis=0)
        sums[:2], sums[2] = blocks_of(rows.values).sum_moments(None, shift, ONE_TASK), len(rows)
    return sums
