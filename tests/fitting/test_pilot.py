from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge as Reference

import csim
from csim.blocks import Work
from csim.fitting.pilot import Pilot
from csim.solvers.small_ridge import Ridge


def test_the_small_ridge_is_scikit_learns(random, dtype):
    X, y = (100 + random.normal(size=(90, 7))).astype(dtype), random.normal(size=(90, 2))
    weights = random.random(90)
    ridge = Ridge.of(X, y, weights, Work())
    peer = Reference(0.1 * weights.sum()).fit(X.astype(float), y, weights)
    np.testing.assert_allclose(ridge.scores(X, ridge.coefficients(0.1)), peer.predict(X), atol=1e-9)


def test_folds_that_share_their_sums_give_what_each_does_alone(random, monkeypatch):
    run, pairs = Pilot.run, []

    def both_ways(pilot, features, *others):
        if isinstance(features, np.ndarray):
            alone = run(replace(pilot), [features] * len(pilot.folds), *others)
            pairs.append((run(pilot, features, *others).loss, alone.loss))
        return run(pilot, features, *others)

    monkeypatch.setattr(Pilot, "run", both_ways)
    X = random.normal(size=(120, 3))
    csim.LandmarkRegressor(random_state=0).fit(X, np.sin(X[:, 0]), sample_weight=random.random(120))
    shared, alone = np.transpose(pairs)
    assert shared == pytest.approx(alone, rel=1e-5)
