"""Queries, grades and NDCG."""

from typing import Any

import numpy as np

from csim.blocks import Array
from csim.samples.items import is_missing
from csim.support.parameters import check_count
from csim.tasks.labels import check_length, read_sample_weight


def ndcg(y: Any, scores: Any, qid: Any, k: int | None = 10, *, sample_weight: Any = None) -> float:
    """Return the queries' mean normalised discounted cumulative gain of their top k items.

    An item gains 2 ** grade − 1, discounted by log₂(1 + place). Tied scores share their places'
    discounts evenly. Queries without a relevant item are skipped.

    Parameters
    ----------
    y : array of shape (n_items,)
        The grades, none below 0.
    scores : array of shape (n_items,)
        Higher ones are placed earlier.
    qid : array of shape (n_items,)
        Each item's query, of any hashable type and in any order.
    k : int or None
        None counts all items.
    sample_weight : array or None
        A query counts by the mean weight of its items.

    Returns
    -------
    float

    Examples
    --------
    >>> import csim
    >>> round(csim.ndcg([1, 0], [0.2, 0.7], qid=["q", "q"]), 3)
    0.631
    """
    grades = read_grades(y)
    values = _finite_vector(scores, "scores")
    if len(values) != len(grades):
        raise ValueError(f"y has {len(grades)} items, but scores has {len(values)}.")
    queries = read_queries(qid, len(grades))
    weights = read_sample_weight(sample_weight, len(grades))
    mean = mean_ndcg(normalized_gains(grades, queries, k), values, queries, k, weights)
    if mean is None:
        raise ValueError("No query has a relevant item, so NDCG is undefined.")
    return mean


def read_grades(y: Any) -> Array:
    grades = _finite_vector(y, "y")
    if grades.min(initial=0) < 0:
        raise ValueError(
            f"y has the grade {grades.min()} in row {grades.argmin()}; none may be below 0."
        )
    return grades


def read_queries(qid: Any, n_samples: int) -> Array:
    """Number the queries in order of appearance."""
    if qid is None:
        raise ValueError(
            "qid is needed, to tell each item's query. Within GridSearchCV or cross_validate, call "
            "sklearn.set_config(enable_metadata_routing=True) first, so that score gets it too."
        )
    if getattr(qid, "ndim", 1) != 1:
        raise ValueError(f"qid must have one id for each sample; its shape is {np.shape(qid)}.")
    ids = qid.tolist() if hasattr(qid, "tolist") else list(qid)
    numbers: dict[Any, int] = {}
    queries = np.array([numbers.setdefault(each, len(numbers)) for each in ids], np.int64)
    check_length("qid", queries, n_samples)
    for each, number in numbers.items():
        if is_missing(each):
            raise ValueError(f"qid has a missing value in row {np.argmax(queries == number)}.")
    return queries


def normalized_gains(grades: Array, queries: Array, k: int | None) -> Array:
    """Return each item's gain over its query's ideal DCG, or 0 if that is 0."""
    tops = np.zeros(queries.max(initial=0) + 1)
    np.maximum.at(tops, queries, grades)
    # In units of the query's largest power, which can't overflow.
    gains = np.exp2(grades - tops[queries]) * -np.expm1(-np.log(2) * grades)
    ideal = np.bincount(queries, gains * _discounts(grades, queries, k))[queries]
    shares: Array = np.divide(gains, ideal, out=np.zeros_like(gains), where=ideal > 0)
    return shares


def mean_ndcg(
    gains: Array, scores: Array, queries: Array, k: int | None, weights: Array | None
) -> float | None:
    """Return the mean NDCG, given the normalised gains, or None if no query counts."""
    counts = (np.bincount(queries, gains) > 0).astype(np.float64)
    if weights is not None:
        counts *= np.bincount(queries, weights) / np.maximum(np.bincount(queries), 1)
    if not counts.any():
        return None
    return float(
        np.average(np.bincount(queries, gains * _discounts(scores, queries, k)), weights=counts)
    )


def _discounts(scores: Array, queries: Array, k: int | None) -> Array:
    """Return each item's discount, at its place in its query."""
    last = len(scores) if k is None else check_count("k", k, "None")
    order = np.lexsort((-scores, queries))
    ranked, owners = scores[order], queries[order]
    places = np.arange(len(order)) - np.searchsorted(owners, owners)
    discounts = np.where(places < last, 1 / np.log2(places + 2), 0)
    ties = np.cumsum((places == 0) | (ranked != np.roll(ranked, 1))) - 1
    shared = np.empty(len(order))
    shared[order] = (np.bincount(ties, discounts) / np.bincount(ties))[ties]
    return shared


def _finite_vector(values: Any, name: str) -> Array:
    if np.iscomplexobj(values):
        raise ValueError(f"Complex data not supported, and {name} is complex.")
    vector = np.asarray(values, np.float64)
    if vector.ndim != 1:
        raise ValueError(f"{name} must have one number for each item; its shape is {vector.shape}.")
    if not np.isfinite(vector).all():
        raise ValueError(f"{name} has NaN or infinity in row {np.isfinite(vector).argmin()}.")
    return vector
