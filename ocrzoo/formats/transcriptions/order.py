"""The order in which ALTO and PAGE files say that their lines are read."""

import math
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

_ALTO_BLOCKS = ("TextBlock", "ComposedBlock", "Illustration", "GraphicalElement")
_CUSTOM_INDEX = re.compile(r"readingOrder\s*\{[^{}]{0,100}?index:\s*(\d+)")  # of Transkribus

Place = tuple[float, int]  # which of the file's reading orders, and the position in it
_NOWHERE: Place = (math.inf, 0)


def line_ranks(root: Element, page: Element) -> dict[Element, int]:
    """The position of each <TextLine> in the reading order.

    An order may name a line, one of its words, or any region around it, and the innermost of these
    counts. What no order names comes last. Of several orders, the first that has a line counts.
    """
    orders = [_named(group) for group in root.iterfind(".//ReadingOrder/*")] or [_chained(page)]
    by_id = {node.get("id") or node.get("ID"): node for node in page.iter()}
    places: dict[Element, Place] = {}
    for number, names in enumerate(orders):
        for name in filter(by_id.__contains__, names):
            places.setdefault(by_id[name], (number, len(places)))
    lines, waiting = [], [(page, _NOWHERE)]
    while waiting:
        element, place = waiting.pop()
        named_at = places.get(element, _NOWHERE)
        if element.tag == "TextLine":
            parts = [*element.iterfind("String"), *element.iterfind("String/Glyph")]
            named_at = min([named_at, *(places[part] for part in parts if part in places)])
        place = named_at if named_at[0] <= place[0] else place
        if element.tag == "TextLine":
            lines.append((element, place))
        waiting += [(child, place) for child in sorted(element, key=_position)[::-1]]
    lines.sort(key=lambda line: line[1])
    return {line: rank for rank, (line, _) in enumerate(lines)}


def index_of(element: Element) -> float:
    """The number that an element has among its siblings; infinite if it has none."""
    custom = _CUSTOM_INDEX.search(element.get("custom", ""))
    return _number(element.get("index") or (custom[1] if custom else None))


def _position(element: Element) -> tuple[float, float, float]:
    """The cells of a table go row by row, whether PAGE or Transkribus describes them."""
    row, column = element.get("row"), element.get("col")
    cell = element.find("Roles/TableCellRole")
    if cell is not None:
        row, column = cell.get("rowIndex"), cell.get("columnIndex")
    return _number(row), _number(column), index_of(element)


def _number(text: str | None) -> float:
    if text and not re.fullmatch(r"\s*[-+]?\d{1,15}\s*", text):
        raise ValueError(f"an index has {text[:60]!r} where a whole number is expected")
    return int(text) if text else math.inf


def _named(group: Element) -> Iterator[str]:
    """The ids that a group and its members refer to."""
    waiting = [group]
    while waiting:
        entry = waiting.pop()
        yield from (entry.get("regionRef") or entry.get("REF", "")).split()
        waiting += sorted(entry, key=index_of)[::-1]


def _chained(page: Element) -> Iterator[str]:
    """Without a <ReadingOrder>, each block of an ALTO file may name the next."""
    blocks = [block for block in page.iter() if block.tag in _ALTO_BLOCKS]
    next_of = {block.get("ID", ""): block.get("IDNEXT") for block in blocks}
    followers, outermost = set(next_of.values()), set(page.iterfind("*/*"))
    if not any(followers):
        return
    for block in blocks:
        name: str | None = block.get("ID", "")
        if name not in followers and (block.get("IDNEXT") or block in outermost):
            while name and name in next_of:
                yield name
                name = next_of.pop(name)
