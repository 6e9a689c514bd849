"""The one way to choose among candidates: by how they do on held-out samples."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from csim import defaults
from csim.blocks import Array

Candidate = TypeVar("Candidate")


@dataclass(frozen=True)
class Outcome:
    """How a candidate did on held-out samples."""

    # Terms that sum to the mean loss: one for each held-out row, if they are known.
    losses: Array
    # The mean score over the folds, if the choice goes by it. The loss then breaks ties.
    score: float | None = None

    @property
    def loss(self) -> float:
        return float(self.losses.sum())

    @property
    def merit(self) -> tuple[float, float]:
        return round(self.score or 0.0, 12), -self.loss

    def clearly_beats(self, other: "Outcome", errors: float = defaults.CLEAR_GAIN) -> bool:
        """Whether the score is higher, or else the loss lower by so many standard errors."""
        if self.merit[0] != other.merit[0]:
            return self.merit[0] > other.merit[0]
        gains = other.losses - self.losses
        standard_error = float(np.std(gains) * np.sqrt(len(gains)))
        return other.loss - self.loss > errors * standard_error


def walk(count: int, start: int, evaluate: Callable[[int], Outcome], least_gain: float) -> None:
    """Evaluate ordered candidates from `start` on, while each gains this share of the loss."""
    best = evaluate(start)
    for steps in (range(start + 1, count), range(start - 1, -1, -1)):
        first = best
        for step in steps:
            before, found = best, evaluate(step)
            best = max(best, found, key=lambda outcome: outcome.merit)
            is_level = found.score == before.score and found.loss > (1 - least_gain) * before.loss
            if best is not found or is_level:
                break
        if best is not first:
            return


def mean_score(scores: Iterable[float]) -> float | None:
    """Return the mean over the folds that could be scored. The others are NaN."""
    known = [each for each in scores if not np.isnan(each)]
    return float(np.mean(known)) if known else None


def rank_candidates(
    candidates: Iterable[Candidate],
    evaluate: Callable[[Candidate], Outcome],
    prefer_first: bool = False,
) -> list[tuple[Candidate, Outcome]]:
    """Return the candidates with their outcomes, best first. Ties keep their order.

    With `prefer_first`, only those that clearly beat the first candidate go before it.
    """
    results = [(candidate, evaluate(candidate)) for candidate in candidates]
    first = results[0][1]

    def merit(result: tuple[Candidate, Outcome]) -> tuple[bool, tuple[float, float]]:
        outcome = result[1]
        return not prefer_first or outcome is first or outcome.clearly_beats(first), outcome.merit

    return sorted(results, key=merit, reverse=True)
