"""A regular expression as an automaton, for the beam search to follow.

Python's own parser reads the expression, so that it means what it means to `re.fullmatch`. That
parser is private, but `interegular` is no substitute: it takes only ASCII for word characters, and
lists all states in advance, of which a pattern as short as `.*a.{12}` has thousands.

This is Glushkov's automaton. Each place at which the expression takes a character becomes one bit
of an integer, and a state is the set of places at which the text so far may have ended.
"""

import functools
import operator
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_PATTERN
from ocrzoo.text.charset import normalise

if sys.version_info >= (3, 11):
    from re import _compiler, _parser  # type: ignore[attr-defined]
else:
    import sre_compile as _compiler
    import sre_parse as _parser

START = 1  # the state of the empty text
_REFUSED = {
    "GROUPREF": "a back-reference, so it is not regular",
    "GROUPREF_EXISTS": "a condition on a group, so it is not regular",
    "ASSERT": "a lookahead or a lookbehind, which is not supported",
    "ASSERT_NOT": "a lookahead or a lookbehind, which is not supported",
    "FAILURE": "a lookahead or a lookbehind, which is not supported",
    "AT": "a word boundary, or a ^ or $ away from its ends, which is not supported",
    "ATOMIC_GROUP": "an atomic group, which is not supported",
    "POSSESSIVE_REPEAT": "a possessive repeat, which is not supported",
}


class _Part(NamedTuple):
    """A part of the expression: where it can begin and end, and whether it can be empty."""

    first: int = 0
    last: int = 0
    optional: bool = True


class Pattern:
    """The texts of the characters `chars` that match `expression` as a whole.

    Raises:
        SettingsError: The expression is faulty, not regular or too large, or matches no such text.
    """

    def __init__(self, expression: str, chars: str) -> None:
        if not isinstance(expression, str):
            raise SettingsError(f"pattern takes a string, not {type(expression).__name__}")
        self._alphabet, self._follows, self._chars_at = chars, [0], [""]
        self._classes: dict[str, str] = {}
        self._visits = 0
        try:
            tree = _parser.parse(normalise(expression))
            whole = self._sequence(tree, tree.state.flags, (True, True))
        except (re.error, OverflowError) as error:
            raise SettingsError(f"the pattern is not a regular expression: {error}") from error
        except RecursionError:
            raise SettingsError("the pattern is too large: its groups nest too deeply") from None
        self._follows[0] = whole.first
        self._by_distance = self._distances(whole.last | whole.optional)
        self._can_finish = _union(self._by_distance)
        if not self._can_finish & START:
            raise SettingsError("the pattern matches no text of the model's characters")
        self._places = dict.fromkeys(chars, 0)
        for place in _bits(self._can_finish):
            for char in self._chars_at[place]:
                self._places[char] |= 1 << place
        self.chars = "".join(char for char, places in self._places.items() if places)
        self._next = functools.lru_cache(1 << 16)(self._next_places)

    def after(self, state: int, char: str) -> int:
        """The state once `char` is added. It is 0 if no match begins so."""
        return self._next(state) & self._places.get(char, 0)

    def chars_to_end(self, state: int) -> int:
        """The least number of characters that complete a match."""
        return next(count for count, places in enumerate(self._by_distance) if places & state)

    def followers(self, state: int) -> set[str]:
        places = self._next(state)
        return {char for char in self.chars if self._places[char] & places}

    def next_towards_end(self, state: int) -> str:
        """A character with which a shortest completion begins; none if the text is a match."""
        distance = self.chars_to_end(state)
        places = self._next(state) & self._by_distance[distance - 1] if distance else 0
        return self._chars_at[next(_bits(places))][0] if places else ""

    def _next_places(self, state: int) -> int:
        return _union(self._follows[place] for place in _bits(state))

    def _distances(self, ends: int) -> list[int]:
        """Entry n holds the places that are n characters away from the end of a match."""
        left = START | sum(bool(chars) << place for place, chars in enumerate(self._chars_at))
        by_distance = []
        while ends := ends & left:
            by_distance.append(ends)
            left &= ~ends
            ends = sum(1 << place for place in _bits(left) if self._follows[place] & ends)
        return by_distance

    def _sequence(self, nodes: Any, flags: int, at_ends: tuple[bool, bool]) -> _Part:
        """`at_ends`: whether nothing can come before these nodes, and nothing after them."""
        self._visits += 1
        if self._visits > 20 * MAX_PATTERN:
            raise _too_large()
        whole = _Part()
        for number, node in enumerate(nodes):
            node_at_ends = at_ends[0] and number == 0, at_ends[1] and number == len(nodes) - 1
            whole = self._joined(whole, self._node(node, flags, node_at_ends))
        return whole

    def _node(self, node: Any, flags: int, at_ends: tuple[bool, bool]) -> _Part:
        kind, value = node[0].name, node[1]
        if kind in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
            return self._character(node, flags)
        if kind == "SUBPATTERN":
            return self._sequence(value[3], (flags | value[1]) & ~value[2], at_ends)
        if kind == "BRANCH":
            parts = [self._sequence(nodes, flags, at_ends) for nodes in value[1]]
            first, last, optional = map(_union, zip(*parts, strict=True))
            return _Part(first, last, bool(optional))
        if kind in ("MAX_REPEAT", "MIN_REPEAT"):
            return self._repeat(value[0], value[1], value[2], flags)
        if kind == "AT" and "BOUNDARY" not in value.name and at_ends["END" in value.name]:
            return _Part()
        raise SettingsError(f"the pattern has {_REFUSED.get(kind, kind)}")

    def _character(self, node: Any, flags: int) -> _Part:
        place, key = len(self._chars_at), repr((node, flags))
        if place > MAX_PATTERN:
            raise _too_large()
        if key not in self._classes:
            compiled = _compiler.compile(_parser.SubPattern(_parser.State(), [node]), flags)
            self._classes[key] = "".join(filter(compiled.fullmatch, self._alphabet))
        self._chars_at.append(self._classes[key])
        self._follows.append(0)
        return _Part(1 << place, 1 << place, False)

    def _repeat(self, least: int, most: int, nodes: Any, flags: int) -> _Part:
        endless, whole = most == _parser.MAXREPEAT, _Part()
        count = max(1, least) if endless else most
        copies = [self._sequence(nodes, flags, (False, False)) for _ in range(count)]
        if endless:
            self._joined(copies[-1], copies[-1])
        for number in reversed(range(count)):  # x{1,3} is x(x(x)?)?
            whole = self._joined(copies[number], whole)
            whole = whole._replace(optional=whole.optional or number >= least)
        return whole

    def _joined(self, before: _Part, after: _Part) -> _Part:
        for place in _bits(before.last):
            self._follows[place] |= after.first
        return _Part(
            before.first | (after.first if before.optional else 0),
            after.last | (before.last if after.optional else 0),
            before.optional and after.optional,
        )


def _union(sets: Iterable[int]) -> int:
    return functools.reduce(operator.or_, sets, 0)


def _bits(places: int) -> Iterator[int]:
    while places:
        lowest = places & -places
        yield lowest.bit_length() - 1
        places ^= lowest


def _too_large() -> SettingsError:
    return SettingsError(
        f"the pattern is too large: with its repeats written out, it is over the limit of "
        f"{MAX_PATTERN:,} characters"
    )
