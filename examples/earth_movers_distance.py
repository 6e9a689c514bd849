"""The earth mover's distance between histograms on a grid, and between sets of points.

The digits are E. Alpaydin and C. Kaynak's, from the UCI repository, as bundled with scikit-learn.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csim

digits = load_digits()
X_train, X_test, y_train, y_test = train_test_split(digits.images, digits.target, random_state=0)

# Each image is a pile of ink on an 8 x 8 grid.
model = csim.LandmarkClassifier(csim.EMD(grid=(8, 8)), n_landmarks=300, random_state=0)
print(f"Histograms: accuracy {model.fit(X_train, y_train).score(X_test, y_test):.3f}")


def inked_pixels(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same pile as (points, weights). Such sets may differ in size."""
    return np.argwhere(image > 0), image[image > 0]


queries, library = ([inked_pixels(image) for image in side] for side in (X_test[:3], X_train))
distances, rows = csim.nearest(queries, library, csim.EMD(), k=5)
for label, found, far in zip(y_test, y_train[rows], distances[:, -1], strict=False):
    print(f"Point sets: the closest to a {label} are {found}, within {far:.2f} pixels")
