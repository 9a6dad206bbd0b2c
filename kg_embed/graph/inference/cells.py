"""Reading one text as a number, a date or a boolean, before anything is known about the relation that holds it."""

import math
import re
from decimal import Decimal
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kg_embed.graph.units import CURRENCY, is_known_unit, unit_called
from kg_embed.graph.values import Precision

AS_TEXT = '"^^<urn:kgqa:text>'  # How the id of a literal ends if the user said that it is no value.
MAX_VALUE_LENGTH = 64


class Form(IntEnum):
    OTHER = 0
    MISSING = 1  # "unknown", "n/a"
    NUMBER = 2
    YEAR = 3  # Four bare digits, which may be a number as well.
    DATE = 4
    BOOLEAN = 5
    BOOLEAN_LETTER = 6  # T, F, Y or N
    CODE = 7  # Digits with a leading zero.


class Cell(NamedTuple):
    """Some texts have two readings, and a reading that is impossible is NaN.

    A number is read `first` with a decimal point and `second` with a decimal comma. A date is read `first` with the
    month before the day and `second` with the day before the month.
    """

    form: Form
    first: float = math.nan
    second: float = math.nan
    precision: Precision = Precision.DAY
    unit: str = ""


_SCALES = {"k": 3, "thousand": 3, "million": 6, "mn": 6, "bn": 9, "billion": 9, "trillion": 12}
_MONEY_SCALES = _SCALES | {"m": 6, "b": 9}

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y"), 1.0) | dict.fromkeys(("false", "f", "no", "n"), 0.0)
_MISSING = ("", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "nil", "unknown", "tbd", "tba")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "

# A quick test, in RE2's syntax, that passes every text that `read_cell` makes something of.
_STARTS = rf"[-+−(]?\s*(?:{CURRENCY})?\s*[-+−.]?\d|(?:{_WEEKDAY})?(?:(?:{'|'.join(_MONTH_NUMBERS)})(?:[-.,/]|\s)+)?\d"
MAY_BE_VALUE = rf"(?i)^\s*(?:{_STARTS}|(?:{'|'.join([*_BOOLEANS, *_MISSING]).replace('?', '[?]')})\s*$)"
MAY_BE_VALUE = MAY_BE_VALUE.replace(r"\s", r"[\s\p{Z}]")  # RE2's \s leaves out the spaces that do not break.

_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{CURRENCY})? ?(?P<late_sign>-?)(?P<digits>\.?\d(?:[\d.,' ]*\d)?)\.?"
    r"(?P<exponent>e[-+]?\d{1,3})?(?P<suffix>\D.*)?"
)
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_WITH_COMMA = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d(?::?\d\d)?)?$"
)
_DAY, _MONTH_NAME, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4})"
_DATES = [
    re.compile(pattern)
    for pattern in (
        r"\+?(?P<year>-?\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?:z|[-+]\d\d:\d\d)?",
        r"(?P<year>[12]\d{3})[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>[12]\d{3})",
        rf"(?:{_WEEKDAY})?{_DAY}[- /](?:of )?{_MONTH_NAME},?[- /](?P<year>\d{{4}}|\d\d)",
        rf"(?:{_WEEKDAY})?{_MONTH_NAME} {_DAY},? {_YEAR}",
        rf"{_MONTH_NAME},?[- ]{_YEAR}",
    )
]
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_OTHER = Cell(Form.OTHER)


def read_cell(text: str) -> Cell:
    lower = " ".join(text.lower().replace("−", "-").replace("’", "'").split())
    if lower in _MISSING:
        return Cell(Form.MISSING)
    if lower in _BOOLEANS:
        return Cell(Form.BOOLEAN if lower[1:] else Form.BOOLEAN_LETTER, _BOOLEANS[lower], _BOOLEANS[lower])
    if re.fullmatch(r"0\d+(\.\d+)?", lower):
        return Cell(Form.CODE, float(lower), float(lower))
    if re.fullmatch(r"[12]\d{3}", lower):
        return Cell(Form.YEAR, float(lower), float(lower), Precision.YEAR)
    if re.fullmatch(r"[12]\d\d0s|\([12]\d{3}\)", lower):  # "1990s" are no seconds, and "(2019)" is no debt.
        return _OTHER
    return _read_date(lower) or _read_number(lower, text) or _OTHER


def _read_number(lower: str, text: str) -> Cell | None:
    if lower.startswith("(") and lower.endswith(")"):  # An accountant's minus.
        lower = f"-{lower[1:-1]}"
    if not (match := _AMOUNT.fullmatch(lower)):
        return None
    currency, suffix, power = match["currency"], match["suffix"] or "", 0
    scales = _MONEY_SCALES if currency else _SCALES
    if (words := suffix.split()) and words[0] in scales:
        power, words = scales[words[0]], words[1:]
    if len(words) + bool(currency) > 1:
        return None
    written = currency or "".join(words).removesuffix(".")
    as_typed = re.findall(re.escape(written), text, re.IGNORECASE) or [written]  # "mW" is not "MW".
    unit = unit_called(as_typed[-1]) or written
    if unit and not is_known_unit(unit):
        # "3 rooms" counts something. "12 Monkeys" and "3rd" do not.
        if not (unit.isalpha() and text.rstrip().endswith(f" {unit}")):
            return None
        unit = unit.removesuffix("s")
    elif len(written) == 1 and written in "gmtshk" and not text.rstrip().endswith(written):  # "5G" and "3M" are names.
        return None
    sign, digits = "-" if "-" in match["sign"] + match["late_sign"] else "", match["digits"]

    def read(pattern: re.Pattern[str], point: str) -> float:
        if not pattern.fullmatch(digits):
            return math.nan
        plain = re.sub(rf"[^\d{point}]", "", digits).replace(point, ".")
        number = float(Decimal(f"{sign}{plain}{match['exponent'] or ''}").scaleb(power))
        return number if math.isfinite(number) else math.nan

    first, second = read(_WITH_POINT, "."), read(_WITH_COMMA, ",")
    return None if math.isnan(first) and math.isnan(second) else Cell(Form.NUMBER, first, second, unit=unit)


def _read_date(lower: str) -> Cell | None:
    fraction, precision = 0.0, Precision.DAY
    if time := _TIME.search(lower):
        lower, fraction = lower[: time.start()], _day_fraction(*time.groups())
        precision = Precision.UTC_TIME if time[5] else Precision.TIME
    if match := _EITHER_ORDER.fullmatch(lower):
        one, separator, other, year = match.groups()
        first, second = _days(year, int(one), int(other)), _days(year, int(other), int(one))
        if separator == ".":  # Dates with dots always have the day first. "1.2.10" is a version.
            first = second = second if len(year) == 4 or len(lower) == 8 else math.nan
    elif match := next(filter(None, (pattern.fullmatch(lower) for pattern in _DATES)), None):
        month = int(match["month"]) if match["month"].isdigit() else _MONTH_NUMBERS.get(match["month"], 0)
        day = match.groupdict().get("day")
        first = second = _days(match["year"], month, int(day or 1))
        precision = precision if day else Precision.MONTH
    else:
        return None
    first, second = first + fraction, second + fraction
    return None if math.isnan(first) and math.isnan(second) else Cell(Form.DATE, first, second, precision)


def _days(year: str, month: int, day: int) -> float:
    """Days since 1970, or NaN if there is no such day. Two digits mean a year from 1969 to 2068, as in POSIX."""
    number = int(year) if len(year) > 2 else 1969 + (int(year) - 69) % 100
    try:
        return float(np.datetime64(f"{number:04}-{month:02}-{day:02}").astype(np.int64))
    except ValueError:
        return math.nan


def _day_fraction(hour: str, minute: str, second: str | None, half: str | None, zone: str | None) -> float:
    hours, seconds = int(hour), float(second or 0)
    if hours > (12 if half else 24) or int(minute) > 59 or seconds >= 61:
        return math.nan
    if half:
        hours = hours % 12 + 12 * (half == "pm")
    minutes = 60 * hours + int(minute)
    if zone and zone[0] in "+-":
        minutes -= int(f"{zone[0]}1") * (60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0))
    return (60 * minutes + seconds) / 86_400
