import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

import csim
from tests.reference import linear


@pytest.fixture(params=["singles", "pairs", "per class"])
def make(request):
    """Each kind of classifier, seeded."""
    if request.param == "singles":
        return partial(csim.LandmarkClassifier, random_state=0)
    per_class = request.param == "per class"
    return partial(csim.PairClassifier, n_pairs=48, per_class=per_class, random_state=0)


def test_handwritten_digits(make, digits):
    X, X_test, y, y_test = digits
    model = make("euclidean", n_landmarks=200, dtype=np.float32).fit(X, y)
    assert model.score(X_test, y_test) > 0.955


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic", "perceptron", "squared"])
def test_every_loss_learns(make, loss, blobs):
    assert make(loss=loss).fit(*blobs).score(*blobs) > 0.85


@pytest.mark.parametrize("whiten", [True, False])
def test_scores_are_linear_in_the_embedding(whiten, blobs):
    X, y = blobs
    model = csim.LandmarkClassifier(transfer=csim.Exponential(2), whiten=whiten, random_state=0)
    expected = model.fit(X, y).embedding_.transform(X) @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(X), expected, atol=1e-9)
    assert_array_equal(model.landmarks_, X[model.landmark_indices_])


def test_each_class_is_scored_on_its_own_pairs(blobs):
    X, y = blobs
    model = csim.PairClassifier("manhattan", n_pairs=7, transfer="identity", random_state=0).fit(
        X, y
    )
    values = -csim.pairwise(X, model.landmarks_, "manhattan")
    features = (values[:, model.pairs_[:, 0]] - values[:, model.pairs_[:, 1]]).reshape(90, 3, 7)
    expected = (features * model.coef_).sum(axis=2) + model.intercept_
    assert_allclose(model.decision_function(X), expected, atol=1e-9)


@pytest.mark.parametrize("per_class", [False, True])
def test_own_pairs_serve_all_classes(per_class, blobs):
    X, y = blobs
    model = csim.PairClassifier(pairs=(X[:20], X[1:21]), per_class=per_class, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.85
    assert model.coef_.shape == (3, 20)


def test_the_papers_problem(blobs):
    X, y = blobs[0], np.where(blobs[1] == 0, 1, -1)
    plain = {"transfer": "identity", "whiten": False, "fit_intercept": False, "tol": 1e-4}
    model = csim.LandmarkClassifier(
        "gaussian", n_landmarks=8, loss="logistic", alpha=0, radius=3, random_state=0, **plain
    ).fit(X, y)
    features = model.embedding_.transform(X)
    best = linear.smooth_optimum("logistic", features, y, 0, radius=3, intercept=False)
    assert model.intercept_ == 0
    assert np.linalg.norm(model.coef_) <= 3 + 1e-9
    assert linear.objective("logistic", features, y, 0, model.coef_, 0) < 1.01 * best


def test_probabilities(make, blobs):
    X, y = blobs
    assert not hasattr(make(loss="hinge"), "predict_proba")
    binary = make(loss="logistic").fit(X, y == 0)
    assert_allclose(binary.predict_proba(X)[:, 1], expit(binary.decision_function(X)))
    model = make(loss="logistic").fit(X, y)
    each = expit(model.decision_function(X))
    assert_allclose(model.predict_proba(X), each / each.sum(axis=1, keepdims=True))


def test_string_labels_and_a_class_of_one(make, blobs):
    X, y = np.vstack([blobs[0], np.full(4, -9)]), np.array(["c", "a", "d", "b"])[[*blobs[1], 3]]
    model = make(loss="logistic", alpha=1e-2, n_landmarks=10).fit(X, y)
    assert list(model.classes_) == ["a", "b", "c", "d"]
    assert 90 in model.landmark_indices_
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    assert model.score(X, y) > 0.8


def test_a_class_of_zero_weight_keeps_its_column_and_is_never_predicted(make, blobs):
    X, y = blobs
    model = make(loss="logistic", class_weight={1: 0}).fit(X, y)
    assert_array_equal(model.predict_proba(X)[:, 1], 0)
    assert 1 not in y[model.landmark_indices_]
    assert model.score(X[y != 1], y[y != 1]) > 0.9


def test_class_weights_are_sample_weights(make, blobs):
    X, y = blobs
    weighted = make().fit(X, y, sample_weight=np.where(y == 2, 30, 1))
    assert_array_equal(make(class_weight={2: 30}).fit(X, y).coef_, weighted.coef_)


@pytest.mark.parametrize("measure", ["auto", "gaussian", "laplacian"])
@pytest.mark.parametrize("last", [1.0, 5.0])
def test_equal_rows(make, measure, last, dtype):
    X = np.array([[1.0, 0.1]] * 5 + [[last, 0.1]], dtype)
    scores = make(measure).fit(X, [0, 0, 0, 0, 0, 1]).decision_function(X)
    assert np.isfinite(scores).all()
    assert_array_equal(scores > 0, X[:, 0] > 1)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_a_distance_does_not_matter(make, unit, blobs, dtype):
    X = (blobs[0] * unit).astype(dtype)
    assert make("euclidean").fit(X, blobs[1]).score(X, blobs[1]) > 0.85


@pytest.mark.native
def test_a_row_does_not_depend_on_its_batch(make, blobs, level):
    X, y = blobs
    model = make("gaussian", alpha=0.1, cv=2).fit(X, y)
    beside = model.decision_function([X[0], np.full(4, 1e6)])
    assert_array_equal(model.decision_function(X[:1]), beside[:1])
    assert model.predict(X[:0]).shape == (0,)


def test_results_do_not_depend_on_threads(make, digits):
    X, _, y, _ = digits
    models = (make("euclidean", n_landmarks=100, n_jobs=n) for n in (1, 2))
    one, two = (model.fit(X, y % 3).decision_function(X) for model in models)
    assert_array_equal(one, two)


def test_prediction_never_holds_all_similarities(make, random):
    X = random.normal(size=(200_000, 2))
    model = make(n_landmarks=400, alpha=0.1).fit(X[:600], np.arange(600) % 3)
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.15 * len(X) * len(model.landmarks_) * 8


@pytest.fixture(scope="module")
def other_process():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_copies_behave_alike(make, blobs, other_process):
    X, y = blobs
    model = make(csim.Minkowski(3), n_landmarks=12, landmarks="farthest", loss="hinge", alpha=0.1)
    expected = model.fit(X, y).decision_function(X)
    assert_array_equal(clone(model).fit(X, y).decision_function(X), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), expected)
    fitted = other_process.submit(clone(model).fit, X, y).result()
    assert_array_equal(fitted.decision_function(X), expected)


def test_a_grid_search_reaches_into_a_named_measure(blobs):
    model = csim.LandmarkClassifier("gaussian", transfer="identity", alpha=0.01, random_state=0)
    search = GridSearchCV(model, {"similarity__gamma": [1e4, 0.1]}, error_score="raise")
    assert search.fit(*blobs).best_estimator_.similarity_.gamma_ == 0.1


def test_a_failed_fit_keeps_the_model(make, blobs):
    X, y = blobs
    model = make().fit(X, y)
    expected = model.decision_function(X)
    with pytest.raises(ValueError, match="only one class"):
        model.fit(X[:, :2], np.zeros(90))
    assert_array_equal(model.decision_function(X), expected)


def test_stopping_early_warns(make, blobs):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        make(max_iter=1, loss="squared_hinge").fit(*blobs)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_landmarks", 0),
        ("n_landmarks", 2.5),
        ("landmarks", "kmeans"),
        ("landmarks", None),
        ("transfer", "relu"),
        ("transfer", []),
        ("loss", "epsilon_insensitive"),
        ("penalty", "l3"),
        ("alpha", -1),
        ("alpha", "best"),
        ("radius", 0),
        ("fit_intercept", "yes"),
        ("solver", "adam"),
        ("whiten", "yes"),
        ("max_iter", 0),
        ("tol", -1),
        ("cv", 1),
        ("scoring", "luck"),
        ("class_weight", "even"),
        ("dtype", "int8"),
        ("n_jobs", 0),
        ("random_state", -1),
        ("verbose", "loud"),
    ],
)
def test_a_bad_parameter_is_named(make, name, value, blobs):
    with pytest.raises(ValueError, match=name):
        make(**{name: value}).fit(*blobs)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.arange(89) % 2}, "90 and 89"),
        ({"y": np.linspace(0, 1, 90)}, "continuous"),
        ({"y": np.array(["a", "b"] * 44 + ["a", None])}, "row 89"),
        ({"sample_weight": -np.ones(90)}, "sample 0 the weight -1"),
        ({"sample_weight": np.arange(90) % 3 == 0}, "one class with a weight"),
        ({"groups": [1, 2]}, "groups"),
        ({"landmark_mask": np.zeros(90, bool)}, "names no sample"),
    ],
)
def test_bad_training_data_is_named(make, arguments, message, blobs):
    with pytest.raises(ValueError, match=message):
        make().fit(blobs[0], **{"y": blobs[1]} | arguments)
