"""Whole runs: their reports, their folders, and surviving a stop."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import ocrzoo
from ocrzoo.errors import DataError, SettingsError, StoreError, TrainingError
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.settings import Settings
from ocrzoo.store import checkpoint
from ocrzoo.store.checkpoint import read_header
from ocrzoo.store.ownership import CHECKPOINT
from ocrzoo.training.output.files import workspace
from tests.helpers import (
    GPUS,
    NET,
    assert_same_weights,
    draw_text,
    flags,
    interrupt,
    quick,
    weights,
)

RUNS = [quick(model) for model in ARCHITECTURES] + [
    quick("mf", solver="sgd"),
    quick("mf", solver="bayes", steps=16),
    quick("mf", solver="sgd", tune=True),
    quick("mf", optimizer="adam", devices="cpu:0,cpu:1"),
]
KILLED_AT_STEP_8 = """
import os, sys
from ocrzoo.cli import main
from ocrzoo.training.loop import Budget
rate = Budget.lr_scale
Budget.lr_scale = lambda self, step, seconds: (
    step == 8 and os.kill(os.getpid(), int(sys.argv[1])) or rate(self, step, seconds)
)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_the_report_holds_figures_with_their_configuration(model, trained):
    folder = trained(model)
    report = json.loads((folder / "report.json").read_text())
    assert (report["model"], report["devices"], report["ranks"]) == (model, ["cpu:0"], 1)
    assert (report["steps"], report["resumed_from_step"]) == (12, 0)
    assert report["samples"] == 12 * report["settings"]["batch_size"]
    assert min(report["seconds"], report["samples_per_second"], report["settings"]["lr"]) > 0
    assert 0 <= report["input_wait"] < 1
    assert report["environment"]["mxnet"].startswith("1.9")
    assert report["metrics"]["samples"] > 0
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert not [path for path in folder.iterdir() if path.name[0] == "." or path.name == CHECKPOINT]


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_the_seed_alone_decides_the_weights(model, trained, tmp_path):
    report = ocrzoo.train(**quick(model, workers=3, devices="cpu:1"), out=tmp_path / "same")
    assert report["devices"] == ["cpu:1"]
    assert_same_weights(trained(model), tmp_path / "same")
    ocrzoo.train(**quick(model, seed=1), out=tmp_path / "other")
    with pytest.raises(AssertionError):
        assert_same_weights(trained(model), tmp_path / "other")


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_an_imperative_run_learns_the_same(model, tmp_path):
    settings = quick(model, steps=2, optimizer="sgd")
    losses = [
        ocrzoo.train(**settings, hybridize=hybrid, out=tmp_path / str(hybrid))["losses"][-1]["loss"]
        for hybrid in (True, False)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


@pytest.mark.skipif(not GPUS, reason="there is no GPU")
@pytest.mark.parametrize("model", ARCHITECTURES)
def test_training_on_a_gpu(model, tmp_path):
    report = ocrzoo.train(**quick(model, steps=50), gpus=0, out=tmp_path)
    assert report["devices"] == ["gpu:0"]
    assert all(np.isfinite(array).all() for array in weights(tmp_path).values())
    with pytest.raises(SettingsError, match="there is no gpu"):
        ocrzoo.train(**quick(model), gpus=GPUS, out=tmp_path / "beyond")


@pytest.mark.skipif(not GPUS, reason="there is no GPU")
def test_the_default_optimizer_learns_on_a_gpu(tmp_path):
    report = ocrzoo.train("lstm_ctc", gpus=0, steps=300, test_size=200, out=tmp_path)
    assert (report["settings"]["optimizer"], report["devices"]) == ("muon", ["gpu:0"])
    assert report["metrics"]["accuracy"] > 0.8


def test_a_stopped_fine_tune_resumes_without_its_parent(trained, pictures, tmp_path, monkeypatch):
    parent = shutil.copytree(trained("lstm_ctc"), tmp_path / "parent")
    settings = {"init": parent, "data": pictures, "steps": 12, "keep_charset": True}
    ocrzoo.train(**settings, out=tmp_path / "whole")
    interrupt(monkeypatch, settings, tmp_path / "broken")
    shutil.rmtree(parent)
    assert ocrzoo.train(resume=tmp_path / "broken")["resumed_from_step"] == 7
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")
    assert ocrzoo.load(tmp_path / "broken").charset.chars == "023456789a1"


@pytest.mark.parametrize("settings", RUNS, ids=lambda s: f"{s['model']}-{s.get('solver', 'gluon')}")
def test_after_ctrl_c_a_run_ends_with_the_weights_of_an_unbroken_one(
    settings, tmp_path, monkeypatch
):
    ocrzoo.train(**settings, out=tmp_path / "whole")
    stopped = interrupt(monkeypatch, settings, tmp_path / "broken")
    assert (stopped["steps"], stopped["finished"]) == (7, False)
    assert ocrzoo.load(tmp_path / "broken")
    moved = (tmp_path / "broken").rename(tmp_path / "moved")
    assert ocrzoo.train(resume=moved)["resumed_from_step"] == 7
    assert_same_weights(tmp_path / "whole", moved)


@pytest.mark.parametrize(
    ("number", "status", "step"), [(signal.SIGKILL, -9, 5), (signal.SIGTERM, 143, 9)]
)
def test_a_killed_run_on_files_resumes_on_another_device(
    number, status, step, pictures, tmp_path, cli
):
    settings = {"model": "lstm_ctc", "data": pictures, "steps": 12, "batch_size": 8, **NET}
    ocrzoo.train(**settings, out=tmp_path / "whole")
    command = ["train", *flags(settings), "--checkpoint-steps", "5", "--out", tmp_path / "run"]
    run = subprocess.run([sys.executable, "-c", KILLED_AT_STEP_8, str(int(number)), *command])
    assert run.returncode == status
    assert (tmp_path / "run" / "model.json").exists() == (number == signal.SIGTERM)
    _, out, _ = cli("train", "--resume", tmp_path / "run", "--devices", "cpu:1", "--json")
    assert json.loads(out)["resumed_from_step"] == step
    assert_same_weights(tmp_path / "whole", tmp_path / "run")


def test_resuming_refuses_changes_by_name(pictures, tmp_path, monkeypatch):
    out = tmp_path / "run"
    settings = {"model": "lstm_ctc", "data": pictures, "steps": 12, **NET}
    interrupt(monkeypatch, settings, out)
    with pytest.raises(SettingsError, match=r"lr was 0\.006, not 0\.1"):
        ocrzoo.train(resume=out, lr=0.1)
    with pytest.raises(SettingsError, match="unfinished run: continue it with `resume`"):
        ocrzoo.train(**settings, out=out)
    draw_text("77").save(next(pictures.iterdir()))
    with pytest.raises(DataError, match="pictures changed"):
        ocrzoo.train(resume=out)
    os.truncate(out / CHECKPOINT, 1000)
    with pytest.raises(StoreError, match="damaged"):
        ocrzoo.train(resume=out)


def test_a_full_disk_leaves_the_previous_checkpoint_whole(tmp_path, monkeypatch, trained):
    write_arrays, calls = checkpoint.write_arrays, []

    def filling(path, arrays):
        calls.append(path)
        if len(calls) == 3:
            path.write_bytes(b"half a file")
            raise OSError(errno.ENOSPC, "No space left on device")
        write_arrays(path, arrays)

    expected = trained("mf")
    monkeypatch.setattr(checkpoint, "write_arrays", filling)
    with pytest.raises(StoreError, match="No space left"):
        ocrzoo.train(**quick("mf"), checkpoint_steps=4, out=tmp_path)
    assert os.listdir(tmp_path) == [CHECKPOINT]
    assert read_header(tmp_path)["record"]["step"] == 4
    ocrzoo.train(resume=tmp_path)
    assert_same_weights(expected, tmp_path)


def test_a_folder_is_neither_shared_nor_overwritten(tmp_path):
    with workspace(Settings(out=str(tmp_path))), pytest.raises(StoreError, match="another run"):
        ocrzoo.train(**quick("mf"), out=tmp_path, overwrite=True)
    ocrzoo.train(**quick("mf"), out=tmp_path)
    with pytest.raises(SettingsError, match="overwrite=True"):
        ocrzoo.train(**quick("mf"), out=tmp_path)
    with pytest.raises(SettingsError, match="is finished"):
        ocrzoo.train(resume=tmp_path)
    assert ocrzoo.train(**quick("mf", steps=3), out=tmp_path, overwrite=True)["steps"] == 3


@pytest.mark.parametrize(
    "settings", [quick("lstm_ctc", lr=1e30), quick("mf", solver="sgd", lr=100)]
)
def test_a_diverging_run_stops_and_leaves_no_model(settings, tmp_path):
    with pytest.raises(TrainingError, match="lower `lr`"):
        ocrzoo.train(**settings, out=tmp_path)
    assert not (tmp_path / "model.json").exists()
