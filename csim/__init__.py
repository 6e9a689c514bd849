"""Supervised learning with any similarity or distance.

A measure compares each sample with a few landmarks, and a linear model learns from the result.
The names listed here are the public ones; the modules behind them are private.
"""

from importlib.util import find_spec as _find_spec

if _find_spec("csim._core") is None:
    raise ImportError(
        f"csim's C++ core is not built for this Python in {__path__[0]}. In the source folder, "
        "run `pip install -e .` to build it in place. If you have already run `pip install .`, "
        "start Python in another folder, because the source folder hides the installed package."
    )

from csim import dask as dask
from csim import plot
from csim.blocks.config import __version__, show_config
from csim.comparison import dselect, nearest, pairwise
from csim.diagnostics.candidates import compare
from csim.diagnostics.goodness import goodness
from csim.estimators.classifiers import LandmarkClassifier, PairClassifier
from csim.estimators.dboost import DBoostClassifier
from csim.estimators.embeddings import LandmarkEmbedding, PairEmbedding
from csim.estimators.kernel_regressor import KernelRegressor
from csim.estimators.neighbors import NeighborsClassifier
from csim.estimators.ordinal import LandmarkOrdinalRegressor
from csim.estimators.pegasos import PegasosClassifier, PegasosRegressor
from csim.estimators.ranker import LandmarkRanker
from csim.estimators.regressor import LandmarkRegressor
from csim.measures.adtw import ADTW
from csim.measures.alignment import Alignment
from csim.measures.base import Measure
from csim.measures.combined import Combined
from csim.measures.compiled import Compiled, get_include
from csim.measures.dtw import DTW
from csim.measures.emd import EMD
from csim.measures.fingerprints import MinMax, Tanimoto
from csim.measures.function import Function
from csim.measures.gower import Gower
from csim.measures.levenshtein import Levenshtein
from csim.measures.msm import MSM
from csim.measures.ngrams import NGrams
from csim.measures.numeric import (
    Chebyshev,
    ChiSquared,
    Cosine,
    Euclidean,
    Gaussian,
    HistogramIntersection,
    Laplacian,
    Linear,
    Manhattan,
    Minkowski,
    Polynomial,
    Sigmoid,
    SquaredEuclidean,
)
from csim.measures.precomputed import Precomputed
from csim.measures.shapelets import Shapelets
from csim.measures.table_distance import TableDistance
from csim.measures.tangent import TangentDistance
from csim.measures.time_series import TimeSeries
from csim.model.transfer import Capped, Exponential, Ramp
from csim.persistence import load, save
from csim.tasks.ndcg import ndcg

__all__ = [
    "ADTW",
    "DTW",
    "EMD",
    "MSM",
    "Alignment",
    "Capped",
    "Chebyshev",
    "ChiSquared",
    "Combined",
    "Compiled",
    "Cosine",
    "DBoostClassifier",
    "Euclidean",
    "Exponential",
    "Function",
    "Gaussian",
    "Gower",
    "HistogramIntersection",
    "KernelRegressor",
    "LandmarkClassifier",
    "LandmarkEmbedding",
    "LandmarkOrdinalRegressor",
    "LandmarkRanker",
    "LandmarkRegressor",
    "Laplacian",
    "Levenshtein",
    "Linear",
    "Manhattan",
    "Measure",
    "MinMax",
    "Minkowski",
    "NGrams",
    "NeighborsClassifier",
    "PairClassifier",
    "PairEmbedding",
    "PegasosClassifier",
    "PegasosRegressor",
    "Polynomial",
    "Precomputed",
    "Ramp",
    "Shapelets",
    "Sigmoid",
    "SquaredEuclidean",
    "TableDistance",
    "TangentDistance",
    "Tanimoto",
    "TimeSeries",
    "__version__",
    "compare",
    "dselect",
    "get_include",
    "goodness",
    "load",
    "ndcg",
    "nearest",
    "pairwise",
    "plot",
    "save",
    "show_config",
]
