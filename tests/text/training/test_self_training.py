"""--unlabelled: training on a model's own sure readings."""

import ctypes
import json
import shutil

import pytest

import ocrzoo
from ocrzoo.errors import OcrzooError
from ocrzoo.store.checkpoint import read_header
from ocrzoo.text.charset import DIGITS, Charset
from ocrzoo.text.synthetic.captchas.library import genuine_samples
from ocrzoo.text.synthetic.captchas.style import CaptchaStyle
from ocrzoo.text.training.task import TextTask
from tests.helpers import assert_same_weights, flags, interrupt, resolved


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    """Settings for 30 labelled and 60 other captchas, and the truth about those."""
    home, truth = tmp_path_factory.mktemp("few"), {}
    (home / "labelled").mkdir()
    (home / "others").mkdir()
    for number, sample in enumerate(genuine_samples(CaptchaStyle(Charset(DIGITS), 4, 4), 5, 90)):
        name = f"labelled/{sample.label}_{number}.png" if number < 30 else f"others/{number}.png"
        sample.image.save(home / name)
        truth[str(home / name)] = sample.label
    ctypes.CDLL(None).srand(1)  # Pillow's effect draws from it
    sample.image.rotate(180).effect_spread(6).save(home / "others/hard.png")
    settings = {"data": home / "labelled", "unlabelled": home / "others", "init": "lstm_ctc_digits"}
    return {**settings, "steps": 20, "batch_size": 8, "lr": 1e-4, "threads": 1}, truth


def test_sure_readings_become_labels_and_a_resumed_run_keeps_them(few, monkeypatch, tmp_path):
    (settings, truth), stopped = few, tmp_path / "stopped"
    interrupt(monkeypatch, {**settings, "model": "lstm_ctc"}, stopped, step=12)
    labels = read_header(stopped)["record"]["own_labels"]
    names = resolved(**{key: settings[key] for key in ("data", "unlabelled")})[1].data.names
    assert 10 < len(labels) < 30  # each round takes only a few more
    assert all(truth[names[int(number)]] == text for number, text in labels.items())
    ocrzoo.train(resume=stopped)
    ocrzoo.train(**settings, workers=0, out=tmp_path / "whole")
    assert_same_weights(stopped, tmp_path / "whole")


@pytest.fixture(scope="module")
def spare(few, tmp_path_factory):
    return ocrzoo.train(**few[0], out=tmp_path_factory.mktemp("run"))["metrics"]["unlabelled"]


@pytest.mark.xfail(strict=True, reason="the readings of hard characters come on top of that share")
def test_a_tenth_of_the_images_wait_for_a_better_model(spare):
    assert spare["used"] < 56


@pytest.mark.xfail(strict=True, reason="a sound captcha is read even less surely")
def test_the_spoilt_image_is_the_least_sure(spare):
    assert spare["least_sure"][0]["path"].endswith("hard.png")


def test_the_run_names_the_images_to_label_next(few, cli, tmp_path):
    status, out, _ = cli("train", *flags(few[0]), "--out", tmp_path)
    metrics = json.loads((tmp_path / "report.json").read_bytes())["metrics"]
    spare = metrics["unlabelled"]
    assert (status, metrics["samples"], spare["images"]) == (0, 3, 61)
    assert 25 < spare["used"] < 59
    assert any(one["path"].endswith("hard.png") for one in spare["least_sure"][:4])
    assert "hard.png" in out


def test_added_labels_reach_the_batches_and_never_validation(few, tmp_path):
    shutil.copytree(few[0]["unlabelled"], tmp_path, dirs_exist_ok=True)
    for number, path in enumerate(few[0]["data"].iterdir()):
        shutil.copy(path, tmp_path / f"copy{number}.png")
    _, corpus = resolved(data=few[0]["data"], unlabelled=tmp_path, batch_size=8)
    assert len(corpus.data.unlabelled) == 61
    validated = corpus.validation[1]
    corpus.add_labels({corpus.data.unlabelled[0]: "0000"})
    seen = [corpus.charset.decode(row) for n in range(4) for row in corpus.source.make(n)[1]]
    assert (len(seen), seen.count("0000"), corpus.validation[1]) == (28, 1, validated)


def test_one_folder_may_hold_both_kinds(few, tmp_path):
    shutil.copytree(few[0]["unlabelled"], tmp_path, dirs_exist_ok=True)
    for path in sorted(tmp_path.glob("[3-5]*.png")):
        path.with_suffix(".txt").write_text(few[1][str(few[0]["unlabelled"] / path.name)])
    data = resolved(data=tmp_path, unlabelled=tmp_path)[1].data
    assert (len(data.labels), len(data.unlabelled)) == (30, 31)


def test_what_cannot_self_train_is_refused(few, tmp_path):
    data = few[0]["data"]
    for values, cause in (
        ({"unlabelled": data}, "needs `data`"),
        ({"data": data, "unlabelled": data}, "has a label already"),
        ({"data": data, "unlabelled": tmp_path}, "holds no images"),
        ({"data": data, "unlabelled": tmp_path / "gone"}, "gone"),
    ):
        with pytest.raises(OcrzooError, match=cause):
            resolved(**values)


@pytest.mark.parametrize(
    ("wrong", "handful", "kept"), [((0, 1, 2), 0, 3), ((0, 2, 3), 0, 2), ((0, 5, 9), 300, 3)]
)
def test_lucky_early_weights_are_not_kept(wrong, handful, kept, few, monkeypatch, tmp_path):
    monkeypatch.setattr("ocrzoo.text.training.task._FEW_CHARACTERS", handful)
    errors = iter(wrong)
    monkeypatch.setattr(TextTask, "validate", lambda *_: {"cer": next(errors) / 12})
    report = ocrzoo.train(**few[0] | {"steps": 3}, val_every=1, out=tmp_path)
    assert report["best_step"] == kept
