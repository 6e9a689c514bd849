import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_predict

import csim

pytestmark = pytest.mark.native

MODELS = pytest.mark.parametrize("model", [csim.LandmarkClassifier, csim.PairClassifier])
DISTANCES = csim.Precomputed("distance")
POINTS, LABELS = np.array([0.0, 1, 2, 7, 8, 10]), np.array([0, 0, 0, 1, 1, 1])


def uphill(a, b):
    return np.abs(a - b) + np.maximum(a - b, 0)


UPHILL = csim.Function(uphill, "distance")
SQUARE = uphill(POINTS[:, None], POINTS)


@MODELS
@pytest.mark.parametrize("rule", ["random", "dselect", "farthest"])
def test_it_equals_the_callable_route(model, rule):
    settings = {"n_landmarks": 2, "landmarks": rule, "random_state": 0}
    new = np.array([0.5, 6, 9])
    expected = model(UPHILL, **settings).fit(POINTS, LABELS).decision_function(new)
    fitted, values = model(DISTANCES, **settings).fit(SQUARE, LABELS), uphill(new[:, None], POINTS)
    assert_allclose(fitted.decision_function(values), expected)
    assert_allclose(fitted.decision_function(values[:, fitted.landmark_indices_]), expected)
    with pytest.raises(ValueError, match=r"\(3, 6\), or \(3, 2\)"):
        fitted.predict(values[:, :5])


@MODELS
def test_cross_validation_slices_both_axes(model):
    found, expected = (
        cross_val_predict(
            model(measure, n_landmarks=2, random_state=0),
            X,
            LABELS,
            cv=3,
            method="decision_function",
        )
        for measure, X in ((DISTANCES, SQUARE), (UPHILL, POINTS))
    )
    assert_allclose(found, expected)


@MODELS
def test_negative_eigenvalues(model):
    values = [[0, 1], [1, 0]]
    fitted = model(csim.Precomputed("similarity"), random_state=0).fit(values, [0, 1])
    assert_array_equal(fitted.predict(values), [0, 1])


def test_columns_as_landmarks():
    values, columns = SQUARE[:, [5, 0, 2]], csim.Precomputed("distance", square=False)
    own = csim.LandmarkClassifier(UPHILL, landmarks=POINTS[[5, 0, 2]], random_state=0)
    fitted = csim.LandmarkClassifier(columns, random_state=0).fit(values, LABELS)
    assert_allclose(fitted.coef_, own.fit(POINTS, LABELS).coef_)
    with pytest.raises(ValueError, match="square=False"):
        csim.LandmarkClassifier(DISTANCES).fit(values, LABELS)
    with pytest.raises(ValueError, match="landmarks are columns"):
        csim.LandmarkClassifier(columns, landmarks="dselect").fit(values, LABELS)
    with pytest.raises(ValueError, match="have no labels"):
        csim.PairClassifier(columns).fit(values, LABELS)


def test_own_landmarks_and_pairs_are_column_numbers():
    singles = csim.LandmarkEmbedding(DISTANCES, landmarks=[4, 1]).fit_transform(SQUARE)
    assert_allclose(singles, -SQUARE[:, [1, 4]] / np.sqrt(2))
    pairs = csim.PairEmbedding(DISTANCES, pairs=([5, 3], [0, 0])).fit_transform(SQUARE)
    assert_allclose(pairs, SQUARE[:, [0, 0]] - SQUARE[:, [5, 3]])
    with pytest.raises(ValueError, match="column numbers below 6"):
        csim.LandmarkEmbedding(DISTANCES, landmarks=[6]).fit(SQUARE)


def labelled(ids):
    return pd.DataFrame(SQUARE, index=ids, columns=ids)


MIXED = [3, 0, 5, 1, 2, 4]
IDS = pytest.mark.parametrize("ids", [list("fbcdea"), [70, 10, 30, 20, 60, 5], range(6), MIXED])


@IDS
def test_a_labelled_matrix_is_aligned(ids, tmp_path):
    frame, model = labelled(ids), csim.LandmarkEmbedding(DISTANCES, landmarks=[1, 4])
    expected, mixed = -SQUARE[:, [1, 4]] / np.sqrt(2), frame.iloc[:, MIXED]
    assert_array_equal(csim.pairwise(mixed, None, DISTANCES), SQUARE)
    assert_array_equal(csim.pairwise(mixed.rename(columns=str), None, DISTANCES), SQUARE)
    for train in (frame, mixed):
        assert_allclose(model.fit_transform(train), expected)
        csim.save(model, tmp_path / "model")
        as_text = mixed.rename(columns=str)
        for new in (mixed, frame.iloc[:, [4, 1]], as_text.assign(note="x"), pl.DataFrame(as_text)):
            assert_allclose(csim.load(tmp_path / "model").transform(new), expected)
        assert_allclose(model.transform(frame[::-1]), expected[::-1])
    with pytest.raises(ValueError, match=f"no column '{ids[4]}'"):
        model.transform(frame.iloc[:, [1, 3]])
    with pytest.warns(match="X has no labels"):
        assert_allclose(model.transform(SQUARE[:, [1, 4]]), expected)


def test_default_labels_go_by_position():
    model = csim.NeighborsClassifier(DISTANCES)
    for train in (labelled(MIXED), pd.DataFrame(SQUARE, index=MIXED), pd.DataFrame(SQUARE)):
        found = model.fit(train, LABELS).kneighbors(pd.DataFrame(SQUARE))[1]
        assert_array_equal(found.ravel(), range(6))
    shuffled = pd.DataFrame(SQUARE).iloc[MIXED]
    assert_array_equal(model.fit(shuffled, LABELS[MIXED]).predict(pd.DataFrame(SQUARE)), LABELS)


def test_named_landmark_columns_are_matched():
    frame = pl.DataFrame(SQUARE[:, :3], schema=list("abc"))
    model = csim.LandmarkEmbedding(csim.Precomputed("similarity", square=False)).fit(frame)
    assert_allclose(model.transform(frame.select("c", "a", "b").to_arrow()), SQUARE[:, :3] / 3**0.5)


def test_compare_aligns_before_it_splits():
    mixed, model = labelled(list("abcdef")).iloc[:, MIXED], csim.NeighborsClassifier()
    assert csim.compare(mixed, LABELS, [DISTANCES], estimator=model, cv=3)[0].score == 1
    with pytest.raises(ValueError, match="Only one axis of X has the label 'c'"):
        model.set_params(similarity=DISTANCES).fit(mixed.iloc[:4, :4], LABELS[:4])


@pytest.mark.parametrize("half", [np.triu, np.tril])
def test_one_triangle(half):
    model = csim.NeighborsClassifier(csim.Precomputed("distance", fill_value=20))
    for X in (
        half(SQUARE),
        csr_array(half(SQUARE)),
        labelled(list("abcdef")).where(half(SQUARE) > 0, 0),
    ):
        with pytest.warns(match="triangle"):
            model.fit(X, LABELS)
    gapped = np.where(half(np.ones((6, 6))), SQUARE, np.nan)
    for X in (gapped, csr_array(gapped)):
        with pytest.raises(ValueError, match="triangle"):
            model.fit(X, LABELS)


def test_a_condensed_matrix():
    with pytest.raises(ValueError, match="squareform"):
        csim.LandmarkClassifier(DISTANCES).fit(np.ones(15), LABELS)
