"""The first cases of each fuzzer."""

import numpy as np
import pytest

from fuzz import matrices, saved_models, transport

pytestmark = pytest.mark.native


@pytest.mark.parametrize(
    ("target", "count", "expected"),
    [
        (saved_models, 300, {"altered", "truncated", "loaded"}),
        (matrices, 300, {"read", "refused"}),
        (transport, 150, {"cost", "grid", "points"}),
    ],
    ids=["saved models", "matrices", "transport"],
)
def test_fuzzer(target, count, expected, tmp_path):
    assert {target.try_case(np.random.default_rng(s), tmp_path) for s in range(count)} >= expected
