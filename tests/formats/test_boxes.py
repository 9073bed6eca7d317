"""PPOCRLabel's folder, whose Label.txt has an image and its boxes on each line."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.text.data.discovery import find_labels
from tests.helpers import draw_text, likeness

TEXTS = ['Say "yes", or', "14 roofs", "2024"]


def box(text, number, **more):
    top = 50 * number
    return {
        "transcription": text,
        "points": [[0, top], [300, top], [300, top + 40], [0, top + 40]],
    } | more


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "shots").mkdir()
    scan = Image.new("L", (300, 200), 255)
    for number, text in enumerate(TEXTS):
        scan.paste(draw_text(text), (10, 50 * number))
    for name in ("a b.png", "empty.png"):
        scan.save(folder / name)
    return folder


BOXES = [box(text, number, difficult=False) for number, text in enumerate(TEXTS)]
LINE = json.dumps([*BOXES, box("###", 3), box("TEMPORARY", 3), box("blot", 3, difficult=True)])
PLAIN = f"shots/a b.png\t{LINE}\nshots/empty.png\t[]\n"
csv.writer(SHEET := io.StringIO(), delimiter="\t").writerow(["shots/a b.png", LINE])
FORMS = {
    "as it is written": ("Label.txt", PLAIN),
    "on Windows": ("Label.txt", "\ufeff" + PLAIN.replace("/", "\\").replace("\n", "\r\n\r\n")),
    "in a folder that was renamed": ("Label.txt", PLAIN.replace("shots/", "older/")),
    "one long line for PaddleOCR": ("det_train.txt", f"a b.png\t{LINE}"),
    "from a spreadsheet": ("Label.txt", SHEET.getvalue()),
    "a number as text": ("Label.txt", PLAIN.replace('"2024"', "2024")),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_labels_are_the_transcriptions(form, folder, caplog):
    name, content = FORMS[form]
    (folder / name).write_bytes(content.encode())
    for path in (folder, folder / name):
        listing = find_labels(path)
        assert (list(listing.labels.values()), listing.faults) == (TEXTS, [])
    assert "Skipping 3 lines without text" in caplog.text


def test_the_whole_folder_is_read_by_its_boxes(folder):
    (folder / "Label.txt").write_text(PLAIN)
    (folder / "fileState.txt").write_text("/shots/a b.png\t1\n/shots/empty.png\t1\n")
    (folder / "rec_gt.txt").write_text("crop_img/a_crop_0.jpg\tx\ncrop_img/a_crop_1.jpg\ty\n")
    scores = ocrzoo.load("lstm_ctc_print").evaluate(folder)
    assert (scores["samples"], scores["cer"]) == (3, 0)
    with pytest.raises(DataError, match=r"give the Label\.txt"):
        find_labels(folder / "fileState.txt")


@pytest.mark.parametrize("degrees", [0, 20, -30, -90, 90])
def test_a_box_is_cut_level_whichever_corner_it_begins_at(degrees, tmp_path):
    (scan := Image.new("L", (400, 400), 255)).paste(
        line := draw_text("harbour", (160, 40)), (120, 180)
    )
    scan.rotate(degrees, Image.Resampling.BICUBIC, fillcolor=255).save(tmp_path / "a.png")
    corners = np.array([-80 - 20j, 80 - 20j, 80 + 20j, -80 + 20j]) * np.exp(
        -1j * np.radians(degrees)
    )
    points = np.column_stack([corners.real, corners.imag]).round() + 200
    orders = [np.roll(own, shift, 0) for own in (points, points[::-1]) for shift in range(4)]
    boxes = [{"transcription": "harbour", "points": own.tolist()} for own in orders]
    # Only the first edge can tell whether a vertical line runs up or down.
    (tmp_path / "Label.txt").write_text(
        f"a.png\t{json.dumps(boxes[: 1 if abs(degrees) == 90 else 8])}"
    )
    cut = [sample.image for sample in find_labels(tmp_path).samples()]
    assert {one.text for one in ocrzoo.load("lstm_ctc_print").read(cut)} == {"harbour"}
    assert min(likeness(one, line) for one in cut) > 0.6


@pytest.mark.parametrize(
    ("second", "fault"),
    [
        (f"empty.png\t{LINE[:-9]}", "not JSON"),
        ('empty.png\t[{"points": [[0, 0], [9, 9]]}]', "expected a list of boxes"),
        ('empty.png\t[{"transcription": "x", "points": [[0, NaN]]}]', "expected a list of boxes"),
        ("empty.png\tplain text", "not JSON"),
        (f"gone.png\t{LINE}", "is missing"),
        ("a b.png\t[]", "listed twice"),
    ],
    ids=range(6),
)
def test_a_faulty_line_is_named_and_is_never_a_label(second, fault, folder):
    (folder / "Label.txt").write_text(f"a b.png\t{LINE}\n{second}\n")
    listing = find_labels(folder)
    assert set(listing.labels.values()) <= set(TEXTS)
    assert [("line 2" in one, fault in one) for one in listing.faults] == [(True, True)]
