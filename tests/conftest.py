import gc

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from csim import _core

# By default the collector keeps walking the millions of objects of the libraries and the tests.
gc.set_threshold(50_000)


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
