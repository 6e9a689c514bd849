import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import csim

COST = pd.DataFrame([[0, 1, 7], [2, 0, 3], [9, 4, 0]], index=list("abc"), columns=list("abc"))
UNITS = pd.DataFrame(np.eye(3), columns=list("abc"))


@pytest.mark.parametrize("cost", [COST, COST[list("cab")], COST.loc[list("bca"), list("cba")]])
def test_bins_are_matched_to_the_cost(cost, tmp_path):
    measure, mixed = csim.EMD(cost), UNITS[list("bac")]
    for X in (UNITS, mixed, pl.DataFrame(mixed), [UNITS.iloc[0], mixed.iloc[1], mixed.iloc[2]]):
        assert_allclose(csim.pairwise(X, None, measure), COST)
    assert_allclose(csim.pairwise(mixed, UNITS[cost.index].to_numpy(), measure), COST)
    csim.save(csim.LandmarkEmbedding(measure).fit(mixed), tmp_path / "model")
    model = csim.load(tmp_path / "model")
    assert_allclose(model.transform(mixed), -COST / 3**0.5)
    assert_allclose(csim.pairwise(UNITS, model.landmarks_, model.similarity_), COST)


def test_bins_that_differ_are_named():
    with pytest.raises(ValueError, match="no bin 'd'"):
        csim.pairwise(UNITS.rename(columns={"c": "d"}), None, csim.EMD(COST))
    with pytest.raises(ValueError, match="Only one axis of cost has the label 'c'"):
        csim.pairwise(UNITS, None, csim.EMD(COST.rename(columns={"c": "d"})))
