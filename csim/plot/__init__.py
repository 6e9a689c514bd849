"""Pictures of measures and models. They need the extra `csim-learn[plot]`.

Each function draws on the Matplotlib axes `ax`, or on new ones, and returns them.
"""

from csim.plot.choices import landmark_curve, margins, transfer_search
from csim.plot.predictions import embedding, explanation, parts
from csim.plot.tables import warps
from csim.plot.time_series import series
from csim.plot.trust import calibration, intervals

__all__ = [
    "calibration",
    "embedding",
    "explanation",
    "intervals",
    "landmark_curve",
    "margins",
    "parts",
    "series",
    "transfer_search",
    "warps",
]
