"""A trial on validation data chooses how a run on a user's images starts."""

import json
import random

import numpy as np
import pytest
from captcha.image import ImageCaptcha
from PIL import Image, ImageDraw

import ocrzoo
from ocrzoo.text.training import start
from ocrzoo.text.training.corpora.opening import find_data
from ocrzoo.text.training.start import choose_start
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.request import make_request
from tests.helpers import draw_text, interrupt
from tests.pages.drawing import FIRST, SECOND, font, in_script

PRINT, PHOTO, ALNUM = "lstm_ctc_print", "lstm_ctc_photo", "lstm_ctc_alnum"
HAND = "lstm_ctc_handwriting"


def plates(folder, count, seed=0):
    """The longer line on each, which a preparation would crop to, is not the label."""
    folder.mkdir()
    source, rows = random.Random(seed), []
    for number in range(count):
        text = "".join(source.choices("AEHKMX2347", k=3))
        plate = Image.new("L", (source.randint(150, 170), source.randint(76, 84)), 235)
        draw = ImageDraw.Draw(plate)
        draw.text((4, 2), "NEW JERSEY", 0, font(23, "DejaVuSans-Bold"))
        draw.text((source.randint(30, 60), 42), text, 0, font(26, "DejaVuSans"))
        plate.save(folder / f"{number}.png")
        rows.append(f"{number}.png\t{text}\n")
    (folder / "labels.txt").write_text("".join(rows))
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return plates(tmp_path_factory.mktemp("start") / "plates", 400)


def chosen(data, errors, **values):
    """The start, and those that were tried, if each has this error by (init, prepared)."""
    request, listings = find_data(make_request({"model": "lstm_ctc", "data": data, **values}))
    tried = []

    def try_out(candidate, parts):
        tried.append((candidate.init, "contrast" in candidate.prepare, candidate.steps))
        assert not parts[0].labels.keys() & parts[1].labels.keys()
        return errors.get(tried[-1][:2], 0.5)

    request, _ = choose_start(request, listings, Hardware(0, 2, 1, True), try_out)
    return (request.init, "contrast" in request.prepare), tried


@pytest.mark.parametrize(
    "best", [(PRINT, True), (PRINT, False), (PHOTO, False), (ALNUM, True), (None, True)]
)
def test_the_start_that_reads_best_wins_however_many_labels_there_are(best, data):
    start, tried = chosen(data, {best: 0.1})
    assert start == best
    assert sum(steps for *_, steps in tried) < 3000 / 4


def test_a_difference_that_chance_explains_decides_nothing(data):
    assert chosen(data, {(PRINT, True): 0.1, (ALNUM, True): 0.09})[0] == (PRINT, True)


def test_where_a_trial_cannot_tell_the_model_that_already_reads_best_wins():
    captchas = ImageCaptcha()
    pairs = [(captchas.generate_image(f"K{number}A"), f"K{number}A") for number in range(100, 160)]
    assert chosen(pairs, {})[0][0] == ALNUM


def test_handwriting_starts_from_its_own_reader():
    lines = [line[at:].strip() for line in FIRST + SECOND for at in range(0, 20, 4)]
    assert chosen([(in_script([line], 8), line) for line in lines], {})[0][0] == HAND


@pytest.mark.parametrize(("flags", "rate"), [({}, 0.00015), ({"lr": 0.01}, 0.01)])
def test_a_model_that_already_reads_a_few_images_is_changed_gently(flags, rate, tmp_path):
    pairs = [(draw_text(f"Room {number}"), f"Room {number}") for number in range(30)]
    report = ocrzoo.train(init=PHOTO, prepare="none", data=pairs, steps=1, out=tmp_path, **flags)
    assert report["settings"]["lr"] == rate


@pytest.mark.parametrize("flags", [{}, {"init": PHOTO}])
def test_so_is_one_that_reads_a_few_boxes_in_photos(flags, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    rows = []
    for number in range(20):
        draw = ImageDraw.Draw(photo := Image.new("L", (300, 200), 235))
        draw.text((60, 80), text := f"AKM{4321 + 111 * number}", 0, font(26, "DejaVuSans"))
        photo.save(folder / f"{number}.png")
        box = {"transcription": text, "points": [[55, 78], [200, 78], [200, 112], [55, 112]]}
        rows.append(f"{number}.png\t{json.dumps([box])}\n")
    (folder / "Label.txt").write_text("".join(rows))
    report = ocrzoo.train("lstm_ctc", data=folder, steps=1, out=tmp_path / "run", **flags)
    assert report["settings"]["lr"] == 0.00015


def test_without_a_trial_the_model_that_reads_best_is_the_start(data, tmp_path, monkeypatch):
    monkeypatch.setattr(start, "_untrained_error", lambda init, *_: 0.1 if init == PHOTO else 0.4)
    report = ocrzoo.train("lstm_ctc", data=data, steps=2, out=tmp_path)
    assert (report["settings"]["init"], report["tuning_seconds"]) == (PHOTO, 0)


def test_a_fine_tune_of_the_photo_reader_takes_crops_as_that_does(data, tmp_path):
    ocrzoo.train(init=PHOTO, data=data, steps=2, out=tmp_path)
    assert ocrzoo.load(tmp_path).preprocess == ocrzoo.load(PHOTO).preprocess


@pytest.mark.parametrize(
    ("values", "inits", "preparations"),
    [
        ({"init": ALNUM}, {ALNUM}, {True, False}),
        ({"pretrained": False}, {None}, {True, False}),
        ({"hidden": 16}, {None}, {True, False}),
        ({"prepare": "none"}, {PRINT, PHOTO, HAND, ALNUM, "lstm_ctc_digits", None}, {False}),
        ({"prepare": "none", "init": ALNUM}, set(), set()),
        ({"steps": 100}, set(), set()),
    ],
)
def test_flags_decide_and_a_short_run_has_no_trial(values, inits, preparations, data):
    _, tried = chosen(data, {}, **values)
    assert ({one[0] for one in tried}, {one[1] for one in tried}) == (inits, preparations)


def test_a_preparation_that_cuts_off_the_label_loses_also_in_a_resumed_run(
    data, tmp_path, monkeypatch
):
    values = {"init": PRINT, "data": data, "steps": 450, "batch_size": 8, "threads": 1}
    interrupt(monkeypatch, values, out := tmp_path / "run", step=100)
    report = ocrzoo.train(resume=out)
    assert not report["settings"]["prepare"]
    trials = json.loads((out / "tuning.json").read_text())["trials"]
    assert [trial["prepare"] for trial in trials] == [True, False]
    assert report["tuning_seconds"] > 0
    assert ocrzoo.load(out).evaluate(plates(tmp_path / "test", 30, seed=1))["accuracy"] > 0.8


def test_images_like_the_training_images_are_not_unusual_and_the_sheet_shows_the_crops(
    data, tmp_path, caplog
):
    values = {"init": PRINT, "data": data, "steps": 2, "prepare": "polarity,contrast,strip"}
    ocrzoo.train(**values, out=tmp_path / "run")
    ocrzoo.load(tmp_path / "run").read(sorted(plates(tmp_path / "test", 9, seed=1).glob("*.png")))
    assert "several lines" not in caplog.text
    sheet = np.array(Image.open(tmp_path / "run/samples.png").convert("L"))
    assert np.mean(sheet == 235) < 0.01  # the plates' own grey has become white


def test_a_few_labels_that_do_not_fit_their_images_are_named_and_stop_no_run(tmp_path, caplog):
    pairs = [(draw_text(str(number)), str(number)) for number in range(60)]
    pairs.append((draw_text("downwards").transpose(Image.Transpose.ROTATE_90), "downwards"))
    ocrzoo.train("lstm_ctc", data=pairs, steps=1, prepare="none", out=tmp_path)
    assert "data[60]: the label 'downwards' is too long for its image" in caplog.text
