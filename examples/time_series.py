"""Tells three shapes apart, in noisy series of unequal lengths, by dynamic time warping."""

import numpy as np
from sklearn.model_selection import GridSearchCV, train_test_split

import csim

random = np.random.default_rng(0)
SHAPES = {"flat": (1, 1), "rising": (0, 1), "falling": (1, 0)}


def made_up(shape: str) -> np.ndarray:
    before, during, after = random.integers(15, 60, 3)
    clean = np.r_[np.zeros(before), 6 * np.linspace(*SHAPES[shape], during), np.zeros(after)]
    return clean + random.normal(size=len(clean))


labels = random.choice(list(SHAPES), 300)
series = [made_up(shape) for shape in labels]
train, test, y_train, y_test = train_test_split(series, labels, random_state=0)

model = csim.LandmarkClassifier(csim.DTW(), random_state=0)
search = GridSearchCV(model, {"similarity__radius": [3, 20, None]}, cv=3).fit(train, y_train)
print(f"{search.best_params_}: accuracy {search.score(test, y_test):.3f}")
