"""NeighborsClassifier."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

import csim

pytestmark = pytest.mark.native


@pytest.mark.parametrize("k", [1, 4])
def test_the_classifier_equals_scikit_learns(k, blobs, random):
    X, y = blobs[0], np.array(["c", "a", "b"])[blobs[1]]
    new = random.normal(size=(200, 4))
    ours = csim.NeighborsClassifier("manhattan", n_neighbors=k).fit(X, y)
    theirs = KNeighborsClassifier(k, metric="manhattan").fit(X, y)
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.predict_proba(new), theirs.predict_proba(new))
    assert_allclose(ours.kneighbors(new, 6), theirs.kneighbors(new, 6))


def test_the_classifier_refuses_what_it_cannot_do(blobs):
    with pytest.raises(ValueError, match="n_neighbors is 91"):
        csim.NeighborsClassifier(n_neighbors=91).fit(*blobs)
    with pytest.raises(ValueError, match="must be square"):
        csim.NeighborsClassifier(csim.Precomputed("distance", square=False)).fit(*blobs)
