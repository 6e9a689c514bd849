"""Classifies digits by a distance written in Cython. Build it first, as setup.py says.

The digits are E. Alpaydin and C. Kaynak's, from the UCI repository, as bundled with scikit-learn.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

import csim

canberra = csim.Compiled("canberra:canberra", kind="distance", symmetric=True)
model = csim.LandmarkClassifier(canberra, n_landmarks=200, random_state=0)
scores = cross_val_score(model, *load_digits(return_X_y=True), cv=3, n_jobs=2)
print(f"accuracy {scores.mean():.3f}")
