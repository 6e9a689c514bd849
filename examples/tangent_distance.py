"""With few training digits, a distance that ignores small shifts and turns helps most.

The digits are E. Alpaydin and C. Kaynak's, from the UCI repository, as bundled with scikit-learn.
"""

import numpy as np
from scipy.ndimage import shift
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csim

digits = load_digits()
# These digits come neatly centred, so give each a margin and a small random shift.
random = np.random.default_rng(0)
images = np.array([shift(np.pad(image, 2), random.uniform(-1, 1, 2)) for image in digits.images])
X_train, X_test, y_train, y_test = train_test_split(
    images.reshape(len(images), -1), digits.target, train_size=500, random_state=0
)

for measure in (csim.Euclidean(), csim.TangentDistance(shape=(12, 12), sigma=0.5)):
    for model in (
        csim.NeighborsClassifier(measure),
        csim.LandmarkClassifier(measure, random_state=0),
    ):
        accuracy = model.fit(X_train, y_train).score(X_test, y_test)
        print(f"{type(measure).__name__:16}{type(model).__name__:21}accuracy {accuracy:.3f}")
