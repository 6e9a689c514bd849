"""The transfers and alphas that a model has to choose among."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks, Summary
from csim.features.embedding import Embedding
from csim.features.transfer import (
    CAPPED,
    FOR_SINGLES,
    Capped,
    Family,
    FittedTransfer,
    find_runners_up,
    fit_transfer,
    needs_summary,
)
from csim.linear.problem import Targets
from csim.linear.trainer import Trainer
from csim.parameters import check_not_negative, is_word
from csim.runtime import Work

_ENOUGH_ROWS = 100_000


@dataclass(frozen=True)
class Design:
    """An embedding, and the numbers of the problems that are learned on it."""

    embedding: Embedding
    problems: Array


@dataclass(frozen=True)
class Candidates:
    """One transfer, and the alphas to try with it."""

    transfer: Any
    fitted: FittedTransfer
    alphas: Array


@dataclass(frozen=True)
class Choice:
    transfer: Any
    fitted: FittedTransfer
    alpha: float


@dataclass(frozen=True)
class Search:
    """The transfers and alphas that a model's parameters leave open."""

    transfers: list[Any]
    # None is "auto".
    alphas: Array | None
    # The position of the transfer to take without validation.
    default: int
    # Whether the transfers are those of "auto" for Ψ, to which data may add.
    is_automatic: bool = False

    @staticmethod
    def checked(family: Family, transfer: Any, alpha: Any) -> "Search":
        transfers = family.options(transfer)
        default = family.default if is_word(transfer, "auto") else 0
        is_automatic = is_word(transfer, "auto") and family is FOR_SINGLES
        if is_word(alpha, "auto"):
            return Search(transfers, None, default, is_automatic)
        is_list = (
            isinstance(alpha, list | tuple | np.ndarray) and np.ndim(alpha) == 1 and len(alpha)
        )
        others = ("'auto'", "a list of numbers")
        alphas = [check_not_negative("alpha", a, *others) for a in (alpha if is_list else [alpha])]
        return Search(transfers, np.array(alphas), default, is_automatic)

    def is_open(self, trainer: Trainer) -> bool:
        return len(self.transfers) * len(self._alphas(trainer)) > 1

    def fitted_transfers(
        self,
        values: Blocks,
        sign: float,
        may_cap: bool,
        work: Work,
        summarize: Callable[[], Summary] | None = None,
    ) -> list[tuple[Any, FittedTransfer]]:
        transfers, runners_up = self.transfers, None
        # So many rows tell a transfer's constants well enough.
        if (step := values.n_rows // _ENOUGH_ROWS) > 1:
            values = values.take_rows(np.arange(0, values.n_rows, step))
        summary = None
        if any(map(needs_summary, transfers)):
            summary = values.summarize(work) if summarize is None else summarize()
        may_cap &= self.is_automatic
        if may_cap or any(isinstance(each, Capped) for each in transfers):
            assert summary is not None
            runners_up, tops = find_runners_up(values, sign, work)
            typical = sign * summary.mean
            if may_cap and np.mean(tops) - typical > 1.5 * (np.median(runners_up) - typical):
                transfers = [*transfers, *copy.deepcopy(CAPPED)]
        return [(each, fit_transfer(each, sign, summary, runners_up)) for each in transfers]

    def candidates(
        self,
        transfers: Sequence[tuple[Any, FittedTransfer]],
        values: Blocks,
        design: Design,
        targets: Targets,
        trainer: Trainer,
        work: Work,
    ) -> list[Candidates]:
        candidates = []
        for transfer, fitted in transfers:
            alphas = self._alphas(trainer)
            if self.alphas is None:
                features = design.embedding.embed(values, fitted, work)
                alphas = alphas * trainer.alpha_unit(features, targets, work)
            candidates.append(Candidates(transfer, fitted, alphas))
        return candidates

    def fallback(self, candidates: Sequence[Candidates]) -> Choice:
        """The first of a user's list, or the middle of an automatic one."""
        chosen = candidates[min(self.default, len(candidates) - 1)]
        position = len(chosen.alphas) // 2 if self.alphas is None else 0
        return Choice(chosen.transfer, chosen.fitted, float(chosen.alphas[position]))

    def _alphas(self, trainer: Trainer) -> Array:
        alphas = trainer.alpha_shares() if self.alphas is None else self.alphas
        # The perceptron has no penalty.
        return alphas[:1] if trainer.objective.loss == "perceptron" else alphas
