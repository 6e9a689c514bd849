"""Trains and scores a classifier on handwritten digits, with a similarity that an SVM can't take.

The digits are E. Alpaydin and C. Kaynak's, from the UCI repository, as bundled with scikit-learn.
"""

import time

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import csim

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

csim.show_config()
print(f"\nTraining on {len(X_train)} digits, and testing on {len(X_test)} others.\n")

for measure in (csim.Euclidean(), csim.Manhattan(), csim.Sigmoid(gamma=1e-4, coef0=-1)):
    start = time.perf_counter()
    model = csim.LandmarkClassifier(measure, n_landmarks=400, random_state=0).fit(X_train, y_train)
    accuracy = model.score(X_test, y_test)
    print(
        f"{measure!s:35} accuracy {accuracy:.3f} in {time.perf_counter() - start:.1f} s, "
        f"with {len(model.landmarks_)} landmarks and the transfer {model.transfer_}"
    )
