"""The functions that use a measure without a model."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks
from csim.converting import Converting
from csim.features.landmarks import draw_diverse
from csim.inputs.frames import check_same_columns, is_frame
from csim.inputs.matrices import natural_dtype
from csim.parameters import check_choice, check_count, check_dtype, make_generator
from csim.runtime import Work, allocate, require_memory
from csim.similarities.measure import Measure
from csim.similarities.names import as_measure, with_constants
from csim.similarities.precomputed import Precomputed


def pairwise(
    X: Any,
    Y: Any = None,
    similarity: Any = "euclidean",
    *,
    dtype: Any = None,
    out: Array | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Array:
    """Compare every sample of X with every sample of Y.

    Parameters
    ----------
    X, Y : samples that the measure takes
        Y is in the landmarks' place. None means X.
    similarity : measure or name
        Constants that depend on data, such as `gamma="auto"`, come from Y. A model's
        `similarity_` keeps the ones that it has learned.
    dtype : float32, float64 or None
        None is the dtype of `out`; without that, float32 if all the input is, else float64.
    out : array or None
        Where to write the result, such as a memory map.
    n_jobs : int or None
        The number of threads. None is every core that the process may use.
    verbose : bool
        Whether to show a progress bar.

    Returns
    -------
    array of shape (len(X), len(Y))
        The measure's own values, so distances are distances.
    """
    work = Work(n_jobs, verbose)
    measure = as_measure(similarity, X)
    inputs = (X,) if Y is None else (X, Y)
    precision = _precision(check_dtype(dtype), out, inputs)
    shape, parts = _compare(X, Y, measure, precision, work)
    _check_out(out, shape, inputs)
    result = allocate(*shape, precision) if out is None else out
    for part in parts:
        part.store(work, out=result[:, part.first_col : part.first_col + part.n_cols])
    return result


def nearest(
    X: Any,
    Y: Any,
    similarity: Any,
    k: int = 1,
    *,
    dtype: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> tuple[Array, Array]:
    """Find the k samples of Y that are closest to each sample of X, exactly.

    The matrix of all values is never held.

    Parameters
    ----------
    X, Y : samples that the measure takes
    similarity : measure or name
    k : int
    dtype, n_jobs, verbose
        As in `pairwise`.

    Returns
    -------
    values, indices : arrays of shape (len(X), k)
        The measure's own values, and the positions in Y. The closest comes first, and ties go to
        the lowest position.
    """
    work = Work(n_jobs, verbose)
    measure = as_measure(similarity, X)
    count = check_count("k", k)
    precision = _precision(check_dtype(dtype), None, (X,) if Y is None else (X, Y))
    shape, parts = _compare(X, Y, measure, precision, work)
    if count > shape[1]:
        raise ValueError(f"k is {count}, but there are only {shape[1]} samples to choose from.")
    return closest(parts, (shape[0], count), measure.kind, precision, work)


def closest(
    parts: Iterable[Blocks], shape: tuple[int, int], kind: str, dtype: np.dtype[Any], work: Work
) -> tuple[Array, Array]:
    """The values and columns of each row's closest, in arrays of this shape."""
    # A value and an index for each, in the search and in its result.
    require_memory(*shape, 32, "Ask for fewer neighbours, or fewer samples at a time.")
    search = _core.Nearest(*shape, kind == "distance")

    def take(first_col: int, producer: _core.Producer, rows: slice, run: _core.Run) -> None:
        search.take(producer, rows.start, first_col, run)

    for part in parts:
        part.consume(partial(take, part.first_col), work, "searching")
    values, indices = search.finish()
    return values.astype(dtype, copy=False), indices


def dselect(
    X: Any,
    n: int,
    similarity: Any,
    *,
    rule: str = "sum",
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Array:
    """Choose diverse landmarks: a random sample, then again and again the least similar one.

    Parameters
    ----------
    X : samples that the measure takes
    n : int
        How many to choose. More than there are samples means all.
    similarity : measure or name
    rule : "sum" or "farthest"
        Whether a sample is judged by the sum of its similarities to the landmarks so far, or by
        the largest of them.
    random_state : int, NumPy generator or None
        Picks the first landmark, and breaks ties.
    n_jobs, verbose
        As in `pairwise`.

    Returns
    -------
    array of indices into X, in the order chosen
    """
    work = Work(n_jobs, verbose)
    measure = as_measure(similarity, X)
    farthest = check_choice("rule", rule, ("sum", "farthest")) == "farthest"
    count = check_count("n", n)
    random = make_generator(random_state)
    if isinstance(measure, Precomputed) and not measure.square:
        raise ValueError("dselect compares samples with each other, so it needs square=True.")
    precision = natural_dtype(X)
    samples = measure._read(X, precision, "X", work)
    eligible = np.ones(measure._count(samples), bool)
    if len(eligible) == 0:
        return np.empty(0, np.int64)
    column = with_constants(measure, samples, work)._columns(samples, precision, work.quietly())
    count = min(count, len(eligible))
    return draw_diverse(column, eligible, count, None, measure._sign, farthest, random, work)


def _compare(
    X: Any, Y: Any, measure: Measure, dtype: np.dtype[Any], work: Work
) -> tuple[tuple[int, int], Iterable[Blocks]]:
    """The shape of the matrix of X against Y, and its runs of columns."""
    samples = measure._read(X, dtype, "X", work)
    if isinstance(measure, Precomputed):
        if Y is not None:
            raise ValueError("With Precomputed, X holds the values already, and Y must be None.")
        return samples.shape, [measure._compare(samples, np.arange(samples.shape[1]), dtype, work)]
    landmarks = samples if Y is None else measure._read(Y, dtype, "Y", work)
    if measure._width(samples) != measure._width(landmarks):
        raise ValueError(
            f"X has {measure._width(samples)} features, but Y has {measure._width(landmarks)}."
        )
    check_same_columns(Y.columns if is_frame(Y) else None, X, "X", "Y")
    shape = (measure._count(samples), measure._count(landmarks))
    if 0 in shape:
        return shape, []
    landmarks = landmarks[:] if isinstance(landmarks, Converting) else landmarks
    fitted = with_constants(measure, landmarks, work)
    parts = fitted._prepare_in_parts(landmarks, dtype, work)
    return shape, (compare(samples, work) for compare in parts)


def _precision(dtype: np.dtype[Any] | None, out: Any, inputs: tuple[Any, ...]) -> np.dtype[Any]:
    if out is None:
        return natural_dtype(*inputs) if dtype is None else dtype
    if not isinstance(out, np.ndarray) or out.dtype.name not in ("float32", "float64"):
        raise ValueError("out must be a NumPy array of float32 or float64.")
    if dtype is not None and dtype.name != out.dtype.name:
        raise ValueError(f"out is {out.dtype}, but dtype is {dtype}.")
    return np.dtype(np.float32 if out.dtype.itemsize == 4 else np.float64)


def _check_out(out: Array | None, shape: tuple[int, int], inputs: tuple[Any, ...]) -> None:
    if out is None:
        return
    for source in inputs:
        values = np.asarray(source) if hasattr(source, "__array__") else source
        if isinstance(values, np.ndarray) and np.shares_memory(out, values):
            raise ValueError("out shares memory with the input, which it would overwrite.")
    if out.shape != shape:
        raise ValueError(f"out must have shape {shape}; its shape is {out.shape}.")
    if not out.flags.writeable:
        raise ValueError("out is read-only.")
