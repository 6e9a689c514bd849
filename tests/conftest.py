import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from csim import _core

_NATIVE = ("similarities/", "test_nearest", "test_fuzz", "test_dboost", "test_embeddings")
# These spend their time in kernels that others cover.
_SLOW = ("test_function", "test_hits", "test_handwritten", "test_it_ends_within", "test_l2")


def pytest_itemcollected(item):
    """The kernels' tests, but for those that start a process or measure memory."""
    names = item.function.__code__.co_names
    is_kernel = "level" in item.fixturenames or any(part in item.nodeid for part in _NATIVE)
    is_slow = any(part in item.nodeid for part in _SLOW)
    if is_kernel and not is_slow and not {"run_python", "subprocess", "tracemalloc"} & set(names):
        item.add_marker("native")


@pytest.fixture(params=_core.available_levels())
def level(request):
    """Runs a test at every SIMD level that this CPU has."""
    before = _core.active_level()
    _core.use_level(request.param)
    yield request.param
    _core.use_level(before)


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def digits():
    """X_train, X_test, y_train, y_test."""
    X, y = load_digits(return_X_y=True)
    return train_test_split(X, y, train_size=800, stratify=y, random_state=0)


@pytest.fixture
def blobs(random):
    """Three overlapping classes."""
    y = np.arange(90) % 3
    return random.normal(size=(90, 4)) + 2.5 * np.eye(4)[y], y


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    return Figure().subplots()
