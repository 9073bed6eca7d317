"""Each page comes from its own place in its input, and a file is not opened for each page."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pikepdf
import psutil
import pytest
from PIL import Image, ImageSequence
from tqdm import tqdm

import ocrzoo
from ocrzoo.pages.input.sources import find_pages
from ocrzoo.text.decoding.direction import typing_places, visual_order
from tests.helpers import json_lines
from tests.pages.drawing import FIRST, SECOND, letter
from tests.pages.pdfs import saved, scanned

TEXTS = [FIRST, SECOND, FIRST[:2]]


def texts_of(pages):
    return [page.text.split("\n") for page in pages]


@pytest.fixture
def tiff(tmp_path):
    first, *others = map(letter, TEXTS)
    first.save(tmp_path / "pages.tif", save_all=True, append_images=others)
    return tmp_path / "pages.tif"


@pytest.mark.parametrize("wrapped", [iter, lambda frames: tqdm(frames, disable=True)])
def test_an_iterator_over_frames_gives_each_page(wrapped, reader, tiff, caplog):
    with Image.open(tiff) as image:
        assert texts_of(reader.read(wrapped(ImageSequence.Iterator(image)))) == TEXTS
    assert not caplog.text


@pytest.mark.parametrize("kind", [list, iter])
def test_the_frames_of_an_open_image_are_not_left_out_in_silence(kind, reader, tiff, caplog):
    with Image.open(tiff) as first, Image.open(tiff) as second:
        assert texts_of(reader.read(kind([first, second]))) == [FIRST] * 2
    assert caplog.text.count("Skipped the further frames") == 2


@pytest.mark.parametrize("kind", [bytearray, memoryview])
def test_any_buffer_is_a_file(kind, reader, tiff):
    content = kind(tiff.read_bytes())
    assert texts_of(reader.read(content)) == texts_of(reader.read([content])) == TEXTS


def test_a_pdf_that_is_cut_after_an_earlier_revision_fails(cli, tmp_path):
    letter(FIRST).save(path := tmp_path / "scan.pdf")
    first = path.stat().st_size
    letter(SECOND).save(path, append=True)
    assert cli("read", path)[0] == 0
    path.write_bytes(path.read_bytes()[: first + 2000])
    status, out, err = cli("read", path)
    assert (status, out.splitlines(), "revision is cut short" in err) == (1, FIRST, True)


@pytest.mark.parametrize("kind", ["heic", "webp", "tiff"])
def test_a_copy_that_broke_off_and_ends_in_zeros_fails(kind, cli, tmp_path):
    options = {"compression": "tiff_lzw", "save_all": True, "append_images": [letter(SECOND)]}
    heic = Path(__file__).with_name("letter.heic")
    data = heic.read_bytes() if kind == "heic" else saved(letter(), kind, **options)
    (path := tmp_path / f"scan.{kind}").write_bytes(
        data[: len(data) * 2 // 3].ljust(len(data), b"\0")
    )
    status, out, err = cli("read", path)
    assert (status, out, f"error: {path}" in err) == (2, "", True)


def test_a_generator_may_reuse_its_array(reader):
    def pages():
        buffer = np.array(letter())
        for text in TEXTS:
            buffer[:] = letter(text)
            yield buffer

    assert texts_of(reader.read(pages())) == TEXTS


def test_pages_that_were_opened_keep_their_pixels(tiff):
    images = [source.open() for source in find_pages(tiff, None, pytest.fail)]
    assert [image.tobytes() for image in images] == [letter(text).tobytes() for text in TEXTS]


def test_a_pdf_is_not_opened_for_each_page_and_does_not_stay_open(tmp_path, monkeypatch):
    opened, real, reader = [], pikepdf.open, ocrzoo.PageReader(threads=1)
    monkeypatch.setattr(pikepdf, "open", lambda *a, **k: opened.append(1) or real(*a, **k))
    counts = []
    for pages in (2, 6):
        scanned(pages).save(path := tmp_path / f"{pages}.pdf")
        opened.clear()
        assert texts_of(reader.read(path)) == [FIRST] * pages
        counts.append(len(opened))
    assert counts[0] == counts[1]
    assert not [one for one in psutil.Process().open_files() if str(tmp_path) in one.path]


def test_a_pdf_that_is_open_at_the_end_closes_in_silence(tmp_path):
    scanned(2).save(path := tmp_path / "in.pdf")
    program = "import sys; from ocrzoo.pages.input.sources import find_pages; "
    program += "find_pages(sys.argv[1], 1, print)[0].open()"
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("tail", "fails"), [(b"", True), (b";", False), (b"; more", False)])
def test_a_gif_that_is_cut_between_frames_fails(tail, fails, cli, tmp_path):
    data = saved(letter(FIRST), "gif", save_all=True, append_images=[letter(SECOND)])
    (path := tmp_path / "pages.gif").write_bytes(data[:-1] + tail)
    status, out, err = cli("read", path, "--json")
    assert (status, len(json_lines(out)), "page 3" in err) == (fails, 2, fails)


def test_a_phones_photo_is_read_upright(cli, tmp_path):
    (tmp_path / "IMG_1.HEIC").write_bytes(Path(__file__).with_name("letter.heic").read_bytes())
    status, out, _ = cli("read", tmp_path, "--out", tmp_path / "all.pdf", "--json")
    (page,) = json_lines(out)
    assert (status, page["text"].split("\n"), page["width"], page["angle"]) == (0, FIRST, 700, 0)


@pytest.mark.parametrize("typed", ["אב גד אב הו", "אב the cat the גד אב 12 הו 12"])
def test_the_repeated_words_of_a_right_to_left_line_keep_their_order(typed):
    shown = visual_order(typed).split()
    places = typing_places(shown)
    assert sorted(places) == list(range(len(shown)))
    assert [visual_order(typed.split()[place]) for place in places] == shown
    assert places[-1] == 0
