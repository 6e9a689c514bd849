import dask
import pytest


@pytest.fixture(autouse=True)
def _in_this_thread():
    """A cluster proves nothing more for most tests, and is slow."""
    with dask.config.set(scheduler="sync"):
        yield
