"""How people write numbers, dates, gaps and names. Python and Polars both run these patterns."""

import re
import unicodedata

LABEL_NAMES = ("label", "class", "target", "y")

MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?")
MISSING_NUMBER = (*MISSING_TEXT, "na", "N/a", "NAN", "Null", "None", "none", "NaT", "-", "--", ".")

GROUPING = "[ '’\u00a0\u202f\u2009]"  # noqa: RUF001


def number_pattern(mark: str) -> str:
    """A number with this decimal mark, and perhaps with its thousands set apart."""
    other = "," if mark == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{other}]\d{{3}})+|({GROUPING}\d{{3}})+))"
    return rf"([-+−]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+−]?\d+)?)"


_NUMBER = f"({number_pattern('.')}|{number_pattern(',')}|[-+]?(?i:inf|infinity))"
_CURRENCY = "([$€£¥₹] ?)"
_UNIT = "([ \u00a0]?[%$€£¥₹)-]|[ \u00a0][a-zA-Z°µ/²³]{1,4})"
QUANTITY = rf"^[-(]?{_CURRENCY}?{_NUMBER}{_UNIT}?$"
"""A number, or one with a symbol or unit that must not make it pass for a category."""

_BEFORE = "(([A-Z]{1,2}[$]|USD|EUR|GBP|CHF|INR|Rs[.]?|[<>]=?|[≤≥~≈\u2013]) ?)"
_AFTER = (
    "( ?((?i:[kcmµ]?[glm]|[kmgt]b|[kmg]?hz|kwh?|k|bn|lbs?|oz|ft|in|mi|m?s|min|h|km/h|mph|cc|hp)"
    r"|°[CF]?|[dD][-+]\d+))"
)
AMOUNT = rf"{QUANTITY}|^{_BEFORE}?{_CURRENCY}?({_NUMBER}|\d\d?(,\d\d)+,\d{{3}}){_AFTER}?$"
"""Also 12kg and <0.5. One cell shows little, since 100m may be a heading and >50K a class."""

BOUND = r"^(\d+ ?[+]|([<>]=?|[≤≥]) ?\d+|\d+ ?- ?\d+)$"
"""A level of a count that stands for several: 3+, >5 or 2-4."""

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}[.]?"
_YEAR = r"(\d{4}|\d\d)"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        rf"\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?[.]\d\d?[.]\d{{4}}|\d\d[.]\d\d[.]\d\d",
        rf"\d\d?(st|nd|rd|th)?[-./ ]? ?{_MONTH}[-,/ ]? ?{_YEAR}",
        rf"{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}",
    ]
)
_WEEKDAY = "(?i:mon|tue|wed|thu|fri|sat|sun)[a-zA-Z]{0,6}[.]?,? "
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[aApP][mM])?"
_ZONE = r"( ?(?P<zone>Z|UTC|[A-Z]{2,3}T))?( ?(?P<offset>[-+]\d\d?(:?\d\d)?))?"
_MOMENT = rf"^({_WEEKDAY})?(?P<day>{_DAY})(,?[T :](?P<time>{_TIME}){_ZONE})?$"
DATE = rf"{_MOMENT}|^(?P<month>(19|20)\d\d-(0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}})$"

is_value = re.compile(f"{QUANTITY}|{_MOMENT}").match
"""Whether a cell is a number or a day, and so no column's name. A month may well be one."""


_INVISIBLE = str.maketrans("", "", "\u00ad\u200b\u200e\u200f\u2060\ufeff")
_WHOLE_FLOAT = re.compile(r"(-?[0-9]+)[.]0").fullmatch


def folded(name: str) -> str:
    """What is left of a name or category when letter case and spacing don't count."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).translate(_INVISIBLE)
    return " ".join(name.casefold().replace("_", " ").split()).removesuffix(".")


def category_key(text: str) -> str:
    """Case counts in short codes, such as the genotypes Aa and AA."""
    if whole := _WHOLE_FLOAT(text):  # how pandas saves a column of codes that has gaps
        return whole[1]
    return folded(text) if len(text) > 2 else text
