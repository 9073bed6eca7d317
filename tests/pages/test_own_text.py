"""A PDF's own text is taken where it can be seen and is right, and all else is read."""

import base64
import io
import re
import shutil
import subprocess
import zlib
from collections import Counter
from dataclasses import replace

import matplotlib
import numpy as np
import pikepdf
import pytest
from matplotlib.figure import Figure
from pikepdf import Dictionary, Name
from PIL import Image

import ocrzoo
from tests.helpers import json_lines
from tests.pages.drawing import FIRST, SECOND, column, draw, font, least_confidence, letter
from tests.pages.fakes import CHARSET, fake_network, fake_reader
from tests.pages.pdfs import (
    FILL,
    HEIGHT,
    WIDTH,
    add_page,
    everything_in,
    form,
    pdf_texts,
    picture,
    rendered,
    shows,
    typed,
    xobjects,
)

pytestmark = pytest.mark.pretrained

SCAN = f"q {FILL} /Scan Do Q\n"
TALL = WIDTH, 2 * HEIGHT
OLD = b"horbour|" + b"horbour".hex().encode()
EXACT = ["Total: 14,871,000 (l1I0O)", "NOx/NO2 and CO2"]


def read(reader, content):
    (page,) = reader.read(content)
    return page


def searchable(cli, folder, content, *flags):
    """The words of the result, and what the command said. The page must look as it did."""
    (folder / "in.pdf").write_bytes(content)
    status, _, err = cli("read", folder / "in.pdf", "--out", folder / "out.pdf", *flags)
    assert status == 0
    np.testing.assert_array_equal(rendered(folder / "out.pdf"), rendered(folder / "in.pdf"))
    return words_of(pdf_texts(folder / "out.pdf")[0]), err


def words_of(lines):
    return Counter(" ".join(lines).replace("DRAFT", " DRAFT ").split())


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_visible_text_is_taken_as_it_is_with_boxes_in_the_pixels_of_the_page(
    reader, rotation, tmp_path
):
    (path := tmp_path / "in.pdf").write_bytes(typed(shows(EXACT)))
    with pikepdf.open(path, allow_overwriting_input=True) as document:
        document.pages[0].Rotate, document.pages[0].CropBox = rotation, [10, 20, 330, 170]
        document.save()
    page = read(reader, path)
    assert (page.text.splitlines(), page.confidence) == (EXACT, 1)
    assert ({line.source for line in page.lines}, page.angle % 360) == ({"pdf"}, rotation)
    picture = rendered(path, 72 * max(page.width, page.height) / 320)[0]
    assert picture.shape == (page.height, page.width)
    for word in (word for line in page.lines for word in line.words):
        assert word.box.of(picture).min() < 100
        word.box.of(picture)[:] = 255
    assert picture.min() > 150


def test_redo_reads_the_picture_and_adds_no_second_copy(cli, tmp_path):
    words, _ = searchable(cli, tmp_path, typed(shows(FIRST)), "--redo")
    (page,) = json_lines(cli("read", tmp_path / "in.pdf", "--redo", "--json")[1])
    assert ({line["source"] for line in page["lines"]}, words) == ({"ocr"}, words_of(FIRST))


@pytest.mark.parametrize(
    "hidden",
    [
        shows(["secret words"], y=40, mode=3),
        "1 g " + shows(["secret words"], y=40),
        shows(["secret words"], y=40) + "20 30 200 30 re f",
        shows(["secret words"], y=-40),
        "q 0 0 20 20 re W n " + shows(["secret words"], y=40) + "Q",
        "1 g " + shows(["secret words that lie over the first line"], y=141),
    ],
    ids=["invisible", "white", "blacked out", "beyond the edge", "clipped", "white over black"],
)
def test_text_that_cannot_be_seen_is_not_given_out(reader, hidden):
    assert read(reader, typed(shows(FIRST) + hidden)).text.splitlines() == FIRST


@pytest.mark.parametrize(
    ("commands", "size", "typed_lines"),
    [
        (SCAN + shows(SECOND, y=320), TALL, SECOND),
        (f"q .5 0 0 .5 0 0 cm {SCAN} Q " + shows(SECOND, y=320), TALL, SECOND),
        (SCAN + "0.6 g .9 .3 -.3 .9 90 -50 cm " + shows(["DRAFT"], size=48), None, ["DRAFT"]),
    ],
    ids=["a typed header", "a pasted scan", "a watermark"],
)
def test_a_scan_beside_typed_text_is_read_and_every_word_is_there_once(
    reader, commands, size, typed_lines, cli, tmp_path
):
    content = typed(commands, size or (WIDTH, HEIGHT))
    sources = {line.text: line.source for line in read(reader, content).lines}
    assert sources == dict.fromkeys(FIRST, "ocr") | dict.fromkeys(typed_lines, "pdf")
    assert searchable(cli, tmp_path, content)[0] == words_of(FIRST + typed_lines)


def text_of(reader, commands, **font):
    page = read(reader, typed(commands, **font))
    assert not page.warnings
    return page.text


@pytest.mark.parametrize(
    ("over", "shown"),
    [
        ("58 36 90 14 re f 1 g " + shows(["REDACTED"], x=66, y=40), "Card REDACTED"),
        ("56 36 57.5 14 re f", "Card 9876"),
        ("1 g 56 36 90 14 re f 0 g " + shows(["4111-0000"], x=57, y=40), "Card 4111-0000"),
        ("56 36 90 14 re f .6 g " + shows(["DRAFT"], x=40, y=15, size=48), "Card\nDRAFT"),
    ],
    ids=["a label", "a part", "written over", "a watermark"],
)
def test_covered_characters_stay_hidden_under_other_ink(reader, over, shown):
    page = read(reader, typed(shows(["Card 4111-2222-9876"], y=40) + over))
    assert sorted(page.text.split()) == sorted(shown.split())
    assert page.warnings == ()


def test_a_bar_of_block_characters_hides_what_lies_under_it(reader):
    figure = Figure((5, 1))
    figure.text(0.1, 0.5, "Card", size=12)
    figure.text(0.2, 0.5, "4111-2222", size=12)
    figure.text(0.19, 0.5, "\N{FULL BLOCK}" * 9, size=12)
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file := io.BytesIO(), format="pdf")
    assert read(reader, file.getvalue()).text.replace("\N{FULL BLOCK}", "").split() == ["Card"]


@pytest.mark.parametrize("prints", [2, 4])
def test_text_that_is_printed_several_times_to_look_bold_is_given_once(reader, prints):
    commands = (shows(["Still to pay: 1100.00"], x=30 + n / 4) for n in range(prints))
    assert text_of(reader, "".join(commands)) == "Still to pay: 1100.00"


def written(*parts):
    return f"BT /Helvetica 11 Tf 30 140 Td {' '.join(parts)} ET"


def raised(text, rise=4):
    return f"/Helvetica 7 Tf {rise} Ts ({text}) Tj /Helvetica 11 Tf 0 Ts"


@pytest.mark.parametrize(
    ("commands", "text"),
    [
        (written("(in 1987) Tj", raised(3), "( or 10) Tj", raised(-12)), "in 1987³ or 10⁻¹²"),
        (written("(CO) Tj", raised(2, -2), "( in 12) Tj", raised("a")), "CO₂ in 12ᵃ"),
        (
            written("(due on ) Tj 4 Ts (19 April) Tj 0 Ts ( at the latest) Tj"),
            "due on 19 April at the latest",
        ),
        (written(raised(1), "(2020 figures) Tj"), "¹2020 figures"),
        (written("(45) Tj 4 Ts (2) Tj 0 Ts ( in full size) Tj"), "45² in full size"),
        (written("(the 21) Tj", raised("st"), "( day) Tj"), "the 21st day"),
        (written("4 Tc (WORK EXPERIENCE) Tj"), "WORK EXPERIENCE"),
        (written("-0.8 Tc -1.3 Tw (squeezed small print) Tj"), "squeezed small print"),
        (written("2.5 Tc (No. 4471-B) Tj"), "No. 4471-B"),
        (written("[(no) -250 (spaces) -250 (in) -250 (TeX)] TJ"), "no spaces in TeX"),
        (written(r"[(la r) -110 (\264) 443 (eunion \250) 400 (uber)] TJ"), "la réunion über"),
        (written(r"[(Bundes\255) 333 (regierung)] TJ"), "Bundesregierung"),
        (
            "/Span <</ActualText (the cat and the hat)>> BDC "
            + written("(the cat and the hat) Tj")
            + " EMC",
            "the cat and the hat",
        ),
        ("BT /Helvetica 2 Tf 30 140 Td (very small type) Tj ET", "very small type"),
    ],
    ids=lambda value: value[:20],
)
def test_words_are_as_the_page_shows_them(reader, commands, text):
    accents = [0xA8, Name.dieresis, 0xB4, Name.acute, 0xAD, Name.sfthyphen]
    encoding = Dictionary(BaseEncoding=Name.WinAnsiEncoding, Differences=accents)
    assert text_of(reader, commands, Encoding=encoding) == text


def in_any_script(placed):
    """A PDF in which each of the (x, y, text) is drawn from left to right, glyph by glyph."""
    figure = Figure((5, 3))
    for x, y, text in placed:
        for char in text:
            figure.text(x / 360, y / 216, char, size=12)
            x += font(120, "DejaVuSans").getlength(char) / 10
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file := io.BytesIO(), format="pdf")
    return file.getvalue()


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        ("רבכ New York ריעב רג ינא", "אני גר בעיר New York כבר"),
        (".(םימי 350 ךות) ץבוק", "קובץ (תוך 350 ימים)."),
    ],
)
def test_letters_that_run_from_the_right_come_in_typing_order(reader, shown, text, cli, tmp_path):
    content = in_any_script([(30, 150, shown)])
    page = read(reader, content)
    assert (page.text, page.warnings) == (text, ())
    assert [word.text for word in page.lines[0].words] == text.split()
    assert page.lines[0].words[0].box.left > page.lines[0].words[-1].box.left
    searchable(cli, tmp_path, content, "--redo")
    assert read(reader, tmp_path / "out.pdf").text == text


def test_an_english_line_stays_as_it_is_on_a_page_that_runs_from_the_right(reader):
    hebrew = "היא משמשת גם כברכה בבוקר וגם בערב"
    rows = ["The word םולש means peace.", hebrew[::-1], hebrew[::-1]]
    page = read(reader, in_any_script([(30, 150 - 20 * n, row) for n, row in enumerate(rows)]))
    assert page.text.splitlines() == ["The word שלום means peace.", hebrew, hebrew]


def test_columns_of_japanese_are_read_downwards_from_the_right(reader, tmp_path):
    columns = {200: "ABCD", 180: "EFGH"}
    places = ((x, 140 - 12 * row, char) for x in columns for row, char in enumerate(columns[x]))
    commands = "".join(shows([char], x, y, 12) for x, y, char in places)
    shown = Dictionary(Differences=[65, *[Name.bullet] * 8])  # no letter to read
    kanji = dict(zip("ABCDEFGH", "春夏秋冬東西南北", strict=True))
    content = with_font_map(typed(commands, Encoding=shown), kanji, tmp_path)
    assert read(reader, content).text == "春夏秋冬\n東西南北"


def test_digits_that_a_font_maps_to_others_are_read_from_the_picture(reader, tmp_path):
    text = "Please pay 1234.50 to account 567890"
    wrong = {digit: str((int(digit) + 5) % 10) for digit in "0123456789"}
    page = read(reader, with_font_map(typed(shows([text])), wrong, tmp_path))
    assert (page.text, page.lines[0].source) == (text, "ocr")


@pytest.mark.parametrize("wrong", [{"3": "8"}, {"e": "c"}, {"9": "4"}, {"$": "£"}], ids=str)
def test_one_wrong_glyph_is_found_among_right_ones(reader, wrong, tmp_path):
    lines = ["The invoice comes to $1,358.70 in all.", "Please quote account 8830 for item 950."]
    assert (
        read(reader, with_font_map(typed(shows(lines)), wrong, tmp_path)).text.splitlines() == lines
    )


def test_a_digit_that_is_drawn_as_a_shape_is_not_lost(reader):
    seven = "1 w 89.5 147.3 m 94.5 147.3 l 91 140 l S"
    commands = shows(["The total is"]) + seven + "\n" + shows(["euros in all"], x=98.5)
    assert text_of(reader, commands) == "The total is 7 euros in all"


def test_a_sign_that_is_drawn_before_a_number_is_not_lost_and_a_tick_of_an_axis_is_none(reader):
    minus, axis = "24 142.4 5.6 0.8 re f\n", "24 90 0.8 40 re 24 113 4.5 0.8 re f\n"
    commands = minus + axis + shows(["12.50 in March"]) + shows(["40 at the axis"], y=110)
    text = text_of(reader, commands).replace("\N{EN DASH}", "-")
    assert text == "-12.50 in March\n40 at the axis"


def test_a_correction_keeps_the_characters_that_did_not_change(reader):
    old, new = (f"BT /Helvetica 11 Tf 30 140 Td ({year}) Tj ET\n" for year in (1980, 1930))
    assert text_of(reader, old + "1 g 29 137 27 13 re f 0 g\n" + new) == "1930"


def test_text_that_runs_on_under_the_next_cell_does_not_fuse_with_it(reader):
    commands = shows(["Saint Petersburg, North"]) + "1 g 100 130 90 25 re f 0 g\n"
    assert text_of(reader, commands + shows(["3400"], x=102)) == "Saint Petersbu 3400"


@pytest.mark.parametrize(("mode", "size"), [(1, 40), (0, 6)], ids=["outlined", "small"])
def test_thin_strokes_count_as_ink(reader, mode, size):
    commands = "0.2 w " + shows(["Hull a_b - 11"], size=size, mode=mode)
    assert read(reader, typed(commands)).text == "Hull a_b - 11"


def test_of_many_texts_in_one_place_only_the_last_shows(reader):
    drafts = (
        f"1 g 20 130 200 30 re f 0 g {shows([f'Revenue {n}00 million'])}" for n in range(1, 8)
    )
    assert text_of(reader, "".join(drafts)) == "Revenue 700 million"


def test_a_word_that_is_printed_over_its_line_is_given_once(reader):
    commands = shows(["Only this word is bold"]) + shows(["Only"], x=30.3)
    assert text_of(reader, commands) == "Only this word is bold"


def test_a_font_s_own_raised_digits_fuse_with_no_number(reader, tmp_path):
    content = typed(shows(["It rose in 1987\xb3"]), Encoding=Name.WinAnsiEncoding)
    assert read(reader, with_font_map(content, {"\xb3": "3"}, tmp_path)).text == "It rose in 1987³"


def test_a_page_is_to_be_checked_if_it_disagrees_with_a_reading_that_is_unsure(tmp_path):
    unsure = fake_reader().recognizer
    unsure = replace(unsure, forward=lambda batch: 0.9 * fake_network(batch) + 0.1 / len(CHARSET))
    reader = ocrzoo.PageReader(unsure, fake_reader().detector)
    figure = Figure((5, 1))
    figure.text(0.1, 0.5, FIRST[0], size=12, family="DejaVu Serif")
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(tmp_path / "right.pdf")
    assert not read(reader, tmp_path / "right.pdf").warnings
    with pikepdf.open(tmp_path / "right.pdf") as document:
        (own,) = document.pages[0].Resources.Font.values()
        cmap = "1 begincodespacerange <0000> <ffff> endcodespacerange "
        cmap += "1 beginbfrange <0000> <00ff> <0130> endbfrange"
        own.ToUnicode = document.make_stream(f"begincmap {cmap} endcmap".encode())
        document.save(tmp_path / "wrong.pdf")
    page = read(reader, tmp_path / "wrong.pdf")
    assert ([warning.code for warning in page.warnings], page.needs_a_look) == (
        ["text_differs"],
        True,
    )


def test_the_fields_of_a_form_stand_in_their_places(reader, tmp_path):
    (path := tmp_path / "form.pdf").write_bytes(typed(shows(["Code:", "", "Count:", "", "PIN:"])))
    with pikepdf.open(path, allow_overwriting_input=True) as document:

        def field(rect, kind=Name.Tx, **entries):
            widget = Dictionary(Subtype=Name.Widget, FT=kind, T=str(rect), Rect=rect, **entries)
            widget.DA, widget.F = "/Helv 11 Tf 0 g", 4
            return document.make_indirect(widget)

        fields = [
            field([80, 135, 200, 152], V="Il1-O0-4471"),
            field([210, 137, 222, 149], Name.Btn, AS=Name.Yes),
            field([80, 104, 200, 121], V="7"),
            field([210, 106, 222, 118], Name.Btn, AS=Name.Off),
            field([80, 74, 200, 91], V="secret", Ff=1 << 13),
        ]
        document.pages[0].Annots = fields
        document.Root.AcroForm = Dictionary(Fields=fields, NeedAppearances=True)
        document.save()
    text = read(reader, path).text
    assert text.splitlines()[:2] == ["Code: Il1-O0-4471 ☒", "Count: 7 ☐"]
    assert "secret" not in text


@pytest.mark.parametrize(
    ("shown", "over", "text"),
    [("***-6789", False, "SSN ***-6789"), ("1234-6789", True, "SSN")],
    ids=["masked", "under a bar"],
)
def test_a_field_gives_no_more_than_it_shows(reader, shown, over, text):
    with pikepdf.open(io.BytesIO(typed(shows(["SSN"])))) as document:
        page, rect = document.pages[0], [60, 135, 160, 152]

        def annotation(kind, commands, **entries):
            look = form(document, commands, BBox=[0, 0, 100, 17], Resources=page.Resources)
            return document.make_indirect(
                Dictionary(Subtype=kind, Rect=rect, F=4, AP={"/N": look}, **entries)
            )

        field = annotation(Name.Widget, shows([shown], 2, 5), FT=Name.Tx, T="ssn", V="1234-6789")
        page.Annots = [field, *[annotation(Name.Square, "0 0 100 17 re f")] * over]
        document.Root.AcroForm = Dictionary(Fields=[field])
        document.save(file := io.BytesIO())
    assert read(reader, file.getvalue()).text == text


def test_a_picture_in_ascii85_is_read(reader):
    pdf, data = pikepdf.new(), base64.a85encode(zlib.compress(letter().tobytes())) + b"~>"
    scan = picture(pdf, data=data, Filter=[Name.ASCII85Decode, Name.FlateDecode])
    add_page(pdf, resources=xobjects(Scan=scan))
    pdf.save(file := io.BytesIO(), compress_streams=False)
    assert read(reader, file.getvalue()).text.splitlines() == FIRST


@pytest.mark.parametrize(("over", "warns"), [("20 110 200 30 re f", True), ("5 5 9 9 re f", False)])
def test_a_bar_over_a_scan_gets_a_warning_in_a_searchable_pdf(over, warns, cli, tmp_path):
    _, err = searchable(cli, tmp_path, typed(SCAN + over))
    assert ("as under a black bar" in err) == warns


def with_font_map(content, pairs, folder):
    (folder / "mapped.pdf").write_bytes(content)
    with pikepdf.open(folder / "mapped.pdf") as document:
        entries = " ".join(f"<{ord(code):02x}> <{ord(char):04x}>" for code, char in pairs.items())
        cmap = f"1 begincodespacerange <00> <ff> endcodespacerange {len(pairs)} beginbfchar "
        stream = document.make_stream(f"begincmap {cmap}{entries} endbfchar endcmap".encode())
        document.pages[0].Resources.Font.Helvetica.ToUnicode = stream
        document.save(folder / "saved.pdf")
    return (folder / "saved.pdf").read_bytes()


@pytest.mark.parametrize("shift", [-58, 3, 0x400 - 49, 0xE000])
def test_a_font_with_a_wrong_map_is_read_from_the_picture(reader, shift, cli, tmp_path):
    content = typed(shows(["The harbour at dawn"], y=150, font="Bold") + shows(FIRST, y=110))
    wrong = {chr(code): chr(code + shift) for code in range(97, 123)}
    content = with_font_map(content, wrong, tmp_path)
    lines = [(line.text, line.source) for line in read(reader, content).lines]
    assert lines == [("The harbour at dawn", "pdf"), *((line, "ocr") for line in FIRST)]
    assert searchable(cli, tmp_path, content)[0] == words_of(["The harbour at dawn", *FIRST])


def test_a_word_with_a_ligature_that_stands_for_nothing_is_read(reader):
    encoding = Dictionary(Differences=[31, Name.fi])
    content = typed(shows(["The first boats con\x1frmed it"]), Encoding=encoding)
    assert read(reader, content).text.replace("ﬁ", "fi") == "The first boats confirmed it"


@pytest.mark.parametrize("is_under_the_scan", [False, True])
def test_a_poor_hidden_layer_is_kept_with_a_warning_and_redo_replaces_it(
    is_under_the_scan, cli, tmp_path
):
    poor = [line.replace("e", "c").replace("a", "o") for line in FIRST]
    layer = shows(poor, y=132, size=12.4, mode=0 if is_under_the_scan else 3)
    content = typed(layer + SCAN if is_under_the_scan else SCAN + layer)
    words, err = searchable(cli, tmp_path, content)
    assert (words, "--redo replaces it" in err) == (words_of(poor), True)
    words, err = searchable(cli, tmp_path, content, "--redo", "--overwrite")
    assert (words, "--redo" in err) == (words_of(FIRST), False)
    assert is_under_the_scan or not re.search(OLD, everything_in(tmp_path / "out.pdf"))


@pytest.mark.parametrize("angle", [2, -5])
def test_the_lines_of_a_skewed_scan_copy_whole(angle, cli, tmp_path):
    lines = [f"{one} {other}" for one, other in zip(FIRST, SECOND, strict=True)] + ["The end."]
    page = draw(column(lines, y=120), (1200, 440))
    page.rotate(angle, Image.Resampling.BICUBIC, fillcolor=255).save(tmp_path / "a.png")
    assert cli("read", tmp_path / "a.png", "--out", tmp_path / "a.pdf")[0] == 0
    assert pdf_texts(tmp_path / "a.pdf") == [lines]
    if not shutil.which("pdftotext"):
        pytest.skip("Poppler, which is the strictest, is not installed")
    copied = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True, timeout=60)
    assert list(filter(str.strip, copied.splitlines())) == lines


@pytest.mark.parametrize(
    "angle",
    [
        14,
        -25,
        pytest.param(90, marks=pytest.mark.xfail(strict=True, reason="an o is in doubt, or lost")),
        180,
        268,
    ],
)
def test_a_photograph_of_a_turned_page_becomes_an_upright_page(angle, reader, cli, tmp_path):
    page = letter(FIRST).rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    page.save(tmp_path / "a.jpg", quality=90)
    assert least_confidence(read(reader, tmp_path / "a.jpg")) > 0.9
    assert cli("read", tmp_path / "a.jpg", "--out", tmp_path / "a.pdf")[0] == 0
    again = read(reader, tmp_path / "a.pdf")
    assert (again.text.splitlines(), again.angle) == (FIRST, pytest.approx(0, abs=2.5))
    copied = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True, timeout=60)
    assert list(filter(str.strip, copied.splitlines())) == FIRST
