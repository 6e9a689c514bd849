"""Ranks transfers on the pilot, so that only the best need a full validation."""

import numpy as np

from csim import defaults
from csim.blocks.sparse import SparseBlocks
from csim.fitting.held_out import Outcome, rank_candidates
from csim.fitting.search import Search
from csim.fitting.transfers import TransferOption
from csim.model.transfer import Transfer

Screening = list[tuple[Transfer, float]]


def screen(
    options: list[TransferOption], search: Search
) -> tuple[list[TransferOption], Screening | None]:
    """Return the finalists, and each transfer's held-out loss if they were screened."""
    values, landmark_rows, work = search.values, search.landmark_rows, search.work
    applies = search.settings.transfers.is_automatic and not isinstance(values, SparseBlocks)
    if not applies or not (pilot := search.splits.pilot).folds:
        return options, None
    count = 1 if search.settings.is_automatic else defaults.FINALISTS
    is_wide = count > 1 and 2 * values.n_cols >= values.n_rows
    width = defaults.WIDE_SCREENING_LANDMARKS if is_wide else defaults.PILOT_LANDMARKS
    places = np.full(values.n_rows + 1, -1)  # The last is for a landmark that is no row.
    places[pilot.rows] = np.arange(len(pilot.rows))
    if landmark_rows is None:
        positions = np.full(values.n_cols, -1)
        columns = np.arange(0, values.n_cols, -(-values.n_cols // width))
    else:
        positions = places[landmark_rows]
        columns = np.sort(np.argsort(positions % (len(places) + 1), kind="stable")[:width])
    positions = positions[columns]
    if is_wide and width < values.n_cols == len(pilot.rows):
        # With every sample a landmark, sharper transfers do well. Fewer samples keep that so.
        pilot, positions = pilot.take(positions), np.arange(len(positions))
    some = values.take_cols(columns).take_rows(pilot.rows).stored(work.quietly())

    threads = pilot.threads(len(options), 0, work)
    own = threads.own_work

    def evaluate(option: TransferOption) -> Outcome:
        features = option.fitted.apply(some, 1.0, own).store(own)
        features /= max(features.max(), -features.min()) or 1
        return pilot.run(features, positions, own)

    outcomes = threads.map(evaluate, options, "screening", " transfers")
    ranked = rank_candidates(range(len(options)), outcomes.__getitem__)
    losses = [(options[number].transfer, outcome.loss) for number, outcome in ranked]
    return [options[number] for number, _outcome in ranked[:count]], losses
