"""A detector trains on the boxes that labelling tools write, and keeps a threshold of its own."""

import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from PIL import Image

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.pages.data.scans import Scans, TruePage
from ocrzoo.pages.evaluation.scoring import best_threshold
from ocrzoo.pages.synthetic.scenes import draw_scene
from ocrzoo.pages.synthetic.text_source import TextSource
from ocrzoo.pages.training.targets import draw_targets
from tests.helpers import DETECTOR
from tests.pages.drawing import draw, shape

WIDTH, HEIGHT = SIZE = 400, 240
BOXES = {f"{n}.png": [(40 + 9 * n, 150, 140, 40)] * (n > 0) for n in range(4)}


def write_photos(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, boxes in BOXES.items():
        plates = [(x + 8, y + 4, "AB 1234", 26) for x, y, _, _ in boxes]
        draw([(30, 30, "Harbour Road", 26), *plates], SIZE).save(folder / name)


def as_ppocrlabel(folder):
    write_photos(folder)
    rows = []
    for name, boxes in BOXES.items():
        corners = ([(x, y), (x + w, y), (x + w, y + h), (x, y + h)] for x, y, w, h in boxes)
        labels = [{"transcription": "AB 1234", "points": points} for points in corners]
        rows.append(f"photos/{name}\t{json.dumps(labels)}\n")
    (folder / "Label.txt").write_text("".join(rows))


def as_coco(folder, with_cars=False):
    write_photos(folder / "images")
    images = [
        {"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT}
        for n, name in enumerate(BOXES)
    ]
    boxes = [(n, box, 7) for n, own in enumerate(BOXES.values()) for box in own]
    boxes += [(1, (0, 0, 300, 200), 1)] * with_cars
    annotations = [{"image_id": n, "bbox": box, "category_id": kind} for n, box, kind in boxes]
    categories = [{"id": 1, "name": "car"}, {"id": 7, "name": "Plate"}]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(content), encoding="utf-8-sig")


def as_yolo(folder, images="images/train", labels="labels/train", polygons=False):
    write_photos(folder / images)
    (folder / labels).mkdir(parents=True, exist_ok=True)
    (folder / labels / "classes.txt").write_text("plate\n")
    for name, boxes in BOXES.items():
        rows = [
            [(x, y), (x + w, y), (x + w, y + h), (x, y + h)]
            if polygons
            else [(x + w / 2, y + h / 2), (w, h)]
            for x, y, w, h in boxes
        ]
        text = "".join(
            "0 " + " ".join(map(str, np.divide(row, SIZE).ravel())) + "\r\n" for row in rows
        )
        (folder / labels / name).with_suffix(".txt").write_text(text + "\r\n")


WRITERS = {
    "PPOCRLabel": as_ppocrlabel,
    "COCO": as_coco,
    "YOLO": as_yolo,
    "YOLO beside its images": lambda folder: as_yolo(folder, "", ""),
    "YOLO with polygons": lambda folder: as_yolo(folder, polygons=True),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_gives_the_lines_in_its_boxes(kind, tmp_path):
    WRITERS[kind](tmp_path)
    pages = sorted(Scans(tmp_path))
    assert [len(page.lines) for page in pages] == [0, 1, 1, 1]
    for number, page in enumerate(pages[1:], 1):
        ends = [(48 + 9 * number, 169), (160 + 9 * number, 169)]
        np.testing.assert_allclose(page.lines[0].points[[0, -1]], ends, atol=5)


def test_of_several_classes_the_user_names_those_that_are_text(tmp_path):
    as_coco(tmp_path, with_cars=True)
    with pytest.raises(DataError, match="the classes Plate, car: name those that are text"):
        Scans(tmp_path)
    with pytest.raises(DataError, match="names none of them"):
        Scans(tmp_path, classes=["sign"])
    assert sum(len(page.lines) for page in Scans(tmp_path, classes=["plate"])) == 3


def test_the_boxes_of_yolo_lie_on_the_image_as_it_is_shown(tmp_path):
    as_yolo(tmp_path, "", "")
    (before,) = sorted(Scans(tmp_path))[1].lines
    (exif := Image.Exif())[0x112] = 6
    Image.open(tmp_path / "1.png").rotate(90, expand=True).save(tmp_path / "1.png", exif=exif)
    np.testing.assert_allclose(sorted(Scans(tmp_path))[1].lines[0].points, before.points)


@pytest.mark.parametrize(
    ("row", "message"),
    [("0 120 170 140 40", "fractions of the image"), ("AB 1234", "expected a class and a box")],
)
def test_a_faulty_row_is_named(row, message, tmp_path):
    as_yolo(tmp_path)
    (tmp_path / "labels/train/2.txt").write_text(row)
    with pytest.raises(DataError, match=rf"2\.txt, line 1: .*{message}"):
        list(Scans(tmp_path))
    assert len(list(Scans(tmp_path, skip_bad=True))) == 3


def test_an_image_without_a_file_of_boxes_is_reported(tmp_path, caplog):
    as_yolo(tmp_path)
    (tmp_path / "labels/train/2.txt").unlink()
    assert (len(list(Scans(tmp_path))), "2.png" in caplog.text) == (3, True)


def test_a_detector_learns_to_mark_only_what_was_boxed(cli, tmp_path):
    as_yolo(tmp_path / "photos")
    options = {"steps": 120, "threads": 1, "out": tmp_path / "detector"}
    ocrzoo.train(model="line_detector", data=tmp_path / "photos", **options)
    assert 0 < json.loads((tmp_path / "detector/model.json").read_bytes())["threshold"] < 1
    draw([(90, 40, "Harbour Road", 26), (170, 120, "AB 1234", 26)], SIZE).save(tmp_path / "new.png")
    assert cli(
        "read",
        tmp_path / "new.png",
        "--detector",
        tmp_path / "detector",
        "--model",
        "lstm_ctc_photo",
    )[1].split() == ["AB", "1234"]


def test_a_detector_sees_a_photo_at_the_size_at_which_it_was_trained(tmp_path):
    as_yolo(tmp_path / "photos")
    ocrzoo.train(model="line_detector", data=tmp_path / "photos", steps=2, out=tmp_path / "m")
    detector, sizes = ocrzoo.load(tmp_path / "m"), []
    height = np.median([line.height for page in Scans(tmp_path / "photos") for line in page.lines])
    assert detector.pixels == pytest.approx(WIDTH * HEIGHT * (12 / height) ** 2, rel=0.05)

    def forward(pixels):
        sizes.append(pixels.size)
        return np.full((1, 3, pixels.shape[2] // 2, pixels.shape[3] // 2), -9, "f4")

    photo = np.random.default_rng(0).integers(256, size=(2400, 4000), dtype="u1")
    replace(detector, forward=forward).detect(photo)
    assert sizes == [pytest.approx(1.2 * detector.pixels, rel=0.2)]


def test_the_threshold_lies_between_the_scores_of_false_and_true_lines():
    true, false = shape(0, 90, 20)._replace(score=0.83), shape(0, 90, 60)._replace(score=0.42)
    pages = [TruePage("", Image.new("L", (99, 99)), [true])]
    assert best_threshold(lambda _: [true, false], pages) == pytest.approx(0.6)


def test_the_lines_of_a_generated_scene_lie_on_its_text(monkeypatch):
    monkeypatch.setattr(
        "ocrzoo.pages.synthetic.scenes.background", lambda *_: np.full((192, 256), 128.0)
    )
    monkeypatch.setattr("ocrzoo.pages.synthetic.scenes.photographed", lambda image, *_: image)
    texts, on_bands = TextSource([DETECTOR["font"]], [DETECTOR["text"]]), []
    for seed in range(40):
        scene = draw_scene(texts, Random(seed), (256, 192), 16)
        strokes = np.abs(np.gradient(np.asarray(scene.image, float), axis=1))[::2, ::2]
        is_band = draw_targets(scene.lines, (256, 192))[0] > 0.9
        on_bands += [strokes[is_band].mean() / strokes.mean()] if is_band.any() else []
    assert len(on_bands) > 20
    assert np.quantile(on_bands, 0.1) > 3
