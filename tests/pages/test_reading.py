import io

import numpy as np
import pikepdf
import pytest
from PIL import Image, ImageDraw, ImageOps
from rapidfuzz.distance import Levenshtein

import ocrzoo
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.pages.input import sources as inputs
from ocrzoo.store.zoo import HOME
from tests.helpers import json_lines, run_command
from tests.pages.drawing import FIRST, SECOND, column, draw, font, letter

pytestmark = pytest.mark.pretrained

ONE, TWO = "\n".join(FIRST), "\n".join(SECOND)


def read(reader, image):
    (page,) = reader.read(image)
    return page


@pytest.mark.parametrize("points", [11, 16, 40, 100])
def test_text_of_any_size_is_read(reader, points):
    image = draw(column(FIRST, 2 * points, 2 * points, points), (24 * points, 10 * points))
    assert Levenshtein.distance(read(reader, image).text, ONE) <= (points < 12)


@pytest.mark.parametrize("angle", [0, 3, -12, 90, 180, 270, 183])
def test_a_turned_page_is_read_with_boxes_in_its_own_pixels(reader, angle):
    def turned(image):
        return image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)

    page = read(reader, image := turned(letter()))
    assert (page.text, page.width, page.height) == (ONE, *image.size)
    assert abs((page.angle + angle + 180) % 360 - 180) < 0.7
    alone = draw([(60 + font(26).getlength("The "), 60, "harbour", 26)])
    word = page.lines[0].words[1]
    assert word.text == "harbour"
    assert word.box == pytest.approx(ImageOps.invert(turned(alone)).getbbox(), abs=9)
    assert 0.5 < page.lines[0].confidence <= word.confidence <= 1


def test_columns_follow_each_other_under_their_heading(reader):
    placed = [
        (330, 30, "News from the coast", 44),
        *column(FIRST, 40, 120),
        *column(SECOND, 590, 120),
    ]
    page = read(reader, draw(placed, (1150, 320)))
    assert page.text == f"News from the coast\n{ONE}\n{TWO}"
    assert [(block.kind, len(block.lines)) for block in page.blocks] == [
        ("heading", 1),
        ("text", 4),
        ("text", 4),
    ]


def test_the_rows_of_a_receipt_stay_together(reader):
    items, prices = ["Coffee", "Apple cake", "Water", "TOTAL"], ["3.50", "4.25", "2.80", "10.55"]
    page = read(reader, draw(column(items) + column(prices, 450)))
    assert page.text.splitlines() == list(map(" ".join, zip(items, prices, strict=True)))


def test_amounts_at_the_edge_of_a_cropped_receipt_stay_in_their_rows(reader):
    page = draw(column(FIRST * 3) + column(["28.50"] * 12, 640), (800, 620))
    page = page.crop((0, 0, ImageOps.invert(page).getbbox()[2] + 1, 620))
    assert read(reader, page).text.splitlines() == [f"{line} 28.50" for line in FIRST * 3]


def test_bullets_are_no_letters(reader):
    lines = [
        f"• {FIRST[0]}",
        f"• {FIRST[1]}",
        "a few gulls, which stayed on the",
        "8 baskets of fish",
    ]
    assert read(reader, letter(lines)).text.splitlines() == lines


def test_light_text_on_a_dark_screen_is_read(reader):
    assert read(reader, draw(column(FIRST), ink=235, paper=30)).text == ONE


@pytest.mark.parametrize(
    ("ink", "mirrored", "grain", "kept"),
    [(215, True, 3, False), (215, False, 0, True), (170, True, 0, False), (170, False, 3, True)],
)
def test_text_that_shows_through_is_left_out_and_grey_text_is_not(
    reader, ink, mirrored, grain, kept
):
    page = draw(column(FIRST), (700, 480))
    pale = draw(column(SECOND, y=20), (700, 220), ink)
    page.paste(ImageOps.mirror(pale) if mirrored else pale, (0, 240))
    page = (
        (np.array(page) * 0.9 + np.random.default_rng(0).normal(9, grain, (480, 700)))
        .clip(0, 255)
        .astype("u1")
    )
    assert read(reader, page).text == (f"{ONE}\n{TWO}" if kept else ONE)


def test_a_large_page_is_seen_in_tiles_that_give_the_same_lines(reader, monkeypatch):
    page = draw(column(FIRST * 10, points=14), (400, 900))
    whole = reader.detector.detect(page)
    monkeypatch.setattr("ocrzoo.pages.detection.detector._TILE_PIXELS", 1)
    tiled = reader.detector.detect(page)
    assert len(tiled) == len(whole) == 40
    for one, other in zip(tiled, whole, strict=True):
        np.testing.assert_allclose(one.points, other.points, atol=0.1)


def test_a_page_that_is_faint_all_over_is_read(reader):
    assert read(reader, draw(column(FIRST), ink=215)).text == ONE


def test_blank_pages_specks_and_pictures_yield_no_text(reader):
    rng, specks = np.random.default_rng(0), Image.new("L", (900, 1200), 240)
    for x, y, size in rng.integers((900, 1200, 4), size=(150, 3)).tolist():
        ImageDraw.Draw(specks).ellipse((x, y, x + size, y + size), 30)
    fractal = Image.effect_mandelbrot((800, 800), (-1.5, -1, 0.5, 1), 60)
    noise = rng.normal(200, 25, (700, 700)).clip(0, 255).astype("u1")
    blanks = [Image.new("L", size, 255) for size in ((1, 1), (3, 4000), (900, 1200))]
    assert {page.text for page in reader.read([specks, fractal, noise, *blanks])} == {""}


def test_every_kind_of_input_gives_the_same(reader, scans):
    path = scans / "a.png"
    given = [path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes()), np.array(letter())]
    assert len({page.lines for page in reader.read([*given, letter().convert("RGB")])}) == 1
    assert [page.text for page in reader.read((scans / "c.pdf").read_bytes(), pages=[2])] == [TWO]


def test_the_command_reads_folders_tiffs_and_pdfs_in_order(scans, cli):
    status, out, _ = cli("read", scans, "--json")
    pages = json_lines(out)
    assert status == 0
    assert [(one["path"][-5:], one["page"], one["text"]) for one in pages] == [
        ("a.png", 1, ONE),
        ("b.tif", 1, ONE),
        ("b.tif", 2, TWO),
        ("c.pdf", 1, ONE),
        ("c.pdf", 2, TWO),
    ]
    assert {(one["width"], one["height"]) for one in pages} == {(700, 360)}
    assert pages[0]["lines"][0].keys() == {"text", "confidence", "box", "source", "model", "words"}
    assert pages[0]["lines"][0]["words"][0].keys() == {"text", "confidence", "box"}
    assert cli("read", scans / "b.tif")[1] == f"{ONE}\n\f\n{TWO}\n"
    assert cli("read", scans / "c.pdf", "--pages", "2-")[1] == f"{TWO}\n"


def test_worker_processes_keep_the_order(tmp_path):
    for number in range(1, 13):
        draw(column([f"This is page number {number} of the book"]), (700, 140)).save(
            tmp_path / f"p{number}.png"
        )
    done = run_command("read", tmp_path, "--json", "--threads", 2)
    assert done.returncode == 0
    assert (
        done.stderr
        == "Read 12 pages of 12 files; 0 files and 0 pages failed; 0 skipped; 0 pages to check.\n"
    )
    assert [one["text"].split()[4] for one in json_lines(done.stdout)] == list(
        map(str, range(1, 13))
    )


def test_a_page_that_fails_is_reported_and_the_rest_are_read(scans, cli, reader):
    (scans / "a.png").write_bytes((scans / "a.png").read_bytes()[:900])
    (scans / "b.tif").write_bytes((scans / "b.tif").read_bytes()[:-9000])
    status, out, err = cli("read", scans, scans / "gone.jpg", "--json")
    assert (status, [one["text"] for one in json_lines(out)]) == (1, [ONE, ONE, TWO])
    *errors, counts = err.splitlines()
    assert (
        counts == "Read 3 pages of 2 files; 1 file and 2 pages failed; 0 skipped; 0 pages to check."
    )
    assert [line.split(": ")[1].rpartition("/")[2] for line in errors] == [
        "gone.jpg",
        "a.png",
        "b.tif, page 2",
    ]
    with pytest.raises(DataError, match=r"a\.png"):
        list(reader.read(scans))


def test_a_pdf_that_cannot_be_opened_gets_one_line(scans, cli, monkeypatch):
    with pikepdf.open(scans / "c.pdf") as document:
        document.save(scans / "locked.pdf", encryption=pikepdf.Encryption(user="a", owner="b"))
    (scans / "cut.pdf").write_bytes((scans / "c.pdf").read_bytes()[:300])
    (scans / "page.pdf").write_text("<html>Not found</html>")
    monkeypatch.setattr(inputs, "MAX_PAGES", 1)
    causes = {"locked": "encrypted", "cut": "damaged", "page": "is none", "c": "limit of 1 pages"}
    for name, cause in causes.items():
        status, out, err = cli("read", scans / f"{name}.pdf")
        assert (status, out, err.count("\n"), cause in err) == (2, "", 1, True), err


@pytest.mark.parametrize("pages", ["0", "3-1", "a", "", "1;2", "-"])
def test_malformed_pages_are_refused(reader, scans, pages):
    with pytest.raises(SettingsError, match="pages must be numbers from 1"):
        reader.read(scans, pages)


def test_models_of_the_wrong_kind_are_refused():
    for options, cause in (
        ({"model": "line_detector_print"}, "not a reader of lines"),
        ({"detector": "lstm_ctc_print"}, "not a line detector"),
        ({"model": "captcha_cnn_digits"}, "model with CTC"),
    ):
        with pytest.raises(SettingsError, match=cause):
            ocrzoo.PageReader(**options)


def test_the_defaults_run_on_onnx_runtime_and_mxnet_reads_the_same(reader):
    assert reader.recognizer.folder.export == reader.detector.folder.export == "onnx"
    gluon = ocrzoo.PageReader(HOME / "lstm_ctc_print", HOME / "line_detector_print")
    assert gluon.detector.folder.export is None
    assert read(gluon, letter()).text == ONE


def test_the_detector_alone_lists_boxes(scans, cli):
    boxes = [
        one["box"]
        for one in json_lines(cli("predict", "line_detector_print", scans / "a.png", "--json")[1])
    ]
    assert [(top + bottom) / 2 for _, top, _, bottom in boxes] == pytest.approx(
        [77, 113, 150, 186], abs=4
    )
