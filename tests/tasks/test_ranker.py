"""LandmarkRanker and ndcg."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.fixes import parse_version

import csim


@pytest.fixture
def queries(random):
    """X, real-valued grades, and unsorted query ids."""
    X = random.normal(size=(400, 3))
    return X, np.maximum(3 - np.sum((X - 0.5) ** 2, axis=1), 0), random.integers(20, size=400)


def make(**settings):
    return csim.LandmarkRanker(n_landmarks=30, random_state=0, **settings)


@pytest.mark.parametrize("k", [1, 3, None])
def test_ndcg_equals_scikit_learns_with_ties(k, random):
    grades, scores = random.random((9, 8)) * 3, random.integers(4, size=(9, 8))
    order = random.permutation(72)
    found = csim.ndcg(grades.ravel()[order], scores.ravel()[order], order // 8, k)
    assert found == pytest.approx(ndcg_score(2**grades - 1, scores, k=k))


def test_ndcg_edges():
    assert csim.ndcg([0, 0, 1, 0], [0, 1, 0, 1], list("aabb")) == pytest.approx(0.63093, abs=1e-5)
    for top in (70, 5000):
        assert csim.ndcg([top, 1, 0], [0, 1, 2], [0, 0, 0]) == pytest.approx(0.5)
    assert csim.ndcg([1, 0, 0, 1], [1, 0, 0, 1], ["q2", "q1", "q2", "q1"]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0], [1, 2], [0, 0]), "No query has a relevant"),
        (([1, -1], [1, 2], [0, 0]), "grade -1.0 in row 1"),
        (([1, 0], [1, np.nan], [0, 0]), "scores has NaN"),
        (([1, 0], [1], [0, 0]), "scores has 1"),
        (([1, 0], [1, 2], [0]), "qid"),
        (([1, 0], [1, 2], ["a", None]), "missing value in row 1"),
        (([1, 0], [1, 2], pd.array([1, None])), "missing value in row 1"),
        (([1, 0], [1, 2], [0, 0], 0), "k must be"),
    ],
)
def test_ndcg_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        csim.ndcg(*arguments)


@pytest.mark.parametrize("loss", ["pairwise", "squared"])
@pytest.mark.parametrize("solver", ["auto", "pegasos"])
def test_it_ranks_new_queries(loss, solver, queries):
    old = queries[2] < 14
    model = make(loss=loss, solver=solver).fit(*(each[old] for each in queries))
    assert model.score(*(each[~old] for each in queries)) > 0.93


def test_ids_of_any_type(queries):
    X, y, qid = queries
    expected = make().fit(X, y, qid).predict(X)
    for ids in ([f"q{each}" for each in qid], [(each, "a") for each in qid], pd.Series(-qid)[::1]):
        assert_array_equal(make().fit(X, y, qid=ids).predict(X), expected)


def test_a_query_with_billions_of_pairs(random):
    X = random.normal(size=(100_000, 2))
    y, qid = X[:, 0] - X[:, 0].min(), np.zeros(100_000)
    assert (
        make(similarity="linear", transfer="identity", alpha=0.1).fit(X, y, qid).score(X, y, qid)
        > 0.99
    )


@pytest.mark.skipif(
    parse_version(sklearn.__version__) < parse_version("1.8"),
    reason="older searches route nothing to a pipeline's score",
)
def test_a_grid_search_gives_each_fold_its_own_ids(queries):
    X, y, qid = queries
    pipeline = make_pipeline(StandardScaler(), make(transfer="identity", alpha=1e-4))
    grid = {"landmarkranker__n_landmarks": [1, 30]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(3), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(X, y, qid=qid, groups=qid)
    train, test = next(GroupKFold(3).split(X, y, qid))
    alone = pipeline.fit(X[train], y[train], landmarkranker__qid=qid[train]).predict(X[test])
    assert search.cv_results_["split0_test_score"][1] == csim.ndcg(y[test], alone, qid[test])


def test_what_it_refuses(queries):
    X, y, qid = queries
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        make().fit(X, y, qid).score(X, y)
    with pytest.raises(ValueError, match="splits a query"):
        make(cv=list(KFold(3).split(X))).fit(X, y, qid)
    with pytest.raises(ValueError, match="no pair"):
        make().fit(X, qid, qid)
