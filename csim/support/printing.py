"""Plain-text tables."""

from collections.abc import Sequence
from unicodedata import category, combining, east_asian_width


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]], text_columns: int) -> str:
    """The first columns are set to the left, and the others to the right."""
    lines = [[*map(_format, row)] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell + gap if position < text_columns else gap + cell
            for position, (cell, width) in enumerate(zip(line, widths, strict=True))
            for gap in [" " * (width - _width(cell))]
        ).rstrip()
        for line in lines
    )


def _one_line(text: object) -> str:
    """Return the text with its line breaks, tabs and other controls written as escapes."""
    return "".join(repr(c)[1:-1] if category(c) in ("Cc", "Zl", "Zp") else c for c in str(text))


def _format(cell: object) -> str:
    return f"{cell:.3g}" if isinstance(cell, float) else _one_line(cell)


def _width(text: str) -> int:
    """Return the columns that a terminal gives the text."""
    return sum(1 + (east_asian_width(c) in "WF") for c in text if not combining(c))
