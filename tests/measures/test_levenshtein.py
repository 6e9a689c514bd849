import _thread
import signal
import sys
import threading

import pytest
import rapidfuzz
from numpy.testing import assert_allclose, assert_array_equal

import csim
from tests.reference.sequences import levenshtein, matrix_of

pytestmark = pytest.mark.native

WORDS = ["", "kitten", "sitting", "naïve🙂", "a" * 70 + "b"]


@pytest.mark.parametrize("Y", [WORDS, [*map(list, WORDS)], [["kitten", 3], (3,), [-1], ["k", -2]]])
def test_values_equal_a_plain_programs(Y, dtype):
    X = [*WORDS, *Y]
    found = csim.pairwise(X, Y, "levenshtein", dtype=dtype)
    assert_array_equal(found, matrix_of(levenshtein, X, Y).astype(dtype), strict=True)


def test_tokens_are_not_confused():
    assert_array_equal(
        csim.pairwise([["a"], [-1]], [[97], [-2], "a"], "levenshtein"), [[1, 1, 0], [1, 1, 1]]
    )


def test_normalisation():
    found = csim.pairwise(["kitten", ""], ["sitting", b""], csim.Levenshtein(normalize=True))
    assert_allclose(found, [[3 / 7, 1], [1, 0]])


def test_long_strings():
    assert csim.pairwise(["ab" * 6000], ["ba" * 6000], "levenshtein") == 2


def test_ctrl_c_does_not_wait_for_a_long_pair(monkeypatch, request):
    # A shell's background jobs start with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    is_over, was_heard = threading.Event(), []

    def stuck(*_sides, **_options):
        threading.Timer(0.01, _thread.interrupt_main).start()
        was_heard.append(threading.current_thread() is not threading.main_thread())
        is_over.wait(10)

    monkeypatch.setattr(rapidfuzz.process, "cdist", stuck)
    with pytest.raises(KeyboardInterrupt):
        csim.pairwise(["a" * 500_000], ["b" * 500_000], "levenshtein")
    is_over.set()
    assert was_heard == [True]


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidfuzz", None)
    with pytest.raises(ImportError, match=r"csim-learn\[levenshtein\]"):
        csim.pairwise(["a"], None, "levenshtein")
