"""Every file, page and frame is read or named, and no bad one ends a batch."""

import os
import signal
import subprocess
import sys
import zlib
from contextlib import suppress

import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image, ImageChops, ImageOps, TiffImagePlugin

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.pages.input.sources import find_pages
from ocrzoo.pages.output import markup
from ocrzoo.pages.output.pdf import searchable
from tests.helpers import json_lines
from tests.pages.drawing import FIRST, SECOND, letter
from tests.pages.pdfs import (
    BOX,
    FILL,
    HEIGHT,
    WIDTH,
    add_page,
    form,
    pattern,
    pdf_texts,
    picture,
    saved,
    scanned,
    xobjects,
)

BITS = letter().convert("1", dither=Image.Dither.NONE)
FINE = letter().resize((1400, 720), Image.Resampling.BICUBIC)  # 300 dpi
BLACK = Image.new("L", (70, 36))


def opened(pdf, tmp_path):
    pdf.save(tmp_path / "in.pdf")
    return find_pages(tmp_path / "in.pdf", 1, pytest.fail)[0].open().convert("L")


def in_a_stencil_mask(pdf):
    ink = picture(pdf, FINE.convert("1", dither=0), ImageMask=True, ColorSpace=None)
    add_page(pdf, resources=xobjects(Scan=picture(pdf, BLACK, Mask=ink)))


def in_a_soft_mask(pdf):
    ink = picture(pdf, ImageOps.invert(FINE))
    add_page(pdf, resources=xobjects(Scan=picture(pdf, BLACK, SMask=ink)))


def in_scaled_forms(pdf):
    inner = picture(pdf, FINE)
    for _ in range(6):
        own = {"Matrix": [0.25, 0, 0, 0.25, 0, 0], "Resources": xobjects(Scan=inner)}
        inner = form(pdf, "4 0 0 4 0 0 cm /Scan Do", **own)
    add_page(pdf, resources=xobjects(Scan=inner))


def in_strips(pdf):
    strips = {f"S{n}": picture(pdf, FINE.crop((0, 72 * n, 1400, 72 * n + 72))) for n in range(10)}
    places = (f"{WIDTH} 0 0 {HEIGHT / 10} 0 {HEIGHT * (9 - n) / 10} cm /S{n} Do" for n in range(10))
    add_page(pdf, " ".join(f"q {place} Q" for place in places), xobjects(**strips))


def in_a_pattern_over_a_coarse_ground(pdf):
    resources = xobjects(Ground=picture(pdf, ImageOps.invert(BLACK)))
    tile = pattern(pdf, f"{FILL} /Scan Do", Resources=xobjects(Scan=picture(pdf, FINE)))
    resources.Pattern = Dictionary(P=tile)
    add_page(pdf, f"q {FILL} /Ground Do Q /Pattern cs /P scn 0 0 {WIDTH} {HEIGHT} re f", resources)


def in_a_stamp(pdf):
    look = form(pdf, f"{FILL} /Scan Do", Resources=xobjects(Scan=picture(pdf, FINE)))
    stamp = Dictionary(Subtype=Name.Stamp, Rect=BOX, AP=Dictionary(N=look))
    add_page(pdf, resources=xobjects(Scan=picture(pdf, ImageOps.invert(BLACK))), Annots=[stamp])


def in_a_glyph(pdf):
    glyph = pdf.make_stream(f"1 0 d0 {FILL} /Scan Do".encode())
    font = Dictionary(Type=Name.Font, Subtype=Name.Type3, FontMatrix=[1, 0, 0, 1, 0, 0])
    font.CharProcs, font.Encoding = Dictionary(a=glyph), Dictionary(Differences=[97, Name.a])
    font.FirstChar, font.LastChar, font.Widths, font.FontBBox = 97, 97, [1], BOX
    font.Resources = xobjects(Scan=picture(pdf, FINE), Unused=picture(pdf, data=b"nothing"))
    add_page(pdf, "BT /T 1 Tf (a) Tj ET", Dictionary(Font=Dictionary(T=font)))


def with_the_oblong_pixels_of_a_fax(pdf):
    add_page(pdf, resources=xobjects(Scan=picture(pdf, FINE.resize((1400, 360)))))


def on_a_tiny_page(pdf, **entries):
    commands, box = f"{WIDTH / 10} 0 0 {HEIGHT / 10} 0 0 cm /Scan Do", [side / 10 for side in BOX]
    add_page(pdf, commands, xobjects(Scan=picture(pdf, FINE)), MediaBox=box, **entries)


def in_large_units(pdf):
    on_a_tiny_page(pdf, UserUnit=10)


@pytest.mark.parametrize(
    "place",
    [
        in_a_stencil_mask,
        in_a_soft_mask,
        in_scaled_forms,
        in_strips,
        in_a_pattern_over_a_coarse_ground,
        in_a_stamp,
        in_a_glyph,
        with_the_oblong_pixels_of_a_fax,
        on_a_tiny_page,
        in_large_units,
    ],
)
def test_a_scan_is_read_at_its_own_resolution_wherever_it_lies(place, reader, tmp_path):
    place(pdf := pikepdf.new())
    assert (image := opened(pdf, tmp_path)).size == FINE.size
    assert reader.read_image(image).text.splitlines() == FIRST


@pytest.mark.parametrize(("unit", "width"), [(1, 1000), (3, 2800)])
def test_a_page_that_is_more_than_its_scan_gets_the_usual_resolution(unit, width, tmp_path):
    pdf = pikepdf.new()
    resources = xobjects(Scan=picture(pdf, BLACK))
    add_page(pdf, f"q {FILL} /Scan Do Q 0 0 9 9 re f", resources, UserUnit=unit)
    assert opened(pdf, tmp_path).width == width


def fax_data():
    tiff = saved(ImageChops.invert(BITS), "tiff", compression="group4")
    return tiff[8 : int.from_bytes(tiff[4:8], "little")]


CODINGS = {
    "jpeg": (saved(letter(), "jpeg"), {"Filter": Name.DCTDecode}),
    "progressive": (saved(letter(), "jpeg", progressive=True), {"Filter": Name.DCTDecode}),
    "jpeg in flate": (
        zlib.compress(saved(letter(), "jpeg")),
        {"Filter": [Name.FlateDecode, Name.DCTDecode]},
    ),
    "jpeg 2000": (saved(letter(), "jpeg2000"), {"Filter": Name.JPXDecode}),
    "flate": (zlib.compress(letter().tobytes()), {}),
    "plain": (letter().tobytes(), {"Filter": None}),
    "fax": (
        fax_data(),
        {
            "Filter": Name.CCITTFaxDecode,
            "BitsPerComponent": 1,
            "DecodeParms": {"/K": -1, "/Columns": 700},
        },
    ),
}


def with_picture(data, **entries):
    pdf = pikepdf.new()
    add_page(pdf, resources=xobjects(Scan=picture(pdf, data=data, **entries)))
    return pdf


@pytest.mark.parametrize("coding", CODINGS)
def test_a_picture_that_is_cut_or_garbled_fails_its_page(coding, tmp_path):
    data, entries = CODINGS[coding]
    assert opened(with_picture(data, **entries), tmp_path).getextrema() == (0, 255)
    for damaged in (data[: len(data) // 2], b"This is no picture.", b""):
        with pytest.raises(DataError, match=r"in\.pdf: a picture on it (is cut|cannot be decoded)"):
            opened(with_picture(damaged, **entries), tmp_path)


@pytest.mark.parametrize(
    ("coding", "entries"),
    [
        ("jpeg", b"/BPC 8 /F /DCT"),
        ("flate", b"/BPC 8 /F /Fl"),
        ("plain", b"/BPC 8"),
        ("fax", b"/BPC 1 /F /CCF /DP << /K -1 /Columns 700 >>"),
    ],
)
def test_a_cut_picture_among_the_commands_fails_its_page_too(coding, entries, tmp_path):
    def inline(data):
        start = b"%s BI /W 700 /H 360 /CS /G %s ID " % (FILL.encode(), entries)
        add_page(pdf := pikepdf.new(), resources={}).Contents.write(start + data + b"\nEI")
        return pdf

    data, _ = CODINGS[coding]
    assert opened(inline(data), tmp_path).getextrema() == (0, 255)
    with pytest.raises(DataError, match=r"a picture on it (is cut|cannot be decoded)"):
        opened(inline(data[: len(data) // 2]), tmp_path)


def test_a_fax_needs_no_mark_at_its_end(tmp_path):
    data, entries = CODINGS["fax"]
    whole, unmarked = (with_picture(own, **entries) for own in (data, data.rstrip(b"\0")[:-2]))
    assert opened(unmarked, tmp_path) == opened(whole, tmp_path)


def test_a_jpeg_may_leave_its_height_open_as_those_of_sheet_feeders_do(tmp_path):
    data, entries = CODINGS["jpeg"]
    at = data.index(b"\xff\xc0") + 5
    misstated = with_picture(data[:at] + b"\xff\xff" + data[at + 2 :], **entries)
    assert opened(misstated, tmp_path) == opened(with_picture(data, **entries), tmp_path)


@pytest.mark.parametrize(
    "commands",
    [
        "1 0 R",
        "99999999999999999999999 w",
        "--1.5 w 1e5 w 1.2.3 w",
        "] >> ) } <zz> /#zz",
        "\x01\xe9\xff",
        "Do 3 Tf /P scn EI",
        "/Tag << /A >> BDC [ (a) ",
        "BI /W 1 ID x",
        "(never closed",
    ],
)
def test_sloppy_commands_that_viewers_pass_over_are_no_failure(commands, tmp_path):
    add_page(pdf := pikepdf.new(), f"q {FILL} /Scan Do Q {commands}")
    assert opened(pdf, tmp_path).getextrema() == (0, 255)


def damage(pdf, kind):
    page = pdf.pages[0]
    if kind == "mask":
        page.Resources.XObject.Scan.SMask = picture(pdf, data=b"nothing")
    elif kind == "missing":
        del page.Resources.XObject["/Scan"]
    elif kind == "commands":
        page.Contents.write(b"nothing", filter=Name.FlateDecode)
    elif kind == "filter":
        page.Resources.XObject.Scan.Filter = Name.Unheard
    elif kind == "jbig2":
        page.Resources.XObject.Scan = picture(pdf, BITS, b"no JBIG2 " * 9, Filter=Name.JBIG2Decode)
    elif kind == "colours":
        page.Resources.XObject.Scan.ColorSpace = Name.Unheard
    elif kind == "no size":
        page.Resources.XObject.Scan.Width = 0
    else:
        page.MediaBox = [0, 0, *{"wide": (1e8, 50), "tall": (50, 1e8), "vast": (1e6, 1e6)}[kind]]
        page.Contents.write(b"0 0 9 9 re f")


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        *((kind, "cannot be decoded") for kind in ("mask", "commands", "filter", "jbig2")),
        *((kind, "cannot be decoded") for kind in ("colours", "no size")),
        *((kind, "too large") for kind in ("wide", "tall", "vast")),
        ("missing", "/Scan is missing"),
    ],
)
def test_a_bad_page_fails_with_its_cause_and_the_next_is_read(kind, cause, cli, tmp_path):
    damage(pdf := scanned(2), kind)
    pdf.save(tmp_path / "in.pdf")
    status, _, err = cli("read", tmp_path / "in.pdf", "--out", tmp_path / "out.pdf")
    assert (status, pdf_texts(tmp_path / "out.pdf")) == (1, [[], FIRST])
    error, counts = err.splitlines()
    assert "in.pdf, page 1: " in error
    assert cause in error
    assert (
        counts == "Read 1 page of 1 file; 0 files and 1 page failed; 0 skipped; 0 pages to check."
    )


def test_an_image_that_is_too_long_or_cut_short_is_refused(reader):
    with pytest.raises(DataError, match="longer than the limit"):
        list(reader.read(Image.new("L", (100_001, 5))))
    with pytest.raises(DataError, match="cut short"):
        list(reader.read(saved(letter(), "jpeg")[:9000] + b"\xff\xd9"))


def test_an_xfa_form_fails_unless_its_pages_show_it(tmp_path):
    pdf = scanned()
    pdf.Root.AcroForm = Dictionary(Fields=[], XFA=pdf.make_stream(b"<xdp/>"))
    assert opened(pdf, tmp_path).size == (700, 360)
    pdf.Root.NeedsRendering = True
    with pytest.raises(DataError, match="XFA form"):
        opened(pdf, tmp_path)
    del pdf.Root["/NeedsRendering"], pdf.pages[0]["/Contents"]
    with pytest.raises(DataError, match="XFA form"):
        opened(pdf, tmp_path)


@pytest.mark.parametrize("count", [0, 1, 3])
@pytest.mark.parametrize("is_alone", [True, False])
def test_all_pages_are_read_whatever_count_is_stated(count, is_alone, cli, tmp_path):
    pdf, path, out = scanned(), tmp_path / "in.pdf", tmp_path / "out.pdf"
    add_page(pdf, resources=xobjects(Scan=picture(pdf, letter(SECOND))))
    pdf.save(path)
    path.write_bytes(path.read_bytes().replace(b"/Count 2", b"/Count %d" % count))
    letter().save(tmp_path / "a.png")
    status, _, err = cli("read", *[tmp_path / "a.png"][is_alone:], path, "--out", out)
    assert pdf_texts(out) == [FIRST, FIRST, SECOND][is_alone:]
    assert (status, "states 3 pages, but holds only 2" in err) == (count == 3, count == 3)


def test_every_file_of_a_folder_is_read_or_named(cli, tmp_path):
    frames = {"save_all": True, "append_images": [letter(SECOND)]}
    scanned().save(tmp_path / "1-pdf")
    letter().save(tmp_path / "2-jpeg.dat", "jpeg")
    letter().save(tmp_path / "3-comment.jpg", comment="made from %PDF-1.4")
    letter().save(tmp_path / "4-jpeg.pdf", "jpeg")
    letter().save(tmp_path / "5-frames.webp", lossless=True, **frames)
    letter().save(tmp_path / "6-frames.png", **frames)
    letter().save(tmp_path / "7-views.jpg", "mpo", **frames)
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "8-thumbnail.tif", True) as file:
        for image, kind in ((letter(), 0), (letter().reduce(8), 1)):
            image.save(file, "tiff", tiffinfo={254: kind})
            file.newFrame()
    (tmp_path / "photo.cr3").write_bytes(b"\0\0\0\x18ftypcrx " + bytes(99))
    (tmp_path / "notes.txt").write_text("A PDF begins with %PDF-1.7")
    (tmp_path / ".hidden").mkdir()
    (tmp_path / "._1.png").touch()
    os.mkfifo(tmp_path / "pipe")
    status, out, err = cli("read", tmp_path, "--json")
    pages = [(os.path.basename(one["path"])[0], one["text"].split("\n")) for one in json_lines(out)]
    assert status == 0
    assert "".join(name for name, _ in pages) == "1234556678"
    assert [text for _, text in pages] == [*[FIRST] * 5, SECOND, FIRST, SECOND, FIRST, FIRST]
    *skips, counts = err.splitlines()
    names = ["._1.png", ".hidden", "notes.txt", "photo.cr3", "pipe", "7-views", "tif, page 2"]
    assert all(name in line for name, line in zip(names, skips, strict=True))
    assert (
        counts
        == "Read 10 pages of 8 files; 0 files and 0 pages failed; 7 skipped; 0 pages to check."
    )


@pytest.mark.parametrize("kind", ["tiff", "gif", "png", "webp"])
def test_frames_that_are_cut_off_are_not_lost_in_silence(kind):
    frames = [letter().reduce(8).rotate(angle) for angle in (0, 5, 10)]
    options = {"compression": "tiff_lzw"} if kind == "tiff" else {}
    data = saved(frames[0], kind, save_all=True, append_images=frames[1:], **options)
    for length in range(len(data) // 20, len(data) * 9 // 10, len(data) // 20):
        with pytest.raises(DataError):
            [source.open() for source in find_pages(data[:length], None, throw)]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_tiff_that_is_cut_among_its_tags_does_not_seem_complete():
    page = Image.new("L", (8, 8))
    data = saved(
        page, "tiff", compression="tiff_lzw", save_all=True, append_images=[page], dpi=(9, 9)
    )
    for length in range(8, len(data)):
        with suppress(DataError):
            assert len([source.open() for source in find_pages(data[:length], None, throw)]) == 2


def test_the_frames_after_one_that_cannot_be_decoded_are_read(reader):
    data = saved(letter(), "tiff", save_all=True, append_images=[letter(), letter(SECOND)])
    parts = data.split(compression := b"\x03\x01\x03\0\x01\0\0\0")
    parts[2], errors = b"\x63" + parts[2][1:], []
    pages = list(reader.read(compression.join(parts), on_error=errors.append))
    assert [(page.page, page.text.splitlines()) for page in pages] == [(1, FIRST), (3, SECOND)]
    assert [str(error).split(":")[0] for error in errors] == ["image, page 2"]


def throw(error):
    raise error


def test_python_is_warned_of_what_is_left_out(reader, tmp_path, caplog):
    pdf = scanned()
    pdf.attachments["inner.pdf"], pdf.Root.Collection = b"%PDF-", Dictionary()
    pdf.save(tmp_path / "portfolio.pdf")
    (tmp_path / "notes.txt").touch()
    assert len(list(reader.read(tmp_path))) == 1
    assert "notes.txt: it is no PDF" in caplog.text
    assert "portfolio.pdf: it is a portfolio" in caplog.text


@pytest.mark.parametrize("error", [MemoryError(), IndexError("odd")])
@pytest.mark.parametrize(
    ("holder", "step", "kind"),
    [
        (ocrzoo.PageReader, "read_image", "text"),
        (markup, "page_markup", "alto"),
        (searchable, "image_page", "pdf"),
        (searchable, "lies_on", "pdf"),
        (pikepdf.Pdf, "add_pages_from", "pdf"),
    ],
)
def test_whatever_one_file_raises_the_others_are_read(
    holder, step, kind, error, cli, tmp_path, monkeypatch
):
    real, errors = getattr(holder, step), [error]

    def fail_once(*arguments):
        if errors:
            raise errors.pop()
        return real(*arguments)

    monkeypatch.setattr(holder, step, fail_once)
    letter().save(tmp_path / "a.png")
    scanned().save(tmp_path / "b.pdf")
    letter(SECOND).save(tmp_path / "c.png")
    out = tmp_path / "out"
    status, _, err = cli("read", tmp_path, "--format", kind, "--out", out)
    assert (status, err.count("error: "), "Read 2 pages of 2 files" in err) == (1, 1, True)
    if kind == "pdf":
        assert pdf_texts(out)[-1] == SECOND
    else:
        assert "evening" in (out / "c.xml" if kind == "alto" else out).read_text()


class Fatal:
    """An image that ends the process which looks at its pixels."""

    def __array__(self, *_, **__):
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_page_that_kills_its_process_fails_alone():
    pages, errors = [letter()] * 12, []
    pages[10] = Fatal()
    read = list(ocrzoo.PageReader(threads=2).read(pages, on_error=errors.append))
    assert [page.text.splitlines() for page in read] == [FIRST] * 11
    assert ["process that read it died" in str(error) for error in errors] == [True]


FORK = """
import mmap, os, signal, sys, threading, time
from ocrzoo.pages.input.sources import find_pages
from ocrzoo.pages.input.pdf.files import open_pdf

modules = set(sys.modules)
(source,), inside = find_pages(sys.argv[1], None, print), threading.Event()
source.open()
assert not set(sys.modules) - modules, "a fork in the middle of an import would hang the child"

def read_slowly():
    with open_pdf(source.content):
        inside.set()
        time.sleep(0.3)

threading.Thread(target=read_slowly).start()
inside.wait()
if not os.fork():
    signal.alarm(20)
    os._exit(source.open().size != (700, 360))
source.open()
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_child_that_is_forked_while_a_thread_reads_a_pdf_can_read(tmp_path):
    scanned().save(tmp_path / "in.pdf")
    done = subprocess.run([sys.executable, "-c", FORK, tmp_path / "in.pdf"], timeout=60)
    assert done.returncode == 0
