"""Days, months and years as numbers. Days and months count from the start of 1970, and a year is itself.

A "date" may have a time, as a fraction of its day. A "day" has none.
"""

import re

import numpy as np

from candidates.query.limits import BadQuery

PERIODS = ("date", "month", "year")  # From the finest to the coarsest.
UNSETTLED = r"(0?[1-9]|1[0-2])([-/])(0?[1-9]|1[0-2])\2(\d{4}|\d\d)( |$)"  # Either the day or the month is first.
_UNITS = {"date": "M8[D]", "day": "M8[D]", "month": "M8[M]", "year": "M8[Y]"}
_ISO = re.compile(r"\d{4}(-\d\d){0,2}", re.ASCII)


def read_iso(iso: str) -> tuple[str, float]:
    """The period that an ISO text stands for, and its number."""
    period = PERIODS[max(0, 2 - iso.count("-"))]
    try:
        if _ISO.fullmatch(iso):
            return period, float(iso if period == "year" else np.datetime64(iso).astype(np.int64))
    except ValueError:
        pass
    raise BadQuery(f"{iso!r} is not a date. Write a year, a month or a day as 1998, 1998-03 or 1998-03-31.")


def iso_month(number: float) -> str:
    return str(np.datetime64(int(number), "M"))


def convert(numbers: np.ndarray, period: str, wanted: str) -> np.ndarray:
    """The coarser period that each one falls in, or the finer period that it begins with. No number may be NaN."""
    counts = np.floor(numbers).astype(np.int64) - (1970 if period == "year" else 0)
    if len(counts) > 10_000 and (span := counts.max() - (first := counts.min()) + 1) < len(counts) // 2:
        converted = np.arange(first, first + span).view(_UNITS[period]).astype(_UNITS[wanted])[counts - first]
    else:
        converted = counts.view(_UNITS[period]).astype(_UNITS[wanted])
    return converted.view(np.int64) + (1970.0 if wanted == "year" else 0.0)


def ages(numbers: np.ndarray, period: str, on: str) -> np.ndarray:
    """The whole years from each date, month or year until the day `on`."""
    year, month, day = map(int, on.split("-"))
    if period not in ("date", "month"):
        return year - numbers
    days = convert(numbers, period, "date")
    months = convert(days, "date", "month")
    month_is_whole = days - convert(months, "month", "date") + 1 <= day
    return ((year - 1970) * 12 + month - 1 - months - ~month_is_whole) // 12
