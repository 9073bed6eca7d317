"""Keeping each word in one alphabet.

Latin, Cyrillic and Greek share many shapes. A word that mixes them looks right, and no search
finds it. The network tells them apart by their neighbours, and this mends where it does not.
"""

import functools
import re
import unicodedata
from collections import Counter

ALPHABETS = "LATIN", "CYRILLIC", "GREEK"
# The letters of one shape, in the order of ALPHABETS. A dash means that the alphabet has none.
_CAPITALS = (
    "AАΑ BВΒ CС- EЕΕ HНΗ IІΙ JЈ- KКΚ MМΜ N-Ν OОΟ PРΡ SЅ- TТΤ XХΧ YУΥ Z-Ζ ËЁ- ÏЇ- -ГΓ -ПΠ -ФΦ"
)
_SMALL = "aа- cс- eе- iі- jј- oоο pрρ sѕ- v-ν xх- yу- ëё- ïї- ó-ό -кκ"
_SHAPES = _CAPITALS.split() + _SMALL.split()
_SHAPE_OF = {letter: shape for shape in _SHAPES for letter in shape if letter != "-"}
_LETTERS = re.compile(r"[^\W\d_]+")
_GREEK_OR_CYRILLIC = re.compile("[\u0370-\u04ff]")
_ROMAN_NUMBER = re.compile("[IVX]+|[ivx]+")


def main_alphabet(text: str) -> str | None:
    """That of most of the letters whose shape belongs to one alphabet alone."""
    counts: Counter[str | None] = Counter()
    for letter, count in Counter(text).items():
        counts[None if letter in _SHAPE_OF else _alphabet(letter)] += count
    return next((alphabet for alphabet, _ in counts.most_common() if alphabet), None)


def in_one_alphabet(line: str, of_the_page: str | None = None) -> str:
    """The line with each word's look-alike letters in one alphabet. Its length stays the same.

    A word that consists only of such letters keeps the alphabet that the network gave it, if the
    line has other words in that. Otherwise it follows its line, or else its page.
    """
    if not _GREEK_OR_CYRILLIC.search(line) and of_the_page in (None, "LATIN"):
        return line
    present = {main_alphabet(word) for word in _LETTERS.findall(line)} - {None}
    usual = main_alphabet(line) or of_the_page

    def mended(match: re.Match[str]) -> str:
        word = match[0]
        ((as_read, _),) = Counter(map(_alphabet, word)).most_common(1)
        # Names and Roman numbers stand in Latin letters among any others.
        is_latin = as_read == "LATIN" and (present or _ROMAN_NUMBER.fullmatch(word))
        choices = [main_alphabet(word), as_read if is_latin or as_read in present else usual]
        for alphabet in filter(None, [*choices, as_read, *ALPHABETS]):
            spelt = [_in(alphabet, letter) for letter in word]
            if alphabet == choices[0] or all(_alphabet(one) == alphabet for one in spelt):
                return "".join(spelt)
        return word

    return _LETTERS.sub(mended, line)


def in_latin_shape(letter: str) -> str:
    """The Latin letter that looks the same, or else the letter itself."""
    return _in("LATIN", letter)


def _in(alphabet: str, letter: str) -> str:
    other = _SHAPE_OF.get(letter, "---")[ALPHABETS.index(alphabet)]
    return letter if other == "-" else other


@functools.cache
def _alphabet(letter: str) -> str | None:
    name = unicodedata.name(letter, "").partition(" ")[0]
    return name if name in ALPHABETS else None
