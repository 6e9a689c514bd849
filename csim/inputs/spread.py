"""How much the columns of dense or sparse rows vary."""

from typing import Any

import numpy as np

from csim.blocks import Array
from csim.inputs.matrices import dense_rows
from csim.runtime import Work
from csim.sparse_blocks import blocks_of


def feature_variances(samples: Any, work: Work) -> Array:
    shift = dense_rows(samples[:1])[0].astype(np.float64)
    mean, square = blocks_of(samples).sum_moments(None, shift, work) / samples.shape[0]
    if not np.isfinite(square).all():
        raise ValueError(
            f"The variance of column {np.argmin(np.isfinite(square))} overflows. Rescale the data."
        )
    variances: Array = np.maximum(square - mean**2, 0)
    return variances
