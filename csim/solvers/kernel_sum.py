"""The held-out loss of kernel ridge regression on a weighted sum of kernels, and its gradient.

The kernel is exp(ρ Σ wₖ Tₖ), or the plain sum where the exponential could overflow. Tₖ is a part's
closeness tₖ, which is 0 for a sample and itself and −1 for a typical pair, or for a distance
(exp(rₖ tₖ) − 1) / (1 − exp(−rₖ)).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csim.blocks import Array
from csim.blocks.pool import Threads
from csim.solvers.cholesky import Cholesky


class Kernel(NamedTuple):
    closeness: Array
    # Whether its rate is open. If not, the closeness has been through any decay already.
    decays: bool
    # What makes the closeness positive semidefinite when it is added to every entry.
    lift: float


class Point(NamedTuple):
    """The parameters, or the loss's derivatives by their logarithms."""

    weights: Array
    rates: Array
    outer_rate: float
    ridge: float


@dataclass(frozen=True)
class KernelSum:
    kernels: Sequence[Kernel]
    folds: Sequence[tuple[Array, Array]]
    responses: Array
    # The rows' weights, with a mean of 1.
    importance: Array
    # Whether a score beyond ±1 is no error.
    has_margin: bool
    is_exponential: bool
    # Takes scores and their rows, and removes what has no bearing on the loss. A projection.
    centred: Callable[[Array, Array], Array]
    threads: Threads

    def losses(self, at: Point) -> Array:
        """Return a term of the mean loss for each held-out row."""
        return self._held_out(self._kernel(at, self._terms(at)), self._ridge(at))[0]

    def constant_losses(self) -> Array:
        """Like `losses`, for predicting the mean."""
        zeros = [np.zeros(self.responses[test].shape) for _train, test in self.folds]
        errors = [self._errors(z, *fold)[0] for z, fold in zip(zeros, self.folds, strict=True)]
        return np.concatenate(
            [self._terms_of(e, f[1]) for e, f in zip(errors, self.folds, strict=True)]
        )

    def loss_and_gradient(self, at: Point) -> tuple[float, Point]:
        """The weights' derivatives take them to be scaled to a sum of 1."""
        terms, ridge = self._terms(at), self._ridge(at)
        kernel = self._kernel(at, terms)
        losses, left, right, by_ridge = self._held_out(kernel, ridge)
        # The derivative by each entry of the kernel, and then of the sum.
        slopes = left.astype(kernel.dtype) @ right.T.astype(kernel.dtype)
        if self.is_exponential:
            slopes *= kernel
            slopes *= at.outer_rate
        by_weight, by_rate = np.zeros((2, len(terms)))
        for k in np.flatnonzero(at.weights).tolist():
            own, rate = self.kernels[k], at.rates[k]
            by_weight[k] = product = np.vdot(slopes, terms[k])
            if own.decays:
                steep = slopes * own.closeness
                rest = (steep.sum() - product * np.exp(-rate)) / -np.expm1(-rate)
                by_rate[k] = at.weights[k] * rate * (np.vdot(steep, terms[k]) + rest)
        by_outer = 0.0
        if self.is_exponential:
            by_outer = at.weights @ by_weight + by_ridge * at.outer_rate / np.expm1(at.outer_rate)
        by_weight = at.weights * (by_weight - at.weights @ by_weight)
        return float(losses.sum()), Point(by_weight, by_rate, float(by_outer), by_ridge)

    def _terms(self, at: Point) -> list[Array]:
        terms = [each.closeness for each in self.kernels]
        for k in np.flatnonzero(at.weights).tolist():
            if self.kernels[k].decays:
                terms[k] = term = np.exp(float(at.rates[k]) * terms[k])
                term -= 1
                term /= -float(np.expm1(-at.rates[k]))
        return terms

    def _kernel(self, at: Point, terms: list[Array]) -> Array:
        total, gain = np.zeros_like(terms[0]), at.outer_rate if self.is_exponential else 1
        for k in np.flatnonzero(at.weights):
            total += float(gain * at.weights[k]) * terms[k]
        if self.is_exponential:
            return np.exp(total, out=total)
        total += max(each.lift for each in self.kernels)
        return total

    def _ridge(self, at: Point) -> float:
        """Return the ridge in units of the kernel's variance, which the outer rate changes."""
        return at.ridge * (-float(np.expm1(-at.outer_rate)) if self.is_exponential else 1)

    def _held_out(self, kernel: Array, ridge: float) -> tuple[Array, Array, Array, float]:
        """Return the losses, and their derivatives: by the kernel as two factors, by log ridge."""
        y = self.responses
        left, right = np.zeros((2, len(y), len(self.folds), y.shape[1]))

        def run(number: int) -> tuple[Array, float]:
            train, test = self.folds[number]
            rows, ridges = kernel.take(train, axis=0), ridge / self.importance[train]
            factor = _factor(rows.take(train, axis=1), ridges)
            across = rows.take(test, axis=1)
            dual = factor.solve(y[train] - self._mean(train))
            errors, is_live = self._errors(across.T @ dual.astype(kernel.dtype), train, test)
            slopes = self.centred(2 * errors * is_live * self._shares(test)[:, None], test)
            back = factor.solve(across @ slopes.astype(kernel.dtype))
            right[train, number], left[train, number] = dual, -back
            left[test, number] += slopes
            return self._terms_of(errors, test), -float(ridges @ (back * dual).sum(axis=1))

        losses, by_ridge = zip(*self.threads.map(run, range(len(self.folds))), strict=True)
        factors = left.reshape(len(y), -1), right.reshape(len(y), -1)
        return np.concatenate(losses), *factors, sum(by_ridge)

    def _mean(self, train: Array) -> Array:
        mean: Array = np.average(self.responses[train], axis=0, weights=self.importance[train])
        return mean

    def _errors(self, scores: Array, train: Array, test: Array) -> tuple[Array, Array | bool]:
        """Return the errors, and where they depend on the scores."""
        scores = self.centred(scores + self._mean(train), test)
        if not self.has_margin:
            return scores - self.responses[test], True
        return np.clip(scores, -1, 1) - self.responses[test], np.abs(scores) < 1

    def _shares(self, test: Array) -> Array:
        total = sum(self.importance[rows].sum() for _train, rows in self.folds)
        shares: Array = self.importance[test] / (total * self.responses.shape[1])
        return shares

    def _terms_of(self, errors: Array, test: Array) -> Array:
        terms: Array = np.square(errors).sum(axis=1) * self._shares(test)
        return terms


def _factor(kernel: Array, ridges: Array) -> Cholesky:
    """Factor the kernel plus its ridges, and plus more if rounding leaves that indefinite."""
    kernel.flat[:: len(kernel) + 1] += ridges
    more = 0.0
    while (factor := Cholesky.of(kernel, more, kernel.dtype)) is None:
        more = 4 * more or 1e-5 * float(np.abs(kernel).max())
    return factor
