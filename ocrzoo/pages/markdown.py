"""Headings, paragraphs, lists and tables in Markdown, with all their text escaped."""

import re
from collections.abc import Sequence

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~#$]|&(?=#?\w+;)")
_BEGINS_A_LIST = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?=\s|$))")
_BULLET = re.compile(r"[•·▪■●◦‣\N{EN DASH}-]\s+")
_BROKEN_WORD = re.compile(r"(\w*[^\W\d])[-\N{NOT SIGN}]$")


def compounds_in(text: str) -> set[str]:
    """The words that have a hyphen within a line."""
    return {word.casefold() for word in re.findall(r"\w+-\w+", text)}


def table(rows: Sequence[Sequence[str]]) -> str:
    """Its first row is the header."""
    cells = [[_escaped(text) for text in row] for row in rows]
    cells.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def heading(text: str) -> str:
    return f"## {_escaped(text)}"


def paragraph(text: str) -> str:
    """One that begins with a bullet is an item of a list."""
    bullet = _BULLET.match(text)
    text = _BEGINS_A_LIST.sub(r"\1\\\2", _escaped(text[bullet.end() :] if bullet else text))
    return f"- {text}" if bullet else text


def joined(lines: Sequence[str], compounds: set[str]) -> str:
    """One text. A word that a line's end has broken keeps its hyphen only if it needs one.

    It does before a capital or a digit, and if it is among the `compounds` of its page.
    """
    text = lines[0]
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
