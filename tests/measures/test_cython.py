"""The example of a measure in Cython, built as a user would build it."""

import os
import pickle
import shutil
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import csim
from tests.processes import ROOT, run_python

WITH_PYTHON = """
cdef api int rooted(const double* x, int64_t nx, const double* y, int64_t ny, double* out) except 0:
    out[0] = pow(<object>x[0], 0.5) + y[0]
    return CSIM_OK

cdef api int picky(const double* x, int64_t nx, const double* y, int64_t ny, double* out) noexcept:
    if nx != ny:
        raise ValueError
    out[0] = 0
    return CSIM_OK
"""


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_the_cython_example(tmp_path, monkeypatch, random):
    folder = shutil.copytree(ROOT / "examples" / "compiled", tmp_path / "compiled")
    source = folder / "canberra.pyx"
    source.write_text(source.read_text() + WITH_PYTHON)
    build = [sys.executable, "setup.py", "build_ext", "--inplace"]
    quick = os.environ | {"CFLAGS": "-O0"}
    subprocess.run(build, cwd=folder, env=quick, check=True, capture_output=True)
    printed = run_python((folder / "classify.py").read_text(), cwd=folder).stdout
    assert float(printed.split()[-1]) > 0.9

    monkeypatch.syspath_prepend(folder)
    import canberra

    X, measure = (
        random.normal(size=(300, 5)),
        csim.Compiled(canberra.__pyx_capi__["canberra"], "distance"),
    )
    assert_allclose(
        csim.pairwise(X, None, pickle.loads(pickle.dumps(measure))), cdist(X, X, "canberra")
    )
    with pytest.raises(ValueError, match="failed on sample 0 and landmark 1"):
        csim.pairwise([[1], [1, 2]], None, measure)

    # Only the source tells of Python in a rare branch. Without it, a trial finds the common ones.
    with pytest.warns(match="nogil"), pytest.raises(ValueError, match="sample 0 and landmark 1"):
        csim.pairwise([[1], [1, 2]], None, csim.Compiled("canberra:picky", "distance"))
    source.unlink()
    with pytest.warns(match="nogil"):
        found = csim.pairwise([[4], [9]], None, csim.Compiled("canberra:rooted", "distance"))
    assert_allclose(found, [[6, 11], [7, 12]])
