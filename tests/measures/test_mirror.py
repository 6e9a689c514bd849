import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal

import csim
from tests.measures.test_compiled import by_ctypes

X = np.arange(70.0)[:, None] ** 1.5
EXPECTED = np.abs(X - X.T)


def counting(form, calls, symmetric=True):
    def gaps(samples, landmarks):
        calls.append(len(samples) * len(landmarks))
        return np.abs(samples - landmarks.T)

    def gap(x, nx, y, ny, value):
        calls.append(1)
        value[0] = abs(x[0] - y[0])
        return 1

    if form == "class":
        members = {"kind": "distance", "symmetric": symmetric, "compare": staticmethod(gaps)}
        return type("Gaps", (csim.Measure,), members)()
    if form == "compiled":
        return csim.Compiled(by_ctypes(gap), "distance", symmetric)
    return csim.Function(gaps, "distance", symmetric, form == "batched")


@pytest.mark.parametrize("form", ["pairs", "batched", "class", "compiled"])
def test_half_of_the_pairs_are_compared(form):
    calls = []
    measure = counting(form, calls)
    model = csim.LandmarkRegressor(measure, n_landmarks="all", transfer="identity", alpha=0.1)
    whole = csim.LandmarkRegressor(**model.get_params(deep=False) | {"similarity": "manhattan"})
    for run, expected in (
        (lambda: csim.pairwise(X, None, measure), EXPECTED),
        (lambda: csim.pairwise(X, X, measure), EXPECTED),
        (lambda: model.fit(X, X[:, 0]).coef_, whole.fit(X, X[:, 0]).coef_),
        (lambda: csim.goodness(X, X[:, 0], measure).asymmetry, 0),
    ):
        calls.clear()
        assert_allclose(run(), expected, atol=1e-9)
        assert sum(calls) == 70 * 71 // 2 + (0 if form == "pairs" else 35)


def test_a_fit_that_needs_no_values_computes_none():
    csim.LandmarkEmbedding(counting("pairs", calls := []), n_landmarks="all").fit(X)
    assert calls == []


def test_several_jobs():
    measure = csim.Function(lambda a, b: abs(a - b), "distance", symmetric=True)
    with parallel_config("threading"):  # The same pieces, without the start of processes.
        assert_array_equal(csim.pairwise(X[:7], None, measure, n_jobs=2), EXPECTED[:7, :7])


def test_an_error_names_the_pair():
    measure = csim.Function(lambda a, b: np.nan if {a, b} == {1, 3} else 0, "distance", True)
    with pytest.raises(ValueError, match="sample 3 and landmark 1"):
        csim.pairwise([0, 1, 2, 3], None, measure)
