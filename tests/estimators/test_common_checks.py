"""scikit-learn's own checks of its contract."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import csim

# The checks' tiny, unscaled problems are not about convergence.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ESTIMATORS = [
    csim.LandmarkEmbedding(),
    csim.LandmarkEmbedding("gaussian", n_landmarks=7, landmarks="dselect", whiten=True),
    csim.LandmarkEmbedding(csim.Precomputed("similarity")),
    csim.PairEmbedding(n_pairs=8),
    csim.LandmarkClassifier(),
    csim.LandmarkClassifier("manhattan", loss="logistic", transfer="identity", alpha=1e-2),
    csim.LandmarkClassifier(csim.Precomputed("similarity"), transfer="identity", alpha=1e-2),
    csim.PairClassifier(n_pairs=16, transfer=[csim.Ramp(1), "sign"], alpha=1e-2),
    csim.PairClassifier(n_pairs=16, transfer=["identity", "sign"], alpha=1e-2, per_class=True),
    csim.NeighborsClassifier(),
    csim.NeighborsClassifier(csim.Precomputed("similarity"), n_neighbors=3),
    csim.PegasosClassifier(),
    csim.PegasosClassifier("logistic"),
    csim.PegasosRegressor(),
    csim.PegasosRegressor("epsilon_insensitive"),
]


def exceptions(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "Repeating a row changes the random draws, so the models agree only to the solver's "
            "tolerance. test_pegasos.py checks that both reach the same optimum."
        )
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_estimator(estimator, check):
    check(estimator)
