"""The expected size of a prediction's error, from the held-out errors of similar samples."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from csim.blocks import Array
from csim.model.novelty import Neighbors
from csim.support.state import require, require_array

# These shape what a saved model holds, so they are no defaults. A sample spreads its error over so
# many landmarks, and the mean error counts as so many samples at the same place.
NOISE_NEIGHBORS = 24
_PRIOR_SAMPLES = 3
N_TERMS = 7
_LARGEST_EXPONENT = 30


def landmark_shares(neighbors: Neighbors, n_landmarks: int) -> csr_array:
    """Return a row for each sample that sums to 1, and falls with each landmark's rank."""
    count = int(np.clip(n_landmarks // 6, 1, NOISE_NEIGHBORS))
    shares = ~np.isnan(neighbors.similarities[:, :count]) * np.linspace(1, 0, count + 1)[:-1] ** 2
    shares /= shares.sum(axis=1, keepdims=True) + 1e-300
    entries = shares.ravel(), neighbors.columns[:, :count].ravel()
    return csr_array((*entries, np.arange(0, shares.size + 1, count)), (len(shares), n_landmarks))


def noise_terms(nearby: Array, shares: csr_array, novelty: Array, ranks: Array) -> Array:
    """Return what the error's logarithm is linear in, as (output, sample, term).

    `nearby` has each sample's sum of relative errors for each output, and then their weight.
    """
    prior = _PRIOR_SAMPLES * shares.multiply(shares).sum(axis=1).reshape(-1, 1) + 1e-9
    local = np.log((nearby[:, :-1] + prior) / (nearby[:, -1:] + prior))
    middle, novelty = 2 * ranks - 1, novelty[:, None]
    terms = 1.0, local, novelty - 0.5, novelty**8, middle, middle**2 - 1 / 3, middle**5
    return np.stack(np.broadcast_arrays(*terms), axis=-1).transpose(1, 0, 2)


def ranks_among(knots: Array, scores: Array) -> Array:
    """Return each score's place from 0 to 1 among its output's quantiles."""
    places = np.linspace(0, 1, len(knots))
    pairs = zip(scores.T, knots.T, strict=True)
    return np.column_stack([np.interp(own, quantiles, places) for own, quantiles in pairs])


@dataclass(frozen=True, eq=False)
class Noise:
    """All have a column or an entry for each output."""

    # For each of novelty's landmarks, the relative errors around it; in a last column their weight.
    sums: Array
    # Quantiles of the held-out scores.
    knots: Array
    # A row for each term.
    coef: Array
    # The mean error, and that of a constant prediction.
    usual: Array
    blind: Array

    def check_fits(self, n_landmarks: int, n_outputs: int) -> None:
        require_array(self.sums, "the landmarks' errors", (n_landmarks, n_outputs + 1))
        require_array(self.knots, "the scores' quantiles", (None, n_outputs))
        require_array(self.coef, "the noise's weights", (N_TERMS, n_outputs))
        for each in (self.usual, self.blind):
            require_array(each, "the mean errors", (n_outputs,))
        require(min(self.sums.min(), self.blind.min()) >= 0 < self.usual.min(), "an error is wrong")

    def sizes(self, neighbors: Neighbors, novelty: Array, excess: Array, scores: Array) -> Array:
        shares = landmark_shares(neighbors, len(self.sums))
        terms = noise_terms(shares @ self.sums, shares, novelty, ranks_among(self.knots, scores))
        return self.from_terms(terms, excess)

    def from_terms(self, terms: Array, excess: Array) -> Array:
        exponents = np.einsum("osk,ko->so", terms, self.coef)
        fitted = self.usual * np.exp(exponents.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        # No held-out error tells about samples beyond all others. There the model knows nothing.
        sizes: Array = np.hypot(fitted, np.outer(excess / (2 + excess), self.blind))
        return sizes
