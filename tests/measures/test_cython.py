"""The example of a measure in Cython, built as a user would build it."""

import pickle
import shutil
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import csim
from tests.processes import ROOT, run_python


def test_the_cython_example(tmp_path, monkeypatch, random):
    folder = shutil.copytree(ROOT / "examples" / "compiled", tmp_path / "compiled")
    build = [sys.executable, "setup.py", "build_ext", "--inplace"]
    subprocess.run(build, cwd=folder, check=True, capture_output=True)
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
