import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import csim
from csim import defaults


def bumps(count, length=60, seed=0):
    """Noise with a peak or a trough somewhere, and where its middle is."""
    random, y = np.random.default_rng(seed), np.arange(count) % 2
    places = random.integers(8, length - 8, count)
    shapes = np.exp(-(((np.arange(length) - places[:, None]) / 2.5) ** 2))
    return (2 * y[:, None] - 1) * shapes + 0.1 * random.normal(size=shapes.shape), y, places


def fitted(X, y, measure=None, **settings):
    return csim.LandmarkClassifier(measure or csim.TimeSeries(), random_state=0, **settings).fit(
        X, y
    )


def long_table(X):
    index = pd.MultiIndex.from_product([range(len(X)), range(X.shape[1])])
    return pd.DataFrame(X.reshape(-1, X.shape[2]), index, ["a", "b"])


@pytest.fixture(scope="module")
def model():
    return fitted(*bumps(40)[:2])


def test_it_learns_in_closed_form(model):
    assert model.score(*bumps(60, seed=1)[:2]) == 1
    assert model.whiten_ == "kernel"
    assert isinstance(model.similarity_, csim.Combined)
    assert sum(model.similarity_.weights_.values()) == pytest.approx(1)


def test_it_is_the_sum_of_its_parts(model):
    X, measure = bumps(40)[0], model.similarity_
    expected = 0
    for term in measure.terms_:
        values, (closest, typical, rate) = (
            csim.pairwise(X, None, term.measure),
            vars(term.scaling).values(),
        )
        closeness = (values - closest) / (closest - typical)
        if rate is None:
            expected += term.weight * (closeness + max(closest / (closest - typical), 1))
        else:
            expected += term.weight * np.exp(rate * closeness) / (1 - np.exp(-rate))
    assert_allclose(csim.pairwise(X, None, measure), expected, atol=1e-5)


def test_units_and_the_order_of_axes_do_not_matter():
    X, y, _ = bumps(30)
    X = np.dstack([X, bumps(30, seed=2)[0][::-1]])
    expected = fitted(X, y).decision_function(X)
    scaled = X * [1e6, 1e-3] + [5e6, -1]
    assert_allclose(fitted(scaled, y).decision_function(scaled), expected, atol=2e-2)
    turned = X.swapaxes(1, 2)
    first = fitted(turned, y, csim.TimeSeries(channels="first"))
    assert_allclose(first.decision_function(turned), expected, atol=1e-4)
    table = long_table(X)
    assert_allclose(fitted(table, y).decision_function(table[["b", "a"]]), expected, atol=1e-4)


def test_unequal_and_very_short_series():
    X, y, places = bumps(40)
    ragged = [x[: place + 8] for x, place in zip(X, places, strict=True)]
    model = fitted([*ragged[:28], [0.0], [0.1, 0.2]], y[:30])
    assert model.score(ragged[30:], y[30:]) == 1
    assert np.isfinite(model.predict_proba([[1.0], np.zeros(500)])).all()


def test_regression():
    X, _, places = bumps(120)
    model = csim.LandmarkRegressor(csim.TimeSeries(), random_state=0).fit(X[:80], places[:80])
    assert model.score(X[80:], places[80:]) > 0.8


def test_a_handful_of_series():
    assert fitted(*bumps(8)[:2]).score(*bumps(40, seed=1)[:2]) > 0.9


def test_weights_follow_the_labels_as_far_as_the_samples_allow():
    def share_of_slopes(count):
        # The level alone tells the class, which slopes don't see.
        y = np.arange(count) % 2
        X = np.random.default_rng(0).normal(size=(count, 30)) + 0.7 * y[:, None]
        return sum(w for n, w in fitted(X, y).similarity_.weights_.items() if "slopes" in n)

    assert share_of_slopes(300) < share_of_slopes(24) - 0.05
    assert 0.15 < share_of_slopes(24) <= 0.5


def test_the_elastic_parts_keep_to_their_budget(monkeypatch):
    def lengths(count):
        measure = csim.LandmarkEmbedding(csim.TimeSeries()).fit(bumps(count, 90)[0]).similarity_
        return {each.max_length for each in measure.parts_.values() if isinstance(each, csim.ADTW)}

    monkeypatch.setattr(defaults, "ELASTIC_WORK", 64_000)
    assert [lengths(count) for count in (5, 40, 80)] == [{94}, {40}, set()]


def test_parameters(model):
    assert clone(model).similarity.get_params().keys() == {"weights", "channels", "random_state"}
    search = GridSearchCV(model, {"similarity__weights": ["equal", "learn"]}, cv=2)
    assert search.fit(*bumps(12, 30)[:2]).best_score_ > 0.5
    for name in ("weights", "channels", "random_state"):
        with pytest.raises(ValueError, match=name):
            fitted(*bumps(4)[:2], csim.TimeSeries(**{name: "other"}))


def test_the_closest_series_and_its_path():
    X, y, places = bumps(30)
    new = np.roll(X[7], 3)
    closest = fitted(X, y, csim.DTW()).explain([X[0], new]).closest(1)
    assert closest.row == 7
    assert_array_equal(closest.series[:, 0], X[7])
    assert [places[7] + 3, places[7]] in closest.path.tolist()
    cost = np.sum((new[closest.path[:, 0]] - X[7, closest.path[:, 1]]) ** 2)
    assert np.sqrt(cost) == pytest.approx(csim.pairwise([new], X[[7]], "dtw")[0, 0])


@pytest.mark.parametrize("settings", [{}, {"transfer": csim.Exponential(2)}, {"n_cells": 2}])
def test_the_shapelets_add_up_to_their_parts(settings):
    explained = fitted(*bumps(30, 30)[:2], **settings).explain(bumps(2, 30, 1)[0])
    matches = explained.shapelets(1, k=10_000)
    for part in {match.part for match in matches}:
        added = sum(match.contribution for match in matches if match.part == part)
        assert added == pytest.approx(explained.parts[part][1], abs=1e-4)
    assert [match.shapelet for match in explained.shapelets(1, 3)] == [
        match.shapelet for match in matches[:3]
    ]


def test_the_strongest_shapelets_lie_on_the_bump():
    X, _, places = bumps(10, seed=1)
    explained = fitted(*bumps(60)[:2], csim.Shapelets(256)).explain(X)
    hits = [
        np.abs(match.steps - place).min() <= 3
        for sample, place in enumerate(places)
        for match in explained.shapelets(sample, 3)
    ]
    assert np.mean(hits) > 0.75


def test_series_within_records():
    X, y, _ = bumps(24, 30)
    table = pd.DataFrame({"trace": [*X], "age": np.arange(24.0)})
    record = csim.Combined([("trace", csim.TimeSeries(), "trace"), ("age", "auto", "age")], "equal")
    explained = fitted(table, y, record).explain(table[3:4])
    assert explained.closest().row == 3
    assert explained.shapelets()[0].part.startswith("trace__")


def test_other_models_have_no_path():
    with pytest.raises(ValueError, match="on time series"):
        csim.LandmarkClassifier().fit([[0], [1]], [0, 1]).explain([[0]]).closest()


def test_the_picture(ax):
    X, y, _ = bumps(24, 30)
    X = np.dstack([X, X[::-1]])
    model = fitted(long_table(X), np.array(["$a^$", "b"])[y])
    lines = csim.plot.series(model, long_table(X)[["b", "a"]], 4, channel=1, ax=ax).lines
    (own,) = (line for line in lines if line.get_label() == "sample")
    assert_allclose(own.get_ydata(), X[4, :, 1])
    assert "training row 4" in ax.get_legend().get_texts()[1].get_text()
    assert ax.get_title() == "predicted: $a^$"
    ax.figure.canvas.draw()
    with pytest.raises(ValueError, match="channel"):
        csim.plot.series(model, long_table(X), channel=2, ax=ax)
