"""What other libraries, and the system, expect."""

import re
import resource
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC
from threadpoolctl import ThreadpoolController

import csim
from csim.blocks import memory
from csim.blocks.blas import blas_threads
from csim.support.printing import format_table


@pytest.mark.parametrize(("outside", "asked", "expected"), [(1, 2, 1), (2, 1, 1), (2, 2, 2)])
def test_a_blas_limit_is_never_raised(outside, asked, expected):
    pools = ThreadpoolController().select(user_api="blas")
    with pools.limit(limits=outside):
        with blas_threads(1), blas_threads(asked):
            assert all(pool["num_threads"] == expected for pool in pools.info())
        assert all(pool["num_threads"] == outside for pool in pools.info())


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 500}),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 500, "c/memory.max": 1}),
        ("0::/a/b", {"a/b/memory.max": 500, "a/memory.max": 900}),
        ("5:cpu:/c\n4:memory:/a", {"memory/a/memory.limit_in_bytes": 500, "c/memory.max": 1}),
        ("4:memory:/not/mounted", {"memory/memory.limit_in_bytes": 500}),
    ],
)
def test_the_memory_limits_of_cgroups(tmp_path, own, files):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, content in (files | {"proc/self/cgroup": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert memory._memory_limit(tmp_path) == 500


def test_the_limit_of_address_space(monkeypatch):
    limited = SimpleNamespace(RLIMIT_AS=resource.RLIMIT_AS, getrlimit=lambda _: (3 * 10**8, -1))
    monkeypatch.setattr(memory, "resource", limited)
    with pytest.raises(MemoryError, match=r"can have 0\.3 GB"):
        csim.pairwise(np.zeros((8000, 1)))


def test_sparse_indices_are_narrow():
    X = csr_array(([1.0, 2, 3, 4, 5], np.int32([2, 0, 1, 2, 1]), np.int32([0, 2, 3, 5])))
    model = csim.LandmarkEmbedding(csim.Precomputed("similarity"), n_landmarks="all")
    features = model.fit_transform(X)
    assert_allclose(features.toarray(), X.toarray()[:, model.landmark_indices_] / 3**0.5)
    LinearSVC().fit(features, [0, 1, 1])
    for matrix in (features, csim.LandmarkEmbedding("linear").fit(X).landmarks_):
        assert matrix.indices.dtype == matrix.indptr.dtype == np.int32


def test_compare_with_metadata_routing(blobs):
    def score(**options):
        model = csim.NeighborsClassifier()
        return csim.compare(*blobs, ["euclidean"], estimator=model, cv=2, **options)[0].score

    groups = np.arange(90) // 9
    plain, grouped = score(), score(groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        assert score() == plain
        assert score(groups=groups) == score(params={"groups": groups}) == grouped


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("no/model", FileNotFoundError),
        ("folder", IsADirectoryError),
        ("file/a", NotADirectoryError),
    ],
)
def test_a_failed_save_names_the_path(tmp_path, name, kind):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(kind) as caught:
        csim.save(csim.LandmarkEmbedding("linear").fit(np.eye(2)), tmp_path / name)
    assert (caught.value.filename, caught.value.filename2) == (str(tmp_path / name), None)
    assert {each.name for each in tmp_path.rglob("*")} == {"folder", "file"}


def test_a_table_keeps_its_columns():
    table = format_table(["a\tb", "n"], [["x\ny", 1], ["猫", 22]], 1)
    assert table.splitlines() == [r"a\tb   n", r"x\ny   1", "猫    22"]


def test_the_wheels_environment_needs_no_shell():
    """cibuildwheel runs the commands in it, and knows no pipes or redirections."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    for value in project["tool"]["cibuildwheel"]["macos"]["environment"].values():
        assert not set("|&;<>") & set(re.sub("'.*?'", "", value))
