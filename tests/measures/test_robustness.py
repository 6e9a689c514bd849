"""Kinds of fault that can touch every measure."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import csim
from csim import _core
from csim.samples.items import take_items
from tests.estimators.measures import CASES


@pytest.fixture(params=CASES, scope="module")
def case(request, digits):
    measure, convert = CASES[request.param]
    return measure, convert(digits[0][:70].reshape(-1, 8, 8))


@pytest.mark.native
def test_a_value_depends_on_no_size_level_or_thread_count(case, dtype, random, monkeypatch):
    measure, X = case
    measure = csim.LandmarkEmbedding(measure, dtype=dtype).fit(X).similarity_
    expected = csim.pairwise(X, None, measure, dtype=dtype)
    monkeypatch.setattr("csim.blocks.Work.threads", lambda *_: int(random.integers(1, 6)))
    before = _core.active_level()
    try:
        for level in _core.available_levels():
            _core.use_level(level)
            for shape in [(1, 33), (5, 1), (7, 15), (13, 17), (35, 3), (2, 65)]:
                rows, cols = (random.choice(70, size) for size in shape)
                found = csim.pairwise(
                    take_items(X, rows), take_items(X, cols), measure, dtype=dtype
                )
                slack = (2e-4 if dtype is np.float32 else 1e-10) * np.abs(expected).max()
                assert_allclose(found, expected[np.ix_(rows, cols)], atol=slack)
    finally:
        _core.use_level(before)


@pytest.mark.native
def test_threads_share_one_model(case):
    measure, X = case
    model = csim.LandmarkRegressor(measure, n_landmarks=7, transfer="log", alpha=1).fit(
        X, range(70)
    )
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(model.predict, [X] * 8)), [model.predict(X)] * 8)


@pytest.mark.parametrize("odd_one", [0, 1])
def test_equal_samples_give_finite_predictions(case, odd_one):
    measure, X = case
    same = take_items(X, np.array([0] * 23 + [odd_one]))
    model = csim.LandmarkClassifier(measure, transfer=csim.Exponential(), alpha=0.1, random_state=0)
    assert np.isfinite(model.fit(same, np.arange(24) % 2).predict_proba(X)).all()


def test_empty_missing_and_too_many_samples(case):
    measure, X = case
    assert csim.pairwise(X[:0], X[:2], measure).shape == (0, 2)
    if isinstance(X, list):
        with pytest.raises(ValueError, match="item 1"):
            csim.pairwise([X[0], None], X[:1], measure)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("csim.blocks.memory._SMALL_BYTES", 0)
        patch.setattr("csim.blocks.memory._memory_limit", lambda: 30_000)
        with pytest.raises(MemoryError, match=r"Holding \d+ x \d+ values"):
            csim.pairwise(X, None, measure)
