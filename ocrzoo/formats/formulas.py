"""Keeping the cells of a CSV file from being taken for formulas by a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+([.,]\d+)?", re.ASCII)


def as_plain_cell(text: str) -> str:
    """The text, after an apostrophe if it begins as a formula does."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
