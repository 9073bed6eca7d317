"""Converting Hebrew and Arabic between typing order and the order in which images show them."""

import unicodedata
from collections.abc import Sequence


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and any(map(_is_right_to_left, text))


def visual_order(text: str) -> str:
    """The characters of a label as they stand in its image, from left to right."""
    return _reordered(text, None) if has_right_to_left(text) else text


def logical_order(visual: str) -> str:
    """The text, as it is typed, that `visual_order` turns into these characters."""
    if not has_right_to_left(visual):
        return visual
    # A line that mixes scripts can have two such texts. Most of its letters say which is meant.
    latin = sum(unicodedata.bidirectional(char) == "L" for char in visual)
    directions = "RL" if sum(map(_is_right_to_left, visual)) >= latin else "LR"
    candidates = [_reordered(visual, direction) for direction in directions]
    return next((text for text in candidates if visual_order(text) == visual), candidates[0])


def typing_places(words: Sequence[str]) -> list[int]:
    """For the words of an image from left to right, the place of each when the line is typed.

    A word may occur twice, so each is made longer in turn, to see where it goes.
    """
    typed, places = logical_order(" ".join(words)).split(), []
    for number, word in enumerate(words):
        at = next((at for at, char in enumerate(word) if char.isalnum()), 0)
        changed = [*words[:number], word[: at + 1] + word[at:], *words[number + 1 :]]
        pairs = zip(typed, logical_order(" ".join(changed)).split(), strict=False)
        places.append(next((n for n, (old, new) in enumerate(pairs) if len(old) != len(new)), 0))
    return places


def _is_right_to_left(char: str) -> bool:
    return unicodedata.bidirectional(char) in ("R", "AL")


def _reordered(text: str, direction: str | None) -> str:
    from bidi import get_display

    return str(get_display(text, base_dir=direction))
