"""Markdown has the structure that a person sees, from a PDF's own text and from its picture."""

import io

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw

from ocrzoo.pages.layout.graph import LEFT, RIGHT, Nodes, as_graph
from tests.pages.drawing import FIRST, SECOND, font
from tests.pages.layout.test_blocks import PLAIN, XS, across, cells, rules
from tests.pages.pdfs import shows, typed

pytestmark = pytest.mark.pretrained

WIDE = [f"{one} {other}" for one, other in zip(FIRST + SECOND, SECOND + FIRST, strict=True)]
PARAGRAPH = [*WIDE[:4], "and that was the end of the day."]
JOINED = " ".join(PARAGRAPH)


@pytest.fixture(params=["pdf", "picture"])
def read(request, reader):
    def read(commands):
        with pikepdf.open(io.BytesIO(typed(commands, (500, 700)))) as document:
            courier = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Courier)
            document.pages[0].Resources.Font.Courier = courier
            document.save(file := io.BytesIO())
        content = file.getvalue()
        if request.param == "picture":
            content = pdfium.PdfDocument(content)[0].render(200 / 72).to_pil()
        (page,) = reader.read(content)
        return page

    return read


def parts_of(page):
    return page.markdown.strip().split("\n\n")


def test_headings_have_levels_and_running_heads_are_left_out(read):
    commands = shows(["Annals of the coast"], 60, 665, 8) + shows(["17"], 245, 30, 9)
    commands += shows(["The harbour"], 60, 600, 22, font="Bold") + shows(PARAGRAPH, 60, 565)
    commands += shows(["2 Boats and nets"], 60, 465, 14, font="Bold") + shows(PARAGRAPH, 60, 440)
    commands += shows(["2.1 The evening"], 60, 340, 11, font="Bold") + shows(WIDE * 2, 60, 320)
    page = read(commands)
    headings = ["# The harbour", "## 2 Boats and nets", "### 2.1 The evening"]
    assert parts_of(page)[:5] == [headings[0], JOINED, headings[1], JOINED, headings[2]]
    assert ("Annals" in page.markdown, "17" in page.markdown) == (False, False)
    first, title, *_, last = page.to_json()["blocks"]
    assert (first["kind"], title["level"], last["kind"]) == ("header", 1, "footer")
    assert page.text.splitlines()[:: len(page.lines) - 1] == ["Annals of the coast", "17"]


def test_a_list_keeps_its_levels_and_its_numbers(read):
    items = [(0, "- Rope"), (1, "- Thin hemp"), (1, "- Steel wire"), (0, "- Lamps")]
    commands = "".join(
        shows([text], 70 + 22 * depth, 590 - 17 * n) for n, (depth, text) in enumerate(items)
    )
    commands += shows(["Bring these things to the boat:"], 60, 612) + shows(["Then:"], 60, 510)
    commands += shows(["1. Find your berth", "2. Fetch water", "3. Call the warden"], 70, 488)
    assert parts_of(read(commands))[1:] == [
        *("  " * depth + text for depth, text in items),
        "Then:",
        *("1. Find your berth", "2. Fetch water", "3. Call the warden"),
    ]


def test_code_keeps_its_lines_and_their_indents(read):
    code = ["def heaviest(baskets):", "    best = 0", "    for one in baskets:"]
    code += ["        best = max(best, one)", "    return best"]
    commands = shows(PARAGRAPH, 60, 620) + shows(code, 80, 530, 10, font="Courier")
    assert parts_of(read(commands + shows(PARAGRAPH, 60, 440))) == [
        JOINED,
        "\n".join(["```", *code, "```"]),
        JOINED,
    ]


def test_a_figure_is_marked_and_has_its_caption_and_a_footnote_is_told(read):
    bars = "".join(f"{130 + 12 * n} 400 7 {30 + n * 37 % 90} re f " for n in range(20))
    commands = shows(PARAGRAPH, 60, 620) + bars + "125 399 250 1 re f "
    commands += shows(["Figure 2: The catch of each week."], 175, 380, 9) + shows(WIDE * 2, 60, 345)
    commands += "60 92 120 .5 re f " + shows(
        ["1 See the report of the warden, page 12."], 60, 80, 8
    )
    page = read(commands + shows(["17"], 245, 30, 9))
    kinds = [block.kind for block in page.blocks]
    assert (kinds[:3], kinds[-2:]) == (["text", "figure", "caption"], ["footnote", "footer"])
    assert parts_of(page)[1:3] == ["<!-- figure -->", "Figure 2: The catch of each week."]


def test_the_items_of_an_invoice_share_their_rows_with_their_amounts(read):
    names = ["Anchor chain of forged steel, ten metres", "Deck brush with a long handle of ash"]
    names += ["Signal lamp, red, with two spare bulbs", "Rope of hemp for the smaller boats"]
    rows = [["Item", "Count", "Amount"], *([n, "2", f"EUR {len(n)}.00"] for n in names)]
    commands = shows(["Invoice"], 40, 640, 20, font="Bold") + shows(
        ["Sample Ltd", "4 Quay Road"], 40, 600
    )
    for x, texts in zip((40, 320, 390), zip(*rows, strict=True), strict=True):
        commands += shows(texts, x, 520)
    assert [table.rows for table in read(commands).tables] == [rows]


def test_the_lines_under_an_amount_belong_to_its_row_if_blank_lines_part_the_entries(read):
    entries = [("4711", "Anchor chain", "43.00"), ("4802", "Deck brush", "12.75")]
    entries += [("5130", "Signal lamp", "78.00"), ("6024", "Hemp rope", "240.00")]
    commands = shows(["Invoice"], 34, 640, 18, font="Bold")
    for number, (code, name, amount) in enumerate(entries):
        rows = [[code, f"AR{code}", "3", amount], [f"K{number + 20}", name, "", ""]]
        commands += cells([*rows, ["", "Packed singly", "", ""]], 600 - 54 * number, 13)
    (table,) = read(commands).tables
    assert [(row[1], row[3]) for row in table.rows] == [
        (f"AR{code} {name} Packed singly", amount) for code, name, amount in entries
    ]


def test_ticks_stay_with_their_questions(reader):
    rows = [["Is the boat insured?", "☒ Yes", "☐ No"], ["Does it have a radio?", "☐ Yes", "☒ No"]]
    rows += [["Are there flares on board?", "☐ Yes", "☒ No"], ["Is it for hire?", "☒ Yes", "☐ No"]]
    draw = ImageDraw.Draw(form := Image.new("L", (1400, 600), 255))
    for number, row in enumerate(rows):
        for x, text in zip((90, 700, 930), row, strict=True):
            draw.text((x, 90 + 95 * number), text, 0, font(30, "DejaVuSans"))
    assert next(reader.read(form)).text.splitlines() == list(map(" ".join, rows))


def test_a_note_that_runs_up_the_margin_is_no_part_of_a_table(read):
    note = (
        f"q 0 1 -1 0 20 430 cm {shows(['Form 27 of the harbour office, second copy'], 0, 0, 8)} Q "
    )
    page = read(shows(PARAGRAPH, 34, 640) + cells(PLAIN, 540) + note)
    assert [table.rows for table in page.tables] == [PLAIN]


def test_turned_heads_stand_in_their_cells(read):
    rows = [["Hall", "24", "16", "80"], ["Kitchen", "10", "32", "45"], ["Cellar", "15", "50", "90"]]
    heads = ["Chairs", "Tables", "Wall lamps"]
    commands = rules(across(570, 500, 480, 460, 440), [(x, 440, 570) for x in XS])
    commands += cells([["Room", "", "", ""], *rows], 520)
    for x, head in zip(XS[1:], heads, strict=False):
        commands += f"q 0 1 -1 0 {x + 16} 505 cm {shows([head], 0, 0, 10)} Q "
    assert [table.rows for table in read(commands).tables] == [[["Room", *heads], *rows]]


def test_the_numbers_of_lines_make_no_table(read):
    numbered = enumerate([*PARAGRAPH, *PARAGRAPH], 11)
    commands = "".join(
        shows([str(n)], 30, 850 - 22 * n, 9) + shows([text], 60, 850 - 22 * n)
        for n, text in numbered
    )
    assert " ".join(parts_of(read(commands))) == f"{JOINED} {JOINED}"


@given(st.lists(st.floats(0.5, 30), min_size=2, max_size=9), st.floats(0, 500))
def test_each_run_of_a_row_has_the_next_as_its_neighbour(widths, top):
    rights = np.cumsum(np.add(widths, 1))
    boxes = np.column_stack([rights - widths, 0 * rights + top, rights, 0 * rights + top + 3])
    styles, count = np.tile([3.0, 1, 0, -1, 0], (len(widths), 1)), len(widths)
    _, neighbours = as_graph(Nodes(boxes, styles, ["word"] * count, np.zeros((9, 9), bool)))
    assert neighbours[:, RIGHT].tolist() == [*range(1, count), count - 1]
    assert neighbours[:, LEFT].tolist() == [0, *range(count - 1)]


def test_the_end_of_a_row_behind_a_bar_is_no_running_head(read):
    commands = shows(["This is an ordinary line of the same report."], 42, 645)
    commands += shows(["Card"], 42, 620) + "70 616 75 14 re f\n" + shows(["9876"], 148, 620)
    page = read(commands)
    assert ("9876" in page.markdown, page.text.split()[-2:]) == (True, ["Card", "9876"])
