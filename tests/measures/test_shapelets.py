import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import csim
from csim import _core, defaults
from csim.support.state import InvalidState
from tests.reference.series import shapelet_distances, slopes

pytestmark = pytest.mark.native


def fitted(X, n_shapelets=40, **parameters):
    measure = csim.Shapelets(n_shapelets, **parameters)
    return csim.NeighborsClassifier(measure).fit(X, np.arange(len(X)) % 2).similarity_


def bumps(random, count):
    """Noise with a bump or a dip somewhere."""
    y = np.arange(count) % 2
    time = np.arange(60) - random.integers(10, 50, (count, 1))
    return (2 * y[:, None] - 1) * np.exp(-(time**2) / 9) + 0.2 * random.normal(size=time.shape), y


@pytest.mark.parametrize(("channels", "length", "derivative"), [(1, 11, False), (4, 3, True)])
def test_features_equal_a_plain_programs(level, random, channels, length, derivative):
    X = [random.normal(size=(steps, channels)) for steps in (1, 2, 9, 40, 61, 320)]
    measure = fitted(X, 70, length=length, derivative=derivative)
    expected = np.empty((len(X), 3, 70))
    for number, series in enumerate(X):
        scaled = ((slopes(series) if derivative else series) - measure.centres_) / measure.scales_
        for k, shapelet in enumerate(measure.shapelets_):
            own = scaled[:, measure.shapelet_channels_[k]]
            along = shapelet_distances(own, shapelet, measure.dilations_[k], measure.normalized_[k])
            place = (along.argmin() + 0.5) / len(along)
            expected[number, :, k] = along.min(), place, np.mean(along < measure.thresholds_[k])
        assert_allclose(measure.matches(series)[1], expected[number, 0], atol=1e-4)
    # Each was cut from one of the series.
    assert_allclose(expected[:, 0].min(axis=0), 0, atol=1e-4)
    expected = (expected - expected.mean(axis=0)) * measure.feature_factors_
    expected /= np.sqrt(np.count_nonzero(measure.feature_factors_))
    assert_allclose(measure.features(X), expected, atol=1e-4)
    values = csim.pairwise(X, None, measure)
    assert_allclose(values, np.einsum("ifk,jfk->ij", expected, expected), atol=1e-4)
    assert_allclose(np.diag(values).mean(), 1, 1e-4)
    assert_array_equal(csim.pairwise(X[4:5], X, measure), values[4:5])


@pytest.mark.parametrize("derivative", [False, True])
def test_a_match_lies_on_the_steps_that_the_shapelet_was_cut_from(random, derivative):
    series = random.normal(size=90)
    measure = fitted([series, series], derivative=derivative)
    values = np.pad(slopes(series)[:, 0], 1) if derivative else series
    found = (values[measure.matches(series)[0]] - measure.centres_) / measure.scales_
    standard = (found - found.mean(axis=1, keepdims=True)) / found.std(axis=1, keepdims=True)
    expected = np.where(measure.normalized_[:, None], standard, found)
    assert_allclose(measure.shapelets_[:, 0], expected, atol=1e-4)


def test_channels_have_no_unit(random):
    X = random.normal(size=(8, 30, 3))
    other = (X * [1e-200, 1e200, 1] + [0, 0, 1e6]).swapaxes(1, 2)
    found = csim.pairwise(other, None, csim.Shapelets(40, channels="first"))
    assert_allclose(found, csim.pairwise(X, None, csim.Shapelets(40)), atol=1e-4)


def test_constant_series():
    assert_array_equal(csim.pairwise(np.full((3, 20), 0.1), None, "shapelets"), 0)
    values = csim.pairwise([[0.1] * 20, [0.1] * 20, [5] * 20], None, "shapelets")
    assert_allclose(values, np.outer([1, 1, -2], [1, 1, -2]) / 2, 1e-3)


def test_a_wild_series_leaves_the_others_apart(random):
    X, y = bumps(random, 80)
    X[0] *= 1e6
    model = csim.LandmarkClassifier(csim.Shapelets(256), random_state=0).fit(X[:40], y[:40])
    assert model.score(X[40:], y[40:]) >= 0.95
    X[77, 5] = 1e30
    with pytest.raises(ValueError, match="Series 77 has scaled values"):
        model.predict(X)


def test_a_fit_transforms_each_series_once(random, monkeypatch):
    counts, match = [], _core.match_shapelets
    monkeypatch.setattr(_core, "match_shapelets", lambda *a: counts.append(len(a[4])) or match(*a))
    X, y = bumps(random, 30)
    model = csim.LandmarkClassifier(csim.Shapelets(40), random_state=0)
    expected = model.fit(X, y).decision_function(X[:3])
    assert counts == [30, 3]
    monkeypatch.setattr(defaults, "SHAPELET_MEMO_BYTES", 0)
    assert_array_equal(model.fit(X, y).decision_function(X[:3]), expected)


def test_channels_are_matched_by_name(random):
    X = [pd.DataFrame(each, columns=["u", "v"]) for each in random.normal(size=(4, 20, 2))]
    measure = fitted(X)
    assert_array_equal(measure.features([each[["v", "u"]] for each in X]), measure.features(X))
    with pytest.raises(ValueError, match="1 channels, but each training series has 2"):
        measure.features([[1, 2, 3]])


def test_a_file_is_checked(random):
    measure = fitted(random.normal(size=(4, 20, 2)))
    wrong = [(name, getattr(measure, name)[1:]) for name in measure.saved_attributes[1:]]
    wrong += [("shapelet_channels_", measure.shapelet_channels_ + 1), ("scales_", np.zeros(2))]
    wrong += [("dilations_", -measure.dilations_), ("thresholds_", None), ("length", 12)]
    for name, value in wrong:
        setattr(altered := copy.copy(measure), name, value)
        with pytest.raises(InvalidState):
            altered.restore(None)


@pytest.mark.parametrize("wrong", [{"n_shapelets": 0}, {"length": 2.5}, {"random_state": "a"}])
def test_bad_parameters(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))} must be"):
        csim.pairwise([[1]], None, csim.Shapelets(**wrong))


def test_features_need_a_fit():
    with pytest.raises(NotFittedError, match="similarity_"):
        csim.Shapelets().features([[1, 2]])
