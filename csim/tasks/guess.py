"""Tells classes from numbers, for a caller that serves either task."""

from typing import Any

import numpy as np

from csim import defaults
from csim.tasks.base import Labels, Task
from csim.tasks.classes import Classes
from csim.tasks.labels import read_column, require_two_classes
from csim.tasks.numbers import Numbers


def guess_task(y: Any, n_samples: int) -> tuple[Task, Labels]:
    if np.ndim(y) == 1 or np.shape(y)[1:] == (1,):
        given = read_column(np.ravel(y) if np.ndim(y) > 1 else y, n_samples)
        classes, numbers = np.unique(given, return_inverse=True)
        is_whole = given.dtype.kind in "iu" or (given.dtype.kind == "f" and not (given % 1).any())
        are_few = len(classes) <= max(defaults.MOST_GUESSED_CLASSES, n_samples**0.5)
        if given.dtype.kind not in "iuf" or (is_whole and are_few):
            require_two_classes(classes, numbers, None)
            return Classes(classes=classes), Labels(numbers)
    return Numbers.read(y, n_samples)
