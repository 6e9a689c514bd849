"""Turns the settings that describe landmarks into the landmarks of one fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import issparse

from csim import defaults
from csim.blocks import Array, Blocks
from csim.fitting.dataset import Dataset
from csim.fitting.selection import draw_again, draw_at_random, draw_diverse, draw_pairs
from csim.fitting.settings import Settings
from csim.measures.base import Measure
from csim.measures.mirror import blocks_among
from csim.measures.table_distance import TableDistance
from csim.model.landmarks import Landmarks
from csim.samples.base import Samples
from csim.samples.frames import check_same_columns, column_names
from csim.support.limits import MOST_LANDMARKS, check_limit
from csim.support.parameters import check_choice, check_count, invalid_parameter, is_word

_RULES = ("random", "dselect", "farthest")


# The landmarks, and the training samples' values against them. Drawing may have computed those.
Placed: TypeAlias = tuple[Landmarks, Blocks]
Drawn: TypeAlias = tuple[Landmarks, Array | None]


def has_sparse_values(samples: Samples) -> bool:
    return samples.holds_values and issparse(samples.unwrap())


def affordable_count(n_samples: int, pair_cost: float, wanted: float) -> int:
    """Return fewer landmarks than wanted where comparing them with all samples would take long."""
    affordable = defaults.AFFORDABLE_NANOSECONDS / (n_samples * pair_cost)
    return int(max(min(affordable, wanted), defaults.FEWEST_LANDMARKS))


@dataclass(frozen=True)
class Placement:
    data: Dataset
    settings: Settings
    # Fitted.
    measure: Measure
    random: np.random.Generator

    @property
    def is_costly(self) -> bool:
        return self.measure.pair_cost(self.data.samples) > defaults.COSTLY_PAIR

    def place(self, gain: Callable[[], float] | None = None) -> Placed:
        """Place single landmarks or pairs. gain() tells what doubling a few does for the loss."""
        if self.settings.pairs is not None:
            return self._own_pairs()
        if self.settings.n_pairs is not None:
            return self._drawn_pairs(self.settings.n_pairs)
        self._check_count()
        if isinstance(self.settings.landmarks, str):
            return self._compared(*self._draw(lambda: self.automatic_count(gain), 1))
        if self.data.landmark_mask is not None:
            raise ValueError("Pass either landmark_mask or your own landmarks, not both.")
        own = self._read_own(self.settings.landmarks, "landmarks").distinct()[0]
        return self._compared(self._own(own))

    def pool(self) -> Placed:
        """Place training samples of every class, for a model that draws its own pairs."""
        return self._compared(*self._pool()) if self.settings.pairs is None else self._own_pairs()

    def automatic_count(self, gain: Callable[[], float] | None) -> int:
        samples = self.data.samples
        if has_sparse_values(samples):
            return len(samples)
        if gain is None:
            wanted: float = defaults.USUAL_LANDMARKS
        elif self.is_costly or samples.holds_values:
            wanted = np.clip(defaults.COSTLY_VALUES / len(samples), *defaults.COSTLY_LANDMARKS)
        else:
            by_root = defaults.LANDMARKS_PER_ROOT * len(samples) ** 0.5
            wanted = min(len(samples), by_root, defaults.MOST_LANDMARKS)
            if wanted > defaults.USUAL_LANDMARKS:
                doublings = float(np.clip(gain(), 0, 1)) / defaults.GAIN_PER_DOUBLING
                wanted = min(wanted, defaults.USUAL_LANDMARKS * 2**doublings)
            own = self.measure
            if isinstance(own, TableDistance) and own.warp and own.metric == "manhattan":
                per_root, most = defaults.WARPED_LANDMARKS
                wanted = max(wanted, min(per_root * len(samples) ** 0.5, most))
        return affordable_count(len(samples), self.measure.pair_cost(samples), wanted)

    def _pool(self) -> Drawn:
        strata, count = self.data.strata, self.settings.n_landmarks
        if not isinstance(self.settings.landmarks, str) or not self.data.samples.can_be_landmarks:
            raise ValueError(
                "Pairs are drawn by class, and these landmarks have no labels. Pass "
                "pairs=(positives, negatives), or name training rows with landmark_mask."
            )
        assert strata is not None
        n_classes = len(np.unique(strata))
        self._check_count()
        if not isinstance(count, str) and count < n_classes:
            raise invalid_parameter(
                "n_landmarks", count, f"at least {n_classes}, one for each class"
            )
        usual = max(2 * (self.settings.n_pairs or 0), n_classes)
        pool, values = self._draw(lambda: usual, None)
        if len(np.unique(strata[self.data.landmark_rows(pool)])) < n_classes:
            raise ValueError("landmark_mask must include a sample of every class, to form pairs.")
        return pool, values

    def _drawn_pairs(self, n_pairs: int) -> Placed:
        """Draw `n_pairs` for each positive class in turn, and keep the landmarks in them."""
        (pool, values), strata = self._pool(), self.data.supervision[1].y
        positives = self.data.targets.outputs
        labels = strata[self.data.landmark_rows(pool)]
        pairs = [draw_pairs(labels, each, n_pairs, self.random) for each in positives]
        used, positions = np.unique(np.vstack(pairs), return_inverse=True)
        landmarks = replace(pool.take(used), pairs=positions.reshape(-1, 2))
        return self._compared(landmarks, None if values is None else values.take(used, axis=1))

    def _own_pairs(self) -> Placed:
        given = self.settings.pairs
        if self.data.landmark_mask is not None:
            raise ValueError("Pass either landmark_mask or your own pairs, not both.")
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise ValueError("pairs must be None, or (positives, negatives).")
        first, second = (self._read_own(side, f"pairs[{k}]") for k, side in enumerate(given))
        if len(first) != len(second):
            raise ValueError(f"pairs has {len(first)} positives but {len(second)} negatives.")
        own, positions = first.concatenate(second).distinct()
        pairs = positions.reshape(2, -1).T.copy()
        return self._compared(replace(self._own(own), pairs=pairs))

    def _compared(self, landmarks: Landmarks, values: Array | None = None) -> Placed:
        if values is not None:
            return landmarks, Blocks.of(values)
        data, work = self.data, self.settings.work
        if self.measure in data.compared and (rows := data.landmark_rows(landmarks)) is not None:
            return landmarks, Blocks.of(data.compared[self.measure].take(rows, axis=1))
        memory = self.settings.memory
        if memory and (recalled := memory.recall(data.samples, landmarks, work)) is not None:
            return landmarks, recalled
        are_rows = landmarks.indices is not None or (
            self.settings.landmarks is data.X and landmarks.pairs is None
        )
        compare = partial(blocks_among, self.measure) if are_rows else self.measure.blocks
        return landmarks, compare(data.samples, landmarks.samples, data.dtype, work)

    def _at(self, indices: Array) -> Landmarks:
        return self.data.as_landmarks(self.measure, indices)

    def _own(self, samples: Samples) -> Landmarks:
        return Landmarks(self.measure, samples, samples.column_numbers, self.data.dtype)

    def _check_count(self) -> None:
        if not is_word(self.settings.n_landmarks, "auto", "all"):
            check_count("n_landmarks", self.settings.n_landmarks, "'auto'", "'all'")

    def _draw(self, automatic: Callable[[], int], each: int | None) -> Drawn:
        """Draw by the rule, with `each` from every class, or with None an equal share."""
        rule = check_choice("landmarks", self.settings.landmarks, _RULES)
        count, strata, mask = self.settings.n_landmarks, self.data.strata, self.data.landmark_mask
        if not self.data.samples.can_be_landmarks:
            return self._draw_columns(rule), None
        eligible = np.ones(len(self.data.samples), bool) if mask is None else mask
        candidates = np.flatnonzero(eligible)
        if len(candidates) == 0:
            raise ValueError("landmark_mask names no sample that has a weight above zero.")
        if isinstance(count, str):
            count = automatic() if count == "auto" and mask is None else len(candidates)
        check_limit(min(count, len(candidates)), MOST_LANDMARKS, "The model", "landmarks")
        if count >= len(candidates):
            return self._at(candidates), None
        memory = self.settings.memory
        if memory and (roles := memory.roles(self.data.samples)) and roles[1][candidates].any():
            chosen = draw_again(candidates, int(count), strata, *roles, self.random)
            return self._at(np.sort(chosen)), None
        if rule != "random":
            return self._draw_diverse(eligible, int(count), rule == "farthest")
        if each is None and strata is not None:
            each = count // (strata.max() + 1)
        chosen = draw_at_random(candidates, int(count), strata, each or 1, self.random)
        return self._at(np.sort(chosen)), None

    def _draw_columns(self, rule: str) -> Landmarks:
        if rule != "random" or self.data.landmark_mask is not None:
            asked = "landmark_mask" if rule == "random" else f"landmarks={rule!r}"
            raise ValueError(
                f"{asked} picks training samples, but with Precomputed(square=False) the landmarks "
                "are columns. Pass their numbers as landmarks."
            )
        count, n_columns = self.settings.n_landmarks, self.data.samples.width or 0
        if isinstance(count, str) or count >= n_columns:
            return self._own(self.data.samples.as_landmarks(np.arange(n_columns)))
        columns = np.sort(self.random.choice(n_columns, count, replace=False))
        return self._own(self.data.samples.as_landmarks(columns))

    def _draw_diverse(self, eligible: Array, count: int, farthest: bool) -> Drawn:
        data, work, sign = self.data, self.settings.work, self.measure.sign
        column = self.measure.column_function(data.samples, data.dtype, work.quietly())
        # The columns are held twice over before they become one matrix.
        keeps = self.is_costly and 2 * count * len(eligible) * data.dtype.itemsize <= work.max_bytes
        column = cache(column) if keeps else column
        chosen = draw_diverse(
            column, eligible, count, data.strata, sign, farthest, self.random, work
        )
        chosen.sort()
        values = np.column_stack([*map(column, chosen.tolist())]) if keeps else None
        return self._at(chosen), values

    def _read_own(self, given: Any, name: str) -> Samples:
        if given is None:
            rules = "one of " + ", ".join(map(repr, _RULES))
            raise invalid_parameter(name, given, rules, "your own samples")
        data, work, width = self.data, self.settings.work, self.data.samples.width
        check_same_columns(column_names(data.X), given, name, "X")
        own: Samples = self.measure.read_landmarks(given, width, data.dtype, name, work)
        check_limit(len(own), MOST_LANDMARKS, name, "samples")
        if len(own) == 0:
            raise ValueError(f"{name} is empty.")
        return own
