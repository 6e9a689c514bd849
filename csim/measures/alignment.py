"""Alignment scores of sequences."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, DType, Work
from csim.measures.base import Comparer, Measure, sequence_blocks
from csim.measures.substitution import (
    LARGEST_SCORE,
    MOST_LETTERS,
    Substitutions,
    read_substitutions,
)
from csim.samples.ragged import offsets_of, sample_at, typical_length
from csim.samples.sequences import Sequences, number_tokens, read_sequences, vocabulary_of
from csim.support.constructors import with_parameters
from csim.support.parameters import (
    check_choice,
    check_flag,
    check_number,
    invalid_parameter,
    is_word,
)
from csim.support.state import require, require_array

_MODES = {
    "local": _core.AlignmentMode.local,
    "global": _core.AlignmentMode.end_to_end,
    **dict.fromkeys(("semi-global", "semiglobal", "semi_global"), _core.AlignmentMode.semi_global),
}


@with_parameters
class Alignment(Measure[Sequences]):
    """The score of the best alignment of two sequences, with affine gaps.

    A sequence is a str, bytes, a list of tokens, or Biopython's Seq or SeqRecord.

    Parameters
    ----------
    matrix : name, path, mapping or (match, mismatch)
        "BLOSUM62", "BLOSUM50" or "PAM250" for proteins, or "NUC.4.4" for DNA; a file in NCBI's
        format; a mapping from pairs of letters to scores; or two scores, for equal and for unequal
        letters of any kind.
    gap_open, gap_extend : float
        A gap of k letters costs gap_open + (k − 1) · gap_extend. BLAST's 11/1 is 12/1 here.
    mode : "local", "global" or "semi-global"
        Smith and Waterman's, Needleman and Wunsch's, or the latter with free gaps at all four ends.
    normalize : bool
        Whether to divide by the geometric mean of the two sequences' scores against themselves.
        The result is 0 if either of those is not above 0.

    Attributes
    ----------
    alphabet_, scores_ : tuple and array
        The matrix's letters and its scores; None for (match, mismatch).
    selenocysteine_ : str
        What U scores as in a protein matrix that lacks it: "C", or "X" in a model from format 1.

    Examples
    --------
    >>> import csim
    >>> csim.pairwise(["MKW"], ["MKAW"], csim.Alignment(mode="global"))
    array([[10.]])
    """

    kind = "similarity"
    saved_attributes = ("alphabet_", "scores_", "selenocysteine_")

    matrix: Any = "BLOSUM62"
    gap_open: float = 11
    gap_extend: float = 1
    mode: str = "local"
    normalize: bool = False

    @property
    def symmetric(self) -> bool:  # type: ignore[override]
        table = self._substitutions()
        return table is None or np.array_equal(table.scores, table.scores.T)

    def check_parameters(self) -> None:
        check_choice("mode", self.mode, _MODES)
        check_flag("normalize", self.normalize)
        for name in ("gap_open", "gap_extend"):
            if not 0 <= check_number(name, cost := getattr(self, name)) <= LARGEST_SCORE:
                raise invalid_parameter(
                    name, cost, "a cost of at least 0, which is taken from the score"
                )
        if self.gap_open < self.gap_extend:
            raise invalid_parameter(
                "gap_open", self.gap_open, f"at least gap_extend, {self.gap_extend}"
            )
        if self._substitutions() is None:
            match, mismatch = (check_number("each score of matrix", each) for each in self.matrix)
            if not max(mismatch, 0) < match <= LARGEST_SCORE or mismatch < -LARGEST_SCORE:
                raise invalid_parameter(
                    "matrix", self.matrix, "a match above both 0 and the mismatch"
                )

    def _substitutions(self) -> Substitutions | None:
        """Return the matrix, or None for (match, mismatch). Once fitted, it needs no file."""
        if isinstance(self.matrix, tuple | list) and len(self.matrix) == 2:
            return None
        alphabet, scores = getattr(self, "alphabet_", None), getattr(self, "scores_", None)
        if alphabet is None or scores is None:
            return read_substitutions(self.matrix)
        return Substitutions(alphabet, scores, self.selenocysteine_)

    def read(self, X: Any, dtype: DType, name: str, work: Work) -> Sequences:
        sequences = read_sequences(X, name)
        if (table := self._substitutions()) is not None:
            letters = number_tokens(sequences.items, table.numbers(), -1)
            if letters.min(initial=0) < 0:
                offsets, step = offsets_of(sequences.items), letters.argmin()
                number = sample_at(offsets, step)
                position = step - offsets[number]
                raise ValueError(
                    f"Sample {number} of {name} has {sequences.items[number][position]!r} at "
                    f"position {position}, which the matrix lacks. For letters or tokens of any "
                    "kind, pass matrix=(match, mismatch)."
                )
        return sequences

    def learn(self, samples: Sequences, work: Work) -> None:
        table = self._substitutions()
        self.selenocysteine_: str = "C"
        self.alphabet_ = None if table is None else table.alphabet
        self.scores_ = None if table is None else table.scores.copy()

    def restore(self, width: int | None) -> None:
        require(is_word(self.selenocysteine_, "C", "X"), "selenocysteine_ is wrong")
        # First, since without them the file that `matrix` names would be opened.
        if not (isinstance(self.matrix, tuple | list) and len(self.matrix) == 2):
            letters = self.alphabet_ if type(self.alphabet_) is tuple else ()
            require(0 < len({*letters}) == len(letters) <= MOST_LETTERS, "the alphabet is wrong")
            require_array(self.scores_, "scores_", (len(letters),) * 2)
            require(np.abs(np.asarray(self.scores_)).max() <= LARGEST_SCORE, "a score is too large")
        super().restore(width)

    def pair_cost(self, samples: Sequences) -> float:
        return typical_length(samples) ** 2 * (0.04 if self.mode == "local" else 0.08)

    def prepare(self, landmarks: Sequences, dtype: DType, work: Work) -> Comparer[Sequences]:
        spec, encode = self._scoring(landmarks)
        others, own_cost = encode(landmarks, work), self.pair_cost(landmarks)
        packed = _pack(spec, others, dtype, work)

        def compare(samples: Sequences, work: Work) -> Blocks:
            own = others if samples is landmarks else encode(samples, work)
            cost = math.sqrt(self.pair_cost(samples) * own_cost)
            return sequence_blocks(own, packed, len(landmarks), dtype, cost)

        return compare

    def column_function(
        self, samples: Sequences, dtype: DType, work: Work
    ) -> Callable[[int], Array]:
        spec, encode = self._scoring(samples)
        offsets, letters, self_scores = encoded = encode(samples, work)
        cost = 4 * self.pair_cost(samples)

        def column(index: int) -> Array:
            own = None if self_scores is None else self_scores[index : index + 1]
            packed = _pack(spec, (offsets[index : index + 2], letters, own), dtype, work)
            return sequence_blocks(encoded, packed, 1, dtype, cost).store(work)[:, 0]

        return column

    def _scoring(
        self, landmarks: Sequences
    ) -> tuple[_core.AlignmentSpec, Callable[[Sequences, Work], "_core.SequenceArrays"]]:
        """Return the parameters in the core's form, and a function that encodes sequences."""
        if (table := self._substitutions()) is None:
            # Tokens that no landmark has can share one number, since they match nothing.
            numbers, scores, pair = vocabulary_of(landmarks.items), None, self.matrix
            size = len(numbers) + 1
        else:
            numbers, scores, pair = table.numbers(), table.scores.ravel(), (0, 0)
            size = len(table.alphabet)
        match, mismatch = map(float, pair)
        gaps = {"gap_open": float(self.gap_open), "gap_extend": float(self.gap_extend)}
        spec = _core.AlignmentSpec(_MODES[self.mode], size, scores, match, mismatch, **gaps)

        def encode(sequences: Sequences, work: Work) -> "_core.SequenceArrays":
            offsets = offsets_of(sequences.items)
            letters = number_tokens(sequences.items, numbers, len(numbers))[:, None]
            if not self.normalize:
                return offsets, letters, None
            if table is None:
                return offsets, letters, match * np.diff(offsets)
            run = work.run(50 * self.pair_cost(sequences) * len(sequences))
            own = _core.align_with_themselves(spec, (offsets, letters, None), run)
            return offsets, letters, own

        return spec, encode


def _pack(
    spec: _core.AlignmentSpec, landmarks: "_core.SequenceArrays", dtype: DType, work: Work
) -> _core.SequenceLandmarks:
    run = work.run(20 * int(landmarks[0][-1] - landmarks[0][0]))
    return _core.prepare_alignment(spec, landmarks, bool(dtype == np.float32), run)
