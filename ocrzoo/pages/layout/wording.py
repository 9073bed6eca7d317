"""What the network of layouts learns from a text: the kinds of its characters, and its shape."""

import functools
import math
import re
import unicodedata

# Capitals, small letters, digits, other letters, mathematical signs, and signs of programs.
_COUNTED = "Aa9xmp"
_BY_CATEGORY = {"Lu": "A", "Ll": "a", "Nd": "9", "Lo": "x", "Lm": "x", "Sm": "m", "No": "n"}
_AS_THEY_ARE = " .,:;-()[/%"
_OTHERS = dict.fromkeys("{}_\\#<>=", "p") | dict.fromkeys("!?。", ".") | dict.fromkeys("]", ")")
_OTHERS |= dict.fromkeys("•·▪■●◦‣○□►▶➢✓*\N{EN DASH}\N{EM DASH}", "b") | {"¬": "-"}
_OTHERS |= dict.fromkeys("\"'“”„«»\u2018\u2019", "q") | dict.fromkeys("$€£¥", "$")
_FIRST, _LAST = ("A", "a", "9", "bm-", "([", "q", "n"), (".", ":", ",", "-", ";p", "9", ")", "q")
# Of a text in which each character is replaced by its kind.
_SHAPES = [
    re.compile(shape)
    for shape in (
        r"[bm-] ?[^ ]",  # a bullet before text
        r"\(?(99?|[Aa]|[Aa]{2,4}(?=\)))[.)]( |$)",  # the number of an item
        r"99?(\.99?)+\.?( +[Ax]|$)",  # that of a section
        r"(99?|A{1,4})\.? +A",
        r"\[9+\)|\(9+(\.9+)?a?\)$",  # that of a reference or of an equation
        r"[b-]? ?9{1,4} ?[b-]?$|([Aa]+\.? )?9+ ?(/|a{2,3}|-) ?9+$|Aa+ 9+$",  # that of a page
        r"[Aa]{2,}\.? ?[9A][9.-]*[a.:b -]",  # as a caption begins
        r"[^Aax]*9[^Aax]*[Aa]{0,3}$",  # an amount
        r".*(\.\.\.\.|\. \. \. |pppp)",  # leaders
        r".*\$",
        r".*(9999|9[./-]99?[./-]9)",  # a year or a date
        r".*a[.([p]a",  # as code and addresses have
        r".*a\. A",  # the end of a sentence
        r"[^:]{1,24}: ",
    )
]
_CAPTION = re.compile(
    r"(fig|tab|abb|chart|graph|exhib|list|illus|photo|foto|рис|таб)\w*\W*\w?\W?\d"
)
_NOTE = re.compile(r"(source|quelle|fuente|notes?)\b")
_ADDRESS = re.compile(r"©|www\.|http|@|doi|copyright|iban")
_SECTION = re.compile(
    r"[\W\d]*(abstract|introduc|conclu|refer|summary|result|method|discuss|chap|kapit|append"
    r"|acknow|content|section|article|part|background)"
)


@functools.lru_cache(4096)
def _kind(char: str) -> str:
    if char in _AS_THEY_ARE:
        return char
    is_mathematical = "\u0391" <= char <= "\u03c9" or "\U0001d400" <= char <= "\U0001d7ff"
    category = _BY_CATEGORY.get(unicodedata.category(char), "o")
    return _OTHERS.get(char) or ("g" if is_mathematical else category)


def describe(text: str) -> list[float]:
    """Numbers of about the range from -1 to 1."""
    kinds, small = "".join(map(_kind, text)), text[:200].lower()
    words = kinds.count(" ") + 1
    return [
        *(math.sqrt(kinds.count(kind) / len(kinds)) for kind in _COUNTED + "g("),
        math.log(len(kinds) / 20) / 2,
        math.log(words / 4) / 2,
        (" " + kinds).count(" A") / words,
        *(kinds[0] in some for some in _FIRST),
        *(kinds[-1] in some for some in _LAST),
        *(bool(shape.match(kinds[:200])) for shape in _SHAPES),
        *(bool(start.match(small)) for start in (_CAPTION, _NOTE, _SECTION)),
        bool(_ADDRESS.search(small)),
    ]
