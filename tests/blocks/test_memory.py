"""The memory that work takes, which can't be measured under the sanitizers."""

import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import csim
from tests.processes import run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's statistics.")


@linux_only
def test_hundreds_of_fits_do_not_grow_the_process():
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
        grown = fit(400) - before
        assert grown[0] < 1.2e6 and grown[1] == 0, grown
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


@linux_only
def test_many_images_do_not_cost_eight_times_their_memory():
    run_python(
        """
        import numpy as np, csim
        from tests.processes import peak_memory
        X = np.random.default_rng(0).random((40_000, 28, 28), np.float32)
        before = peak_memory()
        csim.pairwise(X, X[:2], "tangent")
        csim.nearest(X[:2], X, "tangent")
        assert peak_memory() - before < 2 * X.nbytes
        """
    )


@linux_only
def test_memory_follows_the_entries_of_sparse_rows():
    run_python(
        """
        import numpy as np, csim
        from scipy import sparse
        from tests.processes import peak_memory

        random = np.random.default_rng(0)
        y = np.arange(4000) % 2
        words = np.c_[y, random.integers(2, 100_000, (4000, 9))]
        X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(4001) * 10))
        before = peak_memory()
        for model in (
            csim.LandmarkClassifier(n_landmarks=1000),
            csim.LandmarkClassifier("gaussian", alpha=0.1),
            csim.NeighborsClassifier(csim.Cosine()), csim.PegasosClassifier(max_iter=5, tol=None),
        ):
            assert model.fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.95
        assert peak_memory() - before < 300e6
        """
    )


@linux_only
def test_one_long_pair_takes_little_memory():
    run_python(
        """
        import contextlib, signal
        import numpy as np, csim
        from tests.processes import peak_memory

        before = peak_memory()
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        for sample, measure in (
            (np.arange(200_000.0), "dtw"), ("MKV" * 70_000, csim.Alignment(mode="global"))
        ):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_PROF, 0.3)
                csim.pairwise([sample], None, measure)
            assert csim.pairwise([[0]], [[3]], "dtw") == 3
        assert peak_memory() - before < 100e6
        """
    )


@linux_only
def test_every_sample_of_sparse_hits_is_a_landmark_in_little_memory():
    run_python(
        """
        import numpy as np, csim
        from scipy import sparse
        from tests.processes import peak_memory

        n, random = 30_000, np.random.default_rng(0)
        y = np.arange(n) % 3
        others = 3 * random.integers(n // 3, size=(n, 10)) + y[:, None]
        X = sparse.csr_array((np.ones(10 * n), others.ravel(), np.arange(n + 1) * 10), (n, n))
        before = peak_memory()
        model = csim.LandmarkClassifier(csim.Precomputed("similarity")).fit(X, y)
        assert len(model.landmark_indices_) == n
        assert model.score(X, y) > 0.99
        assert peak_memory() - before < 400e6
        """
    )
