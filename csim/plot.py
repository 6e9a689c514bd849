"""Pictures of measures and models. They need the extra `csim-learn[plot]`.

Each function draws on the Matplotlib axes `ax`, or on new ones, and returns them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import validation_curve
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from csim.blocks import Array, require_memory
from csim.diagnostics.report import WEIGHTS, Goodness
from csim.measures.emd import EMD
from csim.samples.items import count_items, take_items
from csim.samples.matrices import dense_rows
from csim.support.extras import import_extra
from csim.tasks.guess import guess_task

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

__all__ = ["embedding", "explanation", "landmark_curve", "margins", "parts", "transfer_search"]

_MODELS = {"balcan_blum": "Balcan & Blum", "wang": "Wang et al.", "kar_jain": "Kar & Jain"}
_MOST_LEGEND_ENTRIES = 20
# For a user's text, which Matplotlib would read as mathematics or TeX.
_AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


def margins(report: Goodness, *, ax: Axes | None = None) -> Axes:
    """Draw ε against γ for each model in a report of `csim.goodness`. Lower curves are better.

    Parameters
    ----------
    report : the result of `csim.goodness`
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes
    """
    ax = _axes(ax)
    values = np.concatenate([each for both in report.margins.values() for each in both.values()])
    gammas = np.linspace(0, max(values.max(), 1e-3) * 1.02, 300)
    for number, model in enumerate(report.margins):
        for weights, style in zip(WEIGHTS, ("--", "-"), strict=True):
            label = f"{_MODELS.get(model, model)}, {weights}"
            shares = report.epsilon(gammas, model, weights)
            ax.plot(gammas, shares, style, color=f"C{number}", label=label)
    if "regression" in report.margins:
        ax.set(xlabel="error", ylabel="share of samples above it, ε")
    else:
        ax.set(xlabel="margin, γ", ylabel="share of samples below it, ε")
    ax.set(xlim=(0, gammas[-1]), ylim=(-0.02, 1.02))
    ax.legend(fontsize="small")
    return ax


def landmark_curve(
    model: BaseEstimator,
    X: Any,
    y: Any,
    counts: Sequence[int] = (8, 16, 32, 64, 128, 256, 512),
    *,
    ax: Axes | None = None,
    **validation: Any,
) -> Axes:
    """Draw the held-out score against `n_landmarks`, with its deviation over the folds.

    Parameters
    ----------
    model : csim estimator
    X : samples that the measure takes
    y : array of shape (n_samples,)
    counts : list of int
        The numbers of landmarks to try.
    ax : Matplotlib axes or None
        None makes new ones.
    **validation : keywords
        For scikit-learn's `validation_curve`, such as `cv` and `scoring`.

    Returns
    -------
    Matplotlib axes
    """
    ax, counts = _axes(ax), sorted({min(count, len(y)) for count in counts})
    options = {"param_name": "n_landmarks", "param_range": counts, "error_score": "raise"}
    scores = validation_curve(model, X, y, **options | validation)[1]
    mean, spread = scores.mean(axis=1), scores.std(axis=1)
    (line,) = ax.plot(counts, mean, "o-", label=str(model.similarity))
    ax.fill_between(
        counts, mean - spread, mean + spread, color=line.get_color(), alpha=0.15, linewidth=0
    )
    ax.set(xscale="log", xlabel="landmarks", ylabel="held-out score")
    ax.set_xticks(counts, [*map(str, counts)])
    ax.set_xticks([], minor=True)
    _legend(ax, [each for each in ax.lines if not str(each.get_label()).startswith("_child")])
    return ax


def transfer_search(model: BaseEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw how each transfer did in a fitted model's search, with the chosen one in colour.

    That is its loss in `screening_`, or else its best score in `cv_results_`.

    Parameters
    ----------
    model : fitted csim estimator
    ax : Matplotlib axes or None
        None makes new ones.

    Returns
    -------
    Matplotlib axes
    """
    check_is_fitted(model)
    if model.cv_results_ is None:
        raise ValueError("This model validated nothing, so it has no search to draw.")
    found: dict[str, float] = {}
    if model.screening_ is not None:
        found = {_name(transfer): loss for transfer, loss in model.screening_}
        label = "held-out loss in screening; less is better"
    else:
        label = "held-out score at the best alpha"
        for position in np.argsort(model.cv_results_["rank_test_score"], kind="stable"):
            name = _name(model.cv_results_["param_transfer"][position])
            found.setdefault(name, model.cv_results_["mean_test_score"][position])
    chosen = [
        *map(_name, model.transfer_ if isinstance(model.transfer_, list) else [model.transfer_])
    ]
    ax, places = _axes(ax), np.arange(len(found))
    ax.scatter(
        [*found.values()], places, c=["C3" if name in chosen else "0.5" for name in found], zorder=2
    )
    ax.set_yticks(places, list(found), **_AS_TYPED)
    ax.set(xlabel=label, ylim=(len(found) - 0.5, -0.5))
    ax.grid(axis="y", color="0.9")
    return ax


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
    ax, (first, second) = _axes(ax), np.pad(left * sizes, ((0, 0), (0, 2 - len(sizes)))).T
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
            _legend(ax, groups, loc="center left", bbox_to_anchor=(1, 0.5))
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
    """
    one = _one(X, sample)
    explained = (
        model.explain(one, centered=True) if hasattr(model, "intercept_") else model.explain(one)
    )
    terms, sizes = (each[0] for each in explained.top(k))
    places, names = np.arange(len(terms)), explained.names[explained.outputs[0]][terms]
    ax = _axes(ax)
    ax.bar(places, sizes, color=np.where(sizes > 0, "C0", "C3"))
    ax.axhline(0, color="black", linewidth=0.8)
    joint = "\nagainst\n" if hasattr(model, "pairs_") else " against "
    ax.set_xticks(places, [str(name).replace(" against ", joint) for name in names], **_AS_TYPED)
    prediction = np.round(p, 3) if (p := model.predict(one)).dtype.kind == "f" else p
    ax.set(xlabel=explained.term, ylabel="contribution to the score")
    ax.set_title(f"predicted: {prediction[0]}", **_AS_TYPED)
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
    """
    explained = model.explain(X if sample is None else _one(X, sample))
    if not explained.parts:
        raise ValueError("Only a linear model on a csim.Combined has parts to draw.")
    ax, rows = _axes(ax), np.arange(len(explained.scores))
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
    ax.set_yticks(range(len(names)), names, **_AS_TYPED)
    whose = (
        " of the predicted class"
        if explained.scores.ndim > 1 and hasattr(model, "classes_")
        else ""
    )
    ax.set(xlabel=f"contribution to the score{whose}", ylim=(len(names) - 0.5, -0.5))
    return ax


def _one(X: Any, sample: int) -> Any:
    return take_items(X.tocsr() if issparse(X) else X, np.arange(count_items(X))[[sample]])


def _legend(ax: Axes, own: Sequence[Artist], **place: Any) -> None:
    """Draw a legend. Matplotlib alone would leave out labels that start with an underscore."""
    handles = [each for each in ax.get_legend_handles_labels()[0] if each not in own] + [*own]
    legend = ax.legend(handles, ["-"] * len(handles), fontsize="small", **place)
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), **_AS_TYPED)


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


def _name(transfer: object) -> str:
    if hasattr(transfer, "get_params"):
        values = ", ".join(_name(value) for value in vars(transfer).values())
        return f"{type(transfer).__name__}({values})"
    return getattr(transfer, "__name__", str(transfer))


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot", "csim.plot")
    axes: Axes = pyplot.subplots(layout="constrained")[1]
    return axes
