import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics.pairwise import cosine_similarity, linear_kernel

import csim

pytestmark = pytest.mark.native

WIDTH = 60
MEASURES = [
    csim.Linear(),
    csim.Polynomial(),
    csim.Sigmoid(gamma="auto"),
    csim.Gaussian(),
    csim.Laplacian(),
    csim.Cosine(),
    csim.HistogramIntersection(),
    csim.Tanimoto(),
    csim.Euclidean(),
    csim.Euclidean("standardize"),
    csim.SquaredEuclidean(),
    csim.Manhattan(),
    csim.Manhattan(np.arange(WIDTH)),
    csim.Chebyshev(),
    csim.Minkowski(0.7),
    csim.Minkowski(300),
    csim.ChiSquared(),
]


@pytest.mark.parametrize("density", [0.1, 0.6])
@pytest.mark.parametrize("measure", MEASURES, ids=lambda measure: type(measure).__name__)
def test_values_equal_those_of_dense_rows(level, dtype, random, measure, density):
    rows = (random.normal(size=(50, WIDTH)) * (random.random((50, WIDTH)) < density)).astype(dtype)
    rows = np.abs(rows) if isinstance(measure, csim.ChiSquared) else rows
    rows[12] = 0
    X, Y = rows[:15], rows[9:]
    expected = csim.pairwise(X, Y, measure)
    for given in (
        (sparse.csr_array(X), sparse.csc_matrix(Y)),
        (X, sparse.coo_array(Y)),
        (sparse.csr_matrix(X), Y),
    ):
        found = csim.pairwise(*given, measure)
        assert found.dtype == dtype
        slack = 100 * np.finfo(dtype).eps
        assert_allclose(found, expected, rtol=slack, atol=slack * (measure.kind == "similarity"))


@pytest.mark.parametrize("name", ["linear", "euclidean", "gaussian"])
def test_hashed_features_and_many_landmarks(random, name):
    narrow = sparse.csr_array(random.random((2500, 40)) * (random.random((2500, 40)) < 0.1))
    places = np.sort(np.r_[np.arange(20), random.choice(2**40, 20)])
    wide = sparse.csr_array((narrow.data, places[narrow.indices], narrow.indptr), (2500, 2**40))
    expected = csim.pairwise(narrow[:200].toarray(), narrow.toarray(), name)
    assert_allclose(csim.pairwise(wide[:200], wide, name), expected)


def padded(rows, dtype=np.float64):
    return sparse.csr_array(np.pad(np.array(rows, dtype), ((0, 0), (0, 20))))


@pytest.mark.parametrize("repeats", [False, True])
def test_unsorted_rows_of_every_length(random, repeats):
    columns = [random.choice(100, length, replace=repeats) for length in range(80)]
    offsets = np.cumsum([0, *map(len, columns)])
    X = sparse.csr_array((random.random(offsets[-1]), np.concatenate(columns), offsets))
    assert_allclose(
        csim.pairwise(X, None, "chebyshev"), csim.pairwise(X.toarray(), None, "chebyshev")
    )
    assert_array_equal(X.indices, np.concatenate(columns))


def test_cancellation_and_overflow():
    assert_array_equal(csim.pairwise(padded([[1e9, 0], [1e9 + 3, 4]])), [[0, 5], [5, 0]])
    assert csim.pairwise(padded([[0, 0], [3e200, 4e200]]))[0, 1] == pytest.approx(5e200)
    assert csim.pairwise(padded([[3e-200, 0], [0, 4e-200]]))[0, 1] == pytest.approx(5e-200, abs=0)
    with pytest.raises(ValueError, match=r"sample 1 and landmark 1.*overflows float32"):
        csim.pairwise(padded([[1], [1e30]], np.float32), None, "linear")


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_duplicates_are_summed_without_wrapping_or_changing_the_input(form):
    given = sparse.csr_array((np.uint8([100, 200, 3]), [1, 1, 0], [0, 3]), (1, 2)).asformat(form)
    assert csim.pairwise(given, [[3, 0]]) == 300
    assert given.nnz == 3


@pytest.mark.parametrize(
    ("value", "name", "message"),
    [
        (np.nan, "linear", "missing value"),
        (np.inf, "linear", "infinity"),
        (-1, "chi_squared", "-1"),
    ],
)
def test_a_bad_entry_is_named(value, name, message):
    with pytest.raises(ValueError, match=f"{message}.* in row 2, column 1"):
        csim.pairwise(padded([[1, 1], [0, 0], [0, value]]), None, name)


def test_an_index_out_of_range_is_refused():
    with pytest.raises(ValueError, match="must be < 2"):
        csim.pairwise(sparse.csr_array(([1.0], [5], [0, 1]), (1, 2)))


@pytest.mark.parametrize(
    "model",
    [
        csim.LandmarkClassifier(),
        csim.PairClassifier(n_pairs=20),
        csim.DBoostClassifier(n_pairs=20),
        csim.LandmarkRegressor(),
        csim.LandmarkOrdinalRegressor(n_landmarks=30),
        csim.LandmarkRanker(n_landmarks=30),
        csim.NeighborsClassifier(),
        csim.KernelRegressor(),
        csim.PegasosClassifier(alpha=0.01, tol=None),
        csim.PegasosRegressor(alpha=0.01),
    ],
    ids=lambda model: type(model).__name__,
)
def test_estimators_take_an_svmlight_file(random, model):
    y = np.arange(120) % 2
    X = np.c_[y, 1 - y, 0.1 * (random.random((120, 30)) < 0.05)]
    file = io.BytesIO()
    dump_svmlight_file(X, y, file, query_id=np.arange(120) // 10)
    X, y, qid = load_svmlight_file(io.BytesIO(file.getvalue()), query_id=True)
    extra = {"qid": qid} if isinstance(model, csim.LandmarkRanker) else {}
    fitted = clone(model).fit(X, y, **extra)
    assert np.corrcoef(fitted.predict(X), y)[0, 1] > 0.85
    assert_allclose(fitted.predict(X.toarray()), fitted.predict(X), atol=1e-8)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
@pytest.mark.parametrize("radius", [None, 1.0])
def test_pegasos_finds_the_same_optimum_on_sparse_rows(random, loss, radius):
    X = random.random((300, 40)) * (random.random((300, 40)) < 0.1)
    y, weights = X @ random.normal(size=40) > 0.3, random.random(300)
    model = csim.PegasosClassifier(loss, alpha=0.01, radius=radius, tol=None, random_state=0)
    dense, thin = (clone(model).fit(each, y, weights) for each in (X, sparse.csr_array(X)))
    assert_allclose(thin.decision_function(X), dense.decision_function(X), atol=0.05)


@pytest.mark.parametrize("width", [400, 2**63 - 1])
def test_products_of_common_and_rare_features(level, dtype, random, width):
    shares = 1 / np.arange(1, 401)
    dense = (random.normal(size=(300, 400)) * (random.random((300, 400)) < shares)).astype(dtype)
    narrow = sparse.csr_array(dense)
    places = narrow.indices.astype(np.int64) * (width // 400)
    X = sparse.csr_array((narrow.data, places, narrow.indptr), (300, width))
    for measure, peer in ((csim.Linear(), linear_kernel), (csim.Cosine(), cosine_similarity)):
        found = csim.pairwise(X, X[:270], measure, n_jobs=2)
        expected = peer(dense.astype(float), dense[:270].astype(float))
        assert_allclose(found, expected, atol=100 * np.finfo(dtype).eps, rtol=0)
        assert_array_equal(csim.pairwise(X[131:134], X[:270], measure, n_jobs=1), found[131:134])


@pytest.mark.parametrize(("precision", "unit"), [(np.float32, 1e25), (np.float64, 1e200)])
def test_products_beyond_the_range(precision, unit):
    for X in (padded(np.array([[3, 4], [4, 3]]) * each, precision) for each in (unit, 1 / unit)):
        assert csim.pairwise(X, None, csim.Cosine())[0, 1] == pytest.approx(24 / 25)
        assert csim.pairwise(X, None, csim.Tanimoto())[0, 1] == pytest.approx(24 / 26)
