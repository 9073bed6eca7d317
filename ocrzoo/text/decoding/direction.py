"""Converting Hebrew and Arabic between typing order and the order in which images show them."""

import unicodedata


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


def _is_right_to_left(char: str) -> bool:
    return unicodedata.bidirectional(char) in ("R", "AL")


def _reordered(text: str, direction: str | None) -> str:
    from bidi import get_display

    return str(get_display(text, base_dir=direction))
