"""The sums behind whitening and least squares, beside NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csim.blocks import Work
from csim.solvers.moments import mean_products
from csim.solvers.source import LocalSource
from csim.solvers.targets import TargetKind, Targets
from csim.solvers.whitening import fit_cholesky_whitening


@pytest.mark.native
@pytest.mark.parametrize("shape", [(1, 1), (5, 22), (2100, 23), (700, 95), (300, 530)], ids=str)
def test_mean_products(shape, level, dtype, random):
    X = (1000 + random.normal(size=(shape[0], shape[1] + 3))).astype(dtype)[:, 3:]
    y, weights = random.normal(size=(len(X), 2)), random.random(len(X))
    targets, centre = Targets(TargetKind(), y, weights, np.arange(2)), X[0]
    one, two = (
        mean_products(LocalSource.of(X, Work(jobs)), targets, centre, np.array([1]), 3.0)
        for jobs in (1, 2)
    )
    rows = np.c_[(X.astype(float) - centre) / 3, y[:, 1], np.ones(len(X))]
    assert_allclose(one, rows.T * weights @ rows / weights.sum(), atol=1e-12)
    assert_array_equal(one, two)


def test_whitening_sets_aside_the_columns_that_others_explain(dtype, random):
    X = (random.normal(size=(2000, 4)) @ random.normal(size=(4, 20))).astype(dtype)
    source = LocalSource.of(X, Work())
    whitening = fit_cholesky_whitening(source, Targets.none(len(X)), True, random)
    assert whitening.directions.any(axis=0).sum() == 4
    white = whitening.apply(source.features, Work()).store(Work())
    assert_allclose(np.cov(white.T), np.eye(4), atol=0.02)
