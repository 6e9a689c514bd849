"""Pictures of what a fitted model makes of samples."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from csim.blocks import Array, require_memory
from csim.measures.emd import EMD
from csim.plot.common import AS_TYPED, axes_or_new, draw_legend, draw_prediction, one_sample
from csim.samples.matrices import dense_rows
from csim.tasks.guess import guess_task

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEGEND_ENTRIES = 20


def embedding(model: BaseEstimator, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw samples on the first two principal axes of their features, coloured by y.

    Parameters
    ----------
    model : fitted embedding, or a model that has `embedding_`
    X : samples that the measure takes
    y : array of shape (n_samples,) or None
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = csim.LandmarkClassifier(random_state=0).fit(X, y)
    >>> ax = csim.plot.embedding(model, X, y)
    """
    check_is_fitted(model)
    transformer = getattr(model, "embedding_", model)
    if not hasattr(transformer, "transform"):
        raise ValueError(f"{type(model).__name__} has no embedding to draw.")
    features = transformer.transform(X)
    if issparse(features):  # Of cells' many landmarks, the samples may meet few.
        features = features[:, np.union1d(features.indices, [0])]
        require_memory(features.shape[0], features.shape[1], 24, "Draw fewer samples.")
    features = np.array(dense_rows(features), np.float64)
    left, sizes, _ = randomized_svd(features - features.mean(axis=0), 2, random_state=0)
    ax, (first, second) = axes_or_new(ax), np.pad(left * sizes, ((0, 0), (0, 2 - len(sizes)))).T
    if y is None:
        ax.scatter(first, second, s=10)
    elif not guess_task(y, len(first))[0].has_classes:
        ax.figure.colorbar(ax.scatter(first, second, s=10, c=np.ravel(y)), ax=ax, label="y")
    else:
        groups = []
        for label in np.unique(y):
            own = np.ravel(y) == label
            groups.append(ax.scatter(first[own], second[own], s=10))
            groups[-1].set_label(str(label))  # Given earlier, "" would be replaced.
        if len(groups) <= _MOST_LEGEND_ENTRIES:
            draw_legend(ax, groups, loc="center left", bbox_to_anchor=(1, 0.5))
    ax.set(xlabel="first principal axis", ylabel="second principal axis")
    return ax


def explanation(
    model: BaseEstimator,
    X: Any,
    sample: int = 0,
    *,
    k: int = 6,
    shape: tuple[int, ...] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the landmarks that moved one prediction most, as images if the measure takes images.

    Parameters
    ----------
    model : fitted csim estimator
    X : samples that the measure takes
    sample : int
        Its position in X.
    k : int
        How many landmarks to draw.
    shape : (height, width) or None
        Draws flat rows as images of this shape.
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = csim.LandmarkClassifier(random_state=0).fit(X, y)
    >>> ax = csim.plot.explanation(model, X, sample=0)
    """
    one = one_sample(model, X, sample)
    explained = (
        model.explain(one, centered=True) if hasattr(model, "intercept_") else model.explain(one)
    )
    terms, sizes = (each[0] for each in explained.top(k))
    places, names = np.arange(len(terms)), explained.names[explained.outputs[0]][terms]
    ax = axes_or_new(ax)
    ax.bar(places, sizes, color=np.where(sizes > 0, "C0", "C3"))
    ax.axhline(0, color="black", linewidth=0.8)
    joint = "\nagainst\n" if hasattr(model, "pairs_") else " against "
    ax.set_xticks(places, [str(name).replace(" against ", joint) for name in names], **AS_TYPED)
    ax.set(xlabel=explained.term, ylabel="contribution to the score")
    draw_prediction(ax, model, one)
    if shape := shape or _image_shape(model):
        images = [
            np.asarray(dense_rows(each)).reshape(-1, *shape) for each in (one, model.landmarks_)
        ]
        _draw_images(ax, [images[0][0], *images[1][terms]])
    return ax


def parts(
    model: BaseEstimator, X: Any, sample: int | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw what each part of a `Combined` adds to the scores, with its weight beside its name.

    Parameters
    ----------
    model : fitted csim estimator
    X : samples that the measure takes
    sample : int or None
        A position in X, for a bar from each part. None draws a dot for each sample.
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes

    Examples
    --------
    >>> import csim
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> flower = csim.Combined([("sepal", "auto", [0, 1]), ("petal", "auto", [2, 3])])
    >>> ax = csim.plot.parts(csim.LandmarkClassifier(flower).fit(X, y), X, sample=0)
    """
    explained = model.explain(X if sample is None else one_sample(model, X, sample))
    if not explained.parts:
        raise ValueError("Only a linear model on a csim.Combined has parts to draw.")
    ax, rows = axes_or_new(ax), np.arange(len(explained.scores))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(rows))
    for place, scores in enumerate(explained.parts.values()):
        added = scores.reshape(len(rows), -1)[rows, explained.outputs]
        colours = np.where(added < 0, "C3", "C0")
        if sample is None:
            ax.scatter(added, place + jitter, s=8, c=colours, alpha=0.5, linewidths=0)
        else:
            ax.barh(place, added, color=colours)
    names = [f"{name} ({weight:.0%})" for name, weight in model.similarity_.weights_.items()]
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(range(len(names)), names, **AS_TYPED)
    whose = (
        " of the predicted class"
        if explained.scores.ndim > 1 and hasattr(model, "classes_")
        else ""
    )
    ax.set(xlabel=f"contribution to the score{whose}", ylim=(len(names) - 0.5, -0.5))
    return ax


def _draw_images(ax: Axes, images: list[Array]) -> None:
    """Draw the images in a row above the bars, with the sample on the left."""
    low, high = ax.get_ylim()
    ax.set(xlim=(-1.6, len(images) - 1.4), ylim=(low, high + 0.45 * (high - low)))
    limits = {"vmin": np.min(images), "vmax": np.max(images)}
    for place, image in enumerate(images, -1):
        box = (place - 0.42, high, 0.84, 0.4 * (high - low))
        inset = ax.inset_axes(box, transform=ax.transData)
        inset.imshow(image, cmap="gray_r", **limits)
        inset.set(xticks=[], yticks=[], xlabel="sample" if place < 0 else "")


def _image_shape(model: BaseEstimator) -> tuple[int, ...] | None:
    measure = getattr(model, "similarity_", None)
    if hasattr(model, "pairs_"):
        return None
    if isinstance(measure, EMD):
        return tuple(measure.grid) if np.size(measure.grid) == 2 else None
    return getattr(measure, "shape_", None)
