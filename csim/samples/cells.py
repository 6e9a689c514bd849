"""What a single cell stands for: a number, a time, a gap, or only itself."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from numbers import Number
from typing import Any

import numpy as np

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_MARKER = re.compile(r"[-–—?.*_]*|#?n[/.]?a\.?|nan|nat|<na>|null|none|nil|missing|unknown|\\n|#.+!")
_TRUTHS = {"false": 0.0, "true": 1.0}
TIMES = ("dates", "durations", "times")


def text_of(cell: object) -> str | None:
    """Return a string or bytes without outer spaces, and None for anything else."""
    text = cell.decode("latin-1") if isinstance(cell, bytes) else cell
    return text.strip().replace("−", "-") if isinstance(text, str) else None


def is_marker(cell: object) -> bool:
    """Whether a cell is text that people type for a gap."""
    return (text := text_of(cell)) is not None and bool(_MARKER.fullmatch(text.lower()))


def sort_of(cell: object) -> str:
    """Return "numbers", "text", one of `TIMES`, or "objects"."""
    if isinstance(cell, str | bytes):
        return "text"
    if isinstance(cell, date | np.datetime64) or type(cell).__name__ == "Period":
        return "dates"
    if isinstance(cell, timedelta | np.timedelta64):
        return "durations"
    if isinstance(cell, Number) and not isinstance(cell, bool):
        return "numbers"
    return "times" if isinstance(cell, time) else "objects"


def number_of(cell: Any, sort: str | None = None) -> float:
    """Return a number, a truth value or a time's seconds, or NaN. Some of a `sort` may be text."""
    if (text := text_of(cell)) is not None:
        if sort in ("dates", "times"):
            with suppress(ValueError):
                return number_of((datetime if sort == "dates" else time).fromisoformat(text))
        if sort in TIMES:
            return np.nan
        return float(text) if _NUMBER.fullmatch(text) else _TRUTHS.get(text.lower(), np.nan)
    if (own := sort_of(cell)) in TIMES:
        return _seconds(cell) if sort in (None, own) else np.nan
    return float(cell) if own == "numbers" or isinstance(cell, bool | np.bool_) else np.nan


def seconds_of(times: Any) -> Any:
    """Return NumPy's dates, counted from 1970, or its durations."""
    # Days, since months and years are no multiples of a second.
    return (times - np.zeros((), f"{times.dtype.kind}8[D]")) / np.timedelta64(1, "s")


def _seconds(cell: Any) -> float:
    if isinstance(cell, np.generic):
        return float(seconds_of(cell))
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, time):
        cell = datetime.combine(date(1970, 1, 1), cell)
    elif not isinstance(cell, datetime):
        cell = datetime.combine(cell, time()) if isinstance(cell, date) else cell.start_time
    # As in NumPy, and not in this machine's zone.
    return float((cell if cell.tzinfo else cell.replace(tzinfo=UTC)).timestamp())
