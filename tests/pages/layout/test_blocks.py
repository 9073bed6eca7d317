"""Headings, paragraphs and tables, from a PDF's own text and from its picture."""

import json
from itertools import product

import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ocrzoo.pages import markdown
from tests.pages.drawing import FIRST, SECOND
from tests.pages.pdfs import shows, typed

pytestmark = pytest.mark.pretrained

SIZE = 420, 420
XS = 30, 170, 240, 310, 380
PLAIN = [
    ["Article", "Stock", "Sold", "Price"],
    ["Anchor chain", "2", "14", "21.50"],
    ["Deck brush", "", "7", "4.25"],
    ["Signal lamp", "310", "28", "39.00"],
    ["Rope", "45", "", "1,200.00"],
]


def cells(rows, top=300, pitch=20):
    places = product(range(len(rows)), range(4))
    return "".join(shows([rows[r][c]], XS[c] + 4, top - pitch * r - 14, 10) for r, c in places)


def rules(across=(), upright=()):
    """Each is its place, its start and its end."""
    lines = [f"{a} {y} m {b} {y} l" for y, a, b in across]
    return " ".join(["0.6 w", *lines, *(f"{x} {a} m {x} {b} l" for x, a, b in upright), "S\n"])


def across(*ys):
    return [(y, XS[0], XS[-1]) for y in ys]


GRID = rules(across(*range(200, 301, 20)), [(x, 200, 300) for x in XS])
STYLES = {
    "a grid": GRID,
    "no rules": "",
    "three rules": rules(across(300, 280, 200)),
    "columns": rules(across(300, 280, 200), [(x, 200, 300) for x in XS]),
    "stripes": "0.85 g 30 280 350 20 re 30 240 350 20 re 30 200 350 20 re f 0 g\n",
}


@pytest.fixture(params=["pdf", "picture"])
def read(request, reader):
    def read(commands, turn=0):
        content = typed(commands, SIZE)
        if request.param == "picture":
            content = pdfium.PdfDocument(content)[0].render(200 / 72).to_pil()
            content = content.rotate(turn, 3, expand=True, fillcolor="white")
        (page,) = reader.read(content)
        return page

    return read


@pytest.mark.parametrize("style", STYLES)
def test_a_table_has_its_rows_and_its_empty_cells_among_the_other_blocks(read, style):
    heading = shows(["News from the coast"], y=390, size=15, font="Bold")
    page = read(
        heading + shows(FIRST[:2], y=355) + STYLES[style] + cells(PLAIN) + shows(SECOND, y=160)
    )
    assert [block.kind for block in page.blocks] == ["heading", "text", "table", "text"]
    assert page.tables[0].rows == PLAIN
    assert page.text.splitlines()[3:8] == [" ".join(filter(None, row)) for row in PLAIN]
    stored = json.loads(json.dumps(page.to_json()))["blocks"][2]["cells"]
    assert [cell["text"] for cell in stored] == [text for row in PLAIN for text in row]
    for cell in page.tables[0].cells:
        words = (word for line in page.lines for word in line.words)
        inside = [word.text for word in words if is_within(word.box, cell.box)]
        assert " ".join(inside) == cell.text


def is_within(box, cell):
    x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
    return cell.left < x < cell.right and cell.top < y < cell.bottom


@pytest.mark.parametrize("turn", [1.5, 90])
def test_the_table_of_a_turned_scan_is_the_same(read, turn):
    assert [table.rows for table in read(GRID + cells(PLAIN), turn).tables] == [PLAIN]


def test_cells_span_where_rules_are_missing_and_may_have_several_lines(read):
    upright = [(x, 206, 300) for x in (30, 170, 380)] + [(x, 206, 280) for x in (240, 310)]
    grid = rules([*across(300, 260, 226, 206), (280, 170, 380)], upright)
    texts = shows(["Article"], 34, 276, 10) + shows(["Sold in the year"], 236, 286, 10)
    texts += cells([["", "2021", "2022", "2023"], ["Anchor chain of", "12", "14", "15"]], 280)
    texts += shows(["forged steel"], 34, 233, 10) + cells([["Rope", "45", "46", "47"]], 226)
    (table,) = read(grid + texts).tables
    assert table.rows == [
        ["Article", "Sold in the year", "", ""],
        ["", "2021", "2022", "2023"],
        ["Anchor chain of forged steel", "12", "14", "15"],
        ["Rope", "45", "46", "47"],
    ]
    assert [(cell.rows, cell.columns) for cell in table.cells[:3]] == [(2, 1), (1, 3), (1, 1)]
    assert table.text.splitlines()[2] == "Anchor chain of forged steel 12 14 15"


def test_a_ruled_table_of_sentences_is_read_row_by_row(read):
    grid = rules([(y, 10, 410) for y in (300, 265, 230)], [(x, 230, 300) for x in (10, 210, 410)])
    halves = [
        (FIRST[:2], 15, 286),
        (SECOND[:2], 215, 286),
        (FIRST[2:], 15, 251),
        (SECOND[2:], 215, 251),
    ]
    page = read(grid + "".join(shows(*half, size=10) for half in halves))
    assert [cell.text for cell in page.tables[0].cells] == [" ".join(one[0]) for one in halves]


def test_columns_of_running_text_and_lists_are_no_tables_even_in_a_frame(read):
    frame = rules([(y, 10, 410) for y in (400, 150)], [(x, 150, 400) for x in (10, 210, 410)])
    columns = shows(FIRST * 3, 20, 370, 10) + shows(SECOND * 3, 220, 370, 10)
    items = shows(["1.", "2.", "3.", "4."], 20, 110, 10) + shows(FIRST, 70, 110, 10)
    page = read(frame + columns + items)
    assert page.tables == ()
    assert page.text.splitlines()[:24] == FIRST * 3 + SECOND * 3


def test_markdown_shows_the_structure(reader, cli, tmp_path):
    text = ["The boats came in be-", "fore the well-known wind of the well-", "known coast rose."]
    heading = shows(["News from the coast"], y=390, size=15, font="Bold")
    items = shows(["- one *rope*", "- two <b>lamps</b>"], y=160)
    content = typed(heading + shows(text, y=360) + GRID + cells(PLAIN) + items, SIZE)
    (tmp_path / "a.pdf").write_bytes(content)
    assert cli("read", tmp_path / "a.pdf", "--format", "markdown")[1].split("\n\n") == [
        "## News from the coast",
        "The boats came in before the well-known wind of the well-known coast rose.",
        "\n".join(f"| {' | '.join(row)} |" for row in [PLAIN[0], ["---"] * 4, *PLAIN[1:]]),
        r"- one \*rope\*",
        r"- two \<b\>lamps\</b\>" + "\n",
    ]


@given(
    st.lists(st.sampled_from([*"\\`*_[]<>|~#&!()+=-.:1a", "amp;", " a"]), min_size=1, max_size=9)
)
def test_any_text_stays_text_in_markdown(parts):
    text, parser = "".join(parts).strip(), MarkdownIt().enable(["table", "strikethrough"])
    written = {"h2": markdown.heading(text, 2), "table": markdown.table([[text]])}
    written |= {"p": markdown.paragraph(text)}
    (code,) = parser.parse(markdown.code([text, text]))
    assert code.content == f"{text}\n{text}\n"
    for tag, source in written.items():
        tokens = parser.parse(source)
        (inline,) = (token for token in tokens if token.type == "inline")
        assert tokens[0].tag == tag
        assert [(child.type, child.content) for child in inline.children] == [("text", text)]
