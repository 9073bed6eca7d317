"""Control characters in users' text, which a terminal or a reader of lines would obey."""

import re

# Controls, line separators, and the marks that override the direction of the text after them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def escaped(text: object) -> str:
    """The text with each control character written as in Python, such as \\t and \\x1b."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], str(text))
