"""Drops the transfers that lose on the pilot, so that only the best get a real validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from csim.blocks import Array, Blocks
from csim.features.transfer import FittedTransfer
from csim.linear.blas import blas_threads
from csim.runtime import Work
from csim.tuning.pilot import Outcome, Pilot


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
