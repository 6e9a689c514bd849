"""A class for each kind of y. It reads y, sets the targets, scores candidates and predicts."""

from csim.tasks.base import Labels, Task
from csim.tasks.classes import Classes
from csim.tasks.label_sets import LabelSets
from csim.tasks.numbers import Numbers
from csim.tasks.queries import Queries
from csim.tasks.ranks import Ranks

# A line here gives a task its place in saved models.
TASKS: tuple[type[Task], ...] = (Classes, LabelSets, Numbers, Queries, Ranks)

__all__ = ["TASKS", "Classes", "LabelSets", "Labels", "Numbers", "Queries", "Ranks", "Task"]
