"""Converting Hebrew and Arabic between typing order and the order in which images show them."""

import re
import unicodedata
from collections.abc import Sequence

_OPENING, _CLOSING = str.maketrans(")]}", "([{"), str.maketrans("([{", ")]}")
_SEPARATORS = dict(zip(".,:/-+", ",...+-", strict=True))  # each with another of its class
_BEFORE_A_WORD, _AFTER_A_WORD = (
    re.compile(r"(?<!\S)[)\]}]+(?=\w)"),
    re.compile(r"(?<=\S)[(\[{]+(?!\w)"),
)


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and any(map(_is_right_to_left, text))


def visual_order(text: str) -> str:
    """The characters of a label as they stand in its image, from left to right."""
    return _reordered(text, None) if has_right_to_left(text) else text


def is_mostly_right_to_left(text: str) -> bool:
    if not has_right_to_left(text):
        return False
    return sum(map(_is_right_to_left, text)) >= sum(
        unicodedata.bidirectional(c) == "L" for c in text
    )


def logical_order(visual: str, from_the_right: bool = False) -> str:
    """The text, as it is typed, that `visual_order` turns into these characters.

    `from_the_right` says that its page runs from right to left. Even there, a line in another
    script may just quote a word.
    """
    if not has_right_to_left(visual):
        return visual
    letters = [char for char in visual if char.isalpha()] or visual
    is_quoted = not (has_right_to_left(letters[0] + letters[-1]) or is_mostly_right_to_left(visual))
    if from_the_right and not is_quoted:
        return _reordered(visual, "R")
    # A line that mixes scripts can have two such texts. Most of its letters say which is meant.
    directions = "RL" if is_mostly_right_to_left(visual) else "LR"
    candidates = [_reordered(visual, direction) for direction in directions]
    return next((text for text in candidates if visual_order(text) == visual), candidates[0])


def typing_order(visual: str) -> list[int]:
    """For each character of `logical_order(visual)`, its index in `visual`.

    Each is doubled in turn, to see where it goes. A doubled separator would part a number, so
    that is replaced by another instead.
    """
    typed = logical_order(visual)
    direction = "R" if _reordered(visual, "R") == typed else "L"

    def place(at: int) -> int:
        char = visual[at]
        other = _SEPARATORS.get(char, char * 2)
        changed = _reordered(visual[:at] + other + visual[at + 1 :], direction)
        differences = (n for n, char in enumerate(typed) if changed[n : n + 1] != char)
        return next(differences, len(typed)) - (len(other) - 1)

    return sorted(range(len(visual)), key=place)


def with_brackets_facing(typed: str) -> str:
    """Brackets are mirrored among letters that run from right to left, and files disagree on
    whether they store them so. One before a word opens, and one after a word closes."""
    typed = _BEFORE_A_WORD.sub(lambda found: found[0].translate(_OPENING), typed)
    return _AFTER_A_WORD.sub(lambda found: found[0].translate(_CLOSING), typed)


def typing_places(words: Sequence[str], from_the_right: bool = False) -> list[int]:
    """For the words of an image from left to right, the place of each when the line is typed.

    A word may occur twice, so each is made longer in turn, to see where it goes.
    """
    typed, places = logical_order(" ".join(words), from_the_right).split(" "), []
    for number, word in enumerate(words):
        at = next((at for at, char in enumerate(word) if char.isalnum()), 0)
        changed = [*words[:number], word[: at + 1] + word[at:], *words[number + 1 :]]
        pairs = zip(
            typed, logical_order(" ".join(changed), from_the_right).split(" "), strict=False
        )
        places.append(next((n for n, (old, new) in enumerate(pairs) if len(old) != len(new)), 0))
    return places


def _is_right_to_left(char: str) -> bool:
    return unicodedata.bidirectional(char) in ("R", "AL")


def _reordered(text: str, direction: str | None) -> str:
    from bidi import get_display

    return str(get_display(text, base_dir=direction))
