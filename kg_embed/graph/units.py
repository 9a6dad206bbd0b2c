"""Units of measure and currencies: how they are spelled, and how large they are."""

import re

# For each quantity, its units and their sizes. The first spelling of a unit is the one shown. A spelling with capitals
# must be written so, and the others may be in any case. "Pounds" are left out, since they are as often money.
_QUANTITIES = {
    "mass": "mg 0.001, g gram 1, kg kilo kilogram 1000, t tonne 1000000, lb lbs 453.59237, oz ounce 28.349523125",
    "length": "mm 0.001, cm 0.01, m metre meter 1, km kilometre kilometer 1000, in inch inches 0.0254, "
    "ft foot feet 0.3048, yd yard 0.9144, mi mile 1609.344",
    "time": "ms 0.001, s sec second 1, min minute 60, h hr hour 3600, day 86400, week 604800",
    "calendar time": "month 1, year yr 12",
    "volume": "ml 0.001, cl 0.01, l litre liter 1",
    "area": "m² m2 sqm 1, km² km2 1000000, ha hectare 10000, sqft 0.09290304, acre 4046.8564224",
    "speed": "km/h kph 1, mph 1.609344, m/s 3.6",
    "power": "mW 0.001, w watt 1, kw 1000, mw 1000000",
    "data": "kb 1, mb 1000, gb 1000000, tb 1000000000",
    "bits": "Kb 1, Mb 1000, Gb 1000000, Tb 1000000000",  # Or bytes, carelessly written.
}
_UNITS = [(quantity, unit.split()) for quantity, units in _QUANTITIES.items() for unit in units.split(",")]
UNIT_SIZES = {words[0]: (quantity, float(words[-1])) for quantity, words in _UNITS}
CURRENCY = r"(?:us|[acr])?\$|[€£¥₹₩₽₺₪฿]|usd|eur|gbp|jpy|chf|cad|aud|cny|inr|sek|nok|dkk|pln|brl|kr|zł"
_SPELLINGS = {spelling: words[0] for _, words in _UNITS for spelling in words[:-1]} | {
    **dict.fromkeys(("usd", "us$", "dollar"), "$"),
    **dict.fromkeys(("eur", "euro"), "€"),
    "gbp": "£",
    "percent": "%",
}
_OTHER_UNITS = re.compile(rf"{CURRENCY}|%|°[cf]?|kcal|kwh|mah|hp|cc|mpg|rpm|[kmg]?hz|v|px")


def is_known_unit(unit: str) -> bool:
    return unit in UNIT_SIZES or bool(_OTHER_UNITS.fullmatch(unit))


def unit_called(word: str) -> str | None:
    """The spelling that is shown, for any other, singular or plural."""
    spellings = (word, word.lower(), word.lower().removesuffix("s"))
    return next(filter(None, map(_SPELLINGS.get, spellings)), None)
