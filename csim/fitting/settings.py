"""The frozen settings of a fit: an estimator's parameters, without the estimator."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.metrics import get_scorer

from csim import defaults
from csim.blocks import Work
from csim.fitting.pair_memory import PairMemory
from csim.fitting.transfers import Transfers
from csim.measures.base import Measure
from csim.model.cells import CellModel
from csim.model.linear import LinearModel
from csim.support.limits import MOST_LANDMARKS, check_limit
from csim.support.parameters import (
    check_count,
    check_flag,
    check_not_negative,
    invalid_parameter,
    is_word,
)
from csim.tasks.base import Scorer


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Those of any model on a measure."""

    # Not yet fitted. With `is_automatic` it is only where the search starts.
    measure: Measure
    is_automatic: bool
    work: Work
    random_state: object = 0
    # A rule's name, or the user's own samples.
    landmarks: Any = "random"
    n_landmarks: int | str = "all"
    # None for single landmarks.
    n_pairs: int | None = None
    # The user's own (positives, negatives), or None.
    pairs: Any = None
    # None unless the values are to serve a later fit too.
    memory: PairMemory | None = None


@dataclass(frozen=True, kw_only=True)
class LinearSettings(Settings):
    """Those of a linear model on landmarks. The loss belongs to the task. None is "auto"."""

    transfers: Transfers
    alphas: tuple[float, ...] | None
    per_class: bool
    penalty: str
    epsilon: float | None
    radius: float | None
    fit_intercept: bool
    n_nonzero: int | None
    solver: str
    whiten: bool | Literal["kernel"] | None
    # As the user left them. A warm fit fixes them all the same.
    is_loss_automatic: bool
    is_alpha_automatic: bool
    is_whiten_automatic: bool
    n_cells: int | None
    max_iter: int
    tol: float | str | None
    cv: Any
    scorer: Scorer | None
    # For a warm fit: the model whose measure it keeps, and whether it keeps its other choices too.
    last: LinearModel | CellModel | None = None
    keeps_choices: bool = False


def check_pair_count(n_pairs: object) -> int:
    is_auto = is_word(n_pairs, "auto")
    count = defaults.USUAL_PAIRS if is_auto else check_count("n_pairs", n_pairs, "'auto'")
    check_limit(count, MOST_LANDMARKS, "The model", "pairs")
    return count


def check_alphas(alpha: Any) -> tuple[float, ...] | None:
    if is_word(alpha, "auto"):
        return None
    is_list = isinstance(alpha, list | tuple | np.ndarray) and np.ndim(alpha) == 1 and len(alpha)
    others = ("'auto'", "a list of numbers")
    return tuple(check_not_negative("alpha", a, *others) for a in (alpha if is_list else [alpha]))


def check_whiten(whiten: object, takes_kernel: bool) -> bool | Literal["kernel"] | None:
    if takes_kernel and is_word(whiten, "kernel"):
        return "kernel"
    words = ("'auto'", "'kernel'")[: 1 + takes_kernel]
    return None if is_word(whiten, "auto") else check_flag("whiten", whiten, *words)


def check_scoring(scoring: object) -> Scorer | None:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise invalid_parameter("scoring", scoring, "None", "the name of a scorer", "a scorer")
    scorer: Scorer | None = get_scorer(scoring)
    return scorer
