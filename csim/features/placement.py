"""Turns the parameters that describe landmarks into the landmarks of one fit."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import issparse

from csim.blocks import Array, Blocks
from csim.features.landmark_counts import USUAL_LANDMARKS, automatic_count
from csim.features.landmarks import draw_at_random, draw_diverse, draw_pairs
from csim.inputs.frames import check_same_columns
from csim.limits import MOST_LANDMARKS, check_limit
from csim.parameters import check_choice, check_count, is_word, refuse
from csim.runtime import Work
from csim.similarities.measure import Measure, Samples
from csim.similarities.precomputed import Precomputed

# Nanoseconds a pair, above which a value is better kept than computed again.
COSTLY_PAIR = 50.0
_RULES = ("random", "dselect", "farthest")


@dataclass(frozen=True)
class Landmarks:
    samples: Samples
    # Ascending: their training rows, or columns of a precomputed matrix. None for a user's own.
    indices: Array | None
    # The training samples against them, if choosing them has computed that.
    values: Array | None = None


@dataclass(frozen=True)
class Placement:
    """The training samples, and all else that the choice of landmarks depends on."""

    measure: Measure
    samples: Samples
    # The names of the samples' columns, if they have any.
    columns: Any
    dtype: np.dtype[Any]
    # Class numbers, if every class is to get a landmark.
    labels: Array | None
    # A mask of the rows that have weight.
    usable: Array
    random: np.random.Generator
    work: Work
    # How many single landmarks "auto" would like.
    wanted: float = USUAL_LANDMARKS

    def singles(self, landmarks: Any, n_landmarks: Any, mask: Any) -> Landmarks:
        if not is_word(n_landmarks, "auto", "all"):
            check_count("n_landmarks", n_landmarks, "'auto'", "'all'")
        if isinstance(landmarks, str):
            usual = automatic_count(
                len(self.usable), self.measure._pair_cost(self.samples), self.wanted
            )
            usual = len(self.usable) if self.is_sparse else usual
            return self._draw(landmarks, n_landmarks, mask, usual, balanced=False)
        if mask is not None:
            raise ValueError("Pass either landmark_mask or your own landmarks, not both.")
        own = self._read_own(landmarks, "landmarks")
        if isinstance(self.measure, Precomputed):
            return Landmarks(np.unique(own), np.unique(own))
        return Landmarks(own, None)

    def pool(self, landmarks: Any, n_landmarks: Any, mask: Any, n_pairs: int) -> Landmarks:
        """Training samples of every class, to draw pairs from."""
        if not isinstance(landmarks, str) or not self._columns_are_samples:
            raise ValueError(
                "Pairs are drawn by class, and these landmarks have no labels. Pass "
                "pairs=(positives, negatives), or name training rows with landmark_mask."
            )
        assert self.labels is not None
        n_classes = len(np.unique(self.labels[self.usable]))
        if not is_word(n_landmarks, "auto", "all"):
            check_count("n_landmarks", n_landmarks, "'auto'", "'all'")
            if n_landmarks < n_classes:
                raise refuse(
                    "n_landmarks", n_landmarks, f"at least {n_classes}, one for each class"
                )
        pool = self._draw(landmarks, n_landmarks, mask, max(2 * n_pairs, n_classes), balanced=True)
        if len(np.unique(self.labels[pool.indices])) < n_classes:
            raise ValueError("landmark_mask must include a sample of every class, to form pairs.")
        return pool

    def drawn_pairs(
        self, landmarks: Any, n_landmarks: Any, mask: Any, n_pairs: int, positives: Array
    ) -> tuple[Landmarks, Array]:
        """`n_pairs` for each positive class in turn, as positions among the landmarks."""
        pool = self.pool(landmarks, n_landmarks, mask, n_pairs)
        assert self.labels is not None
        labels = self.labels[pool.indices]
        pairs = np.vstack([draw_pairs(labels, each, n_pairs, self.random) for each in positives])
        used, positions = np.unique(pairs, return_inverse=True)
        assert pool.indices is not None
        values = None if pool.values is None else pool.values.take(used, axis=1)
        return self._at(pool.indices[used], values), positions.reshape(-1, 2)

    def given_pairs(self, pairs: Any, mask: Any) -> tuple[Landmarks, Array]:
        if mask is not None:
            raise ValueError("Pass either landmark_mask or your own pairs, not both.")
        if not isinstance(pairs, tuple | list) or len(pairs) != 2:
            raise ValueError("pairs must be None, or (positives, negatives).")
        sides = [self._read_own(side, f"pairs[{number}]") for number, side in enumerate(pairs)]
        counts = [self.measure._count(side) for side in sides]
        if counts[0] != counts[1]:
            raise ValueError(f"pairs has {counts[0]} positives but {counts[1]} negatives.")
        joined = self.measure._join_landmarks(*sides)
        if isinstance(self.measure, Precomputed):
            columns, positions = np.unique(joined, return_inverse=True)
            return Landmarks(columns, columns), positions.reshape(2, -1).T.copy()
        return Landmarks(joined, None), np.arange(2 * counts[0]).reshape(2, -1).T.copy()

    def compare(self, landmarks: Landmarks) -> Blocks:
        """The training samples against the landmarks."""
        if landmarks.values is not None:
            return Blocks.of(landmarks.values)
        return self.measure._compare(self.samples, landmarks.samples, self.dtype, self.work)

    def training_rows(self, landmarks: Landmarks) -> Array | None:
        return landmarks.indices if self._columns_are_samples else None

    @property
    def is_costly(self) -> bool:
        return self.measure._pair_cost(self.samples) > COSTLY_PAIR

    @property
    def is_precious(self) -> bool:
        """Whether the values cost, or have cost, much more than learning from them."""
        return self.is_costly or isinstance(self.measure, Precomputed)

    @property
    def is_sparse(self) -> bool:
        """Whether the values against the landmarks are."""
        return isinstance(self.measure, Precomputed) and issparse(self.samples)

    @property
    def _columns_are_samples(self) -> bool:
        return not isinstance(self.measure, Precomputed) or self.measure.square

    def _at(self, indices: Array, values: Array | None = None) -> Landmarks:
        return Landmarks(self.measure._take_landmarks(self.samples, indices), indices, values)

    def _draw(self, rule: str, wanted: Any, mask: Any, usual: int, balanced: bool) -> Landmarks:
        check_choice("landmarks", rule, _RULES)
        if not self._columns_are_samples:
            return self._draw_columns(rule, wanted, mask)
        eligible = self.usable if mask is None else self.usable & self._read_mask(mask)
        candidates = np.flatnonzero(eligible)
        if len(candidates) == 0:
            raise ValueError("landmark_mask names no sample that has a weight above zero.")
        if isinstance(wanted, str):
            wanted = usual if wanted == "auto" and mask is None else len(candidates)
        check_limit(min(wanted, len(candidates)), MOST_LANDMARKS, "The model", "landmarks")
        if wanted >= len(candidates):
            return self._at(candidates)
        if rule != "random":
            return self._draw_diverse(eligible, int(wanted), rule == "farthest")
        each = wanted // (self.labels.max() + 1) if balanced and self.labels is not None else 1
        chosen = draw_at_random(candidates, int(wanted), self.labels, max(each, 1), self.random)
        return self._at(np.sort(chosen))

    def _draw_columns(self, rule: str, wanted: Any, mask: Any) -> Landmarks:
        if rule != "random" or mask is not None:
            asked = "landmark_mask" if rule == "random" else f"landmarks={rule!r}"
            raise ValueError(
                f"{asked} picks training samples, but with Precomputed(square=False) the landmarks "
                "are columns. Pass their numbers as landmarks."
            )
        n_columns = self.samples.shape[1]
        if isinstance(wanted, str) or wanted >= n_columns:
            return self._at(np.arange(n_columns))
        return self._at(np.sort(self.random.choice(n_columns, wanted, replace=False)))

    def _draw_diverse(self, eligible: Array, count: int, farthest: bool) -> Landmarks:
        column = self.measure._columns(self.samples, self.dtype, self.work.quietly())
        # The columns are held twice over before they become one matrix.
        keeps = (
            self.is_costly
            and 2 * count * len(eligible) * self.dtype.itemsize <= self.work.max_bytes
        )
        if keeps:
            column = cache(column)
        sign = self.measure._sign
        chosen = np.sort(
            draw_diverse(
                column, eligible, count, self.labels, sign, farthest, self.random, self.work
            )
        )
        if not keeps:
            return self._at(chosen)
        return self._at(chosen, np.column_stack([column(index) for index in chosen.tolist()]))

    def _read_mask(self, mask: Any) -> Array:
        values = np.asarray(mask)
        if values.dtype != bool or values.shape != self.usable.shape:
            raise ValueError(
                f"landmark_mask must be booleans of shape {self.usable.shape}; got {values.dtype} "
                f"of shape {values.shape}."
            )
        return values

    def _read_own(self, given: Any, name: str) -> Samples:
        if given is None:
            raise refuse(name, given, "one of " + ", ".join(map(repr, _RULES)), "your own samples")
        own = self.measure._read_landmarks(given, self.samples, self.dtype, name, self.work)
        count = self.measure._count(own)
        check_limit(count, MOST_LANDMARKS, name, "samples")
        if count == 0:
            raise ValueError(f"{name} is empty.")
        if not isinstance(self.measure, Precomputed):
            check_same_columns(self.columns, given, name, "X")
            found, expected = self.measure._width(own), self.measure._width(self.samples)
            if found != expected:
                raise ValueError(f"{name} has {found} features, but X has {expected}.")
            # A copy, so that the model doesn't change when the user's array does.
            own = self.measure._take_landmarks(own, np.arange(count))
        return own
