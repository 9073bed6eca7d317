"""Headings, paragraphs, lists, code and tables in Markdown, with all their text escaped."""

import re
from collections.abc import Sequence

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~#$]|&(?=#?\w+;)")
_BEGINS_A_LIST = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?=\s|$))")
_BULLET = re.compile(r"[•·▪■●◦‣○□►▶➢*°o�\N{EN DASH}\N{EM DASH}-]\s+|[•▪■●◦‣](?=\S)")
_NUMBER = re.compile(r"\d{1,3}[.)] ")
_GOES_ON = re.compile(r"\w+\b(?![.)])")
_BROKEN_WORD = re.compile(r"(\w*[^\W\d])[-\N{NOT SIGN}]$")


def compounds_in(text: str) -> set[str]:
    """The words that have a hyphen within a line."""
    return {word.casefold() for word in re.findall(r"\w+-\w+", text)}


def table(rows: Sequence[Sequence[str]]) -> str:
    """Its first row is the header."""
    cells = [[_escaped(text) for text in row] for row in rows]
    cells.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def heading(text: str, level: int) -> str:
    return f"{'#' * level} {_escaped(text)}"


def code(rows: Sequence[str]) -> str:
    text = "\n".join(rows)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def item(text: str) -> tuple[str, str]:
    """Its marker, and the rest. A text that goes on from the page before has no marker."""
    if number := _NUMBER.match(text):
        return number[0], paragraph(text[number.end() :])
    if bullet := _BULLET.match(text):
        return "- ", paragraph(text[bullet.end() :])
    return "" if _GOES_ON.match(text) and text[0].islower() else "- ", paragraph(text)


def paragraph(text: str) -> str:
    return _BEGINS_A_LIST.sub(r"\1\\\2", _escaped(text))


def joined(lines: Sequence[str], compounds: set[str]) -> str:
    """One text. A word that a line's end has broken keeps its hyphen only if it needs one.

    It does before a capital or a digit, and if it is among the `compounds` of its page.
    """
    text = "".join(lines[:1])
    for line in lines[1:]:
        start, rest = _BROKEN_WORD.search(text[-60:]), re.match(r"\w+", line)
        if not start or not rest:
            text += " " + line
        elif f"{start[1]}-{rest[0]}".casefold() in compounds:
            text += line
        else:
            is_one_word = rest[0][0].islower() or (start[1].isupper() and rest[0].isupper())
            text = text[: len(text) - is_one_word] + line
    return text


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
