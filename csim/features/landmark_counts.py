"""How many landmarks "auto" takes."""

from collections.abc import Callable

import numpy as np

USUAL_LANDMARKS = 512
_FEWEST_LANDMARKS = 64
_MOST_LANDMARKS = 2560
_AFFORDABLE_NANOSECONDS = 6e10


def automatic_count(n_samples: int, pair_cost: float, wanted: float) -> int:
    """Fewer landmarks than wanted where comparing them with all samples would take minutes."""
    affordable = _AFFORDABLE_NANOSECONDS / (n_samples * pair_cost)
    return int(max(min(affordable, wanted), _FEWEST_LANDMARKS))


def wanted_count(n_samples: int, gain: Callable[[], float] | None) -> float:
    """For a model that is validated. gain() tells what doubling a few landmarks does for the loss.

    Without it, the measure is so costly, or so dearly bought, that the linear model may cost more.
    """
    if gain is None:
        return float(np.clip(2**24 / n_samples, 1024, 4096))
    most = min(n_samples, 32 * n_samples**0.5, _MOST_LANDMARKS)
    if most <= USUAL_LANDMARKS:
        return most
    return min(most, USUAL_LANDMARKS * 2 ** (float(np.clip(gain(), 0, 1)) / 0.05))
