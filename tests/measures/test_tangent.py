import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter, rotate
from scipy.spatial.distance import cdist

import csim
from csim.measures import tangent
from tests.reference import tangent as reference

pytestmark = pytest.mark.native

TANGENT = csim.TangentDistance()


@pytest.fixture
def images(digits):
    return digits[0][:50].reshape(-1, 8, 8)


def tolerance(dtype):
    return 2e-4 if dtype == np.float32 else 1e-9


@pytest.mark.usefixtures("level")
@pytest.mark.parametrize("sides", [1, 2])
class TestAgainstLeastSquares:
    def check(self, X, Y, dtype, atol=0, **settings):
        X, Y = X.astype(dtype), Y.astype(dtype)
        found = csim.pairwise(X, Y, csim.TangentDistance(**settings))
        assert found.dtype == dtype
        assert_allclose(found, reference.matrix(X, Y, **settings), tolerance(dtype), atol)

    def test_digits(self, images, sides, dtype):
        self.check(images[:15], images[15:], dtype, sides=sides)

    @pytest.mark.parametrize("shape", [(5, 11), (17, 6), (1, 40), (30, 2), (2, 2), (1, 1)])
    @pytest.mark.parametrize("sigma", [0, 0.75, 1.3])
    def test_any_shape(self, shape, sigma, sides, dtype, random):
        X, Y = random.normal(size=(2, 5, *shape))
        self.check(X, Y, dtype, atol=1e-12, sides=sides, sigma=sigma)

    @pytest.mark.parametrize("names", [[], *zip(reference.NAMES), ("thicken", "shift_y", "shear")])
    def test_any_transformations(self, names, images, sides, dtype):
        self.check(images[:3], images[3:9], dtype, sides=sides, transformations=names)

    @pytest.mark.parametrize("noise", [1, 1e-1, 1e-2, 1e-3])
    def test_close_images(self, noise, images, sides, dtype, random):
        close = images[:9] + noise * random.normal(size=(9, 8, 8))
        self.check(close, images[:9], dtype, sides=sides)

    def test_a_background(self, images, sides, dtype):
        self.check(images[:4, 1:] - 3, images[4:9, 1:] - 3, dtype, sides=sides, background=-3)

    def test_far_from_zero(self, images, sides, dtype):
        self.check(images[:5] + 30_000, images[5:12] + 30_000, dtype, sides=sides)

    def test_parallel_planes(self, images, sides, dtype):
        self.check(images[:6] + 2, images[:6], dtype, sides=sides)
        self.check(images[:6] * 2, images[:6], dtype, sides=sides)

    def test_images_with_few_tangents(self, sides, dtype, random):
        stripes = np.tile(random.integers(9, size=(3, 1, 9)), (1, 9, 1))
        X = np.concatenate([stripes, stripes.transpose(0, 2, 1), np.indices((9, 9))])
        self.check(X, X, dtype, atol=1e-5, sides=sides)


def test_flat_and_equal_images(level, dtype, random):
    X = np.stack([np.zeros((6, 9)), np.full((6, 9), 0.3), *random.random((3, 6, 9))]).astype(dtype)
    found = csim.pairwise(X, X.copy(), TANGENT)
    smooth = gaussian_filter(X.astype(float), (0, 0.75, 0.75)).reshape(5, -1)
    assert_array_equal(found.diagonal(), 0)
    assert found[0, 1] == pytest.approx(0.3 * np.sqrt(54), rel=1e-5)
    assert (found <= cdist(smooth, smooth) * (1 + 1e-5)).all()


@pytest.mark.parametrize(
    ("precision", "unit"),
    [(np.float32, 1e25), (np.float32, 1e-25), (np.float64, 1e200), (np.float64, 1e-200)],
)
def test_any_unit(precision, unit, images, level):
    found = csim.pairwise((images[:9] * unit).astype(precision), None, TANGENT)
    assert_allclose(found / unit, csim.pairwise(images[:9], None, TANGENT), rtol=1e-4)


def test_a_small_turn_hardly_counts():
    y, x = np.indices((60, 60)) - 29.5
    image = np.exp(-(x**2) / 40 - y**2 / 120)
    X = np.stack([image, rotate(image, 6, reshape=False)])
    turning, fixed = (csim.TangentDistance(transformations=names) for names in (["rotate"], []))
    assert csim.pairwise(X, None, turning)[0, 1] < 0.05 * csim.pairwise(X, None, fixed)[0, 1]


@pytest.mark.parametrize("sides", [1, 2])
def test_a_value_depends_on_neither_batch_nor_threads_nor_parts(sides, digits, dtype, monkeypatch):
    X, measure = digits[0][:300].astype(dtype), csim.TangentDistance(sides=sides)
    whole = csim.pairwise(X, None, measure, n_jobs=2)
    assert_array_equal(csim.pairwise(X[7:8], X, measure), whole[7:8])
    monkeypatch.setattr(tangent, "_PART_BYTES", 0)
    assert_array_equal(csim.pairwise(X, None, measure, n_jobs=1), whole)
    assert_array_equal(csim.nearest(X, X, measure, 4)[1], whole.argsort(kind="stable")[:, :4])


def test_images_in_any_container(images):
    images = images[:, 1:7]
    measure = csim.TangentDistance(shape=(6, 8))
    expected = csim.pairwise(images, None, TANGENT)
    flat = images.reshape(50, 48)
    for X in (flat, pd.DataFrame(flat), list(images), pd.Series(list(images)), images.astype("u1")):
        assert_array_equal(csim.pairwise(X, None, measure), expected)
    assert csim.pairwise([], images, measure).shape == (0, 50)
    model = csim.NeighborsClassifier(TANGENT).fit(images, np.arange(50) % 2)
    assert_array_equal(model.predict(flat), np.arange(50) % 2)


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (np.ones((2, 12)), {}, r"shape=\(height, width\)"),
        (np.ones((2, 4, 4, 3)), {}, "grey images"),
        (np.ones((2, 12)), {"shape": (4, 4)}, r"must have shape \(4, 4\)"),
        (np.ones((2, 3, 4)), {"shape": (4, 3)}, r"must have shape \(4, 3\)"),
        ([np.ones((3, 3)), np.ones((3, 4))], {}, "Sample 1"),
        ([np.ones((3, 3)), None], {}, "item 1"),
        (np.stack([np.ones((2, 2)), np.full((2, 2), np.nan)]), {}, "NaN. in row 1"),
        (np.ones((2, 4)), {"shape": (4,)}, "shape must be"),
        (np.ones((2, 4)), {"sigma": -1}, "sigma must be"),
        (np.ones((2, 4)), {"sides": 3}, "sides must be"),
        (np.ones((2, 4)), {"transformations": ["flip"]}, "'thicken'; got 'flip'"),
        (np.ones((2, 4)), {"transformations": "rotate"}, "a list"),
    ],
)
def test_bad_input(X, settings, message):
    with pytest.raises(ValueError, match=message):
        csim.pairwise(X, None, csim.TangentDistance(**settings))


def test_images_of_another_shape():
    with pytest.raises(ValueError, match="differ in shape"):
        csim.pairwise(np.ones((1, 3, 4)), np.ones((1, 4, 3)), TANGENT)
