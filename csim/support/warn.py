"""Looks at who called csim, so that a warning points at the user's own line."""

import inspect
import warnings
from collections.abc import Iterator
from itertools import takewhile
from types import FrameType


def callers() -> Iterator[tuple[str, FrameType]]:
    """Yield the calling frames with their modules' names, the innermost first."""
    frame = inspect.currentframe()
    while frame is not None and (frame := frame.f_back) is not None:
        yield frame.f_globals.get("__name__", ""), frame


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    own = takewhile(lambda caller: caller[0].startswith("csim."), callers())
    warnings.warn(message, category, stacklevel=len(list(own)) + 1)
