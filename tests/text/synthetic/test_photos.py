"""The generator of photographed text, on the fonts that come with Matplotlib."""

import json
import shutil
from collections import Counter
from pathlib import Path
from random import Random
from string import ascii_uppercase, digits

import matplotlib
import numpy as np
import pytest
from PIL import Image

import ocrzoo
from ocrzoo.backend.mxnet import mx
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.evaluation.metrics import error_rate
from ocrzoo.text.synthetic.glyphs import load_fonts
from ocrzoo.text.synthetic.photos import strokes
from ocrzoo.text.synthetic.photos.render import PhotoRenderer
from ocrzoo.text.synthetic.photos.scene import GlyphRow, Layer, Scene, fill, in_channels, tinted
from ocrzoo.text.synthetic.photos.view import random_view
from ocrzoo.text.synthetic.renderer import Sources
from ocrzoo.text.training.task import TextTask
from ocrzoo.training.request import make_request
from ocrzoo.training.task import Shard
from tests.helpers import NET, assert_same_weights, interrupt

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
WORDS = "exit open coffee café station market hotel street sale river garden parking bakery"


@pytest.fixture
def given(tmp_path):
    for folder in ("fonts", "textures"):
        (tmp_path / folder).mkdir()
    for name in ("DejaVuSerif.ttf", "DejaVuSans-Bold.ttf"):
        shutil.copy(FONTS / name, tmp_path / "fonts")
    (tmp_path / "words").write_text("\n".join(WORDS.split()), encoding="utf-8")
    noise = np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "textures/wall.jpg")
    Image.new("LA", (1, 1)).save(tmp_path / "textures/dot.png")
    places = {"font": "fonts", "text": "words", "texture": "textures"}
    return {"generator": "photo", **{key: str(tmp_path / name) for key, name in places.items()}}


def renderer_of(given, charset=None, **options):
    return PhotoRenderer(
        Sources([given["font"]], [given["text"]], [given["texture"]], **options), charset
    )


def corpus_of(**settings):
    request = make_request({"model": "lstm_ctc", "batch_size": 6, **settings})
    return TextTask(request, [mx.cpu()]).corpus


@pytest.mark.parametrize("size", [{}, {"channels": 3, "height": 16, "stretch": 0.2}])
def test_batches_depend_on_the_seed_and_number_alone_and_fit_ctc(given, size):
    first, second = corpus_of(**given, **size), corpus_of(**given, **size, workers=2)
    batches = [first.source.make(number) for number in range(20)]
    for number, (images, labels) in reversed(list(enumerate(batches))):
        np.testing.assert_array_equal(images, second.source.make(number)[0])
        texts = [first.charset.decode(row) for row in labels]
        assert all(text == text.strip() != "" for text in texts)
        assert max(map(frames_needed, texts)) <= images.shape[3] // 4
        assert images.shape[3] <= first.largest_batch[1]
    assert len({images.tobytes() for images, _ in batches}) == 20
    assert not np.array_equal(corpus_of(**given, **size, seed=1).source.make(0)[0], batches[0][0])


def test_a_worker_makes_just_its_own_rows_of_the_same_batch(given):
    source = corpus_of(**given).source
    whole, part = source.make(3), source.make(3, shard=Shard(1, 2))
    for all_rows, own_rows in zip(whole, part, strict=True):
        np.testing.assert_array_equal(all_rows[3:], own_rows[3:])
    assert not part[0][:3].any()


@pytest.mark.parametrize(("channels", "mode"), [(1, "L"), (3, "RGB")])
def test_every_kind_is_drawn_and_shows_something(given, channels, mode):
    renderer, rng, kinds = renderer_of(given, channels=channels), Random(0), Counter()
    for _ in range(600):
        subject = renderer.subject(rng)
        image = renderer.draw(rng, subject)
        assert image.mode == mode
        assert np.ptp(np.asarray(image.convert("L"))) > 0
        kinds[subject.kind] += 1
    assert kinds.keys() == {"sign", "plate", "segments", "dots", "drums"}


def test_the_images_say_what_their_labels_say(given):
    """The print reader fails on many photographs, but reads the words of the plainer ones."""
    photos = list(renderer_of(given).samples(Random(0), 150))
    readings = ocrzoo.load("lstm_ctc_print").read([image for image, _ in photos])
    assert sum(one.text == text for one, (_, text) in zip(readings, photos, strict=True)) > 40


def test_the_stroked_faces_show_the_characters_that_they_stand_for():
    texts, images = ["ABCDEFGHJKLM", "NPRSTUVWXYZ", "23456789"] * 8, []
    for number, text in enumerate(texts):
        images.append(
            Image.fromarray(255 - GlyphRow.of(strokes.plate_face(number), text, 3).draw())
        )
    readings = ocrzoo.load("lstm_ctc_print").read(images)
    assert error_rate(texts, [one.text.replace(" ", "") for one in readings]) < 0.15
    assert strokes.plate_face(0).rows.keys() >= {*ascii_uppercase, *digits}


def test_no_two_characters_of_a_segment_display_look_alike():
    for number in range(4):
        face = strokes.segment_face(number)
        assert len({GlyphRow.of(face, char, 0).draw().tobytes() for char in face.rows}) == len(
            face.rows
        )


def test_a_crop_holds_the_first_and_the_last_letter_from_any_view(given):
    ((font, _),) = load_fonts([given["font"]], Charset(ascii_uppercase))
    row = GlyphRow.of(font, "HARBOUR", 0)
    boxes, empty = row.boxes(), np.zeros_like(row.draw())
    for seed in range(300):
        view = random_view(Random(seed), Scene((0, 0, 0), [], boxes, 255))
        for left, top, right, bottom in boxes[[0, -1]]:
            canvas = np.zeros((*view.xs.shape, 1), np.float32)
            middle = fill(empty.copy(), left + 5, top + 5, right - 5, bottom - 5)
            view.paint(canvas, Layer(middle, (255, 255, 255)))
            assert canvas.max() > 200
            assert not canvas[[0, -1]].any()


def test_a_tint_keeps_its_luminance():
    for grey in (0, 90, 255):
        assert in_channels(tinted(Random(grey), grey), 1) == pytest.approx((grey,), abs=1e-9)


def test_labels_keep_to_a_small_charset_and_need_no_textures(given, tmp_path):
    (tmp_path / "numbers").write_text("10 200 3456 789")
    renderer = PhotoRenderer(Sources([given["font"]], [str(tmp_path / "numbers")]), Charset(digits))
    assert all(text.isdigit() for _, text in renderer.samples(Random(0), 200))


def test_bad_textures_are_refused_by_name(given, tmp_path):
    (tmp_path / "empty").mkdir()
    for name, cause in (("absent", "no such"), ("empty", "no images"), ("words", "not an image")):
        with pytest.raises(DataError, match=f"{name}.*{cause}"):
            renderer_of({**given, "texture": str(tmp_path / name)})


def test_settings_that_do_not_go_with_photos_are_refused(given):
    for changes, cause in (
        ({"generator": "lines"}, "texture"),
        ({"length": "4"}, "describes captchas"),
        ({"model": "captcha_cnn"}, "needs a model with CTC"),
    ):
        with pytest.raises(SettingsError, match=cause):
            corpus_of(**{**given, **changes})


def test_photos_mix_with_a_users_own_images(given, pictures, tmp_path):
    settings = {**NET, **given, "steps": 4, "batch_size": 6, "val_size": 2}
    ocrzoo.train("lstm_ctc", **settings, data=pictures, out=tmp_path / "model")
    stored = json.loads((tmp_path / "model/model.json").read_text(encoding="utf-8"))
    assert (stored["prepare"], stored["step"], stored["data"]["kind"]) == ([], 96, "photos")
    assert stored["data"]["samples"] == len(list(pictures.iterdir())) - 2


def test_generate_writes_the_same_labelled_photos_for_a_seed(given, cli, tmp_path):
    words = [word for key, value in given.items() for word in (f"--{key}", value)]
    for name in "ab":
        assert cli("generate", *words, "--count", 5, "--out", tmp_path / name)[0] == 0
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "ab")
    assert first == second
    assert Counter(name.partition(".")[2] for name in first) == {"png": 5, "gt.txt": 5}


def test_a_run_resumes_and_takes_narrow_crops_as_they_are(given, monkeypatch, cli, tmp_path):
    sizes = {"steps": 12, "batch_size": 4, "val_size": 40, "test_size": 8, "threads": 1}
    settings = {"model": "lstm_ctc", **NET, **sizes, **given}
    ocrzoo.train(**settings, out=tmp_path / "whole")
    interrupt(monkeypatch, settings, tmp_path / "parts")
    ocrzoo.train(resume=tmp_path / "parts")
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")
    stored = json.loads((tmp_path / "whole/model.json").read_text(encoding="utf-8"))
    assert (stored["prepare"], stored["step"], stored["data"]["kind"]) == ([], 96, "photos")
    reader = ocrzoo.load(tmp_path / "whole")
    assert reader.evaluate(count=4)["data"] == "generated photographs"
    next(renderer_of(given).samples(Random(0), 1))[0].resize((20, 40)).save(tmp_path / "crop.png")
    status, out, _ = cli("predict", tmp_path / "whole", tmp_path / "crop.png", "--json")
    assert status == 0
    assert "tall and narrow" not in out
