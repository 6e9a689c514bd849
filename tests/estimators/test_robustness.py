"""Kinds of fault that can touch every estimator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import csim
from tests.estimators.test_every_measure import MODELS, fit

each_model = pytest.mark.parametrize(
    ("model", "method"), MODELS, ids=lambda value: type(value).__name__
)


@each_model
def test_layouts_and_batches(blobs, model, method, tmp_path):
    X, y = blobs[0].round(1).astype(np.float16).astype(float), blobs[1]
    expected = getattr(fit(model, "euclidean", X, y), method)(X)
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    np.save(tmp_path / "X.npy", X.astype(np.float16))
    for given in (
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        frozen,
        X.astype(">f8"),
        X.repeat(2, axis=1)[:, ::2],
        X.astype(np.float16),
    ):
        fitted = fit(model, "euclidean", given, y)
        assert_array_equal(getattr(fitted, method)(given), expected)
    beside = getattr(fitted, method)(np.vstack([X[:1], np.full(4, 1e6)]))
    assert_allclose(beside[0], expected[0], atol=1e-12)


@pytest.mark.parametrize(("model", "method"), [each for each in MODELS if is_classifier(each[0])])
def test_odd_labels(blobs, model, method):
    labels = np.array(["z", "m", "a", "lone"])[[*blobs[1][:-1], 3]]
    fitted = fit(model, "euclidean", blobs[0], labels)
    assert list(fitted.classes_) == ["a", "lone", "m", "z"]
    assert_array_equal(
        fitted.classes_[getattr(fitted, method)(blobs[0]).argmax(axis=1)], fitted.predict(blobs[0])
    )
    with pytest.raises(ValueError, match="only one class"):
        fit(model, "euclidean", blobs[0], ["a"] * 90)


@each_model
def test_a_pickle_whose_arrays_arrive_unaligned(blobs, model, method):
    fitted, buffers = fit(model, csim.Manhattan("standardize"), *blobs), []
    packed = pickle.dumps(fitted, 5, buffer_callback=buffers.append)
    shifted = [memoryview(b" " + bytes(each.raw()))[1:] for each in buffers]
    twin = pickle.loads(packed, buffers=shifted)
    assert_array_equal(getattr(twin, method)(blobs[0]), getattr(fitted, method)(blobs[0]))


@each_model
def test_an_interrupted_fit_leaves_no_half_of_a_model(blobs, model, method, monkeypatch):
    def interrupt(*_arguments):
        raise KeyboardInterrupt

    X, y = blobs
    fitted = fit(model, "euclidean", X, y)
    fresh, expected = clone(fitted), getattr(fitted, method)(X)
    with monkeypatch.context() as patch:
        # The last step of every fit but publishing its model.
        patch.setattr("csim.estimators.base.fitted_attributes", interrupt)
        for each in (fitted, fresh):
            with pytest.raises(KeyboardInterrupt):
                each.fit(X[:, :2], y % 2, **({"qid": y * 0} if hasattr(model, "k") else {}))
    assert_array_equal(getattr(fitted, method)(X), expected)
    with pytest.raises(NotFittedError):
        check_is_fitted(fresh)


@each_model
def test_assigned_attributes_reach_the_predictions(blobs, model, method):
    fitted = fit(model, "gaussian", *blobs)
    before = getattr(fitted, method)(blobs[0])
    twin = fit(model, csim.Gaussian(3 * fitted.similarity_.gamma_), *blobs)
    fitted.similarity_, own = twin.similarity_, fitted.similarity_
    fitted.landmarks_, landmarks = fitted.landmarks_[::-1].copy(), fitted.landmarks_
    assert not np.allclose(getattr(fitted, method)(blobs[0]), before)
    fitted.similarity_, fitted.landmarks_ = own, landmarks
    assert_array_equal(getattr(fitted, method)(blobs[0]), before)


def test_assigned_weights_and_classes_reach_the_predictions(blobs):
    model = csim.LandmarkClassifier("gaussian", n_landmarks=9, alpha=1).fit(*blobs)
    model = pickle.loads(pickle.dumps(model))
    before = model.decision_function(blobs[0])
    model.coef_[1] = 0
    model.intercept_ = model.intercept_ + 100 * np.eye(3)[2]
    model.classes_ = np.array(list("abc"))
    assert_allclose(model.decision_function(blobs[0])[:, 0], before[:, 0])
    assert_allclose(model.decision_function(blobs[0])[:, 1], model.intercept_[1])
    assert set(model.predict(blobs[0])) == {"c"}
