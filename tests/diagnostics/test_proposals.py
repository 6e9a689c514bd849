import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import csim
from csim.diagnostics.proposals import propose
from tests.measures.test_time_series import bumps, long_table

_RANDOM, _Y = np.random.default_rng(0), np.arange(12) % 2
_WALKS = _RANDOM.normal(size=(12, 24)).cumsum(axis=1)
_STACK = np.dstack([_WALKS, -_WALKS])
_COUNTS = _RANDOM.poisson(2, (12, 20))
_PADDED = np.where(np.arange(24) < 22 - _Y[:, None], _WALKS, np.nan)


def letters(alphabet):
    return ["".join(_RANDOM.choice([*alphabet], 20)) for _ in _Y]


@pytest.mark.parametrize(
    ("X", "wanted", "unwanted"),
    [
        (_RANDOM.normal(size=(12, 20)), "Euclidean", "TimeSeries"),
        (_WALKS, "TimeSeries", "MinMax"),
        (pd.DataFrame(_WALKS), "TimeSeries", "Gower"),
        (_PADDED, "TimeSeries", "auto"),
        ([walk[: 20 + y] for walk, y in zip(_WALKS, _Y, strict=True)], "DTW", "auto"),
        (_STACK, "TimeSeries()", "first"),
        (_STACK.swapaxes(1, 2), "TimeSeries(channels='first')", "Tangent"),
        (long_table(_STACK), "TimeSeries()", "auto"),
        (_RANDOM.random((12, 8, 8)), "TangentDistance", "auto"),
        (_COUNTS, "MinMax", "Tanimoto"),
        (csr_array(_COUNTS > 1), "Tanimoto", "MinMax"),
        (pd.DataFrame({"a": _WALKS[:, 0], "b": [*"xyz"] * 4}), "Gower", "Cosine"),
        (np.where(_Y[:, None] * [0, 1], np.nan, _WALKS[:, :2]), "Gower", "DTW"),
        (letters("ACGT"), "NUC.4.4", "Levenshtein"),
        (letters("ARNDCQEW"), "Alignment()", "word"),
        (pd.Series(letters("abc ")), "word", "Alignment"),
    ],
)
def test_the_proposals_suit_the_samples(X, wanted, unwanted):
    proposed = propose(X)
    assert wanted in str(proposed)
    assert unwanted not in str(proposed)
    quick = csim.LandmarkClassifier(transfer="identity", alpha=0.1)
    assert len(csim.compare(X, _Y, estimator=quick, cv=2)) == len(proposed)


def test_a_measure_on_series_wins_on_series():
    best = csim.compare(*bumps(16, 40)[:2], cv=2)[0]
    assert best.score == 1
    assert isinstance(best.similarity, csim.TimeSeries | csim.Shapelets | csim.ADTW | csim.DTW)
