import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline

import csim

pytestmark = pytest.mark.native

SINGLE_TRANSFERS = [
    ("identity", lambda K, _: K),
    ("log", lambda K, seen: np.sign(K) * np.log1p(np.abs(K) / np.abs(seen).mean())),
    (
        csim.Exponential(3),
        lambda K, seen: np.exp(3 * (K - seen.max()) / (seen.max() - seen.mean())),
    ),
    (np.arctan, lambda K, _: np.arctan(K)),
]
PAIR_TRANSFERS = [
    ("identity", lambda t, _: t),
    ("sign", lambda t, _: np.sign(t)),
    (csim.Ramp(5), lambda t, seen: np.clip(5 * t / np.abs(seen).max(), -1, 1)),
    (np.tanh, lambda t, _: np.tanh(t)),
]
MEASURES = [("manhattan", lambda X, Y: -cdist(X, Y, "cityblock")), ("linear", lambda X, Y: X @ Y.T)]


@pytest.mark.parametrize(("measure", "similarities"), MEASURES)
class TestDefinitions:
    @pytest.mark.parametrize(("transfer", "curve"), SINGLE_TRANSFERS)
    def test_singles(self, measure, similarities, transfer, curve, level, dtype, random):
        X, new = random.normal(size=(2, 300, 6)).astype(dtype)
        model = csim.LandmarkEmbedding(measure, n_landmarks=37, transfer=transfer, random_state=0)
        found, landmarks = model.fit(X).transform(new), X[model.landmark_indices_]
        expected = curve(similarities(new, landmarks), similarities(X, landmarks)) / np.sqrt(37)
        assert found.dtype == dtype
        assert_allclose(found, expected, atol=100 * np.finfo(dtype).eps)

    @pytest.mark.parametrize(("transfer", "curve"), PAIR_TRANSFERS)
    @pytest.mark.parametrize("own", [False, True])
    def test_pairs(self, measure, similarities, transfer, curve, own, level, dtype, random):
        X, new = random.normal(size=(2, 300, 6)).astype(dtype)
        pairs = (X[:21], X[50:71]) if own else None
        model = csim.PairEmbedding(
            measure, n_pairs=21, pairs=pairs, transfer=transfer, random_state=0
        )
        found = model.fit(X, X[:, 0] > 0).transform(new)
        positives, negatives = pairs or model.landmarks_[model.pairs_.T]
        differences = similarities(new, positives) - similarities(new, negatives)
        expected = curve(differences, similarities(X, model.landmarks_))
        assert_allclose(found, expected, atol=200 * np.finfo(dtype).eps)


@pytest.mark.parametrize("rule", ["random", "dselect", "farthest"])
def test_each_pair_is_of_its_class_against_another(rule, blobs):
    X, y = blobs
    model = csim.PairEmbedding(n_pairs=10, n_landmarks=8, landmarks=rule, random_state=0).fit(X, y)
    labels = y[model.landmark_indices_[model.pairs_]]
    assert_array_equal(labels[:, 0], np.repeat([0, 1, 2], 10))
    assert (labels[:, 1] != labels[:, 0]).all()
    assert_array_equal(np.unique(model.pairs_), np.arange(len(model.landmarks_)))


@pytest.mark.parametrize(("landmarks", "rule"), [("dselect", "sum"), ("farthest", "farthest")])
def test_diverse_landmarks_are_those_of_dselect(landmarks, rule, blobs):
    X, _ = blobs
    model = csim.LandmarkEmbedding("euclidean", n_landmarks=9, landmarks=landmarks, random_state=3)
    chosen = csim.dselect(X, 9, "euclidean", rule=rule, random_state=3)
    assert_array_equal(model.fit(X).landmark_indices_, np.sort(chosen))


def test_counts_and_masks(blobs):
    X, y = blobs

    def chosen(mask=None, **settings):
        return csim.LandmarkEmbedding(**settings).fit(X, landmark_mask=mask).landmark_indices_

    assert_array_equal(chosen(n_landmarks="all"), np.arange(90))
    assert_array_equal(chosen(n_landmarks=1000), np.arange(90))
    assert_array_equal(chosen(y == 1), np.flatnonzero(y == 1))
    assert_array_equal(y[chosen(y == 1, n_landmarks=4, landmarks="dselect")], [1] * 4)
    with pytest.raises(ValueError, match="landmark_mask must be booleans"):
        chosen([3, 5])


def test_own_landmarks_are_copied(blobs):
    X, _ = blobs
    own = X[:5] + 1
    model = csim.LandmarkEmbedding("euclidean", landmarks=own).fit(X)
    expected = -cdist(X, own) / np.sqrt(5)
    own[:] = 0
    assert_allclose(model.transform(X), expected)
    assert model.landmark_indices_ is None


def test_whitened_features_are_uncorrelated_with_unit_variance(level, dtype, random):
    X = random.normal(size=(2000, 30)).astype(dtype)
    model = csim.LandmarkEmbedding("manhattan", n_landmarks=40, whiten=True, random_state=0)
    assert_allclose(np.cov(model.fit_transform(X).T, bias=True), np.eye(40), atol=1e-3)


def test_whitening_drops_directions_that_do_not_vary(dtype, random):
    X = random.normal(size=(500, 3)).astype(dtype)
    model = csim.LandmarkEmbedding("linear", n_landmarks=40, whiten=True, random_state=0)
    assert model.fit_transform(X).shape == (500, 3)


def test_named_output_in_a_pipeline(blobs):
    frame = pd.DataFrame(blobs[0], index=np.arange(90) * 2)
    embedding = csim.LandmarkEmbedding(n_landmarks=20, whiten=True, random_state=0)
    pipeline = make_pipeline(embedding, csim.PegasosClassifier(alpha=0.1, random_state=0))
    assert (
        pipeline.set_output(transform="pandas").fit(frame, blobs[1]).score(frame, blobs[1]) > 0.85
    )
    assert embedding.transform(frame).index.equals(frame.index)
    assert embedding.transform(frame).columns[0] == "landmarkembedding0"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (csim.LandmarkEmbedding(transfer="auto"), "one fixed transfer"),
        (csim.LandmarkEmbedding(transfer="sign"), "transfer must be"),
        (csim.LandmarkEmbedding(transfer=csim.Exponential(0)), "rate must be"),
        (csim.LandmarkEmbedding(transfer=lambda K: K * np.nan), "transfer returned nan"),
        (csim.LandmarkEmbedding(landmarks=np.ones((2, 3))), "landmarks has 3 features"),
        (csim.LandmarkEmbedding(landmarks=np.ones((0, 4))), "landmarks is empty"),
        (csim.PairEmbedding(transfer=csim.Exponential()), "transfer must be"),
        (csim.PairEmbedding(n_landmarks=2), "at least 3"),
        (csim.PairEmbedding(landmarks=np.ones((5, 4))), "have no labels"),
        (csim.PairEmbedding(pairs=(np.ones((2, 4)), np.ones((3, 4)))), "2 positives but 3"),
    ],
)
def test_bad_parameters(model, message, blobs):
    with pytest.raises(ValueError, match=message):
        model.fit_transform(*blobs)
