import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim


def test_margins(ax, blobs):
    report = csim.goodness(*blobs, "euclidean")
    lines = csim.plot.margins(report, ax=ax).lines
    assert len(lines) == 6
    assert_allclose(lines[3].get_ydata(), report.epsilon(lines[3].get_xdata(), "wang", "learned"))


def test_landmark_curve(ax, blobs):
    model = csim.LandmarkClassifier("euclidean", transfer="log", alpha=0.1, random_state=0)
    (line,) = csim.plot.landmark_curve(model, *blobs, [1, 20], cv=2, ax=ax).lines
    assert_array_equal(line.get_xdata(), [1, 20])
    assert line.get_ydata()[0] < line.get_ydata()[1]


@pytest.mark.parametrize(
    ("model", "count"), [(csim.LandmarkClassifier, 7), (csim.PairClassifier, 6)]
)
def test_transfer_search(ax, blobs, model, count):
    csim.plot.transfer_search(model("euclidean", n_landmarks=9, alpha=0.1).fit(*blobs), ax=ax)
    assert len(ax.get_yticklabels()) == len(ax.collections[0].get_offsets()) == count


def test_embedding(ax, blobs):
    model = csim.LandmarkEmbedding("linear", landmarks=np.eye(4)[:2]).fit(blobs[0])
    groups = csim.plot.embedding(model, *blobs, ax=ax).collections
    points = np.vstack([group.get_offsets() for group in groups])
    assert len(groups) == 3
    assert points.var(axis=0).sum() == pytest.approx(blobs[0][:, :2].var(axis=0).sum() / 2)


def test_an_explanation_shows_the_images(ax, digits):
    X, y = digits[0][:80], digits[2][:80]
    model = csim.LandmarkClassifier("tangent", transfer="log", alpha=0.1).fit(X, y)
    csim.plot.explanation(model, X, 4, k=3, ax=ax).figure.canvas.draw()
    terms, sizes = model.explain(X[4:5], centered=True).top(3)
    assert_allclose([bar.get_height() for bar in ax.patches], sizes[0])
    shown = [inset.images[0].get_array().ravel() for inset in ax.child_axes]
    assert_array_equal(shown, X[[4, *terms[0]]])


TEXTS = ["$10-$20", "$5_to_$10", "_other", "a\nb", r"\$"]


def drawn(texts):
    """Return the texts, after checking that they are drawn as they are."""
    texts[0].figure.draw_without_rendering()
    assert not any(text.get_parse_math() for text in texts)
    return [text.get_text() for text in texts]


def test_classes_are_drawn_as_typed(ax, blobs):
    model = csim.LandmarkEmbedding("linear", n_landmarks=2).fit(blobs[0])
    csim.plot.embedding(model, blobs[0], TEXTS * 18, ax=ax)
    assert drawn(ax.get_legend().get_texts()) == sorted(TEXTS)


def test_columns_are_drawn_and_printed_as_typed(ax, blobs):
    X = pd.DataFrame(blobs[0][:, :3], columns=TEXTS[1:4])
    model = csim.PegasosClassifier(alpha=0.1, tol=None).fit(X, np.array(TEXTS)[blobs[1] % 2])
    csim.plot.explanation(model, X, 1, ax=ax)
    assert sorted(drawn(ax.get_xticklabels())) == sorted(X)
    assert drawn([ax.title]) == [f"predicted: {model.predict(X)[1]}"]
    _header, row = str(model.explain(X[:1])).splitlines()
    assert r"a\nb (" in row


def test_the_missing_extra_is_named(monkeypatch, blobs):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"csim-learn\[plot\]"):
        csim.plot.margins(csim.goodness(*blobs, "euclidean"))


def test_parts(ax, blobs):
    measure = csim.Combined([("$a$", "euclidean", [0, 1]), ("_b", "linear", [2])], "equal")
    model = csim.LandmarkClassifier(measure, random_state=0).fit(*blobs)
    explained = model.explain(blobs[0][4:5])
    bars = csim.plot.parts(model, blobs[0], 4, ax=ax).patches
    expected = [own[0, explained.outputs[0]] for own in explained.parts.values()]
    assert_allclose([bar.get_width() for bar in bars], expected)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$a$ (50%)", "_b (50%)"]
    assert len(csim.plot.parts(model, blobs[0], ax=ax).collections[1].get_offsets()) == 90
    with pytest.raises(ValueError, match="has parts"):
        csim.plot.parts(csim.LandmarkClassifier().fit(*blobs), blobs[0], ax=ax)


def test_intervals_and_calibration_show_what_the_model_gives():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 2))
    y = X[:, 0] + 0.5 * random.normal(size=1500)
    model = csim.LandmarkRegressor("euclidean", random_state=0).fit(X[:500], y[:500])
    bars, inside, outside = csim.plot.intervals(model, X[500:], y[500:], 0.8).collections
    drawn = np.array(bars.get_segments())[:, :, 1]
    np.testing.assert_allclose(drawn, model.predict_interval(X[500:], 0.8))
    assert (
        len(inside.get_offsets()) == 1000 - len(outside.get_offsets()) == pytest.approx(800, 0.06)
    )
    levels = np.array(["$low", "mid_$", "high"])[np.digitize(y, [-1, 1])]
    ordinal = csim.LandmarkOrdinalRegressor("euclidean", order=["$low", "mid_$", "high"])
    csim.plot.intervals(ordinal.fit(X[:200], levels[:200]), X, levels).figure.canvas.draw()
    for labels in (y, y > 0, np.c_[y > 0, y > 1]):
        own = model if labels is y else csim.LandmarkClassifier("euclidean", random_state=0)
        own.fit(X[:500], labels[:500])
        claimed, found = csim.plot.calibration(own, X[500:], labels[500:], 4).lines[0].get_data()
        np.testing.assert_allclose(found, claimed, atol=0.1)
    with pytest.raises(ValueError, match="no intervals"):
        csim.plot.intervals(own, X)
