"""An excerpt looks as its pages did, and no object or stream of it holds anything of the others."""

import struct

import numpy as np
import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name, OutlineItem
from PIL import Image, ImageChops

from ocrzoo.pages.input.sources import find_pages
from ocrzoo.pages.output.pdf.searchable import SearchablePdf
from ocrzoo.pages.page import Page
from tests.pages.drawing import FIRST, SECOND, letter
from tests.pages.pdfs import (
    BOX,
    FILL,
    HEIGHT,
    WIDTH,
    add_page,
    everything_in,
    form,
    pattern,
    pdf_texts,
    picture,
    rendered,
    saved,
    scanned,
    shows,
    standard_fonts,
    xobjects,
)

SECRET = "OnlyOnPageTwo"
SQUARE = "0 0 20 20 re f"


class Shared:
    """Two pages with one dictionary of resources. The second draws a picture of the secret."""

    def __init__(self):
        self.pdf = pdf = pikepdf.new()
        self.secret = picture(pdf, Image.frombytes("L", (len(SECRET), 1), SECRET.encode()))
        self.resources = pdf.make_indirect(xobjects(Scan=picture(pdf), Two=self.secret))
        self.first = add_page(pdf, resources=self.resources)
        self.second = add_page(pdf, f"q {FILL} /Two Do Q % {SECRET}", self.resources)

    def offer(self, kind, **named):
        own = self.resources.get(f"/{kind}", {})
        self.resources[f"/{kind}"] = Dictionary(dict(own) | {f"/{k}": v for k, v in named.items()})

    def draw(self, page, commands):
        page.Contents.write(page.Contents.read_bytes() + f"\nq {commands} Q".encode())

    def annotate(self, page, subtype="Stamp", **entries):
        own = Dictionary(Subtype=Name(f"/{subtype}"), Rect=BOX, P=page, **entries)
        page.Annots = [*page.get("/Annots", []), self.pdf.make_indirect(own)]
        return page.Annots[-1]


def a_pattern_of_the_second(s):
    s.offer("Pattern", P=pattern(s.pdf, f"{FILL} /Two Do", Resources=xobjects(Two=s.secret)))
    s.draw(s.second, f"/Pattern cs /P scn {SQUARE}")


def a_pattern_of_the_first(s):
    s.offer("Pattern", Q=pattern(s.pdf, SQUARE, Resources=s.resources))
    s.draw(s.first, f"/Pattern cs /Q scn {SQUARE}")


def an_appearance(s):
    states = Dictionary(On=form(s.pdf, SQUARE, Resources=s.resources))
    s.annotate(s.first, AP=Dictionary(N=states, D=states.On), AS=Name.On)


def forms_within_forms(s):
    s.offer(
        "XObject",
        Outer=form(s.pdf, "/Inner Do /Outer Do", Resources=s.resources),
        Inner=form(s.pdf, "/Innermost Do"),
        Innermost=form(s.pdf, SQUARE, Resources=s.resources),
    )
    s.draw(s.first, "/Outer Do")


def a_form_that_leans_on_its_page(s):
    s.offer("XObject", Lean=form(s.pdf, "/Square Do"), Square=form(s.pdf, SQUARE))
    s.draw(s.first, "/Lean Do")


def soft_masks(s):
    def masked(commands):
        group = Dictionary(S=Name.Transparency, CS=Name.DeviceGray)
        mask = form(s.pdf, commands, Resources=s.resources, Group=group)
        return Dictionary(SMask=Dictionary(S=Name.Alpha, G=mask))

    s.offer("ExtGState", One=masked("0 0 9 9 re f"), Two=masked("/Two Do"))
    s.draw(s.first, f"/One gs {SQUARE}")
    s.draw(s.second, f"/Two gs {SQUARE}")


def a_type_3_font(s):
    glyphs = {"a": "0 0 900 900 re f", "b": f"/Two Do % {SECRET}", "c": "0 0 900 90 re f"}
    font = Dictionary(Type=Name.Font, Subtype=Name.Type3, FontMatrix=[0.001, 0, 0, 0.001, 0, 0])
    font.CharProcs = Dictionary(
        **{name: s.pdf.make_stream(f"1000 0 d0 {own}".encode()) for name, own in glyphs.items()}
    )
    font.Encoding = Dictionary(Differences=[97, Name.a, Name.b, Name.c])
    font.FirstChar, font.LastChar, font.Widths = 97, 99, [1000] * 3
    font.FontBBox, font.Resources = [0, 0, 1000, 1000], s.resources
    s.offer("Font", T=font, H=Dictionary(Subtype=Name.Type1, BaseFont=Name.Helvetica))
    s.offer("XObject", Heir=form(s.pdf, "BT 30 0 Td (c) Tj ET"))
    s.draw(s.first, "/T 20 Tf q BT /H 9 Tf 60 0 Td (b) Tj ET Q BT [(a )] TJ ET /Heir Do")
    s.draw(s.second, "BT /T 20 Tf (b) Tj ET")


def other_kinds_of_resources(s):
    function = Dictionary(FunctionType=2, Domain=[0, 1], C0=[1], C1=[0], N=1)
    colour = {
        name: [Name.Separation, Name(f"/{name}"), Name.DeviceGray, function]
        for name in ("Ink", SECRET)
    }
    s.offer("ColorSpace", **colour)
    s.offer("Font", F=Dictionary(Subtype=Name.Type1, BaseFont=Name(f"/{SECRET}")))
    s.offer("Properties", P=Dictionary(ActualText=SECRET))
    s.offer("Shading", S=Dictionary(ShadingType=2, ColorSpace=colour[SECRET]))
    s.offer("Unknown", U=s.secret)
    s.draw(s.first, f"/Ink cs 0.5 scn {SQUARE} /P <</MCID 0>> BDC EMC")
    s.draw(s.first, "9 0 0 9 40 0 cm BI /W 1 /H 1 /BPC 8 /CS /Ink ID x EI")


def resources_of_the_page_tree(s):
    s.pdf.Root.Pages.Resources = s.resources
    del s.first["/Resources"], s.second["/Resources"]


def a_name_that_is_not_text(s):
    named = pikepdf.Object.parse(b"<< /#e9t#e9 1 >>")
    s.resources.XObject[next(iter(named.keys()))] = form(s.pdf, SQUARE)
    s.draw(s.first, "/#e9t#e9 Do")


def private_entries(s):
    private = Dictionary(Editor=Dictionary(Private=SECRET))
    s.first.PieceInfo = s.resources.XObject.Scan.PieceInfo = private
    s.first.Thumb = s.first.Unheard = s.secret
    s.resources.XObject.Scan.Alternates = [Dictionary(Image=s.secret)]
    s.annotate(s.first, Unheard=[Dictionary(Of=s.second.Contents), s.secret, s.resources.XObject])
    s.annotate(s.first, MK=Dictionary(I=s.secret), PieceInfo=private, Root=s.pdf.Root)


def replies_and_threads(s):
    comment = s.annotate(s.second, "Text", Contents=SECRET)
    s.annotate(s.first, "Link", IRT=comment, A=Dictionary(S=Name.Hide, T=[comment]), Border=[0] * 3)
    thread = s.pdf.make_indirect(Dictionary(I=Dictionary(Title=SECRET)))
    s.first.B = [Dictionary(T=thread, P=s.first)]
    s.pdf.Root.Threads = [thread]


def fields(s):
    group = s.pdf.make_indirect(Dictionary(T="group"))
    own = {"FT": Name.Tx, "Parent": group, "AP": Dictionary(N=form(s.pdf, SQUARE))}
    group.Kids = [
        s.annotate(s.first, "Widget", T="one", V="kept", **own),
        s.annotate(s.second, "Widget", T="two", V=SECRET, **own),
        s.pdf.make_indirect(Dictionary(T="nowhere", V=SECRET, Parent=group)),
    ]
    s.offer("Font", F=Dictionary(Subtype=Name.Type1, BaseFont=Name(f"/{SECRET}")))
    s.pdf.Root.AcroForm = Dictionary(Fields=[group], DR=s.resources, DA="/Helv 9 Tf")
    s.pdf.Root.AcroForm.XFA = s.pdf.make_stream(SECRET.encode())


def bookmarks_and_links(s):
    places = [SECRET, [s.second, Name.Fit]]
    s.pdf.Root.Names = Dictionary(Dests=Dictionary(Names=places))
    s.annotate(s.first, "Link", Dest=SECRET, Border=[0] * 3)
    s.annotate(s.first, "Link", A=Dictionary(S=Name.GoTo, D=places[1]), Border=[0] * 3)
    with s.pdf.open_outline() as outline:
        outline.root += [OutlineItem(SECRET, 1), OutlineItem(SECRET)]
        outline.root[0].children.append(OutlineItem("kept", 0))


def the_structure_tree(s):
    root = s.pdf.Root.StructTreeRoot = s.pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
    root.K = [
        s.pdf.make_indirect(Dictionary(S=Name.P, P=root, Pg=page, K=0, ActualText=text))
        for page, text in ((s.first, "one"), (s.second, SECRET))
    ]
    action = Dictionary(S=Name.GoTo, D=[s.first, Name.Fit], SD=[root.K[1], Name.Fit])
    s.annotate(s.first, "Link", A=action, Border=[0] * 3)


def layers(s):
    one, two = (s.pdf.make_indirect(Dictionary(Type=Name.OCG, Name=n)) for n in ("one", SECRET))
    settings = Dictionary(OFF=[one, two], Order=[one, [SECRET, two]], RBGroups=[[one, two]])
    s.pdf.Root.OCProperties = Dictionary(OCGs=[one, two], D=settings)
    s.offer("Properties", One=one, Two=two)
    s.draw(s.first, f"/OC /One BDC {SQUARE} EMC")


def a_layer_that_the_list_of_layers_lacks(s):
    layers(s)
    del s.pdf.Root.OCProperties.OCGs[1]


def metadata_and_attachments(s):
    with s.pdf.open_metadata() as metadata:
        metadata["dc:title"], metadata["xmp:Thumbnails"] = "kept", SECRET
    s.resources.XObject.Scan.Metadata = s.pdf.make_stream(SECRET.encode())
    s.pdf.attachments["source.txt"] = SECRET.encode()
    s.pdf.Root.PageLabels = Dictionary(Nums=[1, Dictionary(P=SECRET)])


def symbols_of_jbig2(s):
    def segment(kind, content, number, page=1):
        return struct.pack(">IBBBI", number, kind, 0, page, len(content)) + content

    image = letter().convert("1", dither=Image.Dither.NONE)
    tiff = saved(ImageChops.invert(image), "tiff", compression="group4")
    fax = tiff[8 : struct.unpack_from("<I", tiff, 4)[0]]
    size = struct.pack(">4I", *image.size, 0, 0)
    data = segment(48, size + bytes(3), 1) + segment(38, size + b"\0\1" + fax, 2)
    shared = s.pdf.make_stream(segment(62, b"\x20\0\0\0" + SECRET.encode(), 0, page=0))
    coding = {"Filter": Name.JBIG2Decode, "DecodeParms": Dictionary(JBIG2Globals=shared)}
    s.resources.XObject.Scan = picture(s.pdf, image, data, **coding)


WAYS = [
    a_pattern_of_the_second,
    a_pattern_of_the_first,
    an_appearance,
    forms_within_forms,
    a_form_that_leans_on_its_page,
    soft_masks,
    a_type_3_font,
    other_kinds_of_resources,
    resources_of_the_page_tree,
    a_name_that_is_not_text,
    private_entries,
    replies_and_threads,
    fields,
    bookmarks_and_links,
    the_structure_tree,
    layers,
    a_layer_that_the_list_of_layers_lacks,
    metadata_and_attachments,
    symbols_of_jbig2,
]


def copy(paths, pages, out):
    """The PDF that `read` would write, without the time that reading takes."""
    with SearchablePdf() as pdf:
        sources = find_pages(paths, pages, pytest.fail)
        for source in pdf.prepare(sources, lambda error: pytest.fail(str(error))):
            pdf.add(source, Page("", 1, *source.open().size, ()))
        pdf.save(out)
    return out


def pictures_in(path):
    with pikepdf.open(path) as pdf:
        streams = [one for one in pdf.objects if isinstance(one, pikepdf.Stream)]
        pictures = [one for one in streams if "/Width" in one]
        return [(one.read_raw_bytes(), pikepdf.PdfImage(one).as_pil_image()) for one in pictures]


@pytest.mark.parametrize("is_joined", [False, True])
@pytest.mark.parametrize("share", WAYS)
def test_nothing_of_an_omitted_page_comes_along(share, is_joined, tmp_path):
    share(shared := Shared())
    shared.pdf.save(path := tmp_path / "in.pdf")
    assert SECRET.encode() in everything_in(path)
    out = copy([path] * (1 + is_joined), 1, tmp_path / "out.pdf")
    assert SECRET.encode() not in everything_in(out)
    assert rendered(path)[0].std() > 10
    shown = np.array(find_pages(path, 1, pytest.fail)[0].open())
    pictures = pictures_in(out)
    assert len(pictures) == 1 + is_joined
    for _, image in pictures:
        np.testing.assert_array_equal(image.convert("RGB"), shown)


def test_damaged_bookmarks_cost_only_themselves(tmp_path, caplog):
    pdf = scanned(2)
    pdf.Root.Outlines = Dictionary(First=pdf.make_indirect(Dictionary(Title="a", Dest=3.5)))
    pdf.save(tmp_path / "in.pdf")
    assert len(rendered(copy([tmp_path / "in.pdf"] * 2, None, tmp_path / "out.pdf"))) == 4
    assert "bookmarks are damaged" in caplog.text


def test_the_command_leaves_out_a_page_that_shares_everything(cli, tmp_path):
    shared = Shared()
    for share in WAYS:
        if share not in (a_type_3_font, resources_of_the_page_tree):  # no text, and one dictionary
            share(shared)
    shared.pdf.save(tmp_path / "in.pdf")
    status, _, err = cli("read", tmp_path / "in.pdf", "--pages", 1, "--out", tmp_path / "out.pdf")
    assert status == 0
    assert "keeps its tags for accessibility, attached files, page labels, XFA data" in err
    assert SECRET.encode() not in everything_in(tmp_path / "out.pdf")
    with pikepdf.open(tmp_path / "out.pdf") as pdf:
        assert pdf.open_metadata()["dc:title"] == "kept"


def test_links_and_bookmarks_lead_to_their_pages_in_each_copy(tmp_path):
    pdf = scanned(3)
    last = Array([pdf.pages[2].obj, Name.XYZ, 1.5, 20, None])
    pdf.Root.Names = Dictionary(Dests=Dictionary(Kids=[Dictionary(Names=["end", last])]))
    pdf.pages[0].Annots = [Dictionary(Subtype=Name.Link, Rect=BOX, Dest="end")]
    with pdf.open_outline() as outline:
        outline.root += [OutlineItem("First", 0), OutlineItem("Second", 1)]
        outline.root[1].children.append(OutlineItem("Third", pikepdf.String("end")))
    pdf.save(path := tmp_path / "in.pdf")
    with pikepdf.open(copy([path, path], None, tmp_path / "out.pdf")) as out:
        numbers = {page.objgen: number for number, page in enumerate(out.pages)}
        marks = [(one.title, numbers[one.destination[0].objgen]) for one in out.open_outline().root]
        assert marks == [("First", 0), ("Second", 1), ("First", 3), ("Second", 4)]
        children = [child for one in out.open_outline().root for child in one.children]
        marks = [(one.title, numbers[one.destination[0].objgen]) for one in children]
        assert marks == [("Third", 2), ("Third", 5)]
        assert [numbers[out.pages[n].Annots[0].Dest[0].objgen] for n in (0, 3)] == [2, 5]


@pytest.mark.parametrize("by_crop_box", [False, True])
def test_half_of_a_spread_does_not_hold_the_other_half(by_crop_box, cli, tmp_path):
    spread, pdf = Image.new("L", (1400, 360)), pikepdf.new()
    spread.paste(letter(FIRST), (0, 0))
    spread.paste(letter(SECOND), (700, 0))
    resources = xobjects(Scan=picture(pdf, spread))
    for left in (0, WIDTH):
        shift, start = (0, left) if by_crop_box else (left, 0)
        boxes = {
            "MediaBox": [0, 0, 2 * WIDTH, HEIGHT],
            "CropBox": [start, 0, start + WIDTH, HEIGHT],
        }
        add_page(pdf, f"{2 * WIDTH} 0 0 {HEIGHT} {-shift} 0 cm /Scan Do", resources, **boxes)
    pdf.pages[1].Rotate = 90
    pdf.save(path := tmp_path / "in.pdf")
    out = tmp_path / "out.pdf"
    status, _, err = cli("read", path, "--pages", 2, "--out", out)
    assert (status, "go in as pictures" in err) == (0, True)
    assert " ".join(pdf_texts(out)[0]).split() == " ".join(SECOND).split()
    assert np.abs(rendered(out)[0] - rendered(path)[1]).mean() < 1
    with pikepdf.open(out) as result:
        streams = [one for one in result.objects if isinstance(one, pikepdf.Stream)]
        assert [one.Width * one.Height for one in streams if "/Width" in one] == [700 * 360]


def with_jpeg(path, image, first, second, **entries):
    """Two pages that draw one JPEG, each after its own commands."""
    pdf, data = pikepdf.new(), saved(image, "jpeg", quality=60)
    resources = xobjects(Scan=picture(pdf, image, data, Filter=Name.DCTDecode))
    for commands in (first, second):
        add_page(pdf, f"q {commands} {FILL} /Scan Do Q", resources, **entries)
    pdf.save(path)
    return data


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_plain_scan_is_not_compressed_again(rotation, tmp_path):
    data = with_jpeg(path := tmp_path / "in.pdf", letter(), "", "", Rotate=rotation)
    out = copy(path, 2, tmp_path / "out.pdf")
    assert [stored for stored, _ in pictures_in(out)] == [data]
    np.testing.assert_array_equal(rendered(out)[0], rendered(path)[1])


@pytest.mark.parametrize(
    "hiding", [f"0 {HEIGHT / 2} {WIDTH} {HEIGHT} re W n", f"1 0 0 1 0 {-HEIGHT / 2} cm"]
)
def test_the_part_of_a_scan_that_a_page_does_not_show_is_not_in_its_excerpt(hiding, tmp_path):
    sheet = letter()
    sheet.paste(0, (0, 300, 700, 360))  # only the other page shows this bar
    with_jpeg(path := tmp_path / "in.pdf", sheet, hiding, "")
    ((_, image),) = pictures_in(copy(path, 1, tmp_path / "out.pdf"))
    assert np.array(image.convert("L")).mean(axis=1).min() > 100


@pytest.mark.parametrize(("pages", "stays"), [("1", False), ("1-2", True)])
@pytest.mark.pretrained
def test_words_under_a_bar_are_left_out_or_get_a_warning(pages, stays, cli, tmp_path):
    pdf = pikepdf.new()
    for _ in range(2):
        commands = shows(["Pay the sum to", "Margaret"]) + "0 g 20 118 200 18 re f"
        add_page(pdf, commands, standard_fonts())
    pdf.save(path := tmp_path / "in.pdf")
    status, _, err = cli("read", path, "--pages", pages, "--out", out := tmp_path / "out.pdf")
    assert (status, "Pay the sum to" in pdf_texts(out)[0]) == (0, True)
    assert ("Margaret" in pdf_texts(out)[0], "can be copied" in err) == (stays, stays)
