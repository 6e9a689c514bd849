"""A user's subclass of Measure."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV

import csim


class Power(csim.Measure):
    kind = "distance"

    def __init__(self, p=1):
        self.p = p

    def compare(self, samples, landmarks):
        return cdist(samples, landmarks, "minkowski", p=self.p)


def test_it_serves_like_a_measure_of_csims_own(blobs, tmp_path):
    X, y = blobs
    assert_allclose(csim.pairwise(X, X[:5], Power(3)), csim.pairwise(X, X[:5], csim.Minkowski(3)))
    model = csim.LandmarkClassifier(Power(), n_landmarks=9, transfer="log", alpha=1, random_state=0)
    best = GridSearchCV(model, {"similarity__p": [3]}, cv=2).fit(X, y).best_estimator_
    expected = model.set_params(similarity=csim.Minkowski(3)).fit(X, y).decision_function(X)
    assert_allclose(best.decision_function(X), expected)
    csim.save(best, tmp_path / "model")
    with pytest.raises(ValueError, match="your own function"):
        csim.load(tmp_path / "model")
    assert_array_equal(csim.load(tmp_path / "model", Power(3)).predict(X), best.predict(X))


def test_what_it_lacks_is_named():
    with pytest.raises(ValueError, match="kind must be one of"):
        csim.pairwise(np.eye(2), None, csim.Measure())
    with pytest.raises(TypeError, match=r"Bare must define compare\(samples, landmarks\)"):
        csim.pairwise(np.eye(2), None, type("Bare", (csim.Measure,), {"kind": "distance"})())
