"""Numbers as spreadsheets format them. In 1.200 and 1,200, the mark may stand between thousands."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d?\d?[.,]\d\d\d")
_GROUP_MARK = re.compile(r"(?<=\d)[ '\xa0\u2009\u202f\u2019](?=\d{3}\b)")
_MILLIONS = re.compile(r"[-+]?[1-9]\d?\d?([.,])\d{3}(\1\d{3})+")  # no number has two decimal marks
_BOTH_MARKS = re.compile(r"[-+]?[1-9]\d?\d?([.,])\d{3}(\1\d{3})*(?!\1)[.,]\d+")
_NEGATIVE = re.compile(r"\u2212(\d.*)|\((\d.*)\)|(\d.*)-")


def number(text: str) -> float:
    """The value of a text with a decimal point or comma; NaN if it is not a number."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def as_text(value: object) -> str:
    """A value as a file would spell it: 7, 7.0 and " 7" are "7", and "007" stays as it is."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif isinstance(value, float | np.floating | Decimal) and math.isfinite(value):
        value = int(value) if value == int(value) else value
    return unicodedata.normalize("NFC", str(value).strip())


def plain_value(text: str) -> str:
    """Without the marks of 1 200, 1'200, 1,200.5 and 1,200,000; -3 for accounting's (3) and 3-."""
    text = _GROUP_MARK.sub("", text.strip())
    if grouped := _MILLIONS.fullmatch(text) or _BOTH_MARKS.fullmatch(text):
        return text.replace(grouped[1], "")
    negative = _NEGATIVE.fullmatch(text)
    return "-" + "".join(negative.groups("")) if negative else text


def with_doubtful_mark(cells: Sequence[str], separator: str | None) -> str | None:
    """The first value such as 1,200, unless the column's other values show what its mark means."""
    has_millions, texts = any(map(_MILLIONS.search, cells)), list(map(plain_value, cells))
    doubtful = list(filter(_AMBIGUOUS.fullmatch, texts))
    if not doubtful:
        return None
    others = set(filter(is_number, texts)).difference(doubtful)
    decimal_marks = {mark for mark in ".," if any(mark in text for text in others)}
    # Countries that write 1.200 for 1200 have decimal commas, and semicolons between cells.
    # And a program that pads 1.2 to 1.200 does not write a bare 3 beside it.
    is_padded = any(text.endswith("0") for text in doubtful)
    suggests_thousands = has_millions or separator == ";" or "," in decimal_marks
    suggests_thousands |= bool(others) and (is_padded or separator not in (",", None))
    marks = {",", "." if suggests_thousands else ","} - decimal_marks
    return next((text for text in doubtful if text[-4] in marks), None)
