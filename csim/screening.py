"""Drops the transfers that lose on the pilot, so that only the best get a real validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks
from csim.linear.blas import blas_threads
from csim.pilot import Outcome, Pilot
from csim.runtime import Work
from csim.transfer import FittedTransfer


@dataclass(frozen=True)
class Screened:
    transfer: Any
    fitted: FittedTransfer
    outcome: Outcome


def screen(
    transfers: Sequence[tuple[Any, FittedTransfer]],
    values: Blocks,
    landmark_rows: Array | None,
    width: int,
    pilot: Pilot,
    work: Work,
) -> list[Screened]:
    """Best first, judged on at most `width` of the landmarks."""
    places = np.full(values.n_rows, -1)
    places[pilot.rows] = np.arange(len(pilot.rows))
    if landmark_rows is None:
        positions = np.full(values.n_cols, -1)
        columns = np.arange(0, values.n_cols, -(-values.n_cols // width))
    else:
        positions = places[landmark_rows]
        columns = np.sort(np.argsort(positions % (len(places) + 1), kind="stable")[:width])
    positions = positions[columns]
    if width < values.n_cols == len(pilot.rows) and width >= 1000:
        # With every sample a landmark, sharper transfers do well. Fewer samples keep that so.
        pilot, positions = pilot.narrowed(positions), np.arange(len(positions))
    some = values.take_cols(columns).take_rows(pilot.rows).kept(work.quietly())
    results = []
    with blas_threads(1), work.progress("screening", len(transfers), " transfers") as report:
        for transfer, fitted in transfers:
            features = fitted.apply(some, 1.0, work).in_memory(work.quietly()).astype(np.float64)
            features /= max(features.max(), -features.min()) or 1
            results.append(Screened(transfer, fitted, pilot.run(features, positions)))
            report(len(results))
    return sorted(results, key=lambda each: each.outcome.merit, reverse=True)


def find_runners_up(values: Blocks, sign: float, work: Work) -> tuple[Array, Array]:
    """For some landmarks: the greatest similarity to another sample, and the greatest of all."""
    columns = np.arange(0, values.n_cols, -(-values.n_cols // 256))
    tops = np.full((2, len(columns)), -np.inf)
    step = max(1, 2**22 // values.n_cols)
    for first in range(0, values.n_rows, step):
        rows = np.arange(first, min(values.n_rows, first + step))
        some = sign * values.take_rows(rows).store(work.quietly()).take(columns, axis=1)
        tops = np.partition(np.vstack([tops, some]), -2, axis=0)[-2:]
    # Whichever sample is closest stands in for the landmark itself.
    return np.where(np.isfinite(tops[0]), tops[0], tops[1]), tops[1]
