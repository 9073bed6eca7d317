"""ALTO and PAGE files as labelled data."""

import html
import itertools
import json
import os
import re

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.imaging.measure import LineCutter
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.data.listing import report_faults
from tests.helpers import NET, draw_text, likeness, resolved
from tests.pages.drawing import font

TEXTS = ["Rain & wind", "on the 14 roofs", "of the town"]


def alto(image, texts=TEXTS, scale=2):
    lines = "".join(
        f'<TextLine ID="l{n}" HPOS="0" VPOS="{50 * n * scale}" WIDTH="{400 * scale}" '
        f'HEIGHT="{40 * scale}">'
        + "<SP/>".join(f'<String CONTENT="{w}"/>' for w in text.replace("&", "&amp;").split())
        + "</TextLine>"
        for n, text in enumerate(texts)
    )
    return (
        '<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Description>'
        f"<sourceImageInformation><fileName>{image}</fileName></sourceImageInformation>"
        f'</Description><Layout><Page WIDTH="{400 * scale}" HEIGHT="{200 * scale}"><TextBlock>'
        f"{lines}</TextBlock></Page></Layout></alto>"
    )


def page(image, texts=TEXTS):
    lines = "".join(
        f'<TextLine id="l{n}"><Coords points="0,{50 * n} 400,{50 * n} 400,{50 * n + 40} '
        f'0,{50 * n + 40}"/><Baseline points="0,{50 * n + 30} 400,{50 * n + 30}"/>'
        "<Word><TextEquiv><Unicode>a word</Unicode></TextEquiv></Word>"
        '<TextEquiv index="10"><Unicode>a guess</Unicode></TextEquiv>'
        f'<TextEquiv index="2"><Unicode>{text.replace("&", "&amp;")}</Unicode></TextEquiv>'
        "</TextLine>"
        for n, text in enumerate(texts)
    )
    return (
        '<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">'
        f'<Page imageFilename="{image}" imageWidth="400" imageHeight="200"><TextRegion>{lines}'
        "</TextRegion></Page></PcGts>"
    )


def write_scan(path, texts=TEXTS):
    scan = Image.new("L", (400, 200), 255)
    for number, text in enumerate(texts):
        scan.paste(draw_text(text), (10, 50 * number))
    scan.save(path)


LAYOUTS = {
    "ALTO at twice the scale": ("p.xml", alto("scan.png").encode()),
    "other spaces": ("p.xml", page("scan.png").replace("on the ", "on\xa0the\n  ").encode()),
    "PAGE": ("p.xml", page("scan.png").encode()),
    "Transkribus": ("page/p.xml", page("scan.png").encode()),
    "a Windows path": ("P.XML", alto("C:\\Scans\\SCAN.PNG").encode("utf-8-sig")),
    "a converted image": ("p.xml", alto("scan.tif").encode("utf-16")),
    "no name": ("scan.xml", alto("").encode()),
    "a prefix": (
        "p.xml",
        re.sub("<(/?)", r"<\1a:", alto("scan.png")).replace("xmlns", "xmlns:a").encode(),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_lines_of_a_page_are_read_from_the_path_alone(layout, tmp_path):
    name, content = LAYOUTS[layout]
    (tmp_path / "page").mkdir()
    (tmp_path / name).write_bytes(content)
    write_scan(tmp_path / "scan.png")
    assert list(find_labels(tmp_path).labels.values()) == TEXTS
    for path in (tmp_path, tmp_path / name):
        scores = ocrzoo.load("lstm_ctc_print").evaluate(path)
        assert (scores["samples"], scores["cer"]) == (3, 0)


def test_empty_lines_and_other_images_are_skipped_and_counted(tmp_path, caplog):
    (tmp_path / "p.xml").write_text(alto("scan.png", [*TEXTS, ""]))
    for name in ("scan", "cover", "back"):
        write_scan(tmp_path / f"{name}.png")
    assert len(find_labels(tmp_path).labels) == 3
    assert "Skipping 1 line without text" in caplog.text
    assert "Skipping 2 images that no XML file names" in caplog.text


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (alto("scan.png")[:-30], "not well-formed"),
        ('<!DOCTYPE alto [<!ENTITY x SYSTEM "secret.txt">]>' + alto("&x;"), "entities"),
        ('<!DOCTYPE alto [<!ENTITY x "xx">]>' + alto("&x;"), "entities"),
        ("", "not well-formed"),
        (alto("gone.png"), "gone.png is missing"),
        (alto("scan.png").replace('HPOS="0"', 'HPOS="left"'), "where numbers are expected"),
        (alto("scan.png").replace('"800" HEIGHT="400"', '"400" HEIGHT="800"'), "turned"),
        (alto("scan.png").replace('VPOS="100"', 'VPOS="9000"'), "#l1: .*outside its image"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_broken_file_is_named_with_its_fault(content, fault, tmp_path):
    (tmp_path / "bad.xml").write_text(content)
    write_scan(tmp_path / "scan.png")
    with pytest.raises(DataError, match=f"bad.xml.*{fault}"):
        ocrzoo.load("lstm_ctc_print").evaluate(tmp_path)


def test_a_stray_line_among_many_is_reported_and_does_not_stop_a_run(tmp_path, caplog):
    for number in range(20):
        content = alto(f"{number}.png")
        (tmp_path / f"{number}.xml").write_text(
            content.replace('VPOS="100"', 'VPOS="999"', not number)
        )
        write_scan(tmp_path / f"{number}.png")
    listing = find_labels(tmp_path)
    assert len(list(listing.samples())) == 59
    report_faults([listing], skip_bad=False)
    assert "0.xml#l1: the line has no area" in caplog.text


@pytest.mark.parametrize(
    ("slope", "bend", "order"),
    [
        (0, 0, 1),
        (0.2, 0, -1),
        (0, 0.0008, 1),
    ],
)
def test_a_line_is_cut_level_and_upright_whatever_its_course(slope, bend, order):
    def course(x):
        return 90 + slope * (x - 200) + bend * (x - 200) ** 2

    flat = Image.new("L", (400, 200), 255)
    ImageDraw.Draw(flat).text((20, 100), "Rain on the roofs of the old town", 0, font(22), "ls")
    columns = [np.roll(column, round(course(x)) - 100) for x, column in enumerate(np.array(flat).T)]
    baseline = np.array([(x, course(x)) for x in range(20, 400, 47)])
    outline = np.vstack([baseline - (0, 24), baseline[::-1] + np.array([0, 9])])
    strip = LineCutter(Image.fromarray(np.array(columns).T)).cut(outline, baseline[::order])
    assert ocrzoo.load("lstm_ctc_print").read(strip)[0].text == "Rain on the roofs of the old town"
    rows = (np.array(strip) < 128).sum(axis=1)
    assert rows[len(rows) // 3 : -len(rows) // 4].sum() > 0.75 * rows.sum()


def test_validation_holds_out_whole_pages_and_evaluate_finds_them_again(tmp_path):
    (data := tmp_path / "pages").mkdir()
    for number in range(20):
        texts = [f"{text} {number}" for text in TEXTS]
        (data / f"{number}.xml").write_text(page(f"{number}.png", texts))
        write_scan(data / f"{number}.png", texts)
    lines = resolved(data=data)[1].data
    train, val = ({lines.names[i].split("#")[0] for i in part} for part in lines.split[:2])
    assert (len(train), len(val), train & val) == (18, 2, set())
    report = ocrzoo.train("lstm_ctc", **NET, data=data, steps=3, out=tmp_path / "run")
    again = ocrzoo.load(tmp_path / "run").evaluate()
    assert (again["samples"], again["cer"]) == (6, report["metrics"]["cer"])
    assert "strip" in json.loads((tmp_path / "run/model.json").read_bytes())["prepare"]


def scans_of(folder, files):
    """`files` are names, and for an XML file that names another image than its own, NAME>IMAGE."""
    for name, _, image in (one.partition(">") for one in files.split()):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        write = alto if "alto" in name else page
        path.write_text(write(image or f"{path.stem}.jpg") if path.suffix == ".xml" else "")
    listing = find_labels(folder)
    pairs = {(name.partition("#")[0], listing.group(name)) for name in listing.labels}
    found = {os.path.relpath(xml, folder): os.path.relpath(scan, folder) for xml, scan in pairs}
    return found, listing.faults


@pytest.mark.parametrize(
    "files",
    [
        "a/2.xml b/2.xml b/2.jpg",
        "c/2.xml b/2.xml b/2.jpg",
        "alto/2.xml b/2.xml b/2.jpg",
        "a/2.xml b/1.xml b/1.jpg b/2.jpg",
        "a/2.xml a/1.xml a/1.jpg b/2.jpg",
        "a/page/2.xml b/page/2.xml b/2.jpg",
        "a/xml/2.xml b/xml/2.xml b/img/2.jpg",
        "xml/a/2.xml xml/b/2.xml img/b/2.jpg",
        "a/2.xml 2.xml 2.jpg",
        "2.xml b/2.xml b/2.jpg",
        "2.xml>gone.jpg 3.xml>2.jpg 2.jpg",
    ],
)
def test_the_image_of_another_page_is_never_taken(files, tmp_path):
    found, faults = scans_of(tmp_path, files)
    orphan = files.split()[0].partition(">")[0]
    assert (orphan in found, len(found), len(faults)) == (False, 1, 1)
    assert re.match(rf"{tmp_path / orphan}: its image \S+ is missing", faults[0])


@pytest.mark.parametrize(
    ("files", "others"),
    [
        ("a/2.xml a/2.jpg b/2.xml b/2.jpg", ""),
        ("xml/a/2.xml img/a/2.jpg xml/b/2.xml img/b/2.jpg", ""),
        ("xml/1.xml img/first/1.jpg xml/done/2.xml img/second/2.jpg", ""),
        ("1.xml 1.jpg", "alto/1.xml 1.png thumbs/1.jpg"),
        ("xml/1.xml>D:\\scans\\full\\1.jpg full/1.jpg", "small/1.jpg"),
        ("a/1.xml a/1.jpg a/2.xml>../b/2.jpg b/2.jpg", ""),
        ("2.xml>old.tif 2.jpg", ""),
        ("xml/2.xml>scan.jpg img/scan.jpg", "xml/2.png"),
    ],
)
def test_each_page_finds_its_own_image(files, others, tmp_path):
    names = [name.partition(">")[0] for name in files.split()]
    expected = dict(zip(names[::2], names[1::2], strict=True))
    assert scans_of(tmp_path, f"{files} {others}") == (expected, [])


STORING = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
STORING |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}


def photographed(folder, orientation, size, measured_in, is_tag_wrong=False, name="scan.png"):
    """Write a scan with an EXIF tag, and its PAGE file. Gives the lines as they should be cut."""
    upright, boxes, content = Image.new("L", size, 255), [], ""
    for number, text in enumerate(TEXTS):
        upright.paste(drawn := draw_text(text), corner := (10, 20 + 50 * number))
        boxes.append((*corner, corner[0] + drawn.width, corner[1] + drawn.height))

    def stored(image):
        return image if is_tag_wrong else image.transpose(Image.Transpose[STORING[orientation]])

    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    stored(upright).save(folder / name, exif=exif, quality=100)
    for text, box in zip(TEXTS, boxes, strict=True):
        (mask := Image.new("L", size)).paste(1, box)
        mask = stored(mask) if measured_in == "stored" else mask
        content += (
            '<TextLine><Coords points="{},{} {},{}"/>'.format(*mask.getbbox())
            + f"<TextEquiv><Unicode>{html.escape(text)}</Unicode></TextEquiv></TextLine>"
        )
    head = f'imageFilename="{name}" imageWidth="{mask.width}" imageHeight="{mask.height}"'
    (folder / "p.xml").write_text(f"<PcGts><Page {head}>{content}</Page></PcGts>")
    return [upright.crop(box) for box in boxes]


def assert_cut_as(folder, expected):
    listing = find_labels(folder)
    cut = [sample.image for sample in listing.samples()]
    assert listing.faults == []
    assert all(likeness(got, wanted) > 0.85 for got, wanted in zip(cut, expected, strict=True))


@pytest.mark.parametrize("orientation", STORING)
def test_lines_are_found_with_and_without_the_turn_of_exif(orientation, tmp_path):
    for size, measured_in in itertools.product([(400, 200), (400, 400)], ["stored", "shown"]):
        for name in ("scan.jpg", "scan.tif"):
            assert_cut_as(
                tmp_path, photographed(tmp_path, orientation, size, measured_in, name=name)
            )


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_upright_pixels_are_not_turned_by_a_wrong_tag(orientation, tmp_path):
    assert_cut_as(tmp_path, photographed(tmp_path, orientation, (400, 200), "stored", True))


def test_whole_pages_are_scored_in_the_same_place(tmp_path):
    photographed(tmp_path, 3, (400, 300), "stored")
    scores = ocrzoo.PageReader(threads=1).evaluate(tmp_path)
    assert (scores["recall"], scores["cer"]) == (1, 0)


def test_an_image_that_leaves_a_doubt_is_refused(tmp_path):
    def fault():
        listing = find_labels(tmp_path)
        assert not list(listing.samples())
        return " ".join(listing.faults)

    (tmp_path / "p.xml").write_text(page("scan.tif"))
    scan, exif = Image.effect_noise((400, 200), 50), Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    scan.save(tmp_path / "scan.tif", exif=exif)
    assert "EXIF tag" in fault()
    scan.crop((0, 0, 400, 170)).save(tmp_path / "scan.tif")
    assert "cropped" in fault()
    scan.resize((400, 100)).save(tmp_path / "scan.tif", dpi=(200, 100))  # a fax is not cropped
    assert len(list(find_labels(tmp_path).samples())) == 3
    scan.save(tmp_path / "scan.tif", save_all=True, append_images=[scan])
    assert "several pages" in fault()
    scan.save(tmp_path / "scan.tif", save_all=True, append_images=[scan.reduce(2)])
    assert len(list(find_labels(tmp_path).samples())) == 3
