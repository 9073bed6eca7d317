import json
from xml.etree import ElementTree

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from matplotlib.figure import Figure
from pikepdf import Name
from PIL import Image

from ocrzoo.formats.transcriptions.transcription import read_transcription
from ocrzoo.formats.transcriptions.writing import page_markup
from ocrzoo.imaging.geometry import Box
from ocrzoo.pages.input.sources import PageSource
from ocrzoo.pages.output.pdf.searchable import SearchablePdf
from ocrzoo.pages.page import Block, Line, Page, Word
from tests.helpers import json_lines
from tests.pages.drawing import FIRST, SECOND, letter, shape
from tests.pages.pdfs import pdf_texts, rendered

PAGES = [FIRST, FIRST, SECOND, FIRST, SECOND]


def page_of(*texts):
    words = tuple(
        Word(
            text,
            0.5,
            Box(9 + 200 * n, 40, 190 + 200 * n, 60),
            shape(9 + 200 * n, 190 + 200 * n, 50, 20),
        )
        for n, text in enumerate(texts)
    )
    line = Line(" ".join(texts), 0.5, Box(9, 40, 690, 60), words, (shape(9, 690, 50, 20),))
    return Page("", 1, 700, 360, (Block("text", (line,), (line,)),))


def test_alto_has_the_lines_and_lies_beside_its_images(scans, cli, tmp_path):
    out = tmp_path / "alto"
    assert cli("read", scans, "--format", "alto", "--out", out)[:2] == (0, "")
    stems = ["a", "b-0001", "b-0002", "c-0001", "c-0002"]
    assert sorted(path.name for path in out.iterdir() if path.is_file()) == [
        f"{s}.{end}" for s in stems for end in ("png", "xml")
    ]
    for stem, lines in zip(stems, PAGES, strict=True):
        page = read_transcription(str(out / f"{stem}.xml"))
        assert [line.text for line in page.lines] == lines
        assert Image.open(out / page.image_name).size == page.size


def test_hocr_has_the_words_of_the_json(scans, cli, tmp_path):
    out = cli("read", scans / "a.png", "--format", "hocr", "--out", tmp_path / "out", "--json")[1]
    words = [word for line in json.loads(out)["lines"] for word in line["words"]]
    spans = ElementTree.parse(tmp_path / "out/a.hocr").findall(".//*[@class='ocrx_word']")
    assert [(span.text, span.get("title").split(";")[0]) for span in spans] == [
        (word["text"], "bbox {} {} {} {}".format(*word["box"])) for word in words
    ]


@pytest.mark.parametrize("kind", ["alto", "hocr"])
def test_text_stays_text_in_markup(kind):
    texts = ['<script>"&', "]]>'"]
    root = ElementTree.fromstring(page_markup(page_of(*texts), kind, 'a<b>"&.png'))
    found = [one.get("CONTENT") or one.text for one in root.iter()]
    assert {*texts, 'a<b>"&.png'} <= {*found}


def test_files_of_one_name_get_results_of_their_own(scans, cli, tmp_path):
    letter(SECOND).save(scans / "A.jpg", quality=95)
    assert cli("read", scans / "A.jpg", scans / "a.png", "--format", "alto", "--out", scans)[0] == 0
    pages = [read_transcription(str(path)) for path in scans.glob("*.xml")]
    assert {one.image_name: one.lines[0].text for one in pages} == {
        "A.jpg": SECOND[0],
        "a.png": FIRST[0],
    }


def test_a_searchable_pdf_looks_the_same_and_has_its_text_once(scans, cli, tmp_path):
    once, twice = tmp_path / "once.pdf", tmp_path / "twice.pdf"
    assert cli("read", scans, "--out", once)[0] == 0
    assert pdf_texts(once) == PAGES
    np.testing.assert_array_equal(rendered(once)[3:], rendered(scans / "c.pdf"))
    assert np.abs(rendered(once)[0] - np.array(letter())).mean() < 1
    assert cli("read", once, "--format", "pdf", "--out", twice)[0] == 0
    assert pdf_texts(twice) == PAGES
    with pikepdf.open(twice) as document:
        assert not getattr(document, "check_pdf_syntax", getattr(document, "check", None))()


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_text_of_a_pdf_lies_on_its_words(scans, cli, tmp_path, rotation):
    with pikepdf.open(scans / "c.pdf") as document:
        document.pages[0].Rotate, document.pages[0].CropBox = rotation, [10, 20, 330, 170]
        document.save(tmp_path / "turned.pdf")
    cli("read", tmp_path / "turned.pdf", "--out", tmp_path / "out.pdf")
    page, _ = pdfium.PdfDocument(tmp_path / "out.pdf")
    # "harbour" is from 118 to 222 pixels across, and about 76 down, on a page of 360 at 150 dpi.
    place = np.array([125, 360 - 80, 215, 360 - 72]) * 72 / 150
    assert page.get_textpage().get_text_bounded(*place).strip() == "harbour"


@pytest.mark.pretrained
def test_a_drawn_pdf_is_read_and_keeps_only_its_own_text(cli, tmp_path):
    figure = Figure((5, 2))
    for row, text in enumerate(FIRST):
        figure.text(0.1, 0.8 - 0.12 * row, text, family="serif", size=12)
    figure.savefig(path := tmp_path / "drawn.pdf")
    out = cli("read", path, "--out", tmp_path / "out.pdf", "--json")[1]
    assert json_lines(out)[0]["text"].splitlines() == FIRST
    assert pdf_texts(tmp_path / "out.pdf") == pdf_texts(path)


def test_a_pdf_holds_any_script(scans, tmp_path):
    texts = ["".join(map(chr, range(0x4E00, 0x4E00 + 150))), "Ωмега", "(a)\\"]
    source = PageSource(str(scans / "a.png"), str(scans / "a.png"))
    with SearchablePdf() as pdf:
        pdf.prepare([source], pytest.fail)
        pdf.add(source, page_of(*texts))
        pdf.save(tmp_path / "out.pdf")
    assert pdf_texts(tmp_path / "out.pdf") == [[" ".join(texts)]]


def test_nothing_is_overwritten_unasked_and_no_input_ever(scans, cli, tmp_path):
    (link := tmp_path / "link.pdf").symlink_to(scans / "c.pdf")
    before = {path: path.read_bytes() for path in scans.iterdir()}
    for out in (scans / "c.pdf", link, scans / "a.png"):
        status, _, err = cli("read", scans, "--out", out, "--overwrite")
        assert (status, "one of the files to read" in err) == (2, True)
    assert before == {path: path.read_bytes() for path in scans.iterdir()}
    words = "read", scans / "a.png", "--format", "alto", "--out", tmp_path
    (tmp_path / "a.xml").write_text("corrected by hand")
    assert "1 of them as already read" in cli(*words)[2]
    assert (tmp_path / "a.xml").read_text() == "corrected by hand"
    assert cli(*words, "--overwrite")[0] == 0
    assert cli("read", scans / "a.png", "--out", tmp_path / "a.txt")[:2] == (0, "")
    assert (tmp_path / "a.txt").read_text().splitlines() == FIRST


def test_the_ending_of_the_output_names_its_format(scans, cli, tmp_path):
    assert cli("read", scans / "a.png", "--out", tmp_path / "a.json")[:2] == (0, "")
    assert json.loads((tmp_path / "a.json").read_text())["text"].splitlines() == FIRST
    assert "--format hocr --out FOLDER" in cli("read", scans, "--out", tmp_path / "a.hocr")[2]


def test_a_page_without_text_is_named(cli, tmp_path):
    Image.new("L", (300, 300), 255).save(tmp_path / "blank.png")
    status, out, err = cli("read", tmp_path / "blank.png")
    assert (status, out, "blank.png: no text was found" in err) == (0, "", True)


@pytest.fixture
def form(scans, tmp_path):
    """Two pages that share their resources, each with a bookmark, a link and a filled field."""
    with pikepdf.open(scans / "c.pdf") as document:
        pages, shared = list(document.pages), document.make_indirect(pikepdf.Dictionary())
        group = document.make_indirect(pikepdf.Dictionary(T="person", Kids=[]))
        for number, (page, value) in enumerate(zip(pages, ("Margaret", "Secret"), strict=True)):
            shared[f"/Scan{number}"] = page.Resources.XObject.image
            page.Resources.XObject = shared
            page.Contents.write(page.Contents.read_bytes().replace(b"/image", b"/Scan%d" % number))
            field = pikepdf.Dictionary(Subtype=Name.Widget, FT=Name.Tx, T=f"name{number}", V=value)
            field.Rect, field.DA, field.Parent = [28, 15, 200, 40], "/Helv 13 Tf 0 g", group
            group.Kids.append(field := document.make_indirect(field))
            link = pikepdf.Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9], Border=[0, 0, 0])
            link.Dest = [pages[1 - number].obj, Name.Fit]
            page.Annots = [field, link]
            with document.open_outline() as outline:
                outline.root.append(pikepdf.OutlineItem(value, number))
        document.Root.AcroForm = pikepdf.Dictionary(Fields=[group], NeedAppearances=True)
        document.docinfo.Title = "A form"
        limits = pikepdf.Encryption(owner="owner", allow=pikepdf.Permissions(modify_other=False))
        document.save(tmp_path / "form.pdf", encryption=limits)
    return tmp_path / "form.pdf"


@pytest.mark.pretrained
def test_an_excerpt_holds_nothing_of_the_other_pages(form, cli, tmp_path):
    assert cli("read", form, "--pages", 1, "--out", tmp_path / "out.pdf")[0] == 0
    with pikepdf.open(tmp_path / "out.pdf") as document:
        streams = [one for one in document.objects if isinstance(one, pikepdf.Stream)]
        assert [one.get("/Subtype") for one in streams].count(Name.Image) == 1
        assert (document.docinfo.Title, document.allow.modify_other) == ("A form", False)
        document.save(plain := tmp_path / "plain.pdf", qdf=True)
    assert pdf_texts(plain) == [[*FIRST, "Margaret"]]
    assert b"Secret" not in plain.read_bytes()


@pytest.mark.pretrained
def test_a_joined_form_keeps_its_values_and_gets_no_copy_of_them(form, scans, cli, tmp_path):
    joined = tmp_path / "joined.pdf"
    assert cli("read", scans / "a.png", form, "--out", joined)[0] == 0
    assert pdf_texts(joined) == [FIRST, FIRST, SECOND]
    pages = json_lines(cli("read", joined, "--json")[1])
    assert [page["text"].splitlines()[4:] for page in pages] == [[], ["Margaret"], ["Secret"]]
