import os
from collections import Counter
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import cross_val_score

import csim


def likeness(a, b):
    assert type(a) is type(b) is str
    return SequenceMatcher(None, a, b).ratio()


STRINGS = csim.Function(likeness, "similarity")


@pytest.mark.parametrize("Y", [None, [1, 4]])
def test_asymmetry_is_kept(Y):
    measure = csim.Function(lambda a, b: max(a - b, 0), "distance")
    assert_array_equal(csim.pairwise([1, 4], Y, measure), [[0, 0], [3, 0]])


@pytest.mark.parametrize("model", [csim.LandmarkClassifier, csim.PairClassifier])
def test_strings_in_any_container(model):
    words, y = ["1111", "1112", "8899", "899"], [0, 0, 1, 1]
    scores = [
        model(STRINGS, random_state=0).fit(X, y).decision_function(X)
        for X in (words, pd.Series(words, index=[7, 3, 9, 1]), np.array(words), tuple(words))
    ]
    assert_array_equal(scores[0] > 0, y)
    assert_array_equal(scores, [scores[0]] * 4)


def test_ragged_samples_cross_validate():
    X = [set(range(size, 2 * size)) for size in range(3, 33)]
    overlap = csim.Function(lambda a, b: len(a & b) / len(a | b), "similarity")
    model = csim.LandmarkClassifier(overlap, random_state=0)
    assert cross_val_score(model, X, np.arange(30) < 15, cv=3).mean() > 0.75


def test_a_frame_gives_its_rows():
    frame = pd.DataFrame({"name": ["a", "b"], "size": [2**60, 2**60 + 3]}, index=[5, 2])
    measure = csim.Function(lambda a, b: a["size"] - b["size"] + (a["name"] == "b"), "distance")
    assert_array_equal(csim.pairwise(frame, None, measure), [[0, -3], [4, 1]])


def test_batched_and_single_agree_with_the_native_measure(blobs):
    def fitted(measure):
        model = csim.LandmarkClassifier(
            measure, n_landmarks=20, landmarks="dselect", random_state=0
        )
        return model.fit(*blobs).decision_function(blobs[0])

    native = fitted("euclidean")
    assert_allclose(fitted(csim.Function(cdist, "distance", batched=True)), native, atol=1e-6)
    single = csim.Function(lambda a, b: np.linalg.norm(a - b), "distance")
    assert_allclose(fitted(single), native, atol=1e-6)


def test_none_is_named():
    with pytest.raises(ValueError, match="item 1"):
        csim.pairwise(["x", None], None, STRINGS)


def test_a_lone_string_is_not_a_list_of_letters():
    with pytest.raises(TypeError, match="sequence of samples"):
        csim.pairwise("abc", None, STRINGS)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_names_its_pair(value):
    measure = csim.Function(lambda a, b: value if (a, b) == (4999, 1) else 0, "distance")
    with pytest.raises(ValueError, match="sample 4999 and landmark 1"):
        csim.pairwise(range(5000), [0, 1], measure)


@pytest.mark.parametrize("value", [None, "1", np.zeros(2), 1j])
def test_a_value_must_be_one_real_number(value):
    with pytest.raises(TypeError, match="sample 0 with landmark 0"):
        csim.pairwise([1], None, csim.Function(lambda a, b: value, "distance"))


def test_a_batch_must_have_the_right_shape():
    with pytest.raises(ValueError, match=r"shape \(3, 2\)"):
        csim.pairwise(
            np.eye(3),
            np.eye(3)[:2],
            csim.Function(lambda a, b: b @ a.T, "similarity", batched=True),
        )


def test_the_functions_own_error_comes_through():
    with pytest.raises(ZeroDivisionError, match="sample 0 with landmark 1"):
        csim.pairwise([1, 0], None, csim.Function(lambda a, b: a / b, "distance"))


@pytest.mark.parametrize("landmarks", ["random", "dselect"])
@pytest.mark.parametrize(
    "model", [csim.LandmarkClassifier, csim.PairClassifier, csim.LandmarkRegressor]
)
def test_a_fit_computes_each_pair_once(model, landmarks):
    calls = Counter()

    def apart(a, b):
        calls[a, b] += 1
        return abs(a - b)

    measure = csim.Function(apart, "distance")
    fitted = model(measure, n_landmarks=10, landmarks=landmarks, random_state=0)
    fitted.fit(range(60), np.arange(60) // 20)
    assert fitted.cv_results_ is not None
    assert set(calls.values()) == {1}
    assert len(calls) == 600
    calls.clear()
    fitted.predict([0.5, 1.5])
    assert calls.total() == 2 * len(fitted.landmarks_)


@pytest.mark.parametrize(("n_jobs", "elsewhere"), [(None, False), (1, False), (2, True)])
def test_it_runs_in_other_processes_on_request(n_jobs, elsewhere):
    measure = csim.Function(lambda a, b: os.getpid() * 1000 + 10 * a + b, "similarity")
    process, rest = np.divmod(csim.pairwise(range(20), range(3), measure, n_jobs=n_jobs), 1000)
    assert_array_equal(rest, 10 * np.arange(20)[:, None] + np.arange(3))
    assert_array_equal(process != os.getpid(), elsewhere)


class FussyError(Exception):
    def __init__(self, first, second):
        super().__init__(f"fussy about {first} and {second}")


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "sample 17 with landmark 2"),
        (lambda: np.nan, ValueError, "sample 17 and landmark 2"),
        (lambda: "far", TypeError, "sample 17 with landmark 2"),
        (lambda: FussyError(1, 2), RuntimeError, "(?s)fussy about.*sample 17 with landmark 2"),
    ],
)
def test_faults_come_back_from_other_processes(fault, kind, message):
    def apart(a, b):
        value = fault() if (a, b) == (17, 2) else 0
        if isinstance(value, Exception):
            raise value
        return value

    with pytest.raises(kind, match=message):
        csim.pairwise(range(20), range(3), csim.Function(apart, "distance"), n_jobs=2)


@pytest.mark.parametrize(
    ("block", "message"),
    [([[1, 2], [3, None]], "None for sample 1 and landmark 1"), ([[1, 2], [3]], "samples 0 to 1")],
)
def test_a_batch_must_hold_numbers(block, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise([5, 6], None, csim.Function(lambda a, b: block, "distance", batched=True))
