"""scikit-learn's own checks of its contract."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import csim

# The checks' tiny, unscaled problems are not about convergence.
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*rows have no hit"
)


class RankerOfTwoQueries(csim.LandmarkRanker):
    """The checks pass no qid, and some pass negative grades, which a ranker refuses."""

    def fit(self, X, y, sample_weight=None):
        if y is None:
            return super().fit(X, y)
        y = np.asarray(y).real.astype(float)
        return super().fit(X, np.abs(y), np.arange(len(y)) < 8, sample_weight)

    def score(self, X, y):
        return super().score(X, np.abs(y), np.zeros(len(y)))


ESTIMATORS = [
    csim.LandmarkEmbedding(),
    csim.LandmarkEmbedding("gaussian", n_landmarks=7, landmarks="dselect", whiten=True),
    csim.LandmarkEmbedding(csim.Precomputed("similarity")),
    csim.PairEmbedding(n_pairs=8),
    csim.LandmarkClassifier(),
    csim.LandmarkClassifier("manhattan", loss="logistic", transfer="identity", alpha=1e-2),
    csim.LandmarkClassifier(csim.Precomputed("similarity"), transfer="identity", alpha=1e-2),
    csim.PairClassifier("euclidean", n_pairs=16, transfer=csim.Ramp(1), alpha=0.1),
    csim.PairClassifier(
        "euclidean", n_pairs=16, transfer=["identity", "sign"], alpha=0.1, per_class=True, cv=2
    ),
    # This loss needs no calibration, which would select the landmarks again on each fold.
    csim.LandmarkClassifier(
        "euclidean", n_nonzero=5, loss="logistic", transfer="identity", alpha=0.1, solver="exact"
    ),
    csim.LandmarkRegressor(),
    csim.LandmarkRegressor("linear", loss="huber", penalty="l1", transfer="identity", alpha=1e-3),
    csim.LandmarkOrdinalRegressor("euclidean", n_landmarks=10, transfer="identity", alpha=1e-3),
    RankerOfTwoQueries("euclidean", n_landmarks=10, transfer="identity", alpha=1e-3),
    csim.DBoostClassifier(n_pairs=20),
    csim.KernelRegressor(),
    csim.NeighborsClassifier(),
    csim.NeighborsClassifier(csim.Precomputed("similarity"), n_neighbors=3),
    csim.PegasosClassifier(),
    csim.PegasosClassifier("logistic"),
    csim.PegasosRegressor(),
    csim.PegasosRegressor("epsilon_insensitive"),
]


def exceptions(estimator):
    if isinstance(estimator, csim.NeighborsClassifier):
        return {}
    reason = (
        "Repeating a row changes the random draws and the measure's constants. Other tests check "
        "the equivalence with those fixed."
    )
    expected = {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    if isinstance(getattr(estimator, "similarity", None), csim.Precomputed):
        expected["check_decision_proba_consistency"] = "It passes no square matrix."
    return expected


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_estimator(estimator, check):
    check(estimator)
