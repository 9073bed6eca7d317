"""Text that is easy to lose: other alphabets, single digits, other directions, other scripts."""

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import ocrzoo
from ocrzoo.pages.recognition.picture import read_picture
from ocrzoo.text.decoding.alignment import CtcAlignment
from ocrzoo.text.evaluation.metrics import error_rate
from tests.helpers import json_lines
from tests.pages.drawing import FIRST, SECOND, column, draw, font, in_script, letter

pytestmark = pytest.mark.pretrained

ONE, TWO = "\n".join(FIRST), "\n".join(SECOND)
HEBREW = ["הנמל היה שקט כאשר הסירות", "הראשונות נכנסו והאנשים החלו", "לשאת את הסלים אל השוק"]
INVOICE = [
    ("No", "Article", "Qty", "Price"),
    *((str(n), "Anchor chain", str(n * 7 % 10), f"{n * 9}.50") for n in range(1, 11)),
]


def read(reader, image):
    (page,) = reader.read(image)
    return page


def table(rows, ruled=False, size=(900, 520)):
    """The first two columns begin at their rules, and the others end at theirs."""
    image, edges = Image.new("L", size, 255), (40, 130, 480, 640, 860)
    pen, sans = ImageDraw.Draw(image), font(26, "DejaVuSans")
    for row, cells in enumerate(rows):
        for number, cell in enumerate(cells):
            x, anchor = (edges[number] + 6, "ls") if number < 2 else (edges[number + 1] - 6, "rs")
            pen.text((x, 68 + 38 * row), cell, 0, sans, anchor)
            if ruled:
                box = edges[number], 40 + 38 * row, edges[number + 1], 78 + 38 * row
                pen.rectangle(box, outline=0)
    return image


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(
            ["Proszę zapłacić należność w terminie.", "Příští loď odjíždí ve čtvrtek večer."],
            marks=pytest.mark.xfail(
                strict=True, reason="lstm_ctc_print takes ď for d and an apostrophe"
            ),
        ),
        ["Bugün limanda ağır bir yük taşındı.", "Båten lägger till vid bryggan för kvällen."],
        pytest.param(
            ["Bugün limanda ağır bir yük taşındı.", "A hajó délután érkezik, és sűrű a köd."],
            marks=pytest.mark.xfail(strict=True, reason="lstm_ctc_print takes ű for ú"),
        ),
        pytest.param(
            ["В гавани было тихо, когда пришли", "первые лодки с утренним уловом."],
            marks=pytest.mark.xfail(
                strict=True, reason="lstm_ctc_print takes small letters for capitals, and drops a ш"
            ),
        ),
        ["Το λιμάνι ήταν ήσυχο όταν ήρθαν", "οι πρώτες βάρκες με τα ψάρια."],
        pytest.param(
            ["“It’s 20 € or £17,” she said — twice.", "Die Kiste wiegt 12 ± 2 kg, also ≤ 15."],
            marks=pytest.mark.xfail(strict=True, reason="lstm_ctc_print drops the space after ±"),
        ),
    ],
)
def test_europes_print_is_read_as_it_stands_without_a_flag(reader, lines):
    page = read(reader, letter(lines))
    assert (page.text.splitlines(), page.warnings) == (lines, ())


@pytest.mark.parametrize("ruled", [False, True])
def test_every_cell_of_an_invoice_is_read_and_no_rule_is(reader, ruled):
    assert read(reader, table(INVOICE, ruled)).text.splitlines() == list(map(" ".join, INVOICE))


@pytest.mark.parametrize("number", ["1", "7", "iv", "12"])
def test_the_number_of_a_page_is_read(reader, number):
    page = draw([*column(FIRST), (340, 420, number, 26)], (700, 500))
    assert read(reader, page).text == f"{ONE}\n{number}"


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_text_in_another_direction_is_read_after_the_rest(reader, angle):
    page = draw(column(FIRST * 2), (700, 1100))
    page.paste(letter(SECOND).rotate(angle, expand=True), (0, 390))
    found = read(reader, page)
    assert (found.text, found.angle) == (f"{ONE}\n{ONE}\n{TWO}", pytest.approx(0, abs=0.5))


def test_a_sideways_table_keeps_its_rows(reader):
    page = draw(column(FIRST * 3), (700, 1500))
    page.paste(table(INVOICE[:6]).rotate(90, expand=True), (0, 560))
    assert read(reader, page).text.splitlines()[12:] == list(map(" ".join, INVOICE[:6]))


def test_another_script_is_reported_with_its_place_and_is_not_invented(cli, tmp_path):
    page = draw(column(FIRST), (700, 520))
    for row, line in enumerate(HEBREW):
        ImageDraw.Draw(page).text((60, 320 + 36 * row), line, 0, font(26, "DejaVuSans"))
    page.save(tmp_path / "a.png")
    status, out, err = cli("read", tmp_path / "a.png", "--json")
    (found,) = json_lines(out)
    (warning,) = found["warnings"]
    assert (status, found["text"], warning["code"]) == (0, ONE, "unknown_script")
    assert warning["box"][1::2] == pytest.approx([322, 424], abs=12)
    assert f"a.png: {warning['message']}" in err


def test_a_line_that_cannot_be_read_is_reported(reader, monkeypatch):
    """The detector finds the lines, and then one is blotted out."""
    shapes, page = reader.detector.detect(letter()), letter()
    monkeypatch.setattr(type(reader.detector), "find", lambda *_: shapes)
    blot = ImageOps.flip(page.crop((50, 131, 620, 168)).filter(ImageFilter.MinFilter(7)))
    page.paste(blot, (50, 131))
    found = read(reader, page)
    assert found.text.splitlines() == [*FIRST[:2], FIRST[3]]
    assert [one.box.top < 150 < one.box.bottom for one in found.warnings] == [True]


def test_a_blank_page_through_which_the_other_side_shows_has_no_text(reader):
    behind = ImageOps.mirror(draw(column(FIRST * 3), (700, 560), ink=205, paper=235))
    page = read(reader, behind.filter(ImageFilter.GaussianBlur(1)))
    assert (page.text, page.warnings) == ("", ())


def test_red_on_green_of_equal_brightness_is_read_beside_black_text(reader):
    page = draw(column(FIRST), (700, 620)).convert("RGB")
    panel = ImageOps.colorize(letter(SECOND), "#f00", "#008200")
    assert len(set(panel.convert("L").getextrema())) <= 2
    page.paste(panel, (0, 260))
    assert read(reader, page).text == f"{ONE}\n{TWO}"


@pytest.mark.parametrize("left", [56, 59, 60, 61])
def test_a_drop_cap_begins_its_word(reader, left):
    placed = [(left, 48, "T", 92), (126, 60, FIRST[0][1:], 26), (126, 96, FIRST[1], 26)]
    assert read(reader, draw([*placed, *column(FIRST[2:], y=132)])).text == ONE


def test_the_letter_that_a_typewriter_has_for_one_is_read_as_the_digit(reader):
    page = Image.new("L", (700, 200), 255)
    for row, line in enumerate(["The ship left the harbour", "on May 1, l985 at noon."]):
        ImageDraw.Draw(page).text((60, 60 + 40 * row), line, 0, font(26, "cmtt10"))
    assert "May 1, 1985" in read(reader, page).text


@pytest.mark.parametrize(
    "lines",
    [
        ["Hai bên ký kết văn bản này.", "☒ Yes ☐ No"],
        ["Hai bên ký kết hợp đồng này.", "☒ Yes ☐ No"],
    ],
)
def test_vietnamese_and_boxes_to_tick_are_read(reader, lines):
    page = Image.new("L", (700, 200), 255)
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((60, 60 + 44 * row), line, 0, font(28, "DejaVuSans"))
    assert read(reader, page).text.splitlines() == lines


def test_a_line_that_the_reader_of_print_cannot_read_goes_to_that_of_photographs(reader):
    page = draw([(150, 130, "HARBOUR 27", 44)]).filter(ImageFilter.GaussianBlur(4.75))
    (line,) = read(reader, page).to_json()["lines"]
    assert (line["text"], line["model"]) == ("HARBOUR 27", "lstm_ctc_photo")
    alone = read(ocrzoo.PageReader("lstm_ctc_print"), page)
    assert "lstm_ctc_photo" not in {one.model for one in alone.lines}
    assert {one.model for one in read(reader, letter()).lines} == {"lstm_ctc_print"}


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_handwriting_goes_to_its_own_reader_whichever_side_is_up(turn, reader):
    page = read(reader, in_script(FIRST).rotate(turn, expand=True))
    assert {line.model for line in page.lines} == {"lstm_ctc_handwriting"}
    assert error_rate([ONE], [page.text]) < 0.1
    assert not page.warnings


def test_each_line_of_a_mixed_page_gets_its_reader_and_its_own_side_up(reader):
    """As on a form that was filled in while it lay upside down."""
    written = in_script(SECOND)
    image = Image.new("L", (written.width, written.height + 300), 255)
    image.paste(written)
    image.paste(draw(column(FIRST[:1], y=20), (700, 80)).rotate(180), (0, written.height + 200))
    texts = {"lstm_ctc_print": [], "lstm_ctc_handwriting": []}
    for line in read(reader, image).lines:
        texts[line.model].append(line.text)
    assert texts["lstm_ctc_print"] == FIRST[:1]
    assert error_rate(SECOND, texts["lstm_ctc_handwriting"]) < 0.1


def test_a_garbled_line_has_no_say_in_the_alphabet_of_its_page(reader, monkeypatch):
    garbled = CtcAlignment("иAIAYUжд", [0.1 * n for n in range(1, 9)], [-0.5] * 8)

    def with_one_garbled(*arguments):
        first, *others = read_picture(*arguments)
        return [first._replace(alignment=garbled), *others]

    monkeypatch.setattr("ocrzoo.pages.reader.read_picture", with_one_garbled)
    assert read(reader, letter(["MA-ITABUNA", "PJX 5721"])).lines[-1].text == "PJX 5721"
