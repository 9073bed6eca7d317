"""Signatures, PDF/A, restrictions and layers are kept, or the run says what it takes out."""

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from pikepdf import Dictionary, Name, Permissions

from ocrzoo.pages.input.sources import find_pages
from ocrzoo.pages.output.pdf.searchable import SearchablePdf
from tests.pages.drawing import FIRST, letter
from tests.pages.pdfs import (
    FILL,
    HEIGHT,
    WIDTH,
    add_page,
    everything_in,
    pdf_texts,
    rendered,
    scanned,
)


def signed(path, place):
    pdf = scanned()
    signature = Dictionary(Type=Name.Sig, ByteRange=[0, 9, 20, 9], Contents=b"0123")
    field = pdf.make_indirect(Dictionary(FT=Name.Sig, T="s", Subtype=Name.Widget, Rect=[0] * 4))
    if place in ("DocMDP", "UR3"):
        pdf.Root.Perms = Dictionary({f"/{place}": signature})
    elif place != "empty":
        field.V = signature
    if place != "field":
        pdf.pages[0].Annots = [field]
    if place != "page":
        pdf.Root.AcroForm = Dictionary(Fields=[Dictionary(T="all", Kids=[field])], SigFlags=3)
    pdf.save(path)
    return path


@pytest.mark.parametrize("place", ["field", "page", "DocMDP", "UR3"])
def test_a_signed_pdf_is_refused_unless_its_signatures_are_to_go(place, cli, tmp_path):
    path, out = signed(tmp_path / "in.pdf", place), tmp_path / "out.pdf"
    status, _, err = cli("read", path, "--out", out)
    assert (status, err.count("\n"), "--remove-signatures" in err) == (2, 1, True)
    assert not out.exists()
    status, _, err = cli("read", path, "--out", out, "--remove-signatures")
    assert (status, "signatures are removed" in err, pdf_texts(out)) == (0, True, [FIRST])
    assert b"ByteRange" not in everything_in(out)


def test_a_signature_stops_neither_reading_nor_the_other_files(cli, tmp_path):
    path, out = signed(tmp_path / "in.pdf", "field"), tmp_path / "out.pdf"
    assert cli("read", path)[1].splitlines() == FIRST
    status, _, err = cli("read", path, signed(tmp_path / "blank.pdf", "empty"), "--out", out)
    assert (status, pdf_texts(out), "in.pdf: it is signed" in err) == (1, [FIRST], True)


def archival(path, level="B", has_intent=True, **claims):
    pdf = scanned(2)
    with pdf.open_metadata() as metadata:
        metadata.update({"pdfaid:part": "2", "pdfaid:conformance": level, **claims})
    if has_intent:
        profile = pdf.make_stream(b"the profile", N=1)
        pdf.Root.OutputIntents = [Dictionary(S=Name.GTS_PDFA1, DestOutputProfile=profile)]
    pdf.save(path, min_version="1.7")
    return path


def claim_of(path):
    with pikepdf.open(path) as pdf:
        return pdf.open_metadata().pdfa_status


@pytest.mark.parametrize("pages", ["1", "1-2"])
def test_pdf_a_stays_with_its_output_intent(pages, cli, tmp_path):
    path, out = archival(tmp_path / "in.pdf"), tmp_path / "out.pdf"
    assert "warning" not in cli("read", path, "--pages", pages, "--out", out)[2]
    assert claim_of(out) == "2B"
    with pikepdf.open(out) as pdf:
        assert pdf.Root.OutputIntents[0].DestOutputProfile.read_bytes() == b"the profile"
        assert pdf.pdf_version == "1.7"


@pytest.mark.parametrize("pages", ["1", "1-2"])
@pytest.mark.parametrize(
    ("options", "claim", "warning"),
    [
        ({"has_intent": False}, "", "does not claim to be PDF/A"),
        ({"level": "A"}, "2B", "level B, not A"),
        ({"{http://www.aiim.org/pdfua/ns/id/}part": "1"}, "2B", "does not claim to be PDF/UA"),
    ],
)
def test_a_claim_that_would_be_false_is_dropped(pages, options, claim, warning, cli, tmp_path):
    path, out = archival(tmp_path / "in.pdf", **options), tmp_path / "out.pdf"
    assert warning in cli("read", path, "--pages", pages, "--out", out)[2]
    assert claim_of(out) == claim
    with pikepdf.open(out) as pdf:
        assert not [key for key in pdf.open_metadata() if "pdfua" in key]


@pytest.mark.parametrize(
    ("options", "pages_read"), [({"has_intent": False}, 0), ({"level": "A"}, 1)]
)
def test_the_warning_of_a_dropped_claim_does_not_wait_for_the_end(
    options, pages_read, reader, tmp_path, caplog
):
    sources = find_pages(archival(tmp_path / "in.pdf", **options), None, pytest.fail)
    with SearchablePdf() as pdf:
        for source in pdf.prepare(sources, pytest.fail)[:pages_read]:
            pdf.add(source, reader.read_source(source))
        assert caplog.text.count("PDF/A") == 1


def test_joined_files_claim_nothing_and_forbid_what_any_of_them_did(cli, tmp_path):
    paths, out = [archival(tmp_path / "a.pdf"), tmp_path / "b.png"], tmp_path / "out.pdf"
    letter().save(paths[1])
    for right in ("print_highres", "extract"):
        allow = Permissions(**{"modify_assembly": True, right: False})
        paths.append(tmp_path / f"{right}.pdf")
        scanned().save(paths[-1], encryption=pikepdf.Encryption(owner="owner", allow=allow))
    status, _, err = cli("read", *paths, "--out", out)
    assert (status, claim_of(out), pdf_texts(out)) == (0, "", [FIRST] * 5)
    assert "a.pdf: the result does not claim to be PDF/A" in err
    assert "The restrictions of" in err
    with pikepdf.open(out) as pdf:
        assert pdf.allow == Permissions(modify_assembly=True, print_highres=False, extract=False)


def test_a_whole_pdf_keeps_its_password_and_what_else_it_holds(cli, tmp_path):
    pdf, lock = scanned(), pikepdf.Encryption(owner="owner", allow=Permissions(extract=False))
    pdf.attachments["note.txt"] = b"a note"
    pdf.save(tmp_path / "in.pdf", encryption=lock)
    assert "warning" not in cli("read", tmp_path / "in.pdf", "--out", tmp_path / "out.pdf")[2]
    with pikepdf.open(tmp_path / "out.pdf", password="owner") as out:
        assert (out.owner_password_matched, out.allow.extract) == (True, False)
        assert out.attachments["note.txt"].get_file().read_bytes() == b"a note"


def layered(path, by_default):
    """A layer that shows a square, and a hidden one that would cover the page."""
    pdf = scanned(2)
    shown, hidden = (pdf.make_indirect(Dictionary(Type=Name.OCG, Name=name)) for name in "ab")
    states = Dictionary(BaseState=Name.OFF, ON=[shown]) if by_default else Dictionary(OFF=[hidden])
    pdf.Root.OCProperties = Dictionary(OCGs=[shown, hidden], D=states)
    pdf.pages[0].Resources.Properties = Dictionary(A=shown, B=hidden)
    pdf.pages[0].contents_add(b" /OC /A BDC 0 0 9 9 re f EMC /OC /B BDC 0 0 999 999 re f EMC")
    pdf.save(path)
    return path


@pytest.mark.parametrize("states", [[False], [True], [True, False], [False, True]])
def test_a_hidden_layer_stays_hidden(states, cli, tmp_path):
    paths = [layered(tmp_path / f"{state}.pdf", state) for state in states]
    assert cli("read", *paths, "--out", tmp_path / "out.pdf")[0] == 0
    for page, path in zip(rendered(tmp_path / "out.pdf")[::2], paths, strict=True):
        assert (page[-2, 2], page[2, 2]) == (0, 255)
        np.testing.assert_array_equal(page, rendered(path)[0])


@pytest.mark.parametrize(
    "commands",
    [
        f"0.5 0 0 0.5 0 0 cm q {2 * WIDTH} 0 0 {2 * HEIGHT} 0 0 cm /Scan Do",
        f"0.5 0 0 0.5 0 0 cm Q Q {2 * WIDTH} 0 0 {2 * HEIGHT} 0 0 cm /Scan Do",
        f"q q {FILL} /Scan Do 0 0 0.1 0.1 re W n q BT 9 Tc 50 Tz",
    ],
)
def test_text_lies_on_its_words_in_whatever_state_the_page_ends(commands, cli, tmp_path):
    add_page(pdf := pikepdf.new(), commands)
    pdf.save(path := tmp_path / "in.pdf")
    out = tmp_path / "out.pdf"
    assert cli("read", path, "--out", out)[0] == 0
    np.testing.assert_array_equal(rendered(out), rendered(path))
    (page,) = pdfium.PdfDocument(out)
    place = np.array([125, 360 - 80, 215, 360 - 72]) * 72 / 150
    assert page.get_textpage().get_text_bounded(*place).strip() == "harbour"
