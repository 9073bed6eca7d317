"""ALTO and PAGE files as labelled data."""

import json
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.text.files.discovery import find_labels
from ocrzoo.text.files.listing import report_faults
from ocrzoo.text.transcriptions.cutting import cut_line
from ocrzoo.text.transcriptions.transcription import read_transcription
from tests.helpers import NET, draw_text, resolved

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


@pytest.mark.parametrize("baseline", [[(20, 60), (150, 100), (280, 70)], [(280, 130), (20, 50)]])
def test_a_line_is_cut_by_its_polygon_and_straightened_along_its_baseline(baseline):
    scan, points = Image.new("L", (300, 200), 200), np.array(baseline, float)
    for shift, level in ((-45, 90), (0, 0)):  # the line above, and this one
        ImageDraw.Draw(scan).line((points + np.array([0, shift])).ravel().tolist(), level, 3)
    outline = np.vstack([points - (0, 30), points[::-1] + np.array([0, 10])])
    pixels = np.array(cut_line(scan, outline, points))[:, 20:-20]
    rows = np.flatnonzero((pixels < 150).any(axis=1))
    assert np.ptp(rows) <= 6
    assert rows.mean() == pytest.approx(0.75 * len(pixels), abs=3)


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
    assert "margins" in json.loads((tmp_path / "run/model.json").read_bytes())["prepare"]


def test_the_lines_of_page_follow_its_reading_order(tmp_path):
    regions = "".join(
        f'<TextRegion id="{name}"><TextLine id="{name}1"/></TextRegion>' for name in "abc"
    )
    order = (
        '<RegionRefIndexed index="10" regionRef="b"/><RegionRefIndexed index="2" regionRef="c"/>'
    )
    order = f"<ReadingOrder><OrderedGroup>{order}</OrderedGroup></ReadingOrder>"
    (path := tmp_path / "page.xml").write_text(f"<PcGts><Page>{order}{regions}</Page></PcGts>")
    assert [line.id for line in read_transcription(str(path)).lines] == ["c1", "b1", "a1"]
