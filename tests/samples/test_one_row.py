import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import csim


def test_one_row_of_a_frame_is_read_as_it_is_among_others(random):
    table = pd.DataFrame(
        {
            "count": random.integers(9, size=60),
            "size": np.where(random.random(60) < 0.2, np.nan, random.random(60)).astype("float32"),
            "colour": pd.array(random.choice(["red", "green", None], 60), "string"),
        }
    )
    y = table["count"] + 3 * table["colour"].isna() + 2 * table["size"].isna()
    model = csim.LandmarkRegressor(random_state=0).fit(table, y)
    alone = [model.predict(table[k : k + 1])[0] for k in range(60)]
    assert_allclose(alone, model.predict(table), atol=1e-7)
