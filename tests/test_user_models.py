"""A registered block gets all that a built-in one has."""

import json
import sys

import numpy as np
import pytest

import ocrzoo
from ocrzoo.backend.mxnet import gluon, mx, nn
from ocrzoo.errors import SettingsError
from ocrzoo.registry import ARCHITECTURES
from tests.helpers import (
    ROOT,
    TINY,
    assert_same_weights,
    draw_text,
    flags,
    interrupt,
    json_lines,
    run_command,
    weights,
)

EXAMPLE = ROOT / "examples/tiny_ctc.py"
SHORT = {key: value for key, value in TINY.items() if key not in ("widths", "hidden")}
SHORT["steps"] = 12


def register(last=lambda F, logits: logits, extra=1, stride=4, middle=None):
    @ocrzoo.register_model("mine")
    class Mine(gluon.HybridBlock):
        def __init__(self, classes, height, hidden=24):
            super().__init__()
            self.columns = nn.Conv2D(hidden, (height, stride), stride, weight_initializer="xavier")
            self.middle = middle() if middle else nn.Activation("relu")
            self.head = nn.Dense(classes + extra, flatten=False)

        def hybrid_forward(self, F, images):
            columns = F.reshape(self.columns(images / 255), (0, 0, -1))
            return last(F, self.head(self.middle(F.transpose(columns, (0, 2, 1)))))


def test_the_example_goes_from_training_to_an_export_that_runs_without_it(tmp_path):
    def command(*words, status=0):
        done = run_command(*words, "--json", cwd=tmp_path, env=None)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    own = "--import", EXAMPLE
    settings = SHORT | {"steps": 300, "batch_size": 32, "glyphs": 1500, "test_size": 100}
    words = "--model", "tiny_ctc", "--length", "1-2", "--devices", "cpu:0,cpu:1", "--out", "m"
    assert json.loads(command("train", *own, *words, *flags(settings)))["metrics"]["cer"] < 0.2
    refusal = command("evaluate", "m", status=2)
    assert (refusal.count("\n"), "'tiny_ctc', which is not registered" in refusal) == (1, True)
    scores = json.loads(command("evaluate", "m", *own, "--count", 50))
    command("export", "m", *own, "--format", "onnx", "--out", "e")
    assert ocrzoo.load(tmp_path / "e").evaluate(count=50)["cer"] == scores["cer"]
    once = "--repeats", 1, "--seconds", 0.01, "--batch-size", 2
    timed = json.loads(command("bench", "infer", "--model", "m", *own, *once))["results"]
    assert [one["part"] for one in timed] == ["mxnet", "onnx"]


def test_a_block_gets_only_the_arguments_that_it_names_and_keeps_its_sizes(tmp_path, caplog):
    register()
    for name, given in (("own", {"layers": 2}), ("given", {"hidden": 20})):
        ocrzoo.train("mine", **SHORT, **given, out=tmp_path / name)
    arguments = [ocrzoo.load(tmp_path / name).folder.spec.arguments for name in ("own", "given")]
    assert arguments == [{"classes": 10, "height": 32}, {"classes": 10, "height": 32, "hidden": 20}]
    assert weights(tmp_path / "own")["head.weight"].shape == (11, 24)
    assert "layers is not used: the block of mine has no such argument" in caplog.text
    assert type(ocrzoo.get_model("mine", classes=3, height=16)).__name__ == "Mine"


@pytest.mark.parametrize("devices", ["cpu:0", "cpu:0,cpu:1"])
def test_dropout_and_random_initializers_resume_to_the_same_weights(devices, tmp_path, monkeypatch):
    register(middle=lambda: nn.Dropout(0.5))
    settings = {"model": "mine", **SHORT, "devices": devices}
    ocrzoo.train(**settings, out=tmp_path / "whole")
    interrupt(monkeypatch, settings, tmp_path / "broken")
    mx.random.seed(99)
    ocrzoo.train(resume=tmp_path / "broken")
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")


def test_fine_tuning_finds_the_rows_of_the_classes_under_any_name(pictures, tmp_path):
    register()
    ocrzoo.train("mine", **SHORT, out=tmp_path / "old")
    options = {"charset": "a987654320", "lr": 1e-12, "steps": 1}
    ocrzoo.train(init=tmp_path / "old", data=pictures, out=tmp_path / "new", **options)
    old, new = (weights(tmp_path / name)["head.weight"] for name in ("old", "new"))
    np.testing.assert_allclose(new[1:], old[[9, 8, 7, 6, 5, 4, 3, 2, 0, 10]], atol=1e-6)


def test_a_block_without_ctc_learns_and_its_export_keeps_repeats(tmp_path, cli):
    @ocrzoo.register_model("flat", ctc=False)
    class Flat(gluon.HybridBlock):
        def __init__(self, classes, positions):
            super().__init__()
            self.output, self.shape = nn.Dense(positions * (classes + 1)), (0, positions, -1)

        def hybrid_forward(self, F, images):
            return F.reshape(self.output(1 - images / 255), self.shape)

    labels = ["11", "2", "221"]
    for label in labels:
        draw_text(label, (80, 36)).save(tmp_path / f"{label}.png")
    ocrzoo.train("flat", data=tmp_path, steps=60, augment=0, out=tmp_path / ".run")
    ocrzoo.export_model(tmp_path / ".run", tmp_path / ".export")
    del ARCHITECTURES["flat"]
    read = json_lines(cli("predict", tmp_path / ".export", tmp_path, "--json")[1])
    assert [one["text"] for one in read] == labels


def test_bench_trains_an_imported_block(cli):
    words = "train --model tiny_ctc --part compute --repeats 1 --seconds 0.01 --set glyphs=60"
    status, out, _ = cli("bench", *words.split(), "--import", EXAMPLE, "--json")
    assert (status, json.loads(out)["results"][0]["name"]) == (0, "compute batch=64 devices=1")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"extra": 0}, r"gives the shape \(3, 20, 10\).*\(3, 20, 11\) was expected: \(N, W / 4"),
        ({"stride": 8}, r"gives the shape \(3, 10, 11\).*\(3, 20, 11\) was expected"),
        ({"last": lambda F, x: F.swapaxes(x, 0, 1)}, r"gives the shape \(20, 3, 11\)"),
        ({"last": lambda F, x: (x, x)}, r"\(3, 20, 11\) and \(3, 20, 11\)"),
        (
            {"last": lambda F, x: x / x.shape[0]},
            "cannot be built.*hybridized.*no attribute 'shape'",
        ),
    ],
)
def test_a_faulty_block_is_told_what_was_expected(fault, message, tmp_path):
    register(**fault)
    with pytest.raises(SettingsError, match=message):
        ocrzoo.train("mine", **SHORT, out=tmp_path)


class Attention(gluon.HybridBlock):
    """A transformer's block with two heads."""

    def __init__(self):
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(), nn.Dense(72, flatten=False)
        self.activation, self.out = nn.GELU(), nn.Dense(24, flatten=False)

    def hybrid_forward(self, F, x):
        heads = F.transpose(F.reshape(self.mix(self.norm(x)), (0, 0, -4, 2, -1)), (0, 2, 1, 3))
        query, key, value = F.split(F.reshape(heads, (-3, 0, 0)), 3, axis=2)
        shares = F.softmax(F.batch_dot(query, key, transpose_b=True) / 12**0.5)
        mixed = F.reshape(F.batch_dot(shares, value), (-4, -1, 2, 0, 0))
        joined = F.reshape(F.transpose(mixed, (0, 2, 1, 3)), (0, 0, -3))
        return x + self.out(self.activation(joined))


def test_a_block_with_attention_exports_to_onnx(tmp_path):
    register(middle=Attention)
    ocrzoo.train("mine", **SHORT, out=tmp_path / "m")
    assert ocrzoo.export_model(tmp_path / "m", tmp_path / "e", "onnx")["max_abs_error"] < 1e-4


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"last": lambda F, x: F.smooth_l1(x, 1)}, "smooth_l10, with the operator smooth_l1,"),
        ({"middle": lambda: gluon.rnn.GRU(8, 3, "NTC")}, "_rnn0, with the operator RNN, cannot be"),
    ],
)
def test_what_onnx_lacks_is_named_and_still_exports_as_a_symbol(fault, message, tmp_path, cli):
    register(**fault)
    ocrzoo.train("mine", **SHORT, out=tmp_path / "m")
    status, _, err = cli("export", tmp_path / "m", "--format", "onnx", "--out", tmp_path / "e")
    assert (status, err.count("\n"), message in err, "--format mxnet" in err) == (2, 1, True, True)
    assert ocrzoo.export_model(tmp_path / "m", tmp_path / "e")["max_abs_error"] < 1e-4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lstm_ctc"], "ocrzoo's own"),
        (["lstm_ctc_print"], "ocrzoo's own"),
        (["My Net"], "small letters"),
        ([nn.Dense], "takes a name"),
        (["mine", "ratings"], 'only models of the family "text"'),
        (["mine"], "subclass of gluon.HybridBlock"),
    ],
)
def test_a_bad_registration_is_refused(arguments, message):
    with pytest.raises(SettingsError, match=message):
        ocrzoo.register_model(*arguments)(gluon.Block)


def test_a_folder_never_imports_the_code_that_it_names(trained, tmp_path, monkeypatch, cli):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "theirs.py").write_text("open(__file__ + '.ran', 'w')")
    described = json.loads((trained("lstm_ctc") / "model.json").read_text())
    (tmp_path / "model.params").write_bytes((trained("lstm_ctc") / "model.params").read_bytes())
    for name in ("theirs", "theirs:Net"):
        (tmp_path / "model.json").write_text(json.dumps({**described, "architecture": name}))
        status, _, err = cli("evaluate", tmp_path)
        assert (status, err.count("\n"), "is not registered" in err) == (2, 1, True)
    assert not list(tmp_path.glob("*.ran"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("no.py", "no such file"), ("no_module", "No module named"), ("bad.py", "bad.py, line 2")],
)
def test_an_import_that_fails_gets_one_line(name, cause, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "bad.py").write_text("import os\nos.nothing")
    status, _, err = cli("models", "--import", name)
    assert (status, err.count("\n"), cause in err) == (2, 1, True)
