"""Checks the `transfer` parameter, and fits a transfer's constants to the training values."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Summary, Work
from csim.fitting.wild_values import summarize
from csim.model.transfer import Capped, Exponential, FittedTransfer, Ramp, Transfer, clipped
from csim.solvers.source import BlockSource, thin_rows
from csim.support.parameters import check_number, check_positive, invalid_parameter, is_word


class TransferOption(NamedTuple):
    transfer: Transfer
    fitted: FittedTransfer


@dataclass(frozen=True)
class Transfers:
    """The checked transfers that a fit has to choose among."""

    options: tuple[Transfer, ...]
    # The position of the one that is taken without validation.
    default: int = 0
    # Whether they are those of "auto" for single landmarks, which the pilot screens.
    is_automatic: bool = False
    # Whether `Capped` ones join them if the diagonal is heavy.
    may_cap: bool = False

    @staticmethod
    def checked(transfer: object, for_pairs: bool) -> "Transfers":
        if not is_word(transfer, "auto"):
            given = transfer if isinstance(transfer, list | tuple) and transfer else [transfer]
            return Transfers(tuple(_check_one(each, for_pairs) for each in given))
        if for_pairs:
            return Transfers(tuple(map(Ramp, defaults.RAMP_SLOPES)))
        exponentials = map(Exponential, defaults.EXPONENTIAL_RATES)
        return Transfers(
            ("identity", "log", *exponentials), default=2, is_automatic=True, may_cap=True
        )

    @staticmethod
    def single(transfer: object, for_pairs: bool) -> "Transfers":
        """Check the transfer of a model that has nothing to validate a choice with."""
        if is_word(transfer, "auto") or isinstance(transfer, list | tuple):
            accepted = "one fixed transfer; the classifiers can choose"
            raise invalid_parameter("transfer", transfer, accepted)
        return Transfers.checked(transfer, for_pairs)

    def fit(
        self,
        values: BlockSource,
        sign: float,
        landmark_rows: Array | None,
        summarizes: bool = False,
    ) -> list[TransferOption]:
        """Fit each one's constants. "auto" adds some if the diagonal is heavy."""
        options, second = list(self.options), None
        is_needed = summarizes or any(map(needs_summary, options))
        summary = summarize(values, sign, landmark_rows) if is_needed else None
        may_cap = self.may_cap and sign > 0 and landmark_rows is not None
        if summary is not None and (may_cap or any(isinstance(each, Capped) for each in options)):
            local = clipped(summary.bound, thin_rows(values.local_rows))
            second, highest = find_two_highest(local, sign, values.work)
            mean = sign * summary.mean
            usual = np.median(second) - mean
            if may_cap and np.mean(highest) - mean > defaults.HEAVY_DIAGONAL * usual:
                options.append(Capped())
                for quantile in defaults.CAPPED_QUANTILES:
                    options += [Capped(Exponential(r), quantile) for r in defaults.CAPPED_RATES]
        return [TransferOption(each, fit_transfer(each, sign, summary, second)) for each in options]


def _check_one(transfer: object, for_pairs: bool) -> Transfer:
    name, parametric = ("sign", Ramp) if for_pairs else ("log", Exponential)
    inner = transfer
    if isinstance(transfer, Capped) and not for_pairs:
        if not 0 <= check_number("quantile", transfer.quantile) <= 1:
            raise invalid_parameter("quantile", transfer.quantile, "from 0 to 1")
        inner = transfer.transfer
    if isinstance(inner, parametric):
        for parameter, value in vars(inner).items():
            check_positive(parameter, value)
    elif isinstance(inner, type) or not (callable(inner) or is_word(inner, "identity", name)):
        accepted = f"'auto', 'identity', '{name}', csim.{parametric.__name__}(...), a function"
        raise invalid_parameter("transfer", inner, accepted, "a list of those")
    return cast(Transfer, transfer)


def needs_summary(transfer: Transfer) -> bool:
    return isinstance(transfer, Exponential | Ramp | Capped) or is_word(transfer, "log")


def fit_transfer(
    transfer: Transfer, sign: float, summary: Summary | None, second_highest: Array | None = None
) -> FittedTransfer:
    """Fit the constants to a summary of the training values, which `sign` makes similarities.

    `Capped` also needs each landmark's greatest similarity to another sample.
    """
    if summary is not None and math.isfinite(summary.bound):
        fitted = fit_transfer(transfer, sign, replace(summary, bound=math.inf), second_highest)
        return replace(fitted, bound=summary.bound)
    if isinstance(transfer, Capped):
        assert summary is not None
        assert second_highest is not None
        cap = sign * float(np.quantile(second_highest, transfer.quantile))
        # The Exponential needs its top above the mean.
        if sign * cap > sign * summary.mean:
            summary = replace(summary, highest=cap) if sign > 0 else replace(summary, lowest=cap)
        fitted = fit_transfer(transfer.transfer, sign, summary)
        return replace(fitted, ceiling=fitted.slope * cap + fitted.offset)
    if callable(transfer):
        return FittedTransfer("linear", sign, function=transfer)
    if summary is None or not needs_summary(transfer):
        return FittedTransfer("sign" if transfer == "sign" else "linear", sign)
    if isinstance(transfer, Exponential):
        top = summary.highest if sign > 0 else -summary.lowest
        # Equal values can have a mean that differs from them by rounding.
        width = top - sign * summary.mean if summary.highest > summary.lowest else 0.0
        rate = transfer.rate / _as_unit(width)
        return FittedTransfer("exp", sign * rate, -rate * top)
    if isinstance(transfer, Ramp):
        largest = max(summary.highest, -summary.lowest)
        return FittedTransfer("clip", sign * transfer.slope / _as_unit(largest))
    return FittedTransfer("log", sign / _as_unit(summary.mean_size))


def _as_unit(size: float) -> float:
    if not math.isfinite(size):
        raise ValueError("The sum of the similarities overflows. Rescale the data.")
    return size if size > np.finfo(np.float64).tiny else 1.0


def find_two_highest(values: Blocks, sign: float, work: Work) -> tuple[Array, Array]:
    """Return the second highest and the highest similarity of each of some landmarks."""
    columns = np.arange(0, values.n_cols, -(-values.n_cols // 256))
    tops = np.full((2, len(columns)), -np.inf)
    step = max(1, 2**22 // values.n_cols)
    for first in range(0, values.n_rows, step):
        rows = np.arange(first, min(values.n_rows, first + step))
        some = sign * values.take_rows(rows).store(work.quietly()).take(columns, axis=1)
        tops = np.partition(np.vstack([tops, some]), -2, axis=0)[-2:]
    # Whichever sample is closest stands in for the landmark itself.
    return np.where(np.isfinite(tops[0]), tops[0], tops[1]), tops[1]
