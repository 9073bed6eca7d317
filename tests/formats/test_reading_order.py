"""The order of the lines of ALTO and PAGE files. In each case it is a, b, c, d."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrzoo.formats.transcriptions.transcription import read_transcription


def region(name, inside=None, more="", tag="TextRegion"):
    inside = inside or f'<TextLine id="{name.lower()}"/>'
    return f'<{tag} id="{name}" {more}>{inside}</{tag}>'


def block(name, inside=None, more="", tag="TextBlock"):
    return region(name, inside, more, tag).replace(" id=", " ID=")


def cell(name, row, column):
    role = f'<Roles><TableCellRole rowIndex="{row}" columnIndex="{column}"/></Roles>'
    return region(name, f'{role}<TextLine id="{name.lower()}"/>')


def refs(*names):
    """They stand in the file in reverse, and their indexes would sort wrongly as text."""
    entries = [f'<RegionRefIndexed index="{5 * n}" regionRef="{r}"/>' for n, r in enumerate(names)]
    return "".join(entries[::-1])


def page(content, order=""):
    order = order and f"<ReadingOrder><OrderedGroup>{order}</OrderedGroup></ReadingOrder>"
    return f"<PcGts><Page>{order}{content}</Page></PcGts>"


def alto(content, *orders):
    groups = "".join(
        "<OrderedGroup>" + "".join(f'<ElementRef REF="{r}"/>' for r in own) + "</OrderedGroup>"
        for own in orders
    )
    order = groups and f"<ReadingOrder>{groups}</ReadingOrder>"
    return f"<alto>{order}<Layout><Page><PrintSpace>{content}</PrintSpace></Page></Layout></alto>"


def lines(names, attribute):
    return "".join(f"<TextLine id='{n}' {attribute.format(ord(n) - 89)}/>" for n in names)


def table(inside):
    return region("D") + region("T", inside, tag="TableRegion") + region("A")


BLOCKS = "".join(map(block, "DBCA"))
WORDS = "".join(f'<TextLine id="{n}"><String id="w{n}"/></TextLine>' for n in "dbca")
CELLS = "".join(
    region(name, more=f'row="{at % 2}" col="{at // 2}"', tag="TableCell")
    for at, name in enumerate("ACBD")
)
FILES = {
    "a region that is not named": page("".join(map(region, "DBCA")), refs(*"ABC")),
    "a table": page(table(region("B") + region("C")), refs(*"ATD")),
    "a table and then its cells": page(table(region("C") + region("B")), refs(*"ATBCD")),
    "a table as a group": page(
        table(region("C") + region("B")),
        f'<OrderedGroupIndexed index="1" regionRef="T">{refs(*"BC")}</OrderedGroupIndexed>'
        + refs(*"AD"),
    ),
    "cells by their rows": page(table(cell("C", 1, 0) + cell("B", 0, 1)), refs(*"ATD")),
    "cells of Transkribus": page(region("T", CELLS, tag="TableRegion")),
    "regions in a region": page(
        region("D") + region("R", region("A") + region("S", region("B") + region("C"))), refs(*"RD")
    ),
    "indexes of lines": page(region("R", lines("dbca", "index='{}'"))),
    "indexes of Transkribus": page(
        region("R", lines("dbca", "custom='readingOrder {{index:{};}}'"))
    ),
    "ALTO's blocks": alto(BLOCKS, "ABCD"),
    "ALTO's lines, several at once": alto(BLOCKS, ["a b", "C", "gone", "d"]),
    "ALTO's words": alto(block("R", WORDS), ["wa", "wb", "wc", "wd"]),
    "ALTO's composed block": alto(
        block("D") + block("R", block("B") + block("C"), tag="ComposedBlock") + block("A"), "ARD"
    ),
    "ALTO's second order": alto(BLOCKS, "ABC", "dcba"),
    "ALTO's IDNEXT": alto(
        block("A") + block("D") + block("C", more='IDNEXT="D"') + block("B", more='IDNEXT="C"')
    ),
    "a circle of IDNEXT": alto(
        "".join(block(name, more=f'IDNEXT="{to}"') for name, to in ["AB", "DB", "CD", "BC"])
    ),
}


def order_of(content, folder):
    (path := folder / "page.xml").write_text(content)
    return "".join(line.id for line in read_transcription(str(path)).lines)


@pytest.mark.parametrize("name", FILES)
def test_lines_come_as_the_file_says(name, tmp_path):
    assert order_of(FILES[name], tmp_path) == "abcd"


@given(st.permutations("ABCDEF"), st.permutations("ABCDEF"))
def test_the_place_in_the_file_does_not_matter(tmp_path_factory, stored, order):
    both = (
        page("".join(map(region, stored)), refs(*order)),
        alto("".join(map(block, stored)), order),
    )
    for content in both:
        assert order_of(content, tmp_path_factory.getbasetemp()) == "".join(order).lower()
