"""Comparing a result's rows with the right ones."""

import re
from collections.abc import Iterable
from typing import Any

_SAME = {"yes": "true", "no": "false", "none": ""}


def row_set(rows: Iterable[Iterable[Any]]) -> set[tuple[str, ...]]:
    """Equal for results that differ only in repeats, or in the order of their rows and columns."""
    return {tuple(sorted(map(_cell, row))) for row in rows}


def _cell(cell: Any) -> str:
    """Case, punctuation and spaces in text do not count, and numbers are compared to six significant digits."""
    text = str(cell).lower()
    try:
        return f"{float(text):.6g}"
    except ValueError:
        return _SAME[text] if text in _SAME else re.sub(r"[\W_]", "", text)
