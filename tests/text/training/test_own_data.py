"""Training on files, and fine-tuning."""

import json
import logging
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import ocrzoo
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.text.data import listing
from ocrzoo.text.decoding.best_path import frames_needed
from tests.helpers import NET, TEXT_MODELS, draw_text, quick, resolved, weights


def corpus(data, **settings):
    return resolved(data=data, **settings)[1]


@pytest.mark.parametrize("model", TEXT_MODELS)
def test_five_images_are_learnt_in_a_batch_of_32(model, tmp_path):
    labels = ["12", "x3", "441", "7", "3x1"]
    for label in labels:
        draw_text(label, (80, 36)).save(tmp_path / f"{label}.png")
    settings = {"steps": 150, "batch_size": 32, "augment": 0.2, **NET}
    report = ocrzoo.train(model, data=tmp_path, out=tmp_path / ".run", **settings)
    readings = ocrzoo.load(tmp_path / ".run").read([tmp_path / f"{label}.png" for label in labels])
    assert [reading.text for reading in readings] == labels
    assert report["samples"] == 5 * 150
    assert "training images" in report["metrics"]["data"]


def test_all_faults_are_listed_before_training_and_can_be_skipped(pictures, tmp_path):
    (pictures / "12_broken.png").write_bytes(b"no image")
    draw_text("12b4").save(pictures / "12b4.png")
    Image.new("L", (12, 36)).save(pictures / "4444.png")
    settings = {"model": "lstm_ctc", "data": pictures, "charset": "a023456789", "steps": 2, **NET}
    settings["charset"] += "1"
    with pytest.raises(DataError) as refusal:
        ocrzoo.train(**settings, out=tmp_path / "run")
    for part in (
        "3 samples",
        "12_broken.png: not an",
        "12b4.png: the label '12b4' has 'b'",
        "4444.png",
    ):
        assert part in str(refusal.value)
    assert not (tmp_path / "run").exists()
    assert ocrzoo.train(**settings, skip_bad=True, out=tmp_path / "run")["metrics"]["samples"] == 2


def test_an_epoch_takes_each_line_once_in_batches_wide_enough(tmp_path):
    labels = ["1" * n + "0" for n in range(1, 31)]
    for label in labels:
        draw_text(label).save(tmp_path / f"{label}.png")
    data = corpus(tmp_path, batch_size=4, stretch=0.6, cache_mb=0)
    seen = Counter(data.validation[1])
    for number in range(data.epoch_steps):
        images, rows = data.source.make(number)
        texts = [data.charset.decode(row) for row in rows]
        assert images.shape[3] // 4 >= max(map(frames_needed, texts))
        assert np.ptp([len(text) for text in texts]) < 10
        seen.update(texts)
    assert seen == Counter(labels)
    assert data.source.make(0)[0].tobytes() != data.source.make(data.epoch_steps)[0].tobytes()


def test_each_image_is_decoded_once(pictures, monkeypatch):
    opened, original = Counter(), listing.open_image
    monkeypatch.setattr(listing, "open_image", lambda p, _: opened.update([p]) or original(p))
    corpus(pictures, pretrained=False, prepare="none")
    assert list(opened.values()) == [1] * 24
    data = corpus(pictures)  # the choice of a start looks at a sample of its own
    opened.clear()
    for number in range(3 * data.epoch_steps):
        data.source.make(number)
    assert not opened


def test_defaults_follow_the_data(pictures, tmp_path):
    grey = corpus(pictures)
    assert (grey.charset.chars, grey.preprocess.channels) == ("023456789a", 1)
    for path in pictures.iterdir():
        draw_text("123", (200, 100), (255, 0, 0), (0, 130, 0)).save(path)
    assert corpus(pictures).preprocess.channels == 3
    assert corpus(pictures, model="captcha_cnn").preprocess.width == 96


def test_evaluate_finds_the_runs_own_validation_images_under_new_names(pictures, tmp_path):
    report = ocrzoo.train("lstm_ctc", data=pictures, steps=2, out=tmp_path / "run", **NET)
    held = [Path(sample.name) for sample in corpus(pictures).test(0)]
    for path in set(pictures.iterdir()) - set(held):
        path.rename(pictures / f"9{path.name}")
    metrics = ocrzoo.load(tmp_path / "run").evaluate()
    for key in ("samples", "cer", "ece", "confusions"):
        assert metrics[key] == report["metrics"][key]
    os.remove(held[0])
    with pytest.raises(SettingsError, match=r"has changed since the run.*`data`"):
        ocrzoo.load(tmp_path / "run").evaluate()


def test_a_folder_that_lists_no_held_out_images_must_give_its_score_again(pictures, tmp_path):
    report = ocrzoo.train("lstm_ctc", data=pictures, steps=2, out=tmp_path / "run", **NET)
    described = json.loads((tmp_path / "run/model.json").read_text())
    del described["data"]["held_out"]  # as in version 1
    (tmp_path / "run/model.json").write_text(json.dumps(described))
    reader = ocrzoo.load(tmp_path / "run")
    assert reader.evaluate()["confusions"] == report["metrics"]["confusions"]
    for path in sorted(pictures.iterdir())[:7]:
        path.rename(pictures / f"aa7{path.name}")
    with pytest.raises(SettingsError, match="has changed since the run"):
        reader.evaluate()


def test_copies_of_training_images_are_not_validated_on(pictures, tmp_path, caplog):
    val = tmp_path / "val"
    val.mkdir()
    shutil.copy(next(pictures.iterdir()), val)
    draw_text("a7a7").save(val / "a7a7.png")
    assert corpus(pictures, val=val).validation[1] == ["a7a7"]
    assert "leaves out 1 copies" in caplog.text


def test_a_run_shows_three_labels_and_the_pages_that_it_leaves_out(pictures, caplog):
    caplog.set_level(logging.INFO)
    draw_text("a5").save(pictures / "a5.tif", save_all=True, append_images=[draw_text("7")])
    corpus(pictures)
    assert len(re.findall(r"(\w+)_\d+\.png is '\1'", caplog.text)) == 3
    assert re.search(r"Only the first page .*: .*a5\.tif", caplog.text)


def test_a_label_too_long_for_a_gpu_is_refused_by_name(tmp_path):
    Image.new("L", (7000, 32), 255).save(tmp_path / "long.png")
    (tmp_path / "long.txt").write_text("ab" * 320)
    assert corpus(tmp_path, pretrained=False).positions == 640
    with pytest.raises(DataError, match=r"long\.png: the label is over the limit of 639"):
        corpus(tmp_path, gpus=1, pretrained=False)


def test_hebrew_is_learnt_and_read_in_the_order_of_typing(tmp_path):
    font = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf"
    font = ImageFont.truetype(font, 26, layout_engine=ImageFont.Layout.BASIC)
    shown = {"שלום": "םולש", "מים 12": "12 םימ", "לילה": "הליל", "שם": "םש"}
    for number, (typed, left_to_right) in enumerate(shown.items()):
        image = Image.new("L", (110, 36), 255)
        ImageDraw.Draw(image).text((6, 2), left_to_right, 0, font)
        image.save(tmp_path / f"{number}.png")
        (tmp_path / f"{number}.txt").write_text(typed, encoding="utf-8")
    data = corpus(tmp_path)
    assert {data.charset.decode(row) for row in data.source.make(0)[1]} == set(shown.values())
    ocrzoo.train("lstm_ctc", data=tmp_path, steps=150, augment=0.2, out=tmp_path / ".run", **NET)
    reader, paths = ocrzoo.load(tmp_path / ".run"), sorted(tmp_path.glob("*.png"))
    assert [one.text for one in reader.read(paths)] == list(shown)
    assert reader.read(paths[0], words=["שלום", "מים"])[0].text == "שלום"


def test_characters_that_no_font_has_get_a_note(pictures, tmp_path, caplog):
    (tmp_path / "val").mkdir()
    draw_text("777").save(tmp_path / "val" / "\U00030000.png")
    ocrzoo.train(
        "lstm_ctc", data=pictures, val=tmp_path / "val", steps=1, out=tmp_path / "m", **NET
    )
    assert "No installed font has 1 of these characters" in caplog.text


@pytest.mark.parametrize("keep", [False, True])
def test_fine_tuning_on_digits_says_what_it_drops_or_keeps_it(keep, tmp_path, caplog):
    for number in range(40):
        draw_text(str(number * 7919 % 9973)).save(tmp_path / f"{number * 7919 % 9973}.png")
    settings = {"data": tmp_path, "steps": 60, "batch_size": 8, "keep_charset": keep}
    ocrzoo.train(init="lstm_ctc_print", **settings, out=tmp_path / ".run")
    assert ("cannot read 570 characters" in caplog.text) != keep
    assert (ocrzoo.load(tmp_path / ".run").read(draw_text("12.50"))[0].text == "12.50") == keep


@pytest.mark.parametrize("model", TEXT_MODELS)
def test_fine_tuning_keeps_the_rows_of_shared_characters(model, trained, pictures, tmp_path):
    options = {"charset": "a987654320", "channels": 3, "lr": 1e-12, "steps": 1}
    ocrzoo.train(init=trained(model), data=pictures, out=tmp_path / "run", **options)
    old, new = weights(trained(model)), weights(tmp_path / "run")
    rows = [9, 8, 7, 6, 5, 4, 3, 2, 0, *([10] if model == "lstm_ctc" else [])]
    np.testing.assert_allclose(new["output.weight"][1:], old["output.weight"][rows], atol=1e-6)
    stem = "features.stages.0.0.weight"
    np.testing.assert_allclose(new[stem].sum(axis=1), old[stem][:, 0], atol=1e-6)
    with pytest.raises(SettingsError, match="has hidden 10, not 64"):
        ocrzoo.train(init=trained(model), data=pictures, hidden=64, out=tmp_path / "other")


@pytest.mark.parametrize(
    ("model", "backbone"), [("lstm_ctc", "mobilenet0.25"), ("captcha_cnn", "cifar_resnet20_v2")]
)
def test_a_backbone_trains_saves_and_exports(model, backbone, tmp_path):
    pytest.importorskip("cv2")
    ocrzoo.train(**quick(model, steps=2, batch_size=2), backbone=backbone, out=tmp_path / "run")
    assert (
        json.loads((tmp_path / "run/model.json").read_text())["arguments"]["backbone"] == backbone
    )
    for kind in ("mxnet", "onnx"):
        assert ocrzoo.export_model(tmp_path / "run", tmp_path / kind, kind)["max_abs_error"] < 1e-4
