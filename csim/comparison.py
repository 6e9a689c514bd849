"""The functions that use a measure without a model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks, DType, Work, allocate
from csim.blocks.nearest import closest
from csim.fitting.selection import draw_diverse
from csim.measures.base import Measure
from csim.measures.mirror import store_mirrored
from csim.measures.registry import as_measure
from csim.samples.frames import check_same_columns, column_names, in_order
from csim.samples.matrices import natural_dtype
from csim.support.parameters import check_choice, check_count, check_dtype, make_generator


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

    Examples
    --------
    >>> import csim
    >>> csim.pairwise([[0, 0], [3, 4]], [[0, 0]], "euclidean")
    array([[0.],
           [5.]])
    """
    work = Work(n_jobs, verbose)
    measure = as_measure(similarity, X)
    inputs = (X,) if Y is None else (X, Y)
    precision = _precision(dtype, out, inputs)
    if measure.is_mirrored and (Y is None or Y is X):
        samples = measure.read(X, precision, "X", work)
        _check_out(out, shape := (len(samples), len(samples)), inputs)
        result = allocate(*shape, precision) if out is None else out
        return store_mirrored(
            measure.with_constants(samples, work), samples, result, precision, work
        )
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

    Examples
    --------
    >>> import csim
    >>> csim.nearest([[0]], [[5], [1], [2]], "manhattan", k=2)
    (array([[1., 2.]]), array([[1, 2]]))
    """
    work = Work(n_jobs, verbose)
    measure = as_measure(similarity, X)
    count = check_count("k", k)
    precision = _precision(dtype, None, (X,) if Y is None else (X, Y))
    shape, parts = _compare(X, Y, measure, precision, work)
    if count > shape[1]:
        raise ValueError(f"k is {count}, but there are only {shape[1]} samples to choose from.")
    return closest(parts, (shape[0], count), measure.kind, precision, work)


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

    Examples
    --------
    >>> import csim
    >>> X = [[0], [1], [9], [10]]
    >>> csim.dselect(X, 2, "euclidean", random_state=0)
    array([1, 3])
    """
    work = Work(n_jobs, verbose)
    measure = as_measure(similarity, X)
    farthest = check_choice("rule", rule, ("sum", "farthest")) == "farthest"
    count = check_count("n", n)
    random = make_generator(random_state)
    precision = natural_dtype(X)
    samples = measure.read(X, precision, "X", work)
    if not samples.can_be_landmarks:
        raise ValueError("dselect compares samples with each other, so it needs square=True.")
    if len(samples) == 0:
        return np.empty(0, np.int64)
    column = measure.with_constants(samples, work).column_function(
        samples, precision, work.quietly()
    )
    eligible, count = np.ones(len(samples), bool), min(count, len(samples))
    return draw_diverse(column, eligible, count, None, measure.sign, farthest, random, work)


def _compare(
    X: Any, Y: Any, measure: Measure, dtype: DType, work: Work
) -> tuple[tuple[int, int], Iterable[Blocks]]:
    """Return the shape of the matrix of X against Y, and its runs of columns."""
    samples = landmarks = measure.read(X, dtype, "X", work)
    if samples.holds_values:
        if Y is not None:
            raise ValueError("With Precomputed, X holds the values already, and Y must be None.")
        landmarks = samples.as_landmarks(np.arange(samples.width))
    elif Y is not None:
        landmarks = measure.read(Y, dtype, "Y", work)
        names = column_names(Y)
        # Only series, which have no width, may differ in their number of columns.
        if samples.width is not None or len(names or ()) == len(column_names(X) or ()):
            given, X = X, in_order(names, X, "X", "Y")
            samples = samples if X is given else measure.read(X, dtype, "X", work)
        if samples.width != landmarks.width:
            raise ValueError(f"X has {samples.width} features, but Y has {landmarks.width}.")
        check_same_columns(names, X, "X", "Y")
    if 0 in (shape := (len(samples), len(landmarks))):
        return shape, []
    parts = measure.with_constants(landmarks, work).prepare_in_parts(landmarks, dtype, work)
    return shape, (compare(samples, work) for compare in parts)


def _precision(given: object, out: Array | None, inputs: tuple[Any, ...]) -> DType:
    dtype = None if given is None else check_dtype(given)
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
