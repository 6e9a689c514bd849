import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.compose import make_column_selector
from sklearn.model_selection import GridSearchCV, cross_val_score

import csim
from csim import Combined


def numbers(count=60, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 6))


def two_parts(weights="equal", first=slice(0, 3), second=slice(3, None)):
    return Combined([("a", csim.Euclidean(), first), ("b", csim.Cosine(), second)], weights)


def off_diagonal(values):
    return values[~np.eye(len(values), dtype=bool)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.usefixtures("level")
def test_the_sum_follows_its_formula(dtype):
    X, Y = numbers(700), numbers(203, 1)
    distances, cosines = cdist(X[:, :3], Y[:, :3]), 1 - cdist(X[:, 3:], Y[:, 3:], "cosine")
    usual_distance = off_diagonal(cdist(Y[:, :3], Y[:, :3])).mean()
    usual_cosine = off_diagonal(1 - cdist(Y[:, 3:], Y[:, 3:], "cosine")).mean()
    first = np.exp(-distances / usual_distance) / (1 - np.exp(-1))
    second = (cosines - min(usual_cosine, 0)) / (1 - usual_cosine)
    found = csim.pairwise(X, Y, two_parts({"a": 3, "b": 1}), dtype=dtype)
    assert_allclose(found, 0.75 * first + 0.25 * second, atol=2e-4 if dtype == np.float32 else 1e-7)


def test_units_and_one_wild_cell_hardly_matter():
    X, measure = numbers(), Combined([("a", "euclidean", [0, 1]), ("b", "linear", [2, 3])])
    expected = csim.pairwise(X, None, measure)
    assert_allclose(
        csim.pairwise(X * [1e6, 1e6, 1e-5, 1e-5, 1, 1], None, measure), expected, atol=1e-6
    )
    X[0, 0] = 1e12
    assert np.abs(csim.pairwise(X, None, measure) - expected)[1:, 1:].max() < 0.35


def test_every_container_and_way_to_name_columns():
    X, names = numbers(), [*"uvwxyz"]
    expected, frame = csim.pairwise(X, None, two_parts()), pd.DataFrame(X, columns=names)
    by_name = two_parts("equal", ["u", "v", "w"], slice("x", "z"))
    others = frame, pl.from_pandas(frame), pa.table(frame), frame.to_dict("records")
    for given in (*others, frame[names[::-1]][[*"uvwxyz"]]):
        assert_allclose(csim.pairwise(given, None, by_name), expected, atol=1e-7)
    by_number = two_parts("equal", np.arange(6) < 3, [-3, -2, -1])
    for given in (X.tolist(), sparse.csr_array(X), X.astype(object), *others):
        assert_allclose(csim.pairwise(given, None, by_number), expected, atol=1e-7)
    selecting = two_parts("equal", make_column_selector("[u-w]"), pd.Index([*"xyz"]))
    assert_allclose(csim.pairwise(frame[names[::-1]], frame, selecting), expected, atol=1e-7)


def records(count, seed=0):
    random = np.random.default_rng(seed)
    y, size = random.normal(size=count), random.normal(size=count)
    words = np.array(["quiet", "small", "plain", "bright", "heavy", "round", "spare", "woven"])
    frame = pd.DataFrame(
        {
            "id": [f"A-{k:05}" for k in range(count)],
            "title": [
                " ".join([*random.choice(words, 4), "wool" if own > 0 else "steel"]) for own in y
            ],
            "curve": [np.sin(np.arange(8 + k % 3) + own) for k, own in enumerate(size)],
            "price": y + random.normal(size=count),
            "kind": random.choice(["a", "b", None], count),
        }
    )
    return frame, np.sign(y) + size / 2


RECORD_PARTS = [
    ("title", "auto", "title"),
    ("curve", csim.DTW(), "curve"),
    (
        "rest",
        Combined([("price", csim.Gaussian(), "price"), ("kind", "auto", "kind")]),
        ["price", "kind"],
    ),
]


def test_records_with_many_kinds_of_parts(tmp_path):
    (X, y), (new, truth) = records(150), records(100, 1)
    X.loc[3, "title"] = None
    model = csim.LandmarkRegressor(Combined(RECORD_PARTS), random_state=0).fit(X, y)
    assert model.score(new, truth) > 0.85
    assert type(model.similarity_.parts_["title"]) is csim.NGrams
    assert sum(model.similarity_.weights_.values()) == pytest.approx(1)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[0] == 0
    pd.testing.assert_frame_equal(model.landmarks_, X)
    csim.save(model, tmp_path / "model")
    for copy in (csim.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.predict(new[new.columns[::-1]]), model.predict(new), atol=1e-9)
        assert copy.similarity_.weights_ == model.similarity_.weights_
    again = csim.LandmarkRegressor(model.similarity_, random_state=0).fit(X, y)
    assert_allclose(again.predict(new), model.predict(new))


class Counting:
    calls = 0

    def __call__(self, samples, landmarks):
        Counting.calls += 1
        return cdist(samples, landmarks)


@pytest.mark.parametrize("n_noisy", [1, 200])
@pytest.mark.parametrize("has_classes", [False, True])
def test_noise_gets_no_weight_and_is_never_computed(n_noisy, has_classes):
    X = np.random.default_rng(n_noisy).normal(size=(300, 2 + n_noisy))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + np.random.default_rng(5).normal(0, 0.3, 300)
    noise = csim.Function(Counting(), "distance", symmetric=True, batched=True)
    measure = Combined([("noise", noise, slice(2, None)), ("signal", "euclidean", [0, 1])])
    make = csim.LandmarkClassifier if has_classes else csim.LandmarkRegressor
    model = make(measure, random_state=0).fit(X, y > 0 if has_classes else y)
    assert model.similarity_.weights_ == {"noise": 0, "signal": 1}
    Counting.calls = 0
    model.predict(X)
    assert Counting.calls == 0


def test_parts_that_matter_only_together_are_kept():
    X = numbers(400)
    parts = [(str(k), "euclidean", k) for k in range(4)]
    y = X[:, 0] + np.sign(X[:, 1] * X[:, 2])
    model = csim.LandmarkRegressor(Combined(parts), random_state=0).fit(X, y)
    assert [weight > 0 for weight in model.similarity_.weights_.values()] == [True] * 3 + [False]


def test_without_labels_the_weights_are_equal():
    X = numbers()
    embedding = csim.LandmarkEmbedding(two_parts("learn"), random_state=0)
    assert embedding.fit(X).similarity_.weights_ == {"a": 0.5, "b": 0.5}
    assert embedding.fit(X, X[:, 0] > 0).similarity_.weights_["a"] > 0.9


def test_precomputed_layers_act_as_their_measures(tmp_path):
    X, new = numbers(90), numbers(20, 1)
    y, weights = X[:, 0] + X[:, 3] ** 2, np.arange(90) % 9

    def layers(rows):
        return np.dstack([cdist(rows[:, :3], X[:, :3]), cdist(rows[:, 3:], X[:, 3:])])

    given = Combined([("a", csim.Precomputed("distance")), ("b", csim.Precomputed("distance"))])
    native = Combined([("a", "euclidean", slice(3)), ("b", "euclidean", slice(3, 6))])
    fixed = {"n_landmarks": 30, "transfer": "identity", "alpha": 1e-4, "random_state": 0}
    model = csim.LandmarkRegressor(given, **fixed).fit(layers(X), y, weights)
    expected = csim.LandmarkRegressor(native, **fixed).fit(X, y, weights).predict(new)
    assert_allclose(model.predict(layers(new)), expected, atol=1e-2)
    csim.save(model, tmp_path / "model")
    only = layers(new)[:, model.landmark_indices_]
    assert_allclose(csim.load(tmp_path / "model").predict(only), model.predict(layers(new)))
    plain = X[:, 0] + X[:, 3]
    assert cross_val_score(csim.LandmarkRegressor(given), layers(X), plain, cv=3).mean() > 0.7
    columns = [(n, csim.Precomputed("distance", square=False), k) for n, k in (("b", 1), ("a", 0))]
    model = csim.LandmarkRegressor(Combined(columns), random_state=0).fit(layers(X)[:, :40], plain)
    assert model.score(layers(new)[:, :40], new[:, 0] + new[:, 3]) > 0.7


def test_a_grid_search_reaches_the_parts():
    X = numbers()
    parts = [("a", "gaussian", [0, 1]), ("b", csim.Minkowski(), [2])]
    model = csim.LandmarkRegressor(Combined(parts, "equal"), transfer="identity", alpha=1e-3)
    grid = {"similarity__a__gamma": [1e3, 0.2], "similarity__b": [csim.Linear()]}
    best = GridSearchCV(model, grid, cv=2).fit(X, np.sin(X[:, 0])).best_estimator_
    assert best.get_params()["similarity__a__gamma"] == best.similarity_.parts_["a"].gamma_ == 0.2
    assert type(best.similarity_.parts_["b"]) is csim.Linear
    assert parts[0][1] == "gaussian"
    with pytest.raises(ValueError, match="Invalid parameter 'c'"):
        clone(model).set_params(similarity__c__gamma=1)


@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkRegressor(transfer="identity"),
        csim.LandmarkClassifier(transfer=csim.Exponential(2), n_landmarks=30),
        csim.LandmarkClassifier(n_cells=3),
        csim.PairClassifier(n_pairs=10, transfer=csim.Ramp(2), per_class=True),
    ],
)
def test_the_parts_add_up_to_the_score(model):
    X = numbers(150)
    model = clone(model).set_params(similarity=two_parts(), random_state=0)
    explained = model.fit(X, np.digitize(X[:, 0] + X[:, 3], [-1, 1])).explain(X[:20])
    rest = explained.scores - explained.parts["a"] - explained.parts["b"]
    if getattr(model, "n_cells_", 1) == 1:
        assert_allclose(rest, np.broadcast_to(rest[0], rest.shape), atol=1e-7)
    # Each part follows the column that it has.
    top = [np.atleast_2d(explained.parts[name].T)[-1] for name in "ab"]
    assert min(np.corrcoef(top[0], X[:20, 0])[0, 1], np.corrcoef(top[1], X[:20, 3])[0, 1]) > 0.5
    assert repr(explained).split()[:4] == ["sample", "score", "a", "b"]


def test_functions_are_handed_to_load(tmp_path):
    def gap(a, b):
        return abs(a - b)

    X, own = numbers(30), csim.Function(gap, "distance")
    measure = Combined([("own", own, 0), ("rest", "auto", [1, 2])], "equal")
    model = csim.LandmarkRegressor(measure, random_state=0).fit(X, X[:, 0])
    csim.save(model, path := tmp_path / "model")
    for given in (measure, {"own": gap}, own, gap):
        assert_array_equal((loaded := csim.load(path, given)).predict(X), model.predict(X))
    assert_array_equal(clone(loaded).fit(X, X[:, 0]).predict(X), model.predict(X))
    with pytest.raises(ValueError, match=r"The parts \['own'\] use your own functions"):
        csim.load(path)


def test_equal_samples_share_a_fold_whatever_their_ids():
    X = np.c_[np.repeat(numbers(40), 4, axis=0), np.arange(160)]
    y = np.repeat(np.random.default_rng(1).normal(size=40), 4)
    model = csim.LandmarkRegressor(two_parts("learn", [0, 1, 2], [3, 4, 5]), random_state=0)
    assert model.fit(X, y).cv_results_["mean_test_score"].max() < 0.2


_MATRIX = csim.Precomputed("distance")


@pytest.mark.parametrize(
    ("parts", "weights", "message"),
    [
        ([], "learn", "parts must be a list of"),
        ([csim.Cosine()], "learn", "parts must be a list of"),
        ([("a", "linear"), ("a", "linear")], "learn", "Two parts are named 'a'"),
        ([("a__b", "linear")], "learn", "can't be named 'a__b'"),
        ([("a", "nothing")], "learn", "In part 'a': similarity must be"),
        ([("a", "linear")], {"b": 1}, "weights must be"),
        ([("a", "linear")], {"a": -1}, "at least 0"),
        ([("a", "linear")], {"a": 0}, "All the weights are 0"),
        ([("a", "linear", 6)], "learn", "In part 'a': There is no column 6"),
        ([("a", "linear", "price")], "learn", "the columns have no names"),
        ([("a", "linear", slice(9, 12))], "learn", "names none of the 6 columns"),
        ([("a", "linear", [True])], "learn", "The mask has 1 entries"),
        ([("a", "chi_squared", [1, 2])], "learn", "In part 'a': Negative values"),
        ([("a", _MATRIX), ("b", "linear")], "learn", "no columns for other parts"),
        ([("a", _MATRIX), ("b", _MATRIX)], "learn", r"np.stack\(matrices, axis=-1\)"),
    ],
)
def test_bad_parts_are_named(parts, weights, message):
    with pytest.raises(ValueError, match=message):
        csim.LandmarkRegressor(Combined(parts, weights)).fit(numbers(), np.arange(60))


def test_new_samples_need_the_same_columns():
    model = csim.LandmarkRegressor(two_parts()).fit(numbers(), np.arange(60))
    with pytest.raises(ValueError, match="X has 5 features, but had 6"):
        model.predict(numbers()[:, :5])


def test_free_text_gets_a_part_and_ids_do_no_harm():
    (X, y), (new, truth) = records(200), records(100, 1)
    order, columns = np.argsort(y), ["id", "title", "price", "kind"]
    # Sorted by the target, the ids' digits would seem to tell it.
    X, y = X.iloc[order].assign(id=X.id.to_numpy())[columns], y[order]
    with pytest.warns(UserWarning, match="'id' is read as a category"):
        model = csim.LandmarkClassifier(random_state=0).fit(X, y > 0)
    assert [*model.similarity_.weights_] == ["table", "title"]
    without = csim.LandmarkClassifier(random_state=0).fit(X[columns[1:]], y > 0)
    assert_allclose(model.predict_proba(new[columns]), without.predict_proba(new[columns[1:]]))
    assert model.score(new[columns], truth > 0) > 0.9
    for given in (pl.from_pandas(X[columns[1:]]), X[columns[1:]].to_numpy()):
        same = csim.LandmarkClassifier(random_state=0).fit(given, y > 0)
        assert_allclose(same.coef_, without.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("cell", "is_text"),
    [
        (lambda k, w: f"{w[0]} {w[1]} {w[2]}", True),
        (lambda k, w: "".join(chr(0x4E00 + (7 * k + j) % 900) for j in range(9)), True),
        (lambda k, w: f"Customer order {k}", False),
        (lambda k, w: f"{k * 2654435761:x}-beef-{w[0]}", False),
        (lambda k, w: f"Mon Mar {k % 28} 20{k % 21:02}", False),
        (lambda k, w: f"North {'abcdefghijklmnopqrstuvwxyz'[k % 26]}ville", False),
    ],
)
@pytest.mark.filterwarnings("ignore:Column")
def test_what_counts_as_text(cell, is_text):
    words = np.random.default_rng(0).choice([c + "ing" for c in "bdkprstwz"], (200, 3))
    X = pd.DataFrame({"x": np.arange(200.0), "weights": [*map(cell, range(200), words)]})
    measure = csim.LandmarkEmbedding().fit(X).similarity_
    assert isinstance(measure, Combined) == is_text
    declared = csim.LandmarkEmbedding().fit(X.astype({"weights": "category"})).similarity_
    assert isinstance(declared, csim.TableDistance)
