"""Kinds of fault that can touch every measure or every estimator."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import csim
from csim import _core
from csim.inputs.items import take_items
from tests.estimators.measures import CASES
from tests.estimators.test_every_measure import MODELS, fit
from tests.processes import run_python

each_model = pytest.mark.parametrize(
    ("model", "method"), MODELS, ids=lambda value: type(value).__name__
)


@pytest.fixture(params=CASES, scope="module")
def case(request, digits):
    measure, convert = CASES[request.param]
    return measure, convert(digits[0][:70].reshape(-1, 8, 8))


@pytest.mark.native
def test_a_value_depends_on_no_size_level_or_thread_count(case, dtype, random, monkeypatch):
    measure, X = case
    measure = csim.LandmarkEmbedding(measure, dtype=dtype).fit(X).similarity_
    expected = csim.pairwise(X, None, measure, dtype=dtype)
    monkeypatch.setattr("csim.runtime.Work.threads", lambda *_: int(random.integers(1, 6)))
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
        patch.setattr("csim.runtime._SMALL_BYTES", 0)
        patch.setattr("csim.runtime._memory_limit", lambda: 30_000)
        with pytest.raises(MemoryError, match=r"Holding \d+ x \d+ values"):
            csim.pairwise(X, None, measure)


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
        keep = type(model)._keep
        patch.setattr(type(model), "_keep", lambda *arguments: interrupt(keep(*arguments)))
        for each in (fitted, fresh):
            with pytest.raises(KeyboardInterrupt):
                each.fit(X[:, :2], y % 2, **({"qid": y * 0} if hasattr(model, "k") else {}))
    assert_array_equal(getattr(fitted, method)(X), expected)
    with pytest.raises(NotFittedError):
        check_is_fitted(fresh)


@pytest.mark.skipif(not os.path.exists("/proc/self/statm"), reason="It reads Linux's statistics.")
def test_a_thousand_fits_do_not_grow_the_process():
    run_python(
        """
        import gc, os, numpy as np, csim

        def size():
            gc.collect()
            pages = int(open("/proc/self/statm").read().split()[1])
            return np.array([4096 * pages, len(os.listdir("/proc/self/fd"))])

        def fit(count):
            for number in range(count):
                (measure, samples), cap = cases[number % 5], (None, 20_000)[number % 2]
                model = csim.LandmarkRegressor(measure, n_landmarks=20, transfer="log", alpha=1)
                model.set_params(max_memory=cap).fit(samples, X[:, 0]).predict(samples)
            return size()

        X = np.random.default_rng(0).random((150, 4))
        words = ["".join("MKWH"[int(4 * x)] for x in row) for row in X]
        cases = [("gaussian", X), ("tangent", X), ("dtw", X), (csim.EMD(grid=4), X)]
        cases.append(("alignment", words))
        before = fit(100)
        grown = fit(1000) - before
        assert grown[0] < 3e6 and grown[1] == 0, grown
        """
    )


@pytest.mark.parametrize(
    ("X", "measure"),
    [
        ([[1]], csim.EMD(grid=(10**6, 10**6))),
        ([np.broadcast_to(0.0, 10**7)], csim.EMD(layout="points")),
        ([np.broadcast_to(0.0, 10**12)], "dtw"),
        (np.broadcast_to(0.0, (1, 10**12)), "dtw"),
        ([range(10**12)], "alignment"),
        ([range(10**12)], "levenshtein"),
    ],
    ids=["bins", "points", "series", "array of series", "alignment", "edit distance"],
)
def test_sizes_past_the_limits(X, measure):
    with pytest.raises(ValueError, match="over the limit of"):
        csim.pairwise(X, None, measure)


def test_too_many_landmarks(blobs):
    with pytest.raises(ValueError, match="over the limit of 1,000,000"):
        csim.PairEmbedding(n_pairs=10**12).fit(*blobs)
    with pytest.raises(ValueError, match="over the limit of 1,000,000"):
        csim.LandmarkEmbedding("linear", n_landmarks="all").fit(np.zeros((1_000_001, 1)))
    with pytest.raises(MemoryError, match="fewer landmarks"):
        csim.LandmarkRegressor(
            "linear", landmarks=np.ones((900_000, 1)), transfer="identity", alpha=1
        ).fit([[0], [1]], [0, 1])
