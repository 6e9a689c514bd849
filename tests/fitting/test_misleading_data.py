"""Data that would mislead a fit: wild values, copies, rare classes and rows without weight."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold

import csim
from csim.samples.duplicates import number_copies
from csim.samples.items import Items
from csim.samples.rows import Rows

SMALL = {"n_landmarks": 60, "random_state": 0}


def toy(count, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * random.normal(size=count)


(X, V), (NEW, NEW_V) = toy(500, 0), toy(2000, 1)


@pytest.mark.parametrize("is_landmark", [False, True])
@pytest.mark.parametrize(
    "measure",
    ["gaussian", "euclidean", csim.Manhattan("standardize"), "dtw", "polynomial"],
    ids=str,
)
def test_one_wild_cell(measure, is_landmark, recwarn):
    wild, mask = X.copy(), np.arange(500) % 8 == (7 if is_landmark else 0)
    wild[7, 0] = 1e9
    # With a polynomial, the choice of transfer is close enough to turn on any one sample.
    transfer = "identity" if measure == "polynomial" else "auto"
    model = csim.LandmarkRegressor(measure, transfer=transfer, random_state=0)
    clean, found = (model.fit(A, V, landmark_mask=mask).score(NEW, NEW_V) for A in (X, wild))
    assert found > clean - 0.015
    assert ["rows [7]" in str(each.message) for each in recwarn] == [True] * (measure != "gaussian")


@pytest.mark.parametrize("rows", [[7], slice(None, None, 25)], ids=["one", "periodic"])
@pytest.mark.parametrize("measure", ["euclidean", "sqeuclidean", "gaussian", "dtw"])
@pytest.mark.filterwarnings("ignore:The samples in rows")
def test_sentinels_where_nothing_is_searched(measure, rows):
    wild = X.copy()
    wild[rows, 0] = -9999
    model = csim.LandmarkClassifier(measure, transfer="identity", alpha=1e-3, **SMALL)
    y, new_y = X[:, 0] + X[:, 1] > 0, NEW[:, 0] + NEW[:, 1] > 0
    clean, found = (model.fit(A, y).score(NEW, new_y) for A in (X, wild))
    assert found > clean - 0.03


def test_far_samples_that_are_a_class_are_kept(tmp_path):
    far, y = X + 1e6 * (np.arange(500) < 3)[:, None], np.arange(500) < 3
    model = csim.LandmarkClassifier("euclidean", transfer="log", alpha=1e-3, **SMALL).fit(far, y)
    csim.save(model, tmp_path / "model")
    new = np.r_[NEW[:50], NEW[:50] + 1e6]
    assert_array_equal(csim.load(tmp_path / "model").predict(new), np.arange(100) >= 50)


@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize("column", [0, 3], ids=["varying", "constant"])
def test_gamma_overlooks_a_wild_cell(container, column):
    wild = np.c_[X, np.zeros(500)]
    wild[7, column] = -1e9
    model = csim.LandmarkEmbedding("gaussian", n_landmarks=1).fit(container(wild))
    assert model.similarity_.gamma_ == pytest.approx(1 / X.var(axis=0).sum(), rel=0.01)


def test_heavy_tails_are_not_wild(random):
    tails = random.lognormal(0, 1.5, (500, 4))
    model = csim.LandmarkEmbedding("gaussian", n_landmarks=1).fit(tails)
    assert model.similarity_.gamma_ == pytest.approx(1 / tails.var(axis=0).sum())


@pytest.mark.parametrize("loss", ["huber", "epsilon_insensitive", "auto"])
def test_wild_targets(loss, recwarn):
    wild = V.copy()
    wild[3], wild[9] = 1e9, -999_999
    model = csim.LandmarkRegressor("gaussian", transfer="identity", loss=loss, **SMALL)
    clean, found = (model.fit(X, y).score(NEW, NEW_V) for y in (V, wild))
    assert found > clean - 0.02
    assert ["y has 1e+09 in row 3" in str(each.message) for each in recwarn] == [True] * (
        loss == "auto"
    )


def test_a_weighted_mean_warns_of_a_wild_target():
    with pytest.warns(match="y has 1e.09 in row 3"):
        csim.KernelRegressor().fit(X, np.where(np.arange(500) == 3, 1e9, V))


def test_the_squared_loss_keeps_a_wild_target_if_it_is_named():
    wild = np.where(np.arange(500) == 3, 1e9, V)
    model = csim.LandmarkRegressor("linear", transfer="identity", loss="squared", alpha=1, **SMALL)
    assert model.fit(X, wild).predict(X).mean() == pytest.approx(wild.mean())


@pytest.mark.parametrize(
    ("measure", "options"),
    [("gaussian", {}), ("dtw", {"cv": 3}), (csim.Precomputed("distance"), {"alpha": 1e-4})],
    ids=str,
)
def test_copies_do_not_pass_for_skill(random, measure, options):
    samples, y = np.repeat(X[:60], 4, axis=0), np.repeat(random.integers(2, size=60), 4)
    new = NEW
    if isinstance(measure, csim.Precomputed):
        samples, new = csim.pairwise(samples), csim.pairwise(NEW, samples)
    model = csim.LandmarkClassifier(
        measure, transfer=csim.Exponential(9), random_state=0, **options
    )
    assert log_loss(random.integers(2, size=2000), model.fit(samples, y).predict_proba(new)) < 0.75
    assert model.cv_results_ is None or model.cv_results_["mean_test_score"].max() < 0.7


class Thing:
    def __init__(self, number):
        self.number = number


@pytest.mark.parametrize(
    "make",
    [
        lambda n: Rows(np.c_[n, -0.0 * (np.arange(len(n)) % 2), n % 2, np.ones((len(n), 9))]),
        lambda n: Rows(csr_array(np.eye(30, dtype=np.float32)[n] * (n > 0)[:, None])),
        lambda n: Items([str(each) for each in n]),
        lambda n: Items([{"a": [each, {1}]} for each in n]),
        lambda n: Items([np.arange(each) for each in n]),
        lambda n: Items([*map(Thing, n)]),
        lambda n: Items(pd.DataFrame({"n": n, "gap": np.nan})),
    ],
)
def test_equal_samples_of_any_kind_are_found(make):
    assert_array_equal(number_copies(make(np.arange(70) % 30)), np.arange(70) % 30)
    assert number_copies(make(np.arange(30))) is None


def test_repeats_that_new_samples_will_share_are_learned(random):
    cells, table = random.integers(6, size=(600, 2)), random.integers(2, size=(6, 6))
    y = table[*cells.T]
    model = csim.LandmarkClassifier("manhattan", n_landmarks=200, random_state=0).fit(cells, y)
    assert log_loss(y, model.predict_proba(cells)) < 0.1


def test_nearly_constant_scores_give_no_certainty(random):
    """The folds' intercepts happen to agree with their labels, and the last fit's is larger."""
    y = np.arange(100) % 2
    scores = 1e-5 * (2 * y - 1 + random.normal(size=100))[:, None]
    task, labels = csim.tasks.Classes.read(y, 100, loss="squared_hinge")
    found = task.calibrated(scores, labels).probabilities(np.array([[0.05]]))
    assert_allclose(found, 0.5, atol=0.02)


def test_a_rare_class():
    def draw(count, positives, seed):
        random = np.random.default_rng(seed)
        y = random.permutation(count) < positives
        return random.normal(size=(count, 5)) + 2.2 * np.outer(y, [1, 1, 0, 0, 0]), y

    training, (new, y) = draw(3000, 12, 0), draw(3000, 500, 1)
    models = csim.LandmarkClassifier("euclidean", transfer="log", **SMALL), LogisticRegression()
    ours, theirs = (roc_auc_score(y, m.fit(*training).decision_function(new)) for m in models)
    assert ours > theirs - 0.02


def test_the_choice_goes_by_the_log_loss_whatever_the_labels_names():
    y = np.digitize(V, [-0.5, 0.5])
    first, second = (
        csim.LandmarkClassifier("euclidean", **SMALL).fit(X, labels)
        for labels in (y, np.array(["c", "a", "b"])[y])
    )
    results = first.cv_results_
    assert (
        first.alpha_ == second.alpha_ == results["param_alpha"][results["mean_test_loss"].argmin()]
    )
    assert results["mean_test_loss"].min() == pytest.approx(
        log_loss(np.digitize(NEW_V, [-0.5, 0.5]), first.predict_proba(NEW)), rel=0.25
    )
    assert_allclose(second.predict_proba(NEW)[:, [2, 0, 1]], first.predict_proba(NEW), atol=1e-6)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score", "roc_auc_ovr", "roc_auc"])
def test_a_class_with_fewer_members_than_folds(scoring):
    y = np.r_[X[:80, 0] > 0, 2] if scoring != "roc_auc" else np.arange(81) < 2
    if scoring == "neg_brier_score":
        y = X[:81, 0] >= np.sort(X[:81, 0])[-3]
    model = csim.LandmarkClassifier("linear", transfer="identity", scoring=scoring, **SMALL)
    assert np.isfinite(model.fit(X[:81], y).cv_results_["mean_test_score"]).all()
    assert model.score(X[:81], y) > 0.9


@pytest.mark.parametrize(
    "scoring", ["precision", lambda model, X, y: precision_score(y, model.predict(X))]
)
def test_class_weights_shape_the_fit_but_not_the_score(scoring):
    fixed = {"landmarks": NEW[:9], "transfer": "identity", "solver": "exact", "cv": KFold(3)}
    model = csim.LandmarkClassifier(csim.Gaussian(0.3), class_weight={0: 1, 1: 6}, **fixed)
    search = GridSearchCV(model, {"alpha": [1, 0.01]}, scoring=scoring, cv=KFold(3)).fit(X, V > 1)
    model.set_params(alpha=[1, 0.01], scoring=scoring).fit(X, V > 1)
    assert_allclose(*(each.cv_results_["mean_test_score"] for each in (model, search)), atol=0.01)


@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier(n_landmarks=9, random_state=0),
        csim.LandmarkRegressor(
            "gower", loss="huber", landmarks="dselect", n_landmarks=9, random_state=0
        ),
        csim.LandmarkOrdinalRegressor(
            csim.Euclidean("standardize"), cv=2, n_landmarks=9, random_state=0
        ),
        csim.LandmarkRanker("gaussian", n_landmarks=9, transfer="log", random_state=0),
        csim.LandmarkRegressor(csim.Precomputed("distance"), n_landmarks=9, random_state=0),
        csim.PairClassifier("gaussian", n_pairs=4, alpha=0.1, random_state=0),
        csim.DBoostClassifier(n_pairs=4, random_state=0),
        csim.KernelRegressor(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_rows_of_weight_0_are_as_if_absent(model, random):
    kept, samples, y = random.random(120) < 0.5, X[:120].copy(), np.digitize(V[:120], [-0.5, 0.5])
    samples[~kept, 0] *= 1e6
    both, new = [samples, samples[kept]], [NEW[:20], NEW[:20]]
    if isinstance(model.similarity, csim.Precomputed):
        both, new = [csim.pairwise(A) for A in both], [csim.pairwise(NEW[:20], A) for A in both]
    queries = np.arange(120) // 12
    ids = [{"qid": each} if hasattr(model, "k") else {} for each in (queries, queries[kept])]
    padded = clone(model).fit(both[0], y, sample_weight=1.0 * kept, **ids[0])
    plain = clone(model).fit(both[1], y[kept], **ids[1])
    assert_array_equal(padded.landmark_indices_, np.flatnonzero(kept)[plain.landmark_indices_])
    assert_allclose(padded.predict(new[0]), plain.predict(new[1]), atol=1e-9)


@pytest.mark.parametrize("kind", [csim.LandmarkClassifier, csim.LandmarkRegressor])
@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_rows_does_not_matter(kind, seed):
    samples, values = toy(60, seed)
    y, order = np.digitize(values, [0]), np.random.default_rng(seed).permutation(60)
    model = kind(
        n_landmarks="all", transfer=csim.Exponential(2), alpha=0.01, solver="exact", tol=1e-12
    )
    model.set_params(similarity=csim.TableDistance())
    first, second = (clone(model).fit(samples[rows], y[rows]) for rows in (np.arange(60), order))
    assert_allclose(first.explain(NEW).scores, second.explain(NEW).scores, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [csim.LandmarkClassifier(), csim.LandmarkRegressor(), csim.LandmarkEmbedding(whiten=True)],
    ids=str,
)
def test_an_impossible_fit_is_refused_before_any_pair_is_compared(model):
    def never(_sample, _landmark):
        raise AssertionError

    model.set_params(similarity=csim.Function(never, "distance"), n_landmarks="all")
    with pytest.raises(MemoryError, match=r"900000 x 900000.*fewer landmarks"):
        model.fit(np.zeros(900_000), np.arange(900_000) % 2)
