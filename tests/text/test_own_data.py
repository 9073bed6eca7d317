"""Training on files, and fine-tuning."""

import json
import os
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import ocrzoo
from ocrzoo.api import resolve_settings
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.text.decode import frames_needed
from ocrzoo.text.files.corpus import FileCorpus
from tests.helpers import NET, TEXT_MODELS, draw_text, quick, weights


def corpus(data, **settings):
    return FileCorpus(resolve_settings({"model": "lstm_ctc", "data": data, **settings}), 0, 2)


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
    seen = Counter(data.validation()[1])
    for number in range(data.epoch_steps):
        images, rows = data.source.make(number)
        texts = [data.charset.decode(row) for row in rows]
        assert images.shape[3] // 4 >= max(map(frames_needed, texts))
        assert np.ptp([len(text) for text in texts]) < 10
        seen.update(texts)
    assert seen == Counter(labels)
    assert data.source.make(0)[0].tobytes() != data.source.make(data.epoch_steps)[0].tobytes()


def test_each_image_is_decoded_once(pictures, monkeypatch):
    opened, original = Counter(), Image.open
    monkeypatch.setattr(Image, "open", lambda path: opened.update([path]) or original(path))
    data = corpus(pictures)
    for number in range(3 * data.epoch_steps):
        data.source.make(number)
    assert list(opened.values()) == [1] * 24


def test_defaults_follow_the_data(pictures, tmp_path):
    grey = corpus(pictures)
    assert (grey.charset.chars, grey.preprocess.channels) == ("023456789a", 1)
    for path in pictures.iterdir():
        draw_text("123", (200, 100), (255, 0, 0), (0, 130, 0)).save(path)
    assert corpus(pictures).preprocess.channels == 3
    assert corpus(pictures, model="captcha_cnn").preprocess.width == 96


def test_evaluate_finds_the_runs_own_validation_images(pictures, tmp_path):
    report = ocrzoo.train("lstm_ctc", data=pictures, steps=2, out=tmp_path / "run", **NET)
    metrics = ocrzoo.load(tmp_path / "run").evaluate()
    assert [metrics[key] for key in ("samples", "cer", "ece")] == [
        report["metrics"][key] for key in ("samples", "cer", "ece")
    ]
    os.remove(next(pictures.iterdir()))
    with pytest.raises(SettingsError, match="--data"):
        ocrzoo.load(tmp_path / "run").evaluate()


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
