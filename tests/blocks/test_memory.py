"""The memory that work takes, which can't be measured under the sanitizers."""

import os
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import csim
from tests.processes import run_python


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


def test_nearest_never_holds_the_whole_matrix(random):
    X = random.random((6000, 3))
    tracemalloc.start()
    indices = csim.nearest(X, X, "euclidean")[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(indices[:, 0], np.arange(6000))
    assert peak < 6000**2 / 10


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in kilobytes")
def test_many_images_do_not_cost_eight_times_their_memory():
    run_python(
        """
        import resource, numpy as np, csim
        X = np.random.default_rng(0).random((40_000, 28, 28), np.float32)
        peak = lambda: 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        before = peak()
        csim.pairwise(X, X[:2], "tangent")
        csim.nearest(X[:2], X, "tangent")
        assert peak() - before < 2 * X.nbytes
        """
    )


def test_memory_follows_the_entries_of_sparse_rows():
    run_python(
        """
        import resource
        import numpy as np, csim
        from scipy import sparse

        random = np.random.default_rng(0)
        y = np.arange(4000) % 2
        words = np.c_[y, random.integers(2, 100_000, (4000, 9))]
        X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(4001) * 10))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for model in (
            csim.LandmarkClassifier(), csim.LandmarkClassifier("gaussian", alpha=0.1),
            csim.NeighborsClassifier(csim.Cosine()), csim.PegasosClassifier(max_iter=5, tol=None),
        ):
            assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.95
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 300_000
        """
    )


@pytest.mark.parametrize(
    ("samples", "measure"),
    [("[np.arange(200_000.0)]", "'dtw'"), ("['MKV' * 70_000]", "csim.Alignment(mode='global')")],
)
def test_one_long_pair_takes_little_memory_and_can_be_interrupted(samples, measure):
    run_python(
        f"""
        import resource, signal
        import numpy as np, csim

        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            csim.pairwise({samples}, None, {measure})
        except KeyboardInterrupt:
            assert csim.pairwise([[0]], [[3]], "dtw") == 3
        else:
            raise AssertionError("It was not interrupted.")
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000
        """
    )
