"""Threads, signals, SIMD levels and import."""

import platform
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import csim
from csim import _core
from csim.blocks import Work
from tests.processes import run_python

pytestmark = pytest.mark.threads


def test_show_config(capsys):
    csim.show_config()
    printed = capsys.readouterr().out
    assert f"SIMD: {_core.active_level()}" in printed
    assert f"threads: {Work().threads()}" in printed


def test_the_widest_level_is_the_default():
    printed = run_python("import csim; csim.show_config()", CSIM_SIMD="").stdout
    assert f"SIMD: {_core.available_levels()[-1]} " in printed


def test_the_level_can_be_set_but_only_to_one_that_exists():
    script = "import csim; csim.show_config()"
    assert "SIMD: baseline" in run_python(script, CSIM_SIMD="baseline").stdout
    assert "choose from baseline" in run_python(script, check=False, CSIM_SIMD="avx9").stderr


def test_the_unbuilt_source_says_what_to_do(tmp_path):
    shutil.copytree(csim.__path__[0], tmp_path / "csim", ignore=shutil.ignore_patterns("*.so"))
    # Without site-packages, where an editable install would lend its core.
    done = run_python("import csim", options=["-S"], cwd=tmp_path, check=False)
    assert "pip install -e ." in done.stderr


def test_thread_limits_are_read_at_each_call():
    with threadpool_limits(1, user_api="openmp"):
        assert Work().threads() == 1
    assert Work(n_jobs=1).threads() == 1
    assert Work(n_jobs=10**6).threads() <= joblib.cpu_count()
    assert Work(n_jobs=2**31).processes() == 2 * joblib.cpu_count()


def test_progress_bars_only_when_asked(blobs, capsys):
    csim.LandmarkClassifier(random_state=0).fit(*blobs)
    assert capsys.readouterr().err == ""
    csim.LandmarkClassifier(random_state=0, verbose=True).fit(*blobs)
    shown = capsys.readouterr().err
    assert all(label in shown for label in ("comparing: 100%", "validating: 100%", "training"))


def test_calls_from_several_threads(digits):
    X, X_test, y, _ = digits

    def scores(_):
        model = csim.LandmarkClassifier(n_landmarks=60, alpha=0.01, random_state=0)
        return model.fit(X, y).decision_function(X_test)

    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(scores, range(3))), [scores(0)] * 3)


def test_a_forked_child_predicts_the_same():
    run_python(
        """
        import os, signal, numpy as np, csim
        X = np.random.default_rng(0).normal(size=(5000, 30))
        model = csim.LandmarkClassifier("euclidean", transfer="identity", alpha=0.1, n_jobs=2)
        before = model.fit(X, X[:, 0] > 0).decision_function(X)
        if os.fork() == 0:
            signal.alarm(60)
            same = np.array_equal(model.decision_function(X), before)
            os._exit(0 if same and model.fit(X, X[:, 0] > 0).n_iter_ else 1)
        assert os.wait()[1] == 0
        """
    )


LONG_CALLS = [
    "csim.pairwise(np.tile(X, 20), None, csim.Minkowski(1.5))",
    "csim.pairwise(np.tile(X, (3, 2)), None, 'tangent')",
    "csim.nearest(X, X, csim.EMD(grid=(10, 20)), 4000)",
    "csim.pairwise(X.reshape(2, -1), None, csim.EMD(grid=(800, 500), ground='manhattan'))",
    "csim.pairwise([np.arange(200_000.0)], None, 'dtw')",
    "csim.pairwise(['MKV' * 70_000], None, csim.Alignment(mode='global'))",
    "csim.PegasosClassifier(max_iter=10**6, tol=None).fit(X, np.arange(len(X)) % 50)",
    "csim.LandmarkClassifier(alpha=0.1, max_iter=10**6, tol=None).fit(X, X[:, 0] > 0.5)",
]


def test_ctrl_c_stops_the_work_within_a_second():
    """In CPU time, which other processes don't stretch."""
    run_python(
        f"""
        import os, signal, threading, time, numpy as np, csim

        def interrupt(start):
            while time.process_time() < start + 1.5:
                time.sleep(0.01)
            sent[:] = time.process_time(), time.monotonic()
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, sent = np.random.default_rng(0).random((4000, 200)), []
        for call in {LONG_CALLS}:
            threading.Thread(target=interrupt, args=[time.process_time()], daemon=True).start()
            try:
                # Python would exit by SIGINT later if the interrupt passed through eval itself.
                eval("lambda: " + call)()
            except KeyboardInterrupt:
                worked, waited = time.process_time() - sent[0], time.monotonic() - sent[1]
                # The clock on the wall catches a wait that uses no CPU.
                assert worked < 1 and waited < 5, (call, worked, waited)
                assert csim.pairwise(X[:500])[7, 7] == 0
            else:
                raise SystemExit(call + " was not interrupted.")
        """,
        OMP_NUM_THREADS="2",
    )


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user"
)
def test_a_cpu_without_avx(tmp_path):
    emulator = "qemu-x86_64", "-cpu", "Nehalem"
    script = """
        import numpy as np, sklearn.base
        print("ready", flush=True)
        import csim
        from scipy.sparse import csr_array
        from tests.reference.dense import FORMULAS
        X = np.random.default_rng(0).random((30, 20))
        model = csim.LandmarkClassifier("euclidean", transfer="log", alpha=0.1, random_state=0)
        values = [csim.pairwise(X, None, measure) for measure, _ in FORMULAS]
        others = csim.TangentDistance((4, 5)), csim.EMD(grid=(4, 5)), csim.EMD(layout="points")
        values += [csim.pairwise(list(X), None, measure) for measure in others]
        values.append(csim.pairwise(X, None, csim.EMD(grid=(4, 5), ground="manhattan")))
        words = ["".join("MKWH"[int(4 * x)] for x in row) for row in X]
        values += [csim.pairwise(words, None, "alignment"), csim.pairwise(X, None, "gower")]
        values += [csim.pairwise(X, None, "dtw"), csim.pairwise(csr_array(X * (X > 0.9)))]
        values.append(model.fit(X, X[:, 0] > 0.5).decision_function(X))
        np.save({!r}, np.concatenate(values, axis=None))
        print(csim._core.available_levels())
        """
    old, new = str(tmp_path / "old.npy"), str(tmp_path / "new.npy")
    done = run_python(script.format(old), prefix=emulator, check=False)
    if done.returncode == -signal.SIGILL and not done.stdout:
        pytest.skip("a dependency needs a newer CPU: old pyarrow, or OpenBLAS told to assume one")
    assert (done.returncode, done.stdout.split()) == (0, ["ready", "['baseline']"]), done.stderr
    run_python(script.format(new))
    np.testing.assert_allclose(np.load(old), np.load(new), rtol=1e-7, atol=1e-9)
