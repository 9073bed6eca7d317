"""A PDF's own text is taken where it can be seen and is right, and all else is read."""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image

from tests.helpers import json_lines
from tests.pages.drawing import FIRST, SECOND, column, draw
from tests.pages.pdfs import FILL, HEIGHT, WIDTH, everything_in, pdf_texts, rendered, shows, typed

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
    reader, rotation, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        type(reader.detector), "find", lambda *_: pytest.fail("it needs no detector")
    )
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
    ],
    ids=["invisible", "white", "blacked out", "beyond the edge"],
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
