"""Tunes a ranker by a grid search that keeps each query whole.

Each query asks for a digit close to 9 among 20 images. The digits are E. Alpaydin and C. Kaynak's,
from the UCI repository, as bundled with scikit-learn.
"""

import numpy as np
import sklearn
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, GroupKFold

import csim

X, digit = load_digits(return_X_y=True)
grades = np.maximum(digit - 6, 0)
qid = np.arange(len(X)) // 20

# Without routing, `score` would get no qid. error_score="raise" makes that an error, not a NaN.
with sklearn.config_context(enable_metadata_routing=True):
    search = GridSearchCV(
        csim.LandmarkRanker(k=5, n_landmarks=100, random_state=0),
        {"similarity": ["euclidean", "manhattan"]},
        cv=GroupKFold(3),
        error_score="raise",
    ).fit(X, grades, qid=qid, groups=qid)
print(f"{search.best_params_}: NDCG@5 {search.best_score_:.3f}")
