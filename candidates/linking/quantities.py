"""The numbers and dates that a question mentions. Patterns find them, and dateutil and text2num read them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from itertools import zip_longest

from dateutil import parser as dates
from dateutil.relativedelta import relativedelta
from text_to_num import alpha2digit

from candidates.linking.spans import Span, Words
from candidates.query.tree import Constant, Date

Bound = Constant | Date
_Found = Iterator[tuple[re.Match[str], Bound, Bound]]

_MONTH = (
    "(?:" + "|".join(sorted((name for names in dates.parserinfo.MONTHS for name in names), key=len)[::-1]) + r")\b\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_DATE = re.compile(
    r"\b(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.-]\d\d?[/.-]\d{4}|\d{4}-[01]\d\b"
    rf"|{_DAY}[ -](?:of )?{_MONTH}(?:[,-]? ?\d{{4}})?|{_MONTH}(?: (?:the )?{_DAY})?(?:,? (?:of )?\d{{4}})?)",
    re.IGNORECASE,
)
_RELATIVE = re.compile(
    r"\b(?:(?P<which>this|last|next|current|previous) (?P<period>year|month)|"
    r"(?P<day>today|now|upcoming|future|overdue|yesterday|tomorrow)"
    r"|(?:last|past) (?:(?P<count>\w+) )?(?P<unit>day|week|month|year)s?"
    r"|(?P<ago>\w+) (?P<of>day|week|month|year)s? ago)\b",
    re.IGNORECASE,
)
_OFFSETS = {"last": -1, "previous": -1, "yesterday": -1, "next": 1, "tomorrow": 1}
_ERA = re.compile(
    r"\b(?:(?P<age>(?:their|his|her) )?(?:(?P<decade>(?:\d\d)?\d0)['’]?s|(?P<spelled>[a-z]{3,5}t)ies)"
    r"|(?P<century>\w+(?:st|nd|rd|th))[ -]century)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"(?<![\w.])(?P<digits>(?:(?<![^\s($])-)?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[+-]\d\d?\b)?|\.\d+)"
    r"(?: ?(?P<scale>k|(?-i:M)|thousand|million|bn|billion|trillion)\b)?",
    re.IGNORECASE,
)
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9, "trillion": 1e12}
_RANGE = re.compile(r" ?(?:and|to|or|-|–) ?[$€£]?")
_ONE_UNIT = re.compile(r"\b(?P<half>half )?an? (?P<unit>hour|week|fortnight|[mb]illion)\b", re.IGNORECASE)
_SMALLER_UNITS = {"hour": 60, "week": 7, "fortnight": 14}
_COUNTING_WORDS = {"once": 1, "single": 1, "twice": 2, "thrice": 3, "dozen": 12}
_LONGEST_SPELLED = 6


@dataclass(frozen=True, slots=True)
class Quantity:
    """`low` and `high` differ for a stretch of years, such as a decade."""

    span: Span
    low: Bound
    high: Bound

    @property
    def whole_number(self) -> int | None:
        is_number = isinstance(self.low, Constant) and self.low == self.high
        value = float(self.low.value) if is_number and isinstance(self.low, Constant) else 0.5
        return int(value) if value.is_integer() else None


def find_quantities(words: Words, today: date) -> list[Quantity]:
    """Where a text can be read in two ways, as 3/4/2020 can, both are given."""
    text = words.text

    def placed(matches: _Found) -> list[Quantity]:
        return [Quantity(span, low, high) for match, low, high in matches if (span := words.within(*match.span()))]

    found, units = placed(_dates(text, today)), placed(_units(text))
    full_dates = [day.span for day in found if len(day.span) > 2]
    found += placed(_relative_dates(text, today)) + placed(_eras(text)) + units
    found += [number for number in placed(_numbers(text)) if not any(span.contains(number.span) for span in full_dates)]
    found += [
        number for number in _spelled_numbers(words) if not any(unit.span.contains(number.span) for unit in units)
    ]
    return list(dict.fromkeys(found))


def _dates(text: str, today: date) -> _Found:
    for match in _DATE.finditer(text):
        if match[0].rstrip(".") in ("may", "mar"):
            continue
        for day_first in (False, True) if re.match(r"\d\d?[/.-]\d", match[0]) else (False,):
            try:  # Reading it against two defaults shows which of its parts are given.
                one, other = (
                    dates.parse(match[0], default=datetime(year, 1, day), dayfirst=day_first)
                    for year, day in ((2000, 1), (2004, 2))
                )
            except (ValueError, OverflowError):
                continue
            year = one.year if one.year == other.year else today.year - (one.month > today.month)
            bound = Date(f"{year:04}-{one.month:02}" + f"-{one.day:02}" * (one.day == other.day))
            yield match, bound, bound


def _relative_dates(text: str, today: date) -> _Found:
    for match in _RELATIVE.finditer(text):
        parts = {name: value.lower() for name, value in match.groupdict().items() if value}
        offset = _OFFSETS.get(parts.get("which") or parts.get("day", ""), 0)
        unit = parts.get("period") or parts.get("unit") or parts.get("of") or "day"
        if "unit" in parts or "ago" in parts:
            amount = _digits(parts.get("count") or parts.get("ago") or "a")
            offset = -int(amount) if amount.isdecimal() and len(amount) < 4 else -1
        day = (today + relativedelta(**{f"{unit}s": offset})).isoformat()  # type: ignore[arg-type]
        bound: Bound = Date(day[:7] if parts.get("period") == "month" else day)
        if parts.get("period") == "year":
            bound = Constant(float(day[:4]))
        yield match, bound, Date(today.isoformat()) if "unit" in parts else bound


def _eras(text: str) -> _Found:
    """Decades and centuries. "Their thirties" are ages, and not years."""
    for match in _ERA.finditer(text):
        if match["century"]:
            number = _digits(match["century"].lower())[:-2]
            start, years = 100 * int(number) - 100 if number.isdecimal() and len(number) < 3 else None, 100
        elif (number := match["decade"] or _digits(f"{match['spelled'].lower()}y")).isdecimal():
            start = int(number) if len(number) == 4 or match["age"] else 1900 + int(number) + 100 * (int(number) < 20)
            years = 100 if start % 100 == 0 and start < 2000 else 10
        else:
            continue
        if start is not None:
            yield match, Constant(float(start)), Constant(float(start + years - 1))


def _numbers(text: str) -> _Found:
    """In "15 to 25 thousand", the scale belongs to both numbers."""
    matches = list(_NUMBER.finditer(text))
    for match, following in zip_longest(matches, matches[1:]):
        number, scale = float(match["digits"].replace(",", "")), match["scale"]
        if not scale and following and _RANGE.fullmatch(text, match.end(), following.start()):
            scale = following["scale"] if number < float(following["digits"].replace(",", "")) else None
        value = Constant(float(f"{number * _SCALES.get((scale or '').lower(), 1):.15g}"))
        yield match, value, value


def _units(text: str) -> _Found:
    """ "An hour" in minutes, "a week" in days, and "half a million"."""
    for match in _ONE_UNIT.finditer(text):
        unit = match["unit"].lower()
        value = Constant((_SMALLER_UNITS.get(unit) or _SCALES[unit]) / (2 if match["half"] else 1))
        yield match, value, value


def _spelled_numbers(words: Words) -> Iterator[Quantity]:
    """The longest run of words from each position that is one number. "Fifth" is 5, but "first" is seldom 1."""
    at = 0
    while at < len(words):
        span, value = Span(at, at + 1), _COUNTING_WORDS.get(words.keys[at])
        after_digits = at and words.keys[at - 1].isdecimal()
        for end in range(at + 1, min(at + _LONGEST_SPELLED, len(words)) + 1):
            if not words.keys[at].isalpha() or after_digits:
                break
            if (digits := re.sub(r"(?<=\d)(?:nd|rd|th)$", "", _digits(" ".join(words.keys[at:end])))).isdecimal():
                span, value = Span(at, end), int(digits)
            elif end == at + 1:
                break
        if value is not None:
            yield Quantity(span, Constant(float(value)), Constant(float(value)))
        at = span.end


def _digits(text: str) -> str:
    return alpha2digit(text, "en", 0)
