"""Tells three shapes apart, in noisy series of unequal lengths, and explains a prediction."""

import numpy as np
from sklearn.model_selection import train_test_split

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

model = csim.LandmarkClassifier(csim.TimeSeries(), random_state=0).fit(train, y_train)
print(f"accuracy {model.score(test, y_test):.3f}")

explained = model.explain(test[:1])
row = explained.closest().row
print(f"The first test series is {y_test[0]}, and closest to row {row}, which is {y_train[row]}.")
for match in explained.shapelets(k=3):
    print(f"{match.contribution:+.4f} from steps {match.steps[0]} to {match.steps[-1]}")
